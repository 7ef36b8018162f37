//! The data, the first guess and the fit on logarithmic axes, above the fit's residuals.

use super::least_squares::Data;

const LEFT: f64 = 70.0;
const RIGHT: f64 = 620.0;
const TOP: f64 = 20.0;
const BOTTOM: f64 = 340.0;
/// Where a residual of zero is, and how far above it one of a standard deviation.
const RESIDUALS: f64 = 405.0;
const SIGMA: f64 = 12.0;

const DATA: &str = "#2166ac";
const GUESS: &str = r##"stroke="#888" stroke-dasharray="5 4""##;
const FIT: &str = r##"stroke="#d6301d" stroke-width="1.5""##;
const GRID: &str = r##"stroke="#ddd""##;

/// A logarithmic axis that spans some values.
struct Axis {
    decades: [f64; 2],
    pixels: [f64; 2],
}

impl Axis {
    fn spanning<'a>(values: impl IntoIterator<Item = &'a f64>, pixels: [f64; 2]) -> Self {
        let widen = |[low, high]: [f64; 2], it: &f64| [low.min(it.log10()), high.max(it.log10())];
        let [low, high] = values.into_iter().fold([f64::INFINITY, f64::NEG_INFINITY], widen);
        let margin = 0.02 * (high - low);
        Self { decades: [low - margin, high + margin], pixels }
    }

    fn at(&self, value: f64) -> f64 {
        let ([low, high], [from, to]) = (self.decades, self.pixels);
        from + (to - from) * (value.log10() - low) / (high - low)
    }

    fn ticks(&self) -> impl Iterator<Item = f64> {
        (self.decades[0].ceil() as i32..=self.decades[1].floor() as i32).map(|it| 10_f64.powi(it))
    }
}

pub fn svg(q: &[f64], data: &Data, guess: &[f64], fit: &[f64]) -> String {
    let x = Axis::spanning(q, [LEFT, RIGHT]);
    let y = Axis::spanning(data.values.iter().chain(guess), [BOTTOM, TOP]);
    let mut parts = vec![r#"<rect width="640" height="500" fill="white"/>"#.to_owned()];
    for tick in x.ticks() {
        parts.push(line([(x.at(tick), TOP), (x.at(tick), 450.0)], GRID));
        parts.push(text(x.at(tick), 466.0, "middle", &tick.to_string()));
    }
    let levels = y.ticks().map(|tick| (y.at(tick), tick.to_string()));
    let sigmas = [-3.0, 0.0, 3.0].map(|sigmas| (RESIDUALS - SIGMA * sigmas, format!("{sigmas} σ")));
    for (level, label) in levels.chain(sigmas) {
        parts.push(line([(LEFT, level), (RIGHT, level)], GRID));
        parts.push(text(LEFT - 6.0, level + 4.0, "end", &label));
    }
    for (i, &q) in q.iter().enumerate() {
        let residual = (data.values[i] - fit[i]) / data.errors[i];
        parts.push(dot(x.at(q), y.at(data.values[i])));
        parts.push(dot(x.at(q), RESIDUALS - SIGMA * residual));
    }
    for (level, label, values, style) in [(60.0, "guess", guess, GUESS), (80.0, "fit", fit, FIT)] {
        parts.push(line(q.iter().zip(values).map(|(&q, &it)| (x.at(q), y.at(it))), style));
        parts.push(line([(500.0, level), (530.0, level)], style));
        parts.push(text(538.0, level + 4.0, "start", label));
    }
    parts.extend([dot(515.0, 40.0), text(538.0, 44.0, "start", "data")]);
    parts.push(text((LEFT + RIGHT) / 2.0, 488.0, "middle", "q, 1/Å"));
    parts.push(text(LEFT, 14.0, "start", "intensity, 1/cm"));
    parts.push(text(LEFT, 360.0, "start", "residuals"));
    let root =
        r#"xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 500" font-family="sans-serif""#;
    format!("<svg {root} font-size=\"13\">\n{}\n</svg>\n", parts.join("\n"))
}

fn line(points: impl IntoIterator<Item = (f64, f64)>, style: &str) -> String {
    let points = Vec::from_iter(points.into_iter().map(|(x, y)| format!("{x:.1},{y:.1}")));
    format!(r#"<polyline points="{}" fill="none" {style}/>"#, points.join(" "))
}

fn dot(x: f64, y: f64) -> String {
    format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="2" fill="{DATA}"/>"#)
}

fn text(x: f64, y: f64, anchor: &str, words: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{words}</text>"#)
}
