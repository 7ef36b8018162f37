"""What CUDA's driver is asked about the caller's handles. None of it waits."""

import ctypes
from ctypes import byref, c_int, c_uint64, c_void_p
from functools import cache

from .. import _native
from .._errors import DeviceError

POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9

wrap = _native.Queue.cuda


@cache
def _driver() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise DeviceError(
            f"an array is on a CUDA device, but there is no driver: {error}"
        ) from None


def context_of(stream: int) -> int:
    """Gives a stream's context. That of the default stream is the current one."""
    context = c_void_p()
    status = _driver().cuStreamGetCtx(c_void_p(stream), byref(context))
    if status or not context.value:
        raise DeviceError(
            f"the CUDA stream {stream:#x} has no context (error {status})\n"
            "  = help: make the arrays' device current in this thread"
        )
    return context.value


def device_of(address: int) -> str:
    """Gives the selector of the device that holds an address."""
    ordinal = c_int()
    status = _driver().cuPointerGetAttribute(
        byref(ordinal), POINTER_ATTRIBUTE_DEVICE_ORDINAL, c_uint64(address)
    )
    return "no CUDA device" if status else f"cuda:{ordinal.value}"
