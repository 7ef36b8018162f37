//! Launches of a whole derivative.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use kerngrad_plan::Role;
use kerngrad_runtime::{Arg, Run};

use super::{Derivative, Family};
use crate::arguments::Given;
use crate::launch::Launch;
use crate::matrix::{Matrix, Shape};
use crate::tuning::Switched;
use crate::variants::Variant;
use crate::{Arguments, Error, Kernel, Parameter, Queue, Range, Result};

impl Derivative {
    /// Queues the whole derivative; in split mode, both of its parts.
    ///
    /// One buffer passed as two arguments is one variable, with one seed or result.
    ///
    /// The first launch with each size of work-group and each such sharing generates and compiles
    /// code for it.
    ///
    /// # Safety
    ///
    /// As for [`Kernel::launch`](crate::Kernel::launch) with this range and these arguments.
    #[expect(unsafe_code, reason = "the driver runs the caller's kernel unchecked")]
    pub unsafe fn launch(&self, queue: &Queue, range: &Range, arguments: &Arguments) -> Result<()> {
        if self.gives_matrix() {
            return Err(Error::usage("this derivative gives a matrix, and has nowhere to put it")
                .with_help("make one with `Derivative::matrix`, and call `launch_into`"));
        }
        self.run(&self.prepare(queue, range, arguments)?, arguments, Vec::new())
    }

    /// Allocates the matrix that a launch with this range and such arguments gives. One that is too
    /// large for the device is refused here, with its size and the alternative.
    pub fn matrix(&self, queue: &Queue, range: &Range, arguments: &Arguments) -> Result<Matrix> {
        Matrix::new(queue, &self.shape(&self.prepare(queue, range, arguments)?)?)
    }

    /// Queues all the launches that fill a [matrix](Self::matrix).
    ///
    /// # Safety
    ///
    /// As for [`Kernel::launch`](crate::Kernel::launch) with this range and these arguments.
    #[expect(unsafe_code, reason = "the driver runs the caller's kernel unchecked")]
    pub unsafe fn launch_into(
        &self,
        matrix: &Matrix,
        queue: &Queue,
        range: &Range,
        arguments: &Arguments,
    ) -> Result<()> {
        let launch = self.prepare(queue, range, arguments)?;
        let shape = self.shape(&launch)?;
        self.run(&launch, arguments, matrix.bind(&shape)?).map_err(|error| shape.explain(error))
    }

    /// Queues the whole plan, whose last bindings are those of the `matrix`.
    fn run(&self, launch: &Launch<'_>, arguments: &Arguments, matrix: Vec<Arg>) -> Result<()> {
        let usual = launch.variant(&Switched::new())?;
        let shadows = self.seeds_and_results(&launch.kernel, &usual, arguments)?;
        let shadows = [shadows, matrix].concat();
        let variant = self.choose(launch, usual, Some(&shadows))?;
        launch.run_whole(&variant, &shadows).map(|run| self.measure(&run))
    }

    fn shape(&self, launch: &Launch<'_>) -> Result<Shape> {
        let shape = self.0.variants.shape(launch)?;
        shape.ok_or_else(|| Error::usage("a derivative in this mode gives no matrix"))
    }

    pub(super) fn prepare<'a>(
        &'a self,
        queue: &'a Queue,
        range: &Range,
        arguments: &Arguments,
    ) -> Result<Launch<'a>> {
        let Family { kernel, variants, memory_budget, items, .. } = &*self.0;
        let (kernel, range, arguments) = kernel.complete(queue, range, arguments)?;
        let args = arguments.args.lower_all(kernel.parameters())?;
        let geometry = kernel.geometry(queue, &range)?;
        let (memory_budget, items) = (*memory_budget, *items);
        Ok(Launch { kernel, variants, memory_budget, items, queue, geometry, args })
    }

    pub(super) fn choose(
        &self,
        launch: &Launch<'_>,
        usual: Arc<Variant>,
        shadows: Option<&[Arg]>,
    ) -> Result<Arc<Variant>> {
        match &self.0.tuner {
            Some(tuner) => tuner.choose(launch, usual, shadows),
            None => Ok(usual),
        }
    }

    /// What the plan binds after the arguments of the kernel that is `launched`.
    pub(super) fn seeds_and_results(
        &self,
        launched: &Kernel,
        variant: &Variant,
        arguments: &Arguments,
    ) -> Result<Vec<Arg>> {
        let signature = self.0.kernel.parameters();
        let lower = |given: &Given, role, shadows: &[Parameter]| {
            let shadows = shadows.iter().map(|it| it.with_texels_of(launched.parameters()));
            given.lower(role, signature, &Vec::from_iter(shadows))
        };
        let seeds = lower(&arguments.seeds, "seed", self.seeds())?;
        let results = lower(&arguments.results, "result", self.results())?;
        let tangents = lower(&arguments.tangents, "tangent", self.tangents())?;
        let gradients = lower(&arguments.gradients, "gradient", self.gradients())?;
        let bindings = variant.plan.bindings.iter().filter(|it| it.parameter < signature.len());
        let picks = bindings.filter_map(|binding| {
            let (role, expected, given) = match binding.role {
                Role::Argument => return None,
                Role::Seed => ("seed", self.seeds(), &seeds),
                Role::Result => ("result", self.results(), &results),
                Role::Tangent => ("tangent", self.tangents(), &tangents),
                Role::Gradient => ("gradient", self.gradients(), &gradients),
            };
            Some(variant.aliasing.pick(binding.parameter, role, expected, given))
        });
        picks.collect()
    }

    pub(super) fn measure(&self, run: &Run) {
        self.0.peak_scratch.fetch_max(run.peak_scratch(), Ordering::Relaxed);
    }
}
