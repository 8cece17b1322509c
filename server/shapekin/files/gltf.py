"""A glTF 2.0 scene, flattened into one shape as it stands at rest.

Triangles come depth first through the scene's nodes, and within a node by primitive.
"""

import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..wire.errors import InputError
from ..wire.limits import MAX_TRIANGLES, MAX_VERTICES, check_limit
from .contents import Contents, Groups, damaged, without_copy_numbers
from .gltf_document import Document, Json

POINTS, TRIANGLES, _STRIP, _FAN = 0, 4, 5, 6
PART_KEY = "shapekin_part"
"""In a node's extras: the part's exact name, which importers shorten and number."""

# JSON of the wrong structure surfaces as any of these.
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RuntimeError)


@dataclass(frozen=True)
class _Piece:
    """One primitive of one node."""

    node: int
    primitive: Json

    @property
    def mode(self) -> int:
        return self.primitive.get("mode", TRIANGLES)

    @property
    def positions(self) -> int:
        return self.primitive["attributes"]["POSITION"]


def read_gltf(path: Path) -> Contents:
    try:
        return _Scene(Document(path), str(path)).flattened()
    except InputError:
        raise
    except (*_MALFORMED, struct.error) as error:
        raise damaged(f"is not valid glTF ({type(error).__name__}: {error!s:.80})") from error


