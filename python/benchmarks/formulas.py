"""The mathematics that reads the same in both frameworks. `xp` is `jax.numpy` or `torch`."""

from collections.abc import Callable
from typing import Any

from workloads import OPAQUE

BODIES_AT_A_TIME = 2048
"""All the pairs of `nbody` at once would not fit in a GPU's memory."""


def call_price(
    xp: Any, cdf: Callable[[Any], Any], spot: Any, strike: Any, years: Any, rate: float, vol: float
) -> Any:
    """Black and Scholes's formula."""
    spread = vol * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + (rate + 0.5 * vol * vol) * years) / spread
    return spot * cdf(d1) - strike * xp.exp(-rate * years) * cdf(d1 - spread)


def wave_interior(u: Any, prev: Any, c: Any) -> Any:
    """The next field, without its border of two."""
    rows, columns = u.shape

    def shifted(field: Any, dy: int = 0, dx: int = 0) -> Any:
        return field[2 + dy : rows - 2 + dy, 2 + dx : columns - 2 + dx]

    def ring(r: int) -> Any:
        return shifted(u, 0, -r) + shifted(u, 0, r) + shifted(u, -r) + shifted(u, r)

    laplacian = -5 * shifted(u) + 4 / 3 * ring(1) - 1 / 12 * ring(2)
    return 2 * shifted(u) - shifted(prev) + shifted(c) * laplacian


def attraction(xp: Any, some: Any, body: Any, softening: float) -> Any:
    """The acceleration of some of the bodies by all."""
    dx, dy, dz = [body[None, :, axis] - some[:, None, axis] for axis in range(3)]
    inverse = (dx * dx + dy * dy + dz * dz + softening) ** -0.5
    pull = body[None, :, 3] * inverse * inverse * inverse
    return xp.stack([(pull * it).sum(1) for it in (dx, dy, dz)], 1)


def duffing_step(x: Any, v: Any, stiffness: Any, dt: float) -> tuple[Any, Any]:
    """The position and velocity one step later."""
    v = v - dt * (stiffness * x + x * x * x + 0.1 * v)
    return x + dt * v, v


def composite(xp: Any, density: Any, colour: Any, spacing: float) -> Any:
    """Each ray's colour, from the samples that it reaches."""
    depth = density * spacing
    through = xp.exp(depth - xp.cumsum(depth, 0))
    return xp.where(through < OPAQUE, 0.0, through * (1 - xp.exp(-depth)) * colour).sum(0)
