"""Tracking one recording: a video file, a folder of pictures or a camera."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Unpack

from mv3dclm.errors import InputError
from mv3dclm.geometry.face import FrameResult
from mv3dclm.media.columns import column_groups
from mv3dclm.media.frames import DEFAULT_RATE_HZ, Frame, Span
from mv3dclm.media.overlay import draw_faces
from mv3dclm.media.paths import check_apart
from mv3dclm.media.pictures import picture_files
from mv3dclm.media.plot import PosePlot
from mv3dclm.media.sources import open_source
from mv3dclm.media.table import TableWriter
from mv3dclm.media.thumbnails import Thumbnails
from mv3dclm.media.video_writer import VideoWriter
from mv3dclm.tracking.interrupts import uninterrupted
from mv3dclm.tracking.settings import TrackOptions
from mv3dclm.tracking.summary import Report, Summary, described, quiet
from mv3dclm.tracking.tracker import Tracker
from mv3dclm.workers import Progress, silent
lazy from mv3dclm.media.preview import Preview

type Recording = Path | str | int
"""A video file, a folder of pictures, or a camera's index."""


def track(
    recording: Recording,
    *,
    start_s: float | None = None,
    end_s: float | None = None,
    picture_rate_hz: float = DEFAULT_RATE_HZ,
    **options: Unpack[TrackOptions],
) -> Generator[FrameResult]:
    """Yield the faces of each frame from `start_s` up to, and without, `end_s`. The options are `Tracker`'s."""
    tracker = Tracker(**options)
    with open_source(recording, colour=False, start_s=start_s, end_s=end_s, picture_rate_hz=picture_rate_hz) as frames:
        for frame in frames:
            yield FrameResult(frame.number, frame.time_s, tracker.update(frame.grey, frame.time_s))


def thumbnails_path(table: Path) -> Path:
    return table.with_name(f"{table.stem}_faces.png")


def track_file(
    recording: Recording,
    output: Path | str,
    *,
    overlay: Path | str | None = None,
    plot: Path | str | None = None,
    columns: Sequence[str] | None = None,
    start_s: float | None = None,
    end_s: float | None = None,
    picture_rate_hz: float = DEFAULT_RATE_HZ,
    preview: bool = False,
    paced: bool = False,
    progress: Progress = silent,
    report: Report = quiet,
    **options: Unpack[TrackOptions],
) -> Summary:
    """Write a recording's table and, if asked, its overlay video and pose plot. Several faces also get thumbnails.

    `paced` replays a file as a camera would give it. Ctrl-C, or closing the `preview`, is a camera's regular end.
    For a file both raise `KeyboardInterrupt`, and the table keeps its rows but stays unfinished.
    """
    tracker, output, is_live = Tracker(**options), Path(output), isinstance(recording, int)
    model, name = tracker.model, f"camera {recording}" if is_live else str(recording)
    thumbnails = Thumbnails() if len(tracker.reserved_ids) != 1 and (output.is_file() or not output.exists()) else None
    outputs = [Path(each) for each in (output, overlay, plot, thumbnails and thumbnails_path(output)) if each]
    check_apart(_input_files(recording) + tracker.settings.files, outputs)
    is_drawn, frames, frames_with_faces, ids, width_px = preview or bool(overlay), 0, 0, set[int](), 0
    with ExitStack() as stack:
        enter = stack.enter_context
        source = enter(
            open_source(
                recording, colour=is_drawn, start_s=start_s, end_s=end_s, paced=paced, picture_rate_hz=picture_rate_hz
            )
        )
        table = TableWriter(output, model.scheme, model.shape.mode_count, stills=False, columns=columns)
        enter(_telling_where_rows_are(table, output, report))
        enter(table)  # It ends after the others, so that a finished table stands for finished outputs.
        plotted = enter(PosePlot(plot, Path(name).name)) if plot else None
        video = enter(VideoWriter(overlay, source.rate_hz)) if overlay else None
        window = enter(Preview(name)) if preview else None

        @uninterrupted()
        def take(frame: Frame) -> None:
            nonlocal frames, frames_with_faces, width_px
            grey = frame.grey
            result = FrameResult(frame.number, frame.time_s, tracker.update(grey, frame.time_s))
            table.write_frame(result, tracker.camera, tracker.reserved_ids)
            frames, frames_with_faces, width_px = frames + 1, frames_with_faces + bool(result.faces), grey.shape[1]
            ids.update(face.id for face in result.faces)
            if thumbnails:
                thumbnails.add(grey, result.faces)
            if plotted:
                plotted.add(result)
            if is_drawn:
                draw_faces(frame.pixels, result.faces, model.scheme, tracker.camera)
            if video:
                video.write(frame.pixels, frame.time_s)
            if window and not window.show(frame.pixels):
                raise KeyboardInterrupt

        with suppress(*[KeyboardInterrupt] * is_live):
            for frame in source:
                take(frame)
                progress(Path(name).name, frames + source.dropped_frames, source.expected_frames)
        if not frames:
            raise InputError(f"{name}: stopped before the first frame")
        if thumbnails:
            thumbnails.save(thumbnails_path(output))
    return Summary(
        name=name,
        frames=frames,
        frames_with_faces=frames_with_faces,
        ids=len(ids),
        saw_others=tracker.saw_others,
        dropped_frames=source.dropped_frames,
        assumed_camera=described(tracker.camera, width_px) if tracker.settings.assumes_camera else "",
    )


def check_options(
    *,
    columns: Sequence[str] | None = None,
    start_s: float | None = None,
    end_s: float | None = None,
    picture_rate_hz: float = DEFAULT_RATE_HZ,
    **options: Unpack[TrackOptions],
) -> None:
    """Raise now what `track_file` would raise for every recording."""
    model = Tracker(**options).model
    column_groups(columns, model.scheme, model.shape.mode_count)
    Span(start_s, end_s)


def _input_files(recording: Recording) -> list[Path]:
    if isinstance(recording, int):
        return []
    return picture_files(recording) if Path(recording).is_dir() else [Path(recording)]


@contextmanager
def _telling_where_rows_are(table: TableWriter, output: Path, report: Report) -> Iterator[None]:
    try:
        yield
    except BaseException:
        if table.has_rows and table.written_path != output:
            report(f"{output} is unchanged. The rows so far are in {table.written_path}")
        raise
