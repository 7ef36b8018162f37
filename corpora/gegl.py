#!/usr/bin/env python3
"""Compares GEGL's kernels with their translations, checks their derivatives, and prints the tally.

Exits with 1 unless every kernel gives the original's results and, if it has floats both to read and
to write, passes `kerngrad check`.
"""

import argparse
import importlib
import re
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from common import (
    Array,
    Verdict,
    check,
    judge_all,
    option_parser,
    run_tool,
    save_arguments,
    unpack_debian,
)
from gegl_launches import LAUNCHES, REPAIRS, Launch

cl: Any = importlib.import_module("pyopencl")

DTYPES = {"float": np.float32, "int": np.int32, "uint": np.uint32, "uchar": np.uint8}
PIXELS = 192
LOCAL_ELEMENTS = 256


def sources(package: Path) -> list[str]:
    """The libraries' strings that hold kernels, less those that need GEGL's random numbers."""
    libraries = [path for path in sorted(package.rglob("*.so*")) if not path.is_symlink()]
    strings = [string for path in libraries for string in path.read_bytes().split(b"\0")]
    texts = [string.decode("latin-1") for string in strings if b"__kernel" in string]
    return [text for text in dict.fromkeys(texts) if "GeglRandom" not in text]


@dataclass(frozen=True)
class Case:
    name: str
    source: str
    launch: Launch
    arguments: dict[str, Array | str]
    # The final contents of the buffers that the original changes.
    results: dict[str, Array]


def argument(kernel: Any, index: int, launch: Launch) -> tuple[str, Array | str]:
    # PoCL's macros rename a parameter that is called like a built-in.
    name = kernel.get_arg_info(index, cl.kernel_arg_info.NAME).removeprefix("_cl_")
    type_name = kernel.get_arg_info(index, cl.kernel_arg_info.TYPE_NAME)
    space = kernel.get_arg_info(index, cl.kernel_arg_info.ADDRESS_QUALIFIER)
    scalar = type_name.rstrip("*0123456789")
    dtype, lanes = DTYPES[scalar], int(type_name[len(scalar) :].rstrip("*") or 1)
    random = np.random.default_rng(index)
    if space == cl.kernel_arg_address_qualifier.LOCAL:
        return name, f"local:{LOCAL_ELEMENTS}"
    if not type_name.endswith("*"):
        shape = () if lanes == 1 else (lanes,)
        default = random.uniform(0.3, 0.8, shape) if scalar == "float" else 1
        return name, np.full(shape, launch.values.get(name, default), dtype)
    low, high = launch.ranges.get(name, (0.05, 0.95) if scalar == "float" else (0, 256))
    return name, random.uniform(low, high, (launch.pixels or PIXELS, lanes)).astype(dtype)


def run_original(
    kernel: Any, launch: Launch, arguments: dict[str, Array | str]
) -> dict[str, Array]:
    queue = cl.CommandQueue(kernel.context)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffers = {}
    for index, (name, value) in enumerate(arguments.items()):
        if isinstance(value, str):
            kernel.set_arg(index, cl.LocalMemory(16 * LOCAL_ELEMENTS))
        elif value.ndim == 2:
            buffers[name] = (cl.Buffer(kernel.context, flags, hostbuf=value), value)
            kernel.set_arg(index, buffers[name][0])
        else:
            kernel.set_arg(index, np.resize(value, 4 if value.size == 3 else value.size))
    cl.enqueue_nd_range_kernel(queue, kernel, launch.grid, launch.group or launch.grid)
    results = {}
    for name, (buffer, before) in buffers.items():
        after = np.empty_like(before)
        cl.enqueue_copy(queue, after, buffer)
        if not np.array_equal(after, before):
            results[name] = after
    return results


def cases(options: argparse.Namespace, package: Path) -> dict[str, Case]:
    platform = next(it for it in cl.get_platforms() if it.name.startswith(options.platform))
    context = cl.Context(platform.get_devices()[:1])
    found: dict[str, Case] = {}
    for source in sources(package):
        for fault, repair in REPAIRS.items():
            source = source.replace(fault, repair)
        if not any(re.search(options.only, name) for name in re.findall(r"void\s+(\w+)", source)):
            continue
        program = cl.Program(context, source).build("-cl-std=CL1.2 -cl-kernel-arg-info -w")
        for kernel in program.all_kernels():
            name = kernel.function_name
            launch = LAUNCHES.get(name, Launch())
            if re.search(options.only, name):
                arguments = dict(argument(kernel, i, launch) for i in range(kernel.num_args))
                results = run_original(kernel, launch, arguments)
                found[f"{name}_2" if name in found else name] = Case(
                    name, source, launch, arguments, results
                )
    return found


def agree(found: Array, expected: Array) -> bool:
    """Fusing another product may move a float by some units, and so a byte by one."""
    tolerance = 1.0 if expected.dtype == np.uint8 else 1e-4 * max(1.0, np.median(np.abs(expected)))
    difference = np.abs(found.reshape(expected.shape).astype(np.float64) - expected)
    return bool(np.all(difference <= tolerance) and np.mean(difference) <= tolerance / 10)


def judge(options: argparse.Namespace, folder: Path, case: Case) -> Verdict:
    folder.mkdir(exist_ok=True)
    (folder / "kernel.cl").write_text(case.source)
    words = [str(folder / "kernel.cl"), "--kernel", case.name]
    words += ["--global", ",".join(map(str, case.launch.grid))]
    words += ["--local", ",".join(map(str, case.launch.group or case.launch.grid))]
    words += save_arguments(folder, case.arguments)
    log = folder / "run.log"
    status, _ = run_tool(options, ["run", *words, "--out", str(folder / "results")], log)
    if status != 0 or not case.results:
        return Verdict("failed", str(log))
    for name, expected in case.results.items():
        if not agree(np.load(folder / "results" / f"{name}.npy"), expected):
            return Verdict("wrong", f"`{name}` differs from the original's: {log}")

    floats = [
        name
        for name, it in case.arguments.items()
        if not isinstance(it, str) and it.dtype == np.float32
    ]
    of = [name for name in floats if name in case.results]
    wrt = list(case.launch.wrt) or [name for name in floats if name not in of]
    if not (of and wrt):
        return Verdict("translated, with nothing to differentiate")
    words += ["--wrt", ",".join(wrt), "--of", ",".join(of)]
    return check(options, words, folder / "check.log", needed=[])


def main() -> int:
    options = option_parser(__doc__).parse_args()
    warnings.simplefilter("ignore", cl.CompilerWarning)
    cache = options.cache / "gegl"
    cache.mkdir(parents=True, exist_ok=True)
    package = unpack_debian("libgegl-0.4-0", cache)
    named = {name: (cache / name, case) for name, case in cases(options, package).items()}
    tally = judge_all(named, lambda entry: judge(options, *entry), options.jobs)
    return int(any(tally[kind] for kind in ("wrong", "failed", "refused", "inconclusive")))


if __name__ == "__main__":
    sys.exit(main())
