//! The options of vector mode and of matrices, and the file that a matrix becomes.

use clap::Args;
use kerngrad::{Items, Layout, Matrix, Parameter, Request};

use crate::command::array::Array;
use crate::command::failure::{Failure, Result};
use crate::command::results::Output;

#[derive(Args)]
pub struct MatrixOptions {
    /// Take N seeds in one launch, along a leading axis; for a matrix, N rows or columns
    #[arg(long, value_name = "N")]
    pub width: Option<usize>,
    /// Give the Jacobian as one block for each item [default N: the work-items]
    #[arg(long, value_name = "N", require_equals = true)]
    pub per_item: Option<Option<usize>>,
    /// The buffers in --wrt that all items read
    #[arg(long, value_name = "NAME,…", value_delimiter = ',', requires = "per_item")]
    pub shared: Vec<String>,
    /// Element k of item i is at k * N + i, and not next to the item's others
    #[arg(long, requires = "per_item")]
    pub planar: bool,
}

impl MatrixOptions {
    pub fn apply(&self, request: Request) -> Request {
        let items = self.per_item.map(|count| {
            let items = Items::new().shared(&self.shared).planar(self.planar);
            count.into_iter().fold(items, Items::count)
        });
        items
            .into_iter()
            .fold(self.width.into_iter().fold(request, Request::width), Request::per_item)
    }
}

/// A seed or result of vector mode holds `width` of so many elements, along its first axis.
pub fn check_lanes(shadow: &Parameter, array: &Array, width: usize, elements: usize) -> Result<()> {
    let (name, given) = (shadow.name(), array.len(shadow.layout()));
    let message = match array.shape[..] {
        _ if given != width * elements => format!(
            "`{name}` has {elements} elements, so {width} of its derivatives have {}, not {given}",
            width * elements
        ),
        [first, _, ..] if ![width, given].contains(&(first as usize)) => {
            format!("the derivatives of `{name}` have the shape {:?}", array.shape)
        }
        _ => return Ok(()),
    };
    Err(Failure::wrong_call(message).with_help(format!("stack {width} along a leading axis")))
}

pub fn output(name: &str, matrix: &Matrix) -> Result<Output> {
    let array = Array::plain(matrix.scalar(), matrix.shape(), matrix.buffer()?.read()?);
    Ok(Output { name: name.into(), layout: Layout::from(matrix.scalar()), array })
}
