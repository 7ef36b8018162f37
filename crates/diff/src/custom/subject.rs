//! A function seen as a map to a fixed list of floats: those that it returns, and then those that it
//! stores through its pointers.

use kerngrad_ir::*;

use super::places::{Slot, declared_floats, fix_places, is_as_declared, slot};
use super::signature::{declared, layout};
use crate::edit::insert;
use crate::memory::{Touch, drop_printing, outlives, redirect, touches};

const MAX_OUTPUTS: usize = 256;

pub struct Subject {
    pub f: Function,
    /// The floats that it stores, in order of parameter and offset.
    pub stored: Vec<Slot>,
    /// The pointer parameters that it stores through.
    pub written: Vec<usize>,
}

impl Subject {
    /// Takes a flattened function.
    pub fn of(mut f: Function) -> Result<Self, Diagnostic> {
        fix_places(&mut f, |touch| touch.writes);
        refuse_cooperation(&f)?;
        let (mut stored, mut written) = (Vec::new(), Vec::new());
        if f.origin.returns_in_param {
            written.push(0);
            stored.extend(declared_floats(&f, 0));
        }
        let touches = touches(&f);
        for touch in touches.iter().filter(|touch| touch.writes && outlives(&f, touch.root)) {
            let is_plain = matches!(f[touch.inst].op, Op::Store(_));
            let slot = slot(&f, touch.inst).filter(|&slot| is_plain && is_as_declared(&f, slot));
            let slot = slot
                .filter(|slot| slot.param < declared(&f).end)
                .ok_or_else(|| unfixed(&f, touch))?;
            written.push(slot.param);
            stored.extend(slot.lanes().filter(|lane| lane.ty.is_float()));
        }
        let is_written = |root| f.param_index(root).is_some_and(|param| written.contains(&param));
        if let Some(touch) =
            (touches.iter()).find(|touch| is_written(touch.root) && slot(&f, touch.inst).is_none())
        {
            return Err(unfixed(&f, touch));
        }
        stored.sort_unstable();
        stored.dedup();
        written.sort_unstable();
        written.dedup();
        if stored.len() > MAX_OUTPUTS {
            let message = format!("`{}` gives over {MAX_OUTPUTS} floats", f.source_name());
            return Err(Diagnostic::new(f.location, message).with_help("split the function"));
        }
        Ok(Self { f, stored, written })
    }

    /// The type of each output.
    pub fn outputs(&self) -> Vec<Type> {
        let types = self.f[self.f.body].yields.iter().map(|&value| self.f.ty(value));
        let lanes = types.flat_map(|ty| vec![ty.element(); ty.lanes().into()]);
        lanes.filter(|ty| ty.is_float()).chain(self.stored.iter().map(|slot| slot.ty)).collect()
    }

    /// The position among the outputs of a float that is stored.
    pub fn output_of(&self, slot: Slot) -> Option<usize> {
        let position = self.stored.iter().position(|&other| other == slot)?;
        Some(self.outputs().len() - self.stored.len() + position)
    }

    pub fn stored_in(&self, param: usize) -> impl Iterator<Item = Slot> {
        self.stored.iter().copied().filter(move |slot| slot.param == param)
    }

    /// The fixed places that it loads from a parameter, lane by lane.
    pub fn loaded_from(&self, param: usize) -> Vec<Slot> {
        let loads = touches(&self.f).into_iter().filter(|touch| !touch.writes);
        let slots = loads.filter_map(|touch| slot(&self.f, touch.inst));
        let mut slots: Vec<Slot> =
            slots.filter(|slot| slot.param == param).flat_map(Slot::lanes).collect();
        slots.sort_unstable();
        slots.dedup();
        slots
    }

    /// Makes `g` work on a private copy in place of its parameter `index`, which stands for the
    /// function's `param`. The copy starts as zeros or, if `is_kept`, with what the function loads.
    pub fn copy_in(&self, g: &mut Function, index: usize, param: usize, is_kept: bool) -> Value {
        let (element, original) = (layout(&self.f, param), g.param_values()[index]);
        let own = touches(&self.f).into_iter().filter_map(|touch| slot(&self.f, touch.inst));
        let ends =
            own.filter(|slot| slot.param == param).map(|it| it.offset as u64 + it.ty.bytes());
        let count = ends.max().unwrap_or(1).div_ceil(element.size().max(1));
        let copy = stand_in(g, index, Layout::array(element, count));
        insert(g, g.body, 0, g.location, |b| {
            let loaded = self.loaded_from(param);
            for slot in self.stored_in(param).chain(loaded.iter().copied()) {
                let is_copied = is_kept && loaded.contains(&slot);
                let value = if is_copied { slot.load(b, original) } else { b.zero(slot.ty) };
                slot.store(b, copy, value);
            }
        });
        copy
    }

    /// A function of the same parameters that returns the outputs, and stores nothing.
    pub fn returning_outputs(&self) -> Function {
        let mut g = self.f.clone();
        let copies: Vec<Value> =
            self.written.iter().map(|&param| self.copy_in(&mut g, param, param, true)).collect();
        let body = g.body;
        let b = &mut Builder::new(&mut g, body);
        let mut outputs = float_lanes(b, &b.f[body].yields.clone());
        for (&param, copy) in self.written.iter().zip(copies) {
            outputs.extend(self.stored_in(param).map(|slot| slot.load(b, copy)));
        }
        g[body].yields = outputs;
        drop_printing(&mut g);
        kerngrad_opt::simplify(&mut g);
        g
    }
}

/// Sends the accesses through a parameter to a new private variable.
pub fn stand_in(f: &mut Function, index: usize, layout: Layout) -> Value {
    let (name, param) = (f.params[index].name.clone(), f.param_values()[index]);
    let variable = f.add_variable(&name, Space::Private, Variable::new(layout));
    redirect(f, param, variable);
    variable
}

pub fn float_lanes(b: &mut Builder, values: &[Value]) -> Vec<Value> {
    let floats: Vec<Value> = values.iter().copied().filter(|&it| b.ty(it).is_float()).collect();
    floats.into_iter().flat_map(|value| b.lanes(value)).collect()
}

fn unfixed(f: &Function, touch: &Touch) -> Diagnostic {
    let message = format!("the results of `{}` are not a fixed list of floats", f.source_name());
    Diagnostic::new(f[touch.inst].location, message).with_help(
        "let it return its results, or store them plainly at constant indices of its pointers",
    )
}

pub fn refuse_cooperation(f: &Function) -> Result<(), Diagnostic> {
    let found = f.walk(f.body).into_iter().find(|&inst| f[inst].op.effects().convergent);
    found.map_or(Ok(()), |inst| {
        let message = format!("`{}` must not involve other work-items here", f.source_name());
        Err(Diagnostic::new(f[inst].location, message)
            .with_help("move barriers and collectives into its caller"))
    })
}
