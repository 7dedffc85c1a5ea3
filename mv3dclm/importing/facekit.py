"""An ICT-FaceKit folder as its makers publish it: a whole OBJ file for each shape."""

from pathlib import Path

import msgspec
import numpy as np

from mv3dclm.errors import InputError
from mv3dclm.geometry.arrays import Floats
from mv3dclm.geometry.scheme import IBUG68
from mv3dclm.heads.anchoring import nearest_on_surface
from mv3dclm.heads.head import Head
from mv3dclm.importing.borrowing import with_starter_looks
from mv3dclm.importing.formats.obj import read_obj_geometry, read_obj_vertices
from mv3dclm.importing.ict import ict_head
from mv3dclm.importing.labelling import check_count, landmark_file
from mv3dclm.importing.limits import read_limited
from mv3dclm.importing.pack import in_scheme
from mv3dclm.importing.point_files import read_marks
from mv3dclm.importing.settings import Settings

_NEUTRAL, _SETTINGS = "generic_neutral_mesh.obj", "vertex_indices.json"
_MATERIALS = ("M_Face", "M_BackHead", "M_GumsTongue", "M_Teeth", "M_ScleraLeft", "M_IrisLeft", "M_ScleraRight")


class _KitSettings(msgspec.Struct):
    expressions: list[str]
    idx_to_landmark_verts: list[int]


def neutral_mesh_in(folder: Path) -> Path | None:
    """The kit's neutral mesh, if `folder` is the repository or its model's folder."""
    kits = (
        kit for kit in (folder, folder / "FaceXModel") if (kit / _NEUTRAL).is_file() and (kit / _SETTINGS).is_file()
    )
    return next((kit / _NEUTRAL for kit in kits), None)


def facekit_head(neutral: Path, settings: Settings) -> Head:
    folder, scheme = neutral.parent, settings.known.scheme
    try:
        listed = msgspec.json.decode(read_limited(folder / _SETTINGS), type=_KitSettings)
    except msgspec.DecodeError as error:
        raise InputError(f"{folder / _SETTINGS}: {error}") from error
    scan, materials = read_obj_geometry(neutral)

    def offsets(paths: list[Path]) -> Floats:
        shapes = np.zeros((len(paths), *scan.vertices.shape), np.float32)
        for shape, path in zip(shapes, paths, strict=True):
            if len(vertices := read_obj_vertices(path)) != len(shape):
                raise InputError(f"{path}: has {len(vertices)} vertices, but {_NEUTRAL} has {len(shape)}")
            shape[:] = vertices - scan.vertices
        return shapes

    kit = {
        "vertices": scan.vertices.astype(np.float32),
        "faces": scan.triangles,
        "uv": scan.corner_uv.reshape(-1, 2),
        "face_uv": np.arange(scan.triangles.size).reshape(-1, 3),
        "face_material": np.array([_MATERIALS.index(n) if n in _MATERIALS else -1 for n in materials])[scan.material],
        "expression": offsets([folder / f"{name}.obj" for name in listed.expressions]),
        "expression_names": np.array(listed.expressions),
        "identity": offsets(sorted(folder.glob("identity[0-9][0-9][0-9].obj"))),
        "landmarks68": np.array(listed.idx_to_landmark_verts),
    }
    if scheme == IBUG68 or (file := landmark_file(neutral, scheme)) is None:
        return with_starter_looks(in_scheme(ict_head(kit, folder), neutral, settings.known))
    marks = check_count(read_marks(file, scan, settings.first_index), scheme)
    skin = scan.triangles[np.isin(kit["face_material"], (0, 1))]
    own = marks.anchors or nearest_on_surface(marks.points, scan.vertices, skin)
    return with_starter_looks(ict_head(kit, folder, own, scheme))
