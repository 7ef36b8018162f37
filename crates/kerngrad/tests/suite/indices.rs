//! Random kernels whose indices are, or just miss being, what the lowerings of accumulations match.
//! Their gradients are worked out here by walking the same indices.

use std::fmt::Write;
use std::rc::Rc;

use fastrand::Rng;
use kerngrad::*;

use crate::devices;

/// The values of `x`, `y`, `j`, `nx`, `ny` and `pitch`.
type Point = [i32; 6];

/// An integer expression, as source and as a function.
#[derive(Clone)]
struct Int(String, Rc<dyn Fn(&Point) -> i32>);

fn number(value: i32) -> Int {
    Int(format!("({value})"), Rc::new(move |_| value))
}

fn variables() -> [Int; 6] {
    let names = ["x", "y", "j", "nx", "ny", "pitch"];
    std::array::from_fn(|i| Int(names[i].into(), Rc::new(move |point| point[i])))
}

impl Int {
    fn op(&self, name: &str, other: &Int) -> Int {
        let apply: fn(i32, i32) -> i32 = match name {
            "+" => |a, b| a + b,
            "-" => |a, b| a - b,
            "*" => |a, b| a * b,
            "/" => |a, b| a / b,
            "%" => |a, b| a % b,
            "&" => |a, b| a & b,
            "<" => |a, b| (a < b).into(),
            "!=" => |a, b| (a != b).into(),
            "&&" => |a, b| (a != 0 && b != 0).into(),
            "min" => i32::min,
            _ => i32::max,
        };
        let (Int(left, a), Int(right, b)) = (self.clone(), other.clone());
        let text = if name.starts_with('m') {
            format!("{name}({left}, {right})")
        } else {
            format!("({left} {name} {right})")
        };
        Int(text, Rc::new(move |point| apply(a(point), b(point))))
    }

    fn plus(&self, value: i32) -> Int {
        self.op("+", &number(value))
    }

    fn choose(&self, a: &Int, b: &Int) -> Int {
        let [test, yes, no] = [self, a, b].map(|int| int.1.clone());
        let text = format!("({} ? {} : {})", self.0, a.0, b.0);
        Int(text, Rc::new(move |point| if test(point) != 0 { yes(point) } else { no(point) }))
    }
}

/// `for (j = first; j < end; j++) if (condition) sum += weight * u[index]`.
struct Term {
    trips: [Int; 2],
    condition: Int,
    index: Int,
}

/// `if (condition) v[output] = c[output] * sum`.
struct Stencil {
    rank: usize,
    condition: Int,
    output: Int,
    terms: Vec<Term>,
}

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
        8 => moved.plus(2).op("/", &number(rng.i32(1..3))),
        _ => moved,
    };
    (coordinate, number(1))
}

impl Stencil {
    fn random(rng: &mut Rng) -> Self {
        let [x, y, j, nx, ny, pitch] = variables();
        let (rank, rules) = (rng.usize(1..3), [(); 2].map(|()| rng.u8(0..12)));
        let (row, lanes) =
            (if rng.u8(0..4) == 0 { &pitch } else { &nx }, rng.choice([1, 1, 1, 2, 3]).unwrap());
        let mut condition = number(1);
        for (d, (at, size)) in [(&x, &nx), (&y, &ny)].into_iter().enumerate().take(rank) {
            let border = if rules[d] > 8 { 2 } else { rng.choice([0, 0, 0, 1]).unwrap() };
            if border > 0 || rng.u8(0..4) > 0 {
                let inside =
                    number(border - 1).op("<", at).op("&&", &at.op("<", &size.plus(-border)));
                condition = condition.op("&&", &inside);
            }
        }
        let reach = rng.choice([0, 1, 2, 2]).unwrap();
        let terms = (0..rng.usize(1..4)).map(|_| {
            let loops = rng.u8(0..4) == 0;
            let trips =
                [if loops { -reach } else { 0 }, if loops { reach + 1 } else { 1 }].map(number);
            let trips = if loops && rng.bool() {
                [trips[0].clone(), ny.op("-", &number(3)).op("min", &trips[1])]
            } else {
                trips
            };
            let [(column, a), (line, b)] = [(0, &x, &nx), (1, &y, &ny)].map(|(d, at, size)| {
                let shift =
                    if loops && rng.bool() { j.clone() } else { number(rng.i32(-reach..=reach)) };
                if d < rank {
                    neighbour(rng, rules[d], at, &shift, size)
                } else {
                    (number(0), number(1))
                }
            });
            let index =
                line.op("*", row).op("+", &column).op("*", &number(lanes)).plus(rng.i32(0..lanes));
            let extra =
                if rng.u8(0..6) == 0 { x.op("!=", &number(rng.i32(0..4))) } else { number(1) };
            Term { trips, condition: a.op("&&", &b).op("&&", &extra), index }
        });
        let terms = terms.collect();
        Self {
            rank,
            condition,
            output: if rank == 1 { x } else { y.op("*", row).op("+", &x) },
            terms,
        }
    }

    fn source(&self) -> String {
        let mut text = format!(
            "kernel void k(global const float* u, global const float* c, global float* v, int nx, int ny, int pitch) {{
  int x = get_global_id(0), y = get_global_id(1);
  if (!{}) return;
  float sum = 0.0f;\n",
            self.condition.0
        );
        for (weight, Term { trips: [first, end], condition, index }) in (1..).zip(&self.terms) {
            let read = format!("if ({}) sum += {weight} * u[{}];", condition.0, index.0);
            match (first.0.as_str(), end.0.as_str()) {
                ("(0)", "(1)") => writeln!(text, "  {{ int j = 0; {read} }}"),
                (first, end) => writeln!(text, "  for (int j = {first}; j < {end}; j++) {read}"),
            }
            .unwrap();
        }
        text + &format!("  v[{0}] = c[{0}] * sum;\n}}", self.output.0)
    }

