"""Random scenes for gsplat's kernels, with the launches that its host code would make."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from common import Array

TILE = 16
CHANNELS = 3

Arguments = dict[str, Any]


@dataclass(frozen=True)
class Launch:
    file: str
    kernel: str
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    # In order: arrays, NumPy's scalars, and None for a null pointer.
    arguments: Arguments
    outputs: list[str]
    shared_bytes: int = 0
    # Whether the authors' host code clears the outputs before each launch.
    clears: bool = False

    def buffers(self) -> dict[str, Array]:
        return {name: self.arguments[name] for name in self.outputs}


@dataclass(frozen=True)
class Problem:
    size: str
    forward: Launch
    inputs: list[str]
    seeds: dict[str, Array]
    # Given what the forward kernel wrote. It writes `v_NAME` for each input.
    backward: Callable[[dict[str, Array]], Launch]


def uniform(low: float, high: float, *shape: int) -> Array:
    return RANDOM.uniform(low, high, shape).astype(np.float32)


def zeros(*shape: int) -> Array:
    return np.zeros(shape, np.float32)


def counts(**values: int) -> Arguments:
    return {name: np.uint32(value) for name, value in values.items()}


def seeds_for(outputs: Arguments) -> dict[str, Array]:
    return {name: uniform(-1, 1, *array.shape) for name, array in outputs.items()}


def prefixed(arrays: Arguments) -> Arguments:
    return {f"v_{name}": array for name, array in arrays.items()}


def gradients_for(inputs: Arguments) -> Arguments:
    return prefixed({n: None if a is None else np.zeros_like(a) for n, a in inputs.items()})


def present(arguments: Arguments) -> list[str]:
    return [name for name, value in arguments.items() if value is not None]


def flat(file: str, kernel: str, threads: int, given: Arguments, outputs: Arguments) -> Launch:
    grid = (-(-threads // 256), 1, 1)
    return Launch(file, f"{kernel}<float>", grid, (256, 1, 1), given | outputs, present(outputs))


def spherical_harmonics(small: bool) -> Problem:
    n, file = 100 if small else 1_000_000, "SphericalHarmonicsCUDA.cu"
    dirs, coeffs = uniform(-1, 1, n, 3), uniform(-1, 1, n, 16, 3)
    given = counts(N=n, K=16, degrees_to_use=3) | {"dirs": dirs, "coeffs": coeffs, "masks": None}
    outputs, inputs = {"colors": zeros(n, 3)}, {"coeffs": coeffs, "dirs": dirs}
    seeds, kernel = seeds_for(outputs), "spherical_harmonics_{}_kernel"
    forward = flat(file, kernel.format("fwd"), 3 * n, given, outputs)
    seeded = given | prefixed(seeds)
    backward = flat(file, kernel.format("bwd"), 3 * n, seeded, gradients_for(inputs))
    backward = replace(backward, clears=True)
    return Problem(f"{n} of degree 3", forward, list(inputs), seeds, lambda _: backward)


def covariance(small: bool) -> Problem:
    n, file = 100 if small else 1_000_000, "QuatScaleToCovarCUDA.cu"
    inputs = {"quats": uniform(-1, 1, n, 4), "scales": uniform(0.5, 2, n, 3)}
    given = counts(N=n) | inputs | {"triu": np.uint8(1)}
    outputs = {"covars": zeros(n, 6), "precis": zeros(n, 6)}
    seeds, kernel = seeds_for(outputs), "quat_scale_to_covar_preci_{}_kernel"
    forward = flat(file, kernel.format("fwd"), n, given, outputs)
    backward = flat(file, kernel.format("bwd"), n, given | prefixed(seeds), gradients_for(inputs))
    return Problem(str(n), forward, list(inputs), seeds, lambda _: backward)


def projection(small: bool) -> Problem:
    n, file = 100 if small else 1_000_000, "ProjectionEWA3DGSFused.cu"
    kernel = "projection_ewa_3dgs_fused_{}_kernel"
    view = np.array([[0.8, 0, 0.6, 0], [0, 1, 0, 0], [-0.6, 0, 0.8, 4], [0, 0, 0, 1]], np.float32)
    lens = np.array([[900, 0, 640], [0, 900, 360], [0, 0, 1]], np.float32)
    shapes = {"means": uniform(-2, 2, n, 3), "covars": None}
    shapes |= {"quats": uniform(-1, 1, n, 4), "scales": uniform(0.005, 0.03, n, 3)}
    camera = {"viewmats": view, "Ks": lens} | counts(image_width=1280, image_height=720)
    camera |= {"eps2d": np.float32(0.3)}
    clips = {"near_plane": 0.01, "far_plane": 1e10, "radius_clip": 0}
    sizes, pinhole = counts(B=1, C=1, N=n), counts(camera_model=0)
    given = sizes | shapes | {"opacities": None} | camera
    given |= {name: np.float32(value) for name, value in clips.items()} | pinhole
    floats = {"means2d": zeros(n, 2), "depths": zeros(n), "conics": zeros(n, 3)}
    outputs = {"radii": np.zeros((n, 2), np.int32)} | floats | {"compensations": None}
    seeds, inputs = seeds_for(floats), shapes | {"viewmats": view}

    def backward(written: dict[str, Array]) -> Launch:
        kept = {"radii": written["radii"], "conics": written["conics"], "compensations": None}
        seeded = sizes | shapes | camera | pinhole | kept | prefixed(seeds)
        seeded |= {"v_compensations": None}
        launch = flat(file, kernel.format("bwd"), n, seeded, gradients_for(inputs))
        return replace(launch, clears=True)

    forward = flat(file, kernel.format("fwd"), n, given, outputs)
    return Problem(f"{n}, one camera", forward, present(inputs), seeds, backward)


def bin_into_tiles(means: Array, radii: Array, columns: int, rows: int) -> tuple[Array, Array]:
    """Where each tile's list starts, and the joined lists. Lower numbers are nearer."""
    limit = np.array([columns, rows])
    low = np.clip((means - radii[:, None]) // TILE, 0, limit).astype(np.int64)
    spans = np.clip((means + radii[:, None]) // TILE + 1, 0, limit).astype(np.int64) - low
    covered = spans.prod(axis=1)
    owner = np.repeat(np.arange(len(means)), covered)
    place = np.arange(len(owner)) - (np.cumsum(covered) - covered)[owner]
    down, across = np.divmod(place, spans[owner, 0])
    tiles = (low[owner, 1] + down) * columns + low[owner, 0] + across
    order = np.argsort(tiles, kind="stable")
    starts = np.searchsorted(tiles[order], np.arange(columns * rows))
    return starts.astype(np.int32), owner[order].astype(np.int32)


def rasterisation(small: bool) -> Problem:
    n, width, height = (600, 40, 24) if small else (200_000, 1280, 720)
    columns, rows = -(-width // TILE), -(-height // TILE)
    means = uniform(0, 1, n, 2) * np.array([width, height], np.float32)
    across, down, skew = uniform(1, 4, n), uniform(1, 4, n), uniform(-0.5, 0.5, n)
    conics = np.stack([across**-2, -skew / (across * down), down**-2], axis=1)
    conics /= (1 - skew**2)[:, None]
    starts, lists = bin_into_tiles(means, 3.33 * np.maximum(across, down), columns, rows)
    inputs = {"means2d": means, "conics": conics}
    inputs |= {"colors": uniform(0, 1, n, CHANNELS), "opacities": uniform(0.05, 0.95, n)}
    given = counts(I=1, N=n, n_isects=len(lists)) | {"packed": np.uint8(0)} | inputs
    given |= {"backgrounds": uniform(0, 1, CHANNELS), "masks": None}
    given |= counts(image_width=width, image_height=height, tile_size=TILE)
    given |= counts(tile_width=columns, tile_height=rows)
    given |= {"tile_offsets": starts, "flatten_ids": lists}
    image = {"render_colors": zeros(height, width, CHANNELS), "render_alphas": zeros(height, width)}
    seeds = seeds_for(image)

    def launch(sweep: str, given: Arguments, outputs: Arguments, words: int) -> Launch:
        file = f"RasterizeToPixels3DGS{sweep.title()}.cu"
        kernel = f"rasterize_to_pixels_3dgs_{sweep}_kernel<{CHANNELS}, float>"
        grid, block, shared = (1, rows, columns), (TILE, TILE, 1), 4 * words * TILE**2
        clears = sweep == "bwd"
        return Launch(file, kernel, grid, block, given | outputs, present(outputs), shared, clears)

    def backward(written: dict[str, Array]) -> Launch:
        kept = {name: written[name] for name in ("render_alphas", "last_ids")}
        outputs = {"v_means2d_abs": None} | gradients_for(inputs)
        return launch("bwd", given | kept | prefixed(seeds), outputs, 7 + CHANNELS)

    forward = launch("fwd", given, image | {"last_ids": np.zeros((height, width), np.int32)}, 7)
    return Problem(f"{n} on {width}x{height}", forward, list(inputs), seeds, backward)


RANDOM = np.random.default_rng(0)
PROBLEMS = {
    "spherical harmonics": spherical_harmonics,
    "covariance": covariance,
    "projection": projection,
    "rasterisation": rasterisation,
}
