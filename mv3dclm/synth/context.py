"""Offscreen OpenGL contexts."""

import os
import sys
import threading
from contextlib import suppress
from importlib import import_module

from mv3dclm.errors import InputError, SetupError

if sys.platform == "linux":  # PyOpenGL reads this on import. EGL needs no display.
    os.environ.setdefault("PYOPENGL_PLATFORM", "egl")

_NO_OPENGL = (
    "OpenGL is not available. On Debian and Ubuntu, install libegl1 libegl-mesa0 libgl1-mesa-dri libgl1 libopengl0"
)
_opening = threading.Lock()
_contexts: list[object] = []  # Never freed: pyrender would close the display that the other threads share.


def open_context(device: int | None = None) -> None:
    """Make a new context current in this thread. EGL lists GPUs first, so the default device is one if there is any."""
    with _opening:
        # Mesa makes its LLVM global. If torch loads triton's LLVM after that, the process crashes.
        with suppress(ImportError):
            import_module("triton")
        try:
            import OpenGL

            OpenGL.ERROR_CHECKING = False  # It would double the number of calls.
            import pyrender

            if device is not None:
                _choose(device)
            _contexts.append(pyrender.OffscreenRenderer(1, 1))
        except InputError:
            raise
        except Exception as error:  # Each missing library fails in a way of its own, from AssertionError to OSError.
            raise SetupError(_NO_OPENGL) from error


def _choose(device: int) -> None:
    if os.environ.get("PYOPENGL_PLATFORM") != "egl":
        raise InputError(f"device {device}: only EGL can choose a device, and it is not in use here")
    from pyrender.platforms.egl import query_devices

    if not 0 <= device < (count := len(query_devices())):
        raise InputError(f"device {device}: EGL finds {count} here, numbered from 0")
    os.environ["EGL_DEVICE_ID"] = str(device)  # pyrender's only way to take it.
