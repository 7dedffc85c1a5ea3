"""The sequences of a set as video files, each with a table of the truth."""

from mv3dclm.files import replacing
from mv3dclm.media.paths import explained
from mv3dclm.media.video_writer import VideoWriter
from mv3dclm.synth.dataset import RenderedSet
from mv3dclm.synth.formats import write_table
from mv3dclm.synth.job import SequenceSettings
from mv3dclm.synth.records import record_of
from mv3dclm.workers import Progress

_CRF = 16


def write_videos(rendered: RenderedSet, sequence: SequenceSettings, progress: Progress) -> None:
    """Write those that are missing. The table comes last, so that it marks a whole video."""
    firsts = range(0, len(rendered), sequence.frames)
    for number, first in enumerate(firsts):
        video = rendered.folder / "videos" / f"{number:06d}.mp4"
        table, indices = video.with_suffix(".csv"), range(len(rendered))[first : first + sequence.frames]
        if not (video.exists() and table.exists()):
            table.unlink(missing_ok=True)
            with VideoWriter(video, sequence.rate_hz, _CRF) as writer:
                for frame, index in enumerate(indices):
                    writer.write(rendered[index].picture, frame / sequence.rate_hz)
            frames = enumerate(record_of(rendered, index, "outline") for index in indices)
            rows = (
                {"frame": frame + 1, "timestamp": f"{frame / sequence.rate_hz:.3f}"} | each.truth | each.identity
                for frame, each in frames
            )
            with explained(table, "written"), replacing(table) as scratch:
                write_table(scratch, rows)
        progress("Writing videos", number + 1, len(firsts))
