//! Holds what kerngrad gives against what is expected.

use kerngrad::{Derivative, Kernel, Mode};

use crate::case::Precision;
use crate::launch::Launcher;
use crate::oracle::{Data, Expected, combine, draw_direction, owners};
use crate::parameters::Element;

/// The error says what differs.
pub type Compared<T> = Result<T, Box<dyn std::error::Error>>;

pub struct Comparison<'a> {
    pub launcher: Launcher<'a>,
    pub expected: &'a Expected,
}

impl Comparison<'_> {
    /// For numbers of size 1 that depend mildly on the inputs.
    fn tolerance(&self, single: f64, double: f64) -> f64 {
        if self.launcher.case.precision == Precision::Single { single } else { double }
    }

    pub fn translation(&self, kernel: &Kernel) -> Compared<()> {
        self.primal_results(&self.launcher.primal(kernel)?)
    }

    /// Returns the tangents, Jv.
    pub fn forward(&self, derivative: &Derivative) -> Compared<Data> {
        let Expected { direction, along_direction: slopes, along_rounding, .. } = self.expected;
        let tangents = self.derivative(derivative, Mode::Forward, direction)?;
        self.all_close("the tangent of", &tangents, &slopes.central, |parameter, at| {
            let size =
                slopes.central[parameter][at].abs() + along_rounding.central[parameter][at].abs();
            self.tolerance(1e-4, 1e-6) * (1.0 + size) + slopes.spread[parameter][at]
        })?;
        Ok(tangents)
    }

    pub fn adjoint(&self, derivative: &Derivative, tangents: &Data) -> Compared<()> {
        let gradient =
            self.derivative(derivative, self.launcher.case.adjoint_mode, &self.seeds())?;
        self.transposes(tangents, &gradient)
    }

    pub fn in_place(&self, kernel: &Kernel, has_shadow: &[bool], tangents: &Data) -> Compared<()> {
        let [outputs, gradient] = self.launcher.in_place(kernel, has_shadow, &self.seeds())?;
        self.primal_results(&outputs)?;
        self.transposes(tangents, &gradient)
    }

    /// Forward mode of order two.
    pub fn curvature(&self, second: &Derivative) -> Compared<()> {
        let Expected { direction, curvatures, along_rounding, .. } = self.expected;
        let found = self.derivative(second, Mode::Forward, direction)?;
        self.all_close("the curvature of", &found, &curvatures.central, |parameter, at| {
            let size = curvatures.central[parameter][at].abs()
                + along_rounding.central[parameter][at].abs();
            self.tolerance(1e-3, 1e-4) * (1.0 + size) + 3.0 * curvatures.spread[parameter][at]
        })
    }

    /// Checks the gradient, and that 4 ⟨Hv, u⟩ = ⟨w, f''(v + u) - f''(v - u)⟩ for a random u.
    pub fn product(&self, hvp: &Derivative, second: &Derivative, tangents: &Data) -> Compared<()> {
        let (Launcher { case, parameters, .. }, v) = (&self.launcher, &self.expected.direction);
        let u = draw_direction(case, parameters, 5, |name| case.wrt.contains(&name));
        // Rounded so that their sum and difference are exact in single precision.
        let [v, u] =
            [v, &u].map(|data| combine(data, data, |it, _| (it * 1024.0).round() / 1024.0));
        let [product, gradient] = self.launcher.product(hvp, &self.seeds(), &v)?;
        self.transposes(tangents, &gradient)?;
        let mut polarised = Vec::new();
        for sign in [1.0, -1.0] {
            let along = combine(&v, &u, |v, u| v + sign * u);
            let terms = products(&self.derivative(second, Mode::Forward, &along)?, &self.seeds());
            polarised.extend(terms.into_iter().map(|term| sign * term / 4.0));
        }
        self.same_sum(["<w, f''(v, u)>", "<Hv, u>"], [polarised, products(&product, &u)])
    }

    /// The cotangents w.
    fn seeds(&self) -> Data {
        let Launcher { case, parameters, .. } = self.launcher;
        draw_direction(case, parameters, 3, |name| case.of.contains(&name))
    }

    /// Checks that ⟨Jv, w⟩ = ⟨v, Jᵀw⟩.
    fn transposes(&self, tangents: &Data, gradient: &Data) -> Compared<()> {
        let terms =
            [products(tangents, &self.seeds()), products(&self.expected.direction, gradient)];
        self.same_sum(["<Jv, w>", "<v, J'w>"], terms)
    }

    fn same_sum(&self, [first, second]: [&str; 2], terms: [Vec<f64>; 2]) -> Compared<()> {
        let size = terms.iter().flatten().map(|term| term * term).sum::<f64>().sqrt();
        let [forward, reverse] = terms.map(|terms| terms.iter().sum::<f64>());
        if size.is_finite()
            && (forward - reverse).abs() <= self.tolerance(1e-4, 1e-10) * (1.0 + size)
        {
            Ok(())
        } else {
            Err(format!("{first} is {forward} but {second} is {reverse}").into())
        }
    }

    /// The real results of a launch, after checking what it does to seeds and arguments.
    fn derivative(&self, derivative: &Derivative, mode: Mode, seeds: &Data) -> Compared<Data> {
        let Launcher { case, parameters, inputs, .. } = self.launcher;
        let before = draw_direction(case, parameters, 4, |_| true);
        let mut left = self.launcher.derivative(derivative, mode, seeds, &before)?;
        self.all_close("after the launch, the seed", &left.seeds, seeds, |_, _| 0.0)?;
        if case.keep_primal || mode == Mode::Split {
            self.primal_results(&left.arguments)?;
        } else {
            let inputs = owners(case, parameters).iter().map(|&at| inputs[at].clone()).collect();
            self.all_close("after the launch, the argument", &left.arguments, &inputs, |_, _| 0.0)?;
        }
        for ((results, before), parameter) in left.results.iter_mut().zip(before).zip(parameters) {
            for (at, (result, before)) in results.iter_mut().zip(before).enumerate() {
                let start = if case.accumulate { before } else { 0.0 };
                *result = if parameter.is_real(at) { *result - start } else { 0.0 };
            }
        }
        Ok(left.results)
    }

    fn primal_results(&self, actual: &Data) -> Compared<()> {
        let Expected { outputs, along_rounding, .. } = self.expected;
        self.all_close("the primal result", actual, outputs, |position, at| {
            let parameter = self.launcher.parameters[position];
            let size =
                1.0 + outputs[position][at].abs() + along_rounding.central[position][at].abs();
            match parameter.element {
                _ if !parameter.is_real(at) => 0.0,
                Element::Half => 1e-3 * size,
                _ => self.tolerance(3e-5, 1e-11) * size,
            }
        })
    }

    /// `tolerance` takes the position of a parameter and of one of its numbers.
    fn all_close(
        &self,
        what: &str,
        actual: &Data,
        expected: &Data,
        tolerance: impl Fn(usize, usize) -> f64,
    ) -> Compared<()> {
        for (position, (actual, expected)) in actual.iter().zip(expected).enumerate() {
            for (at, (actual, expected)) in actual.iter().zip(expected).enumerate() {
                if actual.is_nan() || (actual - expected).abs() > tolerance(position, at) {
                    let name = self.launcher.parameters[position].name;
                    return Err(
                        format!("{what} `{name}` is {actual} at {at}, and not {expected}").into()
                    );
                }
            }
        }
        Ok(())
    }
}

