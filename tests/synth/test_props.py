import numpy as np
from numpy.testing import assert_array_equal
from scipy.spatial import Delaunay

from mv3dclm.importing.starter import average_features_mm
from mv3dclm.synth import props


def test_shoulders_are_tucked_under_the_torso_and_the_head_is_left_alone():
    rng = np.random.default_rng(0)
    torso = props.torso(rng, average_features_mm())
    collar_mm = torso.vertices_mm[:19, 1].max()
    shoulders_mm = rng.uniform((-250, collar_mm, -40), (250, collar_mm + 80, 250), (200, 3))
    vertices_mm, neck_weights = np.vstack([shoulders_mm, average_features_mm()]), np.repeat([[1.0], [0]], (200, 68), 0)
    tucked_mm, hull = props.tucked(vertices_mm, neck_weights, torso), Delaunay(torso.vertices_mm)
    assert (hull.find_simplex(shoulders_mm) < 0).mean() > 0.3
    assert (hull.find_simplex(tucked_mm[:200]) >= 0).all()
    assert_array_equal(tucked_mm[200:], average_features_mm())
