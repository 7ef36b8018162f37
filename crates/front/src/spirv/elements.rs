//! What a buffer holds, where there is no debug information to say.
//!
//! LLVM's pointers have no pointee, so a producer guesses one for SPIR-V, or writes `i8`. The
//! parameter is therefore followed through the module to see as what its memory is used. Floats win
//! over integers, since a buffer of integers is left out of a derivative without a word.

use std::sync::Arc;

use kerngrad_ir::{self as ir, Field, Layout, Scalar, StructLayout};
use rspirv::grammar::OPENCL_STD_100_INSTRUCTION_TABLE;
use rspirv::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Id;
use super::binary::Instruction;
use super::module::Module;
use super::types::Type;

/// A pointer that takes more places than this is taken to walk.
const MAX_PLACES: usize = 4;
const MAX_STRUCT_BYTES: u64 = 1 << 16;

/// Where in its buffer a pointer is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    At(u64),
    /// At the start of some element.
    Element,
    Anywhere,
}

impl Place {
    fn starts_element(self) -> bool {
        matches!(self, Self::At(0) | Self::Element)
    }
}

pub struct Uses<'m> {
    module: &'m Module<'m>,
    /// The instructions that may have each id as an operand.
    users: FxHashMap<Id, Vec<&'m Instruction<'m>>>,
    /// The results of the loads from each variable.
    reloads: FxHashMap<Id, Vec<Id>>,
}

/// What has been seen of one buffer.
#[derive(Default)]
struct Evidence {
    /// The types that whole elements are taken to have.
    views: Vec<Layout>,
    accesses: Vec<(Place, ir::Type)>,
    /// Whether an integer at a constant offset ends up as the bits of a float.
    hides_floats: bool,
}

impl<'m> Uses<'m> {
    pub fn of(module: &'m Module<'m>) -> Self {
        let mut uses = Self { module, users: FxHashMap::default(), reloads: FxHashMap::default() };
        for inst in module.functions.iter().flat_map(|f| f.body) {
            for &operand in inst.operands {
                uses.users.entry(operand).or_default().push(inst);
            }
            if let (Op::Load, &[pointer, ..]) = (inst.op, inst.operands) {
                uses.reloads.entry(module.without_casts(pointer)).or_default().push(inst.id);
            }
        }
        uses
    }

    pub fn element(&self, param: Id) -> Layout {
        let mut evidence = Evidence::default();
        evidence.views.extend(self.view(param));
        let mut seen: FxHashMap<Id, FxHashSet<Place>> = FxHashMap::default();
        let mut pending = vec![(param, Place::At(0))];
        while let Some((pointer, place)) = pending.pop() {
            let places = seen.entry(pointer).or_default();
            let place = if places.len() < MAX_PLACES { place } else { Place::Anywhere };
            if places.insert(place) {
                for user in self.users.get(&pointer).into_iter().flatten() {
                    pending.extend(self.follow(user, pointer, place, &mut evidence));
                }
            }
        }
        evidence.verdict(self.module.alignment(param))
    }

    /// What `pointer` is declared to point among, unless that is bytes.
    fn view(&self, pointer: Id) -> Option<Layout> {
        let mut pointee = self.module.pointee(pointer).ok()?;
        while let Type::Array(element, _) = &pointee {
            pointee = (**element).clone();
        }
        Some(pointee.layout()).filter(|layout| layout.size() > 1)
    }

