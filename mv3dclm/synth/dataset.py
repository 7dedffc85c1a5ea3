"""A rendered set on disk: `set.json`, and `shards/N.npz` with some samples' encoded pictures, masks and labels."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import msgspec
import numpy as np

from mv3dclm.errors import InputError
from mv3dclm.files import read_index
from mv3dclm.geometry.arrays import Pixels
from mv3dclm.geometry.scheme import Scheme
from mv3dclm.heads.library import Entry
from mv3dclm.synth.job import RenderJob
from mv3dclm.synth.labels import Labels
from mv3dclm.synth.maps import from_pixels
from mv3dclm.synth.shard import Shard, shard_path

type SplitName = Literal["train", "test"]

SPLITS: tuple[SplitName, ...] = ("train", "test")
FORMAT_VERSION = 1
MANIFEST_NAME = "set.json"
_REMEMBERED_SHARDS = 4096  # Their tables of contents, at a few kilobytes each.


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


class Sample(NamedTuple):
    """A named tuple, as `Labels` is, because torch's default collate function stacks those."""

    picture: Pixels
    """(h, w, 3) RGB."""
    mask: Pixels
    """(h, w) `Region` of each pixel."""
    labels: Labels
    person: str
    """The library's name for the person of the scan."""
    expression: str
    """The library's name for the expression of the scan."""
    maps: dict[str, np.ndarray]
    """Those of `depth_mm`, `normals`, `strips` and `strip_masks` that the job asks for."""


def read_manifest(folder: Path) -> Manifest:
    return read_index(folder / MANIFEST_NAME, Manifest, FORMAT_VERSION, "a rendered set")


class RenderedSet:
    """A finished set, as a sequence of `Sample`. It holds no open file, so any process may use a copy."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
        self.manifest = read_manifest(self.folder)
        if not all(shard_path(self.folder, shard).is_file() for shard in range(self.manifest.shard_count)):
            raise InputError(f"{folder}: the set is unfinished. Run the same render again to finish it.")
        self._shards: dict[int, Shard] = {}

    def __len__(self) -> int:
        return self.manifest.job.count

    def __getitem__(self, index: int) -> Sample:
        job, (shard, row) = self.manifest.job, self.locate(index)
        labels = shard.labels_of(row)
        entry = self.manifest.heads[int(labels.head)]
        maps = {name: from_pixels(name, shard.decoded(name, row), labels, job.grid) for name in job.map_names}
        picture = shard.decoded("picture", row, cv2.IMREAD_COLOR_RGB)
        return Sample(picture, shard.decoded("mask", row), labels, entry.person, entry.expression, maps)

    def __iter__(self) -> Iterator[Sample]:
        return map(self.__getitem__, range(len(self)))

    def locate(self, index: int) -> tuple[Shard, int]:
        """A sample's shard, and its row there."""
        number, row = divmod(range(len(self))[index], self.manifest.shard_size)
        if (shard := self._shards.get(number)) is None:
            if len(self._shards) >= _REMEMBERED_SHARDS:
                self._shards.clear()
            shard = self._shards[number] = Shard(shard_path(self.folder, number))
        return shard, row

    def shards(self) -> Iterator[Shard]:
        return (Shard(shard_path(self.folder, number)) for number in range(self.manifest.shard_count))

    def indices(self, split: SplitName | None = None) -> Iterator[int]:
        """Of the samples in one split, or in both."""
        if split not in {None, *SPLITS}:
            raise InputError(f"split {split!r}: choose one of {', '.join(SPLITS)}")
        for number, shard in enumerate(self.shards()):
            chosen = (shard.is_test == (split == "test")) | (split is None)
            yield from (number * self.manifest.shard_size + np.flatnonzero(chosen)).tolist()

    def split(self, name: SplitName) -> Subset:
        return Subset(self, np.fromiter(self.indices(name), np.int32))


class Subset:
    """Some samples of a set, as a sequence of `Sample`."""

    def __init__(self, whole: RenderedSet, indices: np.ndarray) -> None:
        self.whole, self.indices = whole, indices

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, index: int) -> Sample:
        return self.whole[int(self.indices[index])]
