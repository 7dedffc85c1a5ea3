"""glTF 2.0 and GLB: the meshes of the default scene as a viewer shows them, with their morph targets."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from mv3dclm.errors import InputError
from mv3dclm.geometry.arrays import Floats, Ints, Pixels
from mv3dclm.importing import limits
from mv3dclm.importing.formats.gltf_file import GltfFile, Json
from mv3dclm.importing.formats.looks import flat_texture, namesake_texture, part_named
from mv3dclm.importing.scan import UNDRAWN, Look, Scan, texels

_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_GAMMA = 1 / 2.2  # Factors and vertex colours are linear, and textures are not.


@dataclass(frozen=True, slots=True, eq=False)
class _Block:
    """Vertices that one primitive or several use."""

    start: int
    vertices: Floats
    colours: Floats | None
    morphs: dict[str, Floats]


def read_gltf(path: Path) -> Scan:
    file = GltfFile(path)
    world = _world_matrices(file)
    blocks: dict[str, _Block] = {}
    looks: dict[str, Look] = {}
    pieces: list[tuple[Ints, Floats, Ints]] = []
    vertex_count = 0
    for number in _shown_nodes(file):
        node = file.document["nodes"][number]
        mesh = file.document["meshes"][node["mesh"]]
        for primitive in mesh["primitives"]:
            if primitive.get("mode", _TRIANGLES) < _TRIANGLES:
                continue
            key = repr((number, primitive["attributes"], primitive.get("targets")))
            if key not in blocks:
                blocks[key] = _block(file, number, primitive, world, vertex_count)
                vertex_count += len(blocks[key].vertices)
                limits.check_limit(path, vertex_count, limits.VERTICES, "vertices")
                morph_count = len({name for block in blocks.values() for name in block.morphs})
                limits.check_limit(path, morph_count * vertex_count, limits.MORPH_OFFSETS, "morph offsets")
            triangles = _triangles(file, primitive, len(blocks[key].vertices))
            corner_uv, material = _dressed(file, primitive, mesh.get("name", ""), triangles, looks)
            pieces.append((triangles + blocks[key].start, corner_uv, material))
            limits.check_limit(path, sum(len(piece[0]) for piece in pieces), limits.TRIANGLES, "triangles")
    if not pieces:
        raise InputError(f"{path}: holds no triangles")
    every = list(blocks.values())
    colours = [np.ones_like(block.vertices) if block.colours is None else block.colours for block in every]
    return Scan(
        path=path,
        vertices=np.vstack([block.vertices for block in every]),
        triangles=np.concatenate([piece[0] for piece in pieces]),
        corner_uv=np.concatenate([piece[1] for piece in pieces]),
        material=np.concatenate([piece[2] for piece in pieces]),
        looks=tuple(looks.values()),
        colours=np.vstack(colours) if any(block.colours is not None for block in every) else None,
        morphs={
            name: np.vstack([block.morphs.get(name, np.zeros(block.vertices.shape, "f4")) for block in every])
            for name in dict.fromkeys(name for block in every for name in block.morphs)
        },
    )


def _descendants(file: GltfFile, roots: list[int]) -> dict[int, int | None]:
    """Each node with its parent, parents first."""
    parents: dict[int, int | None] = {}
    waiting: list[tuple[int, int | None]] = [(root, None) for root in roots]
    while waiting:
        number, parent = waiting.pop()
        if number in parents:
            raise InputError(f"{file.path}: node {number} has two parents or is its own ancestor")
        parents[number] = parent
        waiting += [(child, number) for child in file.document["nodes"][number].get("children", [])]
    return parents


def _shown_nodes(file: GltfFile) -> list[int]:
    nodes, scenes = file.document.get("nodes", []), file.document.get("scenes")
    shown = _descendants(file, scenes[file.document.get("scene", 0)].get("nodes", [])) if scenes else range(len(nodes))
    return sorted(number for number in shown if "mesh" in nodes[number])


def _world_matrices(file: GltfFile) -> dict[int, Floats]:
    nodes = file.document.get("nodes", [])
    children = {child for node in nodes for child in node.get("children", [])}
    world: dict[int, Floats] = {}
    for number, parent in _descendants(file, sorted(set(range(len(nodes))) - children)).items():
        node, local = nodes[number], np.eye(4)
        local[:3, :3] = Rotation.from_quat(node.get("rotation", (0, 0, 0, 1))).as_matrix() * node.get("scale", 1)
        local[:3, 3] = node.get("translation", 0)
        if "matrix" in node:
            local = np.array(node["matrix"], float).reshape(4, 4).T
        world[number] = local if parent is None else world[parent] @ local
    return world


def _block(file: GltfFile, number: int, primitive: Json, world: dict[int, Floats], start: int) -> _Block:
    node, attributes = file.document["nodes"][number], primitive["attributes"]
    mesh, matrix = file.document["meshes"][node["mesh"]], world[number]
    if "skin" in node and "JOINTS_0" in attributes:  # The joints place a skinned mesh, and its own node does not.
        skin = file.document["skins"][node["skin"]]
        joints = np.array([world[joint] for joint in skin["joints"]])
        if "inverseBindMatrices" in skin:
            joints = joints @ file.array(skin["inverseBindMatrices"]).reshape(-1, 4, 4).mT[: len(joints)]
        shares = file.array(attributes["WEIGHTS_0"]).astype(float)
        matrix = np.einsum("vj,vjab->vab", shares / shares.sum(1)[:, None], joints[file.array(attributes["JOINTS_0"])])
    vertices = np.matvec(matrix[..., :3, :3], file.array(attributes["POSITION"])) + matrix[..., :3, 3]
    targets = primitive.get("targets", [])
    limits.check_limit(file.path, len(targets) * len(vertices), limits.MORPH_OFFSETS, "morph offsets")
    names = dict(enumerate((mesh.get("extras") or primitive.get("extras") or {}).get("targetNames", [])))
    weights = dict(enumerate(node.get("weights", mesh.get("weights", []))))
    morphs = {}
    for index, target in enumerate(targets):
        if "POSITION" in target:
            offsets, shown = np.matvec(matrix[..., :3, :3], file.array(target["POSITION"])), weights.get(index, 0)
            vertices += shown * offsets
            morphs[str(names.get(index, f"target{index}"))] = ((1 - shown) * offsets).astype(np.float32)
    colours = None
    if "COLOR_0" in attributes:
        colours = file.array(attributes["COLOR_0"])[np.arange(len(vertices)), :3].clip(0, 1) ** _GAMMA
    return _Block(start, vertices, colours, morphs)


def _triangles(file: GltfFile, primitive: Json, vertex_count: int) -> Ints:
    order = file.array(primitive["indices"])[:, 0].astype(int) if "indices" in primitive else np.arange(vertex_count)
    if order.max(initial=0) >= vertex_count:
        raise InputError(f"{file.path}: a triangle names vertex {order.max()}, but its mesh has {vertex_count}")
    mode, step = primitive.get("mode", _TRIANGLES), np.arange(max(len(order) - 2, 0))
    if mode == _STRIP:
        return order[np.column_stack([step, step + 1 + step % 2, step + 2 - step % 2])]
    if mode == _FAN:
        return order[np.column_stack([step + 1, step + 2, 0 * step])]
    return order.reshape(-1, 3)


def _dressed(
    file: GltfFile, primitive: Json, mesh_name: str, triangles: Ints, looks: dict[str, Look]
) -> tuple[Floats, Ints]:
    """The triangles' texture coordinates and numbers of `looks`, to which this adds."""
    material = file.document["materials"][primitive["material"]] if "material" in primitive else {}
    if old := material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness"):
        link, factor = old.get("diffuseTexture"), old.get("diffuseFactor", [1] * 4)
    else:
        metallic = material.get("pbrMetallicRoughness", {})
        link, factor = metallic.get("baseColorTexture"), metallic.get("baseColorFactor", [1] * 4)
    corner_uv = _corner_uv(file, primitive, link or {}, triangles)
    picture = file.picture(link["index"]) if link else None
    part, coloured = part_named(f"{mesh_name} {material.get('name', '')}"), "COLOR_0" in primitive["attributes"]
    key = repr((link and link["index"], factor, part, coloured))
    if key not in looks:
        tint = np.clip(factor[:3], 0, 1) ** _GAMMA
        texture: Pixels | None = None
        if picture is not None:
            texture = picture[..., :3] if tint.min() == 1 else (picture[..., :3] * tint.astype("f4")).astype(np.uint8)
        elif not coloured:
            texture = namesake_texture(file.path) if corner_uv.any() and "images" not in file.document else None
            texture = flat_texture(tint) if texture is None else texture
        looks[key] = Look(part, texture)
    alpha = np.ones(len(triangles))
    if material.get("alphaMode", "OPAQUE") != "OPAQUE":  # Corneas and lashes would be drawn solid.
        alpha *= factor[3] * (1 if picture is None else texels(picture[..., 3:], corner_uv.mean(axis=1))[:, 0])
    return corner_uv, np.where(alpha >= 0.5, list(looks).index(key), UNDRAWN)


def _corner_uv(file: GltfFile, primitive: Json, link: Json, triangles: Ints) -> Floats:
    change = link.get("extensions", {}).get("KHR_texture_transform", {})
    name = f"TEXCOORD_{change.get('texCoord', link.get('texCoord', 0))}"
    if name not in primitive["attributes"]:
        if link:
            raise InputError(f"{file.path}: has a texture but no texture coordinates ({name})")
        return np.zeros((len(triangles), 3, 2), np.float32)
    cosine, sine = np.cos(change.get("rotation", 0)), np.sin(change.get("rotation", 0))
    uv = file.array(primitive["attributes"][name]) * np.array(change.get("scale", 1.0))
    uv = uv @ [[cosine, -sine], [sine, cosine]] + change.get("offset", 0)
    return (uv * (1, -1) + (0, 1)).astype(np.float32)[triangles]  # glTF's v runs down.
