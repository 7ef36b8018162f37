//! The elements away from the edges, whose senders all exist and all take the stencil's branches.
//! One test then stands for all of theirs, and their loads can be in flight together.

use kerngrad_ir::{Inst, Region};

use super::pieces::{Piece, Route};
use crate::accumulate::lattice::Lattice;
use crate::index::{Atom, Guard, Indexing, Poly};

/// Stands for an extent when judging what holds in the middle of the box. A wrong judgement only
/// sends more elements the slow way.
const LARGE: i128 = 1 << 20;

#[derive(Default)]
pub struct Interior {
    /// All are at least zero for an interior element, whose coordinates the counters stand for.
    pub tests: Vec<Poly>,
}

impl Interior {
    /// Makes the tests imply that the piece has a sender on every trip, unless it is a matter of
    /// the edges. Returns the regions around `sites` that those senders are then certain to enter.
    pub fn admit(
        &mut self,
        indexing: &Indexing,
        lattice: &mut Lattice,
        piece: &Piece,
        sites: &[Inst],
    ) -> Option<Vec<Region>> {
        let is_near = piece.senders.iter().zip(&lattice.axes).all(|(sender, axis)| {
            let Route::Shifted { sign: 1, shift } = &sender.route else { return false };
            [4, -4]
                .iter()
                .all(|&times| holds_in_the_middle(lattice, &(&axis.extent + shift * times)))
        });
        let own = piece.all_tests();
        let as_sender = |atom: &Atom| piece.senders[lattice.axis_of(atom)?].only();
        let sent =
            |tests: &[Poly]| Vec::from_iter(tests.iter().map(|test| test.substitute(&as_sender)));
        self.add(on_all_trips(lattice, piece, &sent(&own)).filter(|_| is_near)?);
        let (mut entered, mut guards) = (Vec::new(), Guard::default());
        for &site in sites {
            let regions: Vec<Region> =
                indexing.nesting.outwards(indexing.nesting.parent(site)).collect();
            for (depth, &region) in regions.iter().enumerate() {
                let (place, mut guard) = (indexing.place(region), Guard::default());
                let facts: Vec<Poly> =
                    place.facts.known.into_iter().map(|fact| fact.under(&mut guard)).collect();
                if let Some(tests) =
                    on_all_trips(lattice, piece, &sent(&facts)).filter(|_| place.is_exact)
                {
                    self.add(tests);
                    // What stays with the work-item as a sender then needs no tests either.
                    self.add(on_all_trips(lattice, piece, &facts).unwrap_or_default());
                    guards.include(&guard);
                    entered.extend(&regions[depth..]);
                    break;
                }
            }
        }
        lattice.guard.include(&guards);
        Some(entered)
    }

    fn add(&mut self, tests: Vec<Poly>) {
        let implies = |a: &Poly, b: &Poly| matches!((b - a).as_constant(), Some(0..));
        for test in tests.into_iter().filter(|test| test.range().low < 0) {
            if !self.tests.iter().any(|old| implies(old, &test)) {
                self.tests.retain(|old| !implies(&test, old));
                self.tests.push(test);
            }
        }
    }
}

/// Tests on an element's coordinates alone that make `tests` hold on all trips.
fn on_all_trips(lattice: &Lattice, piece: &Piece, tests: &[Poly]) -> Option<Vec<Poly>> {
    let restated = tests.iter().map(|test| {
        let mut test = test.clone();
        for (counter, count) in &piece.free {
            let (slope, rest) = test.linear_in(counter)?;
            test = rest + (count - 1) * slope.as_constant()?.min(0);
        }
        let is_plain =
            !test.is_lost() && test.unknowns().iter().all(|atom| lattice.axis_of(atom).is_some());
        (is_plain && holds_in_the_middle(lattice, &test)).then_some(test)
    });
    restated.collect()
}

fn holds_in_the_middle(lattice: &Lattice, test: &Poly) -> bool {
    let middle = test
        .substitute(&|atom| Some(lattice.axes[lattice.axis_of(atom)?].extent.quotient(&2.into())));
    let sample = middle.substitute(&|atom| {
        let is_large = atom.is_size()
            || lattice.axes.iter().any(|axis| axis.extent.involves(&|other| other == atom));
        atom.as_derived().is_none().then(|| if is_large { LARGE } else { 1 }.into())
    });
    matches!(sample.as_constant(), Some(0..))
}
