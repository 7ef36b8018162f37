"""From source to a kernel."""

import os
import re
from collections.abc import Mapping, Sequence

from . import _native
from ._errors import quoted, usage

Path = str | os.PathLike[str]


def build(
    source: Path | bytes,
    name: str | None,
    language: str | None,
    defines: Mapping[str, object],
    include_dirs: Sequence[Path],
    options: str,
) -> _native.Kernel:
    """Compiles text, bytes or a file, and gives one of its kernels."""
    if not isinstance(source, str | bytes | os.PathLike):
        raise usage(f"the source is a `{type(source).__name__}`", "give text, bytes or a path")
    if isinstance(source, str) and re.search(r"[{\n]|^\s*#|^$", source):
        source = source.encode()
    if isinstance(source, bytes):
        language = language or _language_of(source)
    macros = [(key, str(int(it) if isinstance(it, bool) else it)) for key, it in defines.items()]
    template = name if name and "<" in name else None
    bundle = _native.Bundle(source, language, macros, include_dirs, options, template)
    if name is None and len(bundle.kernel_names) != 1:
        message = f"the source has these kernels: {quoted(bundle.kernel_names)}"
        raise usage(message, "name one after the source; a template with its arguments")
    return bundle.kernel(name or bundle.kernel_names[0])


def _language_of(source: bytes) -> str:
    if source.startswith(b"\x03\x02\x23\x07"):
        return "spirv"
    code = re.sub(rb"//[^\n]*|/\*.*?\*/", b" ", source, flags=re.DOTALL)
    if re.search(rb"\bsycl::|<sycl/", code):
        return "sycl"
    return "cuda" if re.search(rb"\b__global__\b", code) else "opencl"
