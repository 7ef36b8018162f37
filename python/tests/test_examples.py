"""The examples, at small sizes."""

import re
import runpy
import sys
from pathlib import Path

import matplotlib
import matplotlib.image
import pytest
import torch

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs an example as a script, and gives the figures that it prints, by name."""

    def run(name, options):
        matplotlib.use("agg")
        picture = tmp_path / "picture.png"
        monkeypatch.setattr(sys, "argv", [name, *options.split(), "--out", str(picture)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        printed = capsys.readouterr()
        assert "100%|" in printed.err
        assert matplotlib.image.imread(picture).std() > 0.05
        return {key: float(value) for key, value in re.findall(r"(.+): ([\d.]+)", printed.out)}

    return run


def test_inversion_finds_the_body(run):
    percent = run("inversion.py", "--side 56 --iterations 12")
    assert percent["misfit left"] < 1
    assert percent["speed error"] < 50


def test_splats_fit_the_image(run):
    decibels = run("splatting.py", "--tiles 3 --splats 300 --steps 150")
    assert decibels["first PSNR"] < 15
    assert decibels["last PSNR"] > 25


def test_the_splats_gradient_is_that_of_dense_compositing():
    def dense(centres, conics, colours):
        middles = torch.arange(16, dtype=torch.float64) + 0.5
        dx, dy = middles[None, :, None] - centres[:, 0], middles[:, None, None] - centres[:, 1]
        power = (conics[:, 0] * dx**2 + conics[:, 2] * dy**2) / 2 + conics[:, 1] * dx * dy
        alpha = colours[:, 3] * (-power).exp()
        clear = torch.nn.functional.pad((1 - alpha).cumprod(2), (1, -1), value=1)
        return ((clear * alpha) @ colours[:, :3].double()).float()

    splat = runpy.run_path(str(EXAMPLES / "splatting.py"))["splat"]
    torch.manual_seed(0)
    count = 300  # More than one batch of shared memory.
    conics = torch.rand(count, 3) * 0.2 + torch.tensor([0.3, -0.1, 0.3])
    args = torch.rand(count, 2) * 16, conics, torch.rand(count, 4)
    lists, seed = (torch.arange(count).int(), torch.tensor([0, count]).int()), torch.rand(16, 16, 3)
    image, pullback = torch.func.vjp(lambda *args: splat(*args, *lists), *args)
    exact, exact_pullback = torch.func.vjp(dense, *args)
    torch.testing.assert_close((image, pullback(seed)), (exact, exact_pullback(seed)))


def test_greeks_agree_with_the_closed_form(run):
    percent = run("greeks.py", "--batches 8")
    # About three times the sampling error of 65,536 paths.
    assert percent.pop("gamma error") < 10
    assert len(percent) == 5
    assert max(percent.values()) < 2.5
