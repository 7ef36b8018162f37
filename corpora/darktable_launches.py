"""Small launches of darktable's kernels, with arguments of the kind that darktable passes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

WIDTH, HEIGHT = 8, 6
# An RGGB mosaic, as darktable encodes it.
BAYER = 0x94949494
# The integers that mean the same in every kernel.
USUAL = {"width": WIDTH, "w": WIDTH, "wd": WIDTH, "height": HEIGHT, "ht": HEIGHT, "filters": BAYER}
USUAL |= dict.fromkeys(["rx", "ry", "r_x", "r_y", "cx", "cy", "offs", "mask_display"], 0)


@dataclass(frozen=True)
class Launch:
    """Images have four channels and buffers an element for each pixel, unless this says otherwise.

    By-value floats that have no value here are drawn from 0.3 to 0.8.
    """

    values: Mapping[str, float | tuple[float, ...]] = field(default_factory=dict)
    # The images of one channel; `*` stands for all.
    planes: tuple[str, ...] = ()
    # Whether colours are in Lab, and not RGB.
    lab: bool = False
    # Elements of buffers and local memory.
    lengths: Mapping[str, int] = field(default_factory=dict)
    grid: tuple[int, ...] = (WIDTH, HEIGHT)
    group: tuple[int, ...] = (4, 2)


def each(names: str, launch: Launch) -> dict[str, Launch]:
    return dict.fromkeys(names.split(), launch)


GREY = ("*",)
ROWS = {"rad": 2, "blocksize": 4}
COLUMNS = {"rad": 2, "blocksize": 2}

# The `colorbalance` kernels are left out. Intel's `native_powr` is too coarse for their differences
# of colours, so there they fail `check` unless it is given `-D native_powr=powr`.
LAUNCHES = {
    **each(
        """exposure basecurve_blur_h basecurve_blur_v basecurve_expand basecurve_reduce
        basecurve_detail basecurve_adjust_features basecurve_blend_gaussian
        basecurve_blend_laplacian basecurve_normalize basecurve_reconstruct basecurve_finalize
        box_blur_5x5 wavelets_detail_level lens_vignette velvia
        splittoning graduatedndp graduatedndm
        negadoctor soften_mix soften_overexposed denoiseprofile_precondition
        denoiseprofile_precondition_v2 denoiseprofile_backtransform denoiseprofile_finish
        dwt_add_img_to_layer dwt_subtract_layer retouch_image_rgb2lab nlmeans_finish
        vng_green_equilibrate rawprepare_4f invert_4f""",
        Launch(),
    ),
    **each(
        """colorcorrection colorize relight vibrance global_tonemap_reinhard global_tonemap_filmic
        highpass_invert highpass_mix sharpen_mix retouch_image_lab2rgb""",
        Launch(lab=True),
    ),
    **each(
        """rawprepare_1f_unnormalized invert_1f whitebalance_1f highlights_1f_clip
        highlights_1f_lch_bayer green_equilibration_favg_apply guided_filter_update_covariance
        gauss_reduce rcd_step_1_2 calc_scharr_mask write_scharr_mask""",
        Launch(planes=GREY),
    ),
    **each("blur_2D_Bspline_vertical blur_2D_Bspline_horizontal", Launch({"mult": 2})),
    **each("guided_filter_box_mean_x", Launch({"w": 2}, GREY, grid=(HEIGHT,), group=(2,))),
    **each("guided_filter_box_mean_y", Launch({"w": 2}, GREY, grid=(WIDTH,), group=(2,))),
    **each("hazeremoval_box_min_x", Launch({"w": 2}, GREY, grid=(HEIGHT,), group=(2,))),
    **each("hazeremoval_box_max_y", Launch({"w": 2}, GREY, grid=(WIDTH,), group=(2,))),
    **each(
        "lut3d_tetrahedral lut3d_trilinear lut3d_pyramid",
        Launch({"level": 3}, lengths={"clut": 81}),
    ),
    **each(
        "sharpen_hblur highpass_hblur soften_hblur",
        Launch(ROWS, lengths={"m": 5}, group=(4, 1)),
    ),
    **each(
        "sharpen_vblur highpass_vblur soften_vblur",
        Launch(COLUMNS, lengths={"m": 5}, group=(1, 2)),
    ),
    **each("blendop_rgb_hsl blendop_rgb_jzczhz", Launch({"blend_mode": 0x18}, ("mask",))),
    "blendop_RAW": Launch({"blend_mode": 0x04}, GREY),
    "blendop_Lab": Launch({"blend_mode": 0x18}, ("mask",), lab=True),
    "bloom_hblur": Launch(ROWS, GREY, group=(4, 1)),
    "bloom_threshold": Launch({"threshold": 20}, ("out",), lab=True),
    "border_interpolate": Launch({"border": 2}, ("in",)),
    "channelmixer": Launch({"operation_mode": 0}, lengths={"hsl_matrix": 9, "rgb_matrix": 9}),
    "clip_and_zoom": Launch({"r_wd": WIDTH, "r_ht": HEIGHT, "r_scale": 0.7}),
    "colorcontrast": Launch({"unbound": 0}, lab=True),
    "convolve": Launch({"radius": 1}, ("kern",)),
    "dwt_hat_transform_row": Launch({"sc": 2}),
    "eaw_synthesize": Launch(),
    "flip": Launch({"orientation": 3}),
    "gaussian_column_1c": Launch({"Labmax": 9, "Labmin": -9}, grid=(WIDTH,), group=(2,)),
    "gaussian_transpose_4c": Launch({"blocksize": 2}, group=(2, 2)),
    "guided_filter_split_rgb_image": Launch(planes=("out_r", "out_g", "out_b")),
    "hazeremoval_dehaze": Launch(planes=("trans_map",)),
    "hazeremoval_transision_map": Launch(planes=("out",)),
    "highlights_4f_clip": Launch({"mode": 0}),
    "nlmeans_dist": Launch({"q": (1, -1)}),
    "nlmeans_accu": Launch({"q": (1, -1)}),
    "pixelmax_first": Launch(lab=True),
    "ppg_demosaic_redblue": Launch(),
    "restore_ratios": Launch(planes=("norms",)),
    "vignette": Launch({"dither": 0, "unbound": 1, "scale": 0.2, "expt": 1.5}),
}
