"""Runs the examples of a page."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run_python(*words, **options):
    """Runs another interpreter that finds this checkout's package."""
    environment = os.environ | {"PYTHONPATH": str(ROOT / "python")}
    command = [sys.executable, *words]
    return subprocess.run(command, env=environment, capture_output=True, text=True, **options)


def run_examples(page):
    """Runs a page's Python blocks as one program, in the checkout, and gives what it prints."""
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)
    assert blocks, f"{page} has no example"
    done = run_python("-c", "\n".join(blocks), cwd=ROOT)
    assert done.returncode == 0, done.stderr
    return done.stdout
