use kerngrad_lattice::{each, sum};

use super::*;

fn options(words: &str) -> Options {
    Options::parse_from(format!("hmc --device cpu {words}").split(' '))
}

/// Expansion in β gives β/18 + β²/216, and then terms below 10⁻⁴.
#[test]
fn the_plaquette_at_strong_coupling_is_that_of_the_series() -> Result<()> {
    let options = options("--beta 1 --extents 4 4 4 4 --steps 2 --thermalise 10 --trajectories 40");
    let [plaquette, weight, acceptance] = run(&options, &Ranks::single())?;
    for ((mean, error), due, most) in [(plaquette, 0.0602, 0.002), (weight, 1.0, 0.1)] {
        assert!((mean - due).abs() < 4.0 * error && error < most, "{mean} ± {error}, not {due}");
    }
    assert!(acceptance.0 > 0.6, "{acceptance:?}");
    Ok(())
}

#[test]
fn trajectories_are_reversible_and_of_fourth_order() -> Result<()> {
    let start = first_links(&options("--extents 4 4 4 4"), &Ranks::single())?;
    let lattice = start[0].lattice();
    let gain = |steps| -> Result<f64> {
        let (mut u, mut p) = (start.clone(), gauge::momenta(lattice, [1, 2, 3, 4])?);
        let before = gauge::energy(&u, &p, 5.7)?;
        gauge::integrate(&mut u, &mut p, 5.7, 0.4, steps)?;
        let gain = gauge::energy(&u, &p, 5.7)? - before;
        p.iter_mut().try_for_each(|p| each!(lattice, |x| p[x] = -p[x]))?;
        gauge::integrate(&mut u, &mut p, 5.7, 0.4, steps)?;
        for (u, start) in u.iter().zip(&start) {
            assert!(sum!(lattice, |x| (u[x] - start[x]).norm2()).value()? < 1e-23);
        }
        Ok(gain)
    };
    let ratio = gain(8)? / gain(16)?;
    assert!((ratio - 16.0).abs() < 4.0, "{ratio}");
    Ok(())
}

#[test]
fn a_run_goes_on_from_its_file() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("links.lime");
    let first =
        options("--extents 2 2 2 4 --steps 1 --length 0.3 --thermalise 10 --trajectories 20");
    run(&Options { save: Some(path.clone()), ..first }, &Ranks::single())?;
    let u = first_links(&Options { load: Some(path), ..options("--seed 2") }, &Ranks::single())?;
    assert_eq!(u[0].lattice().extents(), [2, 2, 2, 4]);
    assert!((0.45..0.75).contains(&gauge::plaquette(&u)?));
    Ok(())
}
