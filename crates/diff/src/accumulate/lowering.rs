//! The order of the passes, and what they share.

use kerngrad_ir::{Function, Inst, Location, Op, Value};
use kerngrad_plan::{Expr, Operator, Step};

use super::{
    Buffer, COARSEN, Coarsening, ROTATE, Regridding, STRIPS, SharedSums, Variant, fill, gather,
    home, initial, merge, owned, rank, shared, sink, strays, tiles, transpose,
};
use crate::index::{Geometry, Guard, Indexing, Poly, Trust};
use crate::interface::param_name;
use crate::{Note, Request, Topic};

#[derive(Clone, Copy)]
pub enum Pass {
    Ownership,
    InitialValues,
    Gather,
    Riders,
    Stage,
    Strips,
    Exchange,
    Rotate,
    Screen,
    Padding,
    Strays,
    Merge,
    Coarsen,
    Transpose,
    Registers,
    Reductions,
    Home,
    Fill,
    Coverage,
}

impl Pass {
    pub const NAMES: [&str; 19] = [
        "ownership",
        "initial-values",
        "gather",
        "riders",
        "stage",
        STRIPS,
        "exchange",
        ROTATE,
        "screen",
        "padding",
        "strays",
        "merge",
        COARSEN,
        "transpose",
        "registers",
        "reductions",
        "home",
        "fill",
        "coverage",
    ];
}

/// One variant in the making.
pub struct Lowering<'a> {
    pub f: Function,
    pub context: Context<'a>,
}

/// All but the kernel, so that a pass can record its findings while it looks at that.
pub struct Context<'a> {
    pub request: &'a Request,
    pub geometry: Geometry,
    /// Each with its parameter.
    pub buffers: Vec<(Value, &'a Buffer)>,
    pub guard: Guard,
    /// How many bytes, from the start of some buffers, a pass has made the kernel overwrite.
    pub filled: Vec<(Value, Expr)>,
    /// What is at least zero for the work-items in the interior of all gathered stencils.
    pub interior: Vec<Poly>,
    /// The most elements that one of those stencils reads from several rows.
    pub window: i128,
    pub sequel: Option<Function>,
    sequel_regridding: Regridding,
    /// A pass has added to the local memory of a kernel that is also passed some.
    pub needs_room: bool,
    pub shared: Vec<SharedSums>,
    /// Steps that passes need, besides those that prepare `buffers`.
    pub setup: Vec<Step>,
    /// What polynomials cannot say, such as that buffers are long enough.
    conditions: Vec<Expr>,
    notes: Vec<Note>,
}

impl<'a> Lowering<'a> {
    pub fn new(
        f: Function,
        bindings: usize,
        buffers: &'a [Buffer],
        request: &'a Request,
        trust: Trust,
    ) -> Self {
        let buffers: Vec<_> =
            buffers.iter().map(|buffer| (parameter(&f, &buffer.name), buffer)).collect();
        let rank = if trust >= Trust::Launch { rank::likely(&f, &buffers) } else { 3 };
        let context = Context {
            request,
            geometry: Geometry::new(&f, trust, rank).with_bindings(bindings),
            buffers,
            guard: Guard::default(),
            filled: Vec::new(),
            interior: Vec::new(),
            window: 0,
            sequel: None,
            sequel_regridding: Regridding::default(),
            needs_room: false,
            shared: Vec::new(),
            setup: Vec::new(),
            conditions: Vec::new(),
            notes: Vec::new(),
        };
        Self { f, context }
    }

    pub fn run(mut self) -> Variant {
        self.lower();
        self.finish()
    }

    pub fn lower(&mut self) {
        // Seeds become plain loads first, for `gather` to repeat.
        self.apply(|this| owned::lower(this, |op| matches!(op, Op::Take(_))));
        self.apply(initial::forward);
        self.apply(gather::recognise_global_ids);
        self.apply(gather::lower);
        self.apply(gather::stage);
        self.apply(tiles::lower);
        self.apply(strays::defer);
        self.apply(merge::into_last_loop);
        self.apply(shared::set_aside);
        self.apply(sink::converge);
        self.apply(transpose::lower);
        self.apply(sink::lower);
        self.apply(home::lower);
        self.apply(fill::lower);
        self.apply(|this| owned::lower(this, |_| true));
        self.apply(initial::forward);
    }

