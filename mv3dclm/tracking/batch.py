"""Tracking many recordings: one table for each, bad files passed over, finished ones skipped."""

from collections import Counter
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import msgspec

from mv3dclm.errors import InputError
from mv3dclm.files import replacing, shipped
from mv3dclm.media.growing_file import is_finished
from mv3dclm.media.paths import check_apart, explained, file_stamp, short_names
from mv3dclm.media.sources import video_files
from mv3dclm.tracking.recording import check_options, thumbnails_path, track_file
from mv3dclm.tracking.summary import Report, Summary, quiet
from mv3dclm.workers import Progress, run_tasks, silent


@dataclass(slots=True)
class BatchSummary:
    tracked: list[Summary] = field(default_factory=list)
    skipped: list[Summary] = field(default_factory=list)
    failures: list[InputError] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{len(self.tracked)} tracked, {len(self.skipped)} finished before, {len(self.failures)} failed."


class _Job(NamedTuple):
    recording: Path
    table: Path
    overlay: Path | None
    plot: Path | None

    @property
    def outputs(self) -> list[Path]:
        return [each for each in (self.table, self.overlay, self.plot) if each]

    @property
    def receipt(self) -> Path:
        return self.table.parent / ".finished" / f"{self.table.stem}.json"


class _Receipt(msgspec.Struct):
    """What a table was made from. A rerun with anything else must not keep it."""

    origin: str
    summary: Summary


def track_files(
    recordings: Iterable[Path | str] | Path | str,
    output: Path | str,
    *,
    overlay: Path | str | None = None,
    plot: Path | str | None = None,
    redo: bool = False,
    workers: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
    report: Report = quiet,
    **options: Any,
) -> BatchSummary:
    """Write `NAME.csv` into the folder `output` for each video, each video in a folder, and each folder of pictures.

    `overlay="fit.mp4"` writes `NAME_fit.mp4` beside each table, and `plot` likewise; the other options are those of
    `track_file`. A recording is skipped if its outputs were finished from the same file, model and options.
    """
    folder, named = Path(output), [recordings] if isinstance(recordings, Path | str) else recordings
    check_options(**options)
    jobs = _jobs([Path(each) for each in named], folder, overlay, plot)
    outputs = [*(*job.outputs, thumbnails_path(job.table)) for job in jobs]
    check_apart((job.recording for job in jobs), outputs)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file, and several recordings need a folder for their tables")

    summary, waiting = BatchSummary(), []
    for job in jobs:
        if not redo and (earlier := _earlier_summary(job, options)):
            summary.skipped.append(earlier)
            report(f"{earlier}; finished before")
        else:
            waiting.append(job)
    sizes = {job: max(job.recording.stat().st_size, 1) if job.recording.exists() else 1 for job in waiting}
    done, total = 0, sum(sizes.values())

    def show(share_done: float) -> None:  # In thousandths of all bytes, which follow the work better than files do.
        progress("All recordings", round(1000 * share_done / total), 1000)

    def show_frames(job: _Job, _: str, frames: int, expected: int) -> None:
        show(done + sizes[job] * min(frames / expected if expected else 0, 1))

    is_here = workers == 1 and scheduler is None
    tasks = ((job, partial(show_frames, job) if is_here else silent) for job in waiting)
    with closing(run_tasks(partial(_run, options), tasks, workers=workers, scheduler=scheduler)) as outcomes:
        for job, outcome in outcomes:
            if isinstance(outcome, InputError):
                summary.failures.append(outcome)
                report(outcome)
            else:
                summary.tracked.append(outcome)
                report(str(outcome))
            show(done := done + sizes[job])
    return summary


def _jobs(named: list[Path], folder: Path, overlay: Path | str | None, plot: Path | str | None) -> list[_Job]:
    def beside(name: str, pattern: Path | str | None) -> Path | None:
        if pattern is None:
            return None
        pattern = Path(pattern)
        return (pattern.parent if len(pattern.parts) > 1 else folder) / f"{name}_{pattern.name}"

    found = list(dict.fromkeys([*((path.is_dir() and video_files(path)) or [path]) for path in named]))
    # The overlays of an earlier run may lie among the inputs.
    drawn = {path.resolve() for name in _table_names(found) if (path := beside(name, overlay))}
    found = [path for path in found if path.resolve() not in drawn]
    names = zip(found, _table_names(found), strict=True)
    return [_Job(path, folder / f"{name}.csv", beside(name, overlay), beside(name, plot)) for path, name in names]


def _table_names(recordings: list[Path]) -> list[str]:
    """The stem; if that is not unique, with its folders; if that is not either, with its suffix too."""
    choices = [
        (PurePosixPath(name).name, name, name)
        if path.is_dir()
        else (PurePosixPath(name).stem, name.removesuffix(path.suffix), name)
        for path, name in zip(recordings, short_names(recordings), strict=True)
    ]
    counts = [Counter(name.casefold() for name in names) for names in zip(*choices, strict=True)]
    unique = (
        [name for name, count in zip(each, counts, strict=True) if count[name.casefold()] == 1] for each in choices
    )
    return [(names or each[-1:])[0].replace("/", "_") for names, each in zip(unique, choices, strict=True)]


def _origin(job: _Job, options: dict[str, Any]) -> str:
    given = options | {"model": options.get("model") or shipped("face.mv3dclm")}
    files = {
        name: file_stamp(Path(given[name])) for name in ("model", "camera") if isinstance(given.get(name), Path | str)
    }
    stamps = [file_stamp(path) for path in (job.recording, *job.outputs)]
    return repr((job.recording.name, stamps, sorted((given | files).items())))


def _earlier_summary(job: _Job, options: dict[str, Any]) -> Summary | None:
    with suppress(OSError, InputError, msgspec.DecodeError):
        receipt = msgspec.json.decode(job.receipt.read_bytes(), type=_Receipt)
        if is_finished(job.table) and receipt.origin == _origin(job, options):
            return msgspec.structs.replace(receipt.summary, name=str(job.recording))
    return None


def _run(options: dict[str, Any], task: tuple[_Job, Progress]) -> tuple[_Job, Summary | InputError]:
    (job, progress), notes = task, list[str | InputError]()
    try:
        summary = track_file(
            job.recording,
            job.table,
            overlay=job.overlay,
            plot=job.plot,
            progress=progress,
            report=notes.append,
            **options,
        )
        receipt = _Receipt(_origin(job, options), msgspec.structs.replace(summary, name=""))
        with explained(job.receipt, "written"), replacing(job.receipt) as scratch:
            scratch.write_bytes(msgspec.json.encode(receipt))
    except InputError as error:
        named = "" if str(error).startswith(str(job.recording)) else f"{job.recording}: "
        return job, InputError(". ".join(map(str, [f"{named}{error}", *notes])))
    return job, summary
