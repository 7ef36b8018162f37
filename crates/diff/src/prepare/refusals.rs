//! The operations on active memory that have no derivative.

use kerngrad_ir::{
    AtomicOp, Diagnostic, Function, ImageOp, Inst, InstData, Op, Scalar, Space, Value,
};

use super::Activity;
use super::contents::Contents;
use super::links::{Pointees, is_root, name_of};
use crate::memory::accessed_type;

/// The cause and the way out.
type Refusal = (String, &'static str);

pub fn check(f: &Function, activity: &Activity, contents: &Contents) -> Result<(), Diagnostic> {
    let checks = Checks { f, activity, contents, pointees: Pointees::of(f) };
    for inst in f.walk(f.body) {
        if let Op::Refuse(text) = &f[inst].op
            && checks.gives_active(inst)
        {
            let (message, help) = text.split_once('\n').unzip();
            let refusal = Diagnostic::new(f[inst].location, message.unwrap_or(text));
            return Err(help.into_iter().fold(refusal, Diagnostic::with_help));
        }
        if let Some((message, help)) = checks.refusal(inst) {
            return Err(Diagnostic::new(f[inst].location, message).with_help(help));
        }
    }
    Ok(())
}

struct Checks<'a> {
    f: &'a Function,
    activity: &'a Activity,
    contents: &'a Contents,
    pointees: Pointees,
}

impl Checks<'_> {
    fn refusal(&self, inst: Inst) -> Option<Refusal> {
        let InstData { op, args, .. } = &self.f[inst];
        match op {
            Op::Image(ImageOp::Read | ImageOp::Sample | ImageOp::Write) => self.image(inst),
            Op::CopyBytes(_) => args[..2].iter().find_map(|&pointer| self.bytes(pointer)),
            Op::FillBytes(_) => self.bytes(args[0]),
            _ if accessed_type(self.f, inst).is_some() => self.access(inst),
            _ => None,
        }
    }

    fn gives_active(&self, inst: Inst) -> bool {
        self.f[inst].results.iter().any(|&result| self.activity.is_active(result))
    }

    /// Whether derivatives would be lost if the root's floats were overwritten unseen.
    fn is_exposed(&self, root: Value) -> bool {
        self.activity.is_useful(root) && self.contents.suspects().is_varied(root)
    }

    fn image(&self, inst: Inst) -> Option<Refusal> {
        (self.gives_active(inst) || self.activity.is_active(self.f[inst].args[0])).then(|| {
            let message = "in a function, images have derivatives only by the coordinates of a \
                           constant sampler";
            (message.into(), "differentiate the kernel, or pass the texels in a buffer")
        })
    }

    fn bytes(&self, pointer: Value) -> Option<Refusal> {
        let root = self.f.root(pointer);
        self.unrooted(pointer).or_else(|| {
            self.activity.is_active(root).then(|| {
                let name = name_of(self.f, root);
                let message = format!("this may copy or fill only a part of a float in {name}");
                (message, "give the size as a count times the `sizeof` an element")
            })
        })
    }

    fn unrooted(&self, pointer: Value) -> Option<Refusal> {
        if is_root(self.f, self.f.root(pointer)) {
            return None;
        }
        let reached = self.pointees.roots(self.f, pointer).into_iter();
        let root = reached.filter(|&root| self.contents.suspects().is_active(root)).min()?;
        let name = name_of(self.f, root);
        let message = format!("this pointer may point into {name}, but that cannot be traced");
        Some((message, "index the buffer itself: keep an offset in place of the pointer"))
    }

    fn access(&self, inst: Inst) -> Option<Refusal> {
        let pointer = self.f[inst].args[0];
        let root = self.f.root(pointer);
        self.unrooted(pointer).or_else(|| match accessed_type(self.f, inst)?.scalar() {
            Some(scalar) if scalar.is_float() && self.activity.is_active(root) => {
                self.clash(inst, root, scalar).or_else(|| self.float_atomic(inst, root))
            }
            Some(scalar) if scalar.is_float() => None,
            _ => self.integer_write(inst, root),
        })
    }

    fn clash(&self, inst: Inst, root: Value, scalar: Scalar) -> Option<Refusal> {
        let scalars = self.contents.scalars(root);
        let name = name_of(self.f, root);
        if scalars.len() > 1 && scalars.contains(&Scalar::F16) {
            let message = format!("{name} holds both `half` and wider floats");
            return Some((message, "keep the `half` values in a buffer of their own"));
        }
        let differs =
            |(offset, other): (i64, Scalar)| other != scalar || offset % scalar.bytes() as i64 != 0;
        self.contents.under(self.f, inst).into_iter().any(differs).then(|| {
            let message =
                format!("these bytes of {name} are also used as floats of another size or offset");
            (message, "give each type of float memory of its own")
        })
    }

    fn float_atomic(&self, inst: Inst, root: Value) -> Option<Refusal> {
        let Op::Atomic(kind, _) = self.f[inst].op else { return None };
        let is_shared = matches!(self.f.ty(root).space(), Some(Space::Global | Space::Local));
        if kind != AtomicOp::Load && self.gives_active(inst) {
            let message = "the result of this atomic depends on the order of work-items, and has no derivative";
            return Some((message.into(), "use a scan, or read the memory after a barrier"));
        }
        (matches!(kind, AtomicOp::Min | AtomicOp::Max) && !is_shared)
            .then(|| ("this atomic is on memory that is not shared".into(), "use `fmin` or `fmax`"))
    }

    fn integer_write(&self, inst: Inst, root: Value) -> Option<Refusal> {
        let op = &self.f[inst].op;
        if !op.effects().writes
            || !self.is_exposed(root)
            || self.contents.under(self.f, inst).is_empty()
        {
            return None;
        }
        let name = name_of(self.f, root);
        Some(match op {
            Op::Atomic(AtomicOp::CompareExchange, _) => (
                format!(
                    "this compare-and-swap on the floats of {name} is not a plain sum, minimum or maximum"
                ),
                "let the loop do nothing but add, or take `fmin` or `fmax`, until the swap succeeds",
            ),
            Op::Atomic(..) => (
                format!("this integer atomic on the floats of {name} has no derivative"),
                "use a float atomic, or a compare-and-swap loop that adds or takes `fmin` or `fmax`",
            ),
            _ => (
                format!("this may overwrite a part of a float in {name}, which has no derivative"),
                "store whole floats, and give a copy its size as a count times a `sizeof`",
            ),
        })
    }
}
