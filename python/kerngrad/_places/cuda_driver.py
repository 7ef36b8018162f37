"""What CUDA's driver is asked about the caller's handles. None of it waits."""

import ctypes
from ctypes import byref, c_int, c_uint64, c_void_p
from functools import cache

from .. import _native
from .._errors import DeviceError, with_help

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


def ensure_context(ordinal: int) -> None:
    """Gives a thread that has no context the device's primary one, as CUDA's runtime would."""
    context = c_void_p()
    if not _driver().cuCtxGetCurrent(byref(context)) and not context.value:
        _driver().cuCtxSetCurrent(_primary_context(ordinal))


@cache
def _primary_context(ordinal: int) -> c_void_p:
    """Is null after a failure, which the first use of a stream then reports."""
    device, context = c_int(), c_void_p()
    if not _driver().cuDeviceGet(byref(device), c_int(ordinal)):
        _driver().cuDevicePrimaryCtxRetain(byref(context), device)
    return context


def context_of(stream: int) -> int:
    """Gives a stream's context. That of the default stream is the current one."""
    context = c_void_p()
    status = _driver().cuStreamGetCtx(c_void_p(stream), byref(context))
    if status or not context.value:
        message = f"the CUDA stream {stream:#x} has no context (error {status})"
        raise DeviceError(with_help(message, "make the arrays' device current in this thread"))
    return context.value


def device_of(address: int) -> str:
    """Gives the selector of the device that holds an address."""
    ordinal = c_int()
    status = _driver().cuPointerGetAttribute(
        byref(ordinal), POINTER_ATTRIBUTE_DEVICE_ORDINAL, c_uint64(address)
    )
    return "no CUDA device" if status else f"cuda:{ordinal.value}"
