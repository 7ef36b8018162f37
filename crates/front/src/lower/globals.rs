//! Constant, local and program-scope variables.

use kerngrad_ir::{Layout, Space, Value, Variable};

use super::body::Body;
use super::types::{member, space, value_type};
use super::{Lowered, Refusal, tables};
use crate::builtins::Name;
use crate::llvm::{self, unescape};

/// Far above any device's constant memory.
const MAX_INITIAL_BYTES: u64 = 1 << 28;

impl<'a> Body<'a, '_> {
    /// The address of the global `symbol`.
    pub fn global(&mut self, symbol: &'a str) -> Lowered<Value> {
        if let Some(&address) = self.globals.get(symbol) {
            return Ok(address);
        }
        let Some(global) = self.unit.module.globals.get(symbol) else {
            let name = Name::demangle(symbol).map_or(symbol, |name| name.plain);
            return Err(Refusal::unsupported(format!("a pointer to the function `{name}`"))
                .with_help("call it by name, or in C++ from a lambda"));
        };
        let global = global.as_ref().map_err(Refusal::unsupported)?;
        let Some(initial) = &global.initial else {
            return Err(Refusal::new(format!("`{symbol}` is declared but not defined"))
                .with_help("define it in this file or in one that it includes"));
        };
        let declaration =
            global.debug.and_then(|id| self.unit.module.metadata.node(id)?.reference("var"));
        let (name, layout) = self.describe_variable(declaration, &global.ty)?;
        let layout = if name.is_some() { layout } else { without_split(layout) };
        let (name, space) = (name.unwrap_or_else(|| temporary_name(symbol)), space_of(global)?);
        if !self.unit.is_cxx() && !tables::mentioned(initial).is_empty() {
            return self
                .table(&name, &llvm::Operand { ty: global.ty.clone(), value: initial.clone() });
        }
        // Scratch arrays may be large, and a buffer is cleared on its device.
        let is_cleared =
            space == Space::Global && !self.unit.is_cxx() && matches!(initial, llvm::Value::Zero);
        let variable = Variable {
            align: layout.align().max(global.align.unwrap_or(1)),
            initial: (space != Space::Local && !is_cleared)
                .then(|| self.initial_bytes(&global.ty, initial))
                .transpose()?,
            symbol: Some(unescape(symbol)),
            layout,
        };
        let address = self.b.f.add_variable(&name, space, variable);
        self.globals.insert(symbol, address);
        Ok(address)
    }

    /// Whether it is that of a global which neither the source defines nor the launch supplies.
    pub fn is_only_declared(&self, address: &llvm::Value) -> bool {
        let symbol = address.symbol().filter(|symbol| !self.globals.contains_key(symbol));
        let global = symbol.and_then(|symbol| self.unit.module.globals.get(symbol));
        matches!(global, Some(Ok(llvm::Global { initial: None, .. })))
    }

    pub fn initial_bytes(
        &mut self,
        ty: &llvm::Type<'a>,
        value: &llvm::Value<'a>,
    ) -> Lowered<Vec<u8>> {
        let size = self.unit.types.layout(ty)?.size();
        if size > MAX_INITIAL_BYTES {
            return Err(Refusal::unsupported(format!("a program-scope variable of {size} bytes")));
        }
        let mut bytes = vec![0; size as usize];
        self.encode(ty, value, &mut bytes)?;
        Ok(bytes)
    }

    /// Writes a constant at the start of `bytes`, which are zero.
    fn encode(
        &mut self,
        ty: &llvm::Type<'a>,
        value: &llvm::Value<'a>,
        bytes: &mut [u8],
    ) -> Lowered<()> {
        let mut put =
            |source: &[u8]| bytes.iter_mut().zip(source).for_each(|(to, from)| *to = *from);
        let members: Vec<&llvm::Operand> = match value {
            llvm::Value::Zero | llvm::Value::Undefined => return Ok(()),
            llvm::Value::Bits(bits) => {
                put(&bits.to_le_bytes()[..value_type(ty)?.element().bytes() as usize]);
                return Ok(());
            }
            llvm::Value::Bytes(text) => {
                put(text);
                return Ok(());
            }
            llvm::Value::List(members) => members.iter().collect(),
            llvm::Value::Splat(lane) => vec![lane; value_type(ty)?.lanes().into()],
            _ => {
                return Err(Refusal::unsupported("an address in the initial value of a variable")
                    .with_help("keep an index in its place"));
            }
        };
        let layout = self.unit.types.layout(ty)?;
        for (index, operand) in (0..).zip(members) {
            let offset = member(&layout, index)?.0 as usize;
            self.encode(&operand.ty, &operand.value, bytes.get_mut(offset..).unwrap_or_default())?;
        }
        Ok(())
    }
}

/// A variable of C++ without an address space is in local memory if SYCL's type says so.
pub fn space_of(global: &llvm::Global) -> Lowered<Space> {
    Ok(match (space(global.space)?, &global.ty) {
        (Space::Generic, llvm::Type::Named(name)) if name.contains("::work_group_static") => {
            Space::Local
        }
        (Space::Generic, _) => Space::Global,
        (space, _) => space,
    })
}

/// Clang names the initial value of a private array `__const.FUNCTION.ARRAY`, perhaps with a number.
fn temporary_name(symbol: &str) -> String {
    let is_word = |part: &&str| part.starts_with(|first: char| !first.is_ascii_digit());
    unescape(symbol.rsplit('.').find(is_word).unwrap_or("constant"))
}

/// Clang writes an array that ends in zeros as a packed struct of its pieces.
fn without_split(layout: Layout) -> Layout {
    fn element(piece: &Layout) -> &Layout {
        if let Layout::Array(element, _) = piece { element } else { piece }
    }
    if let Layout::Struct(pieces) = &layout
        && pieces.align == 1
        && let [first, .., last] = &pieces.fields[..]
        && matches!(last.layout, Layout::Array(..))
        && pieces.fields.iter().all(|piece| element(&piece.layout) == element(&first.layout))
        && let Some(count) = pieces.size.checked_div(element(&first.layout).size())
    {
        return Layout::array(element(&first.layout).clone(), count);
    }
    layout
}
