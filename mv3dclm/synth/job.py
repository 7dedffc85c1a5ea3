"""The settings of a render job. `docs/rendering.md` describes each."""

import math
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import msgspec
from msgspec import Meta, field

from mv3dclm.errors import InputError
from mv3dclm.files import shipped

type Share = Annotated[float, Meta(ge=0, le=1)]
type Strength = Annotated[float, Meta(ge=0, le=3)]
type Angle = Annotated[float, Meta(ge=-180, le=180)]
type Tilt = Annotated[float, Meta(ge=-90, le=90)]
type Length = Annotated[float, Meta(ge=100, le=20_000)]
type Distance = Annotated[float, Meta(ge=300, le=20_000)]
type Side = Annotated[int, Meta(ge=32, le=4096)]
type Keys = Annotated[tuple[Angle, ...], Meta(min_length=1)]
type Tilts = Annotated[tuple[Tilt, ...], Meta(min_length=1)]
type Places = Annotated[tuple[Annotated[float, Meta(ge=-3, le=3)], ...], Meta(min_length=1)]

_LEAST_DISTANCE_MM = 150


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    ranges: ClassVar[tuple[str, ...]] = ()
    """The settings that hold a lowest and a highest value."""

    def __post_init__(self) -> None:
        for name in self.ranges:
            low, high = getattr(self, name)
            if low > high:
                raise ValueError(f"`{name}` is reversed: write [{high:g}, {low:g}]")


class PoseSettings(Settings, frozen=True):
    ranges = ("yaw_deg", "pitch_deg", "roll_deg")
    yaw_deg: tuple[Angle, Angle] = (-90, 90)
    pitch_deg: tuple[Tilt, Tilt] = (-60, 60)
    roll_deg: tuple[Angle, Angle] = (-25, 25)
    everyday: Share = 0.45


class CameraSettings(Settings, frozen=True):
    ranges = ("field_mm", "distance_mm")
    size_px: tuple[Side, Side] = (256, 256)
    field_mm: tuple[Length, Length] = (280, 380)
    distance_mm: tuple[Distance, Distance] = (400, 2500)
    fov_deg: Annotated[float, Meta(ge=1, le=120)] | None = None
    shift: Share = 0.06

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.fov_deg is not None:
            width_mm = self.field_mm[0] * self.size_px[0] / min(self.size_px)
            if width_mm / 2 / math.tan(math.radians(self.fov_deg) / 2) < _LEAST_DISTANCE_MM:
                raise ValueError(f"`fov_deg` and `field_mm` put the camera within {_LEAST_DISTANCE_MM} mm of the head")


class FaceSettings(Settings, frozen=True):
    identity: Strength = 1.0
    warp: Strength = 1.0
    expression: Share = 0.8
    makeup: Share = 0.3
    beard: Share = 0.25
    wrinkles: Share = 0.4


class PropSettings(Settings, frozen=True):
    hair: Share = 0.85
    glasses: Share = 0.18
    hat: Share = 0.08
    mask: Share = 0.02
    occluder: Share = 0.1
    torso: Share = 0.95


class LightSettings(Settings, frozen=True):
    ranges = ("azimuth_deg", "elevation_deg", "ambient", "exposure")
    azimuth_deg: tuple[Angle, Angle] = (-110, 110)
    elevation_deg: tuple[Tilt, Tilt] = (-25, 70)
    ambient: tuple[Share, Share] = (0.1, 0.8)
    exposure: tuple[Strength, Strength] = (0.65, 1.45)


class SensorSettings(Settings, frozen=True):
    ranges = ("jpeg_quality",)
    blur_px: Annotated[float, Meta(ge=0, le=20)] = 1.0
    noise: Annotated[float, Meta(ge=0, le=50)] = 4.0
    format: Literal["jpg", "png"] = "jpg"
    jpeg_quality: tuple[Annotated[int, Meta(ge=1, le=100)], Annotated[int, Meta(ge=1, le=100)]] = (70, 97)


