//! The report for people.

use std::fmt;

use super::{ErrorReport, OutputError};

/// How many lines and variables a table lists.
const ROWS: usize = 12;

impl fmt::Display for ErrorReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, output) in self.outputs.iter().enumerate() {
            write!(f, "{}{output}", if at == 0 { "" } else { "\n" })?;
        }
        Ok(())
    }
}

impl fmt::Display for OutputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, count, all) = (&self.name, self.bounded().count(), self.bounds.len());
        write!(f, "{name}: rounding error of {count} number{}", if count == 1 { "" } else { "s" })?;
        if count < all {
            write!(f, " ({} more are left out or not finite)", all - count)?;
        }
        writeln!(f)?;
        let Some((worst, relative)) = self.worst().zip(self.worst_relative()) else {
            return Ok(());
        };
        let place = |index: usize| format!("at {name}[{index}] = {:.6e}", self.values[index]);
        writeln!(f, "  largest bound     {:<9.2e} {}", self.bounds[worst], place(worst))?;
        writeln!(f, "  largest relative  {:<9.2e} {}", self.relative(relative), place(relative))?;
        writeln!(f, "  mean bound        {:.2e}", self.mean())?;
        self.write_lines(f)?;
        self.write_variables(f)
    }
}

impl OutputError {
    fn share(&self, contribution: f64) -> String {
        let whole: f64 = self.lines.iter().map(|line| line.contribution).sum();
        format!("{:.1}%", if contribution == 0.0 { 0.0 } else { 100.0 * contribution / whole })
    }

    fn write_lines(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.lines.is_empty() {
            return writeln!(f, "\n  no operation rounds");
        }
        writeln!(f, "\n   share  of mean   line")?;
        for line in self.lines.iter().take(ROWS) {
            let place = line.location.as_ref().map_or("unknown".into(), |it| {
                let text = it.text().map(|text| format!(": {}", text.trim()));
                format!("{}:{}{}", it.file(), it.line(), text.unwrap_or_default())
            });
            let share = self.share(line.contribution);
            writeln!(f, "  {share:>6}  {:<9.2e} {place}", line.contribution)?;
        }
        write_rest(f, self.lines.len())
    }

    fn write_variables(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.variables.is_empty() {
            return Ok(());
        }
        writeln!(f, "\n                    mean bound with it in")?;
        writeln!(f, "   share  of mean   half      float     double    variable")?;
        for it in self.variables.iter().take(ROWS) {
            write!(f, "  {:>6}  ", self.share(it.contribution))?;
            for number in [it.contribution, it.in_half, it.in_float, it.in_double] {
                write!(f, "{number:<9.2e} ")?;
            }
            writeln!(f, "{} {}", it.scalar, it.name)?;
        }
        write_rest(f, self.variables.len())
    }
}

fn write_rest(f: &mut fmt::Formatter<'_>, all: usize) -> fmt::Result {
    if all > ROWS { writeln!(f, "  and {} more, in the JSON report", all - ROWS) } else { Ok(()) }
}