class _Scene:
    def __init__(self, document: Document, source: str) -> None:
        self.document, self.source = document, source
        self.worlds: dict[int, np.ndarray] = {}
        self.names: dict[int, str] = {}
        waiting = [(root, np.eye(4), "") for root in reversed(self._roots())]
        while waiting:
            index, parent, inherited = waiting.pop()
            if index in self.worlds:
                raise damaged(f"has node {index} at two places in its hierarchy")
            node = self._node(index)
            self.worlds[index] = world = parent @ _local_matrix(node)
            self.names[index] = name = str(node.get("name") or inherited)
            waiting += [(child, world, name) for child in reversed(node.get("children", ()))]

    def flattened(self) -> Contents:
        pieces = self._pieces()
        vertices, triangles, lengths = [], [], []
        # Primitives of one node often share one array of positions.
        placed: dict[tuple[int, int], tuple[int, np.ndarray]] = {}
        total = 0
        for piece in pieces:
            if (piece.node, piece.positions) not in placed or piece.mode == POINTS:
                points, mirrored = self._placed(piece)
                placed[piece.node, piece.positions] = total, mirrored
                vertices.append(points)
                total += len(points)
            if piece.mode == POINTS:
                lengths.append(len(points))
                continue
            start, mirrored = placed[piece.node, piece.positions]
            own = self._triangles(piece)
            copies = np.where(mirrored[:, None, None], own[:, ::-1], own)  # (I, T, 3)
            starts = start + np.arange(len(copies)) * self.document.count(piece.positions)
            triangles.append((copies + starts[:, None, None]).ravel())
            lengths.append(len(copies) * len(own))

        if not sum(lengths):
            return Contents(np.empty((0, 3)))
        groups = self._groups(pieces, lengths)
        if not triangles:
            return Contents(np.concatenate(vertices), groups=groups)
        materials = np.array([piece.primitive.get("material", -1) for piece in pieces], np.int32)
        sizes, corners = np.full(sum(lengths), 3), np.concatenate(triangles)
        return Contents(np.concatenate(vertices), corners, sizes, materials.repeat(lengths), groups)

    def _node(self, index: int) -> Json:
        return self.document.item("nodes", index)

    def _mesh(self, node: int) -> Json:
        return self.document.item("meshes", self._node(node)["mesh"])

    def _roots(self) -> list[int]:
        content = self.document.json
        if content.get("scenes"):
            return self.document.item("scenes", content.get("scene", 0)).get("nodes", [])
        if not content.get("nodes"):  # A file may be a bare list of meshes.
            content["nodes"] = [{"mesh": mesh} for mesh in range(len(content.get("meshes", ())))]
        children = {child for node in content["nodes"] for child in node.get("children", ())}
        return [index for index in range(len(content["nodes"])) if index not in children]

    def _pieces(self) -> list[_Piece]:
        """The surfaces, or else the point sets. Instances multiply, so all is counted first."""
        pieces = [
            _Piece(node, primitive)
            for node in self.worlds
            if "mesh" in self._node(node)
            for primitive in self._mesh(node)["primitives"]
            if "POSITION" in primitive["attributes"]
        ]
        surfaces = [piece for piece in pieces if piece.mode in (TRIANGLES, _STRIP, _FAN)]
        pieces = surfaces or [piece for piece in pieces if piece.mode == POINTS]
        vertex_counts, triangles = {}, 0
        for number, piece in enumerate(pieces):
            copies = max(map(self.document.count, self._instancing(piece.node).values()), default=1)
            key = (piece.node, piece.positions) if surfaces else number
            points = self.document.count(piece.positions)
            corners = self.document.count(piece.primitive.get("indices", piece.positions))
            vertex_counts[key] = copies * (points if surfaces else max(points, corners))
            triangles += copies * (corners // 3 if piece.mode == TRIANGLES else corners)
        check_limit(sum(vertex_counts.values()), MAX_VERTICES, "vertices", self.source)
        check_limit(triangles if surfaces else 0, MAX_TRIANGLES, "triangles", self.source)
        return pieces

    def _instancing(self, node: int) -> Json:
        extension = self._node(node).get("extensions", {}).get("EXT_mesh_gpu_instancing", {})
        return extension.get("attributes", {})

    def _placed(self, piece: _Piece) -> tuple[np.ndarray, np.ndarray]:
        """(I·V, 3) the vertices of all instances, and (I,) whether each instance is mirrored."""
        node = self._node(piece.node)
        points = self.document.array(piece.positions, "VEC3").astype(np.float64)
        weights = node.get("weights") or self._mesh(piece.node).get("weights", ())
        for weight, target in zip(weights, piece.primitive.get("targets", ()), strict=False):
            if weight and "POSITION" in target:
                moves = self.document.array(target["POSITION"], "VEC3", len(points))
                points += float(weight) * moves
        matrices = self.worlds[piece.node][None]
        if "skin" in node and "JOINTS_0" in piece.primitive["attributes"]:
            # The joints alone place a skinned mesh.
            points, matrices = self._skinned(points, piece), np.eye(4)[None]
        if piece.mode == POINTS and "indices" in piece.primitive:
            points = points[self._indices(piece)]
        if instancing := self._instancing(piece.node):
            kinds = {"TRANSLATION": "VEC3", "ROTATION": "VEC4", "SCALE": "VEC3"}
            given = [key for key in kinds if key in instancing]
            arrays = {
                key.lower(): self.document.array(instancing[key], kinds[key]) for key in given
            }
            matrices = matrices @ _compose(arrays)
        moved = points @ matrices[:, :3, :3].swapaxes(1, 2) + matrices[:, None, :3, 3]
        return moved.reshape(-1, 3), np.linalg.det(matrices[:, :3, :3]) < 0

    def _skinned(self, points: np.ndarray, piece: _Piece) -> np.ndarray:
        skin = self.document.item("skins", self._node(piece.node)["skin"])
        joints = np.array([self.worlds.get(joint, np.eye(4)) for joint in skin["joints"]])
        if "inverseBindMatrices" in skin:
            unbind = self.document.array(skin["inverseBindMatrices"], "MAT4")[: len(joints)]
            joints = joints @ unbind.reshape(-1, 4, 4).swapaxes(1, 2)
        attributes = piece.primitive["attributes"]
        moved, total = np.zeros_like(points), np.zeros((len(points), 1))
        for name in (name for name in attributes if name.startswith("JOINTS_")):
            bones = self.document.array(attributes[name], "VEC4", len(points))
            weights = self.document.array(attributes[f"WEIGHTS_{name[7:]}"], "VEC4", len(points))
            for bone, weight in zip(bones.T, weights.T[..., None], strict=True):
                turned = np.einsum("vij,vj->vi", joints[bone, :3, :3], points)
                moved += weight * (turned + joints[bone, :3, 3])
                total += weight
        return np.divide(moved, total, out=points, where=total > 0)

    def _indices(self, piece: _Piece) -> np.ndarray:
        count = self.document.count(piece.positions)
        if "indices" not in piece.primitive:
            return np.arange(count)
        order = self.document.integers(piece.primitive["indices"], "SCALAR")[:, 0]
        if len(order) and not 0 <= order.min() <= order.max() < count:
            raise damaged("refers to a vertex that does not exist")
        return order

    def _triangles(self, piece: _Piece) -> np.ndarray:
        order = self._indices(piece)
        if piece.mode == TRIANGLES:
            return order[: len(order) // 3 * 3].reshape(-1, 3)
        at = np.arange(len(order) - 2)
        if piece.mode == _STRIP:
            return order[np.stack([at, at + 1 + at % 2, at + 2 - at % 2], axis=1)]
        return order[np.stack([at + 1, at + 2, 0 * at], axis=1)]

    def _groups(self, pieces: list[_Piece], lengths: list[int]) -> Groups:
        extras = [self._node(piece.node).get("extras") for piece in pieces]
        parts = [extra.get(PART_KEY) if isinstance(extra, dict) else None for extra in extras]
        names = without_copy_numbers(
            [
                str(
                    self._node(node).get("name") or self._mesh(node).get("name") or self.names[node]
                )
                for node in (piece.node for piece in pieces)
            ]
        )
        exact = [
            name if part is None else str(part) for name, part in zip(names, parts, strict=True)
        ]
        return Groups(exact, np.arange(len(exact)).repeat(lengths), None not in parts)


def _local_matrix(node: Json) -> np.ndarray:
    if "matrix" in node:
        return np.array(node["matrix"], np.float64).reshape(4, 4).T
    return _compose(node)[0] if node.keys() & {"translation", "rotation", "scale"} else np.eye(4)


def _compose(parts: Json) -> np.ndarray:
    """(I, 4, 4) from a translation, an xyzw rotation and a scale: one or I of each."""
    shift = np.array(parts.get("translation", (0, 0, 0)), np.float64).reshape(-1, 3)
    turn = np.array(parts.get("rotation", (0, 0, 0, 1)), np.float64).reshape(-1, 4)
    scale = np.array(parts.get("scale", (1, 1, 1)), np.float64).reshape(-1, 1, 3)
    turn /= np.maximum(np.linalg.norm(turn, axis=1, keepdims=True), 1e-30)
    cross = np.cross(
        np.eye(3), turn[:, None, :3]
    )  # (I, 3, 3): the cross product with xyz, as a matrix
    matrices = np.tile(np.eye(4), (max(len(shift), len(turn), len(scale)), 1, 1))
    matrices[:, :3, :3] = (np.eye(3) + 2 * (turn[:, 3, None, None] * cross + cross @ cross)) * scale
    matrices[:, :3, 3] = shift
    return matrices
