//! Images in the public library. Expected values are worked out from the kernels' formulas.

use kerngrad::*;

use super::assert_close;
use crate::common::kernel_2_0;
use crate::devices;

const LOOK_UP: &str =
    "kernel void k(read_only image1d_t table, sampler_t sampler, float at, global float* y) {
  y[0] = read_imagef(table, sampler, at).x;
}";

fn format(order: ChannelOrder, channel_type: ChannelType) -> ImageFormat {
    ImageFormat::new(order, channel_type).unwrap()
}

fn launch(
    derivative: &Derivative,
    queue: &Queue,
    items: usize,
    arguments: &Arguments,
) -> Result<()> {
    // SAFETY: images are bounded, and each buffer has an element for each work-item.
    unsafe { derivative.launch(queue, &Range::new([items]), arguments) }
}

#[test]
fn one_derivative_serves_every_format_and_sampler() {
    let request = Request::new(Mode::Reverse).wrt(["table", "at"]).keep_primal(true);
    let (derivative, queue) =
        (kernel_2_0(LOOK_UP).derivative(&request).unwrap(), devices::quickest());
    let floats = format(ChannelOrder::R, ChannelType::Float);
    let bytes = format(ChannelOrder::Rgb, ChannelType::Unorm8);
    let tables = [
        queue.upload_image([2], floats, &[0.2_f32, 1.0]).unwrap(),
        queue.upload_image([2], bytes, &[[51_u8, 7, 7], [255, 7, 7]]).unwrap(),
    ];
    let tiled = Sampler::new(Addressing::Repeat).normalized(true).linear(true);
    for (sampler, at, value, slope, weights) in [
        (Sampler::new(Addressing::ClampToEdge), 7.0_f32, 1.0, 0.0, [0.0, 1.0]),
        (Sampler::new(Addressing::Clamp).linear(true), 1.75, 0.75, -1.0, [0.0, 0.75]),
        (tiled, 1.125, 0.4, -1.6, [0.75, 0.25]),
    ] {
        for table in &tables {
            let [y, d_y, d_at] = [(); 3].map(|()| queue.upload(&[1.0_f32]).unwrap());
            let d_table = queue.zeros::<f32>(table.channels()).unwrap();
            let arguments = Arguments::new().arg(0, table).arg(1, sampler).arg(2, at).arg(3, &y);
            let arguments = arguments.seed("y", &d_y).result("table", &d_table).result("at", &d_at);
            launch(&derivative, queue, 1, &arguments).unwrap();
            let mut expected = vec![0.0; table.channels()];
            (expected[0], expected[table.channels() / 2]) = weights.into();
            expected.extend([value, slope]);
            let found = [d_table, y, d_at].map(|it| it.read().unwrap()).concat();
            assert_close(&format!("{sampler:?}"), &found, &expected, 1e-6);
        }
    }
}

#[test]
fn an_image_that_is_read_and_written_rounds_as_the_identity_and_saturates() {
    let square = kernel_2_0(
        "kernel void k(read_write image1d_buffer_t image) {
           int i = get_global_id(0);
           float4 x = read_imagef(image, i);
           write_imagef(image, i, 3 * x * x);
         }",
    );
    for mode in [Mode::Forward, Mode::Reverse, Mode::Split] {
        let derivative = square.derivative(&Request::new(mode).keep_primal(true)).unwrap();
        devices::on_each(|queue| {
            let bytes = format(ChannelOrder::R, ChannelType::Unorm8);
            let image = queue.upload_image([3], bytes, &[51_u8, 102, 204]).unwrap();
            let [seed, result] = [(); 2].map(|()| queue.upload(&[1.0_f32; 3]).unwrap());
            let arguments = Arguments::new().arg(0, &image).seed(0, &seed).result(0, &result);
            // The fourth work-item is outside the image, and does nothing.
            launch(&derivative, queue, 4, &arguments).unwrap();
            assert_eq!(image.read::<u8>().unwrap(), [31, 122, 255]);
            assert_close("slopes", &result.read().unwrap(), &[1.2, 2.4, 0.0], 1e-6);
        });
    }
}

#[test]
fn an_image_that_does_not_fit_is_a_wrong_call() {
    let (kernel, queue) = (kernel_2_0(LOOK_UP), devices::quickest());
    let y = queue.zeros::<f32>(4).unwrap();
    let launch = |table: Arguments| {
        let arguments = table.arg("sampler", Sampler::default()).arg("at", 0.0_f32).arg("y", &y);
        // SAFETY: the kernel writes one element.
        unsafe { kernel.launch(queue, &Range::new([1]), &arguments) }
    };
    let blank = |extent: &[usize], format| {
        queue.blank_image(extent, format).and_then(|it| launch(Arguments::new().arg(0, &it)))
    };
    let (floats, integers) = (ImageFormat::RGBA_FLOAT, format(ChannelOrder::R, ChannelType::Int8));
    for (outcome, phrase) in [
        (blank(&[2, 2], floats), "of extent [2, 2]"),
        (blank(&[0], floats), "not the extent"),
        (blank(&[1 << 16, 1 << 16], floats), "not the extent"),
        (blank(&[2], integers), "needs floating-point"),
        (launch(Arguments::new().arg(0, &y)), "table_width` is missing"),
        (launch(Arguments::new().arg(0, &y).arg("table_width", 2)), "takes 32 bytes, not 16"),
        (queue.upload_image([1], floats, &[0_u32; 4]).map(drop), "not made of `u32`"),
        (queue.upload_image([2], floats, &[0.0_f32; 4]).map(drop), "cannot fill"),
    ] {
        let error = outcome.unwrap_err();
        assert!(error.kind() == ErrorKind::Usage && error.message().contains(phrase), "{error:?}");
    }
}

#[test]
fn only_a_translation_to_opencl_keeps_its_images() {
    let kernel = kernel_2_0(LOOK_UP);
    assert!(kernel.emit(Target::OpenCl).unwrap().contains("image1d_t table"));
    let derivative = kernel.derivative(&Request::new(Mode::Reverse)).unwrap();
    let lowered = [Target::Cuda, Target::Sycl].map(|target| kernel.emit(target));
    for source in lowered.into_iter().chain([derivative.emit(Target::OpenCl)]) {
        let source = source.unwrap();
        assert!(source.contains("int table_width") && !source.contains("image1d_t"), "{source}");
    }
}

#[test]
fn enzyme_calls_differentiate_by_the_coordinates() {
    let source = Source::opencl(
        "#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable
         #pragma OPENCL EXTENSION __cl_clang_variadic_functions : enable
         float __enzyme_autodiff(void*, ...);
         extern constant int enzyme_const;
         float look_up(read_only image1d_t table, float at) {
           return read_imagef(table, CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR, at * at).x;
         }
         kernel void k(read_only image1d_t table, global float* y) {
           y[0] = __enzyme_autodiff(*look_up, enzyme_const, table, y[0]);
         }",
    );
    let (kernel, queue) = (source.build().unwrap().kernel("k").unwrap(), devices::quickest());
    let floats = format(ChannelOrder::R, ChannelType::Float);
    let table = queue.upload_image([3], floats, &[0.0_f32, 1.0, 4.0]).unwrap();
    let y = queue.upload(&[1.5_f32]).unwrap();
    let arguments = Arguments::new().arg(0, &table).arg(1, &y);
    // SAFETY: the kernel touches one element.
    unsafe { kernel.launch(queue, &Range::new([1]), &arguments).unwrap() };
    assert_eq!(y.read().unwrap(), [9.0]);
}
