//! The inputs whose cotangents add up what the gauges measure.

use kerngrad_ir::*;
use rustc_hash::FxHashMap;

use super::owners::Owner;
use crate::edit::insert;
use crate::rules::derivative_type;

/// Each source's sum is spread over so many numbers, so that few work-items add to each.
pub const STRIPES: usize = 256;

/// A row of the table of sums.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// The operations in one type, on one line, for one variable. The bound is the sum of these.
    Rounding {
        /// The line.
        location: Location,
        /// The type.
        scalar: Scalar,
        /// The variable, if the results go to one.
        owner: Option<Owner>,
    },
    /// What a variable would add to the bound in a narrower type.
    Narrowed {
        /// The variable.
        owner: Owner,
        /// The narrower type.
        to: Scalar,
    },
    /// What it would add in a wider type, by being rounded for other variables.
    Read {
        /// The variable.
        owner: Owner,
    },
}

pub(super) struct Meters {
    pub sources: Vec<Source>,
    meters: FxHashMap<Source, Value>,
    /// The instructions that define the meters, which go in front of the body in the end.
    prologue: Region,
    /// This work-item's place in the first row of the table.
    stripe: Value,
    /// The meter of the whole bound.
    total: Value,
}

impl Meters {
    /// `total` builds the meter of the whole bound, which has the type of the table's numbers.
    pub fn new(f: &mut Function, table: Value, total: impl FnOnce(&mut Builder) -> Value) -> Self {
        let prologue = f.add_region();
        let b = &mut Builder::new(f, prologue);
        let (total, mask) = (total(b), b.int(Type::I64, STRIPES as i64 - 1));
        let item = b.linear(LaunchQuery::GlobalId, LaunchQuery::GlobalSize);
        let stripe = b.and(item, mask);
        let stripe = b.offset(table, stripe, b.ty(total).bytes());
        Self { sources: Vec::new(), meters: FxHashMap::default(), prologue, stripe, total }
    }

    /// `value` again, such that `source` gets `|adjoint × magnitude × share|`.
    pub fn gauge(
        &mut self,
        b: &mut Builder,
        value: Value,
        source: &Source,
        share: f64,
        magnitude: Value,
    ) -> Value {
        if share == 0.0 {
            return value;
        }
        let meter = self.meter(b.f, source);
        gauge(b, value, meter, share, magnitude)
    }

    fn meter(&mut self, f: &mut Function, source: &Source) -> Value {
        if let Some(&meter) = self.meters.get(source) {
            return meter;
        }
        let b = &mut Builder::new(f, self.prologue);
        let (ty, row) = (b.ty(self.total), b.int(Type::I64, self.sources.len() as i64));
        let place = b.offset(self.stripe, row, STRIPES as u64 * ty.bytes());
        let own = b.load(place, ty);
        let is_real = matches!(source, Source::Rounding { .. });
        let meter = if is_real { b.add(own, self.total) } else { own };
        self.sources.push(source.clone());
        self.meters.insert(source.clone(), b.named(&source.name(), meter));
        meter
    }

    pub fn finish(self, f: &mut Function) -> Vec<Source> {
        let insts = std::mem::take(&mut f[self.prologue].insts);
        insert(f, f.body, 0, f.location, |b| insts.into_iter().for_each(|inst| b.append(inst)));
        self.sources
    }
}

/// `value` again, such that the cotangent of `meter` gets `|adjoint × magnitude × share|`.
pub(super) fn gauge(
    b: &mut Builder,
    value: Value,
    meter: Value,
    share: f64,
    magnitude: Value,
) -> Value {
    let (Type::Number(own, lanes), false) = (b.ty(value), share == 0.0) else { return value };
    let scalar = derivative_type(own.into()).scalar().unwrap_or(own);
    let share = b.float(b.ty(meter), share.abs());
    let meter = b.mul(meter, share);
    let [wide, meter, magnitude] = [value, meter, magnitude].map(|it| b.convert(it, scalar));
    let meter = b.splat(meter, lanes);
    let gauged = b.value(Op::Gauge, &[wide, meter, magnitude], b.ty(wide));
    b.convert(gauged, own)
}

impl Source {
    /// The variable that it is charged to, if the value has one.
    pub fn owner(&self) -> Option<&Owner> {
        match self {
            Self::Rounding { owner, .. } => owner.as_ref(),
            Self::Narrowed { owner, .. } | Self::Read { owner } => Some(owner),
        }
    }

    /// For the generated source.
    fn name(&self) -> String {
        match self {
            Self::Rounding { location, .. } => format!("line{}", location.line),
            Self::Narrowed { owner, to } => format!("{}_as_{to}", owner.name),
            Self::Read { owner } => format!("{}_read", owner.name),
        }
    }
}
