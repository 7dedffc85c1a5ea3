"""Where the shipped files are, and how a result replaces an earlier one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_PACKAGE = Path(__file__).parent


def shipped(name: str) -> Path:
    """A file or folder of `mv3dclm/data/`. A checkout keeps `meshes` and `render_jobs` at its top instead."""
    packaged = _PACKAGE / "data" / name
    return _PACKAGE.parent / name if name in {"meshes", "render_jobs"} and not packaged.exists() else packaged


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
