//! Which contents a field has.

#[derive(Clone)]
pub(crate) struct Stamp;

impl Stamp {
    pub fn new() -> Self {
        Self
    }

    pub fn written(&mut self) {}

    pub fn read_on_host(&self) {}
}
