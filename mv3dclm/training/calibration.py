"""The confidence: logistic regressions on right and wrong fits to held-out people, to scenery and to decoys."""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from mv3dclm.fit.fitter import Fitter
from mv3dclm.fit.sight import Picture, Sight
from mv3dclm.geometry.pose import Pose, angle_between_deg, rotation_from_vector
from mv3dclm.geometry.shape import Fit
from mv3dclm.geometry.views import select_view, view_angles
from mv3dclm.model.values import Calibration, Model
from mv3dclm.training.decoys import find_decoys
from mv3dclm.training.degrading import degraded
from mv3dclm.training.portraits import TILE_PX, Portraits
from mv3dclm.workers import Progress

_RIGHT_MM, _RIGHT_DEG = 12.0, 25.0
_DECOY_PICTURES = 20
_HARSHNESS = 1.4  # Real faces please the experts less than renders do.


def _regression(rows: list[tuple[float, ...]]) -> list[float]:
    """Each row is some features and then whether the fit was right."""
    surest = [(3.0,) * (len(rows[0]) - 1) + (1,), (-2.0,) * (len(rows[0]) - 1) + (0,)]  # So that both kinds occur.
    table = np.array(rows + surest)
    learned = LogisticRegression().fit(table[:, :-1], table[:, -1])
    return [*learned.intercept_.tolist(), *learned.coef_[0].tolist()]


def calibrate(model: Model, portraits: Portraits, fits: int, seed: int, progress: Progress) -> Calibration:
    rng, fitter = np.random.default_rng([seed, fits]), Fitter(model)
    held_out = np.flatnonzero(portraits.held_out)
    rows: dict[bool, list[tuple[float, ...]]] = {False: [], True: []}
    for done, number in enumerate(rng.choice(held_out, fits)):
        portrait, use_network, has_head = portraits[number], done % 2 == 0, rng.random() < 0.7
        if not has_head:
            portrait = replace(portrait, grey=portraits.scenery_cut(rng, TILE_PX))
        elif rng.random() < 0.3:
            portrait = portraits.occluded(rng, portrait)
        picture, true = Picture(degraded(rng, portrait.grey, 1.5, _HARSHNESS), portrait.camera), portrait.pose
        miss = 1.0 if rng.random() < 0.6 else 8.0 + 8 * use_network
        turn = rotation_from_vector(*rng.normal(0, 0.04 * miss, 3).tolist())
        start = Pose(turn @ true.rotation, true.translation_mm + rng.normal(0, 3 * miss, 3))
        view = select_view(view_angles(start))
        if estimate := fitter.follow(picture, Fit(start, fitter.anyone.shape), view, use_network=use_network):
            sight, pose = Sight.of(true), estimate.fit.pose
            found_mm = sight.places_mm(pose.apply(fitter.projector.points_head_mm(estimate.fit)[1]))
            is_near = np.linalg.norm(found_mm - sight.places_mm(portrait.rays), axis=1).mean() < _RIGHT_MM
            is_right = has_head and is_near and angle_between_deg(pose.rotation, true.rotation) < _RIGHT_DEG
            logits = () if estimate.face_logit is None else (estimate.face_logit,)
            rows[use_network].append((estimate.evidence, *logits, float(is_right)))
        progress("Calibrating", done + 1, fits)
    for _ in range(fits // 8):
        for portrait, candidate in find_decoys(rng, portraits, held_out, fitter.detector, _DECOY_PICTURES)[:1]:
            picture = portrait.picture
            if estimate := fitter.start(picture, candidate.sight(picture)):
                rows[True].append((estimate.evidence, estimate.face_logit or 0.0, 0.0))
    (a, b), (c, d, e) = _regression(rows[False]), _regression(rows[True])
    return Calibration(experts_alone=(a, b), with_network=(c, d, e))
