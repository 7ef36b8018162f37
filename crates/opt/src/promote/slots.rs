//! Cuts a variable into slots that can each live in one value, given how it is accessed.

use kerngrad_ir::{Builder, Scalar, Type, Value};

use crate::query::{gcd, resize};

/// A load or store at a fixed place in a variable.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Span {
    pub offset: i64,
    pub ty: Type,
}

impl Span {
    pub fn end(self) -> i64 {
        self.offset.saturating_add(self.ty.bytes() as i64)
    }

    /// This span's type seen as lanes of the scalar of `part`, and the first lane of `part`.
    fn view_for(self, part: Span) -> Option<(Type, usize)> {
        let (scalar, within) = (part.ty.scalar()?, (part.offset - self.offset) as u64);
        let (size, lanes) = (scalar.bytes(), self.ty.bytes() / scalar.bytes());
        let fits = self.ty.scalar().is_some()
            && self.ty.bytes().is_multiple_of(size)
            && within.is_multiple_of(size)
            && matches!(lanes, 1..=4 | 8 | 16);
        fits.then_some((Type::Number(scalar, lanes as u8), (within / size) as usize))
    }

    /// Reads `part` from `whole`, the value of this span.
    pub fn read(self, b: &mut Builder, whole: Value, part: Span) -> Value {
        if b.ty(whole).is_bool() && !part.ty.is_bool() {
            return resize(b, whole, part.ty, false);
        }
        match self.view_for(part).filter(|_| part.ty.bytes() < self.ty.bytes()) {
            Some((view, first)) => {
                let vector = b.bitcast(whole, view);
                let lanes: Vec<Value> = (0..part.ty.lanes())
                    .map(|lane| b.extract(vector, first as u8 + lane))
                    .collect();
                b.construct(&lanes)
            }
            None => b.bitcast(whole, part.ty),
        }
    }

    /// The value of this span once `value` is written over `part` of `whole`.
    pub fn write(self, b: &mut Builder, whole: Value, part: Span, value: Value) -> Value {
        if b.ty(whole).is_bool() {
            return resize(b, value, b.ty(whole), true);
        }
        let Some((view, first)) = self.view_for(part).filter(|_| part.ty.bytes() < self.ty.bytes())
        else {
            return b.bitcast(value, self.ty);
        };
        let vector = b.bitcast(whole, view);
        let (mut lanes, new) = (b.lanes(vector), b.lanes(value));
        lanes[first..first + new.len()].copy_from_slice(&new);
        let vector = b.construct(&lanes);
        b.bitcast(vector, self.ty)
    }
}

/// Slots in order of offset, such that each access lies in one slot or is a run of equal ones.
pub(super) fn partition(mut accesses: Vec<Span>) -> Option<Vec<Span>> {
    accesses.sort_unstable();
    accesses.dedup();
    let mut end = i64::MIN;
    let overlapping = accesses.chunk_by(move |earlier, next| {
        end = end.max(earlier.end());
        next.offset < end
    });
    let slots =
        overlapping.map(|group| whole(group).map(|slot| vec![slot]).or_else(|| pieces(group)));
    Some(slots.collect::<Option<Vec<_>>>()?.concat())
}

/// One of the accesses, if it holds all the others. Floats are kept as floats where they can be.
fn whole(group: &[Span]) -> Option<Span> {
    let cover = *group.iter().max_by_key(|span| (span.ty.bytes(), span.ty.is_float()))?;
    let holds = |&part: &Span| {
        let inside = cover.offset <= part.offset && part.end() <= cover.end();
        part == cover || (inside && cover.view_for(part).is_some())
    };
    let hides_floats = !cover.ty.is_float() && group.iter().any(|span| span.ty.is_float());
    (group.iter().all(holds) && !hides_floats).then_some(cover)
}

/// Equal scalars, the largest that every access is made of.
fn pieces(group: &[Span]) -> Option<Vec<Span>> {
    let (start, end) = (group[0].offset, group.iter().map(|span| span.end()).max()?);
    let size = group.iter().try_fold(0, |size, span| {
        Some(gcd(gcd(size, span.ty.scalar()?.bytes()), (span.offset - start) as u64))
    })?;
    let scalars = group.iter().filter_map(|span| span.ty.scalar());
    let float = scalars.filter(|scalar| scalar.is_float()).find(|scalar| scalar.bytes() == size);
    let ty = Type::from(float.or(Scalar::int_of(size as u32 * 8))?);
    let piece = |offset| Span { offset, ty };
    let all_fit = group.iter().all(|span| span.view_for(piece(span.offset)).is_some());
    all_fit.then(|| (start..end).step_by(size as usize).map(piece).collect())
}
