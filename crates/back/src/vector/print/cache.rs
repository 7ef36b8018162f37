//! Prefetches, and stores that pass the caches by.

use kerngrad_ir::{Inst, Op, Value};

use super::{ALL, Printer};
use crate::vector::lower::cache::{CACHE_LINE, CacheHint};

impl Printer<'_> {
    /// Follows the hint of an access, if it has one. Returns whether that included the access itself.
    pub(super) fn follow_hint(&mut self, inst: Inst) -> bool {
        let args = &self.f[inst].args;
        match self.lowered.hints.get(&inst) {
            None => {}
            Some(&CacheHint::NextGroup(next)) => {
                let (at, writes) =
                    (self.lane(next, "0"), u8::from(self.f[inst].op.effects().writes));
                self.line(format!("__builtin_prefetch((const void*)({at}), {writes}, 2);"));
            }
            Some(&CacheHint::Record { output: Some(index), .. })
                if self.mask == ALL && !self.varies(args[0]) =>
            {
                let (name, at) = (self.helper("stream", self.held(args[1])), self.operand(args[0]));
                let x = self.vector(args[1]);
                self.line(format!("{name}({at}, {x}, kg_call->arguments[{index}].bytes);"));
                return true;
            }
            // A prefetch cannot fault, so the last record needs no care.
            Some(CacheHint::Record { next, .. }) => {
                let row = self.start_of_row(args[0]);
                for ahead in next.clone().step_by(CACHE_LINE) {
                    self.line(format!("__builtin_prefetch({row} + {ahead});"));
                }
            }
        }
        false
    }

    fn start_of_row(&mut self, pointer: Value) -> String {
        match self.f.definition(pointer) {
            Some((&Op::Offset { stride }, &[base, index])) if self.varies(pointer) => {
                format!("{} + (int){} * {stride}LL", self.operand(base), self.lane(index, "0"))
            }
            _ => self.operand(pointer),
        }
    }

    /// Stores that pass the caches by are not ordered with the end of the launch.
    pub(super) fn end_streams(&mut self) {
        let may_stream = |hint| matches!(hint, &CacheHint::Record { output: Some(_), .. });
        if self.lowered.hints.values().any(may_stream) {
            self.line("KG_END_STREAMS();");
        }
    }
}
