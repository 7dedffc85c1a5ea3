"""The CSV table, in OpenFace's names, order and units."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from mv3dclm.errors import InputError
from mv3dclm.geometry.camera import Camera
from mv3dclm.geometry.face import Face, FrameResult
from mv3dclm.geometry.scheme import Scheme
from mv3dclm.media.cells import number_cells, text_cell
from mv3dclm.media.columns import column_groups
from mv3dclm.media.growing_file import GrowingFile
from mv3dclm.media.pictures import PICTURE_SUFFIXES
from mv3dclm.media.sources import VIDEO_SUFFIXES

_MEDIA_SUFFIXES = (*PICTURE_SUFFIXES, *VIDEO_SUFFIXES)


class TableWriter:
    """Leaving the `with` block by an exception keeps the rows so far and any earlier table; see `GrowingFile`."""

    def __init__(
        self, path: Path | str, scheme: Scheme, mode_count: int, *, stills: bool, columns: Sequence[str] | None = None
    ) -> None:
        if Path(path).suffix.lower() in _MEDIA_SUFFIXES:  # As after `-o *.mp4`, which would cost the first video.
            raise InputError(f"{path}: the table is text; give it a name such as {Path(path).stem}.csv")
        self._groups = column_groups(columns, scheme, mode_count)
        decimals = {"confidence": 3 if stills else 2, "success": 0}
        decimals |= {**group.decimals for group in self._groups}
        self._decimals = np.array(list(decimals.values()), np.int64)
        self._failed = number_cells(np.array([0, 0] + [np.nan] * (len(decimals) - 2), float), self._decimals)
        keys = ("file", "face_id") if stills else ("frame", "face_id", "timestamp")
        self._file = GrowingFile(Path(path), ",".join((*keys, *decimals)).encode() + b"\n")

    @property
    def written_path(self) -> Path:
        """Where the rows are now, which is not yet `path` while an earlier table lies there."""
        return self._file.written_path

    @property
    def has_rows(self) -> bool:
        return self._file.has_rows

    def write_frame(self, result: FrameResult, camera: Camera, expected_ids: Iterable[int] = ()) -> None:
        """A row for each face and for each expected id without one, by id; a failed row if there are neither."""
        rows = self._cells(result.faces, camera, expected_ids)
        self._file.append(b"".join(b"%d,%d,%.3f%b\n" % (result.frame, id_, result.time_s, row) for id_, row in rows))

    def write_still(self, file_name: str, faces: Sequence[Face], camera: Camera) -> None:
        name = text_cell(file_name)
        self._file.append(b"".join(b"%b,%d%b\n" % (name, id_, row) for id_, row in self._cells(faces, camera, ())))

    def _cells(self, faces: Sequence[Face], camera: Camera, expected_ids: Iterable[int]) -> list[tuple[int, bytes]]:
        rows = [(face.id, self._measured(face, camera)) for face in faces]
        rows += [(id_, self._failed) for id_ in set(expected_ids) - {face.id for face in faces}]
        return sorted(rows) or [(0, self._failed)]

    def _measured(self, face: Face, camera: Camera) -> bytes:
        parts = [(face.confidence, 1), *(group.values(face, camera) for group in self._groups)]
        return number_cells(np.concatenate(parts, dtype=float), self._decimals)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._file.close(finished=error_type is None)
