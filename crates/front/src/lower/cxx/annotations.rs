//! What our headers, and the lines that register names, leave in a module about its kernels.

use rustc_hash::FxHashMap;

use crate::clang::REGISTERED_PREFIX;
use crate::llvm::{Module, Operand, Value};

/// The arguments of the attribute `annotate("kerngrad", …)`, where zero says nothing.
#[derive(Clone, Copy, Default)]
pub struct Properties {
    is_kernel: bool,
    pub group_size: Option<[u32; 3]>,
    pub sub_group_size: Option<u32>,
}

pub fn kernel_properties<'a>(module: &Module<'a>) -> FxHashMap<&'a str, Properties> {
    let mut found = FxHashMap::<_, Properties>::default();
    for (function, [is_kernel, x, y, z, sub_group_size]) in
        module.annotations().filter_map(|annotation| ours(module, annotation))
    {
        let known = found.entry(function).or_default();
        known.is_kernel |= is_kernel != 0;
        known.group_size = known.group_size.or((x != 0).then_some([x, y, z]));
        known.sub_group_size = known.sub_group_size.or(Some(sub_group_size).filter(|&n| n != 0));
    }
    found.retain(|_, properties| properties.is_kernel);
    found
}

fn ours<'a>(module: &Module<'a>, annotation: &[Operand<'a>]) -> Option<(&'a str, [u32; 5])> {
    let [function, text, _, _, arguments] = annotation else { return None };
    let number =
        |operand: &Operand| if let Value::Bits(bits) = operand.value { bits as u32 } else { 0 };
    let numbers = module.initial(arguments.value.symbol()?)?.members().iter().map(number);
    (module.text_at(&text.value)? == "kerngrad")
        .then_some((function.value.symbol()?, Vec::from_iter(numbers).try_into().ok()?))
}

/// Each registration is a global that holds the address of the kernel and of the name's text.
pub fn registered_names(module: &Module, kernel: &str) -> Vec<String> {
    let registrations = (0..).map_while(|n| module.initial(&format!("{REGISTERED_PREFIX}{n}")));
    let name = |registration: &Value| match registration.members() {
        [function, text] if function.value.symbol()? == kernel => module.text_at(&text.value),
        _ => None,
    };
    registrations.filter_map(name).collect()
}
