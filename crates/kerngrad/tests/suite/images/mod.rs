//! Images. The reference is the same source on a driver's own images.

mod command;
mod formats;
mod library;
mod native;
mod sampling;

/// Numbers in `range` that depend only on `seed`.
fn uniform(seed: u64, count: usize, range: std::ops::Range<f32>) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    Vec::from_iter((0..count).map(|_| range.start + rng.f32() * (range.end - range.start)))
}

#[track_caller]
fn assert_close(what: &str, found: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(found.len(), expected.len(), "{what}");
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        let is_close = (found - expected).abs() <= tolerance * expected.abs().max(1.0);
        assert!(is_close, "{what}: [{at}] is {found}, not {expected}");
    }
}
