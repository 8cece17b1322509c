"""Polygons with everything that an engine shows of them, as arrays.

Letters: V vertices, C corners, P polygons.
"""

from dataclasses import dataclass, replace

import bpy
import numpy as np

from ..labels.preview import COLOUR
from ..scene.arrays import Geometry, read_or_zeros, write_attribute

Layer = tuple[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Skin:
    positions: np.ndarray
    """(V, 3)."""
    corner_vertices: np.ndarray
    sizes: np.ndarray
    """(P,) corners of each polygon."""
    normals: np.ndarray
    """(C, 3)."""
    uvs: list[Layer]
    """Each (C, 2)."""
    colours: list[Layer]
    """Each (C, 4), with the one that renders first."""
    materials: np.ndarray
    """(P,) objects: each polygon's material, or None."""

    @classmethod
    def read(cls, mesh: bpy.types.Mesh, obj: bpy.types.Object) -> "Skin":
        """`mesh` is the object's, with its modifiers applied."""
        geometry = Geometry.read(mesh)
        uvs = [(each.name, _rows(each.uv, "vector", 2)) for each in mesh.uv_layers]
        colours, shown = [], mesh.color_attributes.default_color_name
        for each in sorted(mesh.color_attributes, key=lambda each: each.name != shown):
            if each.name != COLOUR:
                values = _rows(each.data, "color", 4)
                at = geometry.corner_vertices if each.domain == "POINT" else slice(None)
                colours.append((each.name, values[at]))
        # A slot can belong to the object, and a modifier can add slots to the mesh.
        slots = [material and material.original for material in mesh.materials] or [None]
        for index, slot in enumerate(obj.material_slots[: len(slots)]):
            slots[index] = slot.material if slot.link == "OBJECT" else slots[index]
        table = np.fromiter(slots, object)
        return cls(
            geometry.positions.astype(np.float64),
            geometry.corner_vertices,
            geometry.polygon_sizes,
            corner_normals(mesh),
            uvs,
            colours,
            table.take(read_or_zeros(mesh, "material_index", "INT", "FACE"), mode="clip"),
        )

    def transformed(self, matrix: np.ndarray) -> "Skin":
        """A mirror image is wound the other way, so that it still faces outwards."""
        linear = matrix[:3, :3]
        normals = self.normals @ np.linalg.pinv(linear)
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30
        moved = replace(self, positions=self.positions @ linear.T + matrix[:3, 3], normals=normals)
        if np.linalg.det(linear) >= 0:
            return moved
        starts = (np.cumsum(self.sizes) - self.sizes).repeat(self.sizes)
        return moved._corners(
            starts + (starts - np.arange(len(starts))) % self.sizes.repeat(self.sizes)
        )

    def among(self, chosen: np.ndarray) -> "Skin":
        """The polygons of a (P,) mask, and only their vertices."""
        part = self._corners(np.flatnonzero(chosen.repeat(self.sizes)))
        used, corner_vertices = np.unique(part.corner_vertices, return_inverse=True)
        return replace(
            part,
            positions=self.positions[used],
            corner_vertices=corner_vertices,
            sizes=self.sizes[chosen],
            materials=self.materials[chosen],
        )

    def to_mesh(self, name: str, origin: np.ndarray) -> bpy.types.Mesh:
        mesh = bpy.data.meshes.new(name)
        mesh.vertices.add(len(self.positions))
        mesh.loops.add(len(self.corner_vertices))
        mesh.polygons.add(len(self.sizes))
        starts = np.cumsum(self.sizes) - self.sizes
        mesh.polygons.foreach_set("loop_start", starts.astype(np.uint32))
        write_attribute(mesh, "position", "FLOAT_VECTOR", "POINT", self.positions - origin)
        write_attribute(mesh, ".corner_vert", "INT", "CORNER", self.corner_vertices)
        mesh.update(calc_edges=True)
        for title, values in self.uvs:
            mesh.uv_layers.new(name=title, do_init=False).uv.foreach_set("vector", values.ravel())
        for title, values in self.colours:
            write_attribute(mesh, title, "FLOAT_COLOR", "CORNER", values)
        for title, _ in self.colours[:1]:
            mesh.color_attributes.default_color_name = title
            mesh.color_attributes.active_color_name = title
        slots = {material: slot for slot, material in enumerate(dict.fromkeys(self.materials))}
        if any(slots):
            for material in slots:
                mesh.materials.append(material)
            indices = np.array([slots[material] for material in self.materials])
            write_attribute(mesh, "material_index", "INT", "FACE", indices)
        mesh.normals_split_custom_set(self.normals.astype(np.float32))
        return mesh

    def _corners(self, corners: np.ndarray) -> "Skin":
        return replace(
            self,
            corner_vertices=self.corner_vertices[corners],
            normals=self.normals[corners],
            uvs=[(title, values[corners]) for title, values in self.uvs],
            colours=[(title, values[corners]) for title, values in self.colours],
        )


def join(skins: list[Skin]) -> Skin:
    """Layers are paired by their order, as engines know them, and not by name."""
    firsts = np.cumsum([0, *(len(skin.positions) for skin in skins[:-1])])
    counts = [len(skin.normals) for skin in skins]
    return Skin(
        np.concatenate([skin.positions for skin in skins]),
        np.concatenate([s.corner_vertices + n for s, n in zip(skins, firsts, strict=True)]),
        np.concatenate([skin.sizes for skin in skins]),
        np.concatenate([skin.normals for skin in skins]),
        _joined_layers([skin.uvs for skin in skins], counts, blank=0),
        _joined_layers([skin.colours for skin in skins], counts, blank=1),
        np.concatenate([skin.materials for skin in skins]),
    )


def corner_normals(mesh: bpy.types.Mesh) -> np.ndarray:
    """(C, 3)."""
    return _rows(mesh.corner_normals, "vector", 3)


def _rows(items: bpy.types.bpy_prop_collection, field: str, width: int) -> np.ndarray:
    values = np.empty((len(items), width), np.float32)
    items.foreach_get(field, values.ravel())
    return values


def _joined_layers(stacks: list[list[Layer]], counts: list[int], blank: float) -> list[Layer]:
    layers = []
    fullest = max(stacks, key=len)
    for index, (title, sample) in enumerate(fullest):
        rows = [
            stack[index][1] if stack[index:] else np.full((count, sample.shape[1]), blank, "f")
            for stack, count in zip(stacks, counts, strict=True)
        ]
        layers.append((title, np.concatenate(rows)))
    return layers
