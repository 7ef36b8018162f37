//! The matrix that a launch's arguments give, and the passes that suit it.

use std::fmt;

use kerngrad_diff as diff;
use kerngrad_diff::matrix::{Form, cheaper_direction, floats_in, precision};
use kerngrad_ir::Direction;

use super::width;
use crate::launch::Launch;
use crate::{Error, ErrorKind, Parameter, Result, Scalar};

/// A Hessian of fewer columns times work-items does not repay the time that a driver takes to build
/// several lanes of its products.
const RUNS_WORTH_LANES: u64 = 1 << 22;

pub(crate) struct Shape {
    form: Form,
    pub items: Option<u64>,
    /// Those of a block, if there are items.
    rows: u64,
    columns: u64,
    pub scalar: Scalar,
    /// The mode that must be used, whatever it costs.
    direction: Option<Direction>,
}

/// An argument along one side.
struct Part<'a> {
    parameter: &'a Parameter,
    elements: u64,
    is_dealt_out: bool,
}

impl Shape {
    /// There is none unless the request is for a matrix. It must have each buffer's first name.
    pub fn of(launch: &Launch<'_>, request: &diff::Request) -> Result<Option<Self>> {
        let Some(form) = Form::of(request.mode) else { return Ok(None) };
        let per_item = request.matrix.per_item.as_ref();
        let side = |positions: &[usize], shared: &[usize]| {
            Vec::from_iter(positions.iter().map(|&at| {
                let parameter = &launch.kernel.parameters()[at];
                Part {
                    parameter,
                    elements: launch.args[at].bytes() / parameter.layout().size() as u64,
                    is_dealt_out: parameter.is_buffer() && !shared.contains(&at),
                }
            }))
        };
        let columns = side(&request.wrt, per_item.map_or(&[], |it| it.shared.as_slice()));
        let rows = side(if form == Form::Jacobian { &request.of } else { &request.wrt }, &[]);
        let parts = || rows.iter().chain(&columns);
        let outputs = side(&request.of, &[]);
        let dealt_out = Vec::from_iter(outputs.iter().chain(&columns).filter(|it| it.is_dealt_out));
        let items = per_item.map(|_| count_items(launch, &dealt_out)).transpose()?;
        let has_shared = items.is_some() && columns.iter().any(|part| !part.is_dealt_out);
        let scalar = Scalar::from_ir(precision(parts().map(|it| &it.parameter.layout().0)), false);
        Ok(Some(Self {
            form,
            items,
            rows: rows.iter().map(|part| part.floats(items)).sum(),
            columns: columns.iter().map(|part| part.floats(items)).sum(),
            scalar,
            direction: (has_shared || form != Form::Jacobian).then_some(Direction::Forward),
        }))
    }

    /// Chooses the mode and, unless the request has one, the least width that takes as few passes
    /// as the greatest that the launch can afford.
    pub fn fit(&self, launch: &Launch<'_>, request: &mut diff::Request) {
        let direction = self.direction.unwrap_or(cheaper_direction(self.rows, self.columns));
        let seeded = if direction == Direction::Forward { self.columns } else { self.rows }.max(1);
        let runs = launch.geometry.global().into_iter().fold(seeded, u64::saturating_mul);
        let affordable = match self.form {
            Form::Square | Form::Diagonal if runs < RUNS_WORTH_LANES => 1,
            _ => width::affordable(launch, &[&request.wrt[..], &request.of].concat()),
        };
        let even = seeded.div_ceil(seeded.div_ceil(affordable));
        request.width.get_or_insert(even as u32);
        request.matrix.direction = Some(direction);
    }

    pub fn extents(&self) -> Vec<usize> {
        let columns = Some(self.columns).filter(|_| self.form != Form::Diagonal);
        [self.items, Some(self.rows), columns].into_iter().flatten().map(|it| it as usize).collect()
    }

    pub fn bytes(&self) -> u128 {
        let extents = self.extents().into_iter().map(|extent| extent as u128);
        extents.fold(self.scalar.size() as u128, u128::saturating_mul)
    }

    /// Adds to a refusal what the launch took the items to be.
    pub fn explain(&self, error: Error) -> Error {
        let Self { rows, columns, .. } = self;
        match self.items.filter(|_| error.kind() == ErrorKind::Refused && error.log().is_none()) {
            Some(items) => {
                error.with_log(format!("There were {items} items, of {rows} × {columns}."))
            }
            None => error,
        }
    }

    /// What to ask for if it is too large.
    pub fn alternative(&self) -> &'static str {
        match (self.form, self.items) {
            (Form::Jacobian, None) => {
                "if each item's outputs depend only on its own inputs, ask for a block per item \
                 (`--per-item`); otherwise take its products with vectors, in forward or reverse mode"
            }
            (Form::Jacobian, Some(_)) => {
                "state the number of items if there are more (`--per-item=N`), and name the inputs \
                 that all of them read (`--shared`)"
            }
            _ => {
                "take its products with vectors (`--mode hvp`), its diagonal alone (`--mode \
                 hessian-diagonal`) or, if the items are independent, a block for each (`--per-item`)"
            }
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let extents = Vec::from_iter(self.extents().iter().map(usize::to_string));
        write!(f, "{} {}s", extents.join(" × "), self.scalar)
    }
}

impl Part<'_> {
    /// Its rows or columns in the block of one of so many items, or in the whole.
    fn floats(&self, items: Option<u64>) -> u64 {
        let own = self.elements / items.filter(|_| self.is_dealt_out).unwrap_or(1);
        own * floats_in(&self.parameter.layout().0, self.parameter.is_buffer())
    }
}

fn count_items(launch: &Launch<'_>, buffers: &[&Part]) -> Result<u64> {
    let Some(items) = launch.items else {
        let common = buffers.iter().map(|part| part.elements).fold(0, greatest_common_divisor);
        let small = (1..=common.isqrt()).filter(|&divisor| common.is_multiple_of(divisor));
        let work_items = launch.geometry.global().into_iter().fold(1, u64::saturating_mul);
        let divisors = small.flat_map(|divisor| [divisor, common / divisor]);
        return Ok(divisors.filter(|&divisor| divisor <= work_items).max().unwrap_or(1));
    };
    match buffers.iter().find(|part| !part.elements.is_multiple_of(items)) {
        None => Ok(items),
        Some(Part { parameter, elements, .. }) => {
            let message =
                format!("`{parameter}` has {elements} elements, which {items} items cannot divide");
            Err(Error::usage(message).with_help("name it as shared if it is an input to them all"))
        }
    }
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
