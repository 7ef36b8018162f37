//! What two accesses have in common if they touch the same byte.
//!
//! Their offsets are equated. Where the equation is `stride * high + low = 0` and `low` is provably
//! smaller than `stride`, both parts are zero. That takes it apart, digit by digit, into equations
//! that say that an id or a trip is the same on both sides.

use kerngrad_ir::Inst;
use rustc_hash::FxHashMap;

use super::{Atom, Derived, Facts, Guard, Guarded, Id, Poly, Risk, Site, Unknown};

const MAX_EQUATIONS: usize = 32;

/// From the strongest statement to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Overlap {
    Never,
    /// One work-item, on one trip of each loop around both.
    SameTrip,
    SameItem,
    SameGroup,
    Anyone,
}

/// Two executions that are supposed to touch the same byte.
pub(super) struct Meeting<'a> {
    facts: Facts,
    is_shared: &'a dyn Fn(Unknown) -> bool,
    /// What has been found to be the same on both sides.
    equal: Vec<Atom>,
    /// The dimensions in which global ids are written as group and local ids.
    split: [bool; 3],
    /// Whether the offsets could be to different planes of one buffer: none steps back by a row.
    may_be_planes: bool,
    /// Whether both sides are one access. It meets itself, so a search for a contradiction, which
    /// is the costliest kind, could only show that it never runs.
    is_one_site: bool,
    guard: Guard,
    /// The outcome of each goal that has been tried without risk.
    tried: FxHashMap<Poly, Option<Guard>>,
}

/// The supposition is false.
struct Contradiction;

impl<'a> Meeting<'a> {
    /// `is_shared` says what both sides are known to agree on.
    pub fn overlap(
        a: &Site,
        b: &Site,
        is_shared: &'a dyn Fn(Unknown) -> bool,
        loops: &[Inst],
    ) -> Guarded<Overlap> {
        let geometry = a.facts.geometry;
        let split = [0, 1, 2].map(|d| {
            let is_part =
                |atom: &Atom| [Id::Group, Id::Local].map(|id| Atom::id(id, d)).contains(atom);
            is_shared(Unknown::Id(Id::Group, d))
                || [a, b].iter().any(|site| site.offset.value.involves(&is_part))
        });
        let in_parts = |atom: &Atom| match *atom {
            Atom::Own(Unknown::Id(Id::Global, d)) if split[usize::from(d)] => {
                Some(geometry.split_global_id(d))
            }
            _ => None,
        };
        let steps_back = |site: &Site| {
            let mut terms = site.offset.value.terms();
            terms.any(|(atoms, factor)| {
                factor < 0 && !atoms.is_empty() && atoms.iter().all(Atom::is_known_to_host)
            })
        };
        let may_be_planes = !steps_back(a) && !steps_back(b);
        let guard = a.offset.guard.clone().and(&b.offset.guard);
        let mut meeting = Self {
            facts: a.facts.substitute(&in_parts),
            is_shared,
            equal: Vec::new(),
            split,
            may_be_planes,
            is_one_site: std::ptr::eq(a, b),
            guard,
            tried: FxHashMap::default(),
        };
        let others = b.facts.substitute(&in_parts).substitute(&|atom| meeting.other(atom));
        meeting.facts.known.extend(others.known);
        let [own, other] = units(a, b).map(|unit| unit.substitute(&in_parts));
        let value = match meeting.solve(own - other.substitute(&|atom| meeting.other(atom))) {
            Err(Contradiction) => Overlap::Never,
            Ok(()) => meeting.conclude(loops),
        };
        Guarded { value, guard: meeting.guard }
    }

    /// The other side's version of an unknown that it need not share.
    fn other(&self, atom: &Atom) -> Option<Poly> {
        match *atom {
            Atom::Own(unknown) if !(self.is_shared)(unknown) => Some(Atom::Other(unknown).into()),
            _ => None,
        }
    }

    fn twin(&self, atom: &Atom) -> Poly {
        Poly::from(atom.clone()).substitute(&|atom| self.other(atom))
    }

    fn is_variable(&self, atom: &Atom) -> bool {
        atom.involves(&|atom| matches!(atom, Atom::Other(_)) || self.other(atom).is_some())
    }

    fn solve(&mut self, equation: Poly) -> Result<(), Contradiction> {
        let (mut pending, mut stuck) = (vec![equation], Vec::new());
        for _ in 0..MAX_EQUATIONS {
            let Some(equation) = pending.pop().or_else(|| self.retry(&mut stuck)) else { break };
            if equation.is_zero() {
                continue;
            }
            if let Some(atom) = self.equated(&equation) {
                self.equal.push(atom);
                stuck.push(equation);
                continue;
            }
            self.refute(&equation, Risk::None)?;
            match self.split(&equation, Risk::None).or_else(|| self.split(&equation, Risk::Hope)) {
                Some(parts) => pending.extend(parts),
                None => {
                    self.refute_by_distance(&equation)?;
                    stuck.push(equation);
                }
            }
        }
        Ok(())
    }

    /// An equation that has changed by what has been found, or by writing out its remainders.
    fn retry(&self, stuck: &mut Vec<Poly>) -> Option<Poly> {
        let twins = Vec::from_iter(self.equal.iter().map(|atom| (self.twin(atom), atom)));
        let own = |atom: &Atom| {
            let atom = Poly::from(atom.clone());
            twins.iter().find(|(twin, _)| *twin == atom).map(|&(_, own)| own.clone().into())
        };
        let restated = |equation: &Poly| {
            let written_out = equation.substitute(&|atom| match atom.as_derived()? {
                Derived::Remainder([a, b]) => Some(a - a.quotient(b) * b),
                _ => None,
            });
            written_out.substitute(&own)
        };
        let position = stuck.iter().position(|equation| restated(equation) != *equation)?;
        Some(restated(&stuck.remove(position)))
    }

