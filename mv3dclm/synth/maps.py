"""Depth maps, normals and patch strips: from a drawing to pixels that a PNG holds, and back."""

import cv2
import numpy as np

from mv3dclm.geometry.arrays import Floats, Pixels
from mv3dclm.geometry.scheme import Scheme
from mv3dclm.synth.job import GridSettings
from mv3dclm.synth.labels import Labels, Visibility
from mv3dclm.synth.scene import SUPERSAMPLING, Drawing, Region

_DEPTH_STEP_MM = 0.025  # 16 bits then reach 819 mm to either side of the head, past the clip planes.
_DEPTH_MIDDLE = 2**15
_EDGE_SLOPE = 4.0


def depth_map(drawing: Drawing, focal_px: float) -> Floats:
    """(h, w) millimetres along z at each pixel's centre, and 0 on the background."""
    corner_mm = drawing.depth_mm[::SUPERSAMPLING, ::SUPERSAMPLING]
    mean_mm = cv2.resize(drawing.depth_mm, corner_mm.shape[::-1], interpolation=cv2.INTER_AREA)
    drawn = np.isfinite(corner_mm)
    corner_mm = np.where(drawn, corner_mm, 0)
    # A mean across an edge would lie on neither surface. There the map follows the mask's sample.
    return np.where(drawn & (np.abs(mean_mm - corner_mm) < _EDGE_SLOPE * corner_mm / focal_px), mean_mm, corner_mm)


def normal_map(drawing: Drawing) -> Floats:
    """(h, w, 3) unit vectors in the camera's frame, and 0 on the background."""
    assert drawing.normals is not None
    drawn = drawing.regions != Region.BACKGROUND
    mean = cv2.resize(drawing.normals * drawn[..., None], drawing.rgba.shape[1::-1], interpolation=cv2.INTER_AREA)
    return _unit(mean * drawn[::SUPERSAMPLING, ::SUPERSAMPLING, None])


def strips(picture: Pixels, mask: Pixels, labels: Labels, scheme: Scheme, grid: GridSettings) -> tuple[Pixels, Pixels]:
    """Grey patches side by side and their masks, each (scales, p, points × p), from the finest scale to the coarsest.

    A mask is 255 on the head, and 0 elsewhere and over the whole patch of a point that cannot be seen.
    """
    points = list(scheme.template_points or range(scheme.count))
    side = np.arange(grid.patch_px) - (grid.patch_px - 1) / 2
    level = np.dstack([cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), np.uint8(255) * (mask == Region.HEAD)])
    levels = []
    for scale in range(grid.scales):
        x, y = labels.points_px[points].T / 2**scale  # pyrDown keeps the even pixels' centres.
        x, y = np.broadcast_arrays(x[:, None] + side, y[:, None] + side[:, None, None])
        places = (axis.reshape(grid.patch_px, -1).astype(np.float32) for axis in (x, y))
        levels.append(cv2.remap(level, next(places), next(places), cv2.INTER_LINEAR))
        level = np.asarray(cv2.pyrDown(level))
    grey, on_head = np.moveaxis(np.array(levels), 3, 0)
    seen = np.repeat(labels.visibility[points] == Visibility.VISIBLE, grid.patch_px)
    return np.ascontiguousarray(grey), np.uint8(255) * ((on_head > 127) & seen)


def as_pixels(name: str, values: np.ndarray, labels: Labels) -> np.ndarray:
    """A map as OpenCV writes it to a PNG."""
    if name == "depth_mm":
        steps = np.rint((values - labels.translation_mm[2]) / _DEPTH_STEP_MM) + _DEPTH_MIDDLE
        return np.where(values > 0, steps, 0).astype(np.uint16)
    if name == "normals":
        return np.rint(127 * values[..., ::-1] + 128).astype(np.uint8)
    return values.reshape(-1, values.shape[2])


def from_pixels(name: str, pixels: np.ndarray, labels: Labels, grid: GridSettings | None) -> np.ndarray:
    if name == "depth_mm":
        from_head_mm = (pixels.astype(np.float32) - _DEPTH_MIDDLE) * _DEPTH_STEP_MM
        return np.where(pixels > 0, from_head_mm + labels.translation_mm[2], 0)
    if name == "normals":
        return _unit(pixels[..., ::-1].astype(np.float32) - 128)
    assert grid is not None
    return pixels.reshape(grid.scales, grid.patch_px, -1)


def _unit(vectors: np.ndarray) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=2, keepdims=True), 1e-6)
