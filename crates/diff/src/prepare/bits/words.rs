//! Follows a run of bytes back through the operations that only move it. Memory is little-endian.

use kerngrad_ir::{Builder, Function, IntOp, Op, Scalar, Type, Value};

/// How deep masks are analysed.
const MASK_DEPTH: u32 = 8;

/// `size` bytes of a value. A `double` is two words, because it may be split; other floats are one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Word {
    pub value: Value,
    pub offset: u64,
    pub size: u64,
}

/// One lane of a `bool`, or the sign of one lane of an integer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Condition {
    pub value: Value,
    pub lane: u8,
}

/// A word that is one of two. `None` is zero.
pub struct Choice {
    pub condition: Condition,
    pub arms: [Option<Word>; 2],
}

impl Word {
    pub fn all_bits(self) -> u64 {
        u64::MAX >> (64 - 8 * self.size)
    }

    pub fn within(self, value: Value) -> Self {
        Self { value, ..self }
    }

    /// The lane that holds all of the word, and the word's offset in it.
    pub fn lane(self, f: &Function) -> Option<(u8, u64)> {
        let bytes = f.ty(self.value).element().bytes();
        let inside = self.offset % bytes;
        (inside + self.size <= bytes).then_some(((self.offset / bytes) as u8, inside))
    }

    pub fn constant(self, f: &Function) -> Option<u64> {
        let (lane, inside) = self.lane(f)?;
        let lane = match f.definition(self.value) {
            Some((Op::Construct, lanes)) => lanes[usize::from(lane)],
            _ => self.value,
        };
        Some(f.as_constant(lane)?.bits >> (8 * inside) & self.all_bits())
    }

    /// The earliest word that agrees with this one on the bits of `care`.
    pub fn origin(self, f: &Function, care: u64) -> Self {
        std::iter::successors(Some(self), |word| word.source(f, care)).last().unwrap_or(self)
    }

    fn source(self, f: &Function, care: u64) -> Option<Self> {
        let (op, args) = f.definition(self.value)?;
        let bytes = f.ty(self.value).element().bytes();
        let at = |value, offset| Some(Self { value, offset, ..self });
        match (op, args) {
            (Op::Bitcast, &[x]) => return at(x, self.offset),
            (&Op::Extract(lane), &[x]) => return at(x, u64::from(lane) * bytes + self.offset),
            _ => {}
        }
        let (lane, inside) = self.lane(f)?;
        let shifted = |x, by: i64| {
            let from = inside.checked_add_signed(by / 8).filter(|_| by % 8 == 0)?;
            at(x, self.offset - inside + from).filter(|_| from + self.size <= bytes)
        };
        let ones = |x| possible_ones(f, x, lane, MASK_DEPTH);
        match (op, args) {
            (Op::Construct, _) => at(args[usize::from(lane)], inside),
            _ if !f.ty(self.value).is_int() => None,
            (Op::Convert(conversion), &[x]) if f.ty(x).is_int() && !conversion.saturate => {
                let narrow = f.ty(x).element().bytes();
                at(x, u64::from(lane) * narrow + inside).filter(|_| inside + self.size <= narrow)
            }
            (Op::Int(IntOp::UShr | IntOp::SShr), &[x, by]) => shifted(x, f.as_int(by)?),
            (Op::Int(IntOp::Shl), &[x, by]) => shifted(x, f.as_int(by)?.checked_neg()?),
            (Op::Int(IntOp::And), &[x, y]) => either_way(x, y, |x, mask| {
                (self.within(mask).constant(f)? & care == care).then_some(self.within(x))
            }),
            (Op::Add | Op::Int(IntOp::WrappingAdd), &[x, y]) if ones(x) & ones(y) != 0 => None,
            (Op::Add | Op::Int(IntOp::WrappingAdd | IntOp::Or | IntOp::Xor), &[x, y]) => {
                either_way(x, y, |x, other| {
                    (ones(other) >> (8 * inside) & care == 0).then_some(self.within(x))
                })
            }
            _ => None,
        }
    }

    /// Reads a `Select`, or the same written with masks of whole lanes.
    pub fn choice(self, f: &Function) -> Option<Choice> {
        let choice = |(condition, inverted): (Condition, bool), mut arms: [Option<Value>; 2]| {
            arms.rotate_left(inverted.into());
            Some(Choice { condition, arms: arms.map(|arm| Some(self.within(arm?))) })
        };
        let (op, args) = f.definition(self.value)?;
        if let (Op::Select, &[value, x, y]) = (op, args) {
            let lane = if f.ty(value).is_vector() { self.lane(f)?.0 } else { 0 };
            return choice((Condition { value, lane }, false), [Some(x), Some(y)]);
        }
        let (lane, _) = self.lane(f)?;
        let masked = |value| {
            let (Op::Int(IntOp::And), &[x, y]) = f.definition(value)? else { return None };
            either_way(x, y, |x, mask| Some((x, whole_mask(f, mask, lane, MASK_DEPTH)?)))
        };
        match (op, args) {
            (Op::Int(IntOp::And), _) => {
                masked(self.value).and_then(|(x, m)| choice(m, [Some(x), None]))
            }
            (Op::Add | Op::Int(IntOp::Or | IntOp::Xor | IntOp::WrappingAdd), &[p, q]) => {
                either_way(p, q, |p, q| {
                    let (x, mask) = masked(p)?;
                    if let Some((y, other)) = masked(q).filter(|&(_, m)| m == (mask.0, !mask.1)) {
                        return choice(other, [Some(y), Some(x)]);
                    }
                    // `q ^ ((x ^ q) & mask)`
                    let (inner @ Op::Int(IntOp::Xor), &[a, b]) = f.definition(x)? else {
                        return None;
                    };
                    let x = either_way(a, b, |a, b| (b == q && inner == op).then_some(a))?;
                    choice(mask, [Some(x), Some(q)])
                })
            }
            _ => None,
        }
    }
}

