//! Program-scope variables whose initial values hold addresses.
//!
//! Each use gets a private copy, which the simplifier resolves like any table of pointers. That is
//! right only while the variable is read directly, so any other use is refused.

use kerngrad_ir::{Access, Constant, Diagnostic, Function, Inst, Op, Region, Value};

use super::body::Body;
use super::types::{is_aggregate, member};
use super::{Lowered, Refusal};
use crate::llvm::{self, Operand, Operation};

/// One use's copy.
pub struct Table {
    address: Value,
    /// The stores of its initial value.
    filling: Vec<Inst>,
}

/// Larger ones would take the simplifier too long.
const MAX_BYTES: u64 = 1 << 14;

/// The globals whose addresses are in a constant.
pub fn mentioned<'a>(value: &llvm::Value<'a>) -> Vec<&'a str> {
    match value {
        llvm::Value::Global(symbol) => vec![symbol],
        llvm::Value::List(members) => members.iter().flat_map(|it| mentioned(&it.value)).collect(),
        llvm::Value::Expression(operation) => match &**operation {
            Operation::Cast { operand: base, .. } | Operation::ElementPointer { base, .. } => {
                mentioned(&base.value)
            }
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

impl<'a> Body<'a, '_> {
    pub fn table(&mut self, name: &str, initial: &Operand<'a>) -> Lowered<Value> {
        let module = self.unit.module;
        let is_table = |symbol| module.initial(symbol).is_some_and(|it| !mentioned(it).is_empty());
        let layout = self.unit.types.layout(&initial.ty)?;
        if mentioned(&initial.value).into_iter().any(is_table) || layout.size() > MAX_BYTES {
            return Err(Refusal::unsupported(format!("the table of addresses `{name}`"))
                .with_help("keep it small, and let it point at numbers; or keep indices in it"));
        }
        let address = self.private(Some(name.into()), layout, 1);
        let start = self.b.f[self.b.region].insts.len();
        self.fill(address, initial)?;
        let filling = self.b.f[self.b.region].insts[start..].to_vec();
        self.tables.push(Table { address, filling });
        Ok(address)
    }

    fn fill(&mut self, at: Value, constant: &Operand<'a>) -> Lowered<()> {
        let layout = self.unit.types.layout(&constant.ty)?;
        match &constant.value {
            _ if !is_aggregate(&constant.ty) => {
                let value = self.value(constant)?;
                self.b.effect(Op::Store(Access::aligned(1)), &[at, value]);
            }
            llvm::Value::List(members) => {
                for (index, part) in (0..).zip(members) {
                    let place = self.b.offset_bytes(at, member(&layout, index)?.0.cast_signed());
                    self.fill(place, part)?;
                }
            }
            _ => {
                let bytes = self.initial_bytes(&constant.ty, &constant.value)?;
                for leaf in layout.leaves() {
                    let own = &bytes[leaf.offset as usize..][..leaf.ty.bytes() as usize];
                    let bits = own.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
                    let value = self.b.f.constant(Constant { ty: leaf.ty, bits });
                    let place = self.b.offset_bytes(at, leaf.offset.cast_signed());
                    self.b.effect(Op::Store(Access::aligned(1)), &[place, value]);
                }
            }
        }
        Ok(())
    }
}

impl Table {
    /// `blocks` are all those of the function.
    pub fn check_uses(&self, f: &Function, blocks: &[Region]) -> Result<(), Diagnostic> {
        let is_within = |value: Value| f.root(value) == self.address;
        let misuses = |&inst: &Inst| match f[inst].op {
            Op::Load(_) | Op::Offset { .. } => false,
            Op::CopyBytes(_) => is_within(f[inst].args[0]),
            _ => f.uses(inst).any(is_within) && !self.filling.contains(&inst),
        };
        blocks.iter().flat_map(|&block| f.walk(block)).find(misuses).map_or(Ok(()), |inst| {
            let name = f[self.address].name.as_deref().unwrap_or_default();
            let message =
                format!("`{name}` starts with an address, so it can only be read directly");
            Err(Diagnostic::new(f[inst].location, message).with_help("keep an index in its place"))
        })
    }
}