    /// Notes what `inst` does with `pointer`, and gives the pointers that come of it.
    fn follow(
        &self,
        inst: &Instruction,
        pointer: Id,
        place: Place,
        evidence: &mut Evidence,
    ) -> Vec<(Id, Place)> {
        let module = self.module;
        let same = |ids: &[Id]| ids.iter().map(|&id| (id, place)).collect();
        let mut access = |place: Place| {
            if let Ok(Type::Number(ty)) = module.pointee(pointer) {
                evidence.accesses.push((place, ty));
            }
            evidence.views.extend(self.view(pointer).filter(|_| place.starts_element()));
        };
        match (inst.op, inst.operands) {
            (Op::Bitcast | Op::CopyObject | Op::Phi | Op::Select, _)
            | (Op::PtrCastToGeneric | Op::GenericCastToPtr, _) => return same(&[inst.id]),
            (Op::FunctionCall, &[callee, ref args @ ..])
                if let Some(f) = module.function(callee) =>
            {
                let passed = f.params.iter().zip(args).filter(|&(_, &arg)| arg == pointer);
                return passed.map(|(param, _)| (param.id, place)).collect();
            }
            (Op::Store, &[variable, value, ..]) if value == pointer => {
                let reloads = self.reloads.get(&module.without_casts(variable));
                return same(reloads.map_or(&[], Vec::as_slice));
            }
            (Op::PtrAccessChain | Op::InBoundsPtrAccessChain, &[base, ref indices @ ..])
            | (Op::AccessChain | Op::InBoundsAccessChain, &[base, ref indices @ ..])
                if base == pointer =>
            {
                let view = self.view(pointer).filter(|_| place.starts_element());
                let next = self.step(inst, indices, place, view.is_some());
                evidence.views.extend(view);
                return vec![(inst.id, next)];
            }
            (Op::ExtInst, &[_, function, ref args @ ..]) => {
                let rule = OPENCL_STD_100_INSTRUCTION_TABLE.lookup_opcode(function);
                // The last operand of a vector load is a count, which may look like an id.
                let values =
                    if rule.is_some_and(|rule| rule.opname.starts_with("vload")) { 2 } else { 3 };
                if args.iter().take(values).any(|&arg| arg == pointer) {
                    access(Place::Element);
                }
            }
            (Op::GroupAsyncCopy, _) => access(Place::Element),
            // Clang 22 leaves some atomics as calls, which take pointers to bytes.
            (Op::FunctionCall, _) => {
                let ty = self.atomic_float(inst).or(self.number(inst.id));
                evidence.accesses.extend(ty.map(|ty| (Place::Element, ty)));
            }
            (Op::CopyMemory | Op::CopyMemorySized, &[to, from, ..])
                if [to, from].contains(&pointer) =>
            {
                let views = [to, from].map(|side| self.view(module.without_casts(side)));
                evidence
                    .views
                    .extend(views.into_iter().flatten().filter(|_| place.starts_element()));
            }
            (Op::Load | Op::Store, &[first, ..]) if first == pointer => {
                access(place);
                evidence.hides_floats |=
                    matches!(place, Place::At(_)) && self.becomes_float(inst.id);
            }
            (op, &[first, ..]) if first == pointer && format!("{op:?}").starts_with("Atomic") => {
                access(place);
                evidence.accesses.extend(self.atomic_float(inst).map(|ty| (place, ty)));
            }
            _ => {}
        }
        Vec::new()
    }

    fn number(&self, id: Id) -> Option<ir::Type> {
        self.module.type_of(id).and_then(|ty| ty.number()).ok()
    }

    /// The float whose bits an integer atomic takes or gives.
    fn atomic_float(&self, atomic: &Instruction) -> Option<ir::Type> {
        let is_float = |id| self.number(id).is_some_and(ir::Type::is_float);
        let takes = atomic.operands.iter().any(|&id| is_float(self.module.without_casts(id)));
        let float = Scalar::float_of(self.number(atomic.id)?.scalar()?.bits())?;
        (takes || self.becomes_float(atomic.id)).then_some(float.into())
    }

    fn becomes_float(&self, integer: Id) -> bool {
        let number = |id| self.number(id);
        let (mut seen, mut pending) = (FxHashSet::default(), vec![integer]);
        while let Some(id) = pending.pop() {
            if !number(id).is_some_and(ir::Type::is_int) || !seen.insert(id) {
                continue;
            }
            for user in self.users.get(&id).into_iter().flatten() {
                if user.op == Op::Bitcast && number(user.id).is_some_and(ir::Type::is_float) {
                    return true;
                }
                pending.push(user.id);
            }
        }
        false
    }

