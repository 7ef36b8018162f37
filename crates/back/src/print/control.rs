//! Branches and loops, and the assignments that stand for their yields.

use kerngrad_ir::{Carried, Counting, Def, Inst, Op, Region, Value};

use super::Printer;
use super::expr::Expr;
use super::statement::Statement;
use crate::prelude::CType;

/// What happens where a region ends.
#[derive(Clone)]
struct Exit {
    /// Each `(variable, value)`, all at once.
    copies: Vec<(Value, Value)>,
    then: Then,
}

#[derive(Clone, Copy, PartialEq)]
enum Then {
    GoOn,
    Break,
    BreakUnless(Value),
}

impl Printer<'_> {
    pub(super) fn kernel_body(&mut self) -> Vec<Statement> {
        let (body, exit) = (self.f.body, Exit { copies: Vec::new(), then: Then::GoOn });
        self.block(|printer| match printer.f[body].yields.first() {
            Some(&returned) => printer.body_and_return(returned),
            None => printer.region(body, exit),
        })
    }

    fn region(&mut self, region: Region, exit: Exit) {
        let insts = self.f[region].insts.as_slice();
        let last_branch = insts.last().copied().filter(|&inst| self.can_exit_in_arms(inst, &exit));
        for &inst in &insts[..insts.len() - usize::from(last_branch.is_some())] {
            self.instruction(inst);
        }
        match last_branch {
            Some(inst) => self.arms(inst, &exit),
            None => self.exit(exit),
        }
    }

    /// Whether `inst` is a branch that decides the exit, which then needs no variables in between.
    fn can_exit_in_arms(&self, inst: Inst, exit: &Exit) -> bool {
        let data = &self.f[inst];
        let is_result = |value: Value| self.f[value].def == Def::Result(inst);
        let text = |value: Value| self.exprs.get(&value).map(|expr| &expr.text);
        let is_decided =
            |&(variable, value): &(Value, Value)| is_result(value) || text(value) == text(variable);
        data.op == Op::If
            && match exit.then {
                Then::BreakUnless(again) => again == data.args[0] || is_result(again),
                Then::Break => false,
                Then::GoOn => exit.copies.iter().all(is_decided),
            }
    }

    pub(super) fn branch(&mut self, inst: Inst) {
        let results = self.f[inst].results.as_slice();
        for &result in results {
            let variable = self.new_variable(result, CType::signed(self.f.ty(result)));
            self.declare(result, &variable, None);
            self.exprs.insert(result, variable);
        }
        let copies = results.iter().map(|&result| (result, result)).collect();
        self.arms(inst, &Exit { copies, then: Then::GoOn });
    }

    /// Prints an `If` whose arms both end in `exit`, with their own yields for its results.
    fn arms(&mut self, inst: Inst, exit: &Exit) {
        let (f, data) = (self.f, &self.f[inst]);
        let condition = self.operand(data.args[0]);
        let [then, otherwise] = [(0, Then::GoOn), (1, Then::Break)].map(|(index, if_repeats)| {
            let arm = data.regions[index];
            let yielded = |value| match data.results.iter().position(|&result| result == value) {
                Some(position) => f[arm].yields[position],
                None => value,
            };
            let then = match exit.then {
                Then::BreakUnless(again) if yielded(again) == data.args[0] => if_repeats,
                Then::BreakUnless(again) => Then::BreakUnless(yielded(again)),
                then => then,
            };
            let copies =
                exit.copies.iter().map(|&(variable, value)| (variable, yielded(value))).collect();
            self.block(|printer| printer.region(arm, Exit { copies, then }))
        });
        if !(then.is_empty() && otherwise.is_empty()) {
            self.out.push(Statement::branch(condition, then, otherwise));
        }
    }

    fn exit(&mut self, exit: Exit) {
        let mut copies = Vec::new();
        for (variable, value) in exit.copies {
            let target = self.exprs[&variable].clone();
            let source = self.operand_for(value, variable, target.ty.unsigned);
            if source.text != target.text {
                copies.push((variable, target, source));
            }
        }
        let stop = match exit.then {
            Then::GoOn => None,
            Then::Break => Some(Statement::Break),
            Then::BreakUnless(again) => match self.f.as_bool(again) {
                Some(again) => (!again).then_some(Statement::Break),
                None => {
                    let mut condition = self.operand(again);
                    if copies.iter().any(|(_, target, _)| condition.mentions(target)) {
                        condition = self.temporary(again, "again", &condition);
                    }
                    Some(Statement::when(condition.negated(), vec![Statement::Break]))
                }
            },
        };
        self.assign_together(copies);
        self.out.extend(stop);
    }

    /// Assigns a variable only when no source that is still to be evaluated reads it.
    fn assign_together(&mut self, copies: Vec<(Value, Expr, Expr)>) {
        let (mut pending, mut deferred) = (copies, Vec::new());
        while !pending.is_empty() {
            let is_free = |index: &usize| {
                let reads =
                    |other: usize| other != *index && pending[other].2.mentions(&pending[*index].1);
                !(0..pending.len()).any(reads)
            };
            let free = (0..pending.len()).find(is_free);
            let (variable, target, source) = pending.remove(free.unwrap_or(0));
            if free.is_some() {
                self.line(target.assignment(&source));
            } else {
                let saved = self.temporary(variable, &format!("next_{target}"), &source);
                deferred.push(Statement::Line(target.assignment(&saved)));
            }
        }
        self.out.extend(deferred);
    }

    fn temporary(&mut self, like: Value, name: &str, value: &Expr) -> Expr {
        let variable = Expr::name(self.names.fresh(Some(name)), value.ty);
        self.declare(like, &variable, Some(value));
        variable
    }

    /// Gives each carried value one variable, which also holds the loop's result.
    fn carry(&mut self, inst: Inst) -> Vec<(Value, Value)> {
        let carried = self.f.carried(inst);
        for &Carried { initial, param, result, .. } in &carried {
            let variable = if self.inlining.is_handed_on(initial)
                && self.pointees.get(initial) == self.pointees.get(param)
            {
                self.operand(initial)
            } else {
                let initial = self.operand_for(initial, param, false);
                let named = if self.f[param].name.is_some() { param } else { result };
                let variable = self.new_variable(named, initial.ty);
                self.declare(param, &variable, Some(&initial));
                variable
            };
            self.exprs.insert(param, variable.clone());
            self.exprs.insert(result, variable);
        }
        carried.iter().map(|carried| (carried.param, carried.next)).collect()
    }

    pub(super) fn general_loop(&mut self, inst: Inst) {
        let region = self.f[inst].regions[0];
        let exit =
            Exit { copies: self.carry(inst), then: Then::BreakUnless(self.f[region].yields[0]) };
        let body = self.block(|printer| printer.region(region, exit));
        self.out.push(Statement::repeat(body));
    }

    /// Fitting leaves only descending loops of step one. They step before the body, since the
    /// index below the first one may not exist.
    pub(super) fn counted_loop(&mut self, inst: Inst, counting: Counting) {
        let (f, region) = (self.f, self.f[inst].regions[0]);
        let [start, end, step] =
            [0, 1, 2].map(|arg| self.operand_as(f[inst].args[arg], counting.unsigned));
        let exit = Exit { copies: self.carry(inst), then: Then::GoOn };
        let (index, ty) = (f[region].params[0], self.prelude.type_name(start.ty));
        let mut head = String::new();
        let body = self.block(|printer| {
            let name = printer.names.fresh(f[index].name.as_deref().or(Some("i")));
            let i = Expr::name(name, start.ty);
            head = if counting.descending {
                printer.line(format!("{i}--;"));
                format!("for ({ty} {i} = {end}; {};)", i.binary(">", &start))
            } else if f.as_int(f[inst].args[2]) == Some(1) {
                format!("for ({ty} {i} = {start}; {}; {i}++)", i.binary("<", &end))
            } else {
                format!("for ({ty} {i} = {start}; {}; {i} += {step})", i.binary("<", &end))
            };
            printer.exprs.insert(index, i);
            printer.region(region, exit);
        });
        if counting.unroll {
            self.line("#pragma unroll".into());
        }
        self.out.push(Statement::Block { head, body });
    }

    pub(super) fn abandon_if(&mut self, condition: Value) {
        let condition = self.operand(condition);
        self.line(format!("if ({condition}) return;"));
    }
}
