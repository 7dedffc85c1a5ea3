from collections.abc import Callable
from pathlib import Path

import pytest

from mv3dclm import RenderedSet, render
from mv3dclm.workers import use_one_thread

SMALL_JOB = """
count = 24
seed = 3
pictures_per_person = 2
camera = { size_px = [96, 80], shift = 0.3 }
split = { test = 0.25 }
output = { shard_size = 2, depth = true, normals = true }
"""


@pytest.fixture(scope="session", autouse=True)
def _one_thread() -> None:
    use_one_thread()


@pytest.fixture(scope="session")
def small_job(tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("job") / "small.toml"
    path.write_text(SMALL_JOB)
    return path


@pytest.fixture(scope="session")
def small_set(small_job: Path) -> RenderedSet:
    return render(small_job, small_job.parent / "顔 set")


@pytest.fixture(scope="session")
def shard_bytes() -> Callable[[Path], dict[str, bytes]]:
    return lambda folder: {path.name: path.read_bytes() for path in (folder / "shards").iterdir()}
