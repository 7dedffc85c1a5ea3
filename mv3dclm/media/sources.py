"""The right source for what a user names."""

from pathlib import Path

from mv3dclm.media.frames import DEFAULT_RATE_HZ, Source
from mv3dclm.media.live import LiveCamera, Paced
from mv3dclm.media.paths import files_in
from mv3dclm.media.pictures import PictureSequence
from mv3dclm.media.video import Video

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".ogv", ".mxf", ".dv"),
    *(".mpg", ".mpeg", ".vob", ".ts", ".mts", ".m2ts", ".y4m", ".h264", ".h265", ".hevc", ".mjpeg", ".gif"),
)


def open_source(
    path: Path | str | int,
    *,
    colour: bool,
    start_s: float | None = None,
    end_s: float | None = None,
    paced: bool = False,
    picture_rate_hz: float = DEFAULT_RATE_HZ,
) -> Source:
    """A video file, a folder of pictures or, for an `int`, a camera. `paced` replays a recording in real time."""
    if isinstance(path, int):
        return LiveCamera(path, colour=colour, start_s=start_s, end_s=end_s)
    source: Source
    if Path(path).is_dir():
        source = PictureSequence(path, colour=colour, start_s=start_s, end_s=end_s, rate_hz=picture_rate_hz)
    else:
        source = Video(path, colour=colour, start_s=start_s, end_s=end_s)
    return Paced(source) if paced else source


def video_files(folder: Path | str) -> list[Path]:
    """The videos directly in a folder, by their suffixes, in natural order."""
    return files_in(Path(folder), VIDEO_SUFFIXES)
