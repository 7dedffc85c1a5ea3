"""Joining the pieces, morphs and textures into one head."""

import numpy as np

from mv3dclm.geometry.arrays import Floats
from mv3dclm.geometry.scheme import IBUG68
from mv3dclm.heads.anchoring import outline_tracks
from mv3dclm.heads.head import Anchors, Head, Part, Surface, Texture
from mv3dclm.heads.shading import openness
from tools.starter_head import morphs
from tools.starter_head.body import body
from tools.starter_head.eyes import IRIS_COLOURS, eyeball, paint_eye
from tools.starter_head.landmarks import ibug68
from tools.starter_head.makehuman import MakeHuman
from tools.starter_head.paint import ramp, rasterise
from tools.starter_head.skins import TEXTURE_PX, paint_skins
from tools.starter_head.teeth import ROWS, teeth

_IDENTITY_SAMPLES = 600
_IDENTITY_MODES = 40
_STEP_MM = 1 / 64  # Offsets rounded to this compress to about half.


def starter_head(source: MakeHuman, random: np.random.Generator) -> Head:
    points = ibug68(source)
    neutral_mm = morphs.average_adult_mm(source, points)
    landmarks_mm = points.on(neutral_mm)
    skin, source_numbers = body(source, neutral_mm)
    pieces = [
        skin,  # First, so that its vertex numbers are the head's.
        *(eyeball(source.group(name), neutral_mm) for name in ("helper-l-eye", "helper-r-eye")),
        *(teeth(row, source.group(row.helper), neutral_mm, landmarks_mm[[62, 66]].mean(axis=0)) for row in ROWS),
    ]
    starts = np.cumsum([0, *(len(piece.vertices_mm) for piece in pieces)])
    vertices_mm = np.vstack([piece.vertices_mm for piece in pieces])
    triangles, corner_uv = {}, {}
    for part in Part:
        owners = [(piece, start) for piece, start in zip(pieces, starts, strict=False) if part in piece.faces]
        triangles[part] = np.vstack([piece.faces[part][0] + start for piece, start in owners])
        corner_uv[part] = np.vstack([piece.faces[part][1] for piece, _ in owners])

    def follow(offsets_mm: Floats) -> Floats:
        return np.vstack([piece.follow(offsets_mm) for piece in pieces])

    sliders = morphs.detail_sliders(source)
    people_mm = [
        follow(morphs.random_identity_mm(source, sliders, neutral_mm, points, random)) for _ in range(_IDENTITY_SAMPLES)
    ]
    units_mm = morphs.expressions_mm(source, neutral_mm, points)
    expressions_mm = {name: _rounded(follow(offsets_mm)) for name, offsets_mm in units_mm.items()}
    # With closed lips, the teeth would see no sky and be black in every smile.
    lips_mm = sum(offsets_mm for name, offsets_mm in expressions_mm.items() if "UpperUp" in name or "LowerDown" in name)
    open_shares = openness(
        vertices_mm + expressions_mm["jawOpen"] / 3 + lips_mm / 2, np.vstack(list(triangles.values()))
    )

    # The ears are what the target that shifts them moves most.
    shifts_mm = np.linalg.norm(follow(source.symmetric(source.target_mm("ears/l-ear-trans-up"))), axis=1)
    values = np.column_stack([vertices_mm, open_shares, ramp(shifts_mm / shifts_mm.max(), 0.85, 0.99)])
    texels = rasterise(corner_uv[Part.SKIN], values[triangles[Part.SKIN]], TEXTURE_PX)
    textures: dict[Part, tuple[Texture, ...]] = {
        Part.SKIN: tuple(paint_skins(texels[..., :3], texels[..., 3], texels[..., 4], landmarks_mm, random)),
        Part.EYE: tuple(paint_eye(colour, random) for colour in IRIS_COLOURS),
    }

    landmarks = Anchors(np.searchsorted(source_numbers, points.vertices), points.weights)
    jaw = Anchors(landmarks.vertices[list(IBUG68.outline)], landmarks.weights[list(IBUG68.outline)])
    return Head(
        vertices_mm=vertices_mm,
        surfaces=tuple(Surface(part, triangles[part], corner_uv[part], textures.get(part, ())) for part in Part),
        landmarks=landmarks,
        outline=outline_tracks(vertices_mm, triangles[Part.SKIN], jaw),
        features=landmarks,
        openness=open_shares,
        identity_mm=_rounded(morphs.principal_modes_mm(np.array(people_mm), _IDENTITY_MODES)),
        expressions_mm=expressions_mm,
        eyeballs=(np.arange(starts[1], starts[2]), np.arange(starts[2], starts[3])),
    )


def _rounded(offsets_mm: Floats) -> Floats:
    return np.round(offsets_mm / _STEP_MM) * _STEP_MM + 0.0  # The sum turns -0 into 0.
