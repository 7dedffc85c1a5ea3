"""From a labelled scan to a head."""

import re
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from mv3dclm.errors import InputError
from mv3dclm.geometry.arrays import Floats, Ints
from mv3dclm.geometry.scheme import IBUG68
from mv3dclm.heads.head import Anchors, Head, Part
from mv3dclm.importing.assembling import assemble
from mv3dclm.importing.atlas import unwrap
from mv3dclm.importing.baking import baked
from mv3dclm.importing.borrowing import with_starter_looks
from mv3dclm.importing.completing import completed
from mv3dclm.importing.labelling import Labelling, listed
from mv3dclm.importing.placing import Placement, bent, place
from mv3dclm.importing.point_files import Marks
from mv3dclm.importing.reducing import reduced
from mv3dclm.importing.scan import Look, Scan
from mv3dclm.importing.settings import Settings
from mv3dclm.importing.snapping import Skin
from mv3dclm.importing.starter import average_features_mm, starter_head
from mv3dclm.importing.tidying import cropped, facing_out, welded

_ELSEWHERE_MM = 10.0  # On average.
_OFF_SURFACE_MM = 4.0
_ODD_PLACE_MM = np.where(np.isin(np.arange(68), range(17, 48)), 16.0, 36.0)  # The jaw and the lips move far.
_TEXELS_PER_ROOT_TRIANGLE = 12  # About 2048 a side for 30,000 triangles.


@dataclass(frozen=True, slots=True, eq=False)
class Built:
    head: Head
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    points: Floats | None = None
    """A scan's landmarks, in its own coordinates."""
    is_bare: bool = False
    """Whether the scan had no colours of its own."""


def scan_head(scan: Scan, labelling: Labelling, settings: Settings) -> Built:
    notes, doubts = [], list(labelling.doubts)
    placement = place(labelling.guides, labelling.ibug, settings.unit_mm)
    if not placement.true_size:
        notes.append(f"no usual unit fits, so it has the average size (--unit-mm {placement.unit_mm:.4g})")
    if odd := np.array(labelling.ibug)[placement.misses_mm > _ODD_PLACE_MM[labelling.ibug]].tolist():
        doubts.append(f"iBUG points {listed(odd)} are far from their usual places")
    scan = cropped(placement.of(scan))
    scan, stand_in = welded(replace(scan, morphs={_unit_name(name): each for name, each in scan.morphs.items()}))
    landmarks, features = _anchored(scan, stand_in, labelling, placement, doubts)

    if colourless := scan.is_colourless():
        doubts.append("it has no texture and no colours, so it wears the starter head's skins")
    if (count := len(scan.triangles)) > settings.max_triangles:
        scan = _reduced(scan, landmarks, features, settings.max_triangles, colourless)
        notes.append(f"reduced from {count:,} to {len(scan.triangles):,} triangles")
    else:
        scan = facing_out(scan)
    if settings.complete and (whole := completed(scan, features.on(scan.vertices))):
        scan = whole
        notes.append("the back of the head is made up")
    if colourless:  # One surface for each part, because each surface draws a skin of its own.
        parts = np.array([look.part for look in scan.looks])
        scan = replace(scan, material=parts[scan.material], looks=tuple(map(Look, Part)), colours=None)
    # The renderer takes the skin's colour from the first surface.
    nose_mm = features.on(scan.vertices)[30]
    surfaces = sorted(
        scan.surfaces(), key=lambda each: (each.part, np.abs(scan.vertices[each.triangles] - nose_mm).sum(2).min())
    )
    draft = Head(
        vertices_mm=scan.vertices,
        surfaces=tuple(surfaces),
        landmarks=landmarks,
        outline=landmarks,
        features=features,
        openness=np.ones(0),
        colours=scan.colours,
        expressions_mm={name: each for name, each in scan.morphs.items() if each[scan.triangles].any()},
    )
    head = assemble(draft, settings.known.scheme)
    head = with_starter_looks(head) if colourless else head
    return Built(head, tuple(notes), tuple(doubts), labelling.landmarks.points, colourless)


