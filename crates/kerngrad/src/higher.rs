//! Requests for derivatives of derivatives.

use crate::{Error, Mode, Request, Result};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/higher-derivatives.md")]
struct Manual;

impl Mode {
    pub(crate) fn is_of_second_order(self) -> bool {
        matches!(self, Self::Hvp | Self::Hessian | Self::HessianDiagonal)
    }
}

impl Request {
    /// In forward mode, differentiates this many times along the seeds `v`: the results are the
    /// derivatives of that order of `f(x + t v)` at `t = 0`. Each order about doubles the work.
    #[must_use]
    pub fn order(mut self, order: u32) -> Self {
        self.order = Some(order);
        self
    }

    /// With an [order](Self::order) above one, differentiates only once along the seeds `u`, and the
    /// other times along the [tangents](crate::Arguments::tangent) `v`. Order 2 gives `f''[u, v]`.
    #[must_use]
    pub fn mixed(mut self, mixed: bool) -> Self {
        self.mixed = mixed;
        self
    }

    /// Makes the launch of an [`Hvp`](Mode::Hvp) write the [gradients](crate::Derivative::gradients)
    /// too, which it computes anyway.
    #[must_use]
    pub fn gradient(mut self, gradient: bool) -> Self {
        self.gradient = gradient;
        self
    }

    pub(crate) fn check_order(&self) -> Result<()> {
        let (message, help) = match self.order {
            Some(0) => ("a derivative has an order of at least 1", "order 0 is the kernel itself"),
            Some(2..) if self.mode != Mode::Forward => (
                "only forward mode takes an order",
                "the modes `hvp` and `hessian` give second derivatives by every input",
            ),
            None | Some(1) if self.mixed => {
                ("a mixed derivative has an order of at least 2", "set one, in forward mode")
            }
            _ if self.mixed && self.width.is_some() => {
                ("a mixed derivative has no vector mode", "launch it for each pair of directions")
            }
            _ if self.gradient && self.mode != Mode::Hvp => {
                ("only the mode `hvp` gives a gradient besides", "reverse mode gives one alone")
            }
            _ => return Ok(()),
        };
        Err(Error::usage(message).with_help(help))
    }
}
