//! Derivatives of derivatives.
