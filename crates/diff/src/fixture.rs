//! Kernels and launches for unit tests.

use kerngrad_front::{Options, Source, read_opencl};
use kerngrad_ir::{Function, verify};
use kerngrad_plan::{Expr, Fact, Step};

/// The one kernel of an OpenCL source, flattened.
pub fn kernel(source: &str) -> Function {
    let module = read_opencl(&Source::from_text("test.cl", source), &Options::default()).unwrap();
    let kernel = kerngrad_opt::flatten(&module, module.kernels().next().unwrap()).unwrap();
    verify(&kernel).unwrap();
    kernel
}

/// What a host knows. Every buffer has the same length.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub global: &'a [i64],
    pub local: &'a [i64],
    pub arguments: &'a [(&'a str, i64)],
    pub bytes: i64,
}

impl<'a> Launch<'a> {
    pub const LOCAL_BYTES: i64 = 32 * 1024;

    pub const fn new(global: &'a [i64], local: &'a [i64], arguments: &'a [(&'a str, i64)]) -> Self {
        Self { global, local, arguments, bytes: 1 << 20 }
    }

    /// The name of the first kernel that `steps` launch.
    pub fn first_kernel<'s>(&self, steps: &'s [Step]) -> Option<&'s str> {
        steps.iter().find_map(|step| match step {
            Step::Launch { kernel, .. } => Some(kernel.as_str()),
            Step::If { condition, then, otherwise } => {
                self.first_kernel(if self.evaluate(condition) != 0 { then } else { otherwise })
            }
            _ => None,
        })
    }

    pub fn evaluate(&self, expr: &Expr) -> i64 {
        let size = |sizes: &[i64], d: &u8| sizes.get(usize::from(*d)).copied().unwrap_or(1);
        let lookup = |fact: &Fact| match fact {
            Fact::GlobalSize(d) => Ok(size(self.global, d)),
            Fact::LocalSize(d) => Ok(size(self.local, d)),
            Fact::Bytes(_) => Ok(self.bytes),
            Fact::LocalMemoryLimit => Ok(Self::LOCAL_BYTES),
            Fact::Signed(name) | Fact::Unsigned(name) => self
                .arguments
                .iter()
                .find(|entry| entry.0 == name)
                .map(|entry| entry.1)
                .ok_or(fact.clone()),
            _ => Err(fact.clone()),
        };
        expr.evaluate(&lookup).unwrap()
    }
}