    /// For each work-item that stores, where it does, and what it reads with which weight.
    fn walk(&self, global: [i32; 2], [nx, ny, pitch]: [i32; 3]) -> Vec<(i32, Vec<(i32, f32)>)> {
        let items =
            (0..global[1]).flat_map(|y| (0..global[0]).map(move |x| [x, y, 0, nx, ny, pitch]));
        let stores = items.filter(|point| self.condition.1(point) != 0).map(|mut point| {
            let mut reads = Vec::new();
            for (weight, term) in (1u8..).zip(&self.terms) {
                for j in term.trips[0].1(&point)..term.trips[1].1(&point) {
                    point[2] = j;
                    reads.extend(
                        (term.condition.1(&point) != 0)
                            .then(|| (term.index.1(&point), weight.into())),
                    );
                }
            }
            (self.output.1(&point), reads)
        });
        stores.collect()
    }
}

/// Launches the gradient, unless the primal would race or stray. Small integers keep sums exact.
fn check(
    queue: &Queue,
    stencil: &Stencil,
    gradient: &Derivative,
    rng: &mut Rng,
    adds: bool,
) -> Option<()> {
    let [nx, ny] =
        [rng.choice([1, 3, 8, 8, 10, 16]).unwrap(), rng.choice([1, 4, 6, 7, 8]).unwrap()];
    let pitch = nx + rng.choice([0, 0, 3]).unwrap();
    let mut global = [(nx, 4), (ny, 2)].map(|(size, group)| {
        ((size - 1) / group + rng.choice([1, 1, 1, 1, 0, 2]).unwrap()).max(1) * group
    });
    global[1] = if stencil.rank == 1 { 1 } else { global[1] };
    let stores = stencil.walk(global, [nx, ny, pitch]);
    let read = || stores.iter().flat_map(|(_, reads)| reads).map(|&(index, _)| index);
    let written: std::collections::BTreeSet<i32> =
        stores.iter().map(|&(output, _)| output).collect();
    (written.len() == stores.len() && read().all(|index| index >= 0)).then_some(())?;

    let spare = rng.choice([0, 100, 100, 1000]).unwrap();
    let [inputs, outputs] =
        [read().max(), written.last().copied()].map(|last| last.unwrap_or(0) as usize + 1 + spare);
    let [u, c, seed] = [inputs, outputs, outputs]
        .map(|count| Vec::from_iter((0..count).map(|_| f32::from(rng.i8(1..10)))));
    let mut expected = [inputs, outputs].map(|count| vec![if adds { 7.0 } else { 0.0 }; count]);
    for &(output, ref reads) in &stores {
        let output = output as usize;
        for &(index, weight) in reads {
            expected[0][index as usize] += weight * c[output] * seed[output];
            expected[1][output] += weight * u[index as usize] * seed[output];
        }
    }

    let [u, c, seed, v, d_u, d_c] =
        [u, c, seed, vec![0.0; outputs], vec![7.0; inputs], vec![7.0; outputs]]
            .map(|data| queue.upload(&data).unwrap());
    let arguments = Arguments::new().arg("u", &u).arg("c", &c).arg("v", &v).seed("v", &seed);
    let arguments = arguments
        .arg("nx", nx)
        .arg("ny", ny)
        .arg("pitch", pitch)
        .result("u", &d_u)
        .result("c", &d_c);
    let range = Range::new(&global.map(|size| size as usize)[..stencil.rank])
        .local(&[4, 2][..stencil.rank]);
    // SAFETY: the walk above found every index, and the buffers reach to the greatest.
    unsafe { gradient.launch(queue, &range, &arguments) }.unwrap();
    let launch = format!("global {global:?}, nx {nx}, ny {ny}, pitch {pitch}, {spare} spare");
    assert_eq!(
        [d_u.read().unwrap(), d_c.read().unwrap()],
        expected,
        "{launch}\n{}",
        stencil.source()
    );
    Some(())
}

/// `KERNGRAD_TEST_SEEDS=FIRST..END` chooses other kernels.
#[test]
fn random_stencils_have_the_gradients_of_their_indices() {
    let seeds = std::env::var("KERNGRAD_TEST_SEEDS").unwrap_or("0..8".into());
    let [first, end] =
        <[&str; 2]>::from(seeds.split_once("..").unwrap()).map(|end| end.parse::<u64>().unwrap());
    devices::on_each(|queue| {
        let mut launches = 0;
        for seed in first..end {
            let rng = &mut Rng::with_seed(seed);
            let (stencil, adds) = (Stencil::random(rng), rng.u8(0..6) == 0);
            let kernel = Source::opencl(stencil.source()).build().unwrap().kernel("k").unwrap();
            let gradient =
                kernel.derivative(&Request::new(Mode::Reverse).accumulate(adds)).unwrap();
            println!(
                "seed {seed}: {}",
                Vec::from_iter(
                    gradient.notes().iter().map(Note::text).filter(|text| text.contains("d_u"))
                )
                .first()
                .unwrap_or(&"")
            );
            launches +=
                (0..24).filter_map(|_| check(queue, &stencil, &gradient, rng, adds)).count();
        }
        assert!(launches > 0);
    });
}
