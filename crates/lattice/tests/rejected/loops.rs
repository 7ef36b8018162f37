//! Loops that must not compile. A caret marks where each error starts, and its words follow.

use kerngrad_lattice::{Expr, Field, Lattice, Su3, Vector, each, per_site, sum};

pub fn races(lattice: &Lattice, a: &mut Field<f64>, u: &mut [Field<Su3>; 4], mu: usize) {
    each!(lattice, |x| a[x] = a[x + mu]);
    //                        ^ this loop writes `a`, so it cannot read it at another site
    each!(lattice, |x| u[mu][x] *= u[mu][x - 0]);
    //                             ^ this loop writes `u[mu]`, so it cannot read it at another site
    each!(lattice, |x| a[x + 0] = 1.0);
    //                   ^ a loop writes only its own site
    let mut total = 0.0;
    each!(lattice, |x| total += a[x]);
    //                 ^ all sites would assign to this at once
    each!(lattice, a[x] = 1.0);
    //             ^ expected a lattice and a closure of one site
}

pub fn precisions(lattice: &Lattice, a: &mut Field<f64>, single: &Field<f32>) {
    each!(lattice, |x| a[x] = a[x] + single[x]);
    //                             ^ a loop cannot add or subtract `f64` and `f32`
}

pub fn sizes(lattice: &Lattice, m: &Field<Su3>, v: &mut Field<Vector<f64, 2>>) {
    each!(lattice, |x| v[x] = m[x] * v[x]);
    //                             ^ a loop cannot multiply
}

pub fn assignment(lattice: &Lattice, a: &mut Field<f64>, m: &Field<Su3>) {
    each!(lattice, |x| a[x] = m[x].trace());
    //                        ^ a loop cannot assign
}

pub fn whole_field(lattice: &Lattice, a: &Field<f64>) {
    let _ = sum!(lattice, |x| a[x] * a);
    //                             ^ a loop cannot multiply `f64` by `&
}

pub fn names(lattice: &Lattice, a: &mut Field<f64>) {
    each!(lattice, |x| a[x] = a[x].sine() + missing[x]);
    //                             ^ no method named `sine`
    //                                      ^ cannot find value `missing`
}

pub fn shared(lattice: &Lattice, a: &Field<f64>) {
    each!(lattice, |x| a[x] = 1.0);
    //              ^ cannot borrow `*a` as mutable
}

pub fn comparison(lattice: &Lattice, m: &mut Field<Su3>) {
    each!(lattice, |x| if m[x].trace() > 0.0 { m[x] = -m[x] });
    //                                 ^ a loop cannot compare
}

pub fn arms(lattice: &Lattice, a: &Field<f64>, m: &Field<Su3>) {
    let _ = sum!(lattice, |x| if a[x] > 0.0 { a[x] } else { m[x] });
    //                           ^ the arms of this `if` give
}

#[per_site]
pub fn unbounded(mut value: Expr<f64>) -> Expr<f64> {
    while value > 1.0 {
        //      ^ this condition must be the same at all sites
        value /= 2.0;
    }
    value
}

#[per_site]
pub fn early(value: Expr<f64>, trips: Expr<i32>) -> Expr<f64> {
    for _ in 0..trips {
        //   ^ this condition must be the same at all sites
        return value;
    }
    -value
}

#[per_site]
pub fn host_counter(value: Expr<f64>) {
    let mut count = 0_usize;
    if value > 0.0 {
    // ^ a `usize` cannot differ between sites
        count += 1;
    }
}

#[per_site]
pub fn hidden_change(mut pair: [Expr<f64>; 2]) -> Expr<f64> {
    if pair[0] > pair[1] {
        pair.swap(0, 1);
    //  ^ cannot borrow `pair` as mutable
    }
    pair[0]
}

#[per_site]
pub fn hidden_place(mut pair: [Expr<f64>; 2], value: Expr<f64>) -> Expr<f64> {
    if value > 0.0 {
        *pair.last_mut().unwrap() = value;
    //   ^ cannot borrow `pair` as mutable
    }
    pair[1]
}

pub fn derivatives(a: &Field<f64>, n: &Field<i32>, beta: f64) {
    let _ = a.sum().gradient(&beta);
    //              ^ there is no gradient by
    let _ = a.sum().gradient(n);
    //              ^ there is no gradient by
    let _ = a.sum().force(a);
    //                    ^ there is no force on
}
