//! Gives the operations that move a float's bits a twin that moves the float.

use kerngrad_ir::{
    Access, Builder, Collective, Constant, Def, Function, Inst, IntOp, Location, MathFn, Nesting,
    Op, Predicate, Region, Scalar, Type, Value,
};
use rustc_hash::FxHashMap;

use super::words::{Choice, Word, slice};
use crate::prepare::Activity;
use crate::prepare::affine::distance;

/// Bounds the recursion. A longer chain ends in a bit cast, which the next round starts from.
const MAX_DEPTH: u32 = 100;

/// Replaces the suspect bit casts to floats. Returns whether any could be.
pub fn replace_casts(f: &mut Function, suspects: &Activity) -> bool {
    let casts = f.walk(f.body).into_iter().filter(|&inst| f[inst].op == Op::Bitcast);
    let casts: Vec<Inst> = casts
        .filter(|&inst| f.ty(f[inst].results[0]).is_float())
        .filter(|&inst| suspects.is_active(f[inst].results[0]))
        .collect();
    if casts.is_empty() {
        return false;
    }
    let (nesting, location) = (Nesting::of(f), f.location);
    let (known, added) = Default::default();
    let mut twins = Twins { f, suspects, nesting, location, known, added, depth: 0 };
    let lanes: FxHashMap<Inst, Vec<Value>> =
        casts.into_iter().filter_map(|cast| Some((cast, twins.of_cast(cast)?))).collect();
    twins.place_added();
    f.rewrite(|b, inst| Some(vec![b.construct(lanes.get(&inst)?)]))
}

/// Where twins go: right after the definition of what they are made from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Anchor {
    Start(Region),
    After(Inst),
}

struct Twins<'a> {
    f: &'a mut Function,
    suspects: &'a Activity,
    nesting: Nesting,
    location: Location,
    known: FxHashMap<Vec<Word>, Value>,
    /// New instructions wait in regions of their own.
    added: FxHashMap<Anchor, Region>,
    depth: u32,
}

