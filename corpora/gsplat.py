#!/usr/bin/env python3
"""Differentiates gsplat's forward kernels, and compares with their authors' backward kernels.

On a CUDA device the authors' kernels are built by nvcc with the authors' options. Elsewhere
kerngrad translates them. Exits with 1 if a gradient differs.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from common import Array, option_parser, save_arguments
from cuda_driver import Driver
from gsplat_launches import PROBLEMS, Launch, Problem

VERSION = "1.5.3"
GLM = "gsplat/cuda/csrc/third_party/glm/"
# Of the difference between two gradients, relative to the norm of the authors'.
TOLERANCE = 1e-3
REPEATS = 20
HOST_CODE = re.compile(
    r'^#include (<(ATen|c10)/.*>|"(?!Common)\w+\.h")$'
    r"|^(template <[^>]*>\n)?void launch_(?s:.*?)^}$"
    r"|^#define __INS__(?s:.*?)^#undef __INS__$",
    re.MULTILINE,
)

# Gives the buffers that the kernel writes, and its time in milliseconds.
Runner = Callable[[Launch], tuple[dict[str, Array], float]]


def unpack(folder: Path) -> None:
    """Leaves in the folder the headers, and the kernels' files without their host code."""
    with tempfile.TemporaryDirectory() as work:
        download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        subprocess.run([*download, "--dest", work, f"gsplat=={VERSION}"], check=True)
        with zipfile.ZipFile(next(Path(work).glob("*.whl"))) as wheel:
            for name in wheel.namelist():
                path, text = Path(name), partial(wheel.read, name)
                if name.startswith(f"{GLM}glm/"):
                    write(folder / name.removeprefix(GLM), text().decode(errors="replace"))
                elif path.name in ("Common.h", "Utils.cuh"):
                    write(folder / path.name, text().decode())
                elif path.suffix == ".cu":
                    device_code = HOST_CODE.sub("", text().decode())
                    write(folder / path.name, f"#define gpuAtomicAdd atomicAdd\n{device_code}")


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def build_ptx(options: argparse.Namespace, launch: Launch) -> str:
    """The authors' kernel as nvcc builds it, which is kept beside its source."""
    ptx: Path = options.sources / f"{launch.kernel.split('<')[0]}.ptx"
    if not ptx.exists():
        unit = ptx.with_suffix(".cu")
        instance = f"void* instance = (void*)&gsplat::{launch.kernel};"
        unit.write_text(f'#include "{launch.file}"\n{instance}\n')
        flags = ["-O3", "--use_fast_math", "--expt-relaxed-constexpr", "-arch=compute_80", "-w"]
        command = [options.nvcc, *flags, "-I", options.sources, "-ptx", unit, "-o", ptx]
        subprocess.run(command, check=True)
    return ptx.read_text()


def run_native(
    options: argparse.Namespace, driver: Driver, launch: Launch
) -> tuple[dict[str, Array], float]:
    ptx = build_ptx(options, launch)
    (entry,) = re.findall(r"\.entry (\w+)", ptx)
    return driver.run(ptx, entry, launch, REPEATS)


def run_translated(
    options: argparse.Namespace, launch: Launch, problem: Problem | None = None
) -> tuple[dict[str, Array], float]:
    """Runs the kernel or, given the problem, its reverse derivative."""
    with tempfile.TemporaryDirectory(dir=options.cache) as work:
        folder = Path(work)
        command = [str(options.tool), "run", str(options.sources / launch.file)]
        command += ["-I", str(options.sources), "--kernel", f"gsplat::{launch.kernel}"]
        command += ["--device", options.device, "--out", str(folder / "out")]
        sizes = [blocks * size for blocks, size in zip(launch.grid, launch.block, strict=True)]
        command += ["--global", ",".join(map(str, sizes))]
        command += ["--local", ",".join(map(str, launch.block))]
        command += ["--shared-bytes", str(launch.shared_bytes)] if launch.shared_bytes else []
        command += ["--time", str(1 if options.small else REPEATS)]
        spelled: dict[str, Array | str] = {
            name: "null" if value is None else value if value.ndim else str(value)
            for name, value in launch.arguments.items()
        }
        command += save_arguments(folder, spelled)
        if problem:
            command += ["--mode", "reverse", "--wrt", ",".join(problem.inputs)]
            command += ["--of", ",".join(problem.seeds)]
            for name, seed in problem.seeds.items():
                np.save(folder / f"seed_{name}.npy", seed)
                command += ["--seed", f"{name}={folder}/seed_{name}.npy"]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        results = {path.stem: np.load(path) for path in (folder / "out").iterdir()}
        return results, float(output.rsplit("median_ms=")[-1])


def compare(options: argparse.Namespace, run_authors: Runner, name: str, problem: Problem) -> bool:
    """Prints a row of the table, and says whether the gradients agree."""
    outputs, forward_ms = run_authors(problem.forward)
    theirs, their_ms = run_authors(problem.backward(outputs))
    ours, our_ms = run_translated(options, problem.forward, problem)

    def difference(of: str) -> float:
        due = theirs[f"v_{of}"].astype(np.float64)
        return float(np.linalg.norm(ours[f"d_{of}"] - due) / np.linalg.norm(due))

    worst = float(np.max([difference(of) for of in problem.inputs]))
    times = f"{forward_ms:.3f} | {their_ms:.3f} | {our_ms:.3f} | {our_ms / their_ms:.2f}"
    print(f"| {name} | {problem.size} | {worst:.1e} | {times} |", flush=True)
    return worst <= TOLERANCE


def main() -> int:
    parser = option_parser(__doc__)
    parser.add_argument("--device", help="as for kerngrad, in place of --platform")
    parser.add_argument("--sources", type=Path, help="where the sources are, or are to be put")
    parser.add_argument("--nvcc", default="nvcc")
    parser.add_argument("--small", action="store_true", help="sizes for a CPU")
    parser.add_argument("--prepare", action="store_true", help="only download and run nvcc")
    options = parser.parse_args()
    options.device = options.device or f"opencl:{options.platform}"
    options.sources = options.sources or options.cache / "gsplat"
    options.cache.mkdir(parents=True, exist_ok=True)
    if not (options.sources / "Utils.cuh").exists():
        unpack(options.sources)
    chosen = {name: make for name, make in PROBLEMS.items() if re.search(options.only, name)}
    if options.prepare:
        for problem in (make(True) for make in chosen.values()):
            for launch in (problem.forward, problem.backward(problem.forward.buffers())):
                build_ptx(options, launch)
        return 0
    run_authors: Runner = partial(run_translated, options)
    if options.device == "cuda":
        run_authors = partial(run_native, options, Driver())
    print("| kernel | size | difference | forward ms | backward ms | kerngrad ms | ratio |")
    print("|---|---|---|---|---|---|---|")
    agree = [compare(options, run_authors, n, make(options.small)) for n, make in chosen.items()]
    return int(not all(agree))


if __name__ == "__main__":
    sys.exit(main())
