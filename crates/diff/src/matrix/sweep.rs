//! The loop that fills a matrix: seed, run a pass, and file what it gives.

use kerngrad_ir::*;
use kerngrad_plan::{Expr, Operator, Role, Step};

use super::{Assembly, Form};
use crate::Derivative;

/// A vector derivative that gives columns of the matrix (`Forward`) or rows (`Reverse`).
pub(super) struct Pass {
    pub derivative: Derivative,
    pub direction: Direction,
    /// The bindings that take the unit vectors, and those that give the answers, in the order of
    /// their axes. Any other stays a binding of the matrix's plan.
    pub seeds: Vec<String>,
    pub results: Vec<String>,
}

impl Pass {
    /// One that is driven by all of its seeds.
    pub fn of(derivative: Derivative, direction: Direction) -> Self {
        let [seeds, results] = [Role::Seed, Role::Result].map(|role| {
            let bindings = derivative.plan.bindings.iter().filter(|it| it.role == role);
            bindings.map(|binding| binding.name.clone()).collect()
        });
        Self { derivative, direction, seeds, results }
    }
}

impl Assembly<'_> {
    /// The steps that fill the matrix by a pass of this width.
    pub fn sweep(&mut self, pass: Pass, width: u32) -> Vec<Step> {
        let (seeds, results, direction) =
            (pass.seeds.clone(), pass.results.clone(), pass.direction);
        let (mut steps, launch) = self.absorb(pass);
        let seeded = if direction == Direction::Forward { &self.columns } else { &self.rows };
        let (end, name) = (seeded.length.clone(), self.fresh("first_seeded"));
        let [first, stride] = [Expr::variable(&name), i64::from(width).into()];
        let after = first.clone() + stride.clone();
        // The last pass may have lanes to spare, whose seeds are zero and whose results go nowhere.
        let filed = [first.clone(), after.clone().apply(Operator::Min, end.clone())];
        let mut body = vec![self.seed(direction, &seeds, [first, after])];
        body.extend(launch);
        body.push(self.file(direction, &results, filed));
        steps.push(Step::For { name, end, stride, body });
        steps
    }

    /// Sets each lane of the seeds to the unit vector for one of a range of columns or rows.
    fn seed(&mut self, direction: Direction, seeds: &[String], range: [Expr; 2]) -> Step {
        let axis = if direction == Direction::Forward { &self.columns } else { &self.rows };
        let mut walk = self.walk("seed");
        let buffers = walk.buffers(axis, seeds, false);
        let range = walk.range(range);
        walk.finish(&mut self.kernels, axis, &buffers, |b, float| {
            float.in_each_lane(b, range, |b, seeded, place| {
                let is_own = b.compare(Predicate::Eq, seeded, float.position);
                let (one, zero) = (b.float(float.ty, 1.0), b.zero(float.ty));
                let seed = b.select(is_own, one, zero);
                float.store(b, place, seed);
            });
        })
    }

    /// Copies the lanes of the results into a range of columns or rows.
    fn file(&mut self, direction: Direction, results: &[String], range: [Expr; 2]) -> Step {
        let is_forward = direction == Direction::Forward;
        let axis = if is_forward { &self.rows } else { &self.columns };
        let mut walk = self.walk("file");
        let buffers = walk.buffers(axis, results, true);
        let matrix = walk.buffer(&self.matrix, Layout::of(self.entry.into()), false);
        let range = walk.range(range);
        let rows = walk.number("rows", self.rows.length.clone());
        let columns = walk.number("columns", self.columns.length.clone());
        let (form, entry) = (self.form, self.entry);
        walk.finish(&mut self.kernels, axis, &buffers, |b, float| {
            float.in_each_lane(b, range, |b, seeded, place| {
                let copy_to = |b: &mut Builder, index| {
                    let value = float.load(b, place);
                    let (value, to) =
                        (b.convert(value, entry), b.offset(matrix, index, entry.bytes()));
                    b.store(to, value);
                };
                let (row, column) =
                    if is_forward { (float.position, seeded) } else { (seeded, float.position) };
                let row_of_all = nested(b, float.item, rows, row);
                if form == Form::Diagonal {
                    let is_diagonal = b.compare(Predicate::Eq, row, column);
                    b.when(is_diagonal, |b| copy_to(b, row_of_all));
                } else {
                    let index = nested(b, row_of_all, columns, column);
                    copy_to(b, index);
                }
            });
        })
    }
}

/// `outer * size + inner`.
fn nested(b: &mut Builder, outer: Value, size: Value, inner: Value) -> Value {
    let skipped = b.mul(outer, size);
    b.add(skipped, inner)
}
