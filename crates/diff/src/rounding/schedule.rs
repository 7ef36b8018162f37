//! The plan's loop over the rounds of one output buffer.

use kerngrad_plan::{Expr, Operator, Step};

use super::rounds::{MAX_OUTPUTS, Rounds};
use crate::steps::{clear, copy};

/// A plan cannot leave a loop, so it skips the rounds that are not needed in blocks of this many.
const BLOCK: i64 = 1 << 10;

/// The plan's variable that says whether the last survey found a target.
const BUSY: &str = "has_targets";

/// The names of the scratch buffers, most of them as in a [survey](super::rounds::Survey).
pub(super) struct Schedule {
    /// How many numbers the output has.
    pub count: Expr,
    /// What the sweeps add to, each with the result that it becomes.
    pub sums: [(String, String); 2],
    /// Those with a float for each unit.
    pub reals: [String; 2],
    pub owners: String,
    pub targets: String,
    pub next: String,
    pub busy: String,
}

impl Schedule {
    /// Runs `first`, and then `survey` and `sweep` in turn until no unit has a target.
    pub fn steps(
        self,
        rounds: Rounds,
        first: Vec<Step>,
        survey: Vec<Step>,
        sweep: Vec<Step>,
    ) -> Vec<Step> {
        let condition = self.count.clone().apply(Operator::Le, MAX_OUTPUTS);
        let message = format!("a buffer has more than {MAX_OUTPUTS} numbers to bound");
        let mut steps = vec![Step::Require { condition, message }];
        for (buffer, bytes) in self.sizes(rounds) {
            steps.extend([Step::Allocate { buffer: buffer.clone(), bytes }, clear(buffer)]);
        }
        steps.extend(first);
        let mut round = [vec![clear(&self.next), clear(&self.busy)], survey].concat();
        round.push(copy(&self.next, &self.targets));
        round.push(Step::Read { name: BUSY.into(), buffer: self.busy, index: 0 });
        round.push(while_busy(sweep));
        steps.extend(repeat(self.count, round));
        steps.extend(self.sums.iter().map(|(sum, result)| copy(sum, result)));
        steps
    }

    fn sizes(&self, rounds: Rounds) -> impl Iterator<Item = (&String, Expr)> {
        let each_unit = move |bytes: u64| rounds.units() * bytes as i64;
        let sums = self.sums.iter().map(|(sum, result)| (sum, Expr::bytes(result)));
        let reals = self.reals.iter().map(move |name| (name, each_unit(rounds.real().bytes())));
        sums.chain(reals).chain([
            (&self.owners, self.count.clone() * 4),
            (&self.targets, each_unit(4)),
            (&self.next, each_unit(4)),
            (&self.busy, 4.into()),
        ])
    }
}

fn while_busy(then: Vec<Step>) -> Step {
    Step::If { condition: Expr::variable(BUSY), then, otherwise: Vec::new() }
}

/// Runs `round` until it finds no target, and at most about `limit` times.
fn repeat(limit: Expr, round: Vec<Step>) -> [Step; 2] {
    let times = |name: &str, end, stride: i64, body| Step::For {
        name: name.into(),
        end,
        stride: stride.into(),
        body: vec![while_busy(body)],
    };
    let block = times("round", BLOCK.into(), 1, round);
    [Step::Let { name: BUSY.into(), value: 1.into() }, times("rounds", limit, BLOCK, vec![block])]
}
