//! A kernel and its derivative on a device, as the subject of a check.

use kerngrad::{Derivative, Kernel, Parameter, Tape};

use super::subject::{Precision, Subject, Variable};
use crate::array::Slot;
use crate::failure::Result;
use crate::launch::{Launch, Resident, all_assigned, assigned};
use crate::options::{LaunchOptions, Mode};
use crate::value::Value;

pub struct OnDevice {
    kernel: Kernel,
    derivative: Derivative,
    mode: Mode,
    accumulates: bool,
    /// The buffers in which inputs are moved, and those that the derivative has to itself.
    moved: Launch,
    base: Launch,
    tape: Option<Tape>,
    inputs: Vec<Floats>,
    outputs: Vec<Floats>,
    seeds: Vec<Floats>,
    results: Vec<Floats>,
}

/// Where the floating-point numbers of one of a list of residents are.
struct Floats {
    resident: usize,
    slots: Vec<Slot>,
}

impl Floats {
    fn of(residents: &[Resident], resident: usize) -> Self {
        let mut slots = residents[resident].array().slots(residents[resident].parameter.layout());
        slots.retain(|slot| slot.scalar.is_float());
        Self { resident, slots }
    }

    fn of_all(residents: &[Resident]) -> Vec<Self> {
        (0..residents.len()).map(|resident| Self::of(residents, resident)).collect()
    }

    fn pick(&self, bytes: &[u8]) -> Vec<f64> {
        self.slots.iter().map(|slot| slot.get(bytes)).collect()
    }

    fn read(&self, residents: &[Resident]) -> Result<Vec<f64>> {
        Ok(self.pick(&residents[self.resident].read()?.bytes))
    }

    fn read_all(all: &[Self], residents: &[Resident]) -> Result<Vec<f64>> {
        Ok(all.iter().map(|floats| floats.read(residents)).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Gives the resident its initial contents, but for these.
    fn write(
        &self,
        residents: &mut [Resident],
        values: impl IntoIterator<Item = (usize, f64)>,
    ) -> Result<()> {
        let mut bytes = residents[self.resident].array().bytes.clone();
        values.into_iter().for_each(|(at, value)| self.slots[at].set(&mut bytes, value));
        Ok(residents[self.resident].set(&bytes)?)
    }
}

impl OnDevice {
    pub fn new(
        options: &LaunchOptions,
        kernel: Kernel,
        derivative: Derivative,
        mode: Mode,
    ) -> Result<Self> {
        let args = all_assigned("--arg", &options.args, &kernel, kernel.parameters())?;
        let queue = options.queue()?;
        let moved = Launch::new(&queue, options.range(), &kernel, args.clone())?;
        let mut base = Launch::new(&queue, options.range(), &kernel, args)?;
        base.seeds = base.shadows(derivative.seeds(), [])?;
        base.results = base.shadows(derivative.results(), [])?;
        let own = |shadows: &[Parameter]| {
            Vec::from_iter(shadows.iter().map(|it| Floats::of(&base.args, it.position())))
        };
        let (seeded, derived) = (own(derivative.seeds()), own(derivative.results()));
        let (inputs, outputs) =
            if mode == Mode::Forward { (seeded, derived) } else { (derived, seeded) };
        Ok(Self {
            tape: (mode == Mode::Split).then(|| base.record(&derivative)).transpose()?,
            accumulates: options.derivative.accumulate,
            seeds: Floats::of_all(&base.seeds),
            results: Floats::of_all(&base.results),
            kernel,
            derivative,
            mode,
            moved,
            base,
            inputs,
            outputs,
        })
    }

    /// The inputs and the outputs at the base point.
    ///
    /// Split mode's outputs are the recorded ones, to which its seeds belong. Where other runs put
    /// them in another order, they show as jumps and are left unjudged.
    pub fn variables(&self, options: &LaunchOptions) -> Result<[Vec<Variable>; 2]> {
        let inputs = self.describe(&self.inputs, &self.moved)?;
        self.moved.primal(&self.kernel)?;
        let outputs = if self.tape.is_some() { &self.base } else { &self.moved };
        let mut variables = [inputs, self.describe(&self.outputs, outputs)?];
        let given = assigned("--seed", &options.seeds, &self.kernel, self.derivative.seeds())?;
        let seeded = variables[usize::from(!self.is_forward())].iter_mut().zip(&self.seeds);
        for ((variable, floats), seed) in seeded.zip(given) {
            let Some(array) = seed.as_ref().and_then(Value::array) else { continue };
            self.base.check_size(&self.derivative.seeds()[floats.resident], array)?;
            variable.selected = floats.pick(&array.bytes).iter().map(|&it| it != 0.0).collect();
        }
        Ok(variables)
    }

    fn describe(&self, all: &[Floats], launch: &Launch) -> Result<Vec<Variable>> {
        let describe = |floats: &Floats| {
            let precision = floats.slots.iter().map(|slot| Precision::of(slot.scalar)).min();
            Ok(Variable {
                name: self.kernel.parameters()[floats.resident].name().into(),
                values: floats.read(&launch.args)?,
                precision: precision.unwrap_or(Precision::Double),
                selected: vec![true; floats.slots.len()],
            })
        };
        all.iter().map(describe).collect()
    }

    /// Launches the derivative, with seeds given by their place among all of them joined.
    fn differentiate(&mut self, seed: &[(usize, f64)]) -> Result<()> {
        let mut start = 0;
        for floats in &self.seeds {
            let own =
                seed.iter().filter(|(at, _)| (start..start + floats.slots.len()).contains(at));
            floats.write(&mut self.base.seeds, own.map(|&(at, value)| (at - start, value)))?;
            start += floats.slots.len();
        }
        // A result that the derivative fails to write must not pass as zero.
        let stale = if self.accumulates { 0.0 } else { f64::NAN };
        for floats in &self.results {
            floats.write(&mut self.base.results, (0..floats.slots.len()).map(|at| (at, stale)))?;
        }
        match &mut self.tape {
            Some(tape) => self.base.reverse(tape)?,
            None => {
                self.base.restore()?;
                self.base.derivative(&self.derivative)?;
            }
        }
        Ok(())
    }
}

impl Subject for OnDevice {
    fn is_forward(&self) -> bool {
        self.mode == Mode::Forward
    }

    fn evaluate(&mut self, input: usize, values: &[(usize, f64)]) -> Result<Vec<f64>> {
        self.moved.restore()?;
        self.inputs[input].write(&mut self.moved.args, values.iter().copied())?;
        self.moved.primal(&self.kernel)?;
        let outputs = Floats::read_all(&self.outputs, &self.moved.args)?;
        self.moved.args[self.inputs[input].resident].restore()?;
        Ok(outputs)
    }

    fn push_forward(&mut self, input: usize, tangent: &[(usize, f64)]) -> Result<Vec<f64>> {
        let start: usize = self.seeds[..input].iter().map(|floats| floats.slots.len()).sum();
        self.differentiate(&Vec::from_iter(tangent.iter().map(|&(at, by)| (start + at, by))))?;
        Floats::read_all(&self.results, &self.base.results)
    }

    fn pull_back(&mut self, input: usize, cotangent: &[(usize, f64)]) -> Result<Vec<f64>> {
        self.differentiate(cotangent)?;
        self.results[input].read(&self.base.results)
    }
}
