//! One kernel of a bundle.

use std::fmt;
use std::sync::{Arc, OnceLock};

use kerngrad_ir::{Diagnostic, Function};
use kerngrad_runtime::{Arg, Geometry};

use crate::bundle::Contents;
use crate::children::Schedule;
use crate::complete::Twins;
use crate::error::from_runtime;
use crate::files::Files;
use crate::image::Original;
use crate::programs::Programs;
use crate::recording::Summaries;
use crate::{Arguments, Bundle, Derivative, Error, Key, Parameter, Queue, Range, Request};
use crate::{Result, Target};

/// A translated kernel, which can be launched on any queue. Clones are cheap.
#[derive(Clone)]
pub struct Kernel(Arc<Translation>);

struct Translation {
    bundle: Bundle,
    parameters: Vec<Parameter>,
    programs: Programs,
    /// What is launched instead, if drivers have their own use for the kernel's name.
    renamed: Option<Programs>,
    /// The kernel with its images, if it has any. `programs` has them as buffers.
    original: Option<Original>,
    twins: Twins,
    summaries: Summaries,
    schedule: OnceLock<Result<Option<Schedule>, Diagnostic>>,
}

impl Kernel {
    pub(crate) fn new(bundle: Bundle, function: Function) -> Self {
        let parameters = Parameter::all_of(&function);
        Self::assemble(bundle, function, parameters, None)
    }

    pub(crate) fn assemble(
        bundle: Bundle,
        function: Function,
        parameters: Vec<Parameter>,
        original: Option<Original>,
    ) -> Self {
        let renamed = kerngrad_back::is_reserved(&function.name)
            .then(|| Programs::new(vec![kerngrad_back::renamed(&function)]));
        let programs = Programs::new(vec![function]);
        Self(Arc::new(Translation {
            bundle,
            parameters,
            programs,
            renamed,
            original,
            twins: Twins::default(),
            summaries: Summaries::default(),
            schedule: OnceLock::new(),
        }))
    }

    /// A kernel that one of kerngrad's own crates has built, with no calls in it. Not a stable
    /// interface.
    #[doc(hidden)]
    pub fn from_ir(mut function: Function) -> Result<Self> {
        let (reading, text, include_files) = Default::default();
        let bundle = Bundle::new(Contents { reading, text, include_files });
        kerngrad_ir::verify(&function).map_err(|it| bundle.files().refusal(it))?;
        kerngrad_opt::simplify(&mut function);
        Ok(Self::new(bundle, function))
    }

    /// Its name in the source.
    pub fn name(&self) -> &str {
        &self.function().name
    }

    /// Its signature, followed by a buffer for each [program-scope variable](Bundle::variable).
    pub fn parameters(&self) -> &[Parameter] {
        &self.0.parameters
    }

    /// The parameter of this name or position.
    pub fn parameter(&self, key: impl Into<Key>) -> Result<&Parameter> {
        key.into().find(self.parameters())
    }

    /// The parameter that stands for CUDA's `extern __shared__` memory, if the kernel has one.
    /// [`Arguments::shared_bytes`] gives its size.
    pub fn dynamic_shared(&self) -> Option<&Parameter> {
        self.parameters().iter().rfind(|it| it.name() == kerngrad_front::DYNAMIC_SHARED)
    }

    /// A self-contained source file with this kernel alone.
    pub fn emit(&self, target: Target) -> Result<String> {
        target.text(|| self.emit_bytes(target))
    }

    /// As [`emit`](Self::emit), for any target.
    pub fn emit_bytes(&self, target: Target) -> Result<Vec<u8>> {
        if let Some(schedule) = self.schedule()? {
            return schedule.programs.emit_bytes(target, self.files());
        }
        let function = self.with_own_images(target).unwrap_or(self.function());
        target.emit(std::slice::from_ref(function)).map_err(|it| self.files().refusal(it))
    }

    /// If it enqueues other kernels, the plan by which a host runs its [source](Self::emit).
    pub fn plan_json(&self) -> Result<Option<String>> {
        Ok(self.schedule()?.map(|schedule| schedule.plan.to_json()))
    }

    fn schedule(&self) -> Result<Option<&Schedule>> {
        let schedule = self.0.schedule.get_or_init(|| Schedule::of(self.function())).as_ref();
        schedule.map(Option::as_ref).map_err(|it| self.files().refusal(it.clone()))
    }

    /// Generates a derivative, or refuses at the line that has none.
    pub fn derivative(&self, request: &Request) -> Result<Derivative> {
        Derivative::new(self, request)
    }

    /// Queues a launch. The first on each queue compiles the kernel for its device.
    ///
    /// # Safety
    ///
    /// Nothing checks the kernel's own accesses, and a device may run it in this process's memory.
    /// For this range and these arguments, the kernel must stay within its buffers and arrays, be
    /// free of data races, and bring all of a group's work-items to each barrier. Until it has
    /// finished, no other thread or queue may write its buffers, or read those that it writes.
    #[expect(unsafe_code, reason = "the driver runs the caller's kernel unchecked")]
    pub unsafe fn launch(&self, queue: &Queue, range: &Range, arguments: &Arguments) -> Result<()> {
        let (kernel, range, arguments) = self.complete(queue, range, arguments)?;
        let args = arguments.args.lower_all(kernel.parameters())?;
        kernel.start(queue, &args, &kernel.geometry(queue, &range)?)
    }

    /// Queues a launch that is [complete](Self::complete) and checked.
    pub(crate) fn start(&self, queue: &Queue, args: &[Arg], geometry: &Geometry) -> Result<()> {
        if let Some(schedule) = self.schedule()? {
            return schedule.run(queue, args, geometry, self.files());
        }
        let programs = self.0.renamed.as_ref().unwrap_or(&self.0.programs);
        let program = programs.for_groups(queue, geometry.local(), self.files())?;
        program.launch(&programs.kernels[0].name, args, geometry).map_err(from_runtime)
    }

    /// Another kernel, whose locations refer to the same source.
    pub(crate) fn with_function(&self, function: Function) -> Self {
        let parameters = Parameter::all_like(&function, self.parameters());
        Self::assemble(self.0.bundle.clone(), function, parameters, None)
    }

    pub(crate) fn bundle(&self) -> &Bundle {
        &self.0.bundle
    }

    /// Whether the two are clones.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn twins(&self) -> &Twins {
        &self.0.twins
    }

    pub(crate) fn summaries(&self) -> &Summaries {
        &self.0.summaries
    }

    pub(crate) fn original(&self) -> Option<&Original> {
        self.0.original.as_ref()
    }

    pub(crate) fn function(&self) -> &Function {
        &self.0.programs.kernels[0]
    }

    pub(crate) fn files(&self) -> Files<'_> {
        self.0.bundle.files()
    }

    pub(crate) fn geometry(&self, queue: &Queue, range: &Range) -> Result<Geometry> {
        range.resolve(self.function().required_group_size, queue.0.info())
    }

    pub(crate) fn refusal_at_signature(&self, message: String) -> Error {
        self.files().refusal(Diagnostic::new(self.function().location, message))
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters = Vec::from_iter(self.parameters().iter().map(Parameter::to_string));
        write!(f, "Kernel({}({}))", self.name(), parameters.join(", "))
    }
}
