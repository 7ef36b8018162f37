//! Shadow memory: where the derivatives of the floats in memory are kept.
//!
//! A shadow has the byte layout of its primal, so an address needs no type to be translated. The
//! shadow of `half` memory holds floats, and all its offsets are doubled.

use std::collections::BTreeMap;

use kerngrad_ir::*;

use crate::edit::{for_each, name_or};
use crate::history::LocalSize;
use crate::memory::{accessed_type, float_places, only_scalar, share_among_group, touches, word};
use crate::prepare::Activity;

/// Private shadows up to this many bytes are cleared without a loop, so they can become registers.
const SMALL_SHADOW: u64 = 256;

#[derive(Clone, Copy)]
struct Shadow {
    root: Value,
    widen: u64,
}

#[derive(Clone, Default)]
pub(crate) struct Shadows(BTreeMap<Value, Shadow>);

impl Shadows {
    pub fn insert(&mut self, f: &Function, primal: Value, root: Value) {
        self.0.insert(primal, Shadow { root, widen: widening(f, primal) });
    }

    pub fn get(&self, primal: Value) -> Option<Value> {
        self.0.get(&primal).map(|shadow| shadow.root)
    }

    /// The active roots that have no shadow yet.
    pub fn missing(&self, f: &Function, activity: &Activity) -> Vec<Value> {
        let roots = f.param_values().iter().copied().chain(f.variables());
        roots
            .filter(|&root| f.ty(root).is_pointer() && activity.is_active(root))
            .filter(|root| !self.0.contains_key(root))
            .collect()
    }

    /// Gives a variable or a struct parameter a shadow variable in the same space.
    pub fn add_variable(&mut self, f: &mut Function, primal: Value) -> Result<Value, Diagnostic> {
        let name = name_or(f, primal, "memory");
        let Some(space @ (Space::Private | Space::Local)) = f.ty(primal).space() else {
            let message =
                format!("in a function, the program-scope variable `{name}` has no derivative");
            return Err(Diagnostic::new(first_use(f, primal), message)
                .with_help("differentiate the kernel, or pass the values through a pointer"));
        };
        let layout = shadow_layout(f, primal);
        let declared = f.as_variable(primal).map_or(layout.align(), |variable| variable.align);
        // A double that is kept as two words is still added to as one.
        let own = touches(f).into_iter().filter(|touch| touch.root == primal);
        let accessed = own.filter_map(|touch| accessed_type(f, touch.inst));
        let align = accessed.map(|ty| ty.element().align()).fold(declared, u64::max);
        let variable = Variable { align: align * widening(f, primal), ..Variable::new(layout) };
        let root = f.add_variable(&format!("d_{name}"), space, variable);
        self.insert(f, primal, root);
        Ok(root)
    }

    /// Whether `inst` reads or writes floats that have a shadow.
    pub fn covers(&self, f: &Function, inst: Inst) -> bool {
        // Preparation has left the derivative of a minimum or maximum to a plain store.
        !matches!(f[inst].op, Op::Atomic(AtomicOp::Min | AtomicOp::Max, _))
            && accessed_type(f, inst).is_some_and(Type::is_float)
            && self.0.contains_key(&f.root(f[inst].args[0]))
    }

    /// The shadow's address and access for an instruction that it [covers](Self::covers).
    pub fn place(&self, b: &mut Builder, inst: Inst) -> (Value, Access) {
        let pointer = b.f[inst].args[0];
        let Shadow { root, widen } = self.0[&b.f.root(pointer)];
        let align = match b.f[inst].op {
            Op::Load(access) | Op::Store(access) | Op::Take(access) | Op::Accumulate(access, _) => {
                access.align
            }
            _ => accessed_type(b.f, inst).map_or(1, Type::align),
        };
        (b.rebase(pointer, root, widen), Access::aligned(align * widen))
    }
}

/// How many times larger than `root` its shadow is.
pub(crate) fn widening(f: &Function, root: Value) -> u64 {
    let is_half = |inst| accessed_type(f, inst).and_then(Type::scalar) == Some(Scalar::F16);
    let declared = f.root_layout(root).and_then(only_scalar) == Some(Scalar::F16);
    let accessed = || touches(f).iter().any(|touch| touch.root == root && is_half(touch.inst));
    if declared || accessed() { 2 } else { 1 }
}

/// The layout of the shadow of a variable, or of one element of a buffer.
pub(crate) fn shadow_layout(f: &Function, root: Value) -> Layout {
    match f.root_layout(root).expect("an active root is a parameter or variable") {
        layout if widening(f, root) == 1 => layout.clone(),
        &Layout::Number { scalar: Scalar::F16 | Scalar::I16, lanes, .. } => {
            Layout::of(Type::F32.with_lanes(lanes))
        }
        layout => Layout::array(Layout::of(Type::F32), layout.size().div_ceil(2)),
    }
}

pub(crate) fn first_use(f: &Function, root: Value) -> Location {
    let first = touches(f).into_iter().find(|touch| touch.root == root);
    first.map_or(f.location, |touch| f[touch.inst].location)
}

/// Zeroes private memory, or local memory short of the barrier that must follow.
/// `words` counts the [`word`]s of the whole.
fn clear(b: &mut Builder, root: Value, words: Value) {
    let layout = b.f.root_layout(root).expect("a shadow is a parameter or variable").clone();
    let unit = Type::from(word(&layout));
    let clear_word = |b: &mut Builder, index| {
        let (place, zero) = (b.offset(root, index, unit.bytes()), b.zero(unit));
        b.store(place, zero);
    };
    if b.ty(root).space() == Some(Space::Local) {
        share_among_group(b, Counting::default(), words, clear_word);
    } else if layout.size() <= SMALL_SHADOW && is_plain_floats(&layout) {
        for (place, ty) in float_places(b, root, &layout) {
            let zero = b.zero(ty);
            b.store(place, zero);
        }
    } else {
        let bounds = [b.zero(Type::I32), words, b.int(Type::I32, 1)];
        for_each(b, Counting::default(), bounds, clear_word);
    }
}

/// Whether floats fill the layout, so that none can hide in an integer or in padding.
fn is_plain_floats(layout: &Layout) -> bool {
    let floats = layout.leaves().into_iter().filter(|leaf| leaf.ty.is_float());
    floats.map(|leaf| leaf.ty.bytes()).sum::<u64>() == layout.size()
}

/// The number of [`word`]s in a variable or struct parameter, as `i32`.
pub(crate) fn static_words(f: &mut Function, root: Value) -> Value {
    let layout = f.root_layout(root).expect("the root is declared");
    let words = layout.size() / word(layout).bytes();
    f.constant(Constant::int(Type::I32, words as i64))
}

/// Zeroes private and local shadows. `sizes` has the lengths of those that are local parameters.
pub(crate) fn clear_all(b: &mut Builder, shadows: &[Value], sizes: &[LocalSize]) {
    for &root in shadows {
        let words = match sizes.iter().find(|size| size.root == root) {
            Some(size) => b.convert(size.words, Scalar::I32),
            None => static_words(b.f, root),
        };
        clear(b, root, words);
    }
    if shadows.iter().any(|&root| b.ty(root).space() == Some(Space::Local)) {
        b.barrier(Fenced::LOCAL);
    }
}
