//! Errors that only a run can find. Those that rustc finds are doctests of the manual.

use kerngrad_lattice::{Error, Expr, Field, Result, Scalar, Site, Vector, each, record, sum};

use crate::common::{builder, lattices};
use crate::model::assert_exact;

/// The error must be reported at the line of the call.
#[track_caller]
fn assert_refused<T>(outcome: Result<T>, message: &str) {
    let error: Error = outcome.err().expect("it is refused");
    let (found, caller) = (error.location().unwrap(), std::panic::Location::caller());
    assert!(error.message().contains(message), "{error}");
    assert_eq!((found.file(), found.line()), (caller.file(), caller.line()), "{error}");
}

fn ahead(field: &Field<f64>, x: Site) -> Expr<f64> {
    field[x + 0]
}

#[test]
fn wrong_loops_are_refused_and_change_nothing() -> Result<()> {
    let (lattice, twin) = (builder(&[4, 4]).build()?, builder(&[4, 4]).build()?);
    let (mut a, other) = (Field::from_fn(&lattice, |_| 1.0)?, Field::<f64>::new(&twin)?);
    let (b, v) = (a.clone(), Field::<Vector<f64, 3>>::new(&lattice)?);
    assert_refused(each!(lattice, |x| a[x] = other[x]), "`other` is a field of another lattice");
    assert_refused(a.inner(&other).value(), "is a field of another lattice");
    assert_refused(each!(lattice, |x| a[x] = b[x + 2]), "the lattice [4, 4] has no axis 2");
    assert_refused(each!(lattice, |x| a[x] = b[x + 4]), "no lattice has an axis 4");
    assert_refused(each!(lattice, |x| a[x] = b[x + [i32::MAX]]), "an offset has over");
    assert_refused(each!(lattice, |x| a[x] = v[x][3]), "the index 3 is out of bounds for 3");
    assert_refused(each!(lattice, |x| (0..70_000).for_each(|_| a[x] += 1.0)), "operations");
    let race = each!(lattice, |x| a[x] = ahead(&a, x)).unwrap_err();
    assert_eq!(race.message(), "this loop writes `a`, so it cannot read it at another site");

    let writing = sum!(lattice, |x| {
        a[x] = 2.0;
        b[x]
    });
    assert_eq!(writing.value().unwrap_err().message(), "a sum cannot write `a`");
    let mut kept = Vec::new();
    each!(lattice, |x| kept.push(b[x]))?;
    assert_refused(each!(lattice, |x| a[x] = kept[0]), "an `Expr` that was made outside it");
    assert_exact(&a, |_| 1.0);
    Ok(())
}

#[test]
fn a_bad_index_or_divisor_is_reported_with_its_site() -> Result<()> {
    for lattice in lattices(&[4, 4]) {
        let n = Field::from_fn(&lattice, |site| if site == [1, 3, 0, 0] { -9 } else { 1 })?;
        let mut v = Field::<Vector<i32, 2>>::new(&lattice)?;
        let message = "an index is out of bounds for 2 entries at the site [1, 3]";
        assert_refused(each!(lattice, |x| v[x][n[x]] = 8 / n[x]), message);
        let message = "an integer is divided by zero at the site [1, 3]";
        assert_refused(sum!(lattice, |x| 1 / (n[x] + 9)).value(), message);
    }
    Ok(())
}

#[test]
fn a_gradient_that_would_mislead_is_refused() -> Result<()> {
    let lattice = builder(&[4]).build()?;
    let (mut a, mut b) = (Field::from_fn(&lattice, |_| 1.0)?, Field::<f64>::new(&lattice)?);
    each!(lattice, |x| b[x] = 2.0 * a[x])?;
    assert_refused(b.sum().gradient(&a), "the sum does not depend on this variable");
    assert_refused(b.sum().gradient(&Scalar::new(1.0)), "does not depend on this variable");
    assert_refused(b.sum().gradient(&b.sum()), "by a scalar that was computed");

    let earlier = a.sum();
    each!(lattice, |x| a[x] += 1.0)?;
    assert_refused((earlier + a.sum()).gradient(&a), "changed between two of its uses");

    let through_host = record(|| -> Result<_> {
        let total = a.sum().value()?;
        each!(lattice, |x| b[x] = total * a[x])?;
        Ok(b.sum())
    })?;
    assert_refused(through_host.gradient(&a), "the host read a value that depends on");
    Ok(())
}

#[test]
fn a_gradient_that_would_miss_recorded_loops_is_refused() -> Result<()> {
    let lattice = builder(&[4]).build()?;
    let (a, mut b) = (Field::from_fn(&lattice, |_| 2.0)?, Field::<f64>::new(&lattice)?);
    let double = |b: &mut Field<f64>| each!(lattice, |x| b[x] = 2.0 * a[x]);
    record(|| double(&mut b))?;
    assert_refused(a.inner(&b).gradient(&a), "is read outside the recording that wrote it");
    assert_refused(record(|| a.inner(&b)).gradient(&a), "is read outside the recording");
    assert_exact(&a.inner(&b.clone()).gradient(&a)?, |_| 4.0);
    assert_exact(&a.inner(&b).gradient(&b)?, |_| 2.0);

    let (copy, total) = record(|| {
        let copy = a.clone();
        let total = a.inner(&copy);
        (copy, total)
    });
    assert_refused(total.gradient([&a, &copy]), "by a field that a recording computed");

    let elsewhere = record(|| {
        std::thread::scope(|scope| scope.spawn(|| double(&mut b)).join().unwrap())?;
        Ok::<_, Error>(a.inner(&b))
    })?;
    assert!(
        elsewhere.gradient(&a).unwrap_err().message().starts_with("another thread's loop wrote")
    );
    Ok(())
}
