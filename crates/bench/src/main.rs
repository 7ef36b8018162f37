//! The benchmark: for each workload, the original and translated primal, the baseline and
//! generated adjoint, and forward mode, all checked and timed on one device.

mod ceilings;
mod chart;
mod compare;
mod compile_time;
mod generated;
mod lanes;
mod lattice;
mod markdown;
mod reference;
mod report;
mod table;
mod timing;
mod workload;
mod workloads;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use clap::builder::PossibleValuesParser;
use kerngrad::{Mode, Queue, Request};
use kerngrad_runtime::{Class, Device, DeviceInfo};

use ceilings::Ceilings;
use compare::{Dot, elementwise};
use generated::{Generated, Passes};
use report::{Outcome, Report, Row};
use timing::Timing;
use workload::{Random, Size, Workload};
use workloads::WORKLOADS;

/// Times generated derivatives against baseline adjoints, and checks their results.
///
/// The exit status is 1 if a result is wrong or a row fails, but not if kerngrad refuses a row.
#[derive(Parser)]
struct Options {
    /// The rows to run [default: all]
    #[arg(value_parser = PossibleValuesParser::new(WORKLOADS.iter().map(|it| it.name)))]
    workloads: Vec<String>,
    /// `cpu`, `cuda` or `opencl`, then optionally `:INDEX` or `:PART-OF-NAME` [default: a GPU if any].
    /// For `cpu`, the primal and the baseline run on whichever OpenCL driver for the CPU is faster
    #[arg(long)]
    device: Option<String>,
    /// [default: the one that suits the device]
    #[arg(long)]
    size: Option<Size>,
    /// The timed runs of each job. With 0 it runs once, for the check, and its time includes compiling
    #[arg(long, default_value_t = 21)]
    repeats: u32,
    /// A slow job stops repeating after so many seconds
    #[arg(long, value_name = "SECONDS", default_value_t = 2)]
    patience: u64,
    /// Optional passes to switch off
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(Request::optional_passes()))]
    disable: Vec<String>,
    /// Lets each derivative choose its passes by timing them
    #[arg(long, conflicts_with = "deterministic")]
    autotune: bool,
    /// Asks for derivatives that have the same bits on every run
    #[arg(long, conflicts_with_all = ["autotune", "from"])]
    deterministic: bool,
    /// In place of the usual table, times N seeds in one launch against N launches
    #[arg(long, value_name = "N", conflicts_with_all = ["json", "markdown", "chart", "from"])]
    width: Option<usize>,
    /// In place of the usual table, times the compiler, with an empty cache and a full one
    #[arg(long, conflicts_with_all = ["width", "json", "markdown", "chart", "from"])]
    compile: bool,
    /// In place of the usual table, times SU(3) products and forces on a lattice
    #[arg(long, conflicts_with_all = ["workloads", "disable", "autotune", "deterministic", "patience"])]
    #[arg(conflicts_with_all = ["width", "compile", "json", "markdown", "chart", "from"])]
    lattice: bool,
    #[arg(long = compile_time::ONCE, hide = true)]
    compile_once: bool,
    /// Also writes the results to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Also writes a table for each run to this file
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Also draws generated over baseline time, with a bar for each run
    #[arg(long, value_name = "FILE.svg")]
    chart: Option<PathBuf>,
    /// Runs nothing, and takes the results that `--json` saved
    #[arg(long, value_name = "FILE", num_args = 1..)]
    #[arg(conflicts_with_all = ["workloads", "device", "size", "repeats", "disable", "autotune", "json"])]
    from: Vec<PathBuf>,
}

impl Options {
    fn chosen(&self) -> Vec<&'static Workload> {
        let is_named = |workload: &Workload| self.workloads.iter().any(|it| it == workload.name);
        WORKLOADS.iter().filter(|it| self.workloads.is_empty() || is_named(it)).collect()
    }

    fn size_on(&self, device: &Device) -> Size {
        self.size.unwrap_or(match device.info().class {
            Class::Gpu => Size::Gpu,
            Class::Cpu => Size::Cpu,
            Class::Other => Size::Check,
        })
    }
}

struct Bench {
    device: DeviceInfo,
    /// The references run here, where nothing of the compiler touches them. There is at least one.
    drivers: Vec<Device>,
    queue: Queue,
    size: Size,
    timing: Timing,
    passes: Passes,
}

impl Bench {
    fn new(options: &Options) -> Result<Self, Box<dyn Error>> {
        let device = Device::open(options.device.as_deref())?;
        let patience = Duration::from_secs(options.patience);
        Ok(Self {
            queue: Queue::open(&device.info().selector())?,
            drivers: reference::drivers_for(&device)?,
            device: device.info().clone(),
            size: options.size_on(&device),
            timing: Timing { repeats: options.repeats, patience },
            passes: Passes {
                disabled: options.disable.clone(),
                autotune: options.autotune,
                deterministic: options.deterministic,
                width: None,
            },
        })
    }

