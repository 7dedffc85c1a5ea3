"""Writing H.264 video that common players and browsers open."""

from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter

from mv3dclm.errors import InputError
from mv3dclm.files import replacing
from mv3dclm.geometry.arrays import Pixels
from mv3dclm.media.paths import check_output, explained

_TICK_S = Fraction(1, 90_000)
_FAST_START = {"movflags": "+faststart"}
_CONTAINER_OPTIONS = {".mp4": _FAST_START, ".mov": _FAST_START, ".mkv": {}}


class VideoWriter:
    """The video starts at the first frame written, and keeps the given times between frames.

    Leaving the `with` block by an exception keeps the frames so far, unless they would replace an earlier file.
    """

    def __init__(self, path: Path | str, rate_hz: float, crf: int = 20) -> None:
        self.path, self._rate_hz, self._crf = Path(path), rate_hz, crf
        check_output(self.path, _CONTAINER_OPTIONS)
        self._resources = ExitStack()
        self._reformatter = VideoReformatter()
        self._stream: av.VideoStream | None = None
        self._origin_s, self._last_tick = 0.0, -1

    def write(self, rgb: Pixels, time_s: float) -> None:
        """Add (h, w, 3) pixels. An odd side gains a copy of its last row or column, because 4:2:0 needs even ones."""
        if rgb.shape[0] % 2 or rgb.shape[1] % 2:
            rgb = np.asarray(cv2.copyMakeBorder(rgb, 0, rgb.shape[0] % 2, 0, rgb.shape[1] % 2, cv2.BORDER_REPLICATE))
        frame = self._reformatter.reformat(
            av.VideoFrame.from_ndarray(rgb, "rgb24"),
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
        with explained(self.path, "written"):
            if self._stream is None:
                self._stream, self._origin_s = self._open(frame.width, frame.height), time_s
            self._last_tick = max(self._last_tick + 1, round((time_s - self._origin_s) / _TICK_S))
            frame.pts, frame.time_base = self._last_tick, _TICK_S
            self._encode(self._stream, frame)

    def _open(self, width_px: int, height_px: int) -> av.VideoStream:
        scratch = self._resources.enter_context(replacing(self.path))
        options = _CONTAINER_OPTIONS[self.path.suffix.lower()]
        self._container = self._resources.enter_context(av.open(scratch, "w", container_options=options))
        rate_hz = Fraction(self._rate_hz).limit_denominator(1001)
        # Without reordered frames, the container's length is right at an uneven rate too.
        stream = self._container.add_stream(
            "libx264", rate_hz, {"preset": "ultrafast", "crf": str(self._crf), "bf": "0"}
        )
        codec = stream.cctx
        codec.width, codec.height, codec.pix_fmt = width_px, height_px, "yuv420p"
        codec.time_base, codec.thread_count = _TICK_S, 1
        codec.colorspace, codec.color_range = Colorspace.ITU709, ColorRange.MPEG
        codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        return stream

    def _encode(self, stream: av.VideoStream, frame: av.VideoFrame | None) -> None:
        try:
            for packet in stream.encode(frame):
                packet.duration = round(1 / self._rate_hz / packet.time_base)  # Players drop a last frame without one.
                self._container.mux(packet)
        except av.FFmpegError as error:
            raise InputError(f"{self.path}: cannot be written: {error.strerror}") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, error: BaseException | None, _: object) -> None:
        with explained(self.path, "written"):
            if self._stream is None or (error is not None and self.path.exists()):
                self._resources.__exit__(error_type, error, None)
                return
            with self._resources:
                self._encode(self._stream, None)
