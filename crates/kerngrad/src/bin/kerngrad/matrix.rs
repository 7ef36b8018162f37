//! Vector mode and whole matrices of derivatives.
