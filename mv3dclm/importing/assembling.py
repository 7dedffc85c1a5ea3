"""Steps that every source of heads shares."""

from dataclasses import replace

import numpy as np

from mv3dclm.geometry.arrays import Floats, Ints
from mv3dclm.geometry.scheme import IBUG68, Scheme
from mv3dclm.heads.anchoring import outline_tracks
from mv3dclm.heads.head import Anchors, Head, Part, Surface
from mv3dclm.heads.shading import openness

HEAD_FROM_Y_UP = np.array([1, -1, -1], np.float32)
"""Multiplies points whose y is up and whose face looks along +z."""


def clustered(surface: Surface, vertices_mm: Floats, cell_mm: float, groups: Ints | None = None) -> Surface:
    """Fewer triangles: the vertices of one cell and one group merge into the first of them, so morphs still apply."""
    used = np.unique(surface.triangles)
    cells = np.column_stack(
        [np.floor(vertices_mm[used] / cell_mm), np.zeros(len(used)) if groups is None else groups[used]]
    )
    _, first, cell = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    triangles = used[first[cell]][np.searchsorted(used, surface.triangles)]
    whole = (triangles != np.roll(triangles, 1, axis=1)).all(axis=1)
    return replace(surface, triangles=triangles[whole], corner_uv=surface.corner_uv[whole])


def assemble(draft: Head, scheme: Scheme = IBUG68) -> Head:
    """Finish a head with features: drop unused vertices, centre it, and add its outline and its openness."""
    assert draft.features is not None
    anchored = [draft.landmarks, draft.features, *(hair.binding for hair in draft.hair)]
    numbers = [surface.triangles for surface in draft.surfaces] + [anchors.vertices for anchors in anchored]
    used = np.unique(np.concatenate([each.ravel() for each in (*numbers, *draft.eyeballs)]))

    def renumbered(anchors: Anchors) -> Anchors:
        return Anchors(np.searchsorted(used, anchors.vertices), anchors.weights)

    # Props are placed around the middle of the iBUG points, wherever another scheme's lie.
    origin_mm = (draft.landmarks if scheme == IBUG68 else draft.features).on(draft.vertices_mm).mean(axis=0)
    vertices_mm = (draft.vertices_mm[used] - origin_mm).astype(np.float32)
    surfaces = tuple(replace(each, triangles=np.searchsorted(used, each.triangles)) for each in draft.surfaces)
    expressions_mm = {name: offsets[used] for name, offsets in draft.expressions_mm.items()}
    triangles = np.concatenate([surface.triangles for surface in surfaces])
    skin = np.concatenate([surface.triangles for surface in surfaces if surface.part == Part.SKIN])
    landmarks = renumbered(draft.landmarks)
    jaw = landmarks[list(scheme.outline)]

    # With the lips shut the mouth would be black when it opens, and with them parted their seam would vanish.
    parting = {"jawOpen": 0.35} | {
        f"mouth{lip}{side}": 0.7 for lip in ("UpperUp", "LowerDown") for side in ("Left", "Right")
    }
    parted_mm = vertices_mm + sum(w * expressions_mm[name] for name, w in parting.items() if name in expressions_mm)
    open_share = openness(parted_mm, triangles)
    on_skin = np.unique(skin)
    open_share[on_skin] = (0.35 * open_share + 0.65 * openness(vertices_mm, triangles))[on_skin]
    return replace(
        draft,
        vertices_mm=vertices_mm,
        surfaces=surfaces,
        landmarks=landmarks,
        features=renumbered(draft.features),
        outline=outline_tracks(vertices_mm, skin, jaw),
        openness=open_share,
        colours=None if draft.colours is None else draft.colours[used],
        identity_mm=draft.identity_mm[:, used] if len(draft.identity_mm) else draft.identity_mm,
        expressions_mm=expressions_mm,
        eyeballs=tuple(np.searchsorted(used, eyeball) for eyeball in draft.eyeballs),
        hair=tuple(
            replace(hair, vertices_mm=hair.vertices_mm - origin_mm, binding=renumbered(hair.binding))
            for hair in draft.hair
        ),
    )
