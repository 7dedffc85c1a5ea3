"""The options that videos and stills share, checked once."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal, TypedDict

from mv3dclm.errors import InputError
from mv3dclm.fit.clm import Refiner
from mv3dclm.fit.finding import DEFAULT_THRESHOLD
from mv3dclm.fit.fitter import Fitter
from mv3dclm.fit.methods import DEFAULT_METHOD
from mv3dclm.geometry.camera import Camera
from mv3dclm.geometry.face import Jaw
from mv3dclm.media.calibration import check_focal_length, read_calibration
from mv3dclm.media.paths import check_input, file_stamp
from mv3dclm.model.file import load_model
from mv3dclm.model.values import Model
from mv3dclm.tracking.compiling import announce_compiling

_WIDEST_FOV_DEG = 150


class FitOptions(TypedDict, total=False):
    """The fields of `Settings`, as keyword arguments."""

    model: Model | Path | str | None
    method: str | Refiner
    camera: Camera | Path | str | None
    fov_deg: float | None
    jaw: Jaw
    threshold: float
    min_face_px: float | None


class TrackOptions(FitOptions, total=False):
    """The arguments of `Tracker`."""

    faces: int | Literal["all"]
    smoothing: float
    use_network: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    model: Model | Path | str | None = None
    """By default the shipped one."""
    method: str | Refiner = DEFAULT_METHOD
    camera: Camera | Path | str | None = None
    """Or OpenCV's calibration file."""
    fov_deg: float | None = None
    """Horizontal, of the picture as it is displayed."""
    jaw: Jaw = "outline"
    threshold: float = DEFAULT_THRESHOLD
    """The least confidence of a success."""
    min_face_px: float | None = None
    """The width of the smallest face to search for."""

    def __post_init__(self) -> None:
        if self.camera is not None and self.fov_deg is not None:
            raise InputError("give a camera or a field of view, not both")
        if self.fov_deg is not None and not 1 <= self.fov_deg <= _WIDEST_FOV_DEG:
            raise InputError(f"the field of view must be from 1 to {_WIDEST_FOV_DEG} degrees, not {self.fov_deg:g}")
        if self.jaw not in {"outline", "fixed"}:
            raise InputError(f"the jaw must be 'outline' or 'fixed', not {self.jaw!r}")
        if not 0 <= self.threshold <= 1:
            raise InputError(f"the threshold must be from 0 to 1, not {self.threshold:g}")
        if self.min_face_px is not None and not 0 < self.min_face_px < math.inf:
            raise InputError(f"the smallest face must be above 0 pixels, not {self.min_face_px:g}")
        if isinstance(self.camera, Path | str):
            check_input(Path(self.camera))

    @property
    def files(self) -> list[Path]:
        return [Path(each) for each in (self.model, self.camera) if isinstance(each, Path | str)]

    @property
    def assumes_camera(self) -> bool:
        return self.camera is None and self.fov_deg is None

    def camera_for(self, width_px: int, height_px: int, assumed: Callable[[int, int], Camera]) -> Camera:
        if isinstance(self.camera, Camera):
            check_focal_length("the camera", min(self.camera.focal_px), width_px, height_px)
            return self.camera
        if self.camera is not None:
            return read_calibration(self.camera, width_px, height_px)
        if self.fov_deg is not None:
            return Camera.from_fov(width_px, height_px, self.fov_deg)
        return assumed(width_px, height_px)

    def new_fitter(self) -> Fitter:
        announce_compiling()
        return Fitter(load_model(self.model), self.method)

    def shared_fitter(self) -> Fitter:
        """This thread's, kept from call to call, because making one takes longer than fitting a still."""
        stamp = file_stamp(Path(self.model)) if isinstance(self.model, Path | str) else None
        return _kept_fitter(Settings(model=self.model, method=self.method), stamp, threading.get_ident())


@lru_cache(maxsize=16)
def _kept_fitter(settings: Settings, _model_stamp: object, _thread: int) -> Fitter:
    return settings.new_fitter()
