"""The renders' depth tests, tabulated by angle and by view."""

import numpy as np
from scipy.ndimage import gaussian_filter

from mv3dclm.geometry.arrays import Floats, Pixels
from mv3dclm.geometry.views import VIEWS_DEG
from mv3dclm.model.values import TABLE_STEP_DEG, VisibilityTable
from mv3dclm.synth.labels import Visibility
from mv3dclm.training.cells import in_views
from mv3dclm.training.portraits import Portraits

_SIDE = 180 // TABLE_STEP_DEG + 1


def _by_angle(yaw_pitch_deg: Floats, visibility: Pixels) -> Floats:
    cells = tuple(np.rint((np.clip(yaw_pitch_deg, -90, 90) + 90) / TABLE_STEP_DEG).astype(int).T)
    counts = np.zeros((2, _SIDE, _SIDE, visibility.shape[1]))
    np.add.at(counts[0], cells, visibility == Visibility.VISIBLE)
    np.add.at(counts[1], cells, visibility <= Visibility.HIDDEN)
    # Wider and wider neighbourhoods fill in where samples are few.
    blurs = ((1.0, 1.0), (3.0, 0.1), (12.0, 1e-3))
    seen, known = np.sum([share * gaussian_filter(counts, width, axes=(1, 2)) for width, share in blurs], 0) + 1e-12
    return np.asarray(seen / known, np.float16)


def learn_visibility(portraits: Portraits) -> VisibilityTable:
    angles_deg, outline = portraits.yaw_pitch_deg, portraits.visibility("visibility")
    cells = (outline[in_views(angles_deg, [view], 0)] for view in range(len(VIEWS_DEG)))
    by_view = [
        (each == Visibility.VISIBLE).sum(0) / np.maximum((each <= Visibility.HIDDEN).sum(0), 1) for each in cells
    ]
    return VisibilityTable(
        outline=_by_angle(angles_deg, outline),
        fixed=_by_angle(angles_deg, portraits.visibility("fixed_visibility")),
        by_view=np.array(by_view, np.float32),
    )
