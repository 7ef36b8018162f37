//! What the host can know of a kernel before launching it.

use kerngrad_ir::{Function, Inst, Op};
use kerngrad_plan::Expr;

pub struct Bounds<'f> {
    f: &'f Function,
}

impl<'f> Bounds<'f> {
    pub fn of(f: &'f Function) -> Self {
        Self { f }
    }

    /// At most how many trips one execution of a `For` or `Loop` makes, in any work-item.
    /// A number is certain; any other bound must be checked again in the kernel.
    pub fn trips(&self, inst: Inst) -> Option<Expr> {
        let f = self.f;
        let Op::For(_) = f[inst].op else { return None };
        let [start, end, step] = [0, 1, 2].map(|i| f.as_int(f[inst].args[i]));
        Some(
            ((Expr::from(end?) - start? + step? - 1) / step?)
                .apply(kerngrad_plan::Operator::Max, 0),
        )
    }
}