fn either_way<T>(x: Value, y: Value, read: impl Fn(Value, Value) -> Option<T>) -> Option<T> {
    read(x, y).or_else(|| read(y, x))
}

/// The bits of one lane of `ty`.
pub fn lane_bits(ty: Type) -> u64 {
    u64::MAX >> (64 - ty.scalar().map_or(64, Scalar::bits))
}

/// The bits of a lane that are not known to be zero.
pub fn possible_ones(f: &Function, value: Value, lane: u8, depth: u32) -> u64 {
    if let Some(constant) = f.as_constant(value) {
        return constant.bits;
    }
    let of = |x| possible_ones(f, x, lane, depth - 1);
    let amount = |by| f.as_int(by).filter(|by| (0..64).contains(by));
    let ones = match f.definition(value).filter(|_| depth > 0) {
        Some((Op::Int(IntOp::And), &[x, y])) => of(x) & of(y),
        Some((Op::Int(IntOp::Or | IntOp::Xor) | Op::Select, &[.., x, y])) => of(x) | of(y),
        Some((Op::Int(IntOp::Shl), &[x, by])) => amount(by).map_or(u64::MAX, |by| of(x) << by),
        Some((Op::Int(IntOp::UShr), &[x, by])) => amount(by).map_or(u64::MAX, |by| of(x) >> by),
        Some((Op::Convert(conversion), &[x]))
            if f.ty(value).is_int() && !f.ty(x).is_float() && !conversion.from_signed =>
        {
            if conversion.saturate {
                u64::MAX
            } else {
                of(x)
            }
        }
        Some((Op::Construct, lanes)) => possible_ones(f, lanes[usize::from(lane)], 0, depth - 1),
        Some((&Op::Extract(lane), &[x])) => possible_ones(f, x, lane, depth - 1),
        _ => u64::MAX,
    };
    ones & lane_bits(f.ty(value))
}

/// The condition under which a lane is all ones and otherwise zero, and whether it is the reverse.
fn whole_mask(f: &Function, value: Value, lane: u8, depth: u32) -> Option<(Condition, bool)> {
    let depth = depth.checked_sub(1)?;
    let of = |x| whole_mask(f, x, if f.ty(x).is_vector() { lane } else { 0 }, depth);
    let inverse = |x| of(x).map(|(condition, inverted)| (condition, !inverted));
    let zero_or_one = |x| match f.definition(x)? {
        (Op::Convert(conversion), &[x]) if f.ty(x).is_bool() && !conversion.from_signed => Some(x),
        _ => None,
    };
    let ty = f.ty(value);
    let is = |x, constant| f.as_int(x) == Some(constant);
    match f.definition(value) {
        Some((Op::Int(IntOp::Not), &[x])) => inverse(x),
        Some((Op::Construct, lanes)) => of(lanes[usize::from(lane)]),
        Some((&Op::Extract(lane), &[x])) => whole_mask(f, x, lane, depth),
        _ if ty.is_bool() => Some((Condition { value, lane }, false)),
        Some((Op::Bitcast, &[x])) if f.ty(x).lanes() == ty.lanes() => of(x),
        Some((Op::Convert(conversion), &[x])) if conversion.from_signed && !conversion.saturate => {
            of(x).filter(|_| ty.is_int() && !f.ty(x).is_float())
        }
        Some((Op::Int(IntOp::Xor), &[x, y])) if is(y, -1) => inverse(x),
        Some((Op::Select, &[x, a, b])) if is(a, -1) && is(b, 0) => of(x),
        Some((Op::Select, &[x, a, b])) if is(a, 0) && is(b, -1) => inverse(x),
        Some((Op::Sub | Op::Int(IntOp::WrappingSub), &[a, x])) if is(a, 0) => of(zero_or_one(x)?),
        Some((Op::Int(IntOp::SShr), &[x, by])) if is(by, i64::from(ty.scalar()?.bits()) - 1) => {
            Some((Condition { value: x, lane }, false))
        }
        _ => None,
    }
}

/// The bytes of `value` from `offset`, a multiple of their count, as one `scalar`.
pub fn slice(b: &mut Builder, value: Value, offset: u64, scalar: Scalar) -> Value {
    let (lane, size) = (b.ty(value).element().bytes(), scalar.bytes());
    let lanes = offset / lane..(offset + size).div_ceil(lane);
    let lanes: Vec<Value> = lanes.map(|lane| b.extract(value, lane as u8)).collect();
    let covering = b.construct(&lanes);
    let pieces = b.bitcast(covering, Type::Number(scalar, (lane / size).max(1) as u8));
    b.extract(pieces, (offset % lane / size) as u8)
}