    fn step(&self, chain: &Instruction, indices: &[Id], place: Place, by_elements: bool) -> Place {
        let is_pointer_chain = matches!(chain.op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain);
        let by_bytes =
            self.module.pointee(chain.operands[0]).is_ok_and(|it| it.layout().size() == 1);
        match (place, indices) {
            (_, [_]) if is_pointer_chain && by_elements => Place::Element,
            (Place::At(offset), &[index]) if is_pointer_chain && by_bytes => {
                let sum = self.module.integer(index).and_then(|bytes| bytes.checked_add(offset));
                sum.filter(|&sum| sum < MAX_STRUCT_BYTES).map_or(Place::Anywhere, Place::At)
            }
            _ => Place::Anywhere,
        }
    }
}

/// Memory that is unused, or only moved.
fn unknown(align: u64) -> Layout {
    let (name, fields) = ("unknown".into(), Vec::new());
    Layout::Struct(Arc::new(StructLayout { name, size: align, align, fields, is_union: false }))
}

impl Evidence {
    /// Clang gives each pointer parameter of a kernel the alignment of its element, as `align`.
    fn verdict(self, align: Option<u64>) -> Layout {
        let is_struct = |layout: &Layout| matches!(layout, Layout::Struct(_));
        let fits = |layout: &Layout| align.is_none_or(|align| layout.align() <= align);
        // Halves are often packed into wider integers.
        let has_wide_float = |it: &Layout| it.any_scalar(&|own| own.is_float() && own.bits() > 16);
        let rank = |it: &Layout| (has_wide_float(it), is_struct(it), it.size(), it.has_float());
        let scalars = self.accesses.iter().map(|&(_, ty)| Layout::of(ty.element()));
        let best = self.views.iter().cloned().chain(self.fields()).chain(scalars).filter(fits);
        let Some(best) = best.max_by_key(rank) else { return unknown(align.unwrap_or(1)) };
        match (&best, align) {
            (&Layout::Number { scalar, lanes: 1, .. }, Some(align @ ..=128))
                if !self.accesses.is_empty()
                    && ir::Type::is_lane_count((align / scalar.bytes()) as u8) =>
            {
                Layout::of(ir::Type::Number(scalar, (align / scalar.bytes()) as u8))
            }
            _ => best,
        }
    }

    /// The struct that optimised code has left no trace of but numbers of several types, each at a
    /// constant offset.
    fn fields(&self) -> Option<Layout> {
        let field = |&(place, ty): &(Place, ir::Type)| match place {
            Place::At(offset) => Some((offset, ty)),
            _ => None,
        };
        let mut accesses: Vec<(u64, ir::Type)> =
            self.accesses.iter().map(field).collect::<Option<_>>()?;
        accesses.sort_by_key(|&(offset, ty)| (!ty.is_float(), offset));
        let mut fields: Vec<Field> = Vec::new();
        for (offset, ty) in accesses {
            let (layout, end) = (Layout::of(ty), offset + ty.align());
            let is_apart = |it: &Field| end <= it.offset || it.offset + it.layout.size() <= offset;
            if offset.is_multiple_of(ty.align()) && fields.iter().all(is_apart) {
                fields.push(Field { offset, layout });
            }
        }
        fields.sort_by_key(|field| field.offset);
        let has =
            |wanted: &Scalar| fields.iter().any(|it| it.layout.any_scalar(&|own| own == *wanted));
        let is_mixed = Scalar::ALL.iter().filter(|scalar| has(scalar)).count() > 1;
        let align = fields.iter().map(|field| field.layout.align()).max()?;
        let size =
            fields.last().map(|last| last.offset + last.layout.size())?.next_multiple_of(align);
        let is_viewed = self.views.iter().any(|view| matches!(view, Layout::Struct(_)));
        let layout =
            StructLayout { name: "anonymous".into(), size, align, fields, is_union: false };
        (is_mixed && !is_viewed && !self.hides_floats).then(|| Layout::Struct(Arc::new(layout)))
    }
}