    fn row(&self, workload: &Workload) -> kerngrad_runtime::Result<Row> {
        let (problem, mut random) = ((workload.make)(self.size), Random::new(1));
        let mut draw = |names: &[&str]| {
            Vec::from_iter(names.iter().map(|name| random.floats(-1.0, 1.0, problem.len(name))))
        };
        let (seeds, tangents) = (draw(problem.of), draw(problem.wrt));
        let reference = reference::fastest(&self.drivers, workload, &problem, &seeds, self.timing)?;

        let generated = Generated::new(&self.queue, workload, &problem, self.timing);
        let generated = || generated.as_ref().map_err(Clone::clone);
        let derivative = |mode, seeds| generated()?.derivative(mode, &self.passes, seeds);
        let (primal_ms, baseline_ms) = (reference.primal_ms, reference.baseline_ms);
        Ok(Row {
            workload: workload.name.into(),
            set: workload.set,
            work: problem.work,
            primal_ms,
            baseline_ms,
            translated: Outcome::judge(generated().and_then(Generated::primal), primal_ms, |y| {
                elementwise(y, &reference.outputs)
            }),
            adjoint: Outcome::judge(derivative(Mode::Reverse, &seeds), baseline_ms, |gradients| {
                elementwise(gradients, &reference.gradients)
            }),
            // ⟨Jv, w⟩ = ⟨v, Jᵀw⟩, with the baseline's Jᵀw.
            forward: Outcome::judge(derivative(Mode::Forward, &tangents), primal_ms, |results| {
                Dot::of(results, &seeds).error(&Dot::of(&tangents, &reference.gradients))
            }),
        })
    }
}

/// Prints each row as it comes. Also tells whether every row ran.
fn measure(options: &Options) -> Result<(Report, bool), Box<dyn Error>> {
    let bench = Bench::new(options)?;
    let info = &bench.device;
    let mut report = Report {
        device: format!("{} ({})", info.name, info.platform),
        api: info.api.name().into(),
        size: bench.size,
        repeats: options.repeats,
        disabled: options.disable.clone(),
        autotuned: options.autotune,
        deterministic: options.deterministic,
        ceilings: Ceilings::measure(&bench.drivers[0], bench.size, bench.timing)?,
        rows: Vec::new(),
    };
    let mut all_ran = true;
    table::print_header(&report)?;
    for workload in options.chosen() {
        match bench.row(workload) {
            Ok(row) => {
                table::print_row(&row, &report)?;
                report.rows.push(row);
            }
            Err(error) => {
                eprintln!("{:14} FAILED in the original or the baseline: {error}", workload.name);
                all_ran = false;
            }
        }
    }
    table::print_footer(&report)?;
    Ok((report, all_ran))
}

fn load(path: &Path) -> Result<Report, Box<dyn Error>> {
    let fault = |error: &dyn Error| format!("cannot read {}: {error}", path.display());
    let text = std::fs::read_to_string(path).map_err(|error| fault(&error))?;
    let report: Report = serde_json::from_str(&text).map_err(|error| fault(&error))?;
    table::print_header(&report)?;
    report.rows.iter().try_for_each(|row| table::print_row(row, &report))?;
    table::print_footer(&report)?;
    Ok(report)
}

fn save(path: Option<&Path>, text: &str) -> Result<(), String> {
    let Some(path) = path else { return Ok(()) };
    std::fs::write(path, text).map_err(|error| format!("cannot write {}: {error}", path.display()))
}

/// Whether every row ran, and was right or refused.
fn run(options: Options) -> Result<bool, Box<dyn Error>> {
    if options.compile {
        return compile_time::measure(&options.chosen(), options.repeats).map(|()| true);
    }
    if options.compile_once {
        return options.chosen().into_iter().try_for_each(compile_time::once).map(|()| true);
    }
    if options.lattice {
        let device = Device::open(options.device.as_deref())?;
        let queue = Queue::open(&device.info().selector())?;
        return lattice::measure(&queue, options.size_on(&device), options.repeats);
    }
    if let Some(width) = options.width {
        return lanes::measure(&Bench::new(&options)?, &options.chosen(), width);
    }
    let (reports, all_ran) = if options.from.is_empty() {
        let (report, all_ran) = measure(&options)?;
        save(options.json.as_deref(), &(serde_json::to_string_pretty(&report)? + "\n"))?;
        (vec![report], all_ran)
    } else {
        (options.from.iter().map(|path| load(path)).collect::<Result<_, _>>()?, true)
    };
    save(options.markdown.as_deref(), &markdown::tables(&reports))?;
    save(options.chart.as_deref(), &chart::svg(&reports))?;
    Ok(all_ran && !reports.iter().flat_map(|report| &report.rows).any(Row::is_faulty))
}

fn main() -> ExitCode {
    match run(Options::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
