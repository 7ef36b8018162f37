"""The comparison with the frameworks, at its smallest size."""

import re
import sys

import numpy as np
from manual import ROOT, run_python

BENCHMARKS = ROOT / "python/benchmarks"


def test_every_workload_s_gradients_agree_with_both_frameworks():
    # Without Inductor, PyTorch still traces each formula whole, but compiles no C++.
    options = ["--size", "check", "--repeats", "1", "--calls", "2", "--backend", "eager"]
    done = run_python(BENCHMARKS / "frameworks.py", *options)
    assert done.returncode == 0, done.stderr
    differences = re.findall(r"^\| `\w+` \|.*\| (\S+) \|$", done.stdout, re.M)
    assert len(differences) == 8 and all(float(it) < 1e-4 for it in differences)
    assert "| JAX, under `jit` |" in done.stdout


def test_a_wrong_gradient_is_a_difference(monkeypatch):
    monkeypatch.setattr(sys, "path", [str(BENCHMARKS), *sys.path])
    from workloads import difference

    due = [np.array([1.0, -4.0]), np.array([1e-6])]
    assert difference(due, due) == 0
    assert difference([due[0], 2 * due[1]], due) == 1
    assert np.isnan(difference([due[0], np.nan * due[1]], due))
