"""What a check and an error estimate find."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._bound import Indices, Slots
from ._call import Call
from ._errors import usage
from ._operation import Operation
from ._single import Single
from ._spec import is_struct


@dataclass(frozen=True, repr=False)
class Check:
    """The outcome of `Function.check`. It is true if the derivative has passed."""

    passed: bool
    report: str
    """What `kerngrad check` prints."""

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.report


@dataclass(frozen=True, repr=False, eq=False)
class ErrorEstimate:
    """The outcome of `Function.error_estimate`."""

    bounds: dict[str, NDArray[np.float64]]
    """For each output, a first-order bound on the rounding error of each of its floats."""
    report: str
    """The lines and variables that contribute most, as `kerngrad run --mode error` prints them."""
    details: dict[str, Any]
    """The same as data, in the format of that command's `--json`."""

    def __repr__(self) -> str:
        return self.report


MODES = {
    "reverse": "vjp",
    "forward": "jvp",
    "split": "split",
    "hvp": "hvp",
    "jacobian": "jacobian",
    "hessian": "hessian",
}
"""The command's name of each kind of derivative."""


def kind_of(mode: str) -> str:
    """Refuses an unknown mode."""
    if mode not in MODES:
        raise usage(f"there is no mode {mode!r}", f"choose one of {', '.join(map(repr, MODES))}")
    return MODES[mode]


def check(call: Call, bound: Single, mode: str, wrt: Indices, of: Indices) -> Check:
    """Compares a derivative with finite differences."""
    kind_of(mode)
    bound.check_variables(wrt, of)
    launch, options = bound.launch, bound.options
    lists = {
        "global": launch.global_size,
        "local": launch.local_size or (),
        "wrt": bound.kernel.input_keys(wrt).values(),
        "of": bound.kernel.output_keys(of).values(),
        "mode": [mode],
        "memory-budget": [] if options.memory_budget is None else [options.memory_budget],
    }
    flags = [f"--{flag}={','.join(map(str, words))}" for flag, words in lists.items() if words]
    flags += ["--deterministic"] * options.deterministic

    def write(operation: Operation, inputs: Slots) -> None:
        operation.script.check(bound.on_scratch(operation.script, inputs, wrt), flags)

    passed, lines = call.outcome(bound.cached(("check", *flags), write))
    return Check(passed, "\n".join(lines))


def estimate(call: Call, bound: Single, inexact: Indices, of: Indices) -> ErrorEstimate:
    """Bounds the rounding errors of `of`."""
    kernel = bound.kernel

    def write(operation: Operation, inputs: Slots) -> None:
        operation.script.bound_errors(
            bound.on_scratch(operation.script, inputs, inexact),
            list(kernel.input_keys(inexact).values()),
            list(kernel.output_keys(of).values()),
        )

    found, report, details = call.outcome(bound.cached(("errors", inexact, of), write))
    bounds = {}
    for index, data in zip(of, found, strict=True):
        spec, flat = bound.outputs[index], np.frombuffer(data).copy()
        is_alike = flat.size == spec.size and not is_struct(spec.dtype)
        bounds[kernel.signature.outputs[index].name] = flat.reshape(spec.shape if is_alike else -1)
    return ErrorEstimate(bounds, report, json.loads(details))
