//! The report for programs.

use serde_json::{Value, json};

use super::{ErrorReport, LineError, OutputError, VariableError};

const FORMAT_VERSION: u32 = 1;

impl ErrorReport {
    /// Everything but each number's own value and bound. What is not finite is `null`.
    pub fn to_json(&self) -> String {
        let outputs = Vec::from_iter(self.outputs.iter().map(output));
        let report = json!({"version": FORMAT_VERSION, "kernel": self.kernel, "outputs": outputs});
        format!("{report:#}\n")
    }
}

fn output(it: &OutputError) -> Value {
    let number = |index: usize| {
        let (value, bound, relative) = (it.values[index], it.bounds[index], it.relative(index));
        json!({"index": index, "value": value, "bound": bound, "relative": relative})
    };
    json!({
        "name": it.name,
        "numbers": it.bounds.len(),
        "bounded": it.bounded().count(),
        "mean": it.mean(),
        "worst": it.worst().map(number),
        "worst_relative": it.worst_relative().map(number),
        "lines": Vec::from_iter(it.lines.iter().map(line)),
        "variables": Vec::from_iter(it.variables.iter().map(variable)),
    })
}

fn line(it: &LineError) -> Value {
    let location = it.location.as_ref();
    json!({
        "file": location.map(|it| it.file()),
        "line": location.map(|it| it.line()),
        "text": location.and_then(|it| it.text()).map(str::trim),
        "contribution": it.contribution,
    })
}

fn variable(it: &VariableError) -> Value {
    json!({
        "name": it.name,
        "type": it.scalar.to_string(),
        "contribution": it.contribution,
        "half": it.in_half,
        "float": it.in_float,
        "double": it.in_double,
    })
}
