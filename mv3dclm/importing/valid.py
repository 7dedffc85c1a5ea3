"""The busts of the VALID avatars, stored with one topology."""

import json
from pathlib import Path

import numpy as np

from mv3dclm.heads.head import Anchors, Head, Part, Surface
from mv3dclm.importing.assembling import HEAD_FROM_Y_UP, assemble, clustered
from mv3dclm.importing.convention import ibug_landmarks

_MM_PER_STEP = 0.05
_VISEME_COUNT = 13
_SIDED_UNITS = {
    "eyeBlink": "eyeClose",
    "eyeWide": "eyeOpen",
    "eyeSquint": "lowLid",
    "mouthSmile": "smileClose",
    "mouthFrown": "mouthSad",
    "mouthUpperUp": "lipUp",
    "mouthLowerDown": "lipDown",
    "noseSneer": "disgust",
    "browInnerUp": "browUp",
    "browDown": "browDown",
}
_UNITS = {"jawOpen": "MouthOpen", "mouthPucker": "Kiss", "jawLeft": "Ljaw", "jawRight": "Rjaw"} | {
    unit + side: side[0] + morph for unit, morph in _SIDED_UNITS.items() for side in ("Left", "Right")
}


def valid_head(folder: Path, name: str) -> Head:
    with np.load(folder / "topology.npz") as topology, np.load(folder / "heads" / f"{name}.npz") as bust:
        triangles, uv, vertex_part = topology["faces"], topology["uv"], topology["vertex_part"]
        morph_names = topology["morph_names"].tolist()
        vertices_mm = bust["vertices"] * (1000 * HEAD_FROM_Y_UP)
        morphs_mm = dict(zip(morph_names, bust["morphs_0p05mm"].mT * (_MM_PER_STEP * HEAD_FROM_Y_UP), strict=True))
    # The file splits vertices at texture seams, which would show as creases. Lips that touch differ in their morphs.
    keys = np.column_stack([vertices_mm, morphs_mm["MouthOpen"], vertex_part]).round(2)
    _, first, same = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    welded = first[same]

    def surface(part: Part, *parts: int) -> Surface:
        chosen = triangles[np.isin(vertex_part[triangles[:, 0]], parts)]
        return Surface(part, welded[chosen], uv[chosen], (folder / "heads" / f"{name}.webp",))

    labels = json.loads((folder / "landmarks68.json").read_bytes())
    features = Anchors(welded[labels["vertex_indices"]], np.array(labels["weights"]))
    skin = surface(Part.SKIN, 0)
    draft = Head(
        vertices_mm=vertices_mm,
        surfaces=(skin, surface(Part.EYE, 1, 2), clustered(surface(Part.TEETH, 3, 4), vertices_mm, 2.5, vertex_part)),
        landmarks=ibug_landmarks(features, vertices_mm, skin.triangles),
        outline=features,
        features=features,
        openness=np.ones(len(vertices_mm)),
        expressions_mm={unit: morphs_mm[morph] for unit, morph in _UNITS.items()}
        | {f"viseme_{morph}": morphs_mm[morph] for morph in morph_names[:_VISEME_COUNT]},
        eyeballs=tuple(np.flatnonzero(vertex_part == eye) for eye in (1, 2)),
    )
    return assemble(draft)
