//! History: gives the reverse sweep the primal values that it uses.
//!
//! The unit of work is the *frame*: a loop's body, or the function's. Inner frames go first, and
//! what they need from outside becomes a need of the frame around them. In each frame a minimum
//! [`cut`] chooses the values to keep, and the rest are recomputed from those. A loop's kept values
//! come from a [`replay`] where that is possible and small, and otherwise from a [`stack`].

mod cut;
mod frame;
mod fresh;
mod keep;
mod pin;
mod primal;
mod replay;
mod slice;
mod stack;
mod tile;

use kerngrad_ir::analysis::Uniformity;
use kerngrad_ir::{Builder, Function, Inst, Type, Value};
use kerngrad_plan::Expr;
use primal::Primal;
pub(crate) use stack::Stack;

use crate::Note;
use crate::edit::insert;
use crate::reverse::{Job, Mirrors, Trips};
use crate::unwanted::drop_unread_writes;

pub(crate) const REPLAY: &str = "replay";
pub(crate) const RESTORE_TILES: &str = "restore-tiles";

/// Where the two sweeps run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Setting {
    /// In one launch.
    Joint,
    /// In two launches: the second has only the stacks and the buffers that the kernel never writes.
    Split,
    /// Inside the user's kernel, with private memory only.
    InPlace,
}

/// The length of a local-memory parameter, in [words](crate::memory::word).
pub(crate) struct LocalSize {
    pub root: Value,
    /// As the kernel knows it.
    pub words: Value,
    /// As the host knows it.
    pub count: Expr,
}

#[derive(Default)]
pub(crate) struct History {
    pub stacks: Vec<Stack>,
    /// Whether the stacks' bounds count trips that loops may leave early.
    pub is_overestimated: bool,
    /// The loops that would be better cut into spans, inner ones first, each with its span.
    pub long_loops: Vec<(Inst, u32)>,
    /// The tiles that the reverse sweep fills again.
    pub refilled: Vec<Value>,
    pub notes: Vec<Note>,
}

struct Provider<'a> {
    job: &'a Job<'a>,
    mirrors: &'a Mirrors,
    primal: Primal<'a>,
    uniformity: Uniformity,
    pins: pin::Pins,
    tiles: Vec<tile::Tile>,
    stacks: stack::Stacks,
    history: History,
}

/// Makes every use of a primal value in the mirrors legal. The body's mirror may then be appended
/// to the body. Writes to `unwanted` roots are dropped first if nothing reads them, since the loads
/// before them can then run again.
pub(crate) fn provide(
    f: &mut Function,
    mirrors: &Mirrors,
    trips: &Trips,
    job: &Job,
    unwanted: impl Fn(Value) -> bool,
) -> History {
    drop_unread_writes(f, unwanted);
    let mut primal = Primal::of(f, trips, job.setting);
    let tiles =
        if job.may_restore_tiles { tile::find(f, &primal, job.setting) } else { Vec::new() };
    for tile in &tiles {
        primal.reloads.extend(tile.loads.iter().map(|&load| (load, tile.frame)));
    }
    let mut provider = Provider {
        job,
        mirrors,
        primal,
        uniformity: Uniformity::of(f),
        pins: pin::Pins::default(),
        tiles,
        stacks: stack::Stacks::default(),
        history: History::default(),
    };
    provider.frame(f, f.body);
    let Provider { stacks, history, .. } = provider;
    let live = History { stacks: stacks.0, ..history };
    insert(f, f.body, 0, f.location, |b: &mut Builder| {
        for stack in &live.stacks {
            let zero = b.zero(Type::I64);
            b.store(stack.top, zero);
        }
    });
    live
}
