"""The settings of a render job. `docs/rendering.md` describes each."""

from pathlib import Path
from typing import Annotated, Literal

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
type Side = Annotated[int, Meta(ge=32, le=2048)]
type Keys = Annotated[tuple[Angle, ...], Meta(min_length=1)]
type Places = Annotated[tuple[Annotated[float, Meta(ge=-3, le=3)], ...], Meta(min_length=1)]


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class PoseSettings(Settings):
    yaw_deg: tuple[Angle, Angle] = (-90, 90)
    pitch_deg: tuple[Tilt, Tilt] = (-60, 60)
    roll_deg: tuple[Angle, Angle] = (-25, 25)
    everyday: Share = 0.45


class CameraSettings(Settings):
    size_px: tuple[Side, Side] = (256, 256)
    field_mm: tuple[Length, Length] = (280, 380)
    distance_mm: tuple[Distance, Distance] = (400, 2500)
    fov_deg: Annotated[float, Meta(ge=1, le=120)] | None = None
    shift: Share = 0.06


class FaceSettings(Settings):
    identity: Strength = 1.0
    warp: Strength = 1.0
    expression: Share = 0.8
    makeup: Share = 0.3
    beard: Share = 0.25
    wrinkles: Share = 0.4


class PropSettings(Settings):
    hair: Share = 0.85
    glasses: Share = 0.18
    hat: Share = 0.08
    mask: Share = 0.02
    occluder: Share = 0.1
    torso: Share = 0.95


class LightSettings(Settings):
    azimuth_deg: tuple[Angle, Angle] = (-110, 110)
    elevation_deg: tuple[Tilt, Tilt] = (-25, 70)
    ambient: tuple[Share, Share] = (0.1, 0.8)
    exposure: tuple[Strength, Strength] = (0.65, 1.45)


class SensorSettings(Settings):
    blur_px: Annotated[float, Meta(ge=0, le=20)] = 1.0
    noise: Annotated[float, Meta(ge=0, le=50)] = 4.0
    format: Literal["jpg", "png"] = "jpg"
    jpeg_quality: tuple[Annotated[int, Meta(ge=1, le=100)], Annotated[int, Meta(ge=1, le=100)]] = (70, 97)


class SequenceSettings(Settings):
    frames: Annotated[int, Meta(ge=2)]
    rate_hz: Annotated[float, Meta(gt=0, le=1000)] = 30.0
    yaw_deg: Keys = (0,)
    pitch_deg: Keys = (0,)
    roll_deg: Keys = (0,)
    x: Places = (0,)
    y: Places = (0,)
    expression_s: Annotated[float, Meta(gt=0, le=1e6)] | None = None
    speech: bool = False
    alternate: bool = False


class RenderJob(Settings):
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
    sequence: SequenceSettings | None = None

    def person_of(self, index: int) -> int:
        return index // (self.sequence.frames if self.sequence else self.pictures_per_person)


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
