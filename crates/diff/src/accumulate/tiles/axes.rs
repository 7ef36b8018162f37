//! The directions in a work-group along which a value may change.

use kerngrad_ir::analysis::{Level, Uniformity};
use kerngrad_ir::*;
use rustc_hash::FxHashMap;

/// One digit of a local id: `id / stride % extent`.
///
/// A dimension is one axis, or two if the kernel takes it apart as in `l % 16` and `l / 16`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    pub dimension: u8,
    pub stride: u32,
    pub extent: u32,
}

impl Axis {
    /// This work-item's place along the axis, as `i32`.
    pub fn position(self, b: &mut Builder) -> Value {
        let id = b.launch(LaunchQuery::LocalId, self.dimension);
        let mut position = b.convert(id, Scalar::I32);
        if self.stride > 1 {
            let stride = b.int(Type::I32, self.stride.into());
            position = b.int_op(IntOp::UDiv, &[position, stride]);
        }
        if self.stride * self.extent < group_size(b.f)[usize::from(self.dimension)] {
            let extent = b.int(Type::I32, self.extent.into());
            position = b.int_op(IntOp::URem, &[position, extent]);
        }
        position
    }
}

pub fn group_size(f: &Function) -> [u32; 3] {
    f.required_group_size.expect("these passes run only where the size is fixed")
}

pub fn group_volume(f: &Function) -> u32 {
    group_size(f).iter().product()
}

/// A set of axes, by their positions in [`Variation::axes`].
type Mask = u8;

pub struct Variation {
    pub axes: Vec<Axis>,
    /// What is absent is the same for the whole group.
    masks: FxHashMap<Value, Mask>,
    /// The values that are positions along an axis.
    positions: FxHashMap<Value, Axis>,
}

impl Variation {
    /// Values that differ between work-items for other reasons than their ids vary along all axes.
    pub fn of(f: &Function, uniformity: &Uniformity) -> Self {
        let insts = f.walk(f.body);
        let mut this =
            Self { axes: axes(f, &insts), masks: FxHashMap::default(), positions: <_>::default() };
        for inst in insts {
            let InstData { results, regions, .. } = &f[inst];
            let params = regions.iter().flat_map(|&region| &f[region].params);
            for &value in results.iter().chain(params) {
                if uniformity.value(value) < Level::WorkGroup {
                    let mask = this.mask_of_results(f, inst);
                    this.masks.insert(value, mask);
                }
            }
        }
        this
    }

    fn mask_of_results(&mut self, f: &Function, inst: Inst) -> Mask {
        let InstData { op, args, results, .. } = &f[inst];
        if let Some(axis) = digit(f, inst).filter(|axis| self.axes.contains(axis)) {
            self.positions.insert(results[0], axis);
            return self.mask_where(|other| other == axis);
        }
        match *op {
            Op::Launch(_, dimension) => self.mask_where(|axis| axis.dimension == dimension),
            Op::Group(_) => Mask::MAX,
            _ if op.is_pure() => args.iter().fold(0, |mask, &arg| mask | self.mask(arg)),
            _ => Mask::MAX,
        }
    }

    fn mask_where(&self, test: impl Fn(Axis) -> bool) -> Mask {
        (0..).zip(&self.axes).filter(|&(_, &axis)| test(axis)).map(|(bit, _)| 1 << bit).sum()
    }

    fn mask(&self, value: Value) -> Mask {
        self.masks.get(&value).copied().unwrap_or(0)
    }

    pub fn varies(&self, value: Value, axis: Axis) -> bool {
        self.mask(value) & self.mask_where(|other| other == axis) != 0
    }

    pub fn is_position(&self, value: Value, axis: Axis) -> bool {
        self.positions.get(&value) == Some(&axis)
    }
}

fn axes(f: &Function, insts: &[Inst]) -> Vec<Axis> {
    let digits: Vec<Axis> = insts.iter().filter_map(|&inst| digit(f, inst)).collect();
    let split = |(dimension, size): (u8, u32)| {
        let first = digits.iter().find(|axis| axis.dimension == dimension);
        let low =
            first.map_or(size, |axis| if axis.stride > 1 { axis.stride } else { axis.extent });
        [(1, low), (low, size / low)].map(|(stride, extent)| Axis { dimension, stride, extent })
    };
    (0..).zip(group_size(f)).flat_map(split).filter(|axis| axis.extent > 1).collect()
}

/// The digit that `inst` computes, if it divides a local id by a factor of the group's size.
fn digit(f: &Function, inst: Inst) -> Option<Axis> {
    let (&Op::Int(op), &[id, constant]) = (&f[inst].op, &f[inst].args[..]) else { return None };
    let (dimension, constant) = (local_id(f, id)?, u32::try_from(f.as_int(constant)?).ok()?);
    let (is_low, divisor) = match op {
        IntOp::SRem | IntOp::URem => (true, constant),
        IntOp::And => (true, constant.checked_add(1).filter(|next| next.is_power_of_two())?),
        IntOp::SDiv | IntOp::UDiv => (false, constant),
        IntOp::SShr | IntOp::UShr => (false, 1u32.checked_shl(constant)?),
        _ => return None,
    };
    let size = group_size(f)[usize::from(dimension)];
    ((2..size).contains(&divisor) && size.is_multiple_of(divisor)).then(|| {
        let (stride, extent) = if is_low { (1, divisor) } else { (divisor, size / divisor) };
        Axis { dimension, stride, extent }
    })
}

/// The dimension whose local id `value` is.
fn local_id(f: &Function, value: Value) -> Option<u8> {
    match f.definition(value)? {
        (&Op::Launch(LaunchQuery::LocalId, dimension), _) => Some(dimension),
        (Op::Convert(_), &[id]) if [Type::I32, Type::I64].contains(&f.ty(value)) => local_id(f, id),
        _ => None,
    }
}
