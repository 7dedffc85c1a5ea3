"""From the paths that the user gives to the heads that they hold."""

from functools import partial
from pathlib import Path

from mv3dclm.errors import InputError
from mv3dclm.importing.facekit import facekit_head, neutral_mesh_in
from mv3dclm.importing.formats.reading import READERS
from mv3dclm.importing.manifest import MANIFEST_NAME, read_manifest
from mv3dclm.importing.pack import MORPHABLE_SHARE, is_pack, pack_sources
from mv3dclm.importing.source import Source
from mv3dclm.media.paths import explained, files_in, natural_key

_DEEPEST = 8  # Folders below the given one. It also ends a loop of links.


def sources_in(path: Path) -> list[Source]:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if not path.is_dir():
        return read_manifest(path) if path.suffix.lower() in {".csv", ".tsv"} else [Source(file=path, name=path.stem)]
    if not (sources := _below(path, ())):
        raise InputError(f"{path}: holds no scans ({', '.join(READERS)})")
    return sources


def _below(folder: Path, above: tuple[str, ...]) -> list[Source]:
    if is_pack(folder):
        return pack_sources(folder)
    if neutral := neutral_mesh_in(folder):
        return [Source(file=neutral, name="ict_facekit", share=MORPHABLE_SHARE, build=partial(facekit_head, neutral))]
    if (folder / MANIFEST_NAME).is_file():
        return read_manifest(folder / MANIFEST_NAME)
    sources = [_scan(file, above) for file in files_in(folder, READERS)]
    with explained(folder, "read"):
        inner = [path for path in folder.iterdir() if path.is_dir() and path.name[0] != "." and len(above) < _DEEPEST]
    for path in sorted(inner, key=lambda path: natural_key(path.name)):
        sources += _below(path, (*above, path.name))
    return sources


def _scan(file: Path, folders: tuple[str, ...]) -> Source:
    """`PERSON/EXPRESSION.obj` or `PERSON/EXPRESSION/anything.obj`."""
    if not folders:
        return Source(file=file, name=file.stem)
    person = folders[0]
    rest = "" if file.stem == person else file.stem.removeprefix(f"{person}_")
    name = "_".join(dict.fromkeys(filter(None, (*folders, rest))))
    return Source(file=file, name=name, person=person, expression=folders[1] if len(folders) > 1 else rest)
