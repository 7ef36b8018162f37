"""The exceptions, and the wording that they share."""

from collections.abc import Iterable


class Error(Exception):
    """Any failure of kerngrad. Its text has the cause, the source line and the way out."""

    __module__ = "kerngrad"

    file: str | None = None
    """The kernel's source file, if the failure has a place in it."""
    line: int | None = None
    """The line in that file, from one."""


class ArgumentError(Error, TypeError, ValueError):
    """An argument or an option is wrong."""

    __module__ = "kerngrad"


class BuildError(Error):
    """The source does not compile, or clang is missing."""

    __module__ = "kerngrad"


class RefusedError(Error):
    """The kernel cannot be translated, or has no such derivative."""

    __module__ = "kerngrad"


class DeviceError(Error):
    """A device is missing or full, or its driver has failed."""

    __module__ = "kerngrad"


def usage(message: str, way_out: str) -> ArgumentError:
    """Words a wrong call as the library does."""
    return ArgumentError(with_help(message, way_out))


def refusal(message: str, way_out: str) -> RefusedError:
    """Words a refusal likewise."""
    return RefusedError(with_help(message, way_out))


def with_help(message: str, way_out: str) -> str:
    """Puts the way out under the cause."""
    return f"{message}\n  = help: {way_out}"


def not_contiguous(name: str) -> ArgumentError:
    """Refuses a strided array. `name` is an input's, or a phrase that quotes one."""
    return usage(
        f"{name if '`' in name else f'`{name}`'} is not contiguous in row-major order",
        "copy it first, with `numpy.ascontiguousarray` or a tensor's `.contiguous()`",
    )


def for_one_kernel(what: str, recording: str) -> RefusedError:
    """Refuses what a recording does not have."""
    return refusal(
        f"`{recording}` is a recording, which has no {what}",
        "a recording has `vjp` and `jvp`; ask its kernels for the rest",
    )


def quoted(names: Iterable[str]) -> str:
    """Lists names for a message."""
    return ", ".join(f"`{name}`" for name in names) or "none"
