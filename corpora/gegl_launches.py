"""Arguments for the GEGL kernels on which a row of pixels and arbitrary settings will not do."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Launch:
    grid: tuple[int, ...] = (24,)
    # The whole grid, if not given.
    group: tuple[int, ...] = ()
    # By-value arguments. Other floats lie between 0.3 and 0.8, and other integers are 1.
    values: Mapping[str, float | tuple[float, ...]] = field(default_factory=dict)
    # The bounds of a buffer's random numbers, where they are not colours.
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    pixels: int | None = None
    # Every float argument that the kernel leaves unchanged, if not given.
    wrt: tuple[str, ...] = ()


def tile(**values: float | tuple[float, ...]) -> Launch:
    return Launch(grid=(6, 4), values=values)


# `kernel_box_blur_fast` writes before the start of its output.
REPAIRS = {"if (out_x < width)": "if (out_x >= 0 && out_x < width)"}

LAUNCHES = {
    "c2g": Launch(
        grid=(6, 4),
        values={"src_width": 12, "src_height": 10, "radius": 3, "samples": 3, "iterations": 2},
        ranges={"lut_cos": (-1, 1), "lut_sin": (-1, 1)},
        pixels=640,
        wrt=("src_buf",),
    ),
    "calc_block_color": Launch(
        grid=(3, 2),
        values={"xsize": 3, "ysize": 2, "bbox": (0, 0, 9, 4), "line_width": 15, "block_count_x": 3},
    ),
    "cl_alien_map": Launch(values={"keep": (0, -1, 0), "freq": (2.0, 3.0, 4.0)}),
    "cl_color_exchange": Launch(values={"min": 0.1, "max": 0.9, "color_diff": (0.1, -0.2, 0.15)}),
    "cl_contrast_curve": Launch(values={"num_sampling_points": 16}),
    "cl_diffraction_patterns": tile(width=6, height=4, iterations=12, weird_factor=0.04),
    "cl_posterize": Launch(values={"levels": 5.0}),
    "cl_texturize_canvas": tile(xm=1, ym=8, components=3),
    "fir_hor_blur": tile(clen=5),
    "fir_ver_blur": tile(clen=5),
    "gegl_video_degradation": Launch(
        grid=(6, 4), values={"pat_w": 2, "pat_h": 3}, ranges={"pattern": (0, 3)}
    ),
    "global_min_max_reduce": Launch(grid=(16,), pixels=16, wrt=("in_min", "in_max")),
    "kernel_blur_hor": tile(width=4, radius=2),
    "kernel_blur_ver": tile(width=4, radius=2),
    "kernel_box_blur_fast": Launch(
        grid=(256, 2), group=(256, 1), values={"width": 8, "height": 6, "radius": 2, "size": 3}
    ),
    "kernel_checkerboard": tile(square_width=2, square_height=3),
    "kernel_noise": tile(iterations=2, scale=0.23, shape=1.7, rank=2, seed=7, palettize=0),
    "kernel_pixelize": tile(xsize=3, ysize=3, norm=2, block_count_x=3),
    "motion_blur_linear": tile(
        src_width=12, src_height=10, dst_x=4, dst_y=4, num_steps=4, offset_x=2.6, offset_y=1.4
    ),
    "noise_reduction_cl": tile(src_stride=8, dst_stride=6),
    "shadows_highlights": Launch(ranges={"in": (5, 95), "aux": (5, 95)}),
    "snn_mean": tile(src_width=10, src_height=8, radius=2, pairs=2),
    "transfer": tile(in_width=8),
    "two_stages_local_min_max_reduce": Launch(grid=(16,), group=(8,), values={"n_pixels": 50}),
    "vignette_cl": tile(midx=3, midy=2, o_shape=0, gamma=1.6, length=5.0, radius0=0.1),
}
