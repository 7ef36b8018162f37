use bytemuck::Pod;
use kerngrad_back::{Target, emit, emit_spirv};
use kerngrad_front::{Options, Source, clang_path, read_opencl};
use kerngrad_ir::{Function, ParamKind};
use kerngrad_runtime::{Api, Arg, Device, Error, Geometry, Program, Unit, compile_cuda, devices};

#[derive(Clone)]
pub enum Input {
    Buffer(Vec<u8>),
    Value(Vec<u8>),
    Local(u64),
}

pub fn buffer<T: Pod>(values: &[T]) -> Input {
    Input::Buffer(bytemuck::cast_slice(values).to_vec())
}

pub fn numbers<T: Pod>(bytes: &[u8]) -> Vec<T> {
    bytes.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
}

pub fn parse(text: &str) -> Function {
    text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"))
}

pub fn translate(text: &str) -> Vec<Function> {
    let module = read_opencl(&Source::from_text("test.cl", text), &Options::default()).unwrap();
    module.kernels().map(|kernel| kerngrad_opt::flatten(&module, kernel).unwrap()).collect()
}

/// Runs `launch` on `text` as it is and on its translations, and hands both results to `compare`.
/// An OpenCL device is held to its own result where that can be trusted, and any other to that of
/// the most complete OpenCL driver.
pub fn against_original<T>(text: &str, launch: impl Fn(&Built) -> T, compare: impl Fn(&T, &T)) {
    let kernels = translate(text);
    let mut params = kernels.iter().flat_map(|kernel| &kernel.params);
    let takes_struct = params.any(|param| matches!(param.kind, ParamKind::Struct(_)));
    let opencl = devices().into_iter().filter(|info| info.api == Api::OpenCl);
    // PoCL 3.1 lets the work-items of a group see each other's writes to a struct parameter, and
    // the `mad_sat` of Intel's runtime does not always saturate.
    let faulty = if takes_struct { "Portable" } else { "Intel" };
    let reference = opencl.min_by_key(|info| (info.platform.contains(faulty), info.class));
    let reference = reference.expect("an OpenCL driver is installed");
    on_every_device(&kernels, |built| {
        let info = built.0.device().info();
        let shares_structs = takes_struct && info.platform.contains(faulty);
        let device = match info.api {
            Api::OpenCl if !shares_structs => built.0.device().clone(),
            _ => Device::open(Some(&reference.selector())).unwrap(),
        };
        let original = Built::new(&device, &Unit::Source(text.into()), &["-cl-std=CL1.2"]).unwrap();
        compare(&launch(&original), &launch(built));
    });
}

/// A program on one device.
pub struct Built(pub Program);

impl Built {
    #[expect(unsafe_code, reason = "the driver runs the kernel unchecked")]
    fn new(device: &Device, unit: &Unit, options: &[&str]) -> kerngrad_runtime::Result<Self> {
        // SAFETY: the tests' kernels are written to stay in bounds.
        unsafe { device.build(unit, options) }.map(Self)
    }

    /// The final contents of the buffers among `inputs`.
    pub fn run(
        &self,
        kernel: &str,
        inputs: &[Input],
        global: &[u64],
        local: &[u64],
    ) -> Vec<Vec<u8>> {
        let upload = |input: &Input| match input {
            Input::Buffer(bytes) => Arg::Buffer(self.0.device().upload(bytes).unwrap()),
            Input::Value(bytes) => Arg::Value(bytes.clone()),
            Input::Local(bytes) => Arg::Local(*bytes),
        };
        let args: Vec<Arg> = inputs.iter().map(upload).collect();
        self.0.launch(kernel, &args, &Geometry::new(global, local).unwrap()).unwrap();
        args.iter().filter_map(Arg::as_buffer).map(|buffer| buffer.to_vec().unwrap()).collect()
    }
}

/// Builds `kernels` for each device, both for its own target and for the portable one.
pub fn on_every_device(kernels: &[Function], test: impl Fn(&Built)) {
    on_devices(kernels, &[Target::OPENCL], test);
}

/// Leaves out the portable target, whose many loops of barriers take PoCL minutes to build.
pub fn on_every_device_as_itself(kernels: &[Function], test: impl Fn(&Built)) {
    on_devices(kernels, &[], test);
}

fn on_devices(kernels: &[Function], portable: &[Target], test: impl Fn(&Built)) {
    assert_nvrtc_accepts(&emit(kernels, &Target::CUDA).unwrap());
    let mut devices = devices();
    if let Ok(chosen) = std::env::var("KERNGRAD_TEST_DEVICES") {
        let open = |selector| Device::open(Some(selector)).unwrap().info().clone();
        devices = chosen.split(',').map(open).collect();
    }
    assert!(!devices.is_empty(), "the tests need a driver; `make test` installs some");
    for info in devices {
        let targets = match info.api {
            Api::Cpu => vec![Target::C],
            Api::Cuda => vec![Target::CUDA],
            Api::Sycl => vec![Target::SYCL],
            Api::OpenCl => {
                let own = Target::opencl_with(&info.extensions.join(" "));
                [portable, &[Target { max_group_size: Some(info.max_group_size), ..own }]].concat()
            }
        };
        let mut sources: Vec<String> =
            targets.iter().map(|target| emit(kernels, target).unwrap()).collect();
        sources.dedup();
        let device = Device::open(Some(&info.selector())).unwrap();
        for (source, target) in sources.iter().zip(&targets) {
            println!("on {info}, {:?}", target);
            let unit = match (info.api, source.clone()) {
                (Api::Cpu, source) => Unit::Native { source, clang: clang_path().unwrap().into() },
                (_, source) => Unit::Source(source),
            };
            test(&Built::new(&device, &unit, &[]).unwrap_or_else(|it| panic!("{it}\n{source}")));
        }
        // The portable module is run only where it differs much from the device's own.
        let count = if kernels.iter().any(cooperates) { 2 } else { 1 };
        for target in targets.iter().rev().take(count).filter(|_| info.spirv) {
            println!("on {info}, as SPIR-V, {target:?}");
            let module = Unit::Il(emit_spirv(kernels, target).unwrap());
            test(&Built::new(&device, &module, &[]).unwrap());
        }
    }
}

fn cooperates(f: &Function) -> bool {
    f.walk(f.body).into_iter().any(|inst| f[inst].op.effects().convergent)
}

pub fn assert_nvrtc_accepts(source: &str) {
    match compile_cuda(source, (9, 0), &[]) {
        Ok(_) => {}
        Err(Error::Unavailable(why)) => kerngrad_testing::skip(why),
        Err(error) => panic!("{error}\n{source}"),
    }
}
