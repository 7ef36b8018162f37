//! What is lowered for which launches. The tests of the `kerngrad` crate check the numbers.

mod buffers;
mod filters;
mod groups;
mod ownership;
mod stencils;
mod sums;

use kerngrad_ir::*;
use kerngrad_plan::{Expr, Step};

use super::{Buffer, Initial, Variant, lower};
use crate::Request;
use crate::fixture::{Launch, kernel};

/// A kernel around `body`, in which `ADD(p, v)` is an `Accumulate` and `TAKE(p)` a `Take`.
fn derivative(body: &str) -> Function {
    let mut f = kernel(&format!(
        "#define ADD(p, v) (*(volatile typeof(p)*)&(p) = (v))
         #define TAKE(p) (*(volatile typeof(p)*)&(p))
         #define SYNC barrier(CLK_LOCAL_MEM_FENCE)
         kernel void k(global float* restrict d, global float* restrict shadow,
                       global const float* restrict seed, global const int* restrict data, int n, int m) {{
           local float tile[256];
           int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
           int l = get_local_id(0), group = get_group_id(0);
           {body}
         }}"
    ).replace("typeof", "__typeof__"));
    for inst in f.walk(f.body) {
        f[inst].op = match f[inst].op.clone() {
            Op::Store(Access { align, volatile: true }) => {
                Op::Accumulate(Access::aligned(align), Contention::Scattered)
            }
            Op::Load(Access { align, volatile: true }) => Op::Take(Access::aligned(align)),
            op => op,
        };
    }
    f
}

/// The variant that a launch gets, where `d` starts as zero and `shadow` as a scratch copy of `seed`.
struct Lowered<'a> {
    variant: Variant,
    launch: Launch<'a>,
}

impl<'a> Lowered<'a> {
    fn new(body: &str, launch: Launch<'a>) -> Self {
        Self::with(body, launch, &Request::default().without(super::COARSEN))
    }

    fn with(body: &str, launch: Launch<'a>, request: &Request) -> Self {
        let buffers = [
            Buffer { name: "d".into(), initial: Initial::Zero, scratch: None },
            Buffer {
                name: "shadow".into(),
                initial: Initial::CopyOf("seed".into()),
                scratch: Some(Expr::bytes("seed")),
            },
        ];
        let kernel = derivative(body);
        let variants = lower(&kernel, kernel.params.len(), &buffers, request);
        variants.iter().for_each(|variant| verify(&variant.kernel).unwrap());
        assert_eq!(variants.last().unwrap().guard, 1.into());
        let variant = variants.into_iter().find(|variant| launch.evaluate(&variant.guard) != 0);
        Self { variant: variant.unwrap(), launch }
    }

    fn count(&self, test: impl Fn(&Op) -> bool) -> usize {
        let f = &self.variant.kernel;
        f.walk(f.body).into_iter().filter(|&inst| test(&f[inst].op)).count()
    }

    fn atomics(&self) -> usize {
        self.count(|op| matches!(op, Op::Accumulate(..) | Op::Take(_)))
    }

    /// The first byte of `d` that is cleared.
    fn cleared_from(&self) -> i64 {
        let start = self.variant.setup.iter().find_map(|step| match step {
            Step::Clear { start, .. } => Some(start),
            _ => None,
        });
        self.launch.evaluate(start.unwrap())
    }

    fn copies_the_seed(&self) -> bool {
        self.variant.setup.iter().any(|step| matches!(step, Step::Copy { .. }))
    }
}

impl std::fmt::Display for Lowered<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.variant.kernel)
    }
}

/// Launches with `n` a little less than the width, and `m` than the height.
const LINE: Launch = Launch::new(&[256], &[64], &[("n", 250), ("m", 7)]);
const PLANE: Launch = Launch::new(&[32, 16], &[8, 4], &[("n", 30), ("m", 14)]);
/// Launches that fit `n` and `m` exactly.
const FULL_LINE: Launch = Launch::new(&[256], &[64], &[("n", 256), ("m", 7)]);
const FULL_PLANE: Launch = Launch::new(&[32, 16], &[8, 4], &[("n", 32), ("m", 16)]);
