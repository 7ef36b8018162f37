//! Hessians, their products with vectors, and forward mode of higher orders.
//!
//! `trial/second.rs` holds the files in `tests/kernels` against second differences.

mod command;
mod requests;
mod singular;
mod table;

use kerngrad::{Arguments, Buffer, Mode, Request};

use crate::probe::{Probe, Real};

impl Probe<'_> {
    fn launch_into<T: Real>(
        &self,
        request: Request,
        arguments: Arguments,
        result: &Buffer<T>,
    ) -> Vec<f64> {
        let derivative = self.kernel.derivative(&request.wrt(["x"]).of(["y"]));
        // SAFETY: each test sizes the buffers for its kernel.
        derivative
            .and_then(|it| unsafe { it.launch(self.queue, &self.range, &arguments) })
            .unwrap_or_else(|error| panic!("{error}"));
        result.read().unwrap().into_iter().map(Into::into).collect()
    }

    /// The derivative of this order along `tangent`.
    fn along<T: Real>(&self, order: u32, tangent: &[f64]) -> Vec<f64> {
        let [y, result] = [(); 2].map(|()| self.queue.zeros::<T>(self.outputs).unwrap());
        let arguments =
            self.arguments(&y).seed("x", &self.upload::<T>(tangent)).result("y", &result);
        self.launch_into(Request::new(Mode::Forward).order(order), arguments, &result)
    }

    /// The Hessian's product with `tangent`, and the gradient.
    fn product<T: Real>(&self, seed: &[f64], tangent: &[f64]) -> [Vec<f64>; 2] {
        let [y, product, gradient] = [self.outputs, self.x.len(), self.x.len()]
            .map(|len| self.queue.zeros::<T>(len).unwrap());
        let arguments = (self.arguments(&y).seed("y", &self.upload::<T>(seed)))
            .tangent("x", &self.upload::<T>(tangent))
            .result("x", &product)
            .gradient("x", &gradient);
        let product = self.launch_into(Request::new(Mode::Hvp).gradient(true), arguments, &product);
        [product, gradient.read().unwrap().into_iter().map(Into::into).collect()]
    }

    /// The shape and the entries of the matrix that `request` gives.
    fn second_derivatives(
        &self,
        request: Request,
        seed: &[f64],
    ) -> kerngrad::Result<(Vec<usize>, Vec<f64>)> {
        let derivative = self.kernel.derivative(&request.wrt(["x"]).of(["y"]))?;
        let y = self.queue.zeros::<f32>(self.outputs)?;
        let arguments = self.arguments(&y).seed("y", &self.upload::<f32>(seed));
        let matrix = derivative.matrix(self.queue, &self.range, &arguments)?;
        // SAFETY: each test sizes the buffers for its kernel.
        unsafe { derivative.launch_into(&matrix, self.queue, &self.range, &arguments)? };
        Ok((matrix.shape().to_vec(), matrix.read()?))
    }
}
