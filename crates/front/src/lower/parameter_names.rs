//! Plans, arguments and result files go by a parameter's name, so each must be plain and its own.
//! SPIR-V allows any text, and C++ gives one name to a whole pack.

use kerngrad_ir::Function;
use rustc_hash::FxHashSet;

/// Of namesakes the first keeps its name, and the others are numbered from two.
pub fn settle(kernel: &mut Function) {
    let is_odd = |it: char| it.is_ascii() && !it.is_ascii_alphanumeric() && !"_$.".contains(it);
    let names = Vec::from_iter(kernel.params.iter().map(|it| it.name.replace(is_odd, "_")));
    let (declared, mut given) = (FxHashSet::from_iter(&names), FxHashSet::default());
    for (index, stem) in names.iter().enumerate() {
        let (mut name, mut count) = (stem.clone(), 1);
        while given.contains(&name) || (count > 1 && declared.contains(&name)) {
            count += 1;
            name = format!("{stem}_{count}");
        }
        if name != kernel.params[index].name {
            let value = kernel.param_values()[index];
            kernel[value].name = Some(name.as_str().into());
            kernel.params[index].name.clone_from(&name);
        }
        given.insert(name);
    }
}
