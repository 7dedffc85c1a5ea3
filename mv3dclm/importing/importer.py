"""From sources to a head library."""

import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mv3dclm.errors import InputError
from mv3dclm.heads.library import INDEX_NAME, Entry, Index, Library, store_head, store_texture, write_index
from mv3dclm.importing.corrections import is_corrected, points_path, write_points
from mv3dclm.importing.finding import sources_in
from mv3dclm.importing.formats.reading import read_scan
from mv3dclm.importing.labelling import label, landmark_file
from mv3dclm.importing.limits import DEFAULT_TRIANGLES
from mv3dclm.importing.pack import is_pack, pack_backgrounds
from mv3dclm.importing.preview import preview
from mv3dclm.importing.records import Record, entries_for, read_records, record_of, write_records
from mv3dclm.importing.scan_head import Built, scan_head
from mv3dclm.importing.schemes import DEFAULT_SCHEME, read_scheme
from mv3dclm.importing.settings import Settings
from mv3dclm.importing.source import Source
from mv3dclm.media.pictures import write_picture
from mv3dclm.workers import Progress, run_tasks, silent

# As after `import scans/*`, which hides the people's folders and would put one person in both splits.
_RENUMBERED = "its name is taken, and it counts as a new person; if folders name people, import the folder above them"


@dataclass(frozen=True, slots=True)
class Imported:
    entry: Entry
    record: Record
    preview: Path


@dataclass(frozen=True, slots=True)
class ImportReport:
    heads: tuple[Imported, ...]
    failures: tuple[InputError, ...]
    """One for each source that was left out."""

    @property
    def unsure(self) -> tuple[Imported, ...]:
        return tuple(head for head in self.heads if head.record.doubts)


def import_heads(
    sources: Sequence[Path | str] | Path | str,
    library: Path | str,
    *,
    scheme: Path | str | None = None,
    unit_mm: float | None = None,
    first_index: int = 0,
    max_triangles: int = DEFAULT_TRIANGLES,
    complete: bool = True,
    workers: int = 1,
    progress: Progress = silent,
    announce: Callable[[Imported | InputError], None] = lambda outcome: None,
) -> ImportReport:
    """Add scans, folders of them, manifests and kits to the head library in the folder `library`.

    A bad source does not raise: the report names it, and the others go on. `announce` hears of each at once.
    `docs/importing.md` describes the options.
    """
    known = DEFAULT_SCHEME if scheme is None else read_scheme(Path(scheme))
    settings = Settings(
        known=known, unit_mm=unit_mm, first_index=first_index, max_triangles=max_triangles, complete=complete
    )
    folder = Path(library)
    paths = [Path(sources)] if isinstance(sources, Path | str) else [Path(source) for source in sources]
    index, records = _present_index(folder, settings), read_records(folder)
    found: dict[Path, Source] = {}
    failures = []
    for path in paths:
        try:
            for source in sources_in(path):
                found.setdefault(source.file.resolve(), source)
        except InputError as error:
            failures.append(error)
            announce(error)
    tasks = list(zip(found.values(), entries_for(list(found.values()), index.heads, records), strict=True))
    pictures = [store_texture(folder, file) for path in paths if is_pack(path) for file in pack_backgrounds(path)]
    backgrounds = tuple(dict.fromkeys([*index.backgrounds, *pictures]))

    # Listed in the sources' order, whichever worker ends first.
    listed: dict[str, Entry | None] = {entry.name: entry for entry in index.heads}
    listed |= {entry.name: None for _, entry in tasks if entry.name not in listed}
    imported = {}
    work = partial(_import_one, folder, settings)
    progress("Importing", 0, len(tasks))
    for done, outcome in enumerate(run_tasks(work, tasks, workers=max(1, min(workers, len(tasks)))), 1):
        if isinstance(outcome, InputError):
            failures.append(outcome)
        else:  # Saved at once, so that a stopped run keeps its heads.
            name = outcome.entry.name
            imported[name], listed[name], records[name] = outcome, outcome.entry, outcome.record
            write_records(folder, records)
            heads = tuple(entry for entry in listed.values() if entry)
            write_index(folder, Index(scheme=index.scheme, heads=heads, backgrounds=backgrounds))
        announce(outcome)
        progress("Importing", done, len(tasks))
    return ImportReport(tuple(imported[name] for name in listed if name in imported), tuple(failures))


def _present_index(folder: Path, settings: Settings) -> Index:
    scheme = settings.known.scheme
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file, but a library is a folder")
    if not (folder / INDEX_NAME).exists():
        return Index(scheme=scheme, heads=())
    index = Library.open(folder).index
    if index.scheme != scheme:
        raise InputError(
            f"{folder}: its heads have another scheme ({index.scheme.name}, {index.scheme.count} points); "
            "give the --scheme that made it, or choose another folder"
        )
    return index


def _import_one(folder: Path, settings: Settings, task: tuple[Source, Entry]) -> Imported | InputError:
    source, entry = task
    points_file, preview_file = points_path(folder, entry.name), folder / "previews" / f"{entry.name}.png"
    try:
        built = _built(source, points_file, settings)
        if built.points is not None:
            write_points(points_file, built.points)
    except InputError as error:
        return error
    except MemoryError:
        return InputError(f"{source.file}: there is not enough memory for it; try fewer --workers")
    write_picture(preview_file, preview(built.head, built.is_bare))
    is_renumbered = source.person is None and entry.person.rpartition("-")[0] == source.name
    record = record_of(source.file, built.notes + (_RENUMBERED,) * is_renumbered, built.doubts)
    return Imported(store_head(folder, entry, built.head), record, preview_file)


def _built(source: Source, points_file: Path, settings: Settings) -> Built:
    try:
        if source.build:
            return Built(source.build(settings))
        scan = read_scan(source.file)
        file = source.landmarks or landmark_file(source.file, settings.known.scheme)
        labelling = label(scan, points_file if is_corrected(points_file) else file, settings)
        built = scan_head(scan, labelling, settings)
    except (OSError, ValueError, LookupError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{source.file}: cannot be made into a head ({error})") from error
    origin = labelling.landmarks.source
    told = "points found by the shipped model" if origin == scan.path else f"points from {origin}"
    return replace(built, notes=(told, *built.notes))
