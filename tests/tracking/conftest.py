import sys

import pandas as pd
import pytest
from footage import rendered

from mv3dclm.cli import main
from mv3dclm.workers import use_one_thread


@pytest.fixture(scope="session", autouse=True)
def _one_thread():
    use_one_thread()


@pytest.fixture(scope="session")
def turn():
    """Twelve labelled frames of a small turn, off the middle so that no mirror image is the same."""
    return rendered(12, yaw_deg=[5, 25], x=[-0.2])


@pytest.fixture(scope="session")
def pictures(turn):
    return [sample.picture for sample in turn]


@pytest.fixture
def clip(encode, pictures):
    return encode("clip.mp4", pictures)


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Call the command line in `tmp_path`, and return its exit status and its lines for the user."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["mv3dclm", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        status, lines = ended.value.code, capsys.readouterr().err.splitlines()
        return (1, [*lines, *status.splitlines()]) if isinstance(status, str) else (status, lines)

    return run


@pytest.fixture
def table_of(run, tmp_path):
    def table_of(*arguments, command="track"):
        status, lines = run(command, *arguments, "-o", "table.csv")
        assert status == 0, lines
        return pd.read_csv(tmp_path / "table.csv")

    return table_of
