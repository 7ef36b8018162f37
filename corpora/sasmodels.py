#!/usr/bin/env python3
"""Runs `kerngrad check` on the `Iq` kernel of each sasmodels model, and prints the tally.

Exits with 1 if more than four models are refused, or if any other does not pass.
"""

import argparse
import importlib
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from common import Array, Verdict, check, judge_all, option_parser, save_arguments

VERSION = "1.1.0"
MOST_REFUSED = 4
# Scattering vectors in inverse ångströms, from the Guinier region to the first minima.
Q = np.array([0.0031, 0.017, 0.053, 0.12])


def load_package(cache: Path) -> SimpleNamespace:
    packages = cache / "packages"
    if not packages.exists():
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--target"]
        subprocess.run([*install, packages, f"sasmodels=={VERSION}"], check=True)
    # First on the path, since this script has the package's name.
    sys.path.insert(0, str(packages))
    names = ("core", "details", "generate")
    return SimpleNamespace(**{name: importlib.import_module(f"sasmodels.{name}") for name in names})


def parameter_values(info: Any) -> list[float]:
    """The model's defaults, each moved a little so that no two coincide and none is special."""
    random = np.random.default_rng(0)
    values = []
    for parameter in info.parameters.call_parameters:
        value, (lowest, highest) = float(parameter.default), parameter.limits
        moved = value * random.uniform(0.95, 0.99)
        is_fixed = parameter.is_control or parameter.choices or not lowest <= moved <= highest
        values.append(value if is_fixed else moved)
    return values


def arguments(package: SimpleNamespace, info: Any) -> dict[str, Array | str]:
    """One launch without dispersity, with its tables as sasmodels builds them."""
    mesh = [(value, [value], [1.0]) for value in parameter_values(info)]
    kernel = SimpleNamespace(info=info, dtype=np.dtype(np.float64))
    details, values, _ = package.details.make_kernel_args(kernel, mesh)
    return {
        "nq": str(len(Q)),
        "pd_start": "0",
        "pd_stop": str(details.num_eval),
        "details": details.buffer,
        "values": values,
        "q": Q,
        "result": np.zeros(2 * len(Q) + 4),
        "cutoff": "0",
        "radius_effective_mode": "1" if info.radius_effective_modes else "0",
    }


def judge(options: argparse.Namespace, package: SimpleNamespace, info: Any) -> Verdict:
    folder = options.cache / "sasmodels" / info.id
    folder.mkdir(exist_ok=True)
    if options.points:
        package.generate.set_integration_size(info, options.points)
    source = package.generate.make_source(info)["opencl"]
    (folder / "model.cl").write_text(package.generate.convert_type(source, package.generate.F64))
    words = [str(folder / "model.cl"), "--kernel", package.generate.kernel_name(info, "Iq")]
    words += ["--global", str(len(Q)), "--wrt", "values,q", "--of", "result"]
    words += save_arguments(folder, arguments(package, info))
    return check(options, words, folder / "check.log", needed=["values", "q"])


def main() -> int:
    parser = option_parser(__doc__)
    parser.add_argument("--points", type=int, choices=[20, 76, 150], help="of each quadrature")
    options = parser.parse_args()
    package = load_package(options.cache.resolve() / "sasmodels")
    names = [name for name in package.core.list_models("c") if re.search(options.only, name)]
    models = {name: package.core.load_model_info(name) for name in names}
    tally = judge_all(models, lambda info: judge(options, package, info), options.jobs)
    unexplained = len(models) - tally["passed"] - tally["refused"]
    return int(unexplained > 0 or tally["refused"] > MOST_REFUSED)


if __name__ == "__main__":
    sys.exit(main())
