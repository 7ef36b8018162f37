//! Regions as blocks and phis. Kernels, unlike shaders, need not declare their structure.

use kerngrad_ir::{Constant, Counting, Diagnostic, Inst, Region, Type, Value};
use rspirv::dr::Instruction;
use rspirv::spirv::{LoopControl, Op, Word};

use super::assembler::ids;
use super::kernel::Writer;

type Written<T = ()> = Result<T, Diagnostic>;

/// The values that one edge brings to a block's phis, and the block that it leaves.
struct Edge {
    values: Vec<Word>,
    from: Word,
}

impl Writer<'_> {
    /// Writes a region's instructions, and gives its yields.
    pub fn region(&mut self, region: Region) -> Written<Vec<Word>> {
        let f = self.f;
        f[region].insts.iter().try_for_each(|&inst| self.instruction(inst))?;
        Ok(self.values(&f[region].yields))
    }

    fn open(&mut self, label: Word) {
        self.code.push(Instruction::new(Op::Label, None, Some(label), Vec::new()));
        self.block = label;
    }

    fn labels<const N: usize>(&mut self) -> [Word; N] {
        [(); N].map(|()| self.asm.fresh())
    }

    fn jump(&mut self, to: Word, values: Vec<Word>) -> Edge {
        self.effect(Op::Branch, ids(&[to]));
        Edge { values, from: self.block }
    }

    /// Opens a block with a phi for each of `values`, and gives the position of the first.
    fn open_with_phis(&mut self, label: Word, values: &[Value], first: &Edge) -> usize {
        self.open(label);
        let position = self.code.len();
        for &value in values {
            let id = self.compute(Op::Phi, self.f.ty(value), &[]);
            self.ids.insert(value, id);
            if let Some(name) = &self.f[value].name {
                self.asm.name(id, name);
            }
        }
        self.add_edge(position, first);
        position
    }

    fn add_edge(&mut self, phis: usize, edge: &Edge) {
        for (phi, &value) in self.code[phis..].iter_mut().zip(&edge.values) {
            phi.operands.extend(ids(&[value, edge.from]));
        }
    }

    pub fn branch(&mut self, inst: Inst) -> Written {
        let (data, [then, otherwise, join]) = (&self.f[inst], self.labels());
        let condition = self.value(data.args[0]);
        self.effect(Op::BranchConditional, ids(&[condition, then, otherwise]));
        let mut arm = |label, region| -> Written<Edge> {
            self.open(label);
            let yields = self.region(region)?;
            Ok(self.jump(join, yields))
        };
        let (first, second) = (arm(then, data.regions[0])?, arm(otherwise, data.regions[1])?);
        let phis = self.open_with_phis(join, &data.results, &first);
        self.add_edge(phis, &second);
        Ok(())
    }

    pub fn general_loop(&mut self, inst: Inst) -> Written {
        let (f, [header, exit]) = (self.f, self.labels());
        let (region, initial) = (f[inst].regions[0], self.values(&f[inst].args));
        let entry = self.jump(header, initial);
        let phis = self.open_with_phis(header, &f[region].params, &entry);
        let mut next = self.region(region)?;
        let again = next.remove(0);
        self.effect(Op::BranchConditional, ids(&[again, header, exit]));
        self.ids.extend(f[inst].results.iter().copied().zip(next.iter().copied()));
        self.add_edge(phis, &Edge { values: next, from: self.block });
        self.open(exit);
        Ok(())
    }

    /// Fitting leaves only descending loops of step one. They step before the body, since the
    /// index below the first one may not exist.
    pub fn counted_loop(&mut self, inst: Inst, counting: Counting) -> Written {
        let (f, [header, body, latch, exit]) = (self.f, self.labels());
        let (region, args) = (f[inst].regions[0], self.values(&f[inst].args));
        let (params, (start, end, step)) = (&f[region].params, (args[0], args[1], args[2]));
        let (ty, first) = (f.ty(params[0]), if counting.descending { end } else { start });
        let entry = self.jump(header, [&[first], &args[3..]].concat());
        let phis = self.open_with_phis(header, params, &entry);

        let counter = self.ids[&params[0]];
        let less = if counting.unsigned { Op::ULessThan } else { Op::SLessThan };
        let sides = if counting.descending { [start, counter] } else { [counter, end] };
        let runs = self.compute(less, Type::BOOL, &sides);
        if counting.unroll {
            self.effect(
                Op::LoopMerge,
                [ids(&[exit, latch]), vec![LoopControl::UNROLL.into()]].concat(),
            );
        }
        self.effect(Op::BranchConditional, ids(&[runs, body, exit]));

        self.open(body);
        let (op, by) = match counting.descending {
            true => (Op::ISub, self.asm.constant(Constant::int(ty, 1))),
            false => (Op::IAdd, step),
        };
        let next = self.compute(op, ty, &[counter, by]);
        if !counting.unsigned {
            self.promise_no_overflow(next);
        }
        if counting.descending {
            self.ids.insert(params[0], next);
        }
        let yields = self.region(region)?;
        self.jump(latch, Vec::new());
        self.open(latch);
        let back = self.jump(header, [vec![next], yields].concat());
        self.add_edge(phis, &back);

        self.open(exit);
        for (&result, param) in f[inst].results.iter().zip(&params[1..]) {
            self.ids.insert(result, self.ids[param]);
        }
        Ok(())
    }

    pub fn abandon_if(&mut self, condition: Value) {
        let (condition, [stop, go_on]) = (self.value(condition), self.labels());
        self.effect(Op::BranchConditional, ids(&[condition, stop, go_on]));
        self.open(stop);
        self.effect(Op::Return, Vec::new());
        self.open(go_on);
    }
}
