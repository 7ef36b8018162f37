//! Reads, writes and queries in each format.

use bytemuck::cast_slice_mut;
use kerngrad::*;
use opencl3::memory as cl;

use super::native::{Given, Native, Shape};
use super::{assert_close, uniform};
use crate::common::kernel_2_0;
use crate::devices;

const EXTENT: [usize; 2] = [4, 3];
const TEXELS: usize = 12;

const ORDERS: [(ChannelOrder, u32); 11] = [
    (ChannelOrder::R, cl::CL_R),
    (ChannelOrder::A, cl::CL_A),
    (ChannelOrder::Rg, cl::CL_RG),
    (ChannelOrder::Ra, cl::CL_RA),
    (ChannelOrder::Bgra, cl::CL_BGRA),
    (ChannelOrder::Argb, cl::CL_ARGB),
    (ChannelOrder::Abgr, cl::CL_ABGR),
    (ChannelOrder::Intensity, cl::CL_INTENSITY),
    (ChannelOrder::Luminance, cl::CL_LUMINANCE),
    (ChannelOrder::Srgba, cl::CL_sRGBA),
    (ChannelOrder::Sbgra, 0x10c2),
];

/// Reads each texel, the border and the queries into `y`, and writes `x` to `out`.
fn source(suffix: &str, colour: &str) -> String {
    format!(
        "kernel void k(read_only image2d_t in, write_only image2d_t out,
                       global const float4* x, global float4* y) {{
           const sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
           int i = get_global_id(0);
           int2 p = (int2)(i % 4, i / 4);
           y[3 * i] = convert_float4(read_image{suffix}(in, p));
           y[3 * i + 1] = convert_float4(read_image{suffix}(in, border, 2 * p - 1));
           y[3 * i + 2] = convert_float4((int4)(get_image_dim(in),
               get_image_channel_order(in) & 255, get_image_channel_data_type(out) & 255));
           write_image{suffix}(out, p, convert_{colour}4(x[i]));
         }}"
    )
}

type Coded<T> = (T, u32);

fn test(
    source: &str,
    formats: &[(Coded<ChannelOrder>, Coded<ChannelType>)],
    written: std::ops::Range<f32>,
) {
    let Some(native) = Native::build(source) else { return };
    let kernel = kernel_2_0(source);
    for &((order, order_code), (channel_type, type_code)) in formats {
        let format = ImageFormat::new(order, channel_type).unwrap();
        if !native.has(order_code, type_code) {
            crate::skip(format!("`{format}`, which the reference lacks"));
            continue;
        }
        // Clearing one bit of each byte keeps floats finite.
        let (mut rng, size) = (fastrand::Rng::with_seed(1), channel_type.scalar().size());
        let mask = if channel_type.scalar().is_float() { 0xbf } else { 0xff };
        let mut texels =
            Vec::from_iter((0..TEXELS * order.channels() * size).map(|_| rng.u8(..) & mask));
        let (mut x, mut y) = (uniform(2, 4 * TEXELS, written.clone()), vec![0.0_f32; 12 * TEXELS]);
        let mut out = vec![0; texels.len()];
        let shape = Shape {
            kind: cl::CL_MEM_OBJECT_IMAGE2D,
            order: order_code,
            channel_type: type_code,
            extent: &EXTENT,
        };
        let [from, to] = [&mut texels, &mut out].map(|bytes| Given::Image(shape, bytes));
        let [given, read] = [&mut x, &mut y].map(|it| Given::Buffer(cast_slice_mut(it)));
        native.run(TEXELS, &mut [from, to, given, read]);

        let queue = devices::quickest();
        let [from, to] = [&texels, &texels].map(|it| queue.upload(&format.decode(it)).unwrap());
        let images = [&from, &to].map(|it| Image::on_buffer(it, EXTENT, format).unwrap());
        let [given, read] = [&x, &vec![0.0; y.len()]].map(|it| queue.upload(it).unwrap());
        let arguments =
            Arguments::new().arg(0, &images[0]).arg(1, &images[1]).arg(2, &given).arg(3, &read);
        // SAFETY: the buffers have room for each work-item's own elements.
        unsafe { kernel.launch(queue, &Range::new([TEXELS]), &arguments).unwrap() };
        assert_close(&format!("reads of {format}"), &read.read().unwrap(), &y, 1e-5);
        let (held, expected) = (to.read().unwrap(), format.decode(&out));
        // The two least values of a signed normalised channel both stand for -1.
        assert_eq!(format.decode(&format.encode(&held)), expected, "writes of {format}");
        if !channel_type.is_integer() {
            // A later launch reads these, so the kernel must have rounded them itself.
            let [held, expected] = [held, expected]
                .map(|it| Vec::from_iter(it.chunks(4).map(bytemuck::pod_read_unaligned)));
            assert_close(&format!("texels of {format}"), &held, &expected, 1e-6);
        }
    }
}

fn in_rgba<const N: usize>(
    types: [Coded<ChannelType>; N],
) -> [(Coded<ChannelOrder>, Coded<ChannelType>); N] {
    types.map(|it| ((ChannelOrder::Rgba, cl::CL_RGBA), it))
}

#[test]
fn floats_and_normalised_integers() {
    use ChannelType::*;
    let types = in_rgba([
        (Float, cl::CL_FLOAT),
        (Half, cl::CL_HALF_FLOAT),
        (Unorm8, cl::CL_UNORM_INT8),
        (Unorm16, cl::CL_UNORM_INT16),
        (Snorm8, cl::CL_SNORM_INT8),
        (Snorm16, cl::CL_SNORM_INT16),
    ]);
    let orders = ORDERS.map(|order| (order, (Unorm8, cl::CL_UNORM_INT8)));
    test(&source("f", "float"), &[&types[..], &orders].concat(), -1.3..1.3);
}

#[test]
fn integers_saturate() {
    use ChannelType::*;
    let signed = in_rgba([
        (Int8, cl::CL_SIGNED_INT8),
        (Int16, cl::CL_SIGNED_INT16),
        (Int32, cl::CL_SIGNED_INT32),
    ]);
    test(&source("i", "int"), &signed, -50_000.0..50_000.0);
    let unsigned = in_rgba([(Uint8, cl::CL_UNSIGNED_INT8), (Uint16, cl::CL_UNSIGNED_INT16)]);
    let one_channel = ((ChannelOrder::R, cl::CL_R), (Uint32, cl::CL_UNSIGNED_INT32));
    test(&source("ui", "uint"), &[&unsigned[..], &[one_channel]].concat(), 0.0..90_000.0);
}
