//! What a case should give, from its original source in double. kerngrad's compiler has no part in it.

use fastrand::Rng;
use kerngrad_runtime::{Arg, Device, Geometry, Program, Result};

use crate::case::{Case, Precision};
use crate::parameters::{Kind, Parameter, Storage};
use crate::source::{KERNEL, Text};

/// How often the inputs are drawn before a kernel counts as too rough for finite differences.
const DRAWS: u64 = 4;
const MAX_MAGNITUDE: f64 = 300.0;
const CURVATURE_STEP: f64 = 5e-5;

/// The numbers of each parameter, in the order of the signature.
pub type Data = Vec<Vec<f64>>;

pub struct Expected {
    pub inputs: Data,
    pub outputs: Data,
    /// Zero outside `wrt`.
    pub direction: Data,
    pub along_direction: Slopes,
    /// Along a direction that moves every real input, as rounding does.
    pub along_rounding: Slopes,
    /// The second derivatives along the direction, with the difference between two steps as spread.
    pub curvatures: Slopes,
}

pub struct Slopes {
    pub central: Data,
    /// The difference between the two one-sided slopes, which bounds the error at a kink.
    pub spread: Data,
}

/// For each parameter, the position of the first that is the same buffer.
pub fn owners(case: &Case, parameters: &[&Parameter]) -> Vec<usize> {
    let owner = |(position, parameter): (usize, &&Parameter)| {
        let alias = case.aliases.iter().find(|(later, _)| *later == parameter.name);
        let first = alias.and_then(|(_, first)| parameters.iter().position(|it| it.name == *first));
        first.unwrap_or(position)
    };
    parameters.iter().enumerate().map(owner).collect()
}

/// Random contents that do not depend on which other parameters there are.
pub fn draw(case: &Case, parameters: &[&Parameter], purpose: u64) -> Data {
    let draw = |parameter: &&Parameter| {
        let name =
            parameter.name.bytes().fold(purpose, |hash, c| hash.wrapping_mul(257) + u64::from(c));
        parameter.draw(&case.sizes, &mut Rng::with_seed(case.data_seed ^ name).fork())
    };
    parameters.iter().map(draw).collect()
}

/// As [`draw`], but zero in integers and in the parameters that `is_moved` rejects.
pub fn draw_direction(
    case: &Case,
    parameters: &[&Parameter],
    purpose: u64,
    is_moved: impl Fn(&str) -> bool,
) -> Data {
    let mut data = draw(case, parameters, purpose);
    for (values, parameter) in data.iter_mut().zip(parameters) {
        for (position, value) in values.iter_mut().enumerate() {
            if !(parameter.is_real(position) && is_moved(parameter.name)) {
                *value = 0.0;
            }
        }
    }
    data
}

pub fn combine(a: &Data, b: &Data, function: impl Fn(f64, f64) -> f64) -> Data {
    let row =
        |(a, b): (&Vec<f64>, &Vec<f64>)| a.iter().zip(b).map(|(&a, &b)| function(a, b)).collect();
    a.iter().zip(b).map(row).collect()
}

/// Gives `None` if the kernel is huge, or has a jump or kink, near all the inputs that were tried.
pub fn expect(
    device: &Device,
    case: &Case,
    text: &Text,
    sub_group_size: usize,
) -> Result<Option<Expected>> {
    // SAFETY: the grammar's kernels stay within their buffers, and are free of races.
    #[expect(unsafe_code, reason = "the driver runs the kernel unchecked")]
    let program = unsafe { device.build(&text.reference(sub_group_size).into(), &[]) }?;
    let reference = Reference { program, case, parameters: &text.parameters };
    (0..DRAWS).find_map(|draw| reference.at_random_point(draw).transpose()).transpose()
}

struct Reference<'a> {
    program: Program,
    case: &'a Case,
    parameters: &'a [&'a Parameter],
}

