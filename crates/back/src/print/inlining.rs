//! Which values are written where they are used, with no variable of their own.

use kerngrad_ir::{Function, Inst, Op, Region, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// A longer chain of offsets is cut by a variable, or its text would grow at every use.
const LONGEST_ADDRESS: usize = 6;

#[derive(Clone, Copy)]
enum Use {
    /// Evaluated once in this region, with this many effects between there and the region's end.
    Once {
        region: Region,
        effects_after: usize,
    },
    Repeated,
}

#[derive(Default)]
pub struct Inlining {
    uses: FxHashMap<Value, Use>,
    nested: FxHashSet<Value>,
    /// Values that are yielded to a variable of their own name, and so need no other.
    namesakes: FxHashSet<Value>,
    /// The carried parameters and the results of loops, with the regions that define them.
    carried: FxHashMap<Value, Region>,
    /// For an offset, the length of the longest chain of nested offsets that starts at it.
    chains: FxHashMap<Value, usize>,
}

impl Inlining {
    pub fn of(f: &Function) -> Self {
        let mut inlining = Self::default();
        inlining.visit(f, f.body, &f[f.body].yields);
        inlining
    }

    pub fn is_nested(&self, value: Value) -> bool {
        self.nested.contains(&value)
    }

    pub fn is_used(&self, value: Value) -> bool {
        self.uses.contains_key(&value)
    }

    /// Whether `value` is in a loop's variable that its one user may overwrite.
    pub fn is_handed_on(&self, value: Value) -> bool {
        let once = |home| matches!(self.uses.get(&value), Some(&Use::Once { region, .. }) if region == home);
        self.carried.get(&value).copied().is_some_and(once)
    }

    fn note(&mut self, value: Value, place: Use) {
        self.uses.entry(value).and_modify(|uses| *uses = Use::Repeated).or_insert(place);
    }

    /// Goes backwards, so that each value's uses are known at its definition. Returns whether the
    /// region has effects.
    fn visit(&mut self, f: &Function, region: Region, yields: &[Value]) -> bool {
        let mut effects_after = 0;
        yields.iter().for_each(|&value| self.note(value, Use::Once { region, effects_after }));
        for &inst in f[region].insts.iter().rev() {
            let effects = f[inst].op.effects();
            let mut has_effects = effects.writes || effects.observable || effects.convergent;
            for &inner in &f[inst].regions {
                self.note_namesakes(f, inst, inner);
                let skipped = usize::from(f[inst].op == Op::Loop && ends_in_exit_test(f, inner));
                has_effects |= self.visit(f, inner, &f[inner].yields[skipped..]);
            }
            if f[inst].op.is_loop() {
                for carried in f.carried(inst) {
                    self.carried
                        .extend([(carried.param, f[inst].regions[0]), (carried.result, region)]);
                }
            }
            effects_after += usize::from(has_effects);
            let nested = if has_effects { None } else { self.nest(f, inst, region, effects_after) };
            self.note_operands(f, inst, nested.unwrap_or(Use::Once { region, effects_after }));
        }
        effects_after > 0
    }

    fn note_namesakes(&mut self, f: &Function, inst: Inst, inner: Region) {
        for variables in [&f[inst].results, &f[inner].params] {
            let pairs = f[inner].yields.iter().rev().zip(variables.iter().rev());
            let namesakes = pairs.filter(|&(&value, &variable)| f[value].name == f[variable].name);
            self.namesakes.extend(namesakes.map(|(&value, _)| value));
        }
    }

    /// Nests the result of `inst` if it can be, and returns where it is then evaluated.
    fn nest(&mut self, f: &Function, inst: Inst, home: Region, effects: usize) -> Option<Use> {
        let (op, &[result]) = (&f[inst].op, &f[inst].results[..]) else { return None };
        if op.has_regions() || (f[result].name.is_some() && !self.namesakes.contains(&result)) {
            return None;
        }
        if let Op::Offset { .. } = op {
            let length = self.chains.get(&result).map_or(1, |length| length + 1);
            if length > LONGEST_ADDRESS {
                return None;
            }
            let longest = self.chains.entry(f[inst].args[0]).or_default();
            *longest = length.max(*longest);
        }
        let place = match *self.uses.get(&result)? {
            place @ Use::Once { region, effects_after }
                if region == home && (!op.effects().reads || effects_after == effects) =>
            {
                place
            }
            _ if matches!(op, Op::Offset { .. } | Op::Extract(_)) => Use::Repeated,
            _ => return None,
        };
        self.nested.insert(result);
        Some(place)
    }

    fn note_operands(&mut self, f: &Function, inst: Inst, place: Use) {
        let args = &f[inst].args;
        let is_splat = f[inst].op == Op::Construct && args.iter().all(|&arg| arg == args[0]);
        for (index, &arg) in args.iter().enumerate().take(if is_splat { 1 } else { args.len() }) {
            let repeated = match f[inst].op {
                Op::For(counting) => index == usize::from(!counting.descending) || index == 2,
                Op::Extract(_) | Op::Image(_) => true,
                _ => false,
            };
            self.note(arg, if repeated { Use::Repeated } else { place });
        }
    }
}

/// Whether the body of a `Loop` ends in a branch on the very condition that repeats it.
fn ends_in_exit_test(f: &Function, body: Region) -> bool {
    let is_test = |&inst: &Inst| f[inst].op == Op::If && f[inst].args[0] == f[body].yields[0];
    f[body].insts.last().is_some_and(is_test)
}
