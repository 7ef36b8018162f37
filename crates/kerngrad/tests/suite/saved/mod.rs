//! Files as people save them give the same results as clean ones.

mod arrays;
mod sources;
