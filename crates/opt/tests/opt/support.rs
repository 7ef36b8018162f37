use kerngrad_front::{Options, Source, Standard, read_opencl};
use kerngrad_ir::{Function, Module, Op};

use crate::interpreter::run;

#[derive(Clone, Copy)]
pub struct Inputs {
    pub integers: &'static [i64],
    /// A run of the original that takes longer is left out.
    pub steps: u32,
}

pub const SMALL: Inputs = Inputs { integers: &[-1, 0, 1, 2, 5], steps: 5000 };

pub fn read(source: &str) -> Module {
    let options = Options { standard: Some(Standard::Cl20), ..Options::default() };
    read_opencl(&Source::from_text("test.cl", source), &options).unwrap()
}

/// Flattens each body as a kernel with these parameters, the last two of them integers, and checks
/// that it still gives the same results for each pair of inputs on which it had a meaning.
pub fn flatten_each(
    prelude: &str,
    params: &str,
    bodies: &[impl AsRef<str>],
    inputs: Inputs,
    check: impl Fn(&Function) -> bool,
) {
    let kernel = |(i, body): (usize, &str)| format!("kernel void k{i}({params}) {{ {body} }}\n");
    let kernels: String = bodies.iter().map(AsRef::as_ref).enumerate().map(kernel).collect();
    let module = read(&format!("{prelude}\n{kernels}"));
    let integers = inputs.integers;
    let mut failures = String::new();
    for (i, body) in bodies.iter().map(AsRef::as_ref).enumerate() {
        let original = module.function(&format!("k{i}")).unwrap();
        let flat = kerngrad_opt::flatten(&module, original).unwrap();
        let mut compared = 0;
        for pair in integers.iter().flat_map(|&a| integers.iter().map(move |&b| [a, b])) {
            if let Ok(expected) = run(&module, original, &pair, inputs.steps) {
                let outcome =
                    run(&module, &flat, &pair, 100 * inputs.steps).map(|got| got == expected);
                assert_eq!(outcome, Ok(true), "`{body}` differs for {pair:?}:\n{flat}");
                compared += 1;
            }
        }
        assert!(compared > 0, "`{body}` never has a meaning");
        if !check(&flat) {
            failures += &format!("`{body}` has the wrong shape:\n{flat}\n");
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

pub fn count(f: &Function, test: impl Fn(&Op) -> bool) -> usize {
    f.walk(f.body).into_iter().filter(|&inst| test(&f[inst].op)).count()
}
