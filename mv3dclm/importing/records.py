"""Where each head of a library came from, so that importing again replaces that head and no other."""

import hashlib
import re
import unicodedata
from itertools import count
from pathlib import Path

import msgspec

from mv3dclm.errors import InputError
from mv3dclm.files import replacing
from mv3dclm.heads.library import Entry
from mv3dclm.importing.source import Source

_RECORDS_NAME = "imports.json"
_NAME_BYTES = 160


class Record(msgspec.Struct, frozen=True, kw_only=True):
    source: str
    """A file URI."""
    sha256: str
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    """Why the user should look at the head's preview."""


def record_of(file: Path, notes: tuple[str, ...], doubts: tuple[str, ...]) -> Record:
    notes, doubts = (tuple(dict.fromkeys(map(_valid, lines))) for lines in (notes, doubts))
    return Record(source=file.resolve().as_uri(), sha256=_sha256(file), notes=notes, doubts=doubts)


def read_records(library: Path) -> dict[str, Record]:
    path = library / _RECORDS_NAME
    try:
        return msgspec.json.decode(path.read_bytes(), type=dict[str, Record]) if path.exists() else {}
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: {error}") from error


def write_records(library: Path, records: dict[str, Record]) -> None:
    with replacing(library / _RECORDS_NAME) as scratch:
        scratch.write_bytes(msgspec.json.format(msgspec.json.encode(records)) + b"\n")


def entries_for(sources: list[Source], present: tuple[Entry, ...], records: dict[str, Record]) -> list[Entry]:
    """Name each source: as the head that its file gave before, or else with a name that no other head has."""
    earlier = {entry.name: entry for entry in present}
    name_of_file = {record.source: name for name, record in records.items()}
    known = [name_of_file.get(source.file.resolve().as_uri()) for source in sources]
    claimed = {name.casefold() for name in known if name}  # Folded, because names are file names too.
    taken = {name.casefold() for name in earlier}

    def is_free(name: str, source: Source) -> bool:
        if name.casefold() in claimed:
            return False
        if name in records:  # The same file may have moved.
            return source.file.is_file() and records[name].sha256 == _sha256(source.file)
        return name.casefold() not in taken or (source.build is not None and name in earlier)

    entries = []
    spellings = {_folded(entry.person): entry.person for entry in present}  # Or a split would part Bob from bob.
    for source, name in zip(sources, known, strict=True):
        wish = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", _valid(source.name)).strip(". ") or "head"
        wish = wish.encode()[-_NAME_BYTES:].decode(errors="ignore")
        name = name or next(each for n in count(1) if is_free(each := f"{wish}-{n}" if n > 1 else wish, source))
        claimed.add(name.casefold())
        before = earlier.get(name, Entry(name=name, person=name))
        expression = before.expression if source.expression is None else _valid(source.expression)
        person, share = _valid(source.person or before.person), source.share or before.share
        person = spellings.setdefault(_folded(person), person)
        entries.append(Entry(name=name, person=person, expression=expression, share=share))
    return entries


def _folded(person: str) -> str:
    """The same for spellings that look alike: macOS splits accents from letters, and spreadsheets vary their spaces."""
    return " ".join(unicodedata.normalize("NFKC", person).casefold().split())


def _sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _valid(text: str) -> str:
    """Without the stand-ins for a file name's undecodable bytes, which JSON cannot hold."""
    return text.encode(errors="replace").decode()
