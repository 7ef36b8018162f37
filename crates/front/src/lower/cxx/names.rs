//! What generated source calls a kernel.

use rustc_hash::FxHashSet;

#[derive(Default)]
pub struct Identifiers(FxHashSet<String>);

impl Identifiers {
    /// `ns_scale_float_3` for `ns::scale<float, 3>`. Overloads are numbered.
    pub fn fresh(&mut self, spelling: &str) -> String {
        let words = spelling.split(|c: char| !c.is_alphanumeric() && c != '_');
        let stem = Vec::from_iter(words.filter(|word| !word.is_empty())).join("_");
        let (mut name, mut count) = (stem.clone(), 1);
        while !self.0.insert(name.clone()) {
            count += 1;
            name = format!("{stem}_{count}");
        }
        name
    }

    pub fn is_taken(&self, name: &str) -> bool {
        self.0.contains(name)
    }
}
