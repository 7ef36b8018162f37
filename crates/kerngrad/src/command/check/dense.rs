//! A derivative that has been computed whole, as the subject of a check.

use kerngrad::{Kernel, Matrix, Parameter, ParameterKind, Result};

use super::subject::{Sparse, Subject, Variable};
use crate::command::matrix::MatrixOptions;

/// Entries `(output, input, slope)`. Those in one place add up, and those left out are zero.
pub struct Dense {
    entries: Vec<(usize, usize, f64)>,
    outputs: usize,
    is_diagonal: bool,
}

/// The rows or the columns of a matrix.
pub struct Side<'a> {
    pub kernel: &'a Kernel,
    pub options: &'a MatrixOptions,
    pub variables: &'a [Variable],
    /// Whether they are inputs, which items may share.
    pub are_inputs: bool,
}

impl Dense {
    pub fn column(slopes: Vec<f64>) -> Self {
        let entries = Vec::from_iter(slopes.into_iter().enumerate().map(|(at, it)| (at, 0, it)));
        Self { outputs: entries.len(), entries, is_diagonal: false }
    }

    pub fn of(matrix: &Matrix, rows: &Side, columns: &Side) -> Result<Self> {
        let is_per_item = columns.options.per_item.is_some();
        let items = if is_per_item { matrix.shape()[0] } else { 1 };
        let is_diagonal = matrix.shape().len() == 1 + usize::from(is_per_item);
        let (mut slopes, mut entries) = (matrix.read()?.into_iter(), Vec::new());
        for item in 0..items {
            let inputs = columns.indices(item, items)?;
            for output in rows.indices(item, items)? {
                let inputs = if is_diagonal { &[output][..] } else { &inputs };
                let row = inputs.iter().zip(&mut slopes).filter(|(_, slope)| *slope != 0.0);
                entries.extend(row.filter_map(|(&input, slope)| Some((output?, input?, slope))));
            }
        }
        Ok(Self { entries, outputs: rows.variables.iter().map(Variable::len).sum(), is_diagonal })
    }
}

impl Side<'_> {
    /// Which of the variables' numbers each row or column of an item's block is, if not padding.
    fn indices(&self, item: usize, items: usize) -> Result<Vec<Option<usize>>> {
        let (mut indices, mut start) = (Vec::new(), 0);
        for variable in self.variables {
            let parameter = self.kernel.parameter(&variable.numbers.name)?;
            let is_it = |name| self.kernel.parameter(name).is_ok_and(|it| it == parameter);
            let is_shared =
                !is_memory(parameter) || (self.are_inputs && self.options.shared.iter().any(is_it));
            let places = places(parameter);
            let floats = places.iter().flatten().count();
            let own = variable.len() / floats / if is_shared { 1 } else { items };
            for nth in 0..own {
                let element = match (is_shared, self.options.planar) {
                    (true, _) => nth,
                    (false, true) => nth * items + item,
                    (false, false) => item * own + nth,
                };
                indices.extend(places.iter().map(|it| Some(start + element * floats + (*it)?)));
            }
            start += variable.len();
        }
        Ok(indices)
    }
}

fn is_memory(parameter: &Parameter) -> bool {
    matches!(parameter.kind(), ParameterKind::Buffer(_) | ParameterKind::Image(_))
}

/// Which of an element's floats each of its rows or columns is. A buffer of one type of float has
/// them for its padding too.
fn places(parameter: &Parameter) -> Vec<Option<usize>> {
    let numbers = Vec::from_iter(parameter.layout().numbers());
    let (size, is_buffer) = (numbers[0].1.size(), is_memory(parameter));
    if is_buffer && numbers.iter().all(|it| it.1 == numbers[0].1) {
        let offsets = (0..parameter.layout().size()).step_by(size);
        return offsets.map(|offset| numbers.iter().position(|it| it.0 == offset)).collect();
    }
    (0..numbers.iter().filter(|it| it.1.is_float()).count()).map(Some).collect()
}

impl Subject for Dense {
    fn is_forward(&self) -> bool {
        true
    }

    fn is_diagonal(&self) -> bool {
        self.is_diagonal
    }

    fn apply(&mut self, seed: &Sparse) -> Result<Vec<f64>> {
        let seed = std::collections::HashMap::<_, _>::from_iter(seed.iter().copied());
        let mut results = vec![0.0; self.outputs];
        for (output, input, slope) in &self.entries {
            results[*output] += seed.get(input).map_or(0.0, |by| by * slope);
        }
        Ok(results)
    }
}
