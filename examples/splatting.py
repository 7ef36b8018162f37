"""Fits an image with Gaussian splats: a tiled CUDA kernel as a layer under `torch.optim`.

Without a GPU, the same CUDA source runs on the CPU. The default image is the U.S. Navy's
public-domain portrait of Grace Hopper, which comes with Matplotlib.
"""

import argparse
import math
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import torch
from matplotlib.cbook import get_sample_data
from PIL import Image, ImageOps
from torch import Tensor, nn
from tqdm import trange

import kerngrad

TILE = 16

splat = kerngrad.function(
    Path(__file__).with_suffix(".cu"),
    inputs=["centres", "conics", "colours", "order", "starts"],
    outputs={"image": lambda starts: (side_of(starts.size), side_of(starts.size), 3)},
    grid=lambda image: (image.shape[1] // TILE, image.shape[0] // TILE),
    block=(TILE, TILE),
    sanitize=False,  # `order` has a new length at each step, and each would be checked again.
)


def side_of(starts: int) -> int:
    """Gives the side of the square image whose tiles' lists have so many bounds."""
    return math.isqrt(starts - 1) * TILE


class Splats(nn.Module):
    """Gaussians with a place, two radii, an angle and a colour, which paint a square image."""

    def __init__(self, count: int, side: int) -> None:
        super().__init__()
        self.side = side
        self.centres = nn.Parameter(torch.rand(count, 2) * side)
        self.log_radii = nn.Parameter(torch.full((count, 2), math.log(0.7 * side / count**0.5)))
        self.angles = nn.Parameter(torch.rand(count) * math.pi)
        self.colour_logits = nn.Parameter(torch.randn(count, 4))

    def forward(self) -> Tensor:
        """Paints the image."""
        cos, sin = self.angles.cos(), self.angles.sin()
        a, b = (-2 * self.log_radii).exp().unbind(1)
        conics = [a * cos**2 + b * sin**2, (a - b) * cos * sin, a * sin**2 + b * cos**2]
        variances = torch.stack([conics[2], conics[0]], 1) / (a * b)[:, None]
        colours = self.colour_logits.sigmoid()
        lists = self.tile_lists(reach=3.3 * variances.detach().sqrt())
        image: Tensor = splat(self.centres, torch.stack(conics, 1), colours, *lists)
        return image

    def tile_lists(self, reach: Tensor) -> tuple[Tensor, Tensor]:
        """Lists the splats that reach each tile, and where each tile's list starts."""
        middles = torch.arange(TILE / 2, self.side, TILE, device=reach.device)
        near = (middles[:, None, None] - self.centres.detach()).abs() < reach + TILE / 2
        touches = (near[:, None, :, 1] & near[None, :, :, 0]).flatten(0, 1)
        starts = nn.functional.pad(touches.sum(1).cumsum(0), (1, 0))
        return touches.nonzero()[:, 1].int(), starts.int()


def fit(splats: Splats, target: Tensor, steps: int) -> dict[int, Tensor]:
    """Runs Adam, and gives the image after a few of its steps."""
    others = [splats.log_radii, splats.angles, splats.colour_logits]
    optimiser = torch.optim.Adam(others, lr=0.08)
    optimiser.add_param_group({"params": splats.centres, "lr": 0.4})
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    images = {}
    for step in (progress := trange(steps + 1, unit="step")):
        image = splats()
        if step in (0, steps // 30, steps):
            images[step] = image.detach()
        optimiser.zero_grad()
        torch.autograd.backward((image - target).square().sum())
        optimiser.step()
        schedule.step()
        progress.set_postfix_str(f"{psnr(image.detach(), target):.1f} dB", refresh=False)
    return images


def psnr(image: Tensor, target: Tensor) -> float:
    """Gives the peak signal-to-noise ratio, in decibels."""
    return -10 * math.log10((image - target).square().mean())


def draw(images: dict[int, Tensor], target: Tensor, path: Path) -> None:
    """Saves the stages of the fit beside the target."""
    titled = {f"step {n}: {psnr(image, target):.1f} dB": image for n, image in images.items()}
    titled["target"] = target
    figure, panels = plt.subplots(1, len(titled), figsize=(11, 3.1), layout="constrained")
    for panel, (title, image) in zip(panels, titled.items(), strict=True):
        panel.imshow(image.clamp(0, 1).cpu().numpy())
        panel.set_title(title)
        panel.set_axis_off()
    figure.savefig(path)


def main() -> None:
    """Fits the image, prints how close the fit is, and draws it."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--image", default=get_sample_data("grace_hopper.jpg", asfileobj=False))
    parser.add_argument("--tiles", type=int, default=12, help=f"a side, of {TILE} pixels each")
    parser.add_argument("--splats", type=int, default=2000)
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--out", type=Path, default="splatting.png", help="the picture")
    options = parser.parse_args()

    side = options.tiles * TILE
    photo = ImageOps.fit(Image.open(options.image).convert("RGB"), (side, side))
    target = torch.tensor(np.array(photo), device=options.device) / 255
    torch.manual_seed(0)
    images = fit(Splats(options.splats, side).to(options.device), target, options.steps)
    print(f"first PSNR: {psnr(images[0], target):.1f} dB")
    print(f"last PSNR: {psnr(images[options.steps], target):.1f} dB")
    draw(images, target, options.out)
    print(f"saved {options.out}")


if __name__ == "__main__":
    main()
