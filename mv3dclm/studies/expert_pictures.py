"""Pictures of what the experts see, and of how far each can be trusted."""

import numpy as np
from matplotlib.figure import Figure

from mv3dclm.fit.experts import Experts
from mv3dclm.fit.sight import Picture, Sight
from mv3dclm.geometry.views import FRONTAL_VIEW, select_view, view_angles
from mv3dclm.model.values import SUPPORT_PX, WINDOW_PX, BankName, Model
from mv3dclm.studies.material import Shot

_TITLES: dict[BankName, str] = {
    "svr": "SVR",
    "lnf-no-edges": "LNF, no edges",
    "lnf": "LNF",
    "default": "LNF, default",
}
_SCALE, _COLUMNS = 1, 10


def responses(model: Model, shot: Shot) -> Figure:
    truth = shot.label.truth
    assert truth and truth.fit and truth.points_px is not None
    picture, sight, angles = Picture(shot.grey, shot.camera), Sight.of(truth.fit.pose), view_angles(truth.fit.pose)
    places_mm = sight.places_mm(np.column_stack([shot.camera.unproject(truth.points_px), np.ones(model.scheme.count)]))
    by_bank = [
        Experts(model.banks[bank], model.scheme).respond(
            picture, sight, select_view(angles), _SCALE, places_mm, model.visibility.at(angles)
        )
        for bank in _TITLES
    ]
    shared = sorted(set.intersection(*(set(each.points.tolist()) for each in by_bank)))
    points = shared[:: max(len(shared) // _COLUMNS, 1)][:_COLUMNS]
    figure = Figure(figsize=(10, 5.2), layout="constrained")
    panels = figure.subplots(
        1 + len(by_bank), max(len(points), 1), squeeze=False, subplot_kw={"xticks": [], "yticks": []}
    )
    for point, (top, *below) in zip(points, panels.T, strict=False):
        for panel, each in zip(below, by_bank, strict=True):
            which = each.points.tolist().index(point)
            panel.imshow(each.maps[which], cmap="magma", vmin=0, interpolation="none")
            panel.plot(*(places_mm[point] - each.corners_mm[which]) / each.mm_per_px, "c+")
        left, upper = (np.rint(each.corners_mm[which] / each.mm_per_px).astype(int) - SUPPORT_PX // 2).tolist()
        side_px = WINDOW_PX + SUPPORT_PX - 1
        top.imshow(picture.cut(sight, each.mm_per_px, (left, upper), (side_px, side_px)), "gray", interpolation="none")
        top.set_title(f"point {point}", fontsize=9)
    for panel, title in zip(panels[:, 0], ("picture", *_TITLES.values()), strict=True):
        panel.set_ylabel(title, fontsize=9)
    return figure


def reliabilities(model: Model) -> Figure:
    figure = Figure(figsize=(10, 2.9), layout="constrained")
    x, y, _ = model.shape.mean_mm[: model.scheme.count].T
    for panel, (bank, title) in zip(figure.subplots(1, len(_TITLES)), _TITLES.items(), strict=True):
        values = model.banks[bank].views[FRONTAL_VIEW][-1].reliabilities
        dots = panel.scatter(x, -y, 28, values, vmin=0, vmax=1)
        panel.set(title=f"{title}: mean {values.mean():.2f}", aspect="equal")
        panel.margins(0.12)
        panel.set_axis_off()
    figure.colorbar(dots, ax=figure.axes, shrink=0.8)
    return figure
