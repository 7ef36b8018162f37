//! A work-item's own element lives in registers.
//!
//! It is read once at the start and written once at the end, whichever branches run between. The
//! other passes then see one first read and one certain store, and spare the clear or the copy.
//!
//! Legal when every access to the buffer is to the element at the work-item's own global ids. Work-
//! items that would not have touched their element now do, so a guard checks that it is there.

use kerngrad_ir::*;
use rustc_hash::FxHashMap;

use super::lattice::Lattice;
use super::lowering::{Lowering, Pass};
use super::{Buffer, Initial, memory};
use crate::Topic;
use crate::index::{Atom, Emitter, Guard, Id, Indexing, Poly, Site, Trust, covered_bytes};
use crate::interface::param_name;

const MAX_ELEMENT_BYTES: u64 = 64;

struct Home {
    root: Value,
    lattice: Lattice,
    /// How far into the element each access is.
    accesses: FxHashMap<Inst, u64>,
    /// The element moves in parts of this type.
    part: Type,
    align: u64,
    location: Location,
}

pub fn lower(lowering: &mut Lowering) -> bool {
    let (indexing, context) = lowering.analyse();
    if !context.allows(Pass::Home) || context.geometry.trust < Trust::Arguments {
        return false;
    }
    let homes: Vec<Home> = context
        .buffers
        .iter()
        .filter_map(|&(root, buffer)| Home::find(&indexing, root, buffer))
        .collect();
    let Lowering { f, context } = lowering;
    for home in &homes {
        context.guard.include(&home.lattice.guard);
        context.require_bytes(f, home.root, &[home.lattice.bytes()]);
        let name = param_name(f, home.root);
        let text = format!("each work-item keeps its own element of `{name}` in registers");
        context.note(home.location, Topic::Lowered, text);
        home.move_in(f, &name, &mut context.guard);
    }
    !homes.is_empty()
}

impl Home {
    fn find(indexing: &Indexing, root: Value, buffer: &Buffer) -> Option<Self> {
        let f = indexing.f;
        let sites = indexing.sites(root).filter(|_| buffer.initial != Initial::Given)?;
        let writes: Vec<&Site> =
            sites.iter().filter(|site| f[site.inst].op.effects().writes).collect();
        if writes.is_empty() || (buffer.scratch.is_none() && covered_bytes(f, &writes).is_some()) {
            return None;
        }
        let is_own = |lattice: &Lattice| {
            let has_only_ids = lattice.axes.len() == usize::from(indexing.geometry.rank)
                && lattice.absent.is_empty();
            has_only_ids && lattice.is_identity()
        };
        let lattice = Lattice::of(&sites).filter(is_own)?;
        let aligns: Vec<u64> = sites
            .iter()
            .map(|site| Some(memory::access(&f[site.inst].op)?.align))
            .collect::<Option<_>>()?;
        let (widest, align) = sites.iter().zip(aligns).max_by_key(|(site, _)| site.ty.bytes())?;
        let bytes = lattice.element_bytes;
        let part = if widest.ty.bytes() == bytes { widest.ty } else { widest.ty.element() };
        let is_alike = sites.iter().all(|site| site.ty.element() == part.element());
        let fits =
            bytes <= MAX_ELEMENT_BYTES && bytes % part.bytes() == 0 && part.element() != Type::F16;
        (is_alike && fits).then(|| Self {
            root,
            accesses: sites
                .iter()
                .zip(&lattice.points)
                .map(|(site, point)| (site.inst, point.within))
                .collect(),
            lattice,
            part,
            align: if part == widest.ty && bytes == part.bytes() {
                align
            } else {
                align.min(part.element().bytes())
            },
            location: f[widest.inst].location,
        })
    }

    fn move_in(&self, f: &mut Function, name: &str, guard: &mut Guard) {
        let layout =
            Layout::array(Layout::of(self.part), self.lattice.element_bytes / self.part.bytes());
        let copy = f.add_variable(&format!("{name}_own"), Space::Private, Variable::new(layout));
        f.rewrite(|b, inst| {
            let pointer = b.offset_bytes(copy, *self.accesses.get(&inst)? as i64);
            Some(memory::perform_plainly(b, inst, pointer, self.private()))
        });
        let body = f.body;
        let rest = std::mem::take(&mut f[body].insts);
        let mut b = Builder { f, region: body, location: self.location };
        self.transfer(&mut b, guard, |b, shared, offset| {
            let value = b.value(Op::Load(Access::aligned(self.align)), &[shared], self.part);
            let own = b.offset_bytes(copy, offset);
            b.effect(Op::Store(self.private()), &[own, value]);
        });
        b.f[body].insts.extend(rest);
        self.transfer(&mut b, guard, |b, shared, offset| {
            let own = b.offset_bytes(copy, offset);
            let value = b.value(Op::Load(self.private()), &[own], self.part);
            b.effect(Op::Store(Access::aligned(self.align)), &[shared, value]);
        });
    }

    fn private(&self) -> Access {
        Access::aligned(self.part.element().bytes())
    }

    /// Calls `each` with the address and offset of each part, in the work-items that have an element.
    fn transfer(
        &self,
        b: &mut Builder,
        guard: &mut Guard,
        each: impl Fn(&mut Builder, Value, i64),
    ) {
        let axes = (0..).zip(&self.lattice.axes);
        let tests: Vec<Poly> =
            axes.clone().map(|(d, axis)| &axis.extent - 1 - Atom::id(Id::Global, d)).collect();
        let is_inside = Emitter::narrow().all(b, &tests, guard);
        b.when(is_inside, |b| {
            let ids: Vec<Value> = axes.map(|(d, _)| b.launch(LaunchQuery::GlobalId, d)).collect();
            let element = self.lattice.element(b, self.root, &ids, guard);
            for offset in (0..self.lattice.element_bytes as i64).step_by(self.part.bytes() as usize)
            {
                let shared = b.offset_bytes(element, offset);
                each(b, shared, offset);
            }
        });
    }
}
