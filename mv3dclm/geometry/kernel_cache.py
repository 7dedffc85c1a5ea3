"""Loading compiled kernels from disk without numba's compiler."""

from typing import Any

from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class KernelCache(FunctionCache):
    """numba's own first imports all that it can compile, SciPy included: a third of the time to the first frame.

    Finished machine code needs only the runtime that allocates arrays. A miss compiles, and imports the rest then.
    So do array methods such as `sum` and `max`, which is why the kernels of tracking loop instead.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)
