//! Finds the sharpness of a softplus curve by gradient descent.

use kerngrad::{Arguments, Mode, Queue, Range, Request, Source};

const POINTS: usize = 256;
const TRUE_SHARPNESS: f32 = 3.0;

#[expect(unsafe_code, reason = "a launch runs its kernel unchecked")]
fn main() -> kerngrad::Result<()> {
    let kernel = Source::opencl(include_str!("softplus.cl")).build()?.kernel("softplus")?;
    let gradient = kernel.derivative(&Request::new(Mode::Split).wrt(["sharpness"]))?;

    let (queue, range) = (Queue::preferred()?, Range::new([POINTS]));
    let x = queue.upload(&Vec::from_iter((0..POINTS).map(|i| i as f32 / 64.0 - 2.0)))?;
    let (y, d_y) = (queue.zeros::<f32>(POINTS)?, queue.zeros::<f32>(POINTS)?);
    let d_sharpness = queue.zeros::<f32>(1)?;
    let arguments = |sharpness: f32| {
        let primal = Arguments::new().arg("x", &x).arg("sharpness", sharpness).arg("y", &y);
        primal.seed("y", &d_y).result("sharpness", &d_sharpness)
    };

    // SAFETY: each work-item touches only its own element, and every buffer has one for each.
    unsafe { kernel.launch(&queue, &range, &arguments(TRUE_SHARPNESS))? };
    let measured = y.read()?;

    let mut sharpness = 2.0;
    for step in 0..20 {
        // SAFETY: as above.
        let mut tape = unsafe { gradient.record(&queue, &range, &arguments(sharpness))? };
        // The residuals are the cotangent of y for the loss ½ Σ residual².
        let residuals = Vec::from_iter(y.read()?.iter().zip(&measured).map(|(y, due)| y - due));
        d_y.write(&residuals)?;
        // SAFETY: x and y are as the recording left them.
        unsafe { tape.reverse(&arguments(sharpness))? };
        sharpness -= 0.5 * d_sharpness.read()?[0];
        println!("step {step:2}: sharpness {sharpness:.4}");
    }
    Ok(())
}
