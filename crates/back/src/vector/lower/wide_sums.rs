//! Sums that all lanes add to one element of a local array, as the adjoint of a tile does.
//!
//! Each would be reduced across the gang. Where the gangs of a segment come to each element many
//! times, they add to a vector for it instead, and the last gang reduces those.

use kerngrad_ir::*;
use kerngrad_opt::trips;
use rustc_hash::FxHashSet;

use super::private::{slot, steps_by};
use crate::vector::gangs::Gangs;
use crate::vector::segment::{Meetings, Segment};
use crate::vector::shape::Shapes;

/// The vectors of one kernel take at most so much of the local memory that the runtime adds.
const MAX_BYTES: u64 = 96 << 10;
/// With fewer sums for each element, clearing and reducing its vector cost more than they save.
const SUMS_PER_ELEMENT: f64 = 3.0;
/// A guess at how often a branch is taken.
const TAKEN: f64 = 0.25;

struct Candidate {
    array: Value,
    ty: Type,
    len: u64,
    sums: FxHashSet<Inst>,
}

pub fn defer(f: &mut Function, gangs: Gangs) {
    let mut arrays = f.variables();
    arrays.retain(|&variable| f.ty(variable).space() == Some(Space::Local));
    let Some(count) = gangs.count_if_full().filter(|_| !arrays.is_empty()) else { return };
    let (shapes, meetings) = (Shapes::of(f, &FxHashSet::default()), Meetings::of(f));
    let nesting = Nesting::of(f);
    let (mut chosen, mut bytes) = (Vec::new(), 0);
    for (region, segment) in meetings.all_segments(f) {
        for it in arrays.iter().filter_map(|&array| candidate(f, &shapes, &segment, array)) {
            let runs: f64 = it.sums.iter().map(|&sum| runs(f, &nesting, sum, region)).sum();
            let wide_bytes = it.len * it.ty.bytes() * u64::from(gangs.lanes);
            if runs * f64::from(count) >= SUMS_PER_ELEMENT * it.len as f64
                && bytes + wide_bytes <= MAX_BYTES
            {
                bytes += wide_bytes;
                chosen.push((region, segment.insts.clone(), it));
            }
        }
    }
    for (region, insts, candidate) in chosen {
        candidate.widen(f, region, &insts, gangs.lanes, count);
    }
}

/// The uniform sums to `array`, if the segment does nothing with it but add numbers of one type.
fn candidate(f: &Function, shapes: &Shapes, segment: &Segment, array: Value) -> Option<Candidate> {
    let (mut ty, mut sums) = (None, FxHashSet::default());
    for inst in f.walk_from(&segment.insts) {
        let InstData { op, args, .. } = &f[inst];
        let is_local = |value| f.ty(value).space() == Some(Space::Local);
        let reaches = |used| is_local(used) && f.roots_may_alias(f.root(used), array);
        match op {
            Op::Offset { .. } => {}
            _ if !f.uses(inst).any(reaches) => {}
            Op::Accumulate(..) if f.root(args[0]) == array => {
                let (added, address) = (f.ty(args[1]), f.address(args[0]));
                let is_same = *ty.get_or_insert(added) == added && added != Type::F16;
                (is_same && steps_by(&address, added.bytes())).then_some(())?;
                sums.extend(shapes.get(args[0]).is_uniform().then_some(inst));
            }
            _ => return None,
        }
    }
    let layout = &f.as_variable(array)?.layout;
    let ty =
        ty.filter(|ty| !sums.is_empty() && !layout.any_scalar(&|it| Some(it) != ty.scalar()))?;
    Some(Candidate { array, ty, len: layout.size() / ty.bytes(), sums })
}

/// A guess at how often a gang runs `inst` for each run of `region`.
fn runs(f: &Function, nesting: &Nesting, inst: Inst, region: Region) -> f64 {
    let regions = nesting.outwards(nesting.parent(inst)).take_while(|&inner| inner != region);
    let times = |outer: Inst| match f[outer].op {
        Op::If => Some(TAKEN),
        _ => trips::constant(f, outer).map(|trips| trips as f64),
    };
    regions.filter_map(|inner| times(nesting.owner(inner)?)).product()
}

impl Candidate {
    fn widen(&self, f: &mut Function, region: Region, segment: &[Inst], lanes: u32, gangs: u32) {
        let layout = Layout::array(Layout::of(self.ty), self.len * u64::from(lanes));
        let wide = f.add_variable("lane_sums", Space::Local, Variable::new(layout));
        let (ty, unit) = (self.ty, self.ty.bytes());
        let own_lane = |b: &mut Builder, element: Value| {
            let (row, lane) = (
                b.offset(wide, element, unit * u64::from(lanes)),
                b.group(GroupQuery::SubGroupLocalId),
            );
            b.offset(row, lane, unit)
        };
        f.rewrite(|b, inst| {
            if self.sums.contains(&inst) {
                let element = slot(b, &b.f.address(b.f[inst].args[0]), unit);
                b.f[inst].args[0] = own_lane(b, element);
            }
            None
        });
        let clear = self.each_element(f, 0, |b, element| {
            let (place, zero) = (own_lane(b, element), b.zero(ty));
            b.store(place, zero);
        });
        let reduce = self.each_element(f, gangs - 1, |b, element| {
            let (place, target) = (own_lane(b, element), b.offset(self.array, element, unit));
            let (own, before) = (b.load(place, ty), b.load(target, ty));
            let sum = b.collective(Scope::SubGroup, Collective::Reduce(Combine::Add), &[own]);
            let total = b.add(before, sum);
            b.store(target, total);
        });
        let insts = &mut f[region].insts;
        let within = |inst: &Inst| segment.contains(inst);
        if let (Some(first), Some(last)) =
            (insts.iter().position(within), insts.iter().rposition(within))
        {
            insts.splice(last + 1..last + 1, reduce);
            insts.splice(first..first, clear);
        }
    }

    /// Code in which one gang visits the elements.
    fn each_element(
        &self,
        f: &mut Function,
        gang: u32,
        visit: impl Fn(&mut Builder, Value),
    ) -> Vec<Inst> {
        let region = f.add_region();
        let b = &mut Builder::new(f, region);
        let (own, gang) = (b.group(GroupQuery::SubGroupId), b.int(Type::I32, gang.into()));
        let is_its_turn = b.compare(Predicate::Eq, own, gang);
        b.when(is_its_turn, |b| {
            let bounds = [0, self.len as i64, 1].map(|bound| b.int(Type::I32, bound));
            b.for_loop(Counting::default(), bounds, &[], |b, element, _| {
                visit(b, element);
                Vec::new()
            });
        });
        std::mem::take(&mut f[region].insts)
    }
}
