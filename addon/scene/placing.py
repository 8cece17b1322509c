"""Giving an object any matrix. Its own location, rotation and scale can't shear."""

import bpy
import numpy as np
from mathutils import Matrix


def stand_at(obj: bpy.types.Object, matrix: np.ndarray) -> None:
    """For a copy of ours with no parent, whose mesh takes whatever shear there is."""
    obj.delta_location, obj.delta_scale = (0, 0, 0), (1, 1, 1)
    obj.delta_rotation_euler, obj.delta_rotation_quaternion = (0, 0, 0), (1, 0, 0, 0)
    obj.matrix_basis = Matrix(matrix.tolist())
    if obj.type == "MESH" and not _close(obj.matrix_basis, matrix):
        rest = np.linalg.pinv(np.array(obj.matrix_basis)) @ matrix
        obj.data.transform(Matrix(rest.tolist()), shape_keys=True)


def move(obj: bpy.types.Object, world: np.ndarray, change: np.ndarray) -> None:
    """Apply a world-space `change` to an object of the artist's that is seen at `world`."""
    basis = obj.matrix_basis.copy()
    inherited = world @ np.linalg.pinv(np.array(basis))
    local = Matrix((np.linalg.pinv(inherited) @ change @ inherited).tolist())
    obj.matrix_basis = local @ basis
    if not _close(obj.matrix_basis, np.array(local @ basis)):
        # Under an unevenly scaled parent. The parent inverse is the one matrix that can shear.
        obj.matrix_basis, obj.matrix_parent_inverse = basis, obj.matrix_parent_inverse @ local


def _close(first: Matrix, second: np.ndarray) -> bool:
    linear = second[:3, :3]
    return np.allclose(np.array(first)[:3, :3], linear, rtol=0, atol=1e-4 * np.abs(linear).max())
