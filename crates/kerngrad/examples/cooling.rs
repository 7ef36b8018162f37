//! Finds how well a rod conducts heat from its temperatures after 500 steps of cooling.

use kerngrad::{Arguments, Mode, Queue, Range, Recording, Request, Source};

const COOL: &str = "
kernel void cool(global const float* u, global float* next, float conductivity) {
  int i = get_global_id(0), n = get_global_size(0);
  float left = i > 0 ? u[i - 1] : 0, right = i < n - 1 ? u[i + 1] : 0;
  next[i] = u[i] + conductivity * (left - 2 * u[i] + right);
}";
const CELLS: usize = 64;

#[expect(unsafe_code, reason = "a launch runs its kernel unchecked")]
fn main() -> kerngrad::Result<()> {
    let (cool, queue) = (Source::opencl(COOL).build()?.kernel("cool")?, Queue::preferred()?);
    let [u, other, d_u] = [queue.zeros::<f32>(CELLS)?, queue.zeros(CELLS)?, queue.zeros(CELLS)?];

    let mut recording = Recording::new(&queue);
    recording.parameter("u", &u)?;
    let conductivity = recording.parameter("conductivity", 0.3_f32)?;
    recording.fill(&u, 1.0)?;
    for (from, to) in [(&u, &other), (&other, &u)].into_iter().cycle().take(500) {
        let arguments = Arguments::new().arg("u", from).arg("next", to);
        recording.launch(&cool, &Range::new([CELLS]), &arguments.arg(2, &conductivity))?;
    }
    // SAFETY: each work-item writes its own cell, and reads only cells of the other buffer.
    unsafe { recording.run(&queue, &Arguments::new())? };
    let measured = u.read()?;

    let request = Request::new(Mode::Split).wrt(["conductivity"]).of(["u"]);
    let gradient = recording.derivative(&request.memory_budget(20 * 4 * CELLS as u64))?;
    println!("with memory for 20 states, {} steps run again", gradient.replays());

    let (mut guess, d_conductivity) = (0.1_f32, queue.zeros::<f32>(1)?);
    for round in 0..12 {
        // SAFETY: as above.
        let mut tape =
            unsafe { gradient.record(&queue, &Arguments::new().arg("conductivity", guess))? };
        // The residuals are the cotangent of u for the loss ½ Σ residual².
        d_u.write(&Vec::from_iter(u.read()?.iter().zip(&measured).map(|(u, due)| u - due)))?;
        let ports = Arguments::new().seed("u", &d_u).result("conductivity", &d_conductivity);
        // SAFETY: the buffers are as the run left them.
        unsafe { tape.reverse(&ports)? };
        guess -= 0.015 * d_conductivity.read()?[0];
        println!("round {round:2}: conductivity {guess:.4}");
    }
    Ok(())
}