impl Twins<'_> {
    fn of_cast(&mut self, cast: Inst) -> Option<Vec<Value>> {
        self.location = self.f[cast].location;
        let (value, ty) = (self.f[cast].args[0], self.f.ty(self.f[cast].results[0]));
        let (bytes, size) = (ty.element().bytes(), ty.element().bytes().min(4));
        let words: Vec<Word> = (0..ty.bytes())
            .step_by(size as usize)
            .map(|offset| Word { value, offset, size })
            .collect();
        let lanes = words.chunks((bytes / size) as usize);
        let progress = lanes.clone().any(|lane| self.find(&self.origins(lane)).is_some());
        progress.then(|| lanes.map(|lane| self.float(lane)).collect())
    }

    fn origins(&self, words: &[Word]) -> Vec<Word> {
        words.iter().map(|word| word.origin(self.f, word.all_bits())).collect()
    }

    /// The float with these bits, if need be by a bit cast.
    fn float(&mut self, words: &[Word]) -> Value {
        let words = self.origins(words);
        self.find(&words).unwrap_or_else(|| self.cast(&words))
    }

    fn find(&mut self, words: &[Word]) -> Option<Value> {
        if let Some(&twin) = self.known.get(words) {
            return Some(twin);
        }
        if self.depth == MAX_DEPTH {
            return None;
        }
        self.depth += 1;
        let twin = self.constant(words).or_else(|| self.lane(words)).or_else(|| self.derive(words));
        self.depth -= 1;
        self.known.insert(words.to_vec(), twin?);
        twin
    }

    fn derive(&mut self, words: &[Word]) -> Option<Value> {
        if !words.iter().any(|word| self.suspects.is_varied(word.value)) {
            return None;
        }
        (self.chosen(words).or_else(|| self.carried(words)))
            .or_else(|| self.moved(words))
            .or_else(|| self.signed(words))
    }

    fn constant(&mut self, words: &[Word]) -> Option<Value> {
        let mut from_top = words.iter().rev();
        let bits = from_top.try_fold(0, |bits, word| Some(bits << 32 | word.constant(self.f)?))?;
        Some(self.f.constant(Constant { ty: float_type(words), bits }))
    }

    /// A float that is there already.
    fn lane(&mut self, words: &[Word]) -> Option<Value> {
        let Word { value, offset, .. } = words[0];
        let ty = float_type(words);
        let whole = words
            .iter()
            .zip([offset, offset + 4])
            .all(|(word, offset)| word.value == value && word.offset == offset);
        (whole && self.f.ty(value).element() == ty && offset % ty.bytes() == 0)
            .then(|| self.after(words).extract(value, (offset / ty.bytes()) as u8))
    }

    fn chosen(&mut self, words: &[Word]) -> Option<Value> {
        let choices: Vec<Choice> =
            words.iter().map(|word| word.choice(self.f)).collect::<Option<_>>()?;
        let condition = common(choices.iter().map(|choice| Some(choice.condition)))?;
        let zero =
            Word { value: self.f.constant(Constant::int(Type::I64, 0)), offset: 0, ..words[0] };
        let [then, otherwise] = [0, 1].map(|arm| {
            let words: Vec<Word> =
                choices.iter().map(|choice| choice.arms[arm].unwrap_or(zero)).collect();
            self.float(&words)
        });
        let b = &mut self.after(words);
        let mut holds = b.extract(condition.value, condition.lane);
        if b.ty(holds).is_int() {
            let zero = b.zero(b.ty(holds));
            holds = b.compare(Predicate::Lt, holds, zero);
        }
        Some(b.select(holds, then, otherwise))
    }

    /// The parameter or result of a loop.
    fn carried(&mut self, words: &[Word]) -> Option<Value> {
        let (inst, is_result) = common(words.iter().map(|word| match self.f[word.value].def {
            Def::Param(body) => Some((self.nesting.owner(body)?, false)),
            Def::Result(inst) => self.f[inst].op.is_loop().then_some((inst, true)),
            _ => None,
        }))?;
        let all = self.f.carried(inst);
        let find = |word: &Word| all.iter().find(|c| [c.param, c.result].contains(&word.value));
        let old: Vec<_> = words.iter().map(find).collect::<Option<_>>()?;
        let undefined = self.f.undefined(float_type(words));
        let (slot, twin) = (self.f[inst].args.len(), self.f.add_carried(inst, undefined));
        self.known.insert(moved_to(words, old.iter().map(|old| old.param)), twin.param);
        self.known.insert(moved_to(words, old.iter().map(|old| old.result)), twin.result);
        self.f[inst].args[slot] = self.float(&moved_to(words, old.iter().map(|old| old.initial)));
        let next = self.float(&moved_to(words, old.iter().map(|old| old.next)));
        self.f.set_next(inst, twin.param, next);
        Some(if is_result { twin.result } else { twin.param })
    }

    /// The result of a branch, a shuffle or a load.
    fn moved(&mut self, words: &[Word]) -> Option<Value> {
        let insts: Vec<Inst> =
            words.iter().map(|word| self.f.producer(word.value)).collect::<Option<_>>()?;
        common(insts.iter().map(|&inst| Some(self.nesting.parent(inst))))?;
        match self.f[insts[0]].op {
            Op::If => Some(self.branched(words, common(insts.into_iter().map(Some))?)),
            Op::Load(access) => self.loaded(words, &insts, access),
            Op::Collective(
                scope,
                kind @ (Collective::Broadcast | Collective::Shuffle | Collective::ShuffleXor),
            ) => {
                let (_, member) = common(
                    insts.iter().map(|&inst| Some((&self.f[inst].op, *self.f[inst].args.get(1)?))),
                )?;
                let sent =
                    self.float(&moved_to(words, insts.iter().map(|&inst| self.f[inst].args[0])));
                Some(self.after(words).collective(scope, kind, &[sent, member]))
            }
            _ => None,
        }
    }

    fn branched(&mut self, words: &[Word], inst: Inst) -> Value {
        let arms = [0, 1].map(|arm| {
            let arm = self.f[inst].regions[arm];
            let handed = self.f[inst].results.iter().zip(&self.f[arm].yields);
            let yields: FxHashMap<Value, Value> = handed.map(|(&to, &from)| (to, from)).collect();
            (arm, self.float(&moved_to(words, words.iter().map(|word| yields[&word.value]))))
        });
        for (arm, twin) in arms {
            self.f[arm].yields.push(twin);
        }
        self.f.add_result(inst, float_type(words))
    }

    fn loaded(&mut self, words: &[Word], loads: &[Inst], access: Access) -> Option<Value> {
        let f = &*self.f;
        let (pointer, offset) = (f[loads[0]].args[0], words[0].offset);
        if let (&[low, high], [_, top]) = (loads, words) {
            let insts = &f[self.nesting.parent(low)].insts;
            let [a, b] = [low, high].map(|load| insts.iter().position(|&inst| inst == load));
            let between = f.walk_from(&insts[a.min(b)?..a.max(b)?]);
            let adjacent = matches!(f[high].op, Op::Load(_))
                && distance(f, pointer, f[high].args[0])?
                    == (offset + 4) as i64 - top.offset as i64;
            if !adjacent || between.iter().any(|&inst| f[inst].op.effects().writes) {
                return None;
            }
        }
        // Memory that is read as floats of another size would need two shadows.
        if words.iter().any(|word| f.ty(word.value).is_float()) {
            return None;
        }
        let ty = float_type(words);
        let align = 1 << (access.align | offset | ty.bytes()).trailing_zeros();
        let b = &mut self.after(words);
        let place = b.offset_bytes(pointer, offset as i64);
        Some(b.value(Op::Load(Access { align, ..access }), &[place], ty))
    }

    /// A float of which only the sign was changed.
    fn signed(&mut self, words: &[Word]) -> Option<Value> {
        let (&top, rest) = words.split_last()?;
        let magnitude = top.all_bits() >> 1;
        let unsigned = top.origin(self.f, magnitude);
        if unsigned == top {
            return None;
        }
        let original = self.float(&[rest, &[unsigned]].concat());
        let direct = self.f.definition(top.value).and_then(|(op, args)| {
            let &[x, mask] = args else { return None };
            let is_direct = top.within(x).origin(self.f, top.all_bits()) == unsigned;
            Some((op.clone(), top.within(mask).constant(self.f).filter(|_| is_direct)?))
        });
        Some(match direct {
            Some((Op::Int(IntOp::Xor), _)) => self.after(words).neg(original),
            Some((Op::Int(IntOp::And), _)) => self.after(words).math(MathFn::Fabs, &[original]),
            _ => {
                let sign = self.cast(words);
                self.after(words).math(MathFn::Copysign, &[original, sign])
            }
        })
    }

    fn cast(&mut self, words: &[Word]) -> Value {
        let b = &mut self.after(words);
        let int = if words[0].size == 2 { Scalar::I16 } else { Scalar::I32 };
        let parts: Vec<Value> =
            words.iter().map(|word| slice(b, word.value, word.offset, int)).collect();
        let bits = b.construct(&parts);
        b.bitcast(bits, float_type(words))
    }

    /// A builder for the place after the last of the words is defined.
    fn after(&mut self, words: &[Word]) -> Builder<'_> {
        let anchors = words.iter().map(|word| match self.f[word.value].def {
            Def::Result(inst) => (Anchor::After(inst), Some(inst)),
            Def::Param(region) => (Anchor::Start(region), self.nesting.owner(region)),
            _ => (Anchor::Start(self.f.body), None),
        });
        let last = anchors.max_by_key(|(_, inst)| inst.map(|inst| self.nesting.position(inst)));
        let (anchor, _) = last.expect("a float has a word");
        let region = *self.added.entry(anchor).or_insert_with(|| self.f.add_region());
        Builder { f: self.f, region, location: self.location }
    }

    fn place_added(self) {
        let inner =
            self.f.walk(self.f.body).into_iter().flat_map(|inst| self.f[inst].regions.clone());
        for region in inner.chain([self.f.body]).collect::<Vec<_>>() {
            let added =
                |anchor| self.added.get(&anchor).into_iter().flat_map(|&new| &self.f[new].insts);
            let mut insts: Vec<Inst> = added(Anchor::Start(region)).copied().collect();
            for &inst in &self.f[region].insts {
                insts.push(inst);
                insts.extend(added(Anchor::After(inst)));
            }
            self.f[region].insts = insts;
        }
    }
}

fn float_type(words: &[Word]) -> Type {
    match words {
        [Word { size: 2, .. }] => Type::F16,
        [_] => Type::F32,
        _ => Type::F64,
    }
}

fn moved_to(words: &[Word], values: impl Iterator<Item = Value>) -> Vec<Word> {
    words.iter().zip(values).map(|(word, value)| word.within(value)).collect()
}

/// What all of the words agree on.
fn common<T: PartialEq>(mut items: impl Iterator<Item = Option<T>>) -> Option<T> {
    let first = items.next()?;
    items.all(|item| item == first).then_some(first)?
}