def _anchored(
    scan: Scan, stand_in: Ints, labelling: Labelling, placement: Placement, doubts: list[str]
) -> tuple[Anchors, Anchors]:
    """The landmarks and all 68 features on the placed scan. Adds to `doubts`."""
    skin = scan.triangles[scan.of_part(Part.SKIN)]
    elsewhere = f"the points do not lie on {scan.path.name}; they need its unit and position"
    if not len(skin):
        raise InputError(f"{labelling.guides.source}: {elsewhere}")
    nearest = Skin(scan.vertices, skin).nearest

    def tied(marks: Marks) -> Anchors:
        anchors, gaps_mm = nearest(placement.to_head(marks.points).clip(-1e6, 1e6))
        if gaps_mm.mean() > _ELSEWHERE_MM:
            raise InputError(f"{marks.source}: {elsewhere}")
        if off := np.flatnonzero(gaps_mm > _OFF_SURFACE_MM).tolist():
            doubts.append(f"points {listed(off)} of {marks.source.name} lie up to {gaps_mm.max():.0f} mm off the skin")
        return Anchors(stand_in[marks.anchors.vertices], marks.anchors.weights) if marks.anchors else anchors

    landmarks = tied(labelling.landmarks)
    if len(labelling.ibug) == IBUG68.count:
        return landmarks, tied(labelling.guides)[np.argsort(labelling.ibug)]
    average_mm = average_features_mm()
    features, gaps_mm = nearest(
        bent(average_mm, average_mm[labelling.ibug], placement.to_head(labelling.guides.points))
    )
    if gaps_mm.mean() > _ELSEWHERE_MM:
        raise InputError(
            f"{labelling.guides.source}: a face through these points does not fit {scan.path.name}; "
            "check left and right under [ibug] in the scheme"
        )
    return landmarks, features


def _reduced(full: Scan, landmarks: Anchors, features: Anchors, count: int, colourless: bool) -> Scan:
    """With at most about `count` triangles, most of them on the face, and one new texture for each part."""
    away_mm = KDTree(features.on(full.vertices)[17:]).query(full.vertices, distance_upper_bound=90)[0]
    nearness = np.exp(-((away_mm / 35) ** 2))
    kept = np.concatenate([each.vertices[each.weights != 0] for each in (landmarks, features)])
    triangles, origins = reduced(full.vertices, full.triangles, count, 1 + 30 * nearness, kept)
    scan = facing_out(replace(full.only(origins), triangles=triangles))
    if colourless:
        return scan
    corner_uv, material, looks = scan.corner_uv.copy(), scan.material.copy(), list[Look]()
    for part in Part:
        if (chosen := scan.of_part(part)).any():
            corner_uv[chosen] = unwrap(scan.vertices, scan.triangles[chosen], 0.5 + 0.5 * nearness)
            side_px = int(np.clip(_TEXELS_PER_ROOT_TRIANGLE * np.sqrt(chosen.sum()), 256, 4096))
            texture = baked(full.only(full.of_part(part)), scan.triangles[chosen], corner_uv[chosen], side_px)
            material[chosen] = len(looks)
            looks.append(Look(part, texture))
    return replace(scan, corner_uv=corner_uv, material=material, looks=tuple(looks), colours=None)


def _unit_name(name: str) -> str:
    """ARKit's spelling of a morph such as `blendShape1.EyeBlink_L`. Other names stay."""
    bare = re.sub(r"[_.]r$", "right", re.sub(r"[_.]l$", "left", name.lower())).rpartition(".")[2].replace("_", "")
    stems = {re.sub("Left$|Right$", "", unit) for unit in starter_head().expressions_mm}
    return {(stem + side).lower(): stem + side for stem in stems for side in ("", "Left", "Right")}.get(bare, name)
