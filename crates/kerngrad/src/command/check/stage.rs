//! The launch that is checked, in the kernel's own types or widened to `double`.

use kerngrad::{Differences, Kernel, Parameter, Queue};

use super::probe::component;
use super::subject::Variable;
use crate::command::array::Array;
use crate::command::failure::{Failure, Result};
use crate::command::launch::{Launch, Resident, all_assigned, assigned};
use crate::command::options::{Assignment, LaunchOptions};
use crate::command::value::Value;

#[derive(Clone)]
pub struct Stage<'a> {
    pub options: &'a LaunchOptions,
    pub kernel: Kernel,
    queue: Queue,
    args: Vec<Value>,
}

impl<'a> Stage<'a> {
    pub fn new(options: &'a LaunchOptions, kernel: Kernel) -> Result<Self> {
        let args =
            all_assigned("--arg", &options.assignments(&kernel)?, &kernel, kernel.parameters())?;
        Ok(Self::with_values(options, kernel, options.queue()?, args))
    }

    pub fn with_values(
        options: &'a LaunchOptions,
        kernel: Kernel,
        queue: Queue,
        args: Vec<Value>,
    ) -> Self {
        Self { options, kernel, queue, args }
    }

    /// The same in `double`, if the kernel allows it and the device runs it.
    pub fn widened(&self) -> Result<Self> {
        if !self.queue.device().has_double() {
            return Err(Failure::refusal("the device has no `double`"));
        }
        let widen = |(value, parameter): (&Value, &Parameter)| {
            let wide =
                |own: &Array| Array { bytes: parameter.layout().widen(&own.bytes), ..own.clone() };
            match value {
                Value::Buffer(array) => Value::Buffer(wide(array)),
                Value::Direct(array) => Value::Direct(wide(array)),
                other => other.clone(),
            }
        };
        let args = self.args.iter().zip(self.kernel.parameters()).map(widen).collect();
        let wide = Self { kernel: self.kernel.widened()?, args, ..self.clone() };
        wide.launch()?.primal(&wide.kernel)?;
        wide.queue.finish()?;
        Ok(wide)
    }

    pub fn launch(&self) -> Result<Launch> {
        Launch::new(&self.queue, self.options.range(), &self.kernel, self.args.clone())
    }

    #[expect(unsafe_code, reason = "the command runs the user's kernel unchecked")]
    pub fn differences(&self) -> Result<Differences<'static>> {
        let (request, launch) = (self.options.numerical_request().widen(false), self.launch()?);
        // SAFETY: the user vouches for the kernel near its arguments by asking to check it.
        Ok(unsafe {
            self.kernel.differences(&request, &self.queue, &launch.range, &launch.arguments())?
        })
    }

    /// The floats that `option` gives for each of the variables, if it gives any. For vector mode,
    /// it gives one lane.
    fn given(
        &self,
        option: &str,
        given: &[Assignment],
        variables: &[Variable],
    ) -> Result<Vec<Option<Vec<f64>>>> {
        let seeds =
            variables.iter().map(|it| self.kernel.parameter(&it.numbers.name).map(Parameter::seed));
        let seeds = seeds.collect::<kerngrad::Result<Vec<_>>>()?;
        let values = assigned(option, given, &self.kernel, &seeds)?;
        let placed = self.launch()?.shadows(&seeds, values.clone())?;
        let floats = |(seed, value): (&Resident, Option<Value>)| {
            Ok(value.map(|_| seed.numbers()).transpose()?.map(|it| it.values))
        };
        placed.iter().zip(values).map(floats).collect()
    }

    /// Leaves out the numbers at which `option` gives a zero.
    pub fn select(
        &self,
        option: &str,
        given: &[Assignment],
        variables: &mut [Variable],
    ) -> Result<()> {
        for (floats, variable) in self.given(option, given, variables)?.into_iter().zip(variables) {
            let marks = floats.into_iter().flatten().zip(&mut variable.selected);
            marks.for_each(|(float, is_selected)| *is_selected = float != 0.0);
        }
        Ok(())
    }

    /// The weights of the outputs in a Hessian: those of `--seed`, or else random ones.
    pub fn cotangent(&self) -> Result<Vec<(usize, f64)>> {
        let [_, outputs] = Variable::all_of(&self.differences()?);
        self.seed(&outputs, |_| 1.0)
    }

    /// The direction of a derivative of higher order: that of `--seed`, or else a random one.
    pub fn line(&self) -> Result<Vec<(usize, f64)>> {
        let differences = self.differences()?;
        let [inputs, _] = Variable::all_of(&differences);
        self.seed(&inputs, |at| differences.scale(at))
    }

    fn seed(
        &self,
        variables: &[Variable],
        size: impl Fn(usize) -> f64,
    ) -> Result<Vec<(usize, f64)>> {
        let given = self.given("--seed", &self.options.seeds, variables)?;
        let (rng, mut seed, mut start) = (&mut fastrand::Rng::with_seed(2), Vec::new(), 0);
        for (variable, given) in variables.iter().zip(given) {
            for at in variable.usable() {
                let drawn = component(size(start + at), rng);
                seed.push((start + at, given.as_ref().map_or(drawn, |given| given[at])));
            }
            start += variable.len();
        }
        Ok(seed)
    }
}
