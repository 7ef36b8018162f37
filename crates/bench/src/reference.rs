//! The original primal and the baseline adjoint, which the driver builds from their own text.

use std::collections::HashMap;

use kerngrad_runtime::{Api, Arg, Buffer, Class, Device, Error, Geometry, Program, Result, Vendor};

use crate::timing::Timing;
use crate::workload::{Data, Problem, Shape, Workload};

const CUDA_OPTIONS: &[&str] = &["-default-device"];

pub struct Reference {
    pub primal_ms: f64,
    pub baseline_ms: f64,
    /// The contents of `of`.
    pub outputs: Vec<Vec<f32>>,
    /// The cotangents of `wrt`.
    pub gradients: Vec<Vec<f32>>,
}

/// Where the references for `device` run. The `cpu` device has no driver, and is held against all
/// those that use the same processor.
pub fn drivers_for(device: &Device) -> Result<Vec<Device>> {
    if device.info().api != Api::Cpu {
        return Ok(vec![device.clone()]);
    }
    let mut drivers = kerngrad_runtime::devices();
    drivers.retain(|info| info.api == Api::OpenCl && info.class == Class::Cpu);
    if drivers.is_empty() {
        let cause = "the references need an OpenCL driver for the CPU, such as PoCL";
        return Err(Error::Unavailable(cause.into()));
    }
    drivers.iter().map(|info| Device::open(Some(&info.selector()))).collect()
}

/// The least time of each job on any of `drivers`, with the first one's results.
pub fn fastest(
    drivers: &[Device],
    workload: &Workload,
    problem: &Problem,
    seeds: &[Vec<f32>],
    timing: Timing,
) -> Result<Reference> {
    let on = |driver| measure(driver, workload, problem, seeds, timing);
    drivers[1..].iter().try_fold(on(&drivers[0])?, |best, driver| {
        let other = on(driver)?;
        Ok(Reference {
            primal_ms: best.primal_ms.min(other.primal_ms),
            baseline_ms: best.baseline_ms.min(other.baseline_ms),
            ..best
        })
    })
}

/// `seeds` are the cotangents of `of`.
fn measure(
    device: &Device,
    workload: &Workload,
    problem: &Problem,
    seeds: &[Vec<f32>],
    timing: Timing,
) -> Result<Reference> {
    let named = Named::new(device, problem, seeds)?;
    let time = |source, cleared: &[&str], launches: &[(&str, Shape)]| {
        let program = build(device, source)?;
        let launches = launches.iter().map(|(kernel, shape)| {
            Ok((*kernel, named.arguments(source, kernel), geometry(shape)?))
        });
        let launches = launches.collect::<Result<Vec<_>>>()?;
        let job = || {
            cleared.iter().try_for_each(|name| named.buffer(name).clear())?;
            launches.iter().try_for_each(|(kernel, args, grid)| program.launch(kernel, args, grid))
        };
        timing.median(|| device.time(job))
    };
    let read_all = |prefix, names: &[&str]| -> Result<_> {
        names.iter().map(|name| named.read(&format!("{prefix}{name}"))).collect()
    };
    Ok(Reference {
        primal_ms: time(workload.primal, &[], &[(workload.name, problem.shape.clone())])?,
        baseline_ms: time(workload.baseline, problem.cleared, &problem.launches)?,
        outputs: read_all("", problem.of)?,
        gradients: read_all("d_", problem.wrt)?,
    })
}

/// Everything that the kernels' parameters may name.
struct Named(HashMap<String, Arg>);

impl Named {
    fn new(device: &Device, problem: &Problem, seeds: &[Vec<f32>]) -> Result<Self> {
        let upload = |bytes: &[u8]| device.upload(bytes).map(Arg::Buffer);
        let zeros = |floats: usize| device.zeros(4 * floats as u64).map(Arg::Buffer);
        let mut named = HashMap::new();
        for (name, data) in &problem.args {
            let arg = match *data {
                Data::Floats(ref values) => upload(bytemuck::cast_slice(values))?,
                Data::Ints(ref values) => upload(bytemuck::cast_slice(values))?,
                Data::Zeros(len) => zeros(len)?,
                Data::Float(value) => value.into(),
                Data::Int(value) => (value as i32).into(),
            };
            named.insert(name.to_string(), arg);
        }
        for (name, seed) in problem.of.iter().zip(seeds) {
            named.insert(format!("d_{name}"), upload(bytemuck::cast_slice(seed))?);
        }
        for name in problem.wrt {
            named.insert(format!("d_{name}"), zeros(problem.len(name))?);
        }
        for &(name, len) in &problem.scratch {
            named.insert(name.into(), zeros(len)?);
        }
        Ok(Self(named))
    }

