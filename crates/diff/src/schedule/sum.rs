//! The kernel that adds a finished derivative to the caller's result.

use kerngrad_ir::*;
use kerngrad_plan::{Expr, Grid};

use crate::interface::{Interface, add_buffer, param_name};
use crate::memory::{float_places, only_scalar};

/// A group size that every device takes.
const GROUP: i64 = 64;

pub(super) fn kernel(
    f: &Function,
    shadow: Value,
    result: Value,
    interface: &mut Interface,
) -> (Function, Grid) {
    let declared = f.root_layout(result).expect("the result is a parameter");
    let element =
        only_scalar(declared).map_or(declared.clone(), |scalar| Layout::of(scalar.into()));
    let count = Expr::bytes(&param_name(f, result)) / element.size() as i64;

    let mut kernel = Function::new("sum", true);
    kernel.location = f.location;
    let [from, to] = [shadow, result].map(|root| {
        add_buffer(
            &mut kernel,
            &param_name(f, root),
            Space::Global,
            element.clone(),
            root == shadow,
        )
    });
    let grid = for_each_index(&mut kernel, interface, count, |b, index| {
        add_element(b, [from, to], index, &element)
    });
    (kernel, grid)
}

/// Adds the floats of an element of the first buffer to those of the second.
pub(crate) fn add_element(b: &mut Builder, buffers: [Value; 2], index: Value, element: &Layout) {
    let [terms, sums] = buffers.map(|root| {
        let base = b.offset(root, index, element.size());
        float_places(b, base, element)
    });
    for ((term, ty), (place, _)) in terms.into_iter().zip(sums) {
        let [term, old] = [term, place].map(|pointer| b.load(pointer, ty));
        let sum = b.add(old, term);
        b.store(place, sum);
    }
}

/// Gives `kernel` a work-item for each index below `count`, and returns the grid to launch it on.
pub(crate) fn for_each_index(
    kernel: &mut Function,
    interface: &mut Interface,
    count: Expr,
    visit: impl FnOnce(&mut Builder, Value),
) -> Grid {
    let (end, body) = (interface.add_long(kernel, "count", count.clone()), kernel.body);
    let b = &mut Builder::new(kernel, body);
    let index = b.launch(LaunchQuery::GlobalId, 0);
    let is_inside = b.compare(Predicate::Lt, index, end);
    b.when(is_inside, |b| visit(b, index));
    let items = (count + (GROUP - 1)) / GROUP * GROUP;
    Grid { global: [items, 1.into(), 1.into()], local: [GROUP, 1, 1].map(Expr::from) }
}
