//! Branches and loops within a gang. Where its lanes may part, they run under a mask.

use kerngrad_ir::{Carried, Counting, Inst, InstData, Op, Predicate, Region, Space, Value};

use super::{ALL, Printer};

/// The most instructions that run without asking whether a lane is active.
const BRIEF: usize = 4;

impl Printer<'_> {
    fn contents(&mut self, region: Region) {
        self.f[region].insts.iter().for_each(|&inst| self.inst(inst));
    }

    fn under(&mut self, mask: &str, body: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.mask, mask.into());
        body(self);
        self.mask = outer;
    }

    fn narrowed(&self, condition: &str) -> String {
        if self.mask == ALL { condition.into() } else { format!("{} & {condition}", self.mask) }
    }

    /// Gives variables new values all at once, in the lanes of `mask` if there is one.
    pub(super) fn assign(&mut self, moves: &[(Value, Value)], mask: Option<&str>) {
        let mut statements = Vec::new();
        for &(to, from) in moves.iter().filter(|(to, from)| to != from) {
            let (name, mut value) = (self.name(to), self.operand_as(from, self.varies(to)));
            if moves.iter().any(|&(other, _)| other == from) {
                let ty = self.type_of(to);
                value = self.temporary(&ty, "next", &value);
            }
            if let Some(mask) = mask.filter(|_| self.varies(to)) {
                value = self.blend(to, mask, &value, &name);
            }
            statements.push(format!("{name} = {value};"));
        }
        statements.into_iter().for_each(|statement| self.line(statement));
    }

    pub(super) fn declare(&mut self, variable: Value) {
        self.define(variable, if self.varies(variable) { "{0}" } else { "0" });
    }

    fn arm(&mut self, inst: Inst, arm: Region, mask: Option<&str>) {
        self.contents(arm);
        let moves = self.f[inst].results.iter().copied().zip(self.f[arm].yields.iter().copied());
        self.assign(&Vec::from_iter(moves), mask);
    }

    pub(super) fn branch(&mut self, inst: Inst) {
        let InstData { args, results, regions, .. } = &self.f[inst];
        results.iter().for_each(|&result| self.declare(result));
        let condition = self.operand(args[0]);
        if !self.varies(args[0]) {
            self.block(&format!("if ({condition})"), "", |it| it.arm(inst, regions[0], None));
            if !(results.is_empty() && self.f[regions[1]].insts.is_empty()) {
                self.block("else", "", |it| it.arm(inst, regions[1], None));
            }
            return;
        }
        let mut arms = [(regions[0], condition.clone()), (regions[1], format!("~{condition}"))];
        // The first arm gives all lanes its results, and costs nothing if it is empty.
        arms.sort_by_key(|(arm, _)| !self.f[*arm].insts.is_empty());
        for (position, (arm, condition)) in arms.into_iter().enumerate() {
            let kept = (position == 1).then_some(condition.as_str());
            if self.f[arm].insts.is_empty() {
                self.arm(inst, arm, kept);
                continue;
            }
            let mask = self.temporary("kg_mask", "active", &self.narrowed(&condition));
            let head =
                if self.is_brief(arm) { String::new() } else { format!("if (kg_any({mask}))") };
            self.block(&head, "", |it| {
                it.under(&mask, |it| it.arm(inst, arm, kept.and(Some(&mask))));
            });
        }
    }

    /// Whether running an arm with no lane active is harmless, and cheaper than a branch that the
    /// processor cannot foresee.
    fn is_brief(&self, arm: Region) -> bool {
        let is_cheap = |&inst: &Inst| match &self.f[inst] {
            InstData { op: Op::Load(access), args, results, .. } => {
                !access.volatile
                    && self.f.ty(args[0]).space() != Some(Space::Private)
                    && self.shape(args[0]).step() == Some(self.f.ty(results[0]).bytes() as i64)
            }
            InstData { op, .. } => {
                matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Neg | Op::Select | Op::Offset { .. })
            }
        };
        self.f[arm].insts.len() <= BRIEF && self.f[arm].insts.iter().all(is_cheap)
    }

    /// Declares what a loop carries, and returns what each trip assigns. Lanes that have left keep
    /// their values. One that is a scalar within the loop has a vector for them beside it.
    fn carry(&mut self, inst: Inst) -> Vec<(Value, Value)> {
        let mut moves = Vec::new();
        for Carried { initial, param, next, result } in self.f.carried(inst) {
            let is_apart = self.varies(result) != self.varies(param) && self.used.contains(&result);
            for variable in [param].into_iter().chain(is_apart.then_some(result)) {
                let initial = self.operand_as(initial, self.varies(variable));
                self.define(variable, &initial);
                moves.push((variable, next));
            }
            let name = self.name(param);
            self.named.entry(result).or_insert(name);
        }
        moves
    }

    /// The head of a `for` whose index is a scalar. It may run on in lanes that have left.
    pub(super) fn counting(
        &mut self,
        index: Value,
        counting: Counting,
        [start, end, step]: [&str; 3],
        test: &str,
    ) -> String {
        let (ty, name) = (self.type_of(index), self.name(index));
        match counting.descending {
            true => format!("for ({ty} {name} = {end}; {test};)"),
            false => format!("for ({ty} {name} = {start}; {test}; {name} += {step})"),
        }
    }

    pub(super) fn counted_loop(&mut self, inst: Inst, counting: Counting) {
        let (args, body) = (&self.f[inst].args, self.f[inst].regions[0]);
        let (index, moves) = (self.f[body].params[0], self.carry(inst));
        let diverges = self.lowered.shapes.diverges(self.f, inst);
        let bounds = [0, 1, 2].map(|it| self.operand_as(args[it], self.varies(index)));
        let below = if counting.unsigned { Predicate::ULt } else { Predicate::Lt };
        let compared = if counting.descending { [args[0], index] } else { [index, args[1]] };
        let (mut test, mut mask) = (self.compare(below, &compared, diverges), self.mask.clone());
        if diverges {
            mask = self.temporary("kg_mask", "active", &mask);
            test = format!("kg_any({mask} &= {test})");
        }
        let head = self.counting(index, counting, bounds.each_ref().map(String::as_str), &test);
        self.block(&head, "", |it| {
            it.step_down(index, counting);
            it.under(&mask, |it| it.contents(body));
            it.assign(&moves, diverges.then_some(&mask));
        });
    }

    /// Fitting leaves a descending loop only steps of one.
    pub(super) fn step_down(&mut self, index: Value, counting: Counting) {
        if counting.descending {
            let name = self.name(index);
            self.line(format!("{name} -= 1;"));
        }
    }

    pub(super) fn general_loop(&mut self, inst: Inst) {
        let (body, moves) = (self.f[inst].regions[0], self.carry(inst));
        let (again, mut mask) = (self.f[body].yields[0], self.mask.clone());
        let diverges = self.varies(again);
        if diverges {
            mask = self.temporary("kg_mask", "active", &mask);
        }
        self.block("for (;;)", "", |it| {
            it.under(&mask, |it| it.contents(body));
            let (ty, holds) = (it.type_of(again), it.operand(again));
            let again = it.temporary(&ty, "again", &holds);
            it.assign(&moves, diverges.then_some(&mask));
            let goes_on = if diverges { format!("kg_any({mask} &= {again})") } else { again };
            it.line(format!("if (!{goes_on}) break;"));
        });
    }

    /// The launch's results are void, so the other work-items may stop too.
    pub(super) fn abandon(&mut self, inst: Inst) {
        let holds = self.vector(self.f[inst].args[0]);
        self.line(format!("if (kg_any({})) return;", self.narrowed(&holds)));
    }
}
