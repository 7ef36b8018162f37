#!/usr/bin/env python3
"""Runs piglit's OpenCL C tests as they are and after `kerngrad compile`, and prints the tally.

Exits with 1 if a translation gives a wrong value, or if under 98% of the files that pass as they
are pass after translation.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from common import TIME_LIMIT, Verdict, judge_all, option_parser, unpack_debian

REQUIRED_SHARE = 0.98
HEADER = re.compile(r"/\*!.*?!\*/", re.DOTALL)


def download(cache: Path) -> Path:
    """Unpacks Debian's piglit into the cache, and returns the folder that holds its tests."""
    return next(unpack_debian("piglit", cache).glob("usr/lib/*/piglit"))


@dataclass(frozen=True)
class Results:
    whole: str
    tests: dict[str, str]
    log: Path

    def passed(self) -> set[str]:
        return {name for name, result in self.tests.items() if result == "pass"}


def read_results(log: Path) -> Results:
    whole, tests = "crash", {}
    for line in re.findall(r"^PIGLIT: (.*)$", log.read_text(), re.MULTILINE):
        report = json.loads(line, strict=False)
        whole = report.get("result", whole)
        tests.update(report.get("subtest", {}))
    return Results(whole, tests, log)


@dataclass(frozen=True)
class Runner:
    piglit: Path
    cache: Path
    tool: Path
    platform: str
    quick: bool

    def run(self, source: str) -> Results:
        """Runs a test file. The log is kept beside its source, so no source runs twice."""
        digest = hashlib.sha256(f"{self.platform}\n{source}".encode()).hexdigest()[:20]
        test = self.cache / "runs" / f"{digest}.cl"
        log = test.with_suffix(".log")
        if not log.exists():
            test.write_text(source)
            log.write_text(self.run_tester(test))
        return read_results(log)

    def run_tester(self, test: Path) -> str:
        environment = os.environ | {
            "LD_LIBRARY_PATH": f"{self.piglit / 'lib'}:{os.environ.get('LD_LIBRARY_PATH', '')}",
            "PIGLIT_SOURCE_DIR": str(self.piglit),
            "PIGLIT_CL_PLATFORM": self.platform,
        }
        command = [self.piglit / "bin/cl-program-tester", test]
        try:
            done = subprocess.run(command, env=environment, capture_output=True, timeout=TIME_LIMIT)
        except subprocess.TimeoutExpired:
            return 'PIGLIT: {"result": "timeout"}\n'
        return (done.stdout + done.stderr).decode(errors="replace")

    def translate(self, path: Path, header: str) -> subprocess.CompletedProcess[str]:
        standard = ["--std", "CL2.0"] if re.search(r"clc_version_min: *20", header) else []
        command = [str(self.tool), "compile", str(path), *standard]
        return subprocess.run(command, capture_output=True, text=True)

    def judge(self, path: Path) -> Verdict:
        source = path.read_text(errors="replace")
        header = "".join(HEADER.findall(source)[:1])
        translation = self.translate(path, header)
        after = None if translation.returncode else self.run(f"{header}\n{translation.stdout}")
        if self.quick and after and after.whole == "pass":
            return Verdict("passed")
        before = self.run(source)
        if before.whole != "pass" and not before.passed():
            return Verdict("does not pass as it is")
        if after is None:
            return Verdict("refused", translation.stderr.strip().partition("\n")[0])
        return compare(before, after) or Verdict("passed")


def compare(before: Results, after: Results) -> Verdict | None:
    """The verdict on a translated file, unless it passes in full both before and after."""
    lost = sorted(before.passed() - after.passed())
    if wrong := [name for name in lost if after.tests.get(name) == "fail"]:
        return Verdict("wrong", f"{wrong[0]}: see {after.log}")
    if lost or before.whole == "pass" != after.whole:
        return Verdict("failed", f"{after.whole}: see {after.log}")
    return None if before.whole == "pass" else Verdict("passes in part, as it does untranslated")


def parse_arguments() -> argparse.Namespace:
    parser = option_parser(__doc__, differentiates=False)
    parser.add_argument(
        "--quick", action="store_true", help="run an original only if its translation does not pass"
    )
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    cache = arguments.cache.resolve() / "piglit"
    (cache / "runs").mkdir(parents=True, exist_ok=True)
    runner = Runner(download(cache), cache, arguments.tool, arguments.platform, arguments.quick)
    folders = [runner.piglit / "tests/cl/program/execute", runner.piglit / "generated_tests/cl"]
    paths = [path for folder in folders for path in sorted(folder.rglob("*.cl"))]
    named = {str(path.relative_to(runner.piglit)): path for path in paths}
    chosen = {name: path for name, path in named.items() if re.search(arguments.only, name)}
    tally = judge_all(chosen, runner.judge, arguments.jobs)
    judged = sum(tally[kind] for kind in ("passed", "refused", "failed", "wrong"))
    share = tally["passed"] / max(judged, 1)
    print(f"{tally['passed']} of {judged} pass after translation ({share:.1%})")
    return int(tally["wrong"] > 0 or share < REQUIRED_SHARE)


if __name__ == "__main__":
    sys.exit(main())
