"""What the scripts share: options, the command, and the tally."""

import argparse
import os
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

TIME_LIMIT = 900

Array = NDArray[Any]
Case = TypeVar("Case")


def option_parser(description: str | None, differentiates: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--tool", type=Path, default=Path("target/release/kerngrad"))
    parser.add_argument("--cache", type=Path, default=Path("target/corpora"))
    parser.add_argument("--platform", default="Portable", help="how the platform's name starts")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    if differentiates:
        parser.add_argument("--mode", default="reverse", help="the derivative to check")
    parser.add_argument("only", nargs="?", default="", help="a regular expression on the names")
    return parser


def unpack_debian(package: str, cache: Path) -> Path:
    """Returns the folder of the cache that holds the package, which is downloaded once."""
    if not (cache / "package").exists():
        with tempfile.TemporaryDirectory(dir=cache) as work:
            subprocess.run(["apt-get", "download", package], cwd=work, check=True)
            archive = next(Path(work).glob("*.deb"))
            subprocess.run(["dpkg", "-x", archive, f"{work}/package"], check=True)
            Path(work, "package").rename(cache / "package")
    return cache / "package"


@dataclass(frozen=True)
class Verdict:
    kind: str
    detail: str = ""


def save_arguments(folder: Path, arguments: Mapping[str, Array | str]) -> list[str]:
    """Writes the arrays into the folder, and returns the `--arg` options for all arguments."""
    options = []
    for name, value in arguments.items():
        if not isinstance(value, str):
            np.save(folder / f"{name}.npy", value)
            value = str(folder / f"{name}.npy")
        options += ["--arg", f"{name}={value}"]
    return options


def run_tool(options: argparse.Namespace, words: list[str], log: Path) -> tuple[int, str]:
    """Runs `kerngrad`, and keeps its command line and output in the log."""
    command = [str(options.tool), *words, "--device", f"opencl:{options.platform}"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=TIME_LIMIT)
        status, output = done.returncode, done.stdout + done.stderr
    except subprocess.TimeoutExpired:
        status, output = -1, f"no answer in {TIME_LIMIT} s"
    log.write_text(f"{' '.join(command)}\n{output}")
    return status, output


def check(options: argparse.Namespace, words: list[str], log: Path, needed: list[str]) -> Verdict:
    """Runs `kerngrad check`. The `needed` arguments must have slopes that are not zero."""
    status, output = run_tool(options, ["check", *words, "--mode", options.mode], log)
    lines = output.splitlines()
    if status == 0 and all(any(line.startswith(f"{n}: ok") for line in lines) for n in needed):
        return Verdict("passed")
    if "verdict: FAIL" in lines:
        return Verdict("wrong", str(log))
    if status == 0 or "verdict: inconclusive" in lines:
        return Verdict("inconclusive", str(log))
    return Verdict("refused" if status == 1 and "-->" in output else "failed", str(log))


def judge_all(
    cases: Mapping[str, Case], judge: Callable[[Case], Verdict], jobs: int
) -> Counter[str]:
    """Prints each verdict that has a detail, and then the tally."""
    tally: Counter[str] = Counter()
    with ThreadPoolExecutor(jobs) as pool:
        verdicts: Iterable[Verdict] = pool.map(judge, cases.values())
        for name, verdict in zip(cases, verdicts, strict=True):
            tally[verdict.kind] += 1
            if verdict.detail:
                print(f"{verdict.kind}: {name}: {verdict.detail}", flush=True)
    for kind, count in tally.most_common():
        print(f"{count:5} {kind}")
    return tally
