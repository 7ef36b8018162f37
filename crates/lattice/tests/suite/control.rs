//! `let`, `if` and `for`, whether the host decides or each site does.

use kerngrad_lattice::{Expr, Field, Result, Site, Vector, each, per_site};

use crate::common::{builder, lattices};
use crate::model::{Model, assert_exact, assert_field};

#[test]
fn each_site_takes_its_own_branch() -> Result<()> {
    for lattice in lattices(&[6, 6]) {
        let [a, b] = [1, 2].map(|seed| Model::<f64>::random(&lattice, seed));
        let (first, second) = (a.field(), b.field());
        let (mut results, mut kept) = (Field::<Vector<f64, 4>>::new(&lattice)?, a.field());
        let threshold = 0.4;
        each!(lattice, |x| {
            let (a, b) = (first[x], second[x]);
            let class = if a > threshold {
                1.0
            } else if a < -threshold || b >= 0.5 {
                a
            } else {
                b
            };
            let (mut low, mut high, mut is_swapped) = (a, b, false);
            if low > high {
                (low, high, is_swapped) = (high, low, true);
            }
            if !is_swapped && (0.0 <= a || a > 1.0) {
                kept[x] = 7.0;
            } else if x.parity() == 1 {
                kept[x] *= 2.0;
            }
            let (own, other) = if a != b { (kept[x], [low, high]) } else { (a, [a, a]) };
            results[x] = Expr::vector(|i| [class, other[0], other[1], own][i]);
        })?;

        let expected = |x| match (a.at(x), b.at(x)) {
            (a, b) if 0.0 <= a && a <= b => 7.0,
            (a, _) => a * f64::from(1 + (x[0] + x[1]) % 2),
        };
        assert_exact(&kept, expected);
        assert_exact(&results, |x| {
            let (a, b) = (a.at(x), b.at(x));
            let class = if a > 0.4 {
                1.0
            } else if a < -0.4 || b >= 0.5 {
                a
            } else {
                b
            };
            Vector([class, a.min(b), a.max(b), expected(x)])
        });
    }
    Ok(())
}

/// The number of steps in which Collatz's rule leads to one.
#[per_site]
fn collatz(start: Expr<i32>, limit: i32) -> Expr<i32> {
    let (mut number, mut steps) = (start, 0);
    for _ in 0..Expr::from(limit) {
        if number != 1 {
            number = if number % 2 == 0 { number / 2 } else { 3 * number + 1 };
            steps += 1;
        }
    }
    steps
}

#[test]
fn each_site_counts_its_own_trips_and_indices() -> Result<()> {
    for lattice in lattices(&[5, 4]) {
        let v = Model::<Vector<f64, 5>>::random(&lattice, 1);
        let (mut vector, mut steps) = (v.field(), Field::<i32>::new(&lattice)?);
        each!(lattice, |x| {
            let mut total = 0.0;
            for i in x.coordinate(1)..=x.coordinate(0) {
                for power in 1..(5 - 2) {
                    total += vector[x][i].powi(power);
                }
                vector[x][i] = total;
            }
            steps[x] = collatz(x.coordinate(0) + 5 * x.coordinate(1) + 1, 30);
        })?;

        assert_field(&vector, 1e-14, |x| {
            let (mut vector, mut total) = (v.at(x), 0.0);
            for i in (x[1]..=x[0]).map(|i| i as usize) {
                total += vector[i] + vector[i] * vector[i];
                vector[i] = total;
            }
            vector
        });
        let known = [0, 1, 7, 2, 5, 8, 16, 3, 19, 6, 14, 9, 9, 17, 17, 4, 12, 20, 20, 7];
        assert_exact(&steps, |[x, y, ..]| known[(x + 5 * y) as usize]);
    }
    Ok(())
}

struct Heat {
    now: Field<f64>,
    next: Vec<Field<f64>>,
}

#[per_site]
fn raise(field: &mut Field<f64>, x: Site, floor: f64, raised: &mut Expr<f64>) {
    if field[x] < floor {
        field[x] = floor;
        *raised += 1.0;
    }
}

#[test]
fn the_host_runs_the_rest_of_rust() -> Result<()> {
    let lattice = builder(&[4, 4]).build()?;
    let a = Model::<f64>::random(&lattice, 1);
    let mut heat = Heat { now: a.field(), next: vec![a.field(); 3] };
    let (weights, cap) = (vec![0.5, 0.25, 8.0], Some(0.3));
    each!(lattice, |x| {
        let square = |value: Expr<f64>| if value > 0.0 { value * value } else { value };
        let (mut terms, mut count) = (Vec::new(), 0_usize);
        for (position, &weight) in weights.iter().enumerate() {
            if position == 2 {
                break;
            }
            if weight > 0.0 {
                terms.push(weight * square(heat.now[x]));
            }
        }
        while count < terms.len() {
            count += 1;
        }
        let total: Expr<f64> = terms.into_iter().sum();
        heat.next[count][x] = match cap {
            Some(cap) if count == 2 => total.min(cap),
            _ => total,
        };
        let mut raised = 0.0;
        if x.parity() == 0 {
            raise(&mut heat.next[0], x, 0.0, &mut raised);
        }
        if let [_, middle, _] = &mut heat.next[..] {
            if raised > 0.0 {
                middle[x] = raised;
            }
        }
    })?;

    let is_raised = |x: [i32; 4]| (x[0] + x[1]) % 2 == 0 && a.at(x) < 0.0;
    assert_exact(&heat.next[0], |x| if is_raised(x) { 0.0 } else { a.at(x) });
    assert_exact(&heat.next[1], |x| if is_raised(x) { 1.0 } else { a.at(x) });
    assert_field(&heat.next[2], 1e-15, |x| {
        (0.75 * a.at(x).powi(1 + i32::from(a.at(x) > 0.0))).min(0.3)
    });
    Ok(())
}

#[test]
fn a_body_may_let_go_of_a_field_before_its_kernel_runs() -> Result<()> {
    let lattice = builder(&[4]).build()?;
    let shared = std::sync::Mutex::new(Field::from_fn(&lattice, |_| 1.0_f32)?);
    each!(lattice, |x| {
        let mut field = shared.lock().unwrap();
        let before = field.clone();
        field[x] += before[x + 0] + Field::from_fn(&lattice, |_| 5.0_f32).unwrap()[x];
    })?;
    assert_exact(&shared.lock().unwrap(), |_| 7.0);
    Ok(())
}

#[test]
fn a_range_may_end_at_the_greatest_integer_and_clamp_keeps_nan() -> Result<()> {
    let lattice = builder(&[4]).build()?;
    let mut field = Field::from_fn(&lattice, |[x, ..]| if x == 0 { f32::NAN } else { 9.0 })?;
    each!(lattice, |x| {
        field[x] = field[x].clamp(-1.0, 0.0);
        for index in i32::MAX - x.coordinate(0)..=i32::MAX {
            field[x] += (i32::MAX - index + 1) as f32;
        }
    })?;
    assert!(field.get([0])?.is_nan());
    assert_eq!([field.get([1])?, field.get([3])?], [3.0, 10.0]);
    Ok(())
}
