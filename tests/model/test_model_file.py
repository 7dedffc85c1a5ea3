"""A model file opens whole, or says why not."""

import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mv3dclm
from mv3dclm.files import shipped
from mv3dclm.fit.methods import METHODS, refiner
from mv3dclm.model.file import FORMAT_VERSION, encode, save_model

SHIPPED = shipped("face.mv3dclm")


def test_saving_and_loading_changes_nothing(tmp_path):
    model = mv3dclm.load_model()
    save_model(model, tmp_path / "copy")
    assert encode(mv3dclm.load_model(tmp_path / "copy")) == encode(model)


def test_the_shipped_model_is_small_and_has_every_method():
    assert SHIPPED.stat().st_size <= 40e6
    assert all(callable(refiner(mv3dclm.load_model(), method)) for method in METHODS)


def test_the_header_records_the_jobs_and_seeds_as_plain_json():
    with zipfile.ZipFile(SHIPPED) as archive:
        header = json.loads(archive.read("model.json"))
    assert header["version"] == FORMAT_VERSION and "seed" in header["origin"]["recipe"]
    assert [each["job"]["seed"] for each in header["origin"]["sets"]] == [1]


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"model.json": json.dumps({"version": FORMAT_VERSION + 1, "origin": {}})}, "needs a newer mv3dclm"),
        ({"model.json": json.dumps({"version": 1, "origin": {}}), "values.msgpack": b"\x80"}, "damaged"),
        ({"notes.txt": "another archive"}, "not a model"),
    ],
)
def test_a_wrong_archive_is_named_with_its_cause(tmp_path, entries, cause):
    with zipfile.ZipFile(tmp_path / "odd.mv3dclm", "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    with pytest.raises(mv3dclm.InputError, match=f"odd.mv3dclm: .*{cause}"):
        mv3dclm.load_model(tmp_path / "odd.mv3dclm")


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.floats(0.01, 0.99))
def test_one_flipped_bit_is_noticed(tmp_path_factory, share):
    content, path = bytearray(SHIPPED.read_bytes()), tmp_path_factory.getbasetemp() / "flipped.mv3dclm"
    content[int(share * len(content))] ^= 1
    path.write_bytes(content)
    with pytest.raises(mv3dclm.InputError, match="damaged"):
        mv3dclm.load_model(path)
