//! Derivatives, and what is asked of them.

use kerngrad::{Items, Mode};
use pyo3::prelude::*;

use crate::error::Result;
use crate::guard::compile;
use crate::kernel::{choose, target};

#[pyclass(frozen, module = "kerngrad._native")]
pub struct Request(pub kerngrad::Request);

#[pymethods]
impl Request {
    #[new]
    fn new(
        kind: &str,
        wrt: Vec<String>,
        of: Vec<String>,
        deterministic: bool,
        memory_budget: Option<u64>,
        per_item: Option<(Option<usize>, Vec<String>)>,
    ) -> Result<Self> {
        let modes = [
            ("vjp", Mode::Reverse),
            ("split", Mode::Split),
            ("jvp", Mode::Forward),
            ("jvp2", Mode::Forward),
            ("hvp", Mode::Hvp),
            ("jacobian", Mode::Jacobian),
            ("hessian", Mode::Hessian),
        ];
        let mut request = kerngrad::Request::new(choose("mode", kind, &modes)?).wrt(wrt).of(of);
        request = memory_budget.into_iter().fold(request, kerngrad::Request::memory_budget);
        if kind == "jvp2" {
            request = request.order(2).mixed(true);
        }
        if let Some((count, shared)) = per_item {
            request =
                request.per_item(count.into_iter().fold(Items::new().shared(shared), Items::count));
        }
        Ok(Self(request.deterministic(deterministic)))
    }
}

#[pyclass(frozen, module = "kerngrad._native")]
pub struct Derivative(pub kerngrad::Derivative);

#[pymethods]
impl Derivative {
    fn source(&self, py: Python<'_>, target_name: &str) -> Result<String> {
        compile(py, || Ok(self.0.emit(target(target_name)?)?))
    }

    fn explain(&self, kernel_name: &str) -> String {
        kerngrad::command::explanation(kernel_name, &self.0.notes()).join("\n")
    }
}
