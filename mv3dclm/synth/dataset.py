"""A rendered set on disk: `set.json`, and `shards/N.npz` with some samples' encoded pictures, masks and labels."""

import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from pathlib import Path

import cv2
import msgspec
import numpy as np

from mv3dclm.errors import InputError
from mv3dclm.files import replacing
from mv3dclm.geometry.arrays import Pixels
from mv3dclm.geometry.scheme import Scheme
from mv3dclm.heads.library import Entry
from mv3dclm.synth.job import RenderJob
from mv3dclm.synth.labels import Labels

FORMAT_VERSION = 1
MANIFEST_NAME = "set.json"
_LABEL_NAMES = [field.name for field in fields(Labels)]


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    version: int = FORMAT_VERSION
    job: RenderJob
    scheme: Scheme
    library: str
    """The library's fingerprint."""
    heads: tuple[Entry, ...]
    shard_size: int

    @property
    def shard_count(self) -> int:
        return -(-self.job.count // self.shard_size)

    def indices_of(self, shard: int) -> range:
        return range(shard * self.shard_size, min((shard + 1) * self.shard_size, self.job.count))


@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    picture: Pixels
    """(h, w, 3) RGB."""
    mask: Pixels
    """(h, w) `Region` of each pixel."""
    labels: Labels


def shard_path(folder: Path, shard: int) -> Path:
    return folder / "shards" / f"{shard:06d}.npz"


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST_NAME
    try:
        manifest = msgspec.json.decode(path.read_bytes(), type=Manifest)
    except OSError as error:
        raise InputError(f"{folder}: not a rendered set ({MANIFEST_NAME}: {error.strerror})") from error
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: {error}") from error
    if manifest.version > FORMAT_VERSION:
        raise InputError(f"{path}: format version {manifest.version} needs a newer mv3dclm")
    return manifest


def pack_shard(
    samples: Iterable[tuple[Sample, list[int]]], suffix: str, scenery: list[Pixels]
) -> dict[str, np.ndarray]:
    """The arrays of a shard, from samples with OpenCV's settings for encoding each picture."""
    encoded: dict[str, list[np.ndarray]] = {"picture": [], "mask": []}
    encoded["scenery"] = [cv2.imencode(".jpg", cv2.cvtColor(each, cv2.COLOR_RGB2GRAY))[1] for each in scenery]
    labels = []
    for sample, settings in samples:
        encoded["picture"].append(cv2.imencode(suffix, cv2.cvtColor(sample.picture, cv2.COLOR_RGB2BGR), settings)[1])
        encoded["mask"].append(cv2.imencode(".png", sample.mask)[1])
        labels.append(sample.labels)
    arrays = {name: np.array([getattr(each, name) for each in labels]) for name in _LABEL_NAMES}
    arrays = {name: array.astype("f4") if array.dtype.kind == "f" else array for name, array in arrays.items()}
    for name, files in encoded.items():
        arrays |= {f"{name}.bytes": np.concatenate(files), f"{name}.ends": np.cumsum([0, *map(len, files)])}
    return arrays


def write_shard(folder: Path, shard: int, arrays: dict[str, np.ndarray]) -> None:
    with replacing(shard_path(folder, shard)) as scratch:
        np.savez(scratch, allow_pickle=False, **arrays)


class Shard:
    def __init__(self, path: Path) -> None:
        try:
            with np.load(path) as file:
                self._arrays = dict(file)
            self.labels = Labels(**{name: self._arrays[name] for name in _LABEL_NAMES})
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"{path}: not a readable shard. Delete it and run the same render again.") from error

    def __len__(self) -> int:
        return len(self.labels.person)

    def encoded(self, name: str, row: int) -> Pixels:
        start, end = self._arrays[f"{name}.ends"][row : row + 2]
        return self._arrays[f"{name}.bytes"][start:end]

    def scenery(self) -> list[Pixels]:
        """Grey backgrounds with no head, from which the detector learns what is not a face."""
        rows = range(len(self._arrays["scenery.ends"]) - 1)
        return [np.asarray(cv2.imdecode(self.encoded("scenery", row), cv2.IMREAD_GRAYSCALE)) for row in rows]

    def __getitem__(self, row: int) -> Sample:
        picture = cv2.imdecode(self.encoded("picture", row), cv2.IMREAD_COLOR_RGB)
        mask = cv2.imdecode(self.encoded("mask", row), cv2.IMREAD_GRAYSCALE)
        labels = Labels(**{name: self._arrays[name][row] for name in _LABEL_NAMES})
        return Sample(np.asarray(picture), np.asarray(mask), labels)


class RenderedSet:
    """A finished set, as a sequence of `Sample`."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
        self.manifest = read_manifest(self.folder)
        if not all(shard_path(self.folder, shard).is_file() for shard in range(self.manifest.shard_count)):
            raise InputError(f"{folder}: the set is unfinished. Run the same render again to finish it.")
        self._last_shard: tuple[int, Shard] | None = None

    def __len__(self) -> int:
        return self.manifest.job.count

    def __getitem__(self, index: int) -> Sample:
        number, row = divmod(range(len(self))[index], self.manifest.shard_size)
        if self._last_shard is None or self._last_shard[0] != number:
            self._last_shard = number, Shard(shard_path(self.folder, number))
        return self._last_shard[1][row]

    def __iter__(self) -> Iterator[Sample]:
        return map(self.__getitem__, range(len(self)))

    def shards(self) -> Iterator[Shard]:
        return (Shard(shard_path(self.folder, number)) for number in range(self.manifest.shard_count))
