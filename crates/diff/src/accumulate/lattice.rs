//! A buffer seen as an array with one axis for each dimension of the launch that it spans, and one for each loop
//! that walks planes or channels.

use std::cmp::Reverse;

use kerngrad_ir::{Builder, Value};

use crate::index::{Atom, Emitter, Facts, Guard, Id, Poly, Risk, Site, Unknown};

/// A loop that moves further than this many elements on each trip has an axis of its own.
const MAX_DILATION: i128 = 16;

/// A stencil whose work-items are further apart than this leaves most elements alone.
pub const MAX_STEP: i128 = 4;

/// Every site, whenever it runs, is in the element whose coordinates are its digits; and those lie
/// in a box whose elements are distinct. All of this holds under `guard`.
pub struct Lattice {
    /// Those of the launch come first, by dimension.
    pub axes: Vec<Axis>,
    /// The dimensions of the launch that have no axis: all along one, work-items share addresses.
    pub absent: Vec<u8>,
    pub element_bytes: u64,
    /// One for each site.
    pub points: Vec<Point>,
    pub guard: Guard,
}

pub struct Axis {
    /// The global id or the trip that runs along it.
    pub counter: Atom,
    stride: Poly,
    /// Coordinates run from zero to below this.
    pub extent: Poly,
}

pub struct Point {
    /// By axis. Each depends on that axis's counter, on trips of no axis, and on the host's numbers.
    pub digits: Vec<Poly>,
    /// Bytes into the element.
    pub within: u64,
}

impl Lattice {
    pub fn of(sites: &[Site]) -> Option<Self> {
        let first = sites.first()?;
        let (rank, bytes) = (first.facts.geometry.rank, i128::from(first.ty.bytes()));
        let along = |step| axes(&first.offset.value, rank, step, bytes);
        let natural = along(1)?;
        let step = (2..=MAX_STEP).find(|step| natural[0].stride == (step * bytes).into());
        Self::with_axes(sites, natural).or_else(|| Self::with_axes(sites, along(step?)?))
    }

    fn with_axes(sites: &[Site], axes: Vec<Axis>) -> Option<Self> {
        let first = sites.first()?;
        let rank = first.facts.geometry.rank;
        let is_absent = |&d: &u8| axes.iter().all(|axis| axis.counter != Atom::id(Id::Global, d));
        let absent = (0..rank).filter(is_absent).collect();
        let mut order: Vec<usize> = (0..axes.len()).collect();
        order.sort_by_key(|&d| axes[d].stride.growth());
        let element_bytes = u64::try_from(axes[order[0]].stride.as_constant()?).ok()?;
        let points = sites.iter().map(|site| Point::of(site, &axes, &order, element_bytes));
        let points = points.collect::<Option<_>>()?;
        let guard = sites.iter().map(|site| site.offset.guard.clone()).collect();
        let mut lattice = Self { axes, absent, element_bytes, points, guard };
        for (position, &d) in order.iter().enumerate() {
            lattice.axes[d].extent = lattice.extent(sites, d)?;
            if let Some(&next) = order.get(position + 1) {
                lattice.fit(d, next, &Facts::new(first.facts.geometry))?;
            }
        }
        Some(lattice)
    }

    /// Whether each site's digits are the counters themselves.
    pub fn is_identity(&self) -> bool {
        (0..self.axes.len()).all(|d| self.is_identity_along(d))
    }

    pub fn is_identity_along(&self, d: usize) -> bool {
        self.points.iter().all(|point| point.digits[d] == self.axes[d].counter.clone().into())
    }

    /// The position of the axis whose counter this is.
    pub fn axis_of(&self, counter: &Atom) -> Option<usize> {
        self.axes.iter().position(|axis| axis.counter == *counter)
    }

    /// One in which these coordinates, in the box, stand for the counters.
    pub fn emitter(&self, at: &[Value], guard: &mut Guard) -> Emitter {
        self.axes.iter().zip(at).fold(Emitter::narrow(), |emitter, (axis, &at)| {
            emitter.with_at_most(axis.counter.clone(), at, &axis.extent, guard)
        })
    }

    /// A bound on all digits of axis `d`. One in the arguments alone is best, since a launch
    /// that is rounded up to whole groups reaches past the buffer.
    fn extent(&mut self, sites: &[Site], d: usize) -> Option<Poly> {
        let digits = || sites.iter().zip(self.points.iter().map(|point| &point.digits[d]));
        let mut candidates: Vec<Poly> =
            digits().flat_map(|(site, digit)| tight_extents(site, digit)).collect();
        let is_derived = |extent: &Poly| extent.atoms().any(|atom| atom.as_derived().is_some());
        candidates.sort_by_key(|extent| {
            let (degree, constant) = (extent.growth().0, extent.constant_term());
            (
                is_derived(extent),
                Reverse(degree),
                extent.atoms().count(),
                Reverse(constant),
                extent.clone(),
            )
        });
        candidates.dedup();
        let (launched, stated): (Vec<Poly>, Vec<Poly>) =
            candidates.into_iter().partition(|extent| extent.involves(&Atom::is_size));
        let hoped = if self.is_identity() { &[][..] } else { &stated };
        let attempts =
            [(&stated[..], Risk::None), (hoped, Risk::Hope), (&launched, Risk::Arguments)];
        let (extent, guard) = attempts.into_iter().find_map(|(extents, risk)| {
            extents.iter().find_map(|extent| {
                let proofs = digits().map(|(site, digit)| {
                    let above = site.facts.prove(digit, Risk::Arguments)?;
                    Some(above.and(&site.facts.prove(&(extent - 1 - digit), risk)?))
                });
                Some((extent.clone(), proofs.collect::<Option<Guard>>()?))
            })
        })?;
        self.guard.include(&guard);
        Some(extent)
    }

