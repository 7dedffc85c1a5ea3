"""The shape model recovers what was planted."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.linalg import subspace_angles
from scipy.spatial.transform import Rotation

from mv3dclm.geometry.scheme import Scheme
from mv3dclm.training.shape import learn_shape

POINTS, PEOPLE = 12, 400


def test_procrustes_undoes_any_similarity_and_leaves_only_the_expression():
    rng = np.random.default_rng(0)
    face_mm, smile_mm = rng.normal(0, 40, (POINTS, 3)), rng.normal(0, 3, (POINTS, 3))
    amounts = rng.standard_normal(PEOPLE)
    turns = Rotation.from_rotvec(rng.normal(0, 0.3, (PEOPLE // 2, 3))).as_matrix()
    maps = rng.uniform(0.8, 1.2, (PEOPLE, 1, 1)) * np.concatenate([turns, turns.mT])
    shifts_mm = rng.normal(0, 50, (PEOPLE, 1, 3))
    neutral_mm, smiling_mm = (
        each @ maps + shifts_mm for each in (face_mm, face_mm + amounts[:, None, None] * smile_mm)
    )

    model, reference = learn_shape(neutral_mm, smiling_mm, Scheme(name="twelve", count=POINTS), 5, 5)

    aligned_mm = reference.align(neutral_mm).apply(neutral_mm)
    assert aligned_mm.std(axis=0).max() < 1e-6
    assert (model.identity_count, model.mode_count) == (0, 1)
    own_from_planted = np.linalg.lstsq(face_mm - face_mm.mean(axis=0), aligned_mm[0] - aligned_mm[0].mean(axis=0))[0]
    wanted_mm = (smile_mm @ own_from_planted).reshape(-1, 1)
    assert subspace_angles(model.modes_mm.reshape(-1, 1), wanted_mm)[0] < 1e-3
    assert_allclose(np.linalg.norm(model.modes_mm), np.linalg.norm(wanted_mm) * amounts.std(), rtol=1e-3)
