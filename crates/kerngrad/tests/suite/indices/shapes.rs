//! Random kernels that sum over neighbours or rows.

use std::fmt::Write;

use fastrand::Rng;

use super::int::{Int, number, variables};

/// `for (j = first; j < end; j++) { if (condition) sum += w[j + 2] * u[index]; if (stop) break; }`.
struct Term {
    trips: [Int; 2],
    condition: Int,
    index: Int,
    stop: Int,
}

/// `if (condition) v[output] = scale * c[output] * sum`, with the sum squared if it says so.
pub struct Shape {
    pub rank: usize,
    pub squares: bool,
    condition: Int,
    output: Int,
    terms: Vec<Term>,
}

/// Where a work-item stores, and the indices in `u` and `w` of the products that it sums.
pub type Item = (i32, Vec<[i32; 2]>);

/// A neighbour's coordinate under one of the rules for edges, and when it is read.
fn neighbour(rng: &mut Rng, rule: u8, at: &Int, shift: &Int, size: &Int) -> (Int, Int) {
    let (moved, zero, last) = (at.op("+", shift), number(0), size.plus(-1));
    let inside = number(-1).op("<", &moved).op("&&", &moved.op("<", size));
    let coordinate = match rule {
        0 => return (moved, inside),
        1 => moved.op("max", &zero).op("min", &last),
        2 => moved.op("+", size).op("%", size),
        3 => moved.op("<", &zero).choose(&zero.op("-", &moved), &moved.op("min", &last)),
        4 => moved.op("<", size).choose(&moved, &moved.op("-", size)).op("max", &zero),
        5 => moved.op("&", &number(7)),
        6 => moved.plus(2),
        7 => last.op("-", at).op("max", &zero),
        8 if rng.bool() => inside.choose(&moved, at),
        8 => moved.plus(2).op("/", &number(rng.i32(1..3))),
        _ => moved,
    };
    (coordinate, number(1))
}

impl Shape {
    pub fn random(rng: &mut Rng) -> Self {
        if rng.u8(0..3) == 0 { Self::rows(rng) } else { Self::stencil(rng) }
    }

    fn stencil(rng: &mut Rng) -> Self {
        let [x, y, j, nx, ny, pitch] = variables();
        let (rank, rules) = (rng.usize(1..3), [(); 2].map(|()| rng.u8(0..12)));
        let (row, lanes) = (if rng.u8(0..4) == 0 { &pitch } else { &nx }, rng.i32(-1..4).max(1));
        let axes = [(0, &x, &nx), (1, &y, &ny)];
        let mut condition = number(1);
        for &(d, at, size) in &axes[..rank] {
            let border = if rules[d] > 8 { 2 } else { rng.i32(0..4) / 3 };
            if border > 0 || rng.u8(0..4) > 0 {
                let inside =
                    number(border - 1).op("<", at).op("&&", &at.op("<", &size.plus(-border)));
                condition = condition.op("&&", &inside);
            }
        }
        let spanned = if rng.u8(0..5) == 0 { 1 } else { rank };
        let reach = rng.i32(0..4).min(2);
        let terms = Vec::from_iter((0..rng.usize(1..4)).map(|_| {
            let loops = rng.u8(0..4) == 0;
            let [first, end] = if loops { [-reach, reach + 1] } else { [0, 1] }.map(number);
            let end = if loops && rng.bool() { ny.plus(-3).op("min", &end) } else { end };
            let [(column, a), (line, b)] = axes.map(|(d, at, size)| {
                let shift =
                    if loops && rng.bool() { j.clone() } else { number(rng.i32(-reach..=reach)) };
                if d < spanned {
                    neighbour(rng, rules[d], at, &shift, size)
                } else {
                    (number(0), number(1))
                }
            });
            let index =
                line.op("*", row).op("+", &column).op("*", &number(lanes)).plus(rng.i32(0..lanes));
            let extra =
                if rng.u8(0..6) == 0 { x.op("!=", &number(rng.i32(0..4))) } else { number(1) };
            Term {
                trips: [first, end],
                condition: a.op("&&", &b).op("&&", &extra),
                index,
                stop: number(0),
            }
        }));
        Self {
            rank,
            squares: rng.u8(0..3) == 0,
            condition,
            output: if rank == 1 { x } else { y.op("*", row).op("+", &x) },
            terms,
        }
    }

