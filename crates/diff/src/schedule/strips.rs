//! Each work-item of a wide stencil does the work of several, one below the other, so that their
//! windows share loads. It is a stencil's loads, not its bytes, that keep a GPU busy.
//!
//! Legal when work-items neither cooperate nor know of their groups: any of them may then run on any
//! other's ids, in groups of any shape. The kernel must be a peeled one: a test of its ids, an arm for
//! the interior, and an arm that is right everywhere.

use kerngrad_ir::*;
use kerngrad_plan::{Expr, Fact, Operator};

use super::finite::{FINITE_FACTORS, Factors};
use super::geometry::Groups;
use crate::edit::for_each;
use crate::interface::Interface;
use crate::{Note, Request};

/// A warp spans one row, and reads as few cache lines as it can.
const WIDTH: u32 = 32;
/// Strips take many registers, which small groups share out with less waste.
const MAX_GROUP: u32 = 128;
/// Ids are counted in 32 bits.
const MAX_ITEMS: i64 = 1 << 30;

pub(crate) fn may_run_in_strips(f: &Function) -> bool {
    let Some((&last, test)) = f[f.body].insts.split_last() else { return false };
    let is_solitary = |inst: Inst| {
        let InstData { op, args, .. } = &f[inst];
        // A struct that is passed by value would not be as good as new for the next row.
        let is_struct = |index: usize| matches!(f.params[index].kind, ParamKind::Struct(_));
        let is_foreign = |&arg: &Value| {
            f.ty(arg).space() == Some(Space::Local)
                || (op.effects().writes && f.param_index(f.root(arg)).is_some_and(is_struct))
        };
        let asks_of_group = match op {
            Op::Launch(query, _) => matches!(query, LaunchQuery::LocalId | LaunchQuery::GroupId),
            op => matches!(op, Op::Group(_) | Op::AbandonIf),
        };
        !asks_of_group && !op.effects().convergent && !args.iter().any(is_foreign)
    };
    f.required_group_size.is_some()
        && f[last].op == Op::If
        && test.iter().all(|&inst| f[inst].op.is_speculatable())
        && f.walk(f.body).into_iter().all(is_solitary)
}

/// Returns what the launch must satisfy, and the groups for it.
pub(super) fn apply(
    f: &mut Function,
    rows: u32,
    interface: &mut Interface,
    request: &Request,
    notes: &mut Vec<Note>,
) -> (Expr, Groups) {
    let callers = f.required_group_size.expect("strips need a fixed size of group");
    let volume: u32 = callers.iter().product();
    let width = volume.min(WIDTH);
    let shape = [width, volume.min(MAX_GROUP) / width, 1];
    f.required_group_size = Some(shape);

    let sizes = [0, 1, 2].map(|dimension| Expr::from(Fact::GlobalSize(dimension)));
    let names = ["items_x", "items_y", "items_z"];
    let items = [0, 1, 2].map(|d| interface.add_long(f, names[d], sizes[d].clone()));
    ask_first(f);
    let (body, work) = (f.body, f.add_region());
    let interior = f[*f[body].insts.last().expect("the kernel ends in a branch")].regions[0];
    let factors = match request.allows(FINITE_FACTORS) {
        true => Factors::assume_finite(f, interior, notes),
        false => Factors::default(),
    };
    f[work].insts = std::mem::take(&mut f[body].insts);
    let b = &mut Builder::new(f, body);
    let (x, strip) = (skewed_column(b), query(b, LaunchQuery::GlobalId, 1));
    let rows_value = b.int(Type::I32, rows.into());
    let top = b.mul(strip, rows_value);
    Strip { work, items, group: callers, x, top: b.named("top", top), rows, factors }.emit(b);

    let spans = [shape[0], shape[1] * rows, 1].map(i64::from);
    let counts = [0, 1, 2].map(|d| (sizes[d].clone() + (spans[d] - 1)) / spans[d]);
    let fits = sizes[..2].iter().map(|size| size.clone().apply(Operator::Le, MAX_ITEMS));
    (Expr::all(fits), Groups { counts, size: shape.map(|extent| i64::from(extent).into()) })
}

fn query(b: &mut Builder, query: LaunchQuery, dimension: u8) -> Value {
    let answer = b.launch(query, dimension);
    b.convert(answer, Scalar::I32)
}

