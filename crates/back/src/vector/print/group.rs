//! What a work-group does as a whole: a loop over its gangs for each segment, and the meetings
//! between them. A value that outlives its segment waits in its gang's frame.

use kerngrad_ir::{Counting, Def, Inst, InstData, Op, Region, Value};

use super::{ALL, Printer};
use crate::prelude::CType;
use crate::vector::segment::Segment;
use crate::vector::shape::Shape;

impl Printer<'_> {
    /// Gives the region's last yields to `receivers`, and returns variables that hold the others.
    pub(super) fn group_region(&mut self, region: Region, receivers: &[Value]) -> Vec<String> {
        let mut decisions = Vec::new();
        for segment in self.meetings.segments(self.f, region) {
            let Some(meeting) = segment.meeting else { return self.segment(&segment, receivers) };
            let carried = self.carried_by(meeting);
            decisions = self.segment_before(&segment, &carried);
            self.meeting(meeting, &carried, &decisions);
        }
        decisions
    }

    fn carried_by(&self, meeting: Inst) -> Vec<Value> {
        let carried = if self.f[meeting].op.is_loop() { self.f.carried(meeting) } else { vec![] };
        carried.into_iter().map(|carried| carried.param).collect()
    }

    fn segment_before(&mut self, segment: &Segment, carried: &[Value]) -> Vec<String> {
        self.declare_shared(carried);
        self.segment(segment, carried)
    }

    fn declare_shared(&mut self, values: &[Value]) {
        for &value in values {
            if self.is_shared(value) {
                self.declare(value);
            }
        }
    }

    fn is_shared(&self, value: Value) -> bool {
        self.shape(value) == Shape::Shared
    }

    fn meeting(&mut self, inst: Inst, carried: &[Value], decisions: &[String]) {
        let InstData { op, results, regions, .. } = &self.f[inst];
        for (&result, &param) in results.iter().zip(carried) {
            let name = self.name(param);
            self.named.insert(result, name);
        }
        match *op {
            Op::If => {
                self.declare_shared(results);
                let head = format!("if ({})", decisions[0]);
                self.block(&head, "", |it| _ = it.group_region(regions[0], results));
                if !(results.is_empty() && self.f[regions[1]].insts.is_empty()) {
                    self.block("else", "", |it| _ = it.group_region(regions[1], results));
                }
            }
            Op::For(counting) => self.group_loop(regions[0], counting, carried, decisions),
            Op::Loop => self.block("for (;;)", "", |it| {
                let again = it.group_region(regions[0], carried);
                it.line(format!("if (!{}) break;", again[0]));
            }),
            _ => self.line("// Barrier."),
        }
    }

    fn group_loop(
        &mut self,
        body: Region,
        counting: Counting,
        carried: &[Value],
        bounds: &[String],
    ) {
        let index = self.f[body].params[0];
        let name = self.name(index);
        let ty = self.type_name(CType::new(self.f.ty(index), counting.unsigned), false);
        let [low, high] =
            if counting.descending { [&bounds[0], &name] } else { [&name, &bounds[1]] };
        let test = format!("({ty}){low} < ({ty}){high}");
        let head = self.counting(index, counting, [&bounds[0], &bounds[1], &bounds[2]], &test);
        self.block(&head, "", |it| {
            it.step_down(index, counting);
            it.group_region(body, carried);
        });
    }

    /// The first of the outgoing values decide a meeting. All agree on them, so any lane will do.
    fn segment(&mut self, segment: &Segment, receivers: &[Value]) -> Vec<String> {
        let (f, outgoing) = (self.f, &segment.outgoing);
        let (deciding, handed) = outgoing.split_at(outgoing.len() - receivers.len());
        let (shared, own): (Vec<Inst>, Vec<Inst>) = segment.insts.iter().partition(|&&inst| {
            f[inst].op.is_pure() && f[inst].results.iter().all(|&result| self.is_shared(result))
        });
        shared.into_iter().for_each(|inst| self.inst(inst));
        let mut votes = Vec::new();
        let decisions = Vec::from_iter(deciding.iter().map(|&value| {
            if f.as_constant(value).is_some() {
                return self.operand(value);
            }
            let ty = self.type_name(self.held(value), false);
            if self.is_shared(value) {
                let first = self.lane(value, "0");
                return self.temporary(&ty, "decided", &first);
            }
            let name = self.temporary(&ty, "decided", "0");
            votes.push((name.clone(), value));
            name
        }));
        let moves = receivers.iter().copied().zip(handed.iter().copied());
        let (shared_moves, mut moves): (Vec<_>, Vec<_>) =
            moves.partition(|it| self.is_shared(it.0));
        moves.retain(|(to, from)| to != from);
        // A loop's results get their names when it is printed, so these are spelled afterwards.
        let end = |it: &mut Self| {
            for (name, value) in &votes {
                let first = it.lane(*value, "0");
                it.line(format!("if (kg_gang == 0) {name} = {first};"));
            }
            for &(to, from) in &moves {
                let (value, field) = (it.operand_as(from, it.varies(to)), it.field(to));
                it.line(format!("{field} = {value};"));
            }
        };
        if !(own.is_empty() && votes.is_empty() && moves.is_empty()) {
            self.each_gang(segment, &own, end);
        }
        self.assign(&shared_moves, None);
        decisions
    }

    fn each_gang(&mut self, segment: &Segment, insts: &[Inst], end: impl FnOnce(&mut Self)) {
        let f = self.f;
        self.block("KG_EACH_GANG", "", |it| {
            it.mask = if it.lowered.gangs.are_full() {
                ALL.into()
            } else {
                it.temporary("kg_mask", "active", "kg_members(kg_gang, kg_span)")
            };
            for value in segment.incoming(f) {
                if matches!(f[value].def, Def::Result(_) | Def::Param(_)) && !it.is_shared(value) {
                    let field = it.field(value);
                    it.define(value, &field);
                }
            }
            for &inst in insts {
                it.inst(inst);
                for &result in &f[inst].results {
                    if it.crossing.contains(&result) {
                        let (field, name) = (it.field(result), it.name(result));
                        it.line(format!("{field} = {name};"));
                    }
                }
            }
            end(it);
        });
    }

    /// The place of `value` in the frame of the gang that is running.
    fn field(&mut self, value: Value) -> String {
        let (ty, name) = (self.type_of(value), self.name(value));
        self.fields.insert(name.clone(), format!("{ty} {name};"));
        format!("kg_frames[kg_gang].{name}")
    }
}
