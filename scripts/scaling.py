#!/usr/bin/env python3
"""Measures how the cost of `kerngrad diff` grows with the kernel: see docs/limits.md.

Usage: scripts/scaling.py KERNGRAD [SHAPE ...]

It needs Valgrind, which counts the instructions.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path


def kernel(body: str, parameters: str = "") -> str:
    """A kernel whose body turns `v`, which starts as an element of `x`, into one of `y`."""
    return (
        f"kernel void k(global const float* x, global float* y, int n{parameters}) {{\n"
        f"int i = get_global_id(0);\nfloat v = x[i];\n{body}\ny[i] = v;\n}}\n"
    )


def repeat(line: str, count: int) -> str:
    """So many lines, each with its number in the place of `#`."""
    return "\n".join(line.replace("#", str(number)) for number in range(1, count + 1))


def statements(line: str) -> Callable[[int], str]:
    """The kernels whose body is one line again and again."""
    return lambda count: kernel(repeat(line, count))


def locals_(count: int) -> str:
    """Each statement has a variable of its own."""
    lines = (f"float t{at + 1} = sin(t{at}) * t{at // 2};" for at in range(count))
    return kernel("float t0 = v;\n" + "\n".join(lines) + f"\nv = t{count};")


def loop_body(count: int) -> str:
    """One loop holds all the statements."""
    return kernel("for (int j = 0; j < n; j++) {\n" + repeat("v = sin(v) + #.0f;", count) + "\n}")


def cases(count: int) -> str:
    """Each statement is a case of one switch."""
    return kernel("switch (n) {\n" + repeat("case #: v = sin(v) * #.0f; break;", count) + "\n}")


def calls(count: int) -> str:
    """Each statement calls a function of its own."""
    functions = repeat("float f#(float v) { return sin(v) + #.0f; }", count)
    return functions + "\n" + kernel(repeat("v = f#(v);", count))


def depth(count: int) -> str:
    """Loops within loops, each with a statement."""
    loops = repeat("for (int j# = 0; j# < n; j#++) { v = sin(v) + x[i];", count)
    return kernel(loops + "}" * count)


def arguments(count: int) -> str:
    """Every buffer is read once."""
    return kernel(repeat("v = v * a#[i];", count), repeat(", global const float* a#", count))


STATEMENTS = (1_000, 10_000)
SHAPES: dict[str, tuple[Callable[[int], str], tuple[int, int]]] = {
    "arithmetic": (statements("v = sin(v) * v + #.0f;"), STATEMENTS),
    "variables": (locals_, STATEMENTS),
    "loads": (statements("v += sin(x[i + # * n]);"), STATEMENTS),
    "stores": (statements("y[i + # * n] = v * #.0f;"), STATEMENTS),
    "updates": (statements("y[i + # * n] *= v;"), STATEMENTS),
    "sums": (statements("v = sin(v); y[i + # * n] += v;"), STATEMENTS),
    "branches": (statements("if (v > #.0f) v = sin(v);"), STATEMENTS),
    "cases": (cases, (200, 2_000)),
    "loops": (statements("for (int j = 0; j < n; j++) v = sin(v) + #.0f;"), (200, 2_000)),
    "loop-body": (loop_body, STATEMENTS),
    "calls": (calls, STATEMENTS),
    "loop-depth": (depth, (3, 30)),
    "arguments": (arguments, (10, 100)),
}


def measure(command: str, source: str) -> list[str]:
    """Billions of instructions without clang's; seconds of user time and peak MiB with clang's."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "k.cl")
        path.write_text(source)
        environment = {**os.environ, "KERNGRAD_CACHE_DIR": ""}
        line = [command, "diff", str(path)]
        with subprocess.Popen(line, env=environment, stdout=subprocess.DEVNULL) as child:
            _, status, usage = os.wait4(child.pid, 0)
        counts = Path(folder, "counts")
        counter = ["valgrind", "--tool=cachegrind", "--cache-sim=no"]
        counted = [*counter, f"--cachegrind-out-file={counts}", *line]
        if status != 0 or subprocess.run(counted, env=environment, capture_output=True).returncode:
            sys.exit(f"`{command}` failed")
        (total,) = re.findall(r"^summary: (\d+)", counts.read_text(), re.MULTILINE)
    return [f"{int(total) / 1e9:.2f}", f"{usage.ru_utime:.2f}", f"{usage.ru_maxrss / 1024:.0f}"]


def main() -> None:
    """Prints a table in Markdown."""
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(SHAPES):
        sys.exit(f"{__doc__}Shapes: {' '.join(SHAPES)}")
    print("| shape | sizes | 10⁹ instructions | seconds | MiB |\n|---|---|---|---|---|")
    for name in sys.argv[2:] or SHAPES:
        write, (small, large) = SHAPES[name]
        first, second = (measure(sys.argv[1], write(size)) for size in (small, large))
        figures = " | ".join(map(", ".join, zip(first, second, strict=True)))
        print(f"| {name} | {small}, {large} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
