import msgspec
import pytest

import mv3dclm
from mv3dclm.cli.app import app
from mv3dclm.synth.job import RenderJob
from mv3dclm.workers import use_one_thread

_STUDIO = {
    "background": "plain",
    "camera": {"size_px": [200, 160], "field_mm": [320, 320], "fov_deg": 40},
    "face": {"expression": 0, "beard": 0, "makeup": 0},
    "props": {"glasses": 0, "hat": 0, "mask": 0, "occluder": 0},
    "light": {"azimuth_deg": [-20, 20], "elevation_deg": [25, 25], "ambient": [0.5, 0.5], "exposure": [1, 1]},
}


def _rendered(folders, **settings):
    return mv3dclm.render(msgspec.convert(_STUDIO | settings, RenderJob), folders.mktemp("set")).folder


@pytest.fixture(scope="session", autouse=True)
def _one_thread():
    use_one_thread()


@pytest.fixture(scope="session")
def stills(tmp_path_factory):
    """A rendered set of four people."""
    pose = {"yaw_deg": [-35, 35], "pitch_deg": [-10, 10], "roll_deg": [-10, 10]}
    return _rendered(tmp_path_factory, count=4, seed=5, pose=pose, split={"test": 0.5})


@pytest.fixture(scope="session")
def turns(tmp_path_factory):
    """A rendered set of two people, who turn to 72° on opposite sides."""
    sequence = {"frames": 25, "yaw_deg": [0, 72], "alternate": True}
    return _rendered(tmp_path_factory, count=50, seed=6, sequence=sequence)


@pytest.fixture(scope="session")
def exported(stills, tmp_path_factory):
    """The stills in the `csv` and `pts` layouts."""
    folders = {layout: tmp_path_factory.mktemp(layout) / "set" for layout in ("csv", "pts")}
    for layout, folder in folders.items():
        mv3dclm.export(stills, folder, format=layout)
    return folders


@pytest.fixture(scope="session")
def command():
    """Run a command that must succeed."""

    def command(*arguments):
        assert not app([*map(str, arguments)], standalone_mode=False)

    return command
