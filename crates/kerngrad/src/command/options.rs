//! The syntax of the command line.

use std::path::PathBuf;

use clap::{Args, Parser, ValueEnum};

use crate::command::examples;
use crate::command::matrix::MatrixOptions;

/// Derivatives of existing GPU kernels.
#[derive(Parser)]
#[command(name = "kerngrad", version, after_help = examples::OVERVIEW)]
pub enum Command {
    /// List the devices that can run kernels
    Devices,
    /// Translate a file, expanding its __enzyme_* calls
    #[command(after_help = examples::COMPILE)]
    Compile(CompileOptions),
    /// Write the source of a derivative, and with -o its launch plan as JSON beside it
    #[command(after_help = examples::DIFF)]
    Diff(DiffOptions),
    /// Say by source line what a derivative tapes, recomputes and accumulates atomically
    #[command(after_help = examples::EXPLAIN)]
    Explain(DerivativeOptions),
    /// Launch a kernel or, with --mode, its derivative
    #[command(after_help = examples::RUN)]
    Run(RunOptions),
    /// Compare a derivative with finite differences of its kernel
    #[command(after_help = examples::CHECK)]
    Check(LaunchOptions),
    /// Write the script with which a shell completes these commands
    #[command(after_help = examples::COMPLETIONS)]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct CompileOptions {
    #[command(flatten)]
    pub source: SourceOptions,
    #[command(flatten)]
    pub emit: EmitOptions,
}

#[derive(Args)]
pub struct DiffOptions {
    #[command(flatten)]
    pub derivative: DerivativeOptions,
    /// Differentiate this plain function, into a function to call from a kernel
    #[arg(long, value_name = "NAME", conflicts_with = "kernel")]
    pub function: Option<String>,
    #[command(flatten)]
    pub emit: EmitOptions,
}

#[derive(Args)]
pub struct RunOptions {
    #[command(flatten)]
    pub launch: LaunchOptions,
    /// Write the results into this folder as .npy files, and print no summary
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Repeat the launch N times on the device, and print the median time
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub time: Option<u32>,
    /// Time the derivative's variants on these arguments, use the fastest, and remember it
    #[arg(long)]
    pub autotune: bool,
}

#[derive(Args)]
pub struct SourceOptions {
    /// The source file
    pub file: PathBuf,
    /// The kernel, where the file has several; a template with its arguments
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    pub defines: Vec<String>,
    /// Look for included files in this folder too
    #[arg(short = 'I', value_name = "DIR")]
    pub include_dirs: Vec<PathBuf>,
    /// The version of OpenCL C [default: CL1.2, or CL3.0 where the source needs it]
    #[arg(long, ignore_case = true)]
    pub std: Option<Standard>,
    /// The language of the file [default: by its ending]
    #[arg(long)]
    pub language: Option<Language>,
    /// An image's channel order or type, or both, such as bgra,unorm8 [default: by its file]
    #[arg(long = "image", value_name = "NAME=FORMAT", value_parser = assignment)]
    pub images: Vec<Assignment>,
}

#[derive(Args)]
pub struct EmitOptions {
    /// The language to write
    #[arg(long, value_name = "TARGET", default_value = "opencl")]
    pub emit: Target,
    /// The file to write [default: standard output]
    #[arg(short, value_name = "OUT")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct DerivativeOptions {
    #[command(flatten)]
    pub source: SourceOptions,
    /// The size of a work-group [default: any; in a launch, a divisor of --global]
    #[arg(long, value_name = "X[,Y,Z]", value_delimiter = ',')]
    pub local: Vec<usize>,
    /// The kind of derivative [default: reverse; for `run`, the kernel itself]
    #[arg(long)]
    pub mode: Option<Mode>,
    /// The inputs [default: the floating-point buffers that the kernel reads]
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    pub wrt: Vec<String>,
    /// The outputs [default: the floating-point buffers that the kernel writes]
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    pub of: Vec<String>,
    #[command(flatten)]
    pub matrix: MatrixOptions,
    /// In forward mode, differentiate this many times along the seeds
    #[arg(long, value_name = "K")]
    pub order: Option<u32>,
    /// With --mode hvp, give the gradient too
    #[arg(long)]
    pub gradient: bool,
    /// Add to the results, where they are otherwise overwritten
    #[arg(long)]
    pub accumulate: bool,
    /// Keep the kernel's own results too
    #[arg(long)]
    pub primal: bool,
    /// Give the same bits on every run, or refuse
    #[arg(long)]
    pub deterministic: bool,
    /// What makes the derivative; `enzyme` runs the plugin that KERNGRAD_ENZYME names [default: kerngrad]
    #[arg(long)]
    pub engine: Option<Engine>,
    /// Switch off an optional pass
    #[arg(long, value_name = "PASS,…", value_delimiter = ',')]
    pub disable: Vec<String>,
}

