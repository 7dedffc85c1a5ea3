"""Saying why the first run is slow."""

import logging
from functools import cache

from numba.core import event


class _Announcer(event.Listener):
    has_spoken = False

    def on_start(self, started: event.Event) -> None:
        if not self.has_spoken and started.data["dispatcher"].py_func.__module__.startswith("mv3dclm."):
            self.has_spoken = True
            logging.getLogger("mv3dclm").warning("Compiling for this processor. Later runs reuse the result.")

    def on_end(self, _: event.Event) -> None:
        """Nothing to add."""


@cache
def announce_compiling() -> None:
    """Log one warning if numba has to compile. Loading from its cache raises no such event."""
    event.register("numba:compile", _Announcer())
