"""Stages of training that keep their results in a work folder, so that a stopped run goes on where it was."""

import hashlib
import os
import threading
import time
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy import torch

from mv3dclm.files import replacing
from mv3dclm.model.file import decode, encode
from mv3dclm.workers import Progress, run_tasks

_REPORT_EVERY_S = 1.0


def fingerprint(*settings: object) -> str:
    return hashlib.sha256(encode(settings)).hexdigest()[:12]


@dataclass(frozen=True, slots=True, eq=False)
class Stage:
    path: Path
    """Of its result. The name holds a fingerprint of all that the result depends on."""
    work: Callable[[], Generator[float, None, Any]]
    """Yields the share that is done, and returns the result."""
    cost: float
    """Roughly, in seconds."""

    def result[Result](self, kind: type[Result]) -> Result:
        return decode(self.path.read_bytes(), kind)

    @property
    def _share_path(self) -> Path:
        return self.path.with_suffix(".share")

    def share_done(self) -> float:
        # Told by a file's length, which a reader can never catch half written.
        return 1.0 if self.path.exists() else self._share_path.stat().st_size / 1000

    def prepare(self) -> None:
        self._share_path.touch()

    def run(self) -> None:
        torch.set_num_threads(1)  # The layers are too small to share out; stages run side by side instead.
        torch.set_flush_denormal(True)
        steps, reported_s = self.work(), time.monotonic()
        try:
            while True:
                share = next(steps)
                if time.monotonic() - reported_s > _REPORT_EVERY_S:
                    os.truncate(self._share_path, min(int(1000 * share), 999))
                    reported_s = time.monotonic()
        except StopIteration as end:
            with replacing(self.path) as scratch:
                scratch.write_bytes(encode(end.value))
        finally:
            torch.set_flush_denormal(False)


def run_stages(stages: Sequence[Stage], title: str, workers: int, progress: Progress) -> None:
    """Run those that have no result yet, the longest first."""
    total, finished = sum(stage.cost for stage in stages), threading.Event()

    def report() -> None:
        progress(title, round(1000 * sum(stage.cost * stage.share_done() for stage in stages) / total), 1000)

    def watch() -> None:
        while not finished.wait(_REPORT_EVERY_S):
            report()

    for stage in stages:
        stage.prepare()
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        waiting = sorted((stage for stage in stages if not stage.path.exists()), key=lambda stage: -stage.cost)
        list(run_tasks(Stage.run, waiting, workers=workers))
    finally:
        finished.set()
        watcher.join()
    report()
