#!/usr/bin/env python3
"""Translates and differentiates darktable's kernels, checks some on launches, and prints tallies.

Exits with 1 unless every kernel translates, 95% of those with floats to read and to write get a
reverse derivative that builds, the rest are refused at a line, and every launch gives the results
of the original and passes `kerngrad check`.
"""

import argparse
import hashlib
import importlib
import re
import subprocess
import sys
import threading
import warnings
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from common import (
    TIME_LIMIT,
    Array,
    Verdict,
    check,
    judge_all,
    option_parser,
    run_tool,
    save_arguments,
    unpack_debian,
)
from darktable_launches import HEIGHT, LAUNCHES, USUAL, WIDTH, Launch

cl: Any = importlib.import_module("pyopencl")

REQUIRED_SHARE = 0.95
LOCAL_ELEMENTS = 64
NO_PATH = "no floats to differentiate"
# Not every driver builds on several threads.
ONE_AT_A_TIME = threading.Lock()
DTYPES = {"f32": np.float32, "i32": np.int32, "u32": np.uint32, "u8": np.uint8}


@dataclass(frozen=True)
class Kernel:
    file: Path
    name: str
    # Each parameter's type, as the IR spells it.
    parameters: dict[str, str]

    def words(self) -> list[str]:
        return [str(self.file), "-I", str(self.file.parent), "--kernel", self.name]


@dataclass(frozen=True)
class Runner:
    options: argparse.Namespace
    folder: Path

    def tool(self, *words: str) -> subprocess.CompletedProcess[str]:
        command = [str(self.options.tool), *words]
        try:
            return subprocess.run(command, capture_output=True, text=True, timeout=TIME_LIMIT)
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(command, -1, "", f"no answer in {TIME_LIMIT} s")

    def kernels(self, file: Path) -> list[Kernel]:
        done = self.tool("compile", str(file), "-I", str(file.parent), "--emit", "ir")
        if done.returncode:
            sys.exit(done.stderr)
        return [
            Kernel(file, name, dict(re.findall(r"%(\w+): ([^%]*?)(?:, (?=%)|$)", parameters)))
            for name, parameters in re.findall(r"^kernel (\w+)\((.*?)\)[^%]*\{$", done.stdout, re.M)
        ]

    def built(self, done: subprocess.CompletedProcess[str]) -> Verdict:
        """Builds what the command wrote. The outcome is kept, so no source is built twice."""
        if done.returncode:
            kind = "refused" if done.returncode == 1 and "-->" in done.stderr else "failed"
            return Verdict(
                kind, " ".join(" ".join(done.stderr.splitlines()[:2]).split()) or "killed"
            )
        digest = hashlib.sha256(f"{self.options.builder}\n{done.stdout}".encode()).hexdigest()
        log = self.folder / "builds" / f"{digest[:20]}.log"
        if not log.exists():
            try:
                with ONE_AT_A_TIME:
                    program = cl.Program(context_on(self.options.builder), done.stdout)
                    program.build("-w", cache_dir=False)
                log.write_text("")
            except cl.Error as error:
                log.write_text(f"{error}\n{done.stdout}")
        return Verdict("failed", str(log)) if log.read_text() else Verdict("built")

    def translate(self, file: Path) -> Verdict:
        return self.built(self.tool("compile", str(file), "-I", str(file.parent)))

    def differentiate(self, kernel: Kernel) -> Verdict:
        words = ["diff", *kernel.words(), "--mode", self.options.mode]
        done = self.tool(*words)
        by_value = [name for name, it in kernel.parameters.items() if it.startswith("f32")]
        if "reads no floating-point buffer" in done.stderr and by_value:
            done = self.tool(*words, "--wrt", ",".join(by_value))
        return Verdict(NO_PATH) if "no floating-point buffer" in done.stderr else self.built(done)

    def launch(self, kernel: Kernel) -> Verdict:
        launch, folder = LAUNCHES[kernel.name], self.folder / kernel.name
        folder.mkdir(exist_ok=True)
        arguments = {name: argument(kernel, name, launch) for name in kernel.parameters}
        words = [*kernel.words(), *save_arguments(folder, arguments)]
        for option, sizes in (("--global", launch.grid), ("--local", launch.group)):
            words += [option, ",".join(map(str, sizes))]
        log = folder / "run.log"
        if run_tool(self.options, ["run", *words, "--out", str(folder / "results")], log)[0]:
            return Verdict("failed", str(log))
        with ONE_AT_A_TIME:
            originals = run_original(context_on(self.options.platform), kernel, arguments)
        for name, expected in originals.items():
            result = folder / "results" / f"{name}.npy"
            if not agree(np.load(result) if result.exists() else arguments[name], expected):
                return Verdict("wrong", f"`{name}` differs from the original's: {log}")
        return check(self.options, words, folder / "check.log", needed=[])


