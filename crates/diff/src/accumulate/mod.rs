//! Cheaper forms of `accumulate` and `take`, and of clearing buffers.
