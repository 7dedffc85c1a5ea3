import json
import re
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mv3dclm import InputError, render
from mv3dclm.files import shipped
from mv3dclm.synth.job import GridSettings, RenderJob, SequenceSettings, read_job

DEFAULTS = msgspec.to_builtins(RenderJob()) | {
    "grid": msgspec.to_builtins(GridSettings()),
    "sequence": msgspec.to_builtins(SequenceSettings(frames=2)),
}
SETTINGS = [(table, name) for table, values in DEFAULTS.items() if isinstance(values, dict) for name in values]
SCALARS = st.integers(-200, 5000) | st.floats() | st.booleans() | st.text("abc", max_size=3)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("jobs") / "job.toml"


@seeded
@given(st.sampled_from(SETTINGS), SCALARS | st.lists(SCALARS, max_size=3))
def test_any_value_is_kept_or_its_setting_is_named(path, setting, value):
    table, name = setting
    text = json.dumps(value).replace("NaN", "nan").replace("Infinity", "inf")
    path.write_text(f"[{table}]\n{name} = {text}\n" + "frames = 2" * (table == "sequence" and name != "frames"))
    try:
        kept = getattr(getattr(read_job(path), table), name)
    except InputError as error:
        assert name in str(error) and str(path) in str(error) and "\n" not in str(error)
    else:
        assert kept == (tuple(value) if isinstance(value, list) else value)
        assert "nan" not in text and "inf" not in text


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("", "empty"),
        ("cuont = 3", "cuont"),
        ("pose.yaw_deg = [30, -30]", "`yaw_deg` is reversed"),
        ("light.ambient = [0.9, 0.1]", "`ambient` is reversed"),
        ("camera.field_mm = [400, 300]", "`field_mm` is reversed"),
        ("face.warp = nan", "face.warp"),
        ("camera.size_px = [4097, 64]", "<= 4096"),
        ("camera = { fov_deg = 120, field_mm = [100, 200] }", "fov_deg"),
        ("grid = {}\nsequence.frames = 2", "not both"),
        ("grid = {}\npose.everyday = 0", "for stills"),
    ],
)
def test_a_wrong_job_is_named(path, text, named):
    path.write_text(text)
    with pytest.raises(InputError, match=re.escape(named)):
        read_job(path)


def test_arguments_are_checked_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match="count"):
        render("faces", tmp_path / "set", count=0)
    assert not (tmp_path / "set").exists()


def test_shipped_jobs_are_found_by_name():
    for path in shipped("render_jobs").glob("*.toml"):
        assert read_job(path.stem) == read_job(path)


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parents[2] / "docs" / "rendering.md").read_text("utf-8")
    assert [setting for setting in SETTINGS if f"`{'.'.join(setting)}`" not in manual] == []
