"""The first eight workloads of `crates/bench`, at its sizes, as functions with their data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import kerngrad

KERNELS = Path(__file__).parents[2] / "crates/bench/workloads"
SIZES = ("check", "cpu", "gpu")
OPAQUE = 1e-3
"""A ray of `composite` stops once less than this gets through."""


@dataclass
class Problem:
    """A kernel's arguments, by the names of its parameters, and its launch."""

    wrt: dict[str, NDArray[np.float32]]
    output: tuple[str, tuple[int, ...]]
    global_size: tuple[int, ...]
    local_size: tuple[int, ...]
    indices: dict[str, NDArray[np.int32]] = field(default_factory=dict)
    constants: dict[str, Any] = field(default_factory=dict)
    """What the formulas take as well."""
    extents: dict[str, int] = field(default_factory=dict)
    """What the formulas know from the shapes."""

    def function(self, name: str) -> kerngrad.Function:
        """The kernel as a function of `wrt`, then `indices`."""
        return kerngrad.function(
            KERNELS / f"{name}.cl",
            inputs=[*self.wrt, *self.indices],
            outputs=dict([self.output]),
            global_size=self.global_size,
            local_size=self.local_size,
            fixed=self.constants | self.extents,
        )


class Maker:
    """Sizes and random data."""

    def __init__(self, size: str) -> None:
        self.size = SIZES.index(size)
        self.random = np.random.default_rng(0)

    def pick(self, *sizes: int) -> int:
        """The one of three that belongs to this size."""
        return sizes[self.size]

    def uniform(self, low: float, high: float, *shape: int) -> NDArray[np.float32]:
        """Random floats."""
        return np.float32(low) + np.float32(high - low) * self.random.random(shape, np.float32)


def _black_scholes(make: Maker) -> Problem:
    n = make.pick(256, 1 << 22, 1 << 26)
    prices = {name: make.uniform(20, 40, n) for name in ("spot", "strike")}
    wrt, market = prices | {"years": make.uniform(0.5, 3, n)}, {"rate": 0.02, "vol": 0.3}
    return Problem(wrt, ("price", (n,)), (n,), (256,), constants=market, extents={"n": n})


def _wave(make: Maker) -> Problem:
    n = make.pick(32, 2048, 8192)
    fields = {name: make.uniform(-1, 1, n, n) for name in ("u", "prev")}
    wrt = fields | {"c": make.uniform(0.1, 0.3, n, n)}
    return Problem(wrt, ("next", (n, n)), (n, n), (32, 8), extents={"nx": n, "ny": n})


def _nbody(make: Maker) -> Problem:
    n = make.pick(256, 4096, 1 << 17)
    wrt, constants = {"body": make.uniform(0.1, 2, n, 4)}, {"softening": 0.05}
    return Problem(wrt, ("acc", (n, 3)), (n,), (128,), constants=constants, extents={"n": n})


def _matmul(make: Maker) -> Problem:
    n = make.pick(32, 512, 2048)
    wrt = {name: make.uniform(-1, 1, n, n) for name in ("a", "b")}
    return Problem(wrt, ("c", (n, n)), (n, n), (16, 16), extents={"n": n})


def _layernorm(make: Maker) -> Problem:
    rows, width = make.pick(4, 4096, 65536), make.pick(256, 1024, 1024)
    wrt = {
        "x": make.uniform(-1, 1, rows, width),
        "gain": make.uniform(0.5, 1.5, width),
        "bias": make.uniform(-1, 1, width),
    }
    return Problem(wrt, ("y", (rows, width)), (rows * 128,), (128,), extents={"width": width})


def _duffing(make: Maker) -> Problem:
    n, steps = make.pick(128, 1 << 14, 1 << 20), make.pick(70, 1000, 1000)
    start = {name: make.uniform(-1, 1, n) for name in ("x0", "v0")}
    wrt = start | {"stiffness": make.uniform(0.5, 2, n)}
    return Problem(wrt, ("x1", (n,)), (n,), (128,), constants={"dt": 0.01, "steps": steps})


def _composite(make: Maker) -> Problem:
    rays, samples = make.pick(128, 1 << 15, 1 << 19), make.pick(16, 128, 128)
    density, spacing, depth = make.uniform(0, 2, samples, rays), 7.5 / samples, np.zeros(rays)
    # No ray comes so near to the limit that rounding decides where it stops.
    for row in density:
        row[np.abs(depth + row * spacing + np.log(OPAQUE)) < 1e-4] += 3e-4 / spacing
        depth += row * spacing
    wrt = {"density": density, "colour": make.uniform(0, 1, samples, rays)}
    constants, extents = {"spacing": spacing}, {"samples": samples}
    return Problem(wrt, ("pixel", (rays,)), (rays,), (128,), constants=constants, extents=extents)


def _spmv(make: Maker) -> Problem:
    n = make.pick(128, 1 << 19, 1 << 22)
    row_start = np.concatenate([[0], make.random.integers(4, 13, n).cumsum()]).astype(np.int32)
    row = rows_of_entries(row_start)
    column = ((row + make.random.integers(-2000, 2000, row.size)) % n).astype(np.int32)
    wrt = {"value": make.uniform(-1, 1, row.size), "x": make.uniform(-1, 1, n)}
    return Problem(wrt, ("y", (n,)), (n,), (128,), {"row_start": row_start, "column": column})


def rows_of_entries(row_start: NDArray[np.int32]) -> NDArray[np.int32]:
    """The row of each entry of a matrix in compressed rows."""
    return np.repeat(np.arange(row_start.size - 1, dtype=np.int32), np.diff(row_start))


def formula_indices(problem: Problem) -> list[NDArray[np.int32]]:
    """The indices as array code wants them, so that expanding the rows is not in its time."""
    indices = problem.indices.items()
    return [rows_of_entries(it) if name == "row_start" else it for name, it in indices]


def difference(found: Sequence[Any], due: Sequence[Any]) -> float:
    """The greatest difference within a gradient, relative to its largest entry. NaN stays NaN."""
    pairs = zip(found, due, strict=True)
    return float(np.max([np.abs(one - other).max() / np.abs(other).max() for one, other in pairs]))


WORKLOADS: dict[str, Callable[[Maker], Problem]] = {
    "black_scholes": _black_scholes,
    "wave": _wave,
    "nbody": _nbody,
    "matmul": _matmul,
    "layernorm": _layernorm,
    "duffing": _duffing,
    "composite": _composite,
    "spmv": _spmv,
}
