"""The program's own files: where the shipped ones are, and how stored ones are read and replaced."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

lazy import msgspec

from mv3dclm.errors import InputError

_PACKAGE = Path(__file__).parent


@dataclass
class _Versioned:
    version: int


def shipped(name: str) -> Path:
    """A file or folder of `mv3dclm/data/`. A checkout keeps `meshes` and `render_jobs` at its top instead."""
    packaged = _PACKAGE / "data" / name
    return _PACKAGE.parent / name if name in {"meshes", "render_jobs"} and not packaged.exists() else packaged


def read_index[Index](path: Path, kind: type[Index], newest_version: int, folder_kind: str) -> Index:
    """The JSON file that describes its folder. The version is read first, since a newer one may have other fields."""
    try:
        text = path.read_bytes()
        if (version := msgspec.json.decode(text, type=_Versioned).version) > newest_version:
            raise InputError(f"{path}: format version {version} needs a newer mv3dclm")
        return msgspec.json.decode(text, type=kind)
    except OSError as error:
        raise InputError(f"{path.parent}: not {folder_kind} ({path.name}: {error.strerror})") from error
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: {error}") from error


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
