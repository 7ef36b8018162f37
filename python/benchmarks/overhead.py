"""Times cached calls of a tiny kernel on the `cpu` device, beside a bare launch of it."""

import argparse
import statistics
import timeit
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

import kerngrad
from kerngrad._native import Queue
from kerngrad._spec import VALUE, Spec

BARE, BARE_REVERSE = "a bare launch", "a bare launch of the derivative"
PULLBACK = "NumPy, a pullback"
ITEMS = 64
SOURCE = """
kernel void scale(global const float* x, float a, global float* y) {
  size_t i = get_global_id(0);
  y[i] = a * x[i];
}"""

scale = kerngrad.function(SOURCE, inputs=["x", "a"], outputs={"y": "x"}, global_size="x")


def measure(repeats: int, calls: int) -> dict[str, float]:
    """Gives the median seconds of each kind of call."""
    x, y = np.ones((2, ITEMS), np.float32)
    _, pullback = scale.vjp(x, 2.0)
    bare = partial(bare_launch, Queue.host(), x.ctypes.data, y.ctypes.data)
    jobs: dict[str, Callable[[], object]] = {
        BARE: bare(),
        "NumPy": lambda: scale(x, 2.0),
        "NumPy, with `out`": lambda: scale(x, 2.0, out=y),
        BARE_REVERSE: bare(x.ctypes.data),
        PULLBACK: lambda: pullback(y),
    }
    for job in jobs.values():
        job()
    # In turns, so that a change of the machine's load meets them all.
    rounds = [[timeit.timeit(job, number=calls) for job in jobs.values()] for _ in range(repeats)]
    medians = map(statistics.median, zip(*rounds, strict=True))
    return {label: seconds / calls for label, seconds in zip(jobs, medians, strict=True)}


def bare_launch(queue: Queue, x: int, result: int, *seed: int) -> Callable[[], object]:
    """Gives the native launch on known addresses, with nothing to look up, check or allocate."""
    bound = scale._bind((Spec((ITEMS,), "float32"), VALUE))
    operation = bound.operation("vjp", (0,), (0,)) if seed else bound.operation("primal")
    return partial(operation.native.run, queue, [x, 2.0, *seed], [result])


def excess(times: Mapping[str, float], label: str) -> float:
    """Gives the seconds that a call takes over the bare launch of the same kernel."""
    return times[label] - times[BARE_REVERSE if label in (BARE_REVERSE, PULLBACK) else BARE]


def main() -> None:
    """Prints a Markdown table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=21, help="runs for each median")
    parser.add_argument("--calls", type=int, default=1000, help="calls in each run")
    options = parser.parse_args()
    times = measure(options.repeats, options.calls)
    print("| a cached call | µs | over a bare launch, µs |\n|---|--:|--:|")
    for label, seconds in times.items():
        print(f"| {label} | {seconds * 1e6:.1f} | {excess(times, label) * 1e6:.1f} |")


if __name__ == "__main__":
    main()