#[derive(Args)]
pub struct LaunchOptions {
    #[command(flatten)]
    pub derivative: DerivativeOptions,
    /// The number of work-items, for CUDA too
    #[arg(long, value_name = "X[,Y,Z]", value_delimiter = ',', required = true)]
    pub global: Vec<usize>,
    /// An argument by name or position: a number, FILE.npy, FILE.npz[:KEY], zeros:N, ones:N, random:N, local:N, null or a sampler's flags
    #[arg(long = "arg", value_name = "NAME=VALUE", value_parser = assignment)]
    pub args: Vec<Assignment>,
    /// A cotangent of --of or, in forward mode, a tangent of --wrt
    #[arg(long = "seed", value_name = "NAME=VALUE", value_parser = assignment)]
    pub seeds: Vec<Assignment>,
    /// With --mode hvp, the direction: a tangent of --wrt
    #[arg(long = "tangent", value_name = "NAME=VALUE", value_parser = assignment)]
    pub tangents: Vec<Assignment>,
    #[command(flatten)]
    pub estimates: crate::command::estimates::EstimateOptions,
    /// cpu, cuda, opencl or sycl, then optionally :INDEX or :PART-OF-NAME [default: a GPU if there is one]
    #[arg(long)]
    pub device: Option<String>,
    /// Run on the cpu device with so many threads [default: KERNGRAD_THREADS, or all processors]
    #[arg(long, value_name = "N")]
    pub threads: Option<std::num::NonZero<usize>>,
    /// Run on the cpu device, and report any access out of bounds with its source line
    #[arg(long)]
    pub sanitize: bool,
    /// The most scratch memory to spend on tapes, such as 512M
    #[arg(long, value_name = "BYTES", value_parser = byte_count)]
    pub memory_budget: Option<u64>,
    /// With `spirv`, hand the driver SPIR-V in place of source
    #[arg(long, value_name = "TARGET")]
    pub emit: Option<Target>,
    /// The size of a CUDA kernel's dynamic shared memory
    #[arg(long, value_name = "BYTES", value_parser = byte_count)]
    pub shared_bytes: Option<u64>,
}

#[derive(Clone)]
pub struct Assignment {
    pub name: String,
    pub value: String,
}

fn assignment(text: &str) -> Result<Assignment, &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok(Assignment { name: name.into(), value: value.into() })
}

fn byte_count(text: &str) -> Result<u64, &'static str> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit =
        ["", "K", "M", "G"].iter().position(|it| text[digits.len()..].eq_ignore_ascii_case(it));
    let bytes =
        digits.parse::<u64>().ok().zip(unit).and_then(|(n, i)| n.checked_mul(1 << (10 * i)));
    bytes.ok_or("expected a number of bytes, optionally followed by K, M or G")
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Engine {
    Kerngrad,
    Enzyme,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Standard {
    #[value(name = "CL1.2")]
    Cl12,
    #[value(name = "CL2.0")]
    Cl20,
    #[value(name = "CL3.0")]
    Cl30,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Language {
    Opencl,
    Cuda,
    Sycl,
    Spirv,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Target {
    Opencl,
    Cuda,
    Ir,
    Spirv,
    Sycl,
    C,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Mode {
    Reverse,
    Forward,
    Split,
    Jacobian,
    Hessian,
    HessianDiagonal,
    Hvp,
    Error,
    Numerical,
}
