//! In which order to compute, keep and reverse the stops, within so many bytes.
//!
//! With `s` checkpoints, `C(s + t, s)` stops can be reversed so that no step runs more than `t`
//! times. Each checkpoint goes where that rule puts it, which makes the fewest runs in all. A
//! stretch whose needs fit in the room that is left takes no more checkpoints, and saves those.

use std::mem::replace;
use std::ops::Range;

/// The primal advances to a move's stop by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Move {
    /// Pushes the state at a stop.
    Checkpoint(usize),
    /// Goes back to the top checkpoint, which is at this stop.
    Restore(usize),
    /// Pops it.
    Release,
    /// Keeps what the stop's reverse sweep reads.
    Save(usize),
    /// Reverses the steps down to the stop, and drops what was saved for it.
    Reverse(usize),
}

/// In bytes.
#[derive(Clone, Copy)]
pub(super) struct Cost {
    pub state: u64,
    /// What the stop needs that no earlier one does.
    pub saved: u64,
}

/// Saves for each stop in turn, and reverses them all.
pub(super) fn one_pass(stops: Range<usize>) -> impl Iterator<Item = Move> {
    stops.clone().map(Move::Save).chain(stops.rev().map(Move::Reverse))
}

/// The first move is a checkpoint at the first stop, which is never released and takes none of the
/// `room`. There must be a stop.
///
/// A time step of several launches has less state at its start than among its temporaries, so it
/// may pay to put checkpoints only there.
pub(super) fn binomial(costs: &[Cost], room: u64) -> Vec<Move> {
    let schedules =
        [Vec::new(), valleys(costs)].map(|sites| Planner::new(costs, sites).moves(room));
    schedules
        .into_iter()
        .min_by_key(|moves| advances(moves).map(|it| it.len()).sum::<usize>())
        .expect("there are two")
}

/// The stretches of stops that the primal runs through, in turn.
pub(super) fn advances(moves: &[Move]) -> impl Iterator<Item = Range<usize>> {
    let mut position = 0;
    moves.iter().filter_map(move |&step| match step {
        Move::Checkpoint(stop) | Move::Save(stop) => Some(replace(&mut position, stop)..stop),
        Move::Restore(stop) => {
            position = stop;
            None
        }
        Move::Release | Move::Reverse(_) => None,
    })
}

/// The stops with less state than the nearest different ones on both sides.
fn valleys(costs: &[Cost]) -> Vec<usize> {
    let stops = Vec::from_iter(0..costs.len());
    let levels = Vec::from_iter(stops.chunk_by(|&a, &b| costs[a].state == costs[b].state));
    let state = |level: &[usize]| costs[level[0]].state;
    let valleys = levels.windows(3).filter(|it| state(it[1]) < state(it[0]).min(state(it[2])));
    valleys.flat_map(|it| it[1]).copied().collect()
}

struct Planner<'a> {
    costs: &'a [Cost],
    /// What is saved before each stop, in all.
    sums: Vec<u64>,
    largest: u64,
    /// The stops that checkpoints go to first, and the largest state at one.
    sites: Vec<usize>,
    largest_site: u64,
    /// The room in which the stops between any two neighbouring sites are reversed in one pass.
    between_sites: u64,
}

impl<'a> Planner<'a> {
    fn new(costs: &'a [Cost], sites: Vec<usize>) -> Self {
        let mut sums = vec![0];
        for cost in costs {
            sums.push(sums[sums.len() - 1] + cost.saved);
        }
        let largest = costs.iter().map(|cost| cost.state).fold(1, u64::max);
        let largest_site = sites.iter().map(|&site| costs[site].state).fold(1, u64::max);
        let between_sites = sites.windows(2).map(|it| sums[it[1]] - sums[it[0]]).fold(0, u64::max);
        Self { costs, sums, largest, sites, largest_site, between_sites }
    }

    fn moves(&self, mut room: u64) -> Vec<Move> {
        let (mut moves, mut held, mut end) = (vec![Move::Checkpoint(0)], vec![0], self.costs.len());
        while let Some(&start) = held.last() {
            let first = if self.fits(start..end, room) {
                held.pop();
                if start > 0 {
                    moves.push(Move::Release);
                    room += self.costs[start].state;
                }
                start
            } else {
                let middle = self.cut(start..end, room);
                let rest = room.saturating_sub(self.costs[middle].state);
                if !self.fits(middle..end, rest) {
                    moves.push(Move::Checkpoint(middle));
                    held.push(middle);
                    room = rest;
                    continue;
                }
                middle
            };
            moves.extend(one_pass(first..end));
            moves.extend(held.last().map(|&stop| Move::Restore(stop)));
            end = first;
        }
        moves
    }