    /// The atom that `equation` says is the same on both sides.
    fn equated(&self, equation: &Poly) -> Option<Atom> {
        let is_own = |atom: &Atom| !atom.involves(&|atom| matches!(atom, Atom::Other(_)));
        equation.atoms_where(is_own).into_iter().find(|atom| {
            let factor = equation.divide_exactly(&(self.twin(atom) - atom.clone()));
            factor.is_some_and(|factor| factor.as_constant().is_some())
        })
    }

    /// As [`Facts::prove`]. A goal that fails without risk often comes again with some.
    fn prove(&mut self, goal: Poly, risk: Risk) -> Option<Guard> {
        let search = |goal: &Poly, risk| self.facts.search(goal, risk);
        let safe =
            self.tried.entry(goal.clone()).or_insert_with_key(|goal| search(goal, Risk::None));
        safe.clone().or_else(|| (risk != Risk::None).then(|| search(&goal, risk))?)
    }

    fn refute(&mut self, equation: &Poly, risk: Risk) -> Result<(), Contradiction> {
        if self.is_one_site {
            return Ok(());
        }
        let proof =
            [equation - 1, -equation - 1].into_iter().find_map(|goal| self.prove(goal, risk));
        proof.map_or(Ok(()), |proof| {
            self.guard.include(&proof);
            Err(Contradiction)
        })
    }

    /// Accesses that lie an argument apart may be to different planes of one buffer.
    fn refute_by_distance(&mut self, equation: &Poly) -> Result<(), Contradiction> {
        match equation.affine(|atom| self.is_variable(atom)).filter(|_| self.may_be_planes) {
            Some((_, distance))
                if distance.is_known_to_host() && distance.as_constant().is_none() =>
            {
                self.refute(equation, Risk::Hope)
            }
            _ => Ok(()),
        }
    }

    fn split(&mut self, equation: &Poly, risk: Risk) -> Option<[Poly; 2]> {
        let (mut slopes, rest) = equation.affine(|atom| self.is_variable(atom))?;
        // Of strides that look alike, that of the later dimension is usually the larger.
        slopes.sort_by_key(|(atom, slope)| std::cmp::Reverse((slope.growth(), dimension(atom))));
        let mut tried = vec![Poly::from(1)];
        for stride in slopes.iter().map(|(_, slope)| slope * slope.leading_sign()) {
            if tried.contains(&stride) {
                continue;
            }
            let steps = slopes
                .iter()
                .filter_map(|(atom, slope)| Some(slope.divide_exactly(&stride)? * atom.clone()));
            let varying = steps.fold(Poly::default(), |sum, step| sum + step);
            let mut highs = vec![&varying + rest.divide_to_nearest(&stride).0, varying];
            highs.dedup();
            for high in highs {
                let (low, limit) = (equation - &high * &stride, &stride - 1);
                if let Some(proof) = self
                    .prove(&low + &limit, risk)
                    .and_then(|above| Some(above.and(&self.prove(limit - &low, risk)?)))
                {
                    self.guard.include(&proof);
                    return Some([high, low]);
                }
            }
            tried.push(stride);
        }
        None
    }

    fn conclude(&mut self, loops: &[Inst]) -> Overlap {
        let in_all = |this: &mut Self, id| {
            (0..3).all(|d| {
                this.agrees(
                    this.facts
                        .geometry
                        .id(if this.split[usize::from(d)] { id } else { Id::Global }, d),
                )
            })
        };
        if !in_all(self, Id::Group) {
            Overlap::Anyone
        } else if !in_all(self, Id::Local) {
            Overlap::SameGroup
        } else if !loops.iter().all(|&inst| self.agrees(Atom::trip(inst).into())) {
            Overlap::SameItem
        } else {
            Overlap::SameTrip
        }
    }

    /// Whether the equations, or conditions such as `id == 0`, leave both sides the same value.
    fn agrees(&mut self, poly: Poly) -> bool {
        if poly.atoms().all(|atom| self.equal.contains(atom)) {
            return true;
        }
        let (difference, zero) =
            (poly.substitute(&|atom| self.other(atom)) - &poly, Poly::default());
        let proof = self.facts.within(&difference, &zero, &zero, Risk::None);
        proof.map(|proof| self.guard.include(&proof)).is_some()
    }
}

/// Any one unit that each access touches, in the largest units that suit both.
fn units(a: &Site, b: &Site) -> [Poly; 2] {
    let zeros =
        |site: &Site| site.offset.value.trailing_zeros().min(site.ty.bytes().trailing_zeros());
    let unit = 1i128 << zeros(a).min(zeros(b));
    [a, b].map(|site| {
        match (site.offset.value.quotient(&unit.into()), site.ty.bytes() / unit as u64) {
            (first, 1) => first,
            (first, count) => first + Atom::Own(Unknown::Unit(count)),
        }
    })
}

fn dimension(atom: &Atom) -> Option<u8> {
    match *atom {
        Atom::Own(Unknown::Id(_, d)) | Atom::Other(Unknown::Id(_, d)) => Some(d),
        _ => None,
    }
}
