//! The results on the terminal, row by row as they come.

use std::io::{self, Write, stdout};

use crate::compare::TOLERANCE;
use crate::report::{Outcome, Report, Row};

const LEGEND: &str = "Medians in ms. The adjoint's ratio is to the baseline, the others' to the \
                      primal. Means are geometric.";
const COLUMNS: [&str; 3] = ["translated", "adjoint", "forward"];
const WIDTHS: [usize; 8] = [9, 18, 10, 19, 18, 12, 6, 19];

pub fn print_header(report: &Report) -> io::Result<()> {
    writeln!(
        stdout(),
        "{}, size {:?}\n{}\n{LEGEND}",
        report.title(),
        report.size,
        report.ceilings
    )?;
    let [translated, adjoint, forward] = COLUMNS;
    let times = ["primal", translated, "baseline", adjoint, forward];
    print_line("", &[&times[..], &["scratch MiB", "error", "adjoint of ceiling"]].concat())
}

pub fn print_row(row: &Row, report: &Report) -> io::Result<()> {
    let right = row.outcomes().into_iter().filter_map(Outcome::right);
    let error = right.map(|figures| figures.error).fold(0.0, f64::max);
    let cells = [
        format!("{:.3}", row.primal_ms),
        cell(&row.translated),
        format!("{:.3}", row.baseline_ms),
        cell(&row.adjoint),
        cell(&row.forward),
        format!("{:.1}", row.scratch()),
        format!("{error:.0e}"),
        report.share(row),
    ];
    print_line(&row.workload, &cells)
}

pub fn print_footer(report: &Report) -> io::Result<()> {
    for set in report.sets() {
        let [translated, adjoint, forward] = set.geometric_means();
        print_line(&format!("mean, {}", set.name()), &["", &translated, "", &adjoint, &forward])?;
    }
    report.rows.iter().try_for_each(print_remarks)
}

fn cell(outcome: &Outcome) -> String {
    match outcome {
        Outcome::Right(it) | Outcome::Wrong(it) => format!("{:.3} {:>8}", it.ms, outcome.verdict()),
        Outcome::Refused { .. } | Outcome::Failed { .. } => outcome.verdict(),
    }
}

fn print_remarks(row: &Row) -> io::Result<()> {
    for (column, outcome) in COLUMNS.iter().zip(row.outcomes()) {
        let remark = match outcome {
            Outcome::Right(_) => continue,
            Outcome::Wrong(it) => &format!("the error is {:.1e}, over {TOLERANCE}", it.error),
            Outcome::Refused { reason } | Outcome::Failed { reason } => reason,
        };
        writeln!(stdout(), "\n{}, {column}: {remark}", row.workload)?;
    }
    Ok(())
}

fn print_line(name: &str, cells: &[impl AsRef<str>]) -> io::Result<()> {
    let cells = cells.iter().zip(WIDTHS).map(|(cell, width)| format!(" {:>width$}", cell.as_ref()));
    writeln!(stdout(), "{}", format!("{name:15}{}", String::from_iter(cells)).trim_end())
}
