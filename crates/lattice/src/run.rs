//! Runs traced loops, and keeps what is built for them.

use std::panic::Location;
use std::sync::{Arc, Mutex, OnceLock};

use kerngrad::Kernel;
use rustc_hash::FxHashMap;

use crate::adjoint::Request;
use crate::field::RawField;
use crate::history::{self, Step};
use crate::lattice::{check_axes, lock};
use crate::lower::SiteFunction;
use crate::lower::kernel::LoopKernel;
use crate::reduce::Folds;
use crate::site::moves::Moves;
use crate::trace::Trace;
use crate::trace::graph::Graph;
use crate::{Error, Lattice, Result};

/// What one lattice has built.
#[derive(Default)]
pub(crate) struct Kernels {
    loops: Mutex<FxHashMap<Graph, Arc<Program>>>,
    built: Mutex<Vec<Kernel>>,
    pub folds: Folds,
    pub moves: Moves,
}

/// A site function, with its kernel and its adjoints once they are needed.
pub(crate) struct Program {
    name: String,
    pub function: SiteFunction,
    kernel: OnceLock<Result<LoopKernel>>,
    adjoints: Mutex<FxHashMap<Request, Result<Arc<[Program]>>>>,
}

impl Lattice {
    /// The kernels of the loops, sums and gradients that have run on it, oldest first.
    /// [`Kernel::emit`] prints one in any language.
    pub fn kernels(&self) -> Vec<Kernel> {
        lock(&self.kernel_cache().built).clone()
    }
}

impl Program {
    fn new(name: String, function: SiteFunction) -> Self {
        Self { name, function, kernel: OnceLock::new(), adjoints: Mutex::default() }
    }

    /// `kind` starts the kernel's name.
    pub fn of(lattice: &Lattice, kind: &str, trace: &Trace) -> Result<Arc<Self>> {
        let graph = &trace.graph;
        for (field, named) in trace.fields.iter().zip(&graph.fields) {
            if field.as_ref().is_some_and(|field| field.lattice() != lattice) {
                return Err(Error::usage(format!(
                    "`{}` is a field of another lattice",
                    named.name
                ))
                .with_help("make all the fields of a loop from one `Lattice`, or its clones"));
            }
        }
        let mut loops = lock(&lattice.kernel_cache().loops);
        if let Some(program) = loops.get(graph) {
            return Ok(program.clone());
        }
        check_axes(lattice.extents(), graph.axes())?;
        let own = (0..graph.fields.len()).filter(|&field| trace.fields[field].is_some());
        let subject = own.min_by_key(|&field| !graph.writes(field));
        let name = format!("{kind}_{}", subject.map_or("site", |field| graph.fields[field].name));
        let program = Arc::new(Self::new(name, SiteFunction::of(graph, lattice.dimensions())));
        loops.insert(graph.clone(), program.clone());
        Ok(program)
    }

    /// The programs that together are the adjoint. They take the same fields and arguments.
    pub fn adjoint(&self, lattice: &Lattice, request: &Request) -> Result<Arc<[Self]>> {
        let build = || {
            let parts = request.adjoint(&self.function, lattice)?.into_iter();
            Ok(parts.map(|part| Self::new(format!("{}_adjoint", self.name), part)).collect())
        };
        lock(&self.adjoints).entry(request.clone()).or_insert_with(build).clone()
    }

    /// A field that it writes, and that is missing, is made.
    pub fn launch(
        &self,
        lattice: &Lattice,
        fields: &mut [Option<RawField>],
        arguments: &[&[u64]],
    ) -> Result<()> {
        let kernel = self.kernel.get_or_init(|| {
            let kernel = LoopKernel::build(lattice, &self.name, &self.function)?;
            lock(&lattice.kernel_cache().built).push(kernel.kernel().clone());
            Ok(kernel)
        });
        for (position, field) in fields.iter_mut().enumerate() {
            if field.is_none() && self.function.writes(position) {
                *field = Some(RawField::zeros(lattice, self.function.fields[position].1)?);
            }
        }
        kernel.as_ref().map_err(Error::clone)?.launch(fields, arguments)
    }
}

pub(crate) fn each(
    lattice: &Lattice,
    trace: Trace,
    location: &'static Location<'static>,
) -> Result<()> {
    let program = Program::of(lattice, "each", &trace)?;
    if program.function.outputs.is_empty() {
        return Ok(());
    }
    let step =
        history::is_recording().then(|| Step::new(lattice, &program, &trace, location).kept());
    let arguments = Vec::from_iter(trace.arguments.iter().map(|it| &*it.bits));
    // The body may have let go of a field, such as one behind a mutex, and another thread may use it.
    let fields = trace.fields.iter().enumerate().map(|(position, field)| {
        let is_written = program.function.writes(position);
        field.as_ref().map(if is_written { RawField::withdraw } else { RawField::snapshot })
    });
    let mut fields = Vec::from_iter(fields);
    let outcome = program.launch(lattice, &mut fields, &arguments);
    let verdict = outcome.and_then(|()| trace.checks.verify(&fields));
    for (position, pair) in trace.fields.iter().zip(fields).enumerate() {
        let (Some(field), Some(own)) = pair else { continue };
        if program.function.writes(position) {
            field.restore(own);
            if field.shape().scalar.is_float() {
                history::note_output(&field.stamp, step.as_ref(), position);
            }
        }
    }
    verdict
}