    fn arguments(&self, source: &str, kernel: &str) -> Vec<Arg> {
        let header = format!("kernel void {kernel}(");
        let (_, rest) = source.split_once(&header).expect("the workload defines its kernels");
        let parameters = rest.split(')').next().unwrap_or_default().split(',');
        let names = parameters.filter_map(|parameter| parameter.split_whitespace().last());
        names.map(|name| self.0[name].clone()).collect()
    }

    fn buffer(&self, name: &str) -> &Buffer {
        self.0[name].as_buffer().expect("the workload clears and reads only buffers")
    }

    fn read(&self, name: &str) -> Result<Vec<f32>> {
        let buffer = self.buffer(name);
        let mut values = vec![0.0; buffer.bytes() as usize / 4];
        buffer.read(0, bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }
}

pub fn geometry(shape: &Shape) -> Result<Geometry> {
    let widen = |sizes: &[usize]| Vec::from_iter(sizes.iter().map(|&size| size as u64));
    Geometry::new(&widen(&shape.global), &widen(&shape.local))
}

pub fn build(device: &Device, source: &str) -> Result<Program> {
    let opencl = || format!("{}{source}", include_str!("prelude.cl"));
    // SAFETY: the baselines stay within the buffers of their workloads.
    #[expect(unsafe_code, reason = "the driver runs the kernel unchecked")]
    let build = |text: String, options| unsafe { device.build(&text.into(), options) };
    match (device.info().api, device.info().vendor) {
        (Api::Cuda, _) => build(as_cuda(source), CUDA_OPTIONS),
        (Api::OpenCl, Vendor::Nvidia) => build(opencl(), &["-DNVIDIA"]),
        // Intel's CPU runtime takes a negation that lives across a barrier to be the same in every
        // work-item, and contracting `a * b - c * d` makes one.
        (Api::OpenCl, Vendor::Intel) if source.contains("barrier(") => {
            build(format!("#pragma OPENCL FP_CONTRACT OFF\n{}", opencl()), &[])
        }
        (Api::OpenCl, _) if device.info().platform == "Oclgrind" => {
            build(opencl(), &["-DFINDS_RACES"])
        }
        (Api::OpenCl, _) => build(opencl(), &[]),
        (Api::Cpu, _) => Err(Error::Invalid("the baselines need a driver".into())),
        (Api::Sycl, _) => Err(Error::Invalid("the baselines are not written in SYCL".into())),
    }
}

/// Macros cannot drop a pointer's address space: `local` must stay on arrays, and `__global__` is
/// itself a macro that holds the word `global`.
fn as_cuda(source: &str) -> String {
    let source = source.replace("global ", "").replace("local float*", "float*");
    format!("{}{source}", include_str!("prelude.cu"))
}

#[cfg(test)]
mod tests {

    use kerngrad_runtime::{Error, compile_cuda};

    use super::*;
    use crate::workloads::WORKLOADS;

    /// A call that fell back on `double` would make a baseline slow without making it wrong.
    #[test]
    fn every_source_compiles_as_cuda_in_single_precision() {
        const NEWER_THAN_NVRTC: (u32, u32) = (99, 0);
        let sources = WORKLOADS.iter().flat_map(|workload| [workload.primal, workload.baseline]);
        for source in sources.chain([crate::ceilings::KERNELS]) {
            let ptx = match compile_cuda(&as_cuda(source), NEWER_THAN_NVRTC, CUDA_OPTIONS) {
                Err(Error::Unavailable(why)) => return kerngrad_testing::skip(why),
                ptx => String::from_utf8(ptx.unwrap()).unwrap(),
            };
            assert_eq!(ptx.matches(".entry").count(), source.matches("kernel void").count());
            assert_eq!(ptx.contains("ld.shared"), source.contains("local float"), "{source}");
            assert!(!ptx.contains(".f64"), "{source}");
        }
    }
}
