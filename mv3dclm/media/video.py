"""Reading a video file, with its true times and a check that it is whole."""

import math
from collections.abc import Iterator
from pathlib import Path

import av
from av.stream import Disposition

from mv3dclm.errors import InputError
from mv3dclm.media.display import Display
from mv3dclm.media.frames import DEFAULT_RATE_HZ, MAX_PIXELS, SIZE_LIMIT, Frame, Source, Span, check_size
from mv3dclm.media.paths import check_input
from mv3dclm.media.truncation import SkipWatch, is_cut_short

# The whitelist keeps a playlist from reaching the network. The other two bind the decoding that FFmpeg does to probe.
_OPTIONS = {"protocol_whitelist": "file", "max_pixels": str(MAX_PIXELS), "threads": "1"}
_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}  # FFmpeg plays text files as terminal art.
_FORMATS_WITH_TRUE_DURATION = {"matroska,webm", "asf", "flv"}
_DURATION_SLACK_S = 1.0
_CLOCK_RESTART_S = 0.5  # A smaller step back is one stray timestamp, which must not shift all later ones.


class _DamageError(Exception):
    """The stream cannot be trusted from here on."""


class Video(Source):
    """The frames of a local file, as a player displays them, with times counted from the first frame.

    Frames before `start_s` are decoded and dropped, because only counting gives the numbers of the whole video.
    A damaged file gives the frames before the damage and then raises `InputError`.
    """

    def __init__(
        self, path: Path | str, *, colour: bool, start_s: float | None = None, end_s: float | None = None
    ) -> None:
        self.path = Path(path)
        self._colour, self._span = colour, Span(start_s, end_s)
        check_input(self.path)
        try:
            self._container = av.open(self.path, options=_OPTIONS)  # A `Path` is never taken for a URL or a pattern.
        except av.FFmpegError as error:
            raise InputError(f"{self.path}: not a video, or one that is damaged ({error.strerror})") from error
        try:
            self._stream = self._choose_stream()
        except InputError:
            self.close()
            raise
        self.rate_hz = float(self._stream.average_rate or self._stream.guessed_rate or DEFAULT_RATE_HZ)
        self._duration_s = (self._container.duration or 0) / av.time_base
        length_s = self._stream.frames / self.rate_hz or self._duration_s
        self.expected_frames = round(self._span.share_s(length_s) * self.rate_hz)

    def close(self) -> None:
        self._container.close()

    def __iter__(self) -> Iterator[Frame]:
        number, time_s, display = 0, 0.0, None
        try:
            for number, (time_s, decoded) in enumerate(self._timed(), 1):
                if self._span.has_ended(time_s):
                    break
                if not self._span.has_begun(time_s):
                    continue
                display = display or Display(self.path, decoded, float(self._stream.sample_aspect_ratio or 1))
                grey = display.grey(decoded)
                yield Frame(number, time_s, display.rgb(decoded), grey) if self._colour else Frame(number, time_s, grey)
        except (_DamageError, av.FFmpegError) as error:
            if not number and not self._stream.cctx.width:  # Some decoders forget a size that they have refused.
                raise InputError(f"{self.path}: the frames are damaged, or past {SIZE_LIMIT}") from error
            cause = error.strerror if isinstance(error, av.FFmpegError) else error
            read = f"the last frame read is {number}, at {time_s:.3f} s" if number else "no frame could be read"
            raise InputError(f"{self.path}: the video is damaged ({cause}); {read}") from error
        if not number:
            raise InputError(f"{self.path}: the video has no frame that can be decoded")
        if display is None:
            raise self._span.missed(self.path, time_s)

    def _choose_stream(self) -> av.VideoStream:
        moving = [each for each in self._container.streams.video if Disposition.attached_pic not in each.disposition]
        if not moving or self._container.format.name in _TEXT_FORMATS:
            raise InputError(f"{self.path}: the file has no video stream")
        stream = max(moving, key=lambda each: Disposition.default in each.disposition)
        if stream.cctx is None:
            raise InputError(f"{self.path}: FFmpeg has no decoder for this video")
        check_size(self.path, stream.cctx.width, stream.cctx.height)
        stream.cctx.thread_count = 1
        stream.cctx.options = {"max_pixels": str(MAX_PIXELS)}
        return stream

    def _timed(self) -> Iterator[tuple[float, av.VideoFrame]]:
        tick_s, step_s = float(self._stream.time_base), 1 / self.rate_hz
        origin_s, time_s = math.inf, -step_s
        for frame in self._decoded():
            if frame.is_corrupt:
                raise _DamageError("a frame is incomplete")
            ticks = frame.best_effort_timestamp
            if ticks is None:
                time_s += step_s
            elif ticks * tick_s - origin_s < time_s - _CLOCK_RESTART_S:  # The first frame, or joined recordings.
                time_s += step_s
                origin_s = ticks * tick_s - time_s
            else:
                time_s = max(time_s, ticks * tick_s - origin_s)
            yield time_s, frame

    def _decoded(self) -> Iterator[av.VideoFrame]:
        stream, had_keyframe, reached_s = self._stream, False, 0.0
        watch = SkipWatch(1 / self.rate_hz) if "matroska" in self._container.format.name else None
        for packet in self._container.demux():
            if watch and watch.skipped_before(packet):
                yield from stream.decode(None)
                raise _DamageError("a part of the file is unreadable")
            if packet.pts is not None and packet.time_base:  # Sound may outlast the pictures, so every stream counts.
                reached_s = max(reached_s, (packet.pts + (packet.duration or 0)) * float(packet.time_base))
            if packet.stream_index != stream.index or not packet.size:
                continue
            had_keyframe |= packet.is_keyframe
            try:
                if packet.is_corrupt:
                    raise _DamageError("a packet is incomplete")
                frames = stream.decode(packet)
            except _DamageError, av.FFmpegError:
                if not had_keyframe:  # A capture of a running stream starts in the middle of a group of pictures.
                    continue
                # The decoder holds frames back for reordering. Those due before this packet have no gap among them.
                due = -math.inf if packet.dts is None else packet.dts
                yield from (frame for frame in stream.decode(None) if frame.pts is not None and frame.pts < due)
                raise
            yield from frames
        yield from stream.decode(None)
        self._check_end(reached_s)

    def _check_end(self, reached_s: float) -> None:
        """Declared frame counts are often wrong in sound files, so only sizes and some durations are believed."""
        index, size = self._stream.index_entries, self.path.stat().st_size
        indexed = "mp4" in self._container.format.name and len(index) > 0
        if is_cut_short(self.path) or (indexed and index[-1].pos + index[-1].size > size):
            raise _DamageError("the file is cut short")
        stated = self._container.duration_estimation_method == "stream"
        believed = stated and self._container.format.name in _FORMATS_WITH_TRUE_DURATION
        if believed and reached_s + _DURATION_SLACK_S + 2 / self.rate_hz < self._duration_s:
            raise _DamageError(f"it ends before its stated length of {self._duration_s:.1f} s")
