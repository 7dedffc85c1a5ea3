"""One head that is to be imported."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mv3dclm.heads.head import Head
from mv3dclm.importing.settings import Settings


@dataclass(frozen=True, slots=True, kw_only=True)
class Source:
    """What is None stays as an earlier import of the same file left it."""

    file: Path
    name: str
    person: str | None = None
    expression: str | None = None
    share: float | None = None
    landmarks: Path | None = None
    build: Callable[[Settings], Head] | None = None
    """For the head of a kit, which brings its own landmarks. None: the file is a scan."""
