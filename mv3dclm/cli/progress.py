"""Progress on standard error: bars with the time left on a terminal, a line now and then in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

lazy from rich import progress as bars
lazy from rich.console import Console

from mv3dclm.errors import InputError
from mv3dclm.workers import Progress

_LOG_EVERY_S = 15.0


def say(line: str | InputError) -> None:
    """Print a line above the bars."""
    print(f"mv3dclm: {line}" if isinstance(line, InputError) else line, file=sys.stderr)


@contextmanager
def shown_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _logged()
        return
    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.MofNCompleteColumn()
    with bars.Progress(*columns, bars.TimeRemainingColumn(), console=Console(stderr=True)) as display:
        tasks: dict[str, bars.TaskID] = {}

        def show(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = display.add_task(stage)
            display.update(tasks[stage], completed=done, total=total or None)

        yield show


def _logged() -> Progress:
    first_seen: dict[str, tuple[float, int]] = {}
    last_line_s = time.monotonic()

    def log(stage: str, done: int, total: int) -> None:
        nonlocal last_line_s
        now_s = time.monotonic()
        start_s, done_before = first_seen.setdefault(stage, (now_s, done))
        if now_s - last_line_s >= _LOG_EVERY_S and done > done_before:
            left_s = (now_s - start_s) / (done - done_before) * (total - done)
            print(f"{stage}: {done}" + (f"/{total}, {left_s:.0f} s left" if total >= done else ""), file=sys.stderr)
            last_line_s = now_s

    return log
