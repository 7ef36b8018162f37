//! Removes loads whose value is already at hand, and stores that are overwritten unread.

mod place;
mod writes;

use kerngrad_ir::{Function, Inst, Op, Region, Value, ValueMap};
pub(crate) use writes::Writes;

use self::place::Place;

/// How many recent accesses are remembered. The limit keeps the pass linear.
const WINDOW: usize = 48;

pub(crate) fn forward(f: &mut Function) -> bool {
    let mut forwarder = Forwarder::default();
    forwarder.region(f, f.body, Vec::new());
    forwarder.changed
}

#[derive(Default)]
struct Forwarder {
    loaded: ValueMap,
    changed: bool,
}

/// What is known at one point of a region.
struct State {
    contents: Vec<(Place, Value)>,
    /// The stores that nothing may have read yet, with their positions in `kept`.
    unread: Vec<(Place, usize)>,
    kept: Vec<Option<Inst>>,
}

impl Forwarder {
    fn region(&mut self, f: &mut Function, region: Region, contents: Vec<(Place, Value)>) {
        let mut state = State { contents, unread: Vec::new(), kept: Vec::new() };
        for inst in std::mem::take(&mut f[region].insts) {
            self.loaded.apply(&mut f[inst].args);
            state.kept.push(Some(inst));
            match f[inst].op {
                Op::Load(access) if !access.volatile => self.load(f, inst, &mut state),
                Op::Store(access) if !access.volatile => self.store(f, inst, &mut state),
                ref op if op.is_pure() => {}
                _ => self.other(f, inst, &mut state),
            }
        }
        f[region].insts = state.kept.into_iter().flatten().collect();
        self.loaded.apply(&mut f[region].yields);
    }

    fn load(&mut self, f: &Function, inst: Inst, state: &mut State) {
        let result = f[inst].results[0];
        let place = Place::new(f, f[inst].args[0], f.ty(result));
        if let Some(&(_, value)) = state.contents.iter().find(|(known, _)| *known == place) {
            self.loaded.insert(result, value);
            self.changed = true;
            state.kept.pop();
        } else {
            state.unread.retain(|(stored, _)| !stored.may_overlap(f, &place));
            remember(&mut state.contents, (place, result));
        }
    }

    fn store(&mut self, f: &Function, inst: Inst, state: &mut State) {
        let value = f[inst].args[1];
        let place = Place::new(f, f[inst].args[0], f.ty(value));
        if let Some(at) = state.unread.iter().position(|(stored, _)| *stored == place) {
            state.kept[state.unread.remove(at).1] = None;
            self.changed = true;
        }
        state.contents.retain(|(known, _)| !known.may_overlap(f, &place));
        remember(&mut state.unread, (place.clone(), state.kept.len() - 1));
        remember(&mut state.contents, (place, value));
    }

    fn other(&mut self, f: &mut Function, inst: Inst, state: &mut State) {
        state.unread.clear();
        let before_branch = matches!(f[inst].op, Op::If).then(|| state.contents.clone());
        if !state.contents.is_empty() {
            let writes = Writes::inside(f, inst);
            state.contents.retain(|(known, _)| !writes.may_change(f, known.root));
        }
        for inner in f[inst].regions.clone() {
            self.region(f, inner, before_branch.as_ref().unwrap_or(&state.contents).clone());
        }
    }
}

fn remember<T>(recent: &mut Vec<T>, entry: T) {
    if recent.len() == WINDOW {
        recent.remove(0);
    }
    recent.push(entry);
}
