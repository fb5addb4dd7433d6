"""Keeping BLAS to one thread: on small matrices its threads take longer to meet than to work."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Also a decorator. The caller's own setting comes back afterwards."""
    from threadpoolctl import get_cached_controller

    with get_cached_controller().limit(limits=1, user_api="blas"):
        yield
