"""An asset pack: a folder with `ict_facekit/` and, at will, `ict_textures/`, `valid/` and `backgrounds/`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from mv3dclm.heads.head import Head
from mv3dclm.heads.library import Entry
from mv3dclm.importing.ict import ict_head
from mv3dclm.importing.valid import valid_head

_KIT = Path("ict_facekit", "ict_facekit_light.npz")
_MORPHABLE_SHARE = 200.0  # The ICT head stands for many people, and a bust for one.


def is_pack(folder: Path) -> bool:
    return (folder / _KIT).is_file()


def pack_heads(folder: Path) -> dict[Entry, Callable[[], Head]]:
    def ict() -> Head:
        with np.load(folder / _KIT) as kit:
            return ict_head(dict(kit), folder / "ict_textures")

    busts = [path.stem for path in sorted((folder / "valid" / "heads").glob("*.npz"))]
    return {Entry(name="ict", person="ict", share=_MORPHABLE_SHARE): ict} | {
        Entry(name=f"valid_{name}", person=f"valid_{name}"): partial(valid_head, folder / "valid", name)
        for name in busts
    }


def pack_backgrounds(folder: Path) -> list[Path]:
    return sorted((folder / "backgrounds").rglob("*.jpg"))
