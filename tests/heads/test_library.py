"""The head library on disk."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mv3dclm.errors import InputError
from mv3dclm.files import shipped
from mv3dclm.heads.anchoring import nearest_on_surface
from mv3dclm.heads.library import FORMAT_VERSION, Index, Library, store_head, write_index

STARTER = Library.open(shipped("meshes") / "starter")


def test_a_head_survives_storing(tmp_path):
    head = STARTER.load(STARTER.index.heads[0])
    entry = store_head(tmp_path, STARTER.index.heads[0], head)
    write_index(tmp_path, Index(scheme=STARTER.index.scheme, heads=(entry,)))
    again = Library.open(tmp_path).load(entry)
    assert_array_equal(again.landmarks.on(again.vertices_mm), head.landmarks.on(head.vertices_mm))
    assert_array_equal(again.expressions_mm["jawOpen"], head.expressions_mm["jawOpen"])
    assert again.surfaces[0].textures[0].read_bytes() == head.surfaces[0].textures[0].read_bytes()
    (tmp_path / entry.file).write_bytes((tmp_path / entry.file).read_bytes()[:1000])
    with pytest.raises(InputError, match="not a readable head"):
        Library.open(tmp_path).load(entry)


def test_a_newer_format_is_refused(tmp_path):
    write_index(tmp_path, Index(version=FORMAT_VERSION + 1, scheme=STARTER.index.scheme, heads=()))
    with pytest.raises(InputError, match="newer mv3dclm"):
        Library.open(tmp_path)


def test_points_are_anchored_at_their_feet():
    square = np.array([[0, 0, 0], [4, 0, 0], [4, 4, 0], [0, 4, 0.0]])
    anchors = nearest_on_surface(np.array([[1, 3, 2], [9, 1, 0.0]]), square, np.array([[0, 1, 2], [0, 2, 3]]))
    assert_allclose(anchors.on(square), [[1, 3, 0], [4, 1, 0]], atol=1e-9)
