//! Local memory in which each work-item shows the others some of its values.

use std::collections::{BTreeMap, BTreeSet};

use kerngrad_ir::*;

use super::axes::{group_size, group_volume};
use super::banks::{Strided, WIDEST_ACCESS};
use crate::accumulate::memory;
use crate::edit::{insert, name_or, position};
use crate::index::Trust;

/// What every device has, less a reserve for emulated collectives.
const LOCAL_BYTES: u64 = 30 * 1024;

/// How many more bytes of local variables `f` may have. Shadows do not count: the schedule moves
/// them to global memory if they do not fit. Nor do arguments, whose sizes the schedule checks;
/// but the variant that is left when that fails must add nothing.
pub fn room(f: &Function, trust: Trust) -> u64 {
    if has_local_arguments(f) && trust < Trust::Launch {
        return 0;
    }
    let shadows = memory::roots(f, memory::is_accumulate);
    let counts =
        |root: &Value| f.ty(*root).space() == Some(Space::Local) && !shadows.contains(root);
    let layouts = f.variables().into_iter().filter(counts).filter_map(|root| f.root_layout(root));
    LOCAL_BYTES.saturating_sub(layouts.map(Layout::size).sum())
}

pub fn has_local_arguments(f: &Function) -> bool {
    f.param_values().iter().any(|&param| f.ty(param).space() == Some(Space::Local))
}

/// The values of one scalar type, in one record for each work-item.
struct Table {
    variable: Value,
    scalar: Scalar,
    values: Vec<Value>,
    record_bytes: u64,
}

pub struct Stage {
    tables: Vec<Table>,
    /// If the stage was filled outside a loop around its user: that loop, and the region it is in.
    pub left_loop: Option<(Region, Inst)>,
}

/// Conditions are kept as integers.
fn stored_scalar(ty: Type) -> Scalar {
    ty.scalar().filter(|&scalar| scalar != Scalar::Bool).unwrap_or(Scalar::I32)
}

/// How many bytes one work-item's `values` take.
pub fn record_bytes<'a>(f: &Function, values: impl IntoIterator<Item = &'a Value>) -> u64 {
    let types = values.into_iter().map(|&value| f.ty(value));
    types.map(|ty| stored_scalar(ty).bytes() * u64::from(ty.lanes())).sum()
}

/// How many bytes a stage for `values` takes.
pub fn bytes(f: &Function, values: &BTreeSet<Value>) -> u64 {
    let size = |(_, values): (Scalar, Vec<Value>)| aligned(record_bytes(f, &values));
    by_scalar(f, values).into_iter().map(size).sum::<u64>() * u64::from(group_volume(f))
}

/// Long records can be read in wide loads.
fn aligned(record: u64) -> u64 {
    if record > WIDEST_ACCESS / 2 { record.next_multiple_of(WIDEST_ACCESS) } else { record }
}

fn by_scalar(f: &Function, values: &BTreeSet<Value>) -> BTreeMap<Scalar, Vec<Value>> {
    let mut groups: BTreeMap<Scalar, Vec<Value>> = BTreeMap::new();
    values
        .iter()
        .for_each(|&value| groups.entry(stored_scalar(f.ty(value))).or_default().push(value));
    groups
}

impl Stage {
    /// Stores `values` before `user`, which the whole group reaches, and outside the loops around
    /// it in which they do not change.
    pub fn fill(f: &mut Function, values: &BTreeSet<Value>, user: Inst) -> Self {
        let nesting = Nesting::of(f);
        let defines_none = |&inst: &Inst| {
            let is_inside = |value| nesting.ancestors(nesting.home(f, value)).any(|i| i == inst);
            !values.iter().copied().any(is_inside)
        };
        let around = nesting.ancestors(nesting.parent(user)).take_while(defines_none);
        let anchor = around.filter(|&inst| f[inst].op.is_loop()).last().unwrap_or(user);
        let region = nesting.parent(anchor);
        let is_repeated = nesting.loops(f, region).next().is_some();

        let groups = by_scalar(f, values).into_iter();
        let tables = groups.map(|(scalar, values)| Table::new(f, scalar, values)).collect();
        let stage = Self { tables, left_loop: (anchor != user).then_some((region, anchor)) };
        if !values.is_empty() {
            insert(f, region, position(f, region, anchor), f[user].location, |b| {
                if is_repeated {
                    b.barrier(Fenced::LOCAL);
                }
                stage.store(b);
                b.barrier(Fenced::LOCAL);
            });
        }
        stage
    }

    fn store(&self, b: &mut Builder) {
        let member = own_member(b);
        for table in &self.tables {
            for &value in &table.values {
                let places = table.places(b, value, member);
                for (place, lane) in places.into_iter().zip(b.lanes(value)) {
                    let word = b.convert_with(Conversion::UNSIGNED, lane, table.scalar);
                    b.store(place, word);
                }
            }
        }
    }

    /// What `value` is in the work-item with this linear local id.
    pub fn read(&self, b: &mut Builder, value: Value, member: Value) -> Value {
        let table = self.tables.iter().find(|table| table.values.contains(&value));
        let table = table.expect("the value was staged");
        let scalar = b.ty(value).scalar().expect("only numbers are staged");
        let lanes = table.places(b, value, member).into_iter().map(|place| {
            let word = b.load(place, table.scalar.into());
            b.convert(word, scalar)
        });
        let lanes: Vec<Value> = lanes.collect();
        b.construct(&lanes)
    }

    /// Neighbouring work-items write their records, and often read them, a record apart.
    pub fn strided(&self) -> impl Iterator<Item = Strided> {
        self.tables.iter().map(|table| Strided { root: table.variable, bytes: table.record_bytes })
    }
}

/// This work-item's linear local id, as `i32`.
pub fn own_member(b: &mut Builder) -> Value {
    let dimensions = (0..3).zip(group_size(b.f)).rev().filter(|&(_, size)| size > 1);
    dimensions.fold(b.zero(Type::I32), |outer, (dimension, size)| {
        let (id, size) = (b.launch(LaunchQuery::LocalId, dimension), b.int(Type::I32, size.into()));
        let (rows, id) = (b.mul(outer, size), b.convert(id, Scalar::I32));
        b.add(rows, id)
    })
}

impl Table {
    fn new(f: &mut Function, scalar: Scalar, values: Vec<Value>) -> Self {
        let (record_bytes, members) =
            (aligned(record_bytes(f, &values)), u64::from(group_volume(f)));
        let layout =
            Layout::array(Layout::of(scalar.into()), record_bytes / scalar.bytes() * members);
        let name = match values[..] {
            [only] => format!("{}_stage", name_or(f, only, "value")),
            _ => "stage".into(),
        };
        let variable = Variable { align: WIDEST_ACCESS, ..Variable::new(layout) };
        Self {
            variable: f.add_variable(&name, Space::Local, variable),
            scalar,
            values,
            record_bytes,
        }
    }

    /// The address of each lane of `value` in a member's record.
    fn places(&self, b: &mut Builder, value: Value, member: Value) -> Vec<Value> {
        let start = record_bytes(b.f, self.values.iter().take_while(|&&other| other != value));
        let record = b.offset(self.variable, member, self.record_bytes);
        let offsets = (0..b.ty(value).lanes()).map(|lane| u64::from(lane) * self.scalar.bytes());
        offsets.map(|offset| b.offset_bytes(record, (start + offset) as i64)).collect()
    }
}
