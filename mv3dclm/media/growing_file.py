"""A result that can be read while it grows, and that costs no earlier result if its run fails.

With nothing at PATH, rows go straight there, and an empty `PATH.unfinished` lies beside it until the run succeeds.
Otherwise they go to `PATH.partial`, which replaces PATH on success. Neither name matches `*.csv`.
"""

from io import FileIO
from pathlib import Path

from mv3dclm.media.paths import check_output, explained


def _beside(path: Path, ending: str) -> Path:
    return path.with_name(f"{path.name}.{ending}")


def is_finished(path: Path) -> bool:
    """Whether a run that went to its end wrote this file."""
    return path.is_file() and not _beside(path.resolve(), "unfinished").exists()


class GrowingFile:
    def __init__(self, path: Path, header: bytes) -> None:
        check_output(path)
        self._is_stream = path.exists() and not path.is_file()  # A pipe or a device must not be replaced.
        self._target = path.resolve() if path.is_symlink() and not self._is_stream else path
        self.written_path = _beside(self._target, "partial") if path.is_file() else self._target
        self._header, self._whole_bytes = header, 0
        self._file: FileIO | None = None

    @property
    def has_rows(self) -> bool:
        return self._whole_bytes > 0

    def append(self, rows: bytes) -> None:
        """Hand whole rows to the system at once, so that not even a killed process loses any."""
        with explained(self.written_path, "written"):
            if self._file is None:  # Only now, so that a run that fails before its first row leaves no trace.
                if not self._is_stream and self.written_path == self._target:
                    _beside(self._target, "unfinished").touch()
                self._file, rows = FileIO(self.written_path, "w"), self._header + rows
            try:
                done = 0
                while done < len(rows):
                    done += self._file.write(rows[done:])
            except OSError:
                if not self._is_stream:  # A full disk takes part of a row.
                    self._file.truncate(self._whole_bytes)
                raise
            self._whole_bytes += done

    def close(self, *, finished: bool) -> None:
        if finished:
            self.append(b"")
        with explained(self._target, "written"):
            if self._file is not None:
                self._file.close()
            if finished and not self._is_stream:
                self.written_path.replace(self._target)
                self.written_path = self._target
                for ending in ("unfinished", "partial"):
                    _beside(self._target, ending).unlink(missing_ok=True)