    pub fn finish(mut self) -> Variant {
        sink::mark_shared(&mut self);
        owned::explain_the_rest(&mut self);
        let setup = [initial::setup(&mut self), std::mem::take(&mut self.context.setup)].concat();
        let mut rows = None;
        // Strips need the kernel as it was peeled, before the test simplifies its general arm.
        self.apply(|this| {
            let is_peeled = gather::peel_interior(this);
            rows = is_peeled.then(|| gather::rows_in_strip(this)).flatten();
            is_peeled && rows.is_none()
        });
        let Context {
            geometry,
            guard,
            sequel,
            sequel_regridding,
            needs_room,
            shared,
            conditions,
            mut notes,
            ..
        } = self.context;
        notes.sort();
        notes.dedup();
        let guards = [geometry.guard(), guard.to_expr(&self.f)].into_iter().chain(conditions);
        let coarsening =
            (!shared.is_empty()).then_some(Coarsening { sums: shared, rank: geometry.rank });
        let guard = Expr::all(guards);
        Variant {
            guard,
            geometry,
            regridding: Regridding { rows, coarsening },
            setup,
            kernel: self.f,
            sequel,
            sequel_regridding,
            needs_room,
            notes,
        }
    }

    /// A pass returns whether it changed anything.
    fn apply(&mut self, pass: impl FnOnce(&mut Self) -> bool) {
        if pass(self) {
            kerngrad_opt::simplify(&mut self.f);
        }
    }

    pub fn analyse(&mut self) -> (Indexing<'_>, &mut Context<'a>) {
        (Indexing::of(&self.f, self.context.geometry), &mut self.context)
    }
}

impl<'a> Context<'a> {
    pub fn allows(&self, pass: Pass) -> bool {
        self.request.allows(Pass::NAMES[pass as usize])
    }

    pub fn note(&mut self, location: Location, topic: Topic, text: String) {
        self.notes.push(Note { location, topic, text });
    }

    /// Makes the variant depend on a condition about the lengths of buffers.
    pub fn require(&mut self, condition: Expr) {
        self.conditions.push(condition);
    }

    pub fn is_scratch(&self, root: Value) -> bool {
        self.buffers.iter().any(|entry| entry.0 == root && entry.1.scratch.is_some())
    }

    /// A sequel cannot make such a load: buffers hold only what the first launch needs.
    pub fn is_load_of_prepared(&self, f: &Function, inst: Inst) -> bool {
        matches!(f[inst].op, Op::Load(_))
            && self.buffers.iter().any(|entry| entry.0 == f.root(f[inst].args[0]))
    }

    /// Launches a variant of another kernel after this one.
    pub fn follow_with(
        &mut self,
        Variant { guard, setup, kernel, regridding, notes, .. }: Variant,
    ) {
        self.require(guard);
        self.setup.extend(setup);
        self.notes.extend(notes);
        self.sequel = Some(kernel);
        self.sequel_regridding = regridding;
    }

    /// Makes the variant depend on the buffer `root` having at least the least of `bytes`.
    pub fn require_bytes(&mut self, f: &Function, root: Value, bytes: &[Poly]) {
        let scratch = self
            .buffers
            .iter()
            .find(|entry| entry.0 == root)
            .and_then(|entry| entry.1.scratch.clone());
        let length = scratch.unwrap_or_else(|| Expr::bytes(&param_name(f, root)));
        bytes.iter().for_each(|bytes| self.guard.include(&Guard::computable(bytes)));
        let least =
            bytes.iter().map(|bytes| bytes.to_expr(f)).reduce(|a, b| a.apply(Operator::Min, b));
        self.conditions.extend(least.map(|least| least.apply(Operator::Le, length)));
    }
}

pub fn parameter(f: &Function, name: &str) -> Value {
    let position = f.params.iter().position(|param| param.name == name);
    f.param_values()[position.expect("buffers are named after parameters")]
}
