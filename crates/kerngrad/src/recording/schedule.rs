//! In which order to compute, keep and reverse the stops, within so many bytes.
//!
//! With `s` checkpoints, `C(s + t, s)` stops can be reversed so that no step runs more than `t`
//! times. Each checkpoint goes where that rule puts it, which makes the fewest runs in all. A
//! stretch whose needs fit in the room that is left takes no more checkpoints, and saves those.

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
pub(super) fn binomial(costs: &[Cost], mut room: u64) -> Vec<Move> {
    let largest = costs.iter().map(|cost| cost.state).max().unwrap_or(0).max(1);
    let mut sums = vec![0];
    for cost in costs {
        sums.push(sums[sums.len() - 1] + cost.saved);
    }
    // What an earlier stop needs too is part of the state at the first.
    let fits = |stops: Range<usize>, room: u64| {
        stops.len() == 1 || sums[stops.end] - sums[stops.start] <= room
    };

    let (mut moves, mut held, mut end) = (vec![Move::Checkpoint(0)], vec![0], costs.len());
    while let Some(&start) = held.last() {
        let first = if fits(start..end, room) {
            held.pop();
            if start > 0 {
                moves.push(Move::Release);
                room += costs[start].state;
            }
            start
        } else {
            let middle = start + left_part(end - start, 1 + room / largest);
            let rest = room.saturating_sub(costs[middle].state);
            if !fits(middle..end, rest) {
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

/// How many of two or more stops come before the next checkpoint, if the first is one of `slots`.
fn left_part(stops: usize, slots: u64) -> usize {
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
