"""The one way in which loops are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use and keep the code on disk. The GIL is released, so tiles overlap.

    Numba's cache notices changes to a kernel's own file only, so kernels call only kernels of
    the same file.
    """
    compiled = partial(numba.njit, function, nogil=True, error_model="numpy")
    try:
        return cast(Function, compiled(cache=True))
    except RuntimeError:  # No folder is writable, as in some containers. Each run compiles anew.
        return cast(Function, compiled())
