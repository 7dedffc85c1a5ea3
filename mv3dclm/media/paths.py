"""Finding input files, and turning the system's complaints about files into errors for users."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

from mv3dclm.errors import InputError


@contextmanager
def explained(path: Path, verb: str) -> Iterator[None]:
    """Report an `OSError` as "PATH: cannot be VERB: cause"."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be {verb}: {error.strerror or error}") from error


def check_input(path: Path) -> None:
    with explained(path, "read"):
        if path.is_dir():
            raise InputError(f"{path}: is a folder, not a file")
        if not path.exists():
            raise InputError(f"{path}: no such file")
        if not path.is_file():
            raise InputError(f"{path}: is a pipe or a device, not a file")
        with path.open("rb") as file:
            if not file.read(1):
                raise InputError(f"{path}: the file is empty")


def check_output(path: Path, suffixes: Collection[str] = ()) -> None:
    """Refuse at the start what would otherwise fail after the work, and make the file's folder."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder; give the name of a file")
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name must end in one of {', '.join(suffixes)}")
    with explained(path, "written"):
        path.parent.mkdir(parents=True, exist_ok=True)


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts `2.png` before `10.png`."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def files_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """In natural order, without subfolders or hidden files, such as the `._*` that macOS leaves on shared disks."""
    with explained(folder, "read"):
        named = (path for path in folder.iterdir() if path.suffix.lower() in suffixes and path.name[0] != ".")
        return sorted((path for path in named if not path.is_dir()), key=lambda path: natural_key(path.name))


def file_stamp(path: Path) -> tuple[int, int]:
    """The size and the time of the last change, by which a changed file is known without reading it."""
    with explained(path, "read"):
        status = path.stat()
    return status.st_size, status.st_mtime_ns


def short_names(paths: Sequence[Path]) -> list[str]:
    """Each path from the deepest folder that holds them all, with `/` between its parts."""
    parts = [Path(os.path.normpath(path.absolute())).parts for path in paths]
    folders = zip(*(each[:-1] for each in parts), strict=False)
    shared = sum(1 for _ in takewhile(lambda names: len(set(names)) == 1, folders))
    return ["/".join(each[shared:]) for each in parts]


def check_apart(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    """Refuse to write over an input, or to write one file twice."""

    def identity(path: Path) -> object:  # Links, and file systems that ignore case, give one file many names.
        status = path.stat() if path.exists() else None
        return (status.st_dev, status.st_ino) if status and status.st_ino else path.resolve()

    roles = {identity(path): "an input" for path in inputs}
    for path in outputs:
        if role := roles.get(identity(path)):
            raise InputError(f"{path}: is also {role}; choose another name")
        roles[identity(path)] = "another output"
