//! Variables whose contents come from the launch: dynamic shared memory, and `__constant__` and
//! `__device__` variables that the host is to fill.
//!
//! Each function that reaches one takes its address as a further parameter.

use kerngrad_ir::{Function, Layout, Param, ParamKind, Space};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::llvm::{self, Global, unescape};
use crate::lower::globals::space_of;
use crate::lower::{Unit, markers};
use crate::{DYNAMIC_SHARED, DeviceVariable};

#[derive(Default)]
pub struct Supplied<'a> {
    /// The kernel parameter for each symbol, and the space that it points into.
    params: FxHashMap<&'a str, (Param, Space)>,
    reached: FxHashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Supplied<'a> {
    pub(in crate::lower) fn find(unit: &mut Unit<'a>) -> Self {
        let module = unit.module;
        let param = |(&symbol, global): (_, &'a llvm::Parsed<Global<'a>>)| {
            Some((symbol, as_param(unit, symbol, global.as_ref().ok()?)?))
        };
        let params: FxHashMap<_, _> = module.globals.iter().filter_map(param).collect();
        let reach = |function: &llvm::Function<'a>| {
            let mut symbols = Vec::from_iter(mentioned_from(module, function.name));
            symbols.retain(|symbol| params.contains_key(symbol));
            symbols.sort_by_key(|symbol| {
                (params[symbol].1 == Space::Local, &params[symbol].0.name, *symbol)
            });
            (function.name, symbols)
        };
        let reached = module.functions.iter().filter(|_| !params.is_empty()).map(reach).collect();
        Self { params, reached }
    }

    /// In order of name, with shared memory last.
    pub fn reached_from(&self, function: &str) -> &[&'a str] {
        self.reached.get(function).map_or(&[], Vec::as_slice)
    }

    pub fn param(&self, symbol: &str) -> &(Param, Space) {
        &self.params[symbol]
    }
}

/// The parameters of the `entry` of `kernel` that are variables in global memory, of known size.
pub(super) fn device_variables<'a>(
    unit: &mut Unit<'a>,
    kernel: &llvm::Function<'a>,
    entry: &Function,
) -> Vec<DeviceVariable> {
    let (module, mut end) = (unit.module, entry.params.len());
    let symbols = unit.supplied.reached_from(kernel.name).to_vec();
    // They follow the kernel's own parameters, in this order, and may share their names.
    let describe = |symbol: &str| {
        let (param, _) = unit.supplied.param(symbol);
        end = entry.params[..end].iter().rposition(|it| it == param)?;
        let global = module.globals.get(symbol)?.as_ref().ok()?;
        (global.initial.is_some() && space_of(global).ok()? == Space::Global).then_some(())?;
        let (kernel, bytes) = (entry.name.clone(), unit.types.layout(&global.ty).ok()?.size());
        Some(DeviceVariable { kernel, position: end, symbol: unescape(symbol), bytes })
    };
    symbols.into_iter().rev().filter_map(describe).collect()
}

fn mentioned_from<'a>(module: &llvm::Module<'a>, function: &'a str) -> FxHashSet<&'a str> {
    let (mut found, mut pending) = (FxHashSet::default(), vec![function]);
    while let Some(symbol) = pending.pop() {
        let mentions = module.mentions.get(symbol).into_iter().flatten();
        pending.extend(mentions.filter(|&&mention| found.insert(mention)));
    }
    found
}

fn as_param<'a>(
    unit: &mut Unit<'a>,
    symbol: &'a str,
    global: &Global<'a>,
) -> Option<(Param, Space)> {
    let space = space_of(global).ok()?;
    let declaration = global.debug.and_then(|id| unit.module.metadata.node(id)?.reference("var"));
    let declaration = declaration.and_then(|id| unit.module.metadata.node(id));
    let ty = declaration.as_ref().and_then(|node| node.reference("type"));
    let is_supplied = match global.initial {
        None => true,
        Some(llvm::Value::Zero | llvm::Value::Bits(0) | llvm::Value::Undefined) => {
            space != Space::Local && ty.is_some() && !unit.debug_types.is_read_only(ty)
        }
        Some(_) => false,
    };
    if !is_supplied
        || markers::marker_at(&llvm::Value::Global(symbol)).is_some_and(markers::is_known)
    {
        return None;
    }
    let layout = unit.debug_types.layout(ty).or_else(|| unit.types.layout(&global.ty).ok())?;
    let name = match declaration.and_then(|node| node.text("name")) {
        _ if space == Space::Local => DYNAMIC_SHARED.into(),
        name => unescape(name.unwrap_or(symbol)),
    };
    Some(match layout {
        Layout::Number { .. } | Layout::Struct(_) if space == Space::Constant => {
            (Param { name, kind: ParamKind::Struct(layout) }, Space::Private)
        }
        _ => {
            let (element, is_const) = (layout.element().clone(), space == Space::Constant);
            let kind = ParamKind::Buffer { element, is_const, restrict: space != Space::Local };
            (Param { name, kind }, if is_const { Space::Global } else { space })
        }
    })
}
