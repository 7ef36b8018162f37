"""Option Greeks from a Monte Carlo kernel, against the closed form.

One reverse launch gives delta, vega, rho and theta of every option, and a product with the
Hessian gives gamma.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr
from tqdm import trange

import kerngrad

Array = NDArray[np.floating]

STRIKE, DATES, PATHS = 100.0, 52, 8192
SPOTS = np.linspace(80, 125, 16)
MARKET = {"volatility": 0.3, "rate": 0.05, "maturity": 1.0}
NAMES = ["price", "delta", "vega", "rho", "theta", "gamma"]

asian_call = kerngrad.function(
    Path(__file__).with_suffix(".cl"),
    inputs=["spot", *MARKET, "seed"],
    outputs={"payoff": lambda spot: (spot.size, PATHS)},
    fixed={"strike": STRIKE, "dates": DATES},
    global_size=lambda spot: (PATHS, spot.size),
    local_size=(256, 1),
)


def simulate(seed: int) -> Array:
    """Estimates each of `NAMES` at each of `SPOTS`, from one batch of paths."""
    market = [np.full(SPOTS.shape, value, np.float32) for value in (SPOTS, *MARKET.values())]
    payoff, pullback = asian_call.vjp(*market, seed)
    mean = np.full_like(payoff, 1 / PATHS)
    delta, vega, rho, by_maturity = pullback(mean)
    # The options are independent, so the Hessian by their spots is diagonal.
    (gamma,) = asian_call.hvp((*market, seed), mean, {"spot": np.ones_like(delta)})
    return np.array([payoff.mean(axis=1), delta, vega, rho, -by_maturity, gamma])


def closed_form(spots: Array) -> Array:
    """Gives each of `NAMES` exactly: the geometric mean of a path is log-normal."""
    sigma, rate, time = MARKET.values()
    a, b = (DATES + 1) / (2 * DATES), (DATES + 1) * (2 * DATES + 1) / (6 * DATES**2)
    growth, spread = a * (rate - sigma**2 / 2) + b * sigma**2 / 2, sigma * np.sqrt(b * time)
    forward, discount = spots * np.exp(growth * time), np.exp(-rate * time)
    d = np.log(forward / STRIKE) / spread + spread / 2

    price = discount * (forward * ndtr(d) - STRIKE * ndtr(d - spread))
    by_log_forward = discount * forward * ndtr(d)
    by_spread = discount * forward * np.exp(-(d**2) / 2) / np.sqrt(2 * np.pi)
    vega = by_log_forward * (b - a) * sigma * time + by_spread * spread / sigma
    rho = time * (a * by_log_forward - price)
    theta = rate * price - by_log_forward * growth - by_spread * spread / (2 * time)
    gamma = by_spread / (spots**2 * spread)
    return np.array([price, by_log_forward / spots, vega, rho, theta, gamma])


def draw(estimates: Array, errors: Array, path: Path) -> None:
    """Saves a panel for each of `NAMES`."""
    figure, panels = plt.subplots(2, 3, figsize=(10, 5.5), sharex=True, layout="constrained")
    spots = np.linspace(SPOTS[0], SPOTS[-1], 200)
    rows = zip(panels.flat, NAMES, closed_form(spots), estimates, errors, strict=True)
    for panel, name, exact, estimate, error in rows:
        panel.plot(spots, exact, color="0.6", label="closed form")
        panel.errorbar(SPOTS, estimate, 2 * error, fmt=".", label="kernel, ± 2 standard errors")
        panel.set_title(name)
    panels[0, 0].legend()
    figure.supxlabel(f"spot price, for an Asian call struck at {STRIKE:g}")
    figure.savefig(path)


def main() -> None:
    """Simulates, prints how far each Greek is from the closed form, and draws them."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=128, help=f"of {PATHS} paths an option")
    parser.add_argument("--out", type=Path, default="greeks.png", help="the picture")
    options = parser.parse_args()

    batches = np.array([simulate(seed) for seed in trange(options.batches, unit="batch")])
    estimates = batches.mean(axis=0)
    errors = batches.std(axis=0, ddof=1) / np.sqrt(len(batches))
    for name, estimate, exact in zip(NAMES, estimates, closed_form(SPOTS), strict=True):
        print(f"{name} error: {np.linalg.norm(estimate - exact) / np.linalg.norm(exact):.3%}")
    draw(estimates, errors, options.out)
    print(f"saved {options.out}")


if __name__ == "__main__":
    main()
