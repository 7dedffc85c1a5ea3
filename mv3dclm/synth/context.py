"""One offscreen OpenGL context for the process."""

import os
import sys
from functools import cache

from mv3dclm.errors import SetupError

if sys.platform == "linux":  # PyOpenGL reads this on import. EGL needs no display.
    os.environ.setdefault("PYOPENGL_PLATFORM", "egl")

_NO_OPENGL = (
    "OpenGL is not available. On Debian and Ubuntu, install libegl1 libegl-mesa0 libgl1-mesa-dri libgl1 libopengl0"
)


@cache
def open_context() -> object:
    """Make a context current, on first use. Raises `SetupError` on a machine that has no OpenGL."""
    try:
        import OpenGL

        OpenGL.ERROR_CHECKING = False  # It would double the number of calls.
        import pyrender

        return pyrender.OffscreenRenderer(1, 1)
    except Exception as error:  # Each missing library fails in a way of its own, from AssertionError to OSError.
        raise SetupError(_NO_OPENGL) from error
