"""Runs the output of `kerngrad diff` with PyOpenCL alone. `docs/plans.md` describes the format.

    kerngrad diff pendulum.cl -o d_pendulum.cl
    python run_plan.py d_pendulum.cl --plan d_pendulum.json --global 64 --local 16 \\
        --out results angle.npy length.npy height.npy dt.npy steps.npy d_height.npy \\
        d_angle.npy d_length.npy

There is one `.npy` file for each binding, in the plan's order: 0-d for a by-value scalar, and for
local memory any array of its size. With `--kernel` in place of `--plan`, one kernel is launched on
the files. Each array is saved to `--out` under its own name afterwards. PYOPENCL_CTX picks the
device.
"""

import argparse
import copy
import json
from collections import ChainMap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

Json = Any
Array = NDArray[Any]

FORMAT_VERSIONS = (1, 2)
LARGEST = 2**63 - 1


def divide(a: int, b: int) -> int:
    return 0 if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


OPERATORS: dict[str, Callable[[int, int], int]] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": divide,
    "rem": lambda a, b: 0 if b == 0 else a - b * divide(a, b),
    "min": min,
    "max": max,
    "eq": lambda a, b: int(a == b),
    "le": lambda a, b: int(a <= b),
    "and": lambda a, b: int(a != 0 and b != 0),
    "or": lambda a, b: int(a != 0 or b != 0),
}


class Host:
    """The names that a plan can see, and the queue that its steps go to."""

    def __init__(self, source: str, global_size: list[int], local_size: list[int], budget: int):
        self.context = cl.create_some_context(interactive=False)
        self.queue = cl.CommandQueue(self.context)
        program = cl.Program(self.context, source).build(["-w"])
        self.kernels = {kernel.function_name: kernel for kernel in program.all_kernels()}
        self.geometry = {"global_size": global_size, "local_size": local_size}
        self.limits = {
            "memory_budget": budget,
            "local_memory_limit": self.queue.device.local_mem_size,
        }
        self.named: ChainMap[str, Any] = ChainMap()
        self.sizes: ChainMap[str, int] = ChainMap()
        self.variables: ChainMap[str, int] = ChainMap()
        self.parts: dict[str, Json] = {}
        self.kept: list[tuple[Host, list[Json]]] = []

    def allocate(self, name: str, size: int) -> None:
        # A plan's buffers may be empty, and OpenCL's may not.
        self.named[name] = cl.Buffer(self.context, cl.mem_flags.READ_WRITE, max(size, 1))
        self.sizes[name] = size

    def bind(self, name: str, kind: str, array: Array) -> None:
        self.sizes[name] = array.nbytes
        if kind == "buffer":
            self.allocate(name, array.nbytes)
            if array.size:
                cl.enqueue_copy(self.queue, self.named[name], array)
        else:
            self.named[name] = cl.LocalMemory(array.nbytes) if kind == "local" else array.tobytes()

    def evaluate(self, expression: Json) -> int:
        match expression:
            case int():
                value = expression
            case str():
                value = self.limits[expression]
            case [operator, a, b]:
                value = OPERATORS[operator](self.evaluate(a), self.evaluate(b))
            case {"signed": name} | {"unsigned": name}:
                value = int.from_bytes(self.named[name], "little", signed="signed" in expression)
            case {"bytes": name}:
                value = self.sizes[name]
            case {"variable": name}:
                value = self.variables[name]
            case _:
                [(which, axis)] = expression.items()
                value = [*self.geometry[which], 1, 1][axis]
        return max(-LARGEST - 1, min(value, LARGEST))

    def argument(self, argument: Json) -> Any:
        match argument:
            case {"local": size}:
                return cl.LocalMemory(max(self.evaluate(size), 1))
            case {"long": value}:
                return np.int64(self.evaluate(value))
            case _:
                return self.named[argument["named"]]

    def shapes(self, grid: Json) -> list[list[int]]:
        if not grid:
            return list(self.geometry.values())
        rank = len(self.geometry["global_size"])
        return [[self.evaluate(size) for size in grid[key][:rank]] for key in ("global", "local")]

    def give(self, scope: "Host", names: Json) -> None:
        for name, argument in names.items():
            value = self.argument(argument)
            scope.named[name] = value.tobytes() if "long" in argument else value
            if "named" in argument:
                scope.sizes[name] = self.sizes[argument["named"]]
            elif "local" in argument:
                scope.sizes[name] = value.size

    def run_part(self, part: Json, names: Json, grid: Json) -> None:
        scope = copy.copy(self)
        scope.named, scope.sizes = self.named.new_child(), self.sizes.new_child()
        scope.variables, scope.kept = self.variables.new_child(), []
        scope.geometry = dict(zip(self.geometry, self.shapes(grid), strict=True))
        self.give(scope, names)
        scope.run(part["steps"])
        if "resume" in part:
            self.kept.append((scope, part["resume"]))

    def launch(self, kernel: str, arguments: list[Json], grid: Json = None) -> None:
        shapes = self.shapes(grid)
        if all(shapes[0]):
            values = [self.argument(argument) for argument in arguments]
            self.kernels[kernel](self.queue, tuple(shapes[0]), tuple(shapes[1]), *values)

    def fill_tail(self, name: str, start: int, source: str | None) -> None:
        """Fills a buffer from `start` on, with zeros or from the same offsets of `source`."""
        target, count = self.named[name], self.sizes[name] - start
        if count > 0 and source is None:
            cl.enqueue_fill_buffer(self.queue, target, np.zeros(1, np.uint8), start, count)
        elif count > 0 and source is not None:
            span: Json = {"src_offset": start, "dst_offset": start, "byte_count": count}
            cl.enqueue_copy(self.queue, target, self.named[source], **span)

    def run(self, steps: list[Json]) -> None:
        for step in steps:
            match step:
                case {"step": "let", "name": name, "value": value}:
                    self.variables[name] = self.evaluate(value)
                case {"step": "allocate", "buffer": name, "bytes": size}:
                    self.allocate(name, self.evaluate(size))
                case {"step": "clear", "buffer": name, "start": start}:
                    self.fill_tail(name, self.evaluate(start), None)
                case {"step": "copy", "from": source, "to": name, "start": start}:
                    self.fill_tail(name, self.evaluate(start), source)
                case {"step": "launch", "kernel": kernel, "arguments": arguments}:
                    self.launch(kernel, arguments, step.get("grid"))
                case {"step": "read", "name": name, "buffer": source, "index": index}:
                    word = np.empty(1, np.uint32)
                    cl.enqueue_copy(self.queue, word, self.named[source], src_offset=4 * index)
                    self.variables[name] = int(word[0])
                case {"step": "require", "condition": condition, "message": message}:
                    if not self.evaluate(condition):
                        raise SystemExit(f"error: {message}")
                case {"step": "if", "condition": condition, "then": then, "otherwise": otherwise}:
                    self.run(then if self.evaluate(condition) else otherwise)
                case {"step": "for", "name": name, "end": end, "stride": stride, "body": body}:
                    for value in range(0, self.evaluate(end), max(self.evaluate(stride), 1)):
                        self.variables[name] = value
                        self.run(body)
                case {"step": "while", "condition": condition, "body": body}:
                    while self.evaluate(condition):
                        self.run(body)
                case {"step": "part"}:
                    pass
                case {"step": "run", "part": part, "with": names}:
                    self.run_part(self.parts[part], names, step.get("grid"))
                case {"step": "unwind", "with": names}:
                    for scope, resume in reversed(self.kept):
                        self.give(scope, names)
                        scope.run(resume)
                case _:
                    raise SystemExit(f"error: unknown step {step}")


