//! Whole matrices of derivatives.
