//! The results as Markdown, with one table for each run.

use crate::report::{Report, Row};

const HEADER: &str = "\
| kernel | primal, ms | baseline, ms | generated, ms | generated ÷ baseline | share of ceiling \
| scratch, MiB | translated ÷ primal | forward ÷ primal |
|---|--:|--:|--:|--:|--:|--:|--:|--:|";

pub fn tables(reports: &[Report]) -> String {
    Vec::from_iter(reports.iter().map(table)).join("\n")
}

fn table(report: &Report) -> String {
    let mut text = format!("**{}.** {}\n\n{HEADER}\n", report.title(), report.ceilings);
    for set in report.sets() {
        text.extend(set.0.iter().map(|row| line(row, report)));
        let (name, [translated, adjoint, forward]) = (set.name(), set.geometric_means());
        text += &format!(
            "| **geometric mean, {name}** | | | | {adjoint} | | | {translated} | {forward} |\n"
        );
    }
    text
}

fn line(row: &Row, report: &Report) -> String {
    let cells = [
        format!("`{}`", row.workload),
        format!("{:.3}", row.primal_ms),
        format!("{:.3}", row.baseline_ms),
        row.adjoint.right().map_or(String::new(), |figures| format!("{:.3}", figures.ms)),
        row.adjoint.verdict(),
        report.share(row),
        format!("{:.0}", row.scratch()),
        row.translated.verdict(),
        row.forward.verdict(),
    ];
    format!("| {} |\n", cells.join(" | "))
}
