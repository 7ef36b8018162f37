//! A prepared call, run on Python's objects. This is the hot path.

#![expect(unsafe_code, reason = "operands arrive as addresses, and kernels run unchecked")]

use std::sync::Arc;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyInt};

use crate::frame::Content;
use crate::memory::{Memory, Pinned, pointer, wrong_size};
use crate::prepared::{Passing, Port, Prepared};
use crate::queue::Queue;
use crate::step::{Outcome, Step};
use crate::value;

#[pyclass(frozen, module = "kerngrad._native")]
pub struct Operation(pub Arc<Prepared>);

#[pymethods]
impl Operation {
    /// Memory is an address, a `Memory` or, for the `cpu` device, a host array. A value is a number
    /// or its bytes.
    fn run<'py>(
        &self,
        py: Python<'py>,
        queue: &Queue,
        operands: Vec<Bound<'py, PyAny>>,
        results: Vec<Bound<'py, PyAny>>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.0.check_counts(operands.len(), results.len())?;
        let mut pinned = Vec::new();
        let pairs = self.0.ports().zip(operands.iter().chain(&results));
        let contents = pairs.map(|(port, given)| content(port, given, &queue.0, &mut pinned));
        let contents = contents.collect::<PyResult<_>>()?;
        // SAFETY: whoever calls a function vouches for its kernel, as the manual says.
        let outcome = py.detach(|| unsafe { self.0.run(&queue.0, contents) })?;
        outcome.map(|outcome| describe(py, &queue.0, outcome)).transpose()
    }

    /// How many steps the derivative of a recording computes again, once it has run.
    #[getter]
    fn replays(&self) -> Option<u64> {
        self.0.steps.iter().find_map(|step| match step {
            Step::DeriveRecorded(recorded, _) | Step::RecordRecorded(recorded) => {
                recorded.replays()
            }
            _ => None,
        })
    }
}

fn content<'py>(
    port: &Port,
    given: &Bound<'py, PyAny>,
    queue: &kerngrad::Queue,
    pinned: &mut Vec<Pinned<'py>>,
) -> PyResult<Content> {
    let address = match port.passing {
        Passing::Value(Some(scalar)) => {
            return Ok(Content::Value(value::encode(given, &port.name, scalar)?));
        }
        Passing::Value(None) => {
            return Ok(Content::Value(given.cast::<PyBytes>()?.as_bytes().into()));
        }
        Passing::Memory if given.is_instance_of::<PyInt>() => pointer(given.extract()?),
        Passing::Memory => match given.cast::<Memory>() {
            Ok(memory) if memory.get().buffer.len() == port.bytes => {
                return Ok(Content::Memory(memory.get().buffer.clone()));
            }
            Ok(memory) => {
                return Err(wrong_size(&port.name, memory.get().buffer.len(), port.bytes).into());
            }
            Err(_) => pinned.push_mut(Pinned::new(given, &port.name, port.bytes)?).start().cast(),
        },
    };
    // SAFETY: the memory is pinned, or the package holds the array that it has the address of.
    Ok(unsafe { port.at(queue, address) }?)
}

fn describe<'py>(
    py: Python<'py>,
    queue: &kerngrad::Queue,
    outcome: Outcome,
) -> PyResult<Bound<'py, PyAny>> {
    match outcome {
        Outcome::Matrix(matrix) => {
            let memory = Memory::of_matrix(queue, matrix.clone())?;
            (memory, matrix.shape(), value::dtype(matrix.scalar())).into_bound_py_any(py)
        }
        Outcome::Tape(tape) => tape.into_bound_py_any(py),
        Outcome::Errors(report) => {
            let bounds =
                report.outputs.iter().map(|it| PyBytes::new(py, bytemuck::cast_slice(&it.bounds)));
            (Vec::from_iter(bounds), report.to_string(), report.to_json()).into_bound_py_any(py)
        }
        Outcome::Checked(checked) => (checked.has_passed, checked.lines).into_bound_py_any(py),
    }
}
