"""OpenCV's calibration files."""

import math
from pathlib import Path

import cv2

from mv3dclm.errors import InputError
from mv3dclm.geometry.camera import Camera
from mv3dclm.media.paths import check_input

_MAX_BYTES = 16_000_000
_DISTORTION_COUNTS = {0, 4, 5, 8, 12, 14}
_SHORTEST_FOCAL_IN_SIDES = 0.13  # A field of view of 150°.
_ASPECT_TOLERANCE = 0.005  # 854x480 passes for 16:9.


def read_calibration(path: Path | str, width_px: int, height_px: int) -> Camera:
    """The camera in a YAML, JSON or XML file, for frames that are displayed at this size."""
    path = Path(path)
    check_input(path)
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path}: too large for a calibration file")
    try:
        # From memory, because OpenCV cannot open every path name on Windows.
        text = path.read_text(encoding="utf-8-sig", errors="replace").strip() + "\n"
        storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        matrix = _find(storage, "camera_matrix", "cameraMatrix")
        distortion = _find(storage, "distortion_coefficients", "dist_coeffs", "distCoeffs")
        size_px = _find(storage, "image_width") + _find(storage, "image_height") or _find(storage, "cameraResolution")
        fisheye = _find(storage, "fisheye_model") == [1]
        fisheye |= storage.getNode("distortion_model").string() in {"equidistant", "fisheye"}
    except (cv2.error, SystemError) as error:  # The bindings wrap a constructor's failure in `SystemError`.
        raise InputError(f"{path}: not an OpenCV calibration in YAML, JSON or XML") from error

    if len(matrix) != 9:
        raise InputError(f"{path}: needs a 3x3 `camera_matrix` or `cameraMatrix`")
    if not all(map(math.isfinite, matrix + distortion + size_px)):
        raise InputError(f"{path}: the calibration holds a value that is not a finite number")
    if matrix[6:] != [0, 0, 1]:
        raise InputError(f"{path}: the camera matrix must be [fx, 0, cx, 0, fy, cy, 0, 0, 1], row by row")
    if fisheye:
        raise InputError(f"{path}: the fisheye model is not supported; calibrate with OpenCV's standard model")
    if len(distortion) not in _DISTORTION_COUNTS:
        raise InputError(f"{path}: has {len(distortion)} distortion coefficients; OpenCV uses 4, 5, 8, 12 or 14")
    size_px = size_px or [width_px, height_px]
    if len(size_px) != 2 or min(size_px) < 1:
        raise InputError(f"{path}: the calibrated size needs a width and a height in pixels")
    return _rescaled(path, matrix, distortion, size_px, (width_px, height_px))


def check_focal_length(name: object, focal_px: float, width_px: float, height_px: float) -> None:
    """Refuse a focal length so short that it must be in millimetres."""
    if not focal_px >= _SHORTEST_FOCAL_IN_SIDES * max(width_px, height_px):
        raise InputError(
            f"{name}: a focal length of {focal_px:g} is too short for {width_px:g}x{height_px:g} pictures. It must be "
            "in pixels, not millimetres: multiply by the picture's width in pixels over the sensor's width in mm."
        )


def _rescaled(
    path: Path, matrix: list[float], distortion: list[float], calibrated_px: list[float], size_px: tuple[int, int]
) -> Camera:
    focal_x, _, centre_x, _, focal_y, centre_y = matrix[:6]
    (from_width, from_height), (to_width, to_height) = calibrated_px, size_px
    check_focal_length(path, min(focal_x, focal_y), from_width, from_height)
    scale_x, scale_y = to_width / from_width, to_height / from_height
    if not math.isclose(scale_x, scale_y, rel_tol=_ASPECT_TOLERANCE):
        raise InputError(
            f"{path}: calibrated at {from_width:g}x{from_height:g}, which has another aspect ratio than the "
            f"{to_width}x{to_height} frames. Calibrate in the mode and orientation of the recording."
        )
    if not (0 < centre_x < from_width and 0 < centre_y < from_height):
        raise InputError(
            f"{path}: the principal point ({centre_x:g}, {centre_y:g}) lies outside the {from_width:g}x{from_height:g} "
            "picture. Give the calibrated size as `image_width` and `image_height`."
        )
    # The picture's corner, which scaling holds fixed, is half a pixel from the first pixel's centre.
    centre_px = (centre_x + 0.5) * scale_x - 0.5, (centre_y + 0.5) * scale_y - 0.5
    return Camera((focal_x * scale_x, focal_y * scale_y), centre_px, tuple(distortion) if any(distortion) else ())


def _find(storage: cv2.FileStorage, *keys: str) -> list[float]:
    return next(filter(None, (_numbers(storage.getNode(key)) for key in keys)), [])


def _numbers(node: cv2.FileNode) -> list[float]:
    """Flattens OpenCV's matrices and plain lists alike. Anything else that is there reads as NaN."""
    if node.isMap():
        return _numbers(node.getNode("data"))
    if node.isSeq():
        return [number for index in range(node.size()) for number in _numbers(node.at(index))]
    if node.isInt() or node.isReal():
        return [node.real()]
    return [] if node.isNone() else [math.nan]
