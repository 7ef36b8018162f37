//! Requests for derivatives of derivatives.
