"""The ICT-FaceKit head."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mv3dclm.geometry.arrays import Floats, Pixels
from mv3dclm.geometry.scheme import IBUG68, Scheme
from mv3dclm.heads.anchoring import at_vertices
from mv3dclm.heads.head import Anchors, Hair, Head, Part, Surface, Texture
from mv3dclm.heads.library import read_texture
from mv3dclm.importing.assembling import HEAD_FROM_Y_UP, assemble, clustered
from mv3dclm.importing.convention import ibug_landmarks
from mv3dclm.importing.skins import aligned, with_brows

_HEAD_MM_FROM_ICT = 10 * HEAD_FROM_Y_UP
_FACE, _BACK_OF_HEAD, _GUMS, _TEETH, _LEFT_EYE, _RIGHT_EYE = 0, 1, 2, 3, 4, 6
_BROWS_PER_BARE_SKIN = 2


def ict_head(
    kit: Mapping[str, np.ndarray], textures: Path, own: Anchors | None = None, scheme: Scheme = IBUG68
) -> Head:
    """Build the head from the kit's arrays, with whatever `skins`, `brows`, `eyes` and `hair` lie in `textures`.

    `own` are the landmarks of a scheme other than iBUG's.
    """
    vertices_mm = kit["vertices"] * _HEAD_MM_FROM_ICT
    triangles, corner_uv, material = kit["faces"], kit["uv"][kit["face_uv"]], kit["face_material"]

    def surface(part: Part, *materials: int, pictures: tuple[Texture, ...] = (), u_scale: float = 1) -> Surface:
        chosen = np.isin(material, materials)
        return Surface(part, triangles[chosen], corner_uv[chosen] * (u_scale, 1), pictures)

    vertex_uv = np.zeros((len(vertices_mm), 2))
    vertex_uv[triangles[material == _FACE]] = corner_uv[material == _FACE] * (0.5, 1)
    skins = _skins(textures, vertex_uv[kit["landmarks68"]])
    skin = surface(Part.SKIN, _FACE, _BACK_OF_HEAD, pictures=skins, u_scale=0.5)
    eyes = surface(Part.EYE, _LEFT_EYE, _RIGHT_EYE, pictures=tuple(sorted((textures / "eyes").glob("*.jpg"))))
    features = at_vertices(kit["landmarks68"])
    names = [name.replace("_L", "Left").replace("_R", "Right") for name in kit["expression_names"].tolist()]
    expressions_mm = dict(zip(names, kit["expression"] * _HEAD_MM_FROM_ICT, strict=True))
    on_jaw = (np.linalg.norm(expressions_mm["jawOpen"], axis=1) > 1).astype(int)
    draft = Head(
        vertices_mm=vertices_mm,
        surfaces=(
            skin,
            eyes,
            clustered(surface(Part.TEETH, _TEETH), vertices_mm, 2.2, on_jaw),
            clustered(surface(Part.MOUTH, _GUMS), vertices_mm, 5.0, on_jaw),
        ),
        landmarks=own or ibug_landmarks(features, vertices_mm, skin.triangles),
        outline=features,
        features=features,
        openness=np.ones(len(vertices_mm)),
        identity_mm=kit["identity"] * _HEAD_MM_FROM_ICT,
        expressions_mm={name: offsets for name, offsets in expressions_mm.items() if not name.startswith("Pupil")},
        eyeballs=tuple(np.unique(triangles[material == eye]) for eye in (_LEFT_EYE, _RIGHT_EYE)),
        hair=tuple(_hair(path) for path in sorted((textures / "hair").glob("*.npz"))),
    )
    return assemble(draft, scheme)


def _skins(folder: Path, features_uv: Floats) -> tuple[Texture, ...]:
    brows = [read_texture(path) for path in sorted((folder / "brows").glob("*.png"))]
    skins: list[Pixels] = []
    for path in sorted((folder / "skins").glob("*.webp")):
        skin = read_texture(path)
        if path.name.startswith("mh_") and brows:  # MakeHuman's skins have none painted.
            skins += [with_brows(skin, brows[(len(skins) + n) % len(brows)]) for n in range(_BROWS_PER_BARE_SKIN)]
        else:
            skins.append(skin)
    return tuple(aligned(skin, (features_uv * (1, -1) + (0, 1)) * skin.shape[1::-1]) for skin in skins)


def _hair(path: Path) -> Hair:
    with np.load(path) as hair:
        binding = Anchors(hair["bind_index"].astype(int), hair["bind_weight"].astype(np.float32))
        vertices_mm = hair["vertices"] * _HEAD_MM_FROM_ICT
        return Hair(vertices_mm, hair["faces"], hair["uv"][hair["face_uv"]], path.with_suffix(".webp"), binding)
