//! The values of a plan's expressions.

use kerngrad_plan::{Expr, Fact};

use super::{State, undefined};
use crate::{Arg, Error, Result};

impl State {
    pub(super) fn size(&self, expr: &Expr) -> Result<u64> {
        let number = self.number(expr)?;
        number.try_into().map_err(|_| Error::Plan(format!("a size or offset is {number}")))
    }

    pub(super) fn number(&self, expr: &Expr) -> Result<i64> {
        expr.evaluate(&|fact| self.fact(fact))
    }

    pub(super) fn fact(&self, fact: &Fact) -> Result<i64> {
        let along = |sizes: [u64; 3], axis: u8| sizes.get(usize::from(axis)).copied().unwrap_or(1);
        let unsigned = match fact {
            Fact::Variable(name) => {
                let value = self.scopes().find_map(|scope| scope.variables.get(name));
                return value.copied().ok_or_else(|| undefined(name));
            }
            Fact::Signed(name) => {
                let (bits, unused) = self.integer(name)?;
                return Ok((bits << unused) as i64 >> unused);
            }
            Fact::Unsigned(name) => self.integer(name)?.0,
            Fact::Bytes(name) => self.named(name)?.bytes(),
            Fact::GlobalSize(axis) => along(self.scope.geometry.global(), *axis),
            Fact::LocalSize(axis) => along(self.scope.geometry.local(), *axis),
            Fact::MemoryBudget => self.memory_budget,
            Fact::LocalMemoryLimit => self.program.device().info().local_memory,
        };
        Ok(unsigned.try_into().unwrap_or(i64::MAX))
    }

    /// The bits of an integer argument, and how many of the 64 lie above its width.
    fn integer(&self, name: &str) -> Result<(u64, u32)> {
        let bytes = if let Arg::Value(bytes) = self.named(name)? { &bytes[..] } else { &[] };
        match *bytes {
            [a] => Ok((a.into(), 56)),
            [a, b] => Ok((u16::from_ne_bytes([a, b]).into(), 48)),
            [a, b, c, d] => Ok((u32::from_ne_bytes([a, b, c, d]).into(), 32)),
            _ => match bytes.try_into() {
                Ok(bytes) => Ok((u64::from_ne_bytes(bytes), 0)),
                Err(_) => Err(Error::Invalid(format!("`{name}` must be an integer"))),
            },
        }
    }
}
