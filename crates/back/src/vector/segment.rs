//! Cuts a kernel at its barriers.
//!
//! A *meeting* is a work-group barrier, or a branch or loop that holds one. The group runs a meeting
//! once, as a whole. What lies between two is a segment, which one gang after the other runs.

use kerngrad_ir::{Function, Inst, Nesting, Op, Region, Scope, Value};
use rustc_hash::FxHashSet;

pub struct Meetings(FxHashSet<Inst>);

pub struct Segment {
    pub insts: Vec<Inst>,
    /// The meeting that follows, unless the region ends.
    pub meeting: Option<Inst>,
    /// The operands of that meeting, or else the yields of the region.
    pub outgoing: Vec<Value>,
}

impl Meetings {
    pub fn of(f: &Function) -> Self {
        let (nesting, mut meetings) = (Nesting::of(f), FxHashSet::default());
        for inst in f.walk(f.body) {
            if matches!(f[inst].op, Op::Barrier(Scope::WorkGroup, _)) {
                meetings.extend(nesting.ancestors(nesting.parent(inst)).chain([inst]));
            }
        }
        Self(meetings)
    }

    pub fn contains(&self, inst: Inst) -> bool {
        self.0.contains(&inst)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The segments of the kernel's body, or of a region of a meeting.
    pub fn segments(&self, f: &Function, region: Region) -> Vec<Segment> {
        let (mut segments, mut insts) = (Vec::new(), Vec::new());
        for &inst in &f[region].insts {
            if self.contains(inst) {
                let (insts, outgoing) = (std::mem::take(&mut insts), f[inst].args.clone());
                segments.push(Segment { insts, meeting: Some(inst), outgoing });
            } else {
                insts.push(inst);
            }
        }
        segments.push(Segment { insts, meeting: None, outgoing: f[region].yields.clone() });
        segments
    }

    /// Every segment of the kernel, with the region that holds it.
    pub fn all_segments(&self, f: &Function) -> Vec<(Region, Segment)> {
        let meetings = f.walk(f.body).into_iter().filter(|&inst| self.contains(inst));
        let regions = meetings.flat_map(|inst| f[inst].regions.iter().copied()).chain([f.body]);
        let of = |region| self.segments(f, region).into_iter().map(move |it| (region, it));
        regions.flat_map(of).collect()
    }

    /// The values that a segment other than their own uses.
    pub fn crossing(&self, f: &Function) -> FxHashSet<Value> {
        self.all_segments(f).into_iter().flat_map(|(_, segment)| segment.incoming(f)).collect()
    }
}

impl Segment {
    pub fn incoming(&self, f: &Function) -> Vec<Value> {
        incoming(f, &self.insts, &self.outgoing)
    }
}

/// The values that `insts` use or hand on and do not define, in order of creation.
pub fn incoming(f: &Function, insts: &[Inst], outgoing: &[Value]) -> Vec<Value> {
    let insts = f.walk_from(insts);
    let params = |inst: Inst| f[inst].regions.iter().flat_map(|&region| &f[region].params);
    let defined: FxHashSet<&Value> =
        insts.iter().flat_map(|&inst| params(inst).chain(&f[inst].results)).collect();
    let used = insts.iter().flat_map(|&inst| f.uses(inst)).chain(outgoing.iter().copied());
    let mut incoming = Vec::from_iter(used.filter(|value| !defined.contains(value)));
    incoming.sort_unstable();
    incoming.dedup();
    incoming
}
