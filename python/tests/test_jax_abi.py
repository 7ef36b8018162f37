"""The handlers' own declarations of XLA's interface, against the header that jaxlib ships."""

import re
import shutil
import subprocess
from pathlib import Path

import jax
import pytest

ABI = Path(__file__).parents[2] / "crates/python/src/xla/abi.rs"
STRUCT = re.compile(r"/// `(XLA_FFI_\w+)`.*\n#\[repr\(C\)\]\npub struct (\w+) \{\n([^}]*)\}")
SIZES = {"PRED": 1, "S8": 1, "U8": 1, "S16": 2, "U16": 2, "F16": 2}
SIZES |= {f"{kind}{bits}": bits // 8 for kind in "SUF" for bits in (32, 64)}
CONSTANTS = {
    "API_MAJOR": "API_MAJOR",
    "EXTENSION_METADATA": "Extension_Metadata",
    "ATTR_TYPE_SCALAR": "AttrType_SCALAR",
    "ATTR_TYPE_STRING": "AttrType_STRING",
    "DATA_TYPE_S64": "DataType_S64",
    "ERROR_CODE_INVALID_ARGUMENT": "Error_Code_INVALID_ARGUMENT",
    "ERROR_CODE_FAILED_PRECONDITION": "Error_Code_FAILED_PRECONDITION",
    "ERROR_CODE_INTERNAL": "Error_Code_INTERNAL",
}
RENAMED = {
    "XLA_FFI_Extension_Base": "XLA_FFI_InternalExtension",
    "XLA_FFI_Error_GetMessage": "XLA_FFI_Error_GetDetails",
    "XLA_FFI_ExecutionContext_Get": "XLA_FFI_InvokeContext_Get",
    "const char* message;  // out": "const char* message; XLA_FFI_Error_Code errc;",
}
"""From version 0.3 to 0.4, which also appends one field. The older XLA leaves that alone."""


def read_header():
    header = Path(jax.ffi.include_dir(), "xla/ffi/api/c_api.h").read_text()
    if "#define XLA_FFI_API_MINOR 3\n" in header:
        for old, new in RENAMED.items():
            header = header.replace(old, new)
    return header


def facts(header):
    """Pairs of expressions that must be equal, in C and in Rust."""
    functions = re.findall(r"STRUCT_FIELD\((XLA_FFI_\w+)\)", header)
    members = {name.removeprefix("XLA_FFI_").replace("_", "").lower(): name for name in functions}
    for theirs, ours, body in STRUCT.findall(ABI.read_text()):
        for field in re.findall(r"pub ([\w#]+):", body):
            if field == "header":
                yield f"offsetof({theirs}, extension_start)", "offset_of!(Header, extension_start)"
                continue
            member = members.get(field.replace("_", ""), field.removeprefix("r#"))
            yield f"offsetof({theirs}, {member})", f"offset_of!({ours}, {field})"
        if theirs.endswith("_Args"):
            yield f"sizeof({theirs})", f"size_of::<{ours}>()"
    yield "offsetof(XLA_FFI_Rets, rets)", "offset_of!(Buffers, args)"
    yield from ((f"XLA_FFI_{theirs}", ours) for ours, theirs in CONSTANTS.items())


def output_of(compiler, source, text):
    source.write_text(text)
    subprocess.run([*compiler, source, "-o", source.with_suffix(".out")], check=True)
    return subprocess.check_output([source.with_suffix(".out")], text=True).split()


@pytest.mark.skipif(not shutil.which("rustc"), reason="there is no `rustc` to read `abi.rs`")
def test_layouts_and_constants_are_the_header_s(tmp_path):
    in_c, in_rust = zip(*facts(header := read_header()), strict=True)
    assert len(in_c) > 70
    asked = [*in_c, *(f"XLA_FFI_DataType_{name}" for name in SIZES)]
    lines = "".join(f'printf("%d\\n", (int){it});' for it in asked)
    text = f"#include <stdio.h>\n{header}\nint main(void) {{ {lines} }}"
    theirs = output_of(["cc"], tmp_path / "theirs.c", text)

    asked = [*in_rust, *(f"data_type_size({code}).unwrap()" for code in theirs[len(in_c) :])]
    lines = "".join(f'println!("{{}}", {it});' for it in asked)
    text = f'#[path = "{ABI}"] mod abi; use {{abi::*, std::mem::*}}; fn main() {{ {lines} }}'
    ours = output_of(["rustc", "--edition=2024"], tmp_path / "ours.rs", text)

    assert dict(zip(in_c, ours, strict=False)) == dict(zip(in_c, theirs, strict=False))
    assert ours[len(in_c) :] == [str(size) for size in SIZES.values()]