    /// Keeps the rows of axis `d` apart, and widens them over a border if that closes the gaps.
    fn fit(&mut self, d: usize, next: usize, facts: &Facts) -> Option<()> {
        let pitch = self.axes[next].stride.divide_exactly(&self.axes[d].stride)?;
        let gap = &pitch - &self.axes[d].extent;
        self.guard.include(&facts.prove(&gap, Risk::Hope)?);
        self.guard.include(&facts.prove(&(&pitch - 1), Risk::Hope)?);
        if matches!(gap.as_constant(), Some(0..=16)) {
            self.axes[d].extent = pitch;
        }
        Some(())
    }

    /// The bytes from the start of the buffer to the end of the box, unless it is empty.
    pub fn bytes(&self) -> Poly {
        let element = Poly::from(i128::from(self.element_bytes));
        self.axes.iter().fold(element, |sum, axis| sum + (&axis.extent - 1) * &axis.stride)
    }

    /// The address of the element with these coordinates.
    pub fn element(&self, b: &mut Builder, root: Value, at: &[Value], guard: &mut Guard) -> Value {
        let steps = self.axes.iter().map(|axis| &axis.stride * axis.counter.clone());
        let offset = steps.fold(Poly::default(), |sum, step| sum + step);
        let index = offset.quotient(&i128::from(self.element_bytes).into());
        let index = self.emitter(at, guard).value(b, &index, guard);
        b.offset(root, index, self.element_bytes)
    }
}

impl Point {
    fn of(site: &Site, axes: &[Axis], order: &[usize], element_bytes: u64) -> Option<Self> {
        let mut digits = vec![Poly::default(); axes.len()];
        let mut rest = site.offset.value.clone();
        for &d in order.iter().rev() {
            (digits[d], rest) = rest.divide_to_nearest(&axes[d].stride);
        }
        let (rest, element) = (rest.as_constant()?, i128::from(element_bytes));
        digits[order[0]] = &digits[order[0]] + rest.div_euclid(element);
        let within = rest.rem_euclid(element) as u64;
        let is_along = |(axis, digit): (&Axis, &Poly)| {
            let is_foreign = |atom: &Atom| match atom {
                _ if *atom == axis.counter => false,
                Atom::Own(Unknown::Trip(_)) => axes.iter().any(|other| other.counter == *atom),
                _ => matches!(atom, Atom::Own(_)),
            };
            !digit.is_lost() && !digit.involves(&is_foreign)
        };
        let fits =
            within + site.ty.bytes() <= element_bytes && axes.iter().zip(&digits).all(is_along);
        fits.then_some(Self { digits, within })
    }
}

/// What `digit` stays below, without those that another is plainly less than.
fn tight_extents(site: &Site, digit: &Poly) -> Vec<Poly> {
    let extents: Vec<Poly> =
        site.facts.upper_bounds(digit).into_iter().map(|bound| bound.value + 1).collect();
    let is_loose = |extent: &Poly| {
        extents.iter().any(|other| matches!((extent - other).as_constant(), Some(1..)))
    };
    extents.iter().filter(|extent| !is_loose(extent)).cloned().collect()
}

/// The axes that one offset suggests, without their extents. Work-items are taken to be `step`
/// elements of so many `bytes` apart, along the dimensions where they can be.
fn axes(offset: &Poly, rank: u8, step: i128, bytes: i128) -> Option<Vec<Axis>> {
    let (slopes, _) = offset.affine(|atom| !atom.is_known_to_host())?;
    let axis = |counter: Atom| {
        let along = slopes.iter().filter(|(atom, _)| atom.involves(&|atom| *atom == counter));
        let stride =
            along.map(|(_, slope)| slope * slope.leading_sign()).min_by_key(Poly::growth)?;
        Some(Axis { counter, stride, extent: Poly::default() })
    };
    let mut axes: Vec<Axis> = (0..rank).filter_map(|d| axis(Atom::id(Id::Global, d))).collect();
    axes.first()?;
    for Axis { stride, .. } in &mut axes {
        if let Some(elements) = stride.divide_exactly(&(step * bytes).into()) {
            *stride = elements * bytes;
        }
    }
    let trips = offset.atoms_where(|atom| matches!(atom, Atom::Own(Unknown::Trip(_))));
    let mut loops: Vec<Axis> = trips.into_iter().filter_map(axis).collect();
    loops.retain(|walked| {
        let steps = axes.iter().filter_map(|axis| walked.stride.divide_exactly(&axis.stride));
        !steps.into_iter().any(|step| matches!(step.as_constant(), Some(..=MAX_DILATION)))
    });
    axes.append(&mut loops);
    Some(axes)
}
