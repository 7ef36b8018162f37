//! `kerngrad._native`, the part of the Python package that talks to the library.
//!
//! Python works out once, for each set of shapes, what a call has to do, and writes that down as a
//! [`script`] of [`step`]s on numbered slots. The result is [`prepared`]: running it needs only
//! memory for its operands and results, and no interpreter. `_native.pyi` has the signatures.

mod dlpack;
mod error;
mod frame;
mod guard;
mod kernel;
mod launch;
mod memory;
mod operation;
mod prepared;
mod queue;
mod recorded;
mod request;
mod script;
mod step;
mod tape;
mod value;
mod xla;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the `kerngrad` command, and gives its exit status.
#[pyfunction]
#[expect(unsafe_code, reason = "the command runs the caller's kernels unchecked")]
fn command(py: Python<'_>, words: Vec<OsString>) -> u8 {
    // SAFETY: only the console script calls this, and the process is the command's own.
    py.detach(|| unsafe { kerngrad::command::main(words) })
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(command, module)?)?;
    module.add_function(wrap_pyfunction!(value::encode_number, module)?)?;
    module.add_function(wrap_pyfunction!(value::sampler_flags, module)?)?;
    module.add_function(wrap_pyfunction!(xla::handlers, module)?)?;
    module.add_function(wrap_pyfunction!(xla::register, module)?)?;
    module.add_class::<dlpack::Tensor>()?;
    module.add_class::<kernel::Bundle>()?;
    module.add_class::<kernel::Kernel>()?;
    module.add_class::<kernel::Parameter>()?;
    module.add_class::<launch::Launch>()?;
    module.add_class::<memory::Memory>()?;
    module.add_class::<operation::Operation>()?;
    module.add_class::<queue::Event>()?;
    module.add_class::<queue::Queue>()?;
    module.add_class::<request::Derivative>()?;
    module.add_class::<request::Request>()?;
    module.add_class::<script::Script>()?;
    module.add_class::<tape::Tape>()
}