fn products(a: &Data, b: &Data) -> Vec<f64> {
    combine(a, b, |a, b| a * b).concat()
}

#[cfg(test)]
mod tests {
    use kerngrad::{Queue, Request, Source};
    use kerngrad_runtime::Device;

    use super::*;
    use crate::case::Case;
    use crate::oracle::expect;
    use crate::source::{KERNEL, Text};
    use crate::tree::{Node, Part};

    /// The last factor of `y` is the argument.
    fn case(factor: &str) -> Case {
        let mut case = Case::draw(&mut fastrand::Rng::with_seed(0), 1);
        let body = format!("int i = get_global_id(0); if (i < n) y[i] = sin(x[i]) * {factor};");
        case.tree.parts[0] = Part::Node(Node::text_only("line", &body));
        Case { adjoint_mode: Mode::Reverse, accumulate: false, keep_primal: false, ..case }
    }

    #[test]
    fn every_check_notices_a_small_error() {
        let (queue, device) =
            (Queue::open("opencl").unwrap(), Device::open(Some("opencl")).unwrap());
        let original = &case("8.0f");
        let text = Text::of(original);
        let expected = &expect(&device, original, &text, 1).unwrap().unwrap();
        let (parameters, inputs) = (&text.parameters[..], &expected.inputs);
        let launcher = Launcher { queue: &queue, case: original, parameters, inputs };
        let compare = Comparison { launcher, expected };
        let mut true_tangents = None;
        for (factor, is_right) in [("8.0f", true), ("8.03f", false)] {
            let source = Text::of(&case(factor)).source(original.precision, true);
            let kernel = Source::opencl(source).build().unwrap().kernel(KERNEL).unwrap();
            let derivative = |mode| kernel.derivative(&Request::new(mode)).unwrap();
            assert_eq!(compare.translation(&kernel).is_ok(), is_right);
            let tangents = compare.forward(&derivative(Mode::Forward));
            assert_eq!(tangents.is_ok(), is_right);
            let tangents = true_tangents.get_or_insert_with(|| tangents.unwrap());
            assert_eq!(compare.adjoint(&derivative(Mode::Reverse), tangents).is_ok(), is_right);
            let second = kernel.derivative(&Request::new(Mode::Forward).order(2)).unwrap();
            assert_eq!(compare.curvature(&second).is_ok(), is_right);
            let hvp = kernel.derivative(&Request::new(Mode::Hvp).gradient(true)).unwrap();
            assert_eq!(compare.product(&hvp, &second, tangents).is_ok(), is_right);
        }
    }
}
