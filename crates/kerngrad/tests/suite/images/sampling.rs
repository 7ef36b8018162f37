//! Every kind of image through every sampler that OpenCL defines, with both derivatives.

use bytemuck::cast_slice_mut;
use kerngrad::*;
use opencl3::memory as cl;

use super::native::{Given, Native, Shape};
use super::{assert_close, uniform};
use crate::common::kernel_2_0;
use crate::devices;

const ITEMS: usize = 12;

/// Each coordinate is the middle of one of so many parts of the unit. With extents that divide it
/// by an even number, no step of [`STEP`] crosses a texel's centre or edge.
const PARTS: f32 = 120.0;
const STEP: f32 = 1.0 / 512.0;

struct Case {
    name: &'static str,
    kind: u32,
    extent: &'static [usize],
    /// The coordinates, from the point `p` and the layer `l`.
    place: &'static str,
    order: (ChannelOrder, u32),
    /// Which of the [`reads`] it makes. Each axis is addressed alike, so only a line makes them all.
    chosen: &'static [usize],
}

/// The reads, each with the factor that takes a point in the unit to its coordinates.
fn reads() -> Vec<(String, &'static str)> {
    let clamps = ["CLAMP_TO_EDGE", "CLAMP"].map(|it| [(it, "FALSE", "size"), (it, "TRUE", "1.0f")]);
    let tiles = ["REPEAT", "MIRRORED_REPEAT"].map(|it| (it, "TRUE", "1.0f"));
    let flags = |(addressing, normalized, factor)| {
        ["NEAREST", "LINEAR"].map(|filter| {
            let coordinates = format!("CLK_NORMALIZED_COORDS_{normalized}");
            (format!("{coordinates} | CLK_ADDRESS_{addressing} | CLK_FILTER_{filter}"), factor)
        })
    };
    clamps.into_iter().flatten().chain(tiles).flat_map(flags).collect()
}

impl Case {
    fn source(&self) -> String {
        let (Self { name, place, extent, .. }, count) = (self, self.chosen.len());
        let size = Vec::from_iter((0..4).map(|axis| format!("{}", extent.get(axis).unwrap_or(&1))));
        let read = |(n, (flags, factor))| {
            format!(
                "const sampler_t s{n} = {flags}; p = at[i] * {factor};
                 y[{count} * i + {n}] = read_imagef(image, s{n}, {place});\n"
            )
        };
        format!(
            "kernel void k(read_only {name} image, global const float4* at, global float4* y) {{
               int i = get_global_id(0);
               float4 p, size = (float4)({});
               float l = 0.45f * i - 1.2f;
               {}
             }}",
            size.join(", "),
            String::from_iter(
                self.chosen.iter().map(|&it| reads().swap_remove(it)).enumerate().map(read)
            ),
        )
    }

    fn test(&self) {
        let Some(native) = Native::build(&self.source()) else { return };
        let Self { kind, extent, order: (order, code), .. } = *self;
        let channels = extent.iter().product::<usize>() * order.channels();
        let outputs = 4 * ITEMS * self.chosen.len();
        let texels = uniform(1, channels, -1.0..1.0);
        let snap = |x: f32| ((x * PARTS).floor() + 0.5) / PARTS;
        let at = Vec::from_iter(uniform(2, 4 * ITEMS, -0.6..1.6).into_iter().map(snap));
        let [d_texels, d_at] =
            [(3, channels), (4, at.len())].map(|(s, n)| uniform(s, n, -1.0..1.0));
        let moved = |step: f32| {
            let along =
                |x: &[f32], d: &[f32]| Vec::from_iter(x.iter().zip(d).map(|(x, d)| x + step * d));
            let (mut texels, mut at) = (along(&texels, &d_texels), along(&at, &d_at));
            let (shape, mut y) = (
                Shape { kind, order: code, channel_type: cl::CL_FLOAT, extent },
                vec![0.0_f32; outputs],
            );
            let image = Given::Image(shape, cast_slice_mut(&mut texels));
            native.run(
                ITEMS,
                &mut [
                    image,
                    Given::Buffer(cast_slice_mut(&mut at)),
                    Given::Buffer(cast_slice_mut(&mut y)),
                ],
            );
            y
        };
        let pairs = moved(STEP).into_iter().zip(moved(-STEP));
        let slopes = Vec::from_iter(pairs.map(|(up, down)| (up - down) / (2.0 * STEP)));
        let (values, seed) = (moved(0.0), uniform(5, outputs, -1.0..1.0));

        let kernel = kernel_2_0(&self.source());
        let [forward, reverse] = [Mode::Forward, Mode::Reverse]
            .map(|mode| kernel.derivative(&Request::new(mode).keep_primal(true)).unwrap());
        let on = |queue: &Queue| {
            let format = ImageFormat::new(order, ChannelType::Float).unwrap();
            let image = queue.upload_image(extent, format, &texels).unwrap();
            let [at, y, v_image, v_at, w, d_y, g_image, g_at] =
                [&at, &seed, &d_texels, &d_at, &seed, &seed, &d_texels, &d_at]
                    .map(|it| queue.upload(it).unwrap());
            let arguments = Arguments::new().arg("image", &image).arg("at", &at).arg("y", &y);
            let pushed =
                arguments.clone().seed("image", &v_image).seed("at", &v_at).result("y", &d_y);
            let pulled = arguments.seed("y", &w).result("image", &g_image).result("at", &g_at);
            // SAFETY: each work-item reads its own point and writes its own outputs.
            unsafe {
                forward.launch(queue, &Range::new([ITEMS]), &pushed).unwrap();
                assert_close("values", &y.read().unwrap(), &values, 1e-5);
                reverse.launch(queue, &Range::new([ITEMS]), &pulled).unwrap();
            }
            assert_close("tangents", &d_y.read().unwrap(), &slopes, 2e-3);
            let dot = |a: &[f32], b: Buffer<f32>| {
                a.iter().zip(b.read().unwrap()).map(|(a, b)| a * b).sum::<f32>()
            };
            let gathered = dot(&d_texels, g_image) + dot(&d_at, g_at);
            assert_close("cotangents", &[gathered], &[dot(&seed, d_y)], 1e-4);
        };
        if kind == cl::CL_MEM_OBJECT_IMAGE2D {
            devices::on_each(on)
        } else {
            on(devices::quickest())
        }
    }
}

macro_rules! cases {
    ($($test:ident: $kind:ident, $extent:expr, $place:literal, $order:ident = $code:ident,
       $chosen:expr;)*) => {$(
        #[test]
        fn $test() {
            let (name, order) = (stringify!($test), (ChannelOrder::$order, cl::$code));
            Case { name, kind: cl::$kind, extent: &$extent, place: $place, order, chosen: &$chosen }.test();
        }
    )*};
}

cases! {
    image1d_t: CL_MEM_OBJECT_IMAGE1D, [5], "p.x", R = CL_R, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11];
    image1d_array_t: CL_MEM_OBJECT_IMAGE1D_ARRAY, [4, 3], "(float2)(p.x, l)", Rg = CL_RG, [4, 9];
    image2d_t: CL_MEM_OBJECT_IMAGE2D, [5, 4], "p.xy", Rgba = CL_RGBA, [7, 8, 11];
    image2d_array_depth_t: CL_MEM_OBJECT_IMAGE2D_ARRAY, [3, 4, 2], "(float4)(p.xy, l, 0)", Depth = CL_DEPTH,
        [2, 5];
    image3d_t: CL_MEM_OBJECT_IMAGE3D, [3, 2, 4], "p", R = CL_R, [4, 9];
}
