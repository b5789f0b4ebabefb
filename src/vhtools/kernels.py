"""Compiling the loops of dynamic programming."""

from collections.abc import Callable
from typing import Any, cast

import numba


def kernel[Function: Callable[..., Any]](fastmath: bool = False) -> Callable[[Function], Function]:
    """Compile on first use, and keep the result if numba finds a folder that it may write."""

    def compiled(function: Function) -> Function:
        try:
            return cast(Function, numba.njit(cache=True, nogil=True, fastmath=fastmath)(function))
        except RuntimeError:
            return cast(Function, numba.njit(nogil=True, fastmath=fastmath)(function))

    return compiled
