//! Each input of a plain function gets a *handle*: a float parameter that changes no value, and has
//! slope one on that input. Whether it is a lane, a field or an element, derivatives are then by floats.

use kerngrad_ir::*;

use super::add_value;
use crate::custom::places::{Slot, declared_floats, is_as_declared, slot};
use crate::custom::signature::{is_buffer, layout};
use crate::custom::subject::Subject;
use crate::edit::replace_from_the_start;
use crate::memory::touches;

const MAX_INPUTS: usize = 1024;

/// The floats of a parameter; of a pointer, those of each element up to the last that is read.
pub fn inputs_in(subject: &Subject, param: usize) -> Result<Vec<Slot>, Diagnostic> {
    let f = &subject.f;
    let (root, size) = (f.param_values()[param], layout(f, param).size().max(1) as i64);
    let floats = declared_floats(f, param);
    let mut elements = 1;
    for touch in touches(f).iter().filter(|touch| touch.root == root && !touch.writes) {
        let fits = |&slot: &Slot| is_as_declared(f, slot);
        let end = slot(f, touch.inst).filter(fits).map(|it| it.offset + it.ty.bytes() as i64);
        let count = end.map(|end| (end + size - 1) / size);
        let Some(count) = count.filter(|&count| count as usize * floats.len() <= MAX_INPUTS) else {
            let message =
                format!("`{}` is not read as a short, fixed list of floats", f.params[param].name);
            return Err(Diagnostic::new(f[touch.inst].location, message)
                .with_help("leave it out of `wrt`, or ask for forward or reverse mode"));
        };
        elements = count.max(elements);
    }
    let nth =
        |nth: i64| floats.iter().map(move |it| Slot { offset: it.offset + nth * size, ..*it });
    Ok((0..elements).flat_map(nth).collect())
}

pub fn add_handles(f: &mut Function, inputs: &[Slot]) {
    let own = f.params.len();
    let handles: Vec<Value> = inputs.iter().map(|slot| add_value(f, "handle", slot.ty)).collect();
    let handled = |b: &mut Builder, value: Value, place: Slot| {
        let lanes = place.lanes().zip(b.lanes(value)).map(|(place, lane)| {
            let (input, one) = (inputs.iter().position(|&it| it == place)?, b.float(place.ty, 1.0));
            Some(b.value(Op::Slope(None), &[lane, handles[input], one], place.ty))
        });
        let lanes: Vec<Value> = lanes.collect::<Option<_>>()?;
        Some(b.construct(&lanes))
    };
    f.rewrite(|b, inst| {
        let place =
            slot(b.f, inst).filter(|it| inputs.contains(&Slot { ty: it.ty.element(), ..*it }))?;
        let load = b.copy(inst, &mut ValueMap::default());
        Some(vec![handled(b, b.f[load].results[0], place)?])
    });
    for param in (0..own).filter(|&param| inputs.iter().any(|slot| slot.param == param)) {
        if is_buffer(f, param) {
            continue;
        }
        let value = f.param_values()[param];
        replace_from_the_start(f, |b, replacements| {
            let place = Slot { param, offset: 0, ty: b.ty(value) };
            replacements.insert(value, handled(b, value, place).unwrap_or(value));
        });
    }
}