def run_plan(host: Host, plan: Json, arrays: list[Array]) -> None:
    """Runs a plan, and leaves in `arrays` what it leaves in their buffers."""
    if plan["version"] not in FORMAT_VERSIONS:
        raise SystemExit(f"error: the plan has format version {plan['version']}")
    bound = list(zip(plan["bindings"], arrays, strict=True))
    for binding, array in bound:
        host.bind(binding["name"], binding["kind"], array)
        if "alias" in binding:
            host.named[binding["name"]] = host.named[binding["alias"]]
        if "bytes" in binding and host.evaluate(binding["bytes"]) != array.nbytes:
            raise SystemExit(f"error: `{binding['name']}` has the wrong size")
    host.parts = {step["name"]: step for step in plan["steps"] if step["step"] == "part"}
    host.run(plan["steps"])
    host.run(plan.get("resume", []))
    for binding, array in bound:
        if binding["kind"] == "buffer" and array.size:
            cl.enqueue_copy(host.queue, array, host.named[binding["name"]])


def single_launch(kernel: str, arrays: list[Array]) -> Json:
    """The plan of a kernel that needs none, such as one that calls `__enzyme_autodiff`."""
    kinds = ["buffer" if array.ndim else "value" for array in arrays]
    bindings = [{"name": str(index), "kind": kind} for index, kind in enumerate(kinds)]
    arguments = [{"named": binding["name"]} for binding in bindings]
    launch = {"step": "launch", "kernel": kernel, "arguments": arguments}
    return {"version": 1, "bindings": bindings, "steps": [launch]}


def sizes(text: str) -> list[int]:
    return [int(size) for size in text.split(",")]


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("arrays", type=Path, nargs="+")
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--plan", type=Path)
    what.add_argument("--kernel")
    parser.add_argument("--global", dest="global_size", type=sizes, required=True)
    parser.add_argument("--local", dest="local_size", type=sizes, required=True)
    parser.add_argument("--memory-budget", type=int, default=1 << 26)
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_intermixed_args()

    arrays = [np.array(np.load(path), order="C") for path in args.arrays]
    plan = json.loads(args.plan.read_text()) if args.plan else single_launch(args.kernel, arrays)
    host = Host(args.source.read_text(), args.global_size, args.local_size, args.memory_budget)
    run_plan(host, plan, arrays)
    args.out.mkdir(parents=True, exist_ok=True)
    for path, array in zip(args.arrays, arrays, strict=True):
        np.save(args.out / path.name, array)


if __name__ == "__main__":
    main()
