"""Full-waveform inversion: finds the speed of sound inside a body from what is heard around it.

The scan is a recording of hundreds of time steps. Its gradient replays them from checkpoints,
within a memory budget that is a fraction of their history.
"""

import argparse
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from tqdm import tqdm

import kerngrad

Array = NDArray[Any]

KERNELS = Path(__file__).with_suffix(".cl")
WATER = 1500.0  # m/s
COURANT = 0.5  # The cells that sound in water crosses in a step.
RING = 0.76  # The radius of the transducers' ring, in a square from -1 to 1.
SHOTS, RECEIVERS = 6, 64
# Speed in m/s, centre, radii.
TISSUES = [
    (1470, (0.0, 0.0), (0.62, 0.54)),
    (1530, (0.0, 0.0), (0.52, 0.44)),
    (1590, (-0.22, 0.12), (0.13, 0.19)),
    (1440, (0.2, -0.14), (0.17, 0.11)),
    (1590, (0.2, 0.2), (0.07, 0.07)),
    (1590, (-0.1, -0.27), (0.05, 0.05)),
]

wave = kerngrad.function(
    KERNELS,
    "wave",
    inputs=["u", "prev", "c"],
    outputs={"next": "u"},
    fixed={"nx": lambda u: u.shape[1], "ny": lambda u: u.shape[0]},
    global_size=lambda u: u.shape[::-1],
)
drive = kerngrad.function(
    KERNELS,
    "drive",
    inputs=["next", "u", "damping", "sources", "pulse"],
    outputs={"new_u": "u", "new_prev": "u"},
    global_size="u",
)
listen = kerngrad.function(
    KERNELS,
    "listen",
    inputs=["u", "receivers", "traces", "row"],
    outputs={"traces": "traces"},
    global_size="receivers",
)


@kerngrad.recording(memory_budget=32 << 20)
def scan(c: Any, damping: Any, sources: Any, receivers: Any, steps: int) -> Any:
    """Gives what the receivers hear. `c` is the square of the cells crossed in a step."""
    u, prev = kerngrad.zeros(c.shape), kerngrad.zeros(c.shape)
    traces = kerngrad.zeros((steps // 4, *receivers.shape))
    for step in range(steps):
        phase = (step - 26) / 7
        ricker = (1 - 2 * phase**2) * float(np.exp(-(phase**2)))
        u, prev = drive(wave(u, prev, c), u, damping, sources, ricker)
        if step % 4 == 3:
            traces = listen(u, receivers, traces, step // 4)
    return traces


class Scanner:
    """A ring of transducers in water. The shots lie one below another in one tall grid."""

    def __init__(self, side: int) -> None:
        self.side, self.steps = side, 4 * side
        self.x, self.y = np.meshgrid(*2 * [np.linspace(-1, 1, side)])
        depth = np.maximum(np.maximum(abs(self.x), abs(self.y)) - RING - 0.02, 0) / (1 - RING)
        damping = np.pad((1 - 0.2 * depth**2)[2:-2, 2:-2], 2)  # Its rim of zeros parts the shots.
        grids = side * side * np.arange(SHOTS)
        sources = np.zeros((SHOTS * side, side), np.float32)
        sources.flat[grids + self.ring(SHOTS)] = 1
        receivers = (grids[:, None] + self.ring(RECEIVERS)).astype(np.int32)
        self.setup = (self.tiled(damping), sources, receivers, self.steps)

    def ring(self, count: int) -> Array:
        """Gives the cells of so many transducers."""
        places = np.exp(2j * np.pi * np.arange(count) / count) * RING
        x, y = np.rint((np.array([places.real, places.imag]) + 1) / 2 * (self.side - 1))
        return np.array(y * self.side + x, int)

    def tiled(self, field: Array) -> Array:
        """Repeats a field for each shot."""
        return np.tile(field.astype(np.float32), (SHOTS, 1))

    def arguments(self, speed: Array) -> tuple[Any, ...]:
        """Gives what `scan` takes for a body."""
        return self.tiled((COURANT * speed / WATER) ** 2), *self.setup

    def phantom(self) -> Array:
        """Gives the speed in a body made of `TISSUES`."""
        speed = np.full(self.x.shape, WATER)
        for tissue, (x, y), (a, b) in TISSUES:
            inside = (1 - np.hypot((self.x - x) / a, (self.y - y) / b)) * min(a, b) * self.side / 2
            speed += (tissue - speed) * np.clip(inside + 0.5, 0, 1)
        return speed


def invert(scanner: Scanner, heard: Array, iterations: int) -> tuple[Array, list[float]]:
    """Starts from water, and gives the speed that L-BFGS finds and the misfits on its way."""
    speed = np.full(scanner.x.shape, WATER)
    unknown = np.hypot(scanner.x, scanner.y) < 0.9 * RING
    misfits: list[float] = []

    def misfit(values: Array) -> tuple[float, Array]:
        speed[unknown] = values
        traces, pullback = scan.vjp(*scanner.arguments(speed), wrt=["c"])
        residual = traces - heard
        (by_c,) = pullback(2 * residual)
        by_speed = by_c.reshape(SHOTS, *speed.shape).sum(0) * 2 * speed * (COURANT / WATER) ** 2
        misfits.append(float(np.square(residual).sum(dtype=float)))
        return misfits[-1], by_speed[unknown]

    with tqdm(total=iterations, unit="iteration") as progress:
        speed[unknown] = minimize(
            misfit,
            speed[unknown],
            jac=True,
            method="L-BFGS-B",
            bounds=[(1300, 1700)] * unknown.sum(),  # Faster sound would make the steps unstable.
            callback=lambda _: progress.update(),
            options={"maxiter": iterations, "gtol": 0, "ftol": 0},
        ).x
    return speed, misfits


def draw(scanner: Scanner, truth: Array, found: Array, misfits: list[float], path: Path) -> None:
    """Saves the body, what was found of it, and the fall of the misfit."""
    figure, (left, middle, right) = plt.subplots(1, 3, figsize=(9.6, 2.9), layout="constrained")
    for panel, speed, title in (left, truth, "the body"), (middle, found, "found from its echoes"):
        image = panel.imshow(speed, cmap="RdBu_r", vmin=1400, vmax=1600, origin="lower")
        for count, style in (RECEIVERS, "k."), (SHOTS, "C1*"):
            y, x = np.divmod(scanner.ring(count), scanner.side)
            panel.plot(x, y, style, markersize=2 if count == RECEIVERS else 9)
        panel.set(title=title, xticks=[], yticks=[])
    figure.colorbar(image, label="speed of sound, m/s", ticks=[1400, 1500, 1600])
    right.semilogy(np.array(misfits) / misfits[0])
    right.set(title="misfit", xlabel=f"gradients, each through {scanner.steps} steps")
    figure.savefig(path, dpi=90)


def main() -> None:
    """Scans a phantom, inverts the scan, prints how close the result is, and draws it."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=96, help="of the grid, in cells")
    parser.add_argument("--iterations", type=int, default=40)
    parser.add_argument("--out", type=Path, default="inversion.png", help="the picture")
    options = parser.parse_args()

    scanner = Scanner(options.side)
    truth = scanner.phantom()
    found, misfits = invert(scanner, scan(*scanner.arguments(truth)), options.iterations)
    print(f"misfit left: {min(misfits) / misfits[0]:.3%}")
    print(f"speed error: {np.linalg.norm(found - truth) / np.linalg.norm(truth - WATER):.1%}")
    draw(scanner, truth, found, misfits, options.out)
    print(f"saved {options.out}")


if __name__ == "__main__":
    main()