    fn rows(rng: &mut Rng) -> Self {
        let [x, _, j, nx, ny, pitch] = variables();
        let mixed = x.op("^", &j.op("*", &number(5))).op("&", &number(7));
        let layouts = [
            x.op("*", &ny).op("+", &j),
            j.op("*", &nx).op("+", &x),
            j.op("*", &pitch).op("+", &x),
            x.clone(),
        ];
        let index = rng.choice(layouts).unwrap();
        let moves = [0, 0, 0, 0, 1, 2].map(number).into_iter().chain([nx.clone(), x.op("^", &ny)]);
        let moves = Vec::from_iter(moves);
        let mut terms = Vec::from_iter((0..rng.usize(0..5).max(2) - 1).map(|_| {
            let conditions = [
                number(1),
                number(1),
                mixed.op("<", &number(5)),
                j.op("<", &x),
                j.op("<", &number(5)),
            ];
            Term {
                trips: [
                    number(rng.i32(0..6) / 5),
                    if rng.u8(0..5) == 0 { x.op("min", &ny) } else { ny.clone() },
                ],
                condition: rng.choice(conditions).unwrap(),
                index: index.op("+", rng.choice(&moves).unwrap()),
                stop: if rng.bool() { mixed.op("<", &number(2)) } else { number(0) },
            }
        }));
        if rng.u8(0..4) == 0 {
            let (trips, index) = ([0, 1].map(number), x.op("^", &ny));
            terms.push(Term { trips, condition: number(1), index, stop: number(0) });
        }
        Self {
            rank: 1,
            squares: rng.u8(0..3) == 0,
            condition: if rng.bool() { x.op("<", &nx) } else { number(1) },
            output: x,
            terms,
        }
    }

    pub fn source(&self) -> String {
        let mut text = format!(
            "kernel void k(global const float* u, global const float* w, global const float* c, float scale,
              global float* v, int nx, int ny, int pitch) {{
  int x = get_global_id(0), y = get_global_id(1);
  if (!{}) return;
  float sum = 0.0f;\n",
            self.condition.0
        );
        for Term { trips: [first, end], condition, index, stop } in &self.terms {
            let read = format!("if ({}) sum += w[j + 2] * u[{}];", condition.0, index.0);
            match (first.0.as_str(), end.0.as_str()) {
                ("(0)", "(1)") => writeln!(text, "  {{ int j = 0; {read} }}"),
                (first, end) => writeln!(
                    text,
                    "  for (int j = {first}; j < {end}; j++) {{ {read} if ({}) break; }}",
                    stop.0
                ),
            }
            .unwrap();
        }
        let sum = if self.squares { "sum * sum" } else { "sum" };
        text + &format!("  v[{0}] = scale * c[{0}] * ({sum});\n}}", self.output.0)
    }

    pub fn walk(&self, global: [i32; 2], [nx, ny, pitch]: [i32; 3]) -> Vec<Item> {
        let points =
            (0..global[1]).flat_map(|y| (0..global[0]).map(move |x| [x, y, 0, nx, ny, pitch]));
        let items = points.filter(|point| self.condition.1(point) != 0).map(|mut point| {
            let mut reads = Vec::new();
            for term in &self.terms {
                for j in term.trips[0].1(&point)..term.trips[1].1(&point) {
                    point[2] = j;
                    reads.extend(
                        (term.condition.1(&point) != 0).then(|| [term.index.1(&point), j + 2]),
                    );
                    if term.stop.1(&point) != 0 {
                        break;
                    }
                }
            }
            (self.output.1(&point), reads)
        });
        items.collect()
    }
}
