"""Saying why the first run is slow."""

import logging
from functools import cache

from numba.core import event

_KEPT = "Later runs reuse the result."
_NOT_KEPT = "To keep the result for later runs, set NUMBA_CACHE_DIR to a folder that you can write to."


class _Announcer(event.Listener):
    has_spoken = False

    def on_start(self, started: event.Event) -> None:
        kernel = started.data["dispatcher"]
        if not self.has_spoken and kernel.py_func.__module__.startswith("mv3dclm."):
            self.has_spoken = True
            later = _KEPT if kernel.stats.cache_path else _NOT_KEPT
            logging.getLogger("mv3dclm").warning("Compiling for this processor. %s", later)

    def on_end(self, _: event.Event) -> None:
        """Nothing to add."""


@cache
def announce_compiling() -> None:
    """Log one warning if numba has to compile. Loading from its cache raises no such event."""
    event.register("numba:compile", _Announcer())
