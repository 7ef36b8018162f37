//! Vector operations that the IR spells with `Construct`, `Extract` and `Select`.

use kerngrad_ir::{Builder, Constant, Op, Predicate, Value};

/// The vector of `lanes`, which is an existing one if they are just its lanes.
pub fn join(b: &mut Builder, lanes: &[Value]) -> Value {
    let ty = b.ty(lanes[0]).with_lanes(lanes.len() as u8);
    if let Some(constant) = b.f.as_constant(lanes[0])
        && lanes.iter().all(|&lane| lane == lanes[0])
    {
        return b.f.constant(Constant { ty, ..constant });
    }
    if let Some((Op::Extract(0), whole @ &[vector])) = b.f.definition(lanes[0])
        && b.ty(vector) == ty
        && (0..).zip(lanes).all(|(i, &lane)| b.f.definition(lane) == Some((&Op::Extract(i), whole)))
    {
        return vector;
    }
    b.construct(lanes)
}

/// `value` with `lanes` lanes, if it is a scalar; otherwise itself.
pub fn widen(b: &mut Builder, value: Value, lanes: u8) -> Value {
    if b.ty(value).is_vector() { value } else { join(b, &vec![value; lanes.into()]) }
}

/// `choices[index]`, lane by lane if `index` is a vector. An index out of range gives the last.
pub fn pick(b: &mut Builder, choices: &[Value], index: Value) -> Value {
    let (&last, others) = choices.split_last().expect("there is a choice");
    if let Some(constant) = b.f.as_constant(index) {
        return usize::try_from(constant.bits)
            .ok()
            .and_then(|i| choices.get(i).copied())
            .unwrap_or(last);
    }
    others.iter().enumerate().rfold(last, |rest, (position, &choice)| {
        let chosen = equals(b, index, position);
        b.select(chosen, choice, rest)
    })
}

/// `vector` with `value` in the lane `index`.
pub fn replace(b: &mut Builder, vector: Value, value: Value, index: Value) -> Value {
    let known = b.f.as_constant(index).map(|constant| constant.bits);
    let mut lanes = b.lanes(vector);
    for (position, lane) in lanes.iter_mut().enumerate() {
        if known.is_none() {
            let chosen = equals(b, index, position);
            *lane = b.select(chosen, value, *lane);
        } else if known == Some(position as u64) {
            *lane = value;
        }
    }
    join(b, &lanes)
}

fn equals(b: &mut Builder, index: Value, position: usize) -> Value {
    let position = b.int(b.ty(index), position as i64);
    b.compare(Predicate::Eq, index, position)
}
