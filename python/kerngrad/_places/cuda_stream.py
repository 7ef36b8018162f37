"""The caller's CUDA streams, each with a source of scratch memory."""

from functools import lru_cache
from typing import Any, NamedTuple

from .. import _native
from . import cuda_driver

LEGACY, PER_THREAD = 1, 2

MOST_POOLS = 8
"""How many streams keep idle scratch. Releasing that of an older one waits for the device."""


class Stream(NamedTuple):
    """A handle that any thread may use, and the queue on it."""

    handle: int
    queue: _native.Queue
    cupy: Any = None
    """The module, if its pool supplies the memory."""


def usable(handle: int) -> int:
    """Gives the legacy stream for either default one."""
    # A first launch is made from another thread. The legacy stream is in order with every thread's.
    return LEGACY if handle in (0, PER_THREAD) else handle


def pooled_stream(handle: int) -> Stream:
    """Gives a stream with a pool of kerngrad's own."""
    handle = usable(handle)
    return _pooled(cuda_driver.context_of(handle), handle)


@lru_cache(MOST_POOLS)
def _pooled(context: int, handle: int) -> Stream:
    return Stream(handle, cuda_driver.wrap(handle))


def cupy_stream(cupy: Any) -> Stream:
    """Gives CuPy's current stream, which it keeps alive, with scratch from CuPy's pool."""
    cuda = cupy.cuda
    stream, device = cuda.get_current_stream(), cuda.runtime.getDevice()
    blocks: dict[int, Any] = {}

    def allocate(size: int) -> int:
        # The current device and stream are the thread's own. `with stream` would undo a `use`.
        with cuda.Device(device):
            current = cuda.get_current_stream()
            stream.use()
            try:
                block = cuda.alloc(size)
            finally:
                current.use()
        blocks[block.ptr] = block
        return int(block.ptr)

    handle = usable(stream.ptr)
    return Stream(handle, cuda_driver.wrap(handle, allocate, blocks.__delitem__), cupy)
