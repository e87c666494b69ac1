"""Keeping small linear algebra on one thread."""

import sys
from contextlib import AbstractContextManager
from functools import lru_cache

from threadpoolctl import ThreadpoolController


def one_thread(only: str | None = None) -> AbstractContextManager:
    """For many brief calls in a row. `only="blas"` leaves OpenMP's pools their threads.

    NumPy, SciPy and scikit-learn each have a pool of threads, which spin for a while after a call.
    Where calls take turns between the pools or with XLA, that makes each several times slower.
    """
    return _pools(len(sys.modules)).limit(limits=1, user_api=only)


@lru_cache(maxsize=1)
def _pools(_n_modules: int) -> ThreadpoolController:
    """The search for libraries takes milliseconds, and only an import can load a new one."""
    return ThreadpoolController()
