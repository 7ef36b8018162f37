//! Edits to the steps of a finished plan.
