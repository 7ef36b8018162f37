//! A bar chart of generated over baseline time: a band for each workload, with a bar for each run.

use crate::report::{Report, Row};

const WIDTH: f64 = 720.0;
/// Where the bars start, and the length of the longest.
const LEFT: f64 = 120.0;
const SPAN: f64 = 540.0;
/// The height of a bar, and of a line of text.
const LINE: f64 = 16.0;
const GAP: f64 = 8.0;
const COLOURS: [&str; 4] = ["#0072b2", "#e69f00", "#009e73", "#cc79a7"];

pub fn svg(reports: &[Report]) -> String {
    let rows = || reports.iter().flat_map(|report| &report.rows);
    let scale = SPAN / rows().filter_map(ratio).fold(2.0, f64::max);
    let runs = || reports.iter().zip(COLOURS.into_iter().cycle());

    let mut body = text(LEFT, GAP, "start", "Time of the generated adjoint ÷ the baseline's");
    let mut y = LINE + 2.0 * GAP;
    for (report, colour) in runs() {
        body += &bar(y, LINE, colour, &report.title());
        y += LINE;
    }
    y += 2.0 * GAP;
    let (top, mut drawn, mut bars) = (y, Vec::new(), String::new());
    for name in rows().map(|row| &row.workload) {
        if drawn.contains(&name) {
            continue;
        }
        drawn.push(name);
        bars += &text(LEFT - GAP, y + LINE * (reports.len() - 1) as f64 / 2.0, "end", name);
        for (report, colour) in runs() {
            if let Some(row) = report.rows.iter().find(|row| row.workload == *name) {
                bars += &bar(y, scale * ratio(row).unwrap_or(0.0), colour, &row.adjoint.verdict());
            }
            y += LINE;
        }
        y += GAP;
    }
    let (level, height) = (LEFT + scale, y + LINE + GAP);
    body += &format!("<path d='M{level:.1} {}V{y}' stroke='#bbb'/>\n{bars}", top - GAP);
    body += &text(level, y, "middle", "baseline");
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' \
         viewBox='0 0 {WIDTH} {height}' font-family='sans-serif' font-size='12'>\n\
         <rect width='100%' height='100%' fill='white'/>\n{body}</svg>\n"
    )
}

fn ratio(row: &Row) -> Option<f64> {
    row.adjoint.right().map(|figures| figures.ratio)
}

fn bar(y: f64, length: f64, colour: &str, label: &str) -> String {
    let (label, height) = (text(LEFT + length + GAP / 2.0, y, "start", label), LINE - 2.0);
    format!(
        "<rect x='{LEFT}' y='{y}' width='{length:.1}' height='{height}' fill='{colour}'/>{label}"
    )
}

/// One line, whose top is at `y`.
fn text(x: f64, y: f64, anchor: &str, words: &str) -> String {
    let words = words.replace('&', "&amp;").replace('<', "&lt;");
    format!("<text x='{x:.1}' y='{}' text-anchor='{anchor}'>{words}</text>\n", y + 0.7 * LINE)
}