def argument(kernel: Kernel, name: str, launch: Launch) -> Array | str:
    kind = kernel.parameters[name]
    random = np.random.default_rng(list(kernel.parameters).index(name))
    if kind.startswith("*local"):
        return f"local:{launch.lengths.get(name, LOCAL_ELEMENTS)}"
    if kind.startswith("image"):
        if name in launch.planes or "*" in launch.planes:
            return random.uniform(0.05, 0.95, (HEIGHT, WIDTH)).astype(np.float32)
        return colours(random, (HEIGHT, WIDTH), launch)
    scalar, lanes = re.findall(r"([fiu]\d+)(?:x(\d+))?", kind)[0]
    if not kind.startswith("*"):
        shape = (int(lanes),) if lanes else ()
        value = launch.values.get(name, USUAL.get(name))
        drawn = random.uniform(0.3, 0.8, shape) if value is None and scalar == "f32" else value
        return np.broadcast_to(np.array(drawn), shape).astype(DTYPES[scalar])
    length = launch.lengths.get(name, WIDTH * HEIGHT)
    if scalar != "f32":
        return np.zeros(length * 36, DTYPES[scalar])
    if lanes == "4":
        return colours(random, (length,), launch)
    return random.uniform(0.05, 0.95, (length, int(lanes or 1))).astype(np.float32)


def colours(random: np.random.Generator, shape: tuple[int, ...], launch: Launch) -> Array:
    low, high = ((5, -30, -30, 0.05), (95, 30, 30, 0.95)) if launch.lab else (0.05, 0.95)
    return random.uniform(low, high, (*shape, 4)).astype(np.float32)


@cache
def context_on(name: str) -> Any:
    platform = next(it for it in cl.get_platforms() if it.name.startswith(name))
    return cl.Context(platform.get_devices()[:1])


@cache
def original(context: Any, file: Path) -> Any:
    program = cl.Program(context, file.read_text())
    return program.build(["-w", "-I", str(file.parent)], cache_dir=False)


def run_original(
    context: Any, kernel: Kernel, arguments: dict[str, Array | str]
) -> dict[str, Array]:
    """The final contents of the buffers and images, from the driver's own images."""
    built, queue = cl.Kernel(original(context, kernel.file), kernel.name), cl.CommandQueue(context)
    flags, held = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, {}
    for index, (name, value) in enumerate(arguments.items()):
        kind = kernel.parameters[name]
        if isinstance(value, str):
            built.set_arg(index, cl.LocalMemory(16 * int(value.removeprefix("local:"))))
            continue
        if kind.startswith("image"):
            order = cl.channel_order.R if value.ndim == 2 else cl.channel_order.RGBA
            texel = cl.ImageFormat(order, cl.channel_type.FLOAT)
            held[name] = (
                cl.create_image(context, flags, texel, (WIDTH, HEIGHT), None, value),
                value,
            )
        elif kind.startswith("*"):
            held[name] = (cl.Buffer(context, flags, hostbuf=value), value)
        built.set_arg(index, held[name][0] if name in held else value.tobytes())
    launch, results = LAUNCHES[kernel.name], {}
    cl.enqueue_nd_range_kernel(queue, built, launch.grid, launch.group)
    for name, (memory, before) in held.items():
        results[name] = np.empty_like(before)
        region = {"origin": (0, 0), "region": (WIDTH, HEIGHT)}
        cl.enqueue_copy(
            queue, results[name], memory, **region if isinstance(memory, cl.Image) else {}
        )
    return results


def agree(found: Array | str, expected: Array) -> bool:
    return bool(np.allclose(found, expected, rtol=1e-4, atol=1e-4, equal_nan=True))


def main() -> int:
    parser = option_parser(__doc__)
    parser.add_argument("--builder", default="Oclgrind", help="the platform that only builds")
    parser.add_argument("--stages", default="translate,differentiate,launch")
    options = parser.parse_args()
    warnings.simplefilter("ignore", cl.CompilerWarning)
    folder = options.cache.resolve() / "darktable"
    (folder / "builds").mkdir(parents=True, exist_ok=True)
    runner = Runner(options, folder)
    files = sorted(unpack_debian("darktable", folder).glob("usr/share/darktable/kernels/*.cl"))
    named = {f"{file.stem}/{it.name}": it for file in files for it in runner.kernels(file)}
    kernels = {name: it for name, it in named.items() if re.search(options.only, name)}
    failures = 0
    if "translate" in options.stages:
        print(f"files, with {len(kernels)} kernels:")
        chosen = {kernel.file.name: kernel.file for kernel in kernels.values()}
        failures += len(chosen) - judge_all(chosen, runner.translate, options.jobs)["built"]
    if "differentiate" in options.stages:
        print("derivatives:")
        tally = judge_all(kernels, runner.differentiate, options.jobs)
        share = tally["built"] / max(len(kernels) - tally[NO_PATH], 1)
        failures += tally["failed"] + (tally["refused"] > 0 and share < REQUIRED_SHARE)
    if "launch" in options.stages:
        print("launches:")
        launched = {name: it for name, it in kernels.items() if it.name in LAUNCHES}
        failures += len(launched) - judge_all(launched, runner.launch, options.jobs)["passed"]
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
