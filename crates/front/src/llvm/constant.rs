//! What the constants and the initial values of a module say.

use super::{Module, Operand, Operation, Value};

impl<'a> Module<'a> {
    /// The initial value of a global, if it is defined and was understood.
    pub fn initial(&self, symbol: &str) -> Option<&Value<'a>> {
        self.globals.get(symbol)?.as_ref().ok()?.initial.as_ref()
    }

    /// The string at this address.
    pub fn text_at(&self, address: &Value) -> Option<String> {
        let Value::Bytes(bytes) = self.initial(address.symbol()?)? else { return None };
        Some(String::from_utf8_lossy(bytes.strip_suffix(&[0])?).into_owned())
    }

    /// For each `annotate` attribute of a function or global: its subject, text, file, line and arguments.
    pub fn annotations(&self) -> impl Iterator<Item = &[Operand<'a>]> {
        let entries = self.initial("llvm.global.annotations").map_or(&[][..], Value::members);
        entries.iter().map(|entry| entry.value.members())
    }
}

impl<'a> Value<'a> {
    pub fn without_casts(&self) -> &Self {
        let mut value = self;
        while let Self::Expression(expression) = value
            && let Operation::Cast { operand, .. } = &**expression
        {
            value = &operand.value;
        }
        value
    }

    /// The global or function whose address this is, in any space.
    pub fn symbol(&self) -> Option<&'a str> {
        if let &Self::Global(symbol) = self.without_casts() { Some(symbol) } else { None }
    }

    /// None, unless it is a list.
    pub fn members(&self) -> &[Operand<'a>] {
        if let Self::List(members) = self { members } else { &[] }
    }
}
