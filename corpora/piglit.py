#!/usr/bin/env python3
"""Runs piglit's OpenCL C tests as they are and after `kerngrad compile`, and prints the tally.

Exits with 1 if a translation gives a wrong value, or if under 98% of the files that pass as they
are pass after translation. Files that use images are counted apart.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

REQUIRED_SHARE = 0.98
TIME_LIMIT = 600
HEADER = re.compile(r"/\*!.*?!\*/", re.DOTALL)
WHOLE_FILE = "(file)"

# The result of each test in a file, and of the whole file.
Results = dict[str, str]


def download(cache: Path) -> Path:
    """Unpacks Debian's piglit into the cache, and returns the folder that holds its tests."""
    if not (cache / "package").exists():
        with tempfile.TemporaryDirectory(dir=cache) as work:
            subprocess.run(["apt-get", "download", "piglit"], cwd=work, check=True)
            archive = next(Path(work).glob("*.deb"))
            subprocess.run(["dpkg", "-x", archive, f"{work}/package"], check=True)
            Path(work, "package").rename(cache / "package")
    return next(cache.glob("package/usr/lib/*/piglit"))


def parse_results(log: str) -> Results:
    results = {WHOLE_FILE: "crash"}
    for line in re.findall(r"^PIGLIT: (.*)$", log, re.MULTILINE):
        report = json.loads(line, strict=False)
        results.update(report.get("subtest", {}))
        results[WHOLE_FILE] = report.get("result", results[WHOLE_FILE])
    return results


@dataclass(frozen=True)
class Verdict:
    kind: str
    detail: str = ""


@dataclass(frozen=True)
class Runner:
    piglit: Path
    cache: Path
    tool: Path
    platform: str

    def run(self, source: str) -> Results:
        """Runs a test file. The log is kept beside its source, so no source runs twice."""
        digest = hashlib.sha256(f"{self.platform}\n{source}".encode()).hexdigest()[:20]
        test = self.cache / "runs" / f"{digest}.cl"
        log = test.with_suffix(".log")
        if not log.exists():
            test.write_text(source)
            log.write_text(self.run_tester(test))
        return {**parse_results(log.read_text()), "log": str(log)}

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

    def judge(self, path: Path) -> Verdict:
        source = path.read_text(errors="replace")
        before = self.run(source)
        if "pass" not in before.values():
            return Verdict("does not pass as it is")
        header = "".join(HEADER.findall(source)[:1])
        standard = ["--std", "CL2.0"] if re.search(r"clc_version_min: *20", header) else []
        command = [str(self.tool), "compile", str(path), *standard]
        translation = subprocess.run(command, capture_output=True, text=True)
        uses_images = re.search(r"\bimage[123]d_t\b", source)
        if translation.returncode != 0:
            cause = translation.stderr.strip().partition("\n")[0]
            return Verdict("images, refused" if uses_images else "refused", cause)
        after = self.run(f"{header}\n{translation.stdout}")
        lost = [name for name, was in before.items() if was == "pass" != after.get(name)]
        if lost:
            is_wrong = any(after.get(name) == "fail" for name in lost if name != WHOLE_FILE)
            return Verdict("wrong" if is_wrong else "failed", f"{lost[-1]}: see {after['log']}")
        if before[WHOLE_FILE] != "pass":
            return Verdict("passes in part, as it does untranslated")
        return Verdict("images, passed" if uses_images else "passed")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", type=Path, default=Path("target/release/kerngrad"))
    parser.add_argument("--cache", type=Path, default=Path("target/corpora"))
    parser.add_argument("--platform", default="Portable", help="how the platform's name starts")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("only", nargs="?", default="", help="a regular expression on the paths")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    cache = arguments.cache.resolve() / "piglit"
    (cache / "runs").mkdir(parents=True, exist_ok=True)
    runner = Runner(download(cache), cache, arguments.tool, arguments.platform)
    folders = [runner.piglit / "tests/cl/program/execute", runner.piglit / "generated_tests/cl"]
    paths = [path for folder in folders for path in sorted(folder.rglob("*.cl"))]
    paths = [path for path in paths if re.search(arguments.only, str(path))]

    tally: Counter[str] = Counter()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for path, verdict in zip(paths, pool.map(runner.judge, paths), strict=True):
            tally[verdict.kind] += 1
            if verdict.detail:
                print(f"{verdict.kind}: {path.name}: {verdict.detail}", flush=True)
    for kind, count in tally.most_common():
        print(f"{count:5} {kind}")
    judged = sum(tally[kind] for kind in ("passed", "refused", "failed", "wrong"))
    share = tally["passed"] / max(judged, 1)
    print(f"{tally['passed']} of {judged} pass after translation ({share:.1%})")
    return int(tally["wrong"] > 0 or share < REQUIRED_SHARE)


if __name__ == "__main__":
    sys.exit(main())