impl Reference<'_> {
    fn at_random_point(&self, attempt: u64) -> Result<Option<Expected>> {
        let Self { case, parameters, .. } = *self;
        let inputs = draw(case, parameters, 100 + attempt);
        let outputs = self.run(&inputs)?;
        let direction = draw_direction(case, parameters, 1, |name| case.wrt.contains(&name));
        let rounding = draw_direction(case, parameters, 2, |_| true);
        let Some(along_rounding) = self.slopes(&inputs, &outputs, &rounding)? else {
            return Ok(None);
        };
        let Some(along_direction) = self.slopes(&inputs, &outputs, &direction)? else {
            return Ok(None);
        };
        let curvatures = self.curvatures(&inputs, &outputs, &direction)?;
        Ok(Some(Expected {
            inputs,
            outputs,
            direction,
            along_direction,
            along_rounding,
            curvatures,
        }))
    }

    fn curvatures(&self, inputs: &Data, outputs: &Data, direction: &Data) -> Result<Slopes> {
        let at = |step: f64| -> Result<Data> {
            let moved = |step: f64| self.run(&combine(inputs, direction, |x, v| x + step * v));
            let sums = combine(&moved(step)?, &moved(-step)?, |a, b| a + b);
            Ok(combine(&sums, outputs, |sum, y| (sum - 2.0 * y) / (step * step)))
        };
        let (central, coarse) = (at(CURVATURE_STEP)?, at(3.0 * CURVATURE_STEP)?);
        Ok(Slopes { spread: combine(&central, &coarse, |a, b| (a - b).abs()), central })
    }

    fn slopes(&self, inputs: &Data, outputs: &Data, direction: &Data) -> Result<Option<Slopes>> {
        // The step is far longer than a rounding error, so rounding cannot reach an unseen kink.
        let (step, max_spread) = match self.case.precision {
            Precision::Single => (1e-5, 3e-3),
            Precision::Double => (1e-7, 1e-4),
        };
        let one_sided = |step: f64| -> Result<Data> {
            let moved = self.run(&combine(inputs, direction, |x, v| x + step * v))?;
            Ok(combine(&moved, outputs, |moved, y| (moved - y) / step))
        };
        let (ahead, behind) = (one_sided(step)?, one_sided(-step)?);
        let central = combine(&ahead, &behind, |a, b| (a + b) / 2.0);
        let spread = combine(&ahead, &behind, |a, b| (a - b).abs());
        let relative = combine(&spread, &central, |spread, slope| spread / (1.0 + slope.abs()));
        let reals = outputs.iter().zip(self.parameters).filter(|(_, it)| it.is_real(0));
        let is_tame = relative.iter().flatten().all(|&spread| spread <= max_spread)
            && reals.flat_map(|(values, _)| values).all(|y| y.abs() <= MAX_MAGNITUDE)
            && central.iter().flatten().all(|slope| slope.abs() <= MAX_MAGNITUDE);
        Ok(is_tame.then_some(Slopes { central, spread }))
    }

    /// The final contents of the buffers; other parameters have no numbers.
    fn run(&self, inputs: &Data) -> Result<Data> {
        let (sizes, mut args) = (&self.case.sizes, Vec::<Arg>::new());
        for (position, owner) in owners(self.case, self.parameters).into_iter().enumerate() {
            let parameter = self.parameters[position];
            let bytes = parameter.encode(&inputs[position], Storage::Reference);
            args.push(match parameter.kind {
                _ if owner != position => args[owner].clone(),
                Kind::Local => Arg::Local((sizes.group() * size_of::<f64>()) as u64),
                Kind::Value | Kind::Size(_) => Arg::Value(bytes),
                _ => Arg::Buffer(self.program.device().upload(&bytes)?),
            });
        }
        let wide = |sizes: &[usize]| sizes.iter().map(|&size| size as u64).collect::<Vec<_>>();
        self.program.launch(
            KERNEL,
            &args,
            &Geometry::new(&wide(&sizes.global), &wide(&sizes.local))?,
        )?;
        let contents = |(arg, parameter): (&Arg, &&Parameter)| match arg.as_buffer() {
            Some(buffer) => Ok(parameter.decode(&buffer.to_vec()?, Storage::Reference)),
            None => Ok(Vec::new()),
        };
        args.iter().zip(self.parameters).map(contents).collect()
    }
}
