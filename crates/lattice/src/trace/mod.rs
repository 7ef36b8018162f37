//! Runs a loop's body once, on symbolic values, and notes what it does.
//!
//! Every call of a loop is traced anew. So whatever the host decides, by a captured flag or in a
//! helper function, is in the graph, and a cached kernel cannot be stale.

mod algebra;
mod bindings;
mod checks;
pub(crate) mod graph;
mod term;

use std::cell::{Cell, RefCell};
use std::panic::Location;

pub(crate) use bindings::{Captured, bits_of, from_bits};
pub(crate) use checks::Checks;
use graph::{Graph, Node, Operation};
pub(crate) use term::HANDLES;
pub use term::{Handle, Term};

use crate::element::Shape;
use crate::field::RawField;
use crate::{Error, Result};

const MAX_NODES: usize = 1 << 16;

/// A loop's graph, and what its fields and arguments are in this call.
#[derive(Default)]
pub(crate) struct Trace {
    pub graph: Graph,
    /// Aliases of the user's fields. The others are the loop's own, and start as zeros.
    pub fields: Vec<Option<RawField>>,
    pub arguments: Vec<Captured>,
    pub checks: Checks,
    /// Where each field is first read at another site.
    shifted: Vec<(usize, &'static Location<'static>)>,
    /// The numbers that the source spells out.
    pub literals: Vec<f64>,
    /// What the source calls the field or captured value that is about to be used.
    pub next_name: Option<&'static str>,
    /// The handle of the first node. It differs between traces, to tell their values apart.
    first: u32,
    /// The nodes that opened the regions around this place, and the innermost such for each node.
    open: Vec<usize>,
    homes: Vec<Option<usize>>,
    fault: Option<Error>,
}

thread_local! {
    /// A body may itself run a loop, or begin a sum.
    static TRACES: RefCell<Vec<Trace>> = const { RefCell::new(Vec::new()) };
    static FIRST: Cell<u32> = const { Cell::new(0) };
}

/// Applies `change` to the current trace, if there is one and it has not failed.
pub(crate) fn with<T>(change: impl FnOnce(&mut Trace) -> Result<T>) -> Option<T> {
    TRACES.with_borrow_mut(|traces| {
        let trace = traces.last_mut().filter(|trace| trace.fault.is_none())?;
        change(trace).map_err(|error| trace.fault = Some(error)).ok()
    })
}

/// Makes the loop fail, since an operator has no way to.
#[track_caller]
pub(crate) fn refuse(error: Error) {
    let error = error.at(Location::caller());
    with(|_| Err::<(), _>(error));
}

impl Trace {
    pub fn of(body: impl FnOnce()) -> Result<Self> {
        /// Ends the trace even if the body panics.
        struct Depth(usize);
        impl Drop for Depth {
            fn drop(&mut self) {
                TRACES.with_borrow_mut(|traces| traces.truncate(self.0));
            }
        }
        // A stride of the golden ratio keeps successive traces far apart.
        FIRST.set((FIRST.get() + (f64::from(HANDLES) * 0.618) as u32) % HANDLES);
        let _depth = Depth(TRACES.with_borrow(Vec::len));
        TRACES
            .with_borrow_mut(|traces| traces.push(Self { first: FIRST.get(), ..Self::default() }));
        body();
        let trace = TRACES.with_borrow_mut(Vec::pop).expect("the trace was pushed above");
        trace.verdict().map(|()| trace)
    }

    fn verdict(&self) -> Result<()> {
        self.fault.clone().map_or(Ok(()), Err)?;
        if !self.open.is_empty() {
            return Err(Error::usage("a jump leaves a `for` whose bounds differ between sites")
                .with_help("put the rest of its body under an `if`"));
        }
        let race = self.shifted.iter().find(|&&(field, _)| self.graph.writes(field));
        race.map_or(Ok(()), |&(field, location)| {
            let name = self.graph.fields[field].name;
            let message =
                format!("this loop writes `{name}`, so it cannot read it at another site");
            let help = "write to another field, or read from a clone";
            Err(Error::usage(message).with_help(help).at(location))
        })
    }

    fn push(&mut self, operation: Operation, operands: &[Term], shape: Shape) -> Result<Handle> {
        let position = self.graph.nodes.len();
        if position == MAX_NODES {
            let message = format!("the loop has over {MAX_NODES} operations once it is unrolled");
            let help = "keep a long `for` as a loop of the kernel: `for k in 0..Expr::from(n)`";
            return Err(Error::refused(message).with_help(help));
        }
        let operands = operands.iter().map(|&term| self.position(term)).collect::<Result<_>>()?;
        if matches!(operation, Operation::Else | Operation::End) {
            self.open.pop();
        }
        if matches!(operation, Operation::If | Operation::Else | Operation::For) {
            self.open.push(position);
        }
        self.homes.push(self.open.last().copied().filter(|_| operation != Operation::Declare));
        self.graph.nodes.push(Node { operation, operands, shape, name: None });
        Ok(Handle((self.first + position as u32) % HANDLES))
    }

    fn position(&self, Term { handle, shape }: Term) -> Result<usize> {
        let position = (handle.0.wrapping_sub(self.first) % HANDLES) as usize;
        let node = self.graph.nodes.get(position).filter(|_| handle != Handle::NONE);
        if node.is_none_or(|node| node.shape != shape) {
            return Err(Error::usage("this loop uses an `Expr` that was made outside it")
                .with_help("capture a plain number or tensor, or a `Scalar`"));
        }
        if self.homes[position].is_some_and(|home| !self.open.contains(&home)) {
            let message = "a value is used after the end of the `if` or `for` that computed it";
            return Err(Error::usage(message)
                .with_help("hand it out by assigning to a `let mut` variable in that block"));
        }
        Ok(position)
    }
}