class SequenceSettings(Settings, frozen=True):
    frames: Annotated[int, Meta(ge=2)]
    rate_hz: Annotated[float, Meta(ge=0.1, le=1000)] = 30.0
    yaw_deg: Keys = (0,)
    pitch_deg: Keys = (0,)
    roll_deg: Keys = (0,)
    x: Places = (0,)
    y: Places = (0,)
    expression_s: Annotated[float, Meta(ge=0.01, le=1e6)] | None = None
    expressions: tuple[str, ...] = ()
    speech: bool | Annotated[tuple[str, ...], Meta(min_length=1)] = False
    blinks: bool = False
    alternate: bool = False
    videos: bool = True

    def __post_init__(self) -> None:
        if self.expressions and self.expression_s:
            raise ValueError("`expressions` and `expression_s` exclude each other")


class GridSettings(Settings, frozen=True):
    yaw_deg: Keys = (60, 30, 0, -30, -60)
    pitch_deg: Tilts = (-30, 0, 30)
    jitter_deg: Annotated[float, Meta(ge=0, le=45)] = 0.0
    scales: Annotated[int, Meta(ge=1, le=6)] = 3
    patch_px: Annotated[int, Meta(ge=2, le=64)] = 20

    @property
    def views(self) -> int:
        return len(self.yaw_deg) * len(self.pitch_deg)


class SplitSettings(Settings, frozen=True):
    test: Share = 0.0
    people: tuple[str, ...] = ()
    seed: Annotated[int, Meta(ge=0)] = 0


class OutputSettings(Settings, frozen=True):
    depth: bool = False
    normals: bool = False
    shard_size: Annotated[int, Meta(ge=1, le=10_000)] | None = None


class RenderJob(Settings, frozen=True):
    count: Annotated[int, Meta(ge=1, le=100_000_000)] = 1000
    seed: Annotated[int, Meta(ge=0)] = 0
    pictures_per_person: Annotated[int, Meta(ge=1)] = 1
    background: Literal["varied", "plain"] = "varied"
    pose: PoseSettings = field(default_factory=PoseSettings)
    camera: CameraSettings = field(default_factory=CameraSettings)
    face: FaceSettings = field(default_factory=FaceSettings)
    props: PropSettings = field(default_factory=PropSettings)
    light: LightSettings = field(default_factory=LightSettings)
    sensor: SensorSettings = field(default_factory=SensorSettings)
    split: SplitSettings = field(default_factory=SplitSettings)
    output: OutputSettings = field(default_factory=OutputSettings)
    sequence: SequenceSettings | None = None
    grid: GridSettings | None = None

    def __post_init__(self) -> None:
        if self.grid and self.sequence:
            raise ValueError("a job has `grid` or `sequence`, not both")
        if (self.grid or self.sequence) and (self.pose != PoseSettings() or self.pictures_per_person != 1):
            raise ValueError("`pose` and `pictures_per_person` are for stills, not for a `grid` or a `sequence`")

    @property
    def map_names(self) -> tuple[str, ...]:
        """What each sample has beside its picture and mask."""
        wanted = {"depth_mm": self.output.depth, "normals": self.output.normals}
        return (*(name for name in wanted if wanted[name]), *(("strips", "strip_masks") if self.grid else ()))

    def person_of(self, index: int) -> int:
        if self.grid:
            return index // self.grid.views
        return index // (self.sequence.frames if self.sequence else self.pictures_per_person)


def checked_job(job: RenderJob, **overrides: int | None) -> RenderJob:
    """The job with the overrides that are not None. One that was made in Python is checked as a file would be."""
    changes = {name: value for name, value in overrides.items() if value is not None}
    try:
        return msgspec.convert(msgspec.to_builtins(job) | changes, RenderJob)
    except msgspec.ValidationError as error:
        raise InputError(f"{error}. docs/rendering.md lists the settings.") from error


def read_job(job: Path | str) -> RenderJob:
    """Read a TOML file, or the shipped job of that name."""
    shipped_jobs = {path.stem: path for path in sorted(shipped("render_jobs").glob("*.toml"))}
    path = Path(job) if Path(job).is_file() else shipped_jobs.get(str(job), Path(job))
    try:
        text = path.read_text(encoding="utf-8-sig")
        if not text.strip():
            raise InputError(f"{path}: the job is empty")
        return msgspec.toml.decode(text, type=RenderJob)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. The shipped jobs are {', '.join(shipped_jobs)}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text, which TOML requires") from error
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: {error}. docs/rendering.md lists the settings.") from error
