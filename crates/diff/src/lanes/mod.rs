//! Vector mode: several tangents or seeds in one launch.
