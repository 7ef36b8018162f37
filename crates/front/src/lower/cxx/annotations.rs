//! What our headers, and the lines that register names, leave in a module about its kernels.

use rustc_hash::FxHashMap;

use crate::clang::REGISTERED_PREFIX;
use crate::llvm::{Global, Module, Operand, Value};
use crate::lower::markers::without_casts;

/// The arguments of the attribute `annotate("kerngrad", …)`, where zero says nothing.
#[derive(Clone, Copy, Default)]
pub struct Properties {
    is_kernel: bool,
    pub group_size: Option<[u32; 3]>,
    pub sub_group_size: Option<u32>,
}

pub fn kernel_properties<'a>(module: &Module<'a>) -> FxHashMap<&'a str, Properties> {
    let mut found = FxHashMap::<_, Properties>::default();
    let annotations = initial(module, "llvm.global.annotations").map_or(&[][..], members);
    for (function, [is_kernel, x, y, z, sub_group_size]) in
        annotations.iter().filter_map(|annotation| ours(module, annotation))
    {
        let known = found.entry(function).or_default();
        known.is_kernel |= is_kernel != 0;
        known.group_size = known.group_size.or((x != 0).then_some([x, y, z]));
        known.sub_group_size = known.sub_group_size.or(Some(sub_group_size).filter(|&n| n != 0));
    }
    found.retain(|_, properties| properties.is_kernel);
    found
}

fn ours<'a>(module: &Module<'a>, annotation: &Operand<'a>) -> Option<(&'a str, [u32; 5])> {
    let [function, text, _, _, arguments] = members(&annotation.value) else { return None };
    let number =
        |operand: &Operand| if let Value::Bits(bits) = operand.value { bits as u32 } else { 0 };
    let numbers = members(initial(module, symbol(&arguments.value)?)?).iter().map(number);
    (text_at(module, &text.value)? == "kerngrad")
        .then_some((symbol(&function.value)?, Vec::from_iter(numbers).try_into().ok()?))
}

/// Each registration is a global that holds the address of the kernel and of the name's text.
pub fn registered_names(module: &Module, kernel: &str) -> Vec<String> {
    let registrations = (0..).map_while(|n| initial(module, &format!("{REGISTERED_PREFIX}{n}")));
    let name = |registration| match members(registration) {
        [function, text] if symbol(&function.value)? == kernel => text_at(module, &text.value),
        _ => None,
    };
    registrations.filter_map(name).collect()
}

fn initial<'m, 'a>(module: &'m Module<'a>, symbol: &str) -> Option<&'m Value<'a>> {
    match module.globals.get(symbol)? {
        Ok(Global { initial, .. }) => initial.as_ref(),
        Err(_) => None,
    }
}

fn members<'v, 'a>(value: &'v Value<'a>) -> &'v [Operand<'a>] {
    if let Value::List(members) = value { members } else { &[] }
}

fn symbol<'a>(address: &Value<'a>) -> Option<&'a str> {
    if let &Value::Global(symbol) = without_casts(address) { Some(symbol) } else { None }
}

fn text_at(module: &Module, address: &Value) -> Option<String> {
    let Value::Bytes(bytes) = initial(module, symbol(address)?)? else { return None };
    Some(String::from_utf8_lossy(bytes.strip_suffix(&[0])?).into_owned())
}
