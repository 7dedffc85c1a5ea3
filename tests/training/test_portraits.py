"""What training reads of a rendered set."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mv3dclm
from mv3dclm.geometry.scheme import IBUG68
from mv3dclm.training.portraits import Portraits, store_portraits
from mv3dclm.training.shape import Reference
from mv3dclm.workers import silent


def rendered(folder, count, test_share):
    (folder / "job.toml").write_text(f"count = {count}\nsplit.test = {test_share}\ncamera.size_px = [64, 64]\n")
    return mv3dclm.render(folder / "job.toml", folder / "set")


def test_the_test_split_is_left_out(tmp_path):
    stills = rendered(tmp_path, 10, 0.5)
    store_portraits([stills], Reference(stills[0].labels.neutral_head_mm, np.ones(68)), tmp_path, silent)
    trained = [sample.labels.visibility for sample in stills.split("train")]
    assert 0 < len(trained) < 10
    assert_array_equal(Portraits(tmp_path, IBUG68).labels["visibility"], trained)


@pytest.mark.parametrize(("test_share", "cause"), [(0, "too few people"), (1, "every sample is in the test split")])
def test_a_set_that_cannot_train_is_named(tmp_path, test_share, cause):
    with pytest.raises(mv3dclm.InputError, match=f"set: {cause}"):
        mv3dclm.train(rendered(tmp_path, 3, test_share).folder, tmp_path / "model")
