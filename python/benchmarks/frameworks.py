"""Times each workload's backward pass beside the same mathematics in JAX and PyTorch.

It prints Markdown tables, and fails if the gradients disagree. docs/performance.md has the method.
"""

import argparse
import os
import platform
import statistics
import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import cached_calls
import in_jax
import in_torch
import jax
import numpy as np
import torch
from overhead import BARE
from timing import Job
from workloads import SIZES, WORKLOADS, Maker, difference

TOLERANCE = 1e-3
"""Of a gradient's largest entry. Each side sums up to 131,072 floats in its own order."""


def main() -> int:
    """Runs the command, and gives its exit status."""
    # JAX would otherwise take most of the GPU's memory from PyTorch.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    options = _options()
    print(_title(options), end="\n\n")
    compiled = "`torch.compile`" if options.backend == "inductor" else f"`{options.backend}`"
    _print_head(
        ["kernel", "kerngrad in JAX, ms", "`jax.jit`, ms", "JAX ÷ kerngrad"]
        + ["kerngrad in PyTorch, ms", f"{compiled}, ms", "PyTorch ÷ kerngrad", "difference"]
    )
    gains, wrong = [], []
    for name in options.workloads or WORKLOADS:
        try:
            times, distance = _measure(name, options)
        except Exception:  # Such as a full device, which need not cost the other rows.
            traceback.print_exc()
            wrong.append(name)
            continue
        gains.append((times[1] / times[0], times[3] / times[2]))
        ms = [f"{it * 1e3:.3f}" for it in times]
        in_each = [*ms[:2], f"{gains[-1][0]:.2f}x", *ms[2:], f"{gains[-1][1]:.2f}x"]
        _print_row([f"`{name}`", *in_each, f"{distance:.0e}"])
        if not distance <= TOLERANCE:
            wrong.append(name)
    if not wrong:
        means = [f"{statistics.geometric_mean(it):.2f}x" for it in zip(*gains, strict=True)]
        _print_row(["**geometric mean**", "", "", means[0], "", "", means[1], ""])

    print()
    _print_head(["a cached call", "µs", "over a bare launch, µs"])
    calls = cached_calls.measure(options.device, options.repeats, options.calls)
    for label, seconds in calls.items():
        extra = seconds - calls[BARE]
        _print_row([label, f"{seconds * 1e6:.1f}", f"{extra * 1e6:.1f}"])
    if wrong:
        print(f"error: the gradients fail or disagree for {', '.join(wrong)}", file=sys.stderr)
    return bool(wrong)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="NAME", help="default: all eight")
    parser.add_argument("--device", choices=["cpu", "cuda"], help="default: cuda if there is one")
    parser.add_argument("--size", choices=SIZES, help="default: the device's")
    parser.add_argument("--repeats", type=_positive, default=21, help="runs for each median")
    parser.add_argument("--calls", type=_positive, default=500, help="cached calls in each run")
    parser.add_argument("--backend", default="inductor", help="of torch.compile")
    options = parser.parse_args()
    for name in set(options.workloads) - set(WORKLOADS):
        parser.error(f"there is no workload `{name}`; choose from {', '.join(WORKLOADS)}")
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU; use `--device cpu`")
    options.device = options.device or ("cuda" if torch.cuda.is_available() else "cpu")
    try:
        jax.devices(options.device)
    except RuntimeError:
        parser.error("JAX finds no GPU; install `jax[cuda13]`, or use `--device cpu`")
    options.size = options.size or ("gpu" if options.device == "cuda" else "cpu")
    return options


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def _title(options: argparse.Namespace) -> str:
    processor = f"{platform.machine()}, {os.cpu_count()} processors"
    name = torch.cuda.get_device_name() if options.device == "cuda" else processor
    versions = f"JAX {jax.__version__}, PyTorch {torch.__version__}"
    return f"**{options.device}: {name}.** {versions}, at the `{options.size}` size."


def _measure(name: str, options: argparse.Namespace) -> tuple[list[float], float]:
    """The four times in the table's order, and how far any gradient is from JAX's own."""
    make = Maker(options.size)
    problem = WORKLOADS[name](make)
    seed = make.uniform(-1, 1, *problem.output[1])
    builders: list[Callable[..., Job]] = [
        in_jax.kernel_job,
        in_jax.formula_job,
        in_torch.kernel_job,
        partial(in_torch.formula_job, backend=options.backend),
    ]
    times, gradients = [], []
    for build in builders:
        job = build(name, problem, seed, options.device)
        times.append(job.median_seconds(options.repeats))
        gradients.append(job.to_host(job.start()))
        del job
        torch.cuda.empty_cache()
    return times, float(np.max([difference(it, gradients[1]) for it in gradients]))


def _print_head(titles: Sequence[str]) -> None:
    _print_row(titles)
    print("|---|" + "--:|" * (len(titles) - 1))


def _print_row(cells: Iterable[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    sys.exit(main())
