"""Array types, and the one setting for compiled kernels."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from mv3dclm.geometry.kernel_cache import KernelCache

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]
type Pixels = NDArray[np.uint8]

# Fast mathematics without the promise that no value is NaN or infinite: a diverged fit must stay detectable.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile with numba on first use, and keep the machine code on disk."""
    # Inlined, or a first run and a later one would call differently optimised copies, and round differently.
    compiled: Any = njit(nogil=True, forceinline=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    with suppress(RuntimeError):  # Neither the package's folder nor the user's is writable: compile in each run.
        compiled._cache = KernelCache(function)
    return compiled
