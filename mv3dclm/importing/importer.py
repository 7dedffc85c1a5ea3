"""From sources to a head library."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

from mv3dclm.errors import InputError
from mv3dclm.geometry.scheme import IBUG68
from mv3dclm.heads.library import Index, Library, store_head, store_texture, write_index
from mv3dclm.importing.pack import is_pack, pack_backgrounds, pack_heads
from mv3dclm.workers import Progress, silent


def import_heads(sources: Sequence[Path], library: Path, *, progress: Progress = silent) -> Library:
    """Turn the sources into a head library in the folder `library`."""
    for source in sources:
        if not is_pack(source):
            raise InputError(f"{source}: " + ("not an asset pack" if source.exists() else "no such file or folder"))
    builders = [(source, *head) for source in sources for head in pack_heads(source).items()]
    entries = []
    for source, entry, build in builders:
        try:
            head = build()
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"{source}: the head {entry.name} is not readable ({error})") from error
        entries.append(store_head(library, entry, head))
        progress("Importing", len(entries), len(builders))
    backgrounds = tuple(store_texture(library, path) for source in sources for path in pack_backgrounds(source))
    return write_index(library, Index(scheme=IBUG68, heads=tuple(entries), backgrounds=backgrounds))