    /// What an earlier stop needs too is part of the state at the first, which is counted apart.
    fn fits(&self, stops: Range<usize>, room: u64) -> bool {
        stops.len() == 1 || self.sums[stops.end] - self.sums[stops.start] <= room
    }

    /// The stop for the next checkpoint. Unless it is the last, its state fits in the room.
    fn cut(&self, stops: Range<usize>, room: u64) -> usize {
        let [first, end] =
            [stops.start + 1, stops.end].map(|it| self.sites.partition_point(|&site| site < it));
        if first == end || room < self.largest_site {
            return stops.start + left_part(stops.len(), 1 + room / self.largest);
        }
        let slots = 1 + room.saturating_sub(self.between_sites) / self.largest_site;
        self.sites[first + left_part(end - first + 1, slots) - 1]
    }
}

/// How many of two or more stops come before the next checkpoint, if the first is one of `slots`.
fn left_part(stops: usize, slots: u64) -> usize {
    if slots == 1 {
        return stops - 1;
    }
    let (stops, slots) = (stops as u128, u128::from(slots));
    // These are `C(s + t, s)` and `C(s - 1 + t, s - 1)`, for the greatest `t` that is too few.
    let (mut reach, mut with_one_less) = (1, 1);
    for runs in 1.. {
        let next = reach * (slots + runs) / runs;
        if next >= stops {
            break;
        }
        (reach, with_one_less) = (next, next - reach);
    }
    reach.min(stops - with_one_less) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays the moves. Returns how many steps run, and the most bytes held besides the first
    /// checkpoint and the working state.
    fn play(costs: &[Cost], room: u64) -> (usize, u64) {
        let (mut held, mut saved) = (Vec::new(), Vec::new());
        let (mut position, mut steps, mut peak, mut due) = (0, 0, 0, costs.len());
        for step in binomial(costs, room) {
            if let Move::Checkpoint(stop) | Move::Save(stop) = step {
                steps += stop.checked_sub(position).expect("the primal only runs forwards");
                position = stop;
            }
            match step {
                Move::Checkpoint(stop) => held.push(stop),
                Move::Restore(stop) => position = *held.last().filter(|it| **it == stop).unwrap(),
                Move::Release => _ = held.pop().unwrap(),
                Move::Save(stop) => saved.push(stop),
                Move::Reverse(stop) => {
                    due -= 1;
                    assert_eq!((saved.pop(), stop), (Some(due), due));
                }
            }
            let states = held[1..].iter().map(|&stop| costs[stop].state);
            let needs = saved.iter().rev().skip(1).map(|&stop| costs[stop].saved);
            peak = peak.max(states.chain(needs).sum());
        }
        assert_eq!((due, held), (0, vec![0]));
        (steps, peak)
    }

    #[test]
    fn no_schedule_with_as_many_checkpoints_runs_fewer_steps() {
        const STOPS: usize = 70;
        let mut fewest = Vec::from_iter((0..=STOPS).map(|n| n * n.saturating_sub(1) / 2));
        for room in 0..7 {
            for (stops, &due) in fewest.iter().enumerate().skip(1) {
                let (steps, peak) = play(&vec![Cost { state: 1, saved: 1 }; stops], room);
                assert_eq!(steps, due, "{stops} stops in {room}");
                assert!(peak <= room);
            }
            // With one more checkpoint, by trying every place for it.
            let with_one_less = fewest.clone();
            for n in 2..=STOPS {
                let steps = (1..n).map(|left| left + with_one_less[n - left] + fewest[left]);
                fewest[n] = steps.min().unwrap();
            }
        }
    }

    #[test]
    fn checkpoints_go_between_time_steps() {
        // As in Runge and Kutta's method, each of 2,000 steps piles up temporaries.
        let step = [1, 3, 4, 5].map(|state| Cost { state, saved: 1 });
        let (steps, peak) = play(&step.repeat(2000), 30);
        // Twenty-six checkpoints reach 3,654 steps in three runs, and a fourth saves.
        assert!(steps <= 4 * 8000 && peak <= 30, "{steps} in {peak}");
    }

    #[test]
    fn uneven_states_stay_in_the_room() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..200 {
            let cost = |random: &mut fastrand::Rng| {
                let state = random.u64(0..10);
                Cost { state, saved: random.u64(0..=state) }
            };
            let costs = Vec::from_iter((0..random.usize(1..80)).map(|_| cost(&mut random)));
            let room = random.u64(0..60);
            assert!(play(&costs, room).1 <= room);
        }
    }
}