/// Each row of groups starts one group further on. Otherwise coarsening would give all the slow
/// strips along an edge to the same few groups, and the launch would wait for those.
fn skewed_column(b: &mut Builder) -> Value {
    use LaunchQuery::*;
    let [column, row, columns, width, lane] =
        [(GroupId, 0), (GroupId, 1), (NumGroups, 0), (LocalSize, 0), (LocalId, 0)]
            .map(|(what, dimension)| query(b, what, dimension));
    let shifted = b.add(column, row);
    let column = b.int_op(IntOp::URem, &[shifted, columns]);
    let first = b.mul(column, width);
    let x = b.add(first, lane);
    b.named("x", x)
}

/// Moves every question about the launch in front of the branch.
fn ask_first(f: &mut Function) {
    let is_query = |f: &Function, inst: Inst| matches!(f[inst].op, Op::Launch(..));
    let body = f.body;
    let queries: Vec<Inst> = f.walk(body).into_iter().filter(|&inst| is_query(f, inst)).collect();
    f.retain(body, &mut |f, inst| !is_query(f, inst));
    f[body].insts.splice(..0, queries);
}

struct Strip {
    /// What one of the caller's work-items does.
    work: Region,
    /// The caller's global and local size.
    items: [Value; 3],
    group: [u32; 3],
    x: Value,
    top: Value,
    rows: u32,
    /// What must be finite for the interior's arm to be right.
    factors: Factors,
}

impl Strip {
    /// A strip that is wholly in the interior, and has finite factors, runs its rows back to back.
    fn emit(&self, b: &mut Builder) {
        let branch = *b.f[self.work].insts.last().expect("the work ends in a branch");
        let (condition, [interior, general]) =
            (b.f[branch].args[0], [0, 1].map(|arm| b.f[branch].regions[arm]));
        let (mut is_whole, mut maps) = (b.bool(true), Vec::new());
        for row in 0..self.rows {
            let row = b.int(Type::I32, row.into());
            let (exists, map) = self.enter(b, row);
            let is_inside = b.and(exists, map.get(condition));
            is_whole = b.and(is_whole, is_inside);
            maps.push(map);
        }
        let whole = |b: &mut Builder| {
            let are_finite = self.factors.test(b, interior, &maps);
            b.when(are_finite, |b| {
                maps.iter_mut().for_each(|map| _ = b.copy_contents(interior, map))
            });
            vec![are_finite]
        };
        let is_done = b.if_else(is_whole, whole, |b| vec![b.bool(false)])[0];
        let is_done = b.named("is_done", is_done);
        let is_left = b.not(is_done);
        b.when(is_left, |b| {
            let bounds = [0, self.rows, 1].map(|bound| b.int(Type::I32, bound.into()));
            for_each(b, Counting::default(), bounds, |b, row| {
                let row = b.named("row", row);
                let (exists, mut map) = self.enter(b, row);
                b.when(exists, |b| _ = b.copy_contents(general, &mut map));
            });
        });
    }

    /// Copies what precedes the branch, for one row. Also returns whether the launch has that row.
    fn enter(&self, b: &mut Builder, row: Value) -> (Value, ValueMap) {
        let ids = [self.x, b.add(self.top, row)];
        let [has_x, has_y] = [0, 1].map(|d| {
            let size = b.convert(self.items[d], Scalar::I32);
            b.compare(Predicate::Lt, ids[d], size)
        });
        let (mut map, insts) = (ValueMap::default(), b.f[self.work].insts.clone());
        for &inst in &insts[..insts.len() - 1] {
            let answer = match b.f[inst].op {
                Op::Launch(LaunchQuery::GlobalId, d @ 0..2) => {
                    b.convert(ids[usize::from(d)], Scalar::I64)
                }
                Op::Launch(LaunchQuery::GlobalSize, d) => self.items[usize::from(d)],
                Op::Launch(LaunchQuery::LocalSize, d) => {
                    b.int(Type::I64, self.group[usize::from(d)].into())
                }
                Op::Launch(LaunchQuery::NumGroups, d) => {
                    let size = b.int(Type::I64, self.group[usize::from(d)].into());
                    b.int_op(IntOp::UDiv, &[self.items[usize::from(d)], size])
                }
                _ => {
                    b.copy(inst, &mut map);
                    continue;
                }
            };
            map.insert(b.f[inst].results[0], answer);
        }
        (b.and(has_x, has_y), map)
    }
}
