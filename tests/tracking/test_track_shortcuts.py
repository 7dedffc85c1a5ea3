"""What saves time changes no result, and what spends more finds more."""

import numpy as np
from footage import error_percent, followed, rendered, scene, size_px

import mv3dclm
from mv3dclm.fit import fitter, still
from mv3dclm.fit.networks import StartNetwork


def test_calm_frames_are_fitted_as_well_with_fewer_looks(monkeypatch):
    samples, looks = rendered(40, yaw_deg=[0, 0, 8], blinks=True), []

    def counted(*arguments, look=StartNetwork.look, **options):
        looks.append(None)
        return look(*arguments, **options)

    monkeypatch.setattr(StartNetwork, "look", counted)
    quick, quick_looks = followed(samples), len(looks)
    monkeypatch.setattr(fitter, "_MOST_CALM_FRAMES", 0)
    whole = followed(samples)
    assert quick_looks < 0.85 * (len(looks) - quick_looks)
    apart_px = [np.linalg.norm(a.points - b.points, axis=1).mean() for a, b in zip(quick, whole, strict=True)]
    assert max(apart_px) < 0.005 * size_px(whole[0].points)


def test_a_fast_head_that_stops_dead_is_kept():
    places_px = [80, 80, 100, 130, 160, 190, 220, 220, 220, 190, 160, 160]
    tracker = mv3dclm.Tracker(smoothing=0)
    middles_px = [tracker.update(scene({1: (x, 120)}))[0].points[:, 0].mean() for x in places_px]
    assert np.ptp(np.subtract(middles_px, places_px)) < 1


def test_a_still_whose_face_the_first_search_misses_is_searched_between_the_levels(monkeypatch):
    (sample,), searches = rendered(1, yaw_deg=[60]), []

    def blind_at_first(*arguments, candidates=still._candidates):
        searches.append(candidates(*arguments) if searches else [])
        return searches[-1]

    monkeypatch.setattr(still, "_candidates", blind_at_first)
    (face,) = mv3dclm.detect(sample.picture)
    assert len(searches) == 2 and error_percent(face, sample) < 4
