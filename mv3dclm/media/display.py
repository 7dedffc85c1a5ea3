"""From a decoded frame to the pixels that a player shows."""

import cv2
import numpy as np
from av import VideoFrame
from av.video.reformatter import ColorRange, VideoReformatter

from mv3dclm.geometry.arrays import Pixels
from mv3dclm.media.frames import as_grey, check_size, letterboxed


class Display:
    """Converts the frames of one stream. The first frame fixes the size."""

    def __init__(self, name: object, first: VideoFrame, pixel_aspect: float) -> None:
        self._reformatter = VideoReformatter()
        self._pixel_aspect = pixel_aspect
        matrix = first.side_data.get("DISPLAYMATRIX")  # `frame.rotation` would hide a mirror.
        a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        self._transposed = abs(b) > abs(a)  # x' = a x + c y and y' = b x + d y.
        flips = (c < 0, b < 0) if self._transposed else (a < 0, d < 0)
        self._flip_code = {(True, False): 1, (False, True): 0, (True, True): -1}.get(flips)
        width_px = self._square_width_px(first.width)
        check_size(name, width_px, first.height)
        self._shape_px = (width_px, first.height) if self._transposed else (first.height, width_px)

    def rgb(self, frame: VideoFrame) -> Pixels:
        return self._arranged(self._stored_rgb(frame))

    def grey(self, frame: VideoFrame) -> Pixels:
        layout = frame.format
        has_luma_plane = layout.name.startswith(("yuv", "nv12", "nv21", "gray")) and not layout.is_big_endian
        if not has_luma_plane or layout.components[0].bits > 16 or layout.name.startswith("grayf"):
            return self._arranged(as_grey(self._stored_rgb(frame)))
        # Stretching the luma plane where it lies takes a tenth of the time of FFmpeg's conversion to grey.
        plane, bits = frame.planes[0], layout.components[0].bits
        sample = np.dtype(np.uint8 if bits == 8 else np.uint16)
        luma = np.frombuffer(memoryview(plane), sample).reshape(-1, plane.line_size // sample.itemsize)
        luma = luma[: frame.height, : frame.width]
        full_range = frame.color_range == ColorRange.JPEG or layout.name.startswith(("yuvj", "gray"))
        black, white = (0, 2**bits - 1) if full_range else (16 << bits - 8, 235 << bits - 8)
        gain = 255 / (white - black)
        return self._arranged(cv2.addWeighted(luma, gain, luma, 0, -black * gain, dtype=cv2.CV_8U))

    def _stored_rgb(self, frame: VideoFrame) -> Pixels:
        converted = self._reformatter.reformat(frame, format="rgb24", dst_color_range=ColorRange.JPEG, threads=1)
        # Callers draw on the pixels, and a decoder may predict its next frame from its own.
        return np.asarray(converted.to_ndarray(copy=True if converted is frame else None), np.uint8)

    def _square_width_px(self, stored_width_px: int) -> int:
        return max(1, round(stored_width_px * self._pixel_aspect))

    def _arranged(self, pixels: np.ndarray) -> Pixels:
        if (width_px := self._square_width_px(pixels.shape[1])) != pixels.shape[1]:
            pixels = cv2.resize(pixels, (width_px, pixels.shape[0]))
        if self._transposed:
            pixels = cv2.transpose(pixels)
        if self._flip_code is not None:
            pixels = cv2.flip(pixels, self._flip_code)
        return letterboxed(np.ascontiguousarray(pixels), *self._shape_px)
