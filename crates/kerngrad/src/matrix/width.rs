//! How many lanes the passes of a matrix can afford. Each has its own shadow of all active memory.

use kerngrad_diff::matrix::USUAL_WIDTH;
use kerngrad_ir::Space;

use crate::launch::Launch;
use crate::{Parameter, ParameterKind};

/// What a work-item's lanes may take together. A CPU driver has all of a group's on one stack.
const PRIVATE_BYTES: u64 = 2048;

/// `differentiated` are the positions of `wrt` and `of`.
pub(super) fn affordable(launch: &Launch<'_>, differentiated: &[usize]) -> u64 {
    let (f, device) = (launch.kernel.function(), launch.queue.0.info());
    let variables = |space| -> u64 {
        let own = f.variables().into_iter().filter(|&root| f.ty(root).space() == Some(space));
        own.filter_map(|root| Some(f.as_variable(root)?.layout.size())).sum()
    };
    let arguments = |counts: &dyn Fn(&Parameter) -> bool| -> u64 {
        let given = launch.kernel.parameters().iter().zip(&launch.args);
        given.filter(|(parameter, _)| counts(parameter)).map(|(_, arg)| arg.bytes()).sum()
    };
    let global = arguments(&|it| it.is_written() || differentiated.contains(&it.position));
    let local =
        variables(Space::Local) + arguments(&|it| matches!(it.kind, ParameterKind::Local(_)));
    let rooms = [
        (launch.memory_budget.unwrap_or(device.default_memory_budget()), global),
        (device.local_memory.saturating_sub(local), local),
        (PRIVATE_BYTES, variables(Space::Private)),
    ];
    let lanes = rooms.into_iter().filter_map(|(room, each)| room.checked_div(each));
    lanes.fold(USUAL_WIDTH.into(), u64::min).max(1)
}
