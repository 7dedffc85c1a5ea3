"""An asset pack: a folder with `ict_facekit/` and, at will, `ict_textures/`, `valid/` and `backgrounds/`."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from mv3dclm.errors import InputError
from mv3dclm.geometry.scheme import IBUG68
from mv3dclm.heads.head import Head
from mv3dclm.importing.assembling import assemble
from mv3dclm.importing.ict import ict_head
from mv3dclm.importing.schemes import KnownScheme
from mv3dclm.importing.settings import Settings
from mv3dclm.importing.source import Source
from mv3dclm.importing.valid import valid_head

MORPHABLE_SHARE = 200.0  # The ICT head stands for many people, and a bust for one.
_KIT = Path("ict_facekit", "ict_facekit_light.npz")


def is_pack(folder: Path) -> bool:
    return (folder / _KIT).is_file()


def pack_sources(folder: Path) -> list[Source]:
    busts = sorted((folder / "valid" / "heads").glob("*.npz"))
    return [
        Source(file=folder / _KIT, name="ict", share=MORPHABLE_SHARE, build=partial(_ict, folder)),
        *(Source(file=path, name=f"valid_{path.stem}", build=partial(_bust, path)) for path in busts),
    ]


def pack_backgrounds(folder: Path) -> list[Path]:
    return sorted((folder / "backgrounds").rglob("*.jpg"))


def in_scheme(head: Head, file: Path, known: KnownScheme) -> Head:
    """A head with iBUG landmarks, in a scheme that picks from them."""
    if known.scheme == IBUG68:
        return head
    if (order := known.ibug_order) is None:
        raise InputError(f"{file}: has iBUG's points only, and {known.scheme.name} has some that [ibug] does not name")
    return assemble(replace(head, landmarks=head.landmarks[order]), known.scheme)


def _ict(folder: Path, settings: Settings) -> Head:
    with np.load(folder / _KIT) as kit:
        return in_scheme(ict_head(dict(kit), folder / "ict_textures"), folder / _KIT, settings.known)


def _bust(file: Path, settings: Settings) -> Head:
    return in_scheme(valid_head(file.parents[1], file.stem), file, settings.known)
