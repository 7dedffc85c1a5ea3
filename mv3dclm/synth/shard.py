"""One file of a set: an uncompressed `.npz` with a row of labels and some encoded pictures for each sample."""

import math
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from mv3dclm.errors import InputError
from mv3dclm.files import replacing
from mv3dclm.geometry.arrays import Bools, Pixels
from mv3dclm.media.paths import explained
from mv3dclm.synth.labels import Labels


def shard_path(folder: Path, shard: int) -> Path:
    return folder / "shards" / f"{shard:06d}.npz"


def pack_shard(
    labels: Sequence[Labels], is_test: Sequence[bool], files: Mapping[str, Sequence[Pixels]]
) -> dict[str, np.ndarray]:
    arrays = {name: np.array(column) for name, column in zip(Labels._fields, zip(*labels, strict=True), strict=True)}
    arrays = {name: array.astype("f4") if array.dtype.kind == "f" else array for name, array in arrays.items()}
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    if any(is_test):
        arrays["test"] = np.array(is_test)
    for name, encoded in files.items():
        arrays |= {f"{name}.bytes": np.concatenate(encoded), f"{name}.ends": np.cumsum([0, *map(len, encoded)])}
    return arrays


def write_shard(path: Path, arrays: dict[str, np.ndarray]) -> None:
    with explained(path, "written"), replacing(path) as scratch:
        np.savez(scratch, allow_pickle=False, **arrays)


class _Column(NamedTuple):
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype


class Shard:
    """Knows where each array lies in the file, and reads only the rows that are asked for."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._columns: dict[str, _Column] = {}
        with self._reading(), path.open("rb") as file, zipfile.ZipFile(file) as archive:
            for member in archive.infolist():
                with archive.open(member) as stream:
                    start = file.tell()  # Opening a member leaves the file at its data.
                    np.lib.format.read_magic(stream)
                    shape, by_columns, dtype = np.lib.format.read_array_header_1_0(stream)
                    if by_columns or dtype.hasobject or member.compress_type != zipfile.ZIP_STORED:
                        raise ValueError("not a plain array")
                    self._columns[member.filename.removesuffix(".npy")] = _Column(start + stream.tell(), shape, dtype)
            self._length = self._columns["person"].shape[0]

    def __len__(self) -> int:
        return self._length

    @cached_property
    def labels(self) -> Labels:
        """Of every sample, with one more axis in front."""
        return Labels(*self._rows(Labels._fields, 0, len(self)))

    def labels_of(self, row: int) -> Labels:
        return Labels(*(array[0] for array in self._rows(Labels._fields, row, row + 1)))

    @property
    def is_test(self) -> Bools:
        return self._rows(["test"], 0, len(self))[0] if "test" in self._columns else np.zeros(len(self), bool)

    def encoded(self, name: str, row: int) -> Pixels:
        """The bytes of a picture file."""
        start, end = self._rows([f"{name}.ends"], row, row + 2)[0].tolist()
        return self._rows([f"{name}.bytes"], start, end)[0]

    def decoded(self, name: str, row: int, flags: int = cv2.IMREAD_UNCHANGED) -> np.ndarray:
        with self._reading():
            if (pixels := cv2.imdecode(self.encoded(name, row), flags)) is None:
                raise ValueError("not a picture")
        return pixels

    def scenery(self) -> list[Pixels]:
        """Grey backgrounds with no head, from which the detector learns what is not a face."""
        with self._reading():
            return [self.decoded("scenery", row) for row in range(self._columns["scenery.ends"].shape[0] - 1)]

    def _rows(self, names: Sequence[str], start: int, stop: int) -> list[np.ndarray]:
        arrays = []
        with self._reading(), self._path.open("rb") as file:
            for offset, shape, dtype in map(self._columns.__getitem__, names):
                if not 0 <= start <= stop <= shape[0]:
                    raise IndexError(f"rows {start} to {stop} of {shape[0]}")
                arrays.append(np.empty((stop - start, *shape[1:]), dtype))
                file.seek(offset + start * math.prod(shape[1:]) * dtype.itemsize)
                if file.readinto(arrays[-1].reshape(-1).data) != arrays[-1].nbytes:
                    raise EOFError
        return arrays

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, cv2.error) as error:
            raise InputError(f"{self._path}: not a readable shard. Delete it and run the same render again.") from error
