//! Structs and arrays as values: each is the list of the numbers and pointers in it.

use std::ops::Range;

use kerngrad_ir::{Type, Value};

use super::body::Body;
use super::types::{is_aggregate, member, value_type};
use super::{Lowered, Refusal};
use crate::llvm::{self, Operand};

/// Clang keeps all but the smallest aggregates in memory.
const MAX_BYTES: u64 = 1024;

/// A number or pointer inside an aggregate.
pub struct Part {
    pub offset: u64,
    pub ty: Type,
    /// The indices that lead to it.
    path: Vec<u64>,
}

impl<'a> Body<'a, '_> {
    pub fn parts_of(&mut self, ty: &llvm::Type<'a>) -> Lowered<Vec<Part>> {
        if *ty == llvm::Type::Void {
            return Ok(Vec::new());
        } else if !is_aggregate(ty) {
            return Ok(vec![Part { offset: 0, ty: value_type(ty)?, path: Vec::new() }]);
        }
        let layout = self.unit.types.layout(ty)?;
        let members = match self.unit.types.resolve(ty)? {
            llvm::Type::Struct { fields, .. } if layout.size() <= MAX_BYTES => {
                fields.iter().collect()
            }
            llvm::Type::Array(count, element) if layout.size().max(*count) <= MAX_BYTES => {
                vec![&**element; *count as usize]
            }
            _ => return Err(Refusal::unsupported("a large struct or array outside memory")),
        };
        let mut parts = Vec::new();
        for (index, ty) in (0..).zip(members) {
            let (start, _) = member(&layout, index)?;
            parts.extend(self.parts_of(ty)?.into_iter().map(|Part { offset, ty, path }| Part {
                offset: start + offset,
                ty,
                path: [vec![index], path].concat(),
            }));
        }
        Ok(parts)
    }

    pub fn part_types(&mut self, ty: &llvm::Type<'a>) -> Lowered<Vec<Type>> {
        Ok(self.parts_of(ty)?.into_iter().map(|part| part.ty).collect())
    }

    pub fn aggregate(&mut self, operand: &Operand<'a>) -> Lowered<Vec<Value>> {
        let types = self.part_types(&operand.ty)?;
        let parts: Vec<Value> = match &operand.value {
            llvm::Value::Local(name) => self.local(name)?.to_vec(),
            llvm::Value::Zero => types.iter().map(|&ty| self.b.zero(ty)).collect(),
            llvm::Value::Undefined => types.iter().map(|&ty| self.b.f.undefined(ty)).collect(),
            llvm::Value::List(members) => {
                let members = members.iter().map(|member| self.parts(member));
                members.collect::<Lowered<Vec<_>>>()?.concat()
            }
            _ => Vec::new(),
        };
        if parts.len() == types.len() {
            Ok(parts)
        } else {
            Err(Refusal::unsupported("this constant"))
        }
    }

    pub fn extract_value(&mut self, aggregate: &Operand<'a>, path: &[u64]) -> Lowered<Vec<Value>> {
        let range = self.parts_under(&aggregate.ty, path)?;
        Ok(self.parts(aggregate)?[range].to_vec())
    }

    pub fn insert_value(
        &mut self,
        aggregate: &Operand<'a>,
        part: &Operand<'a>,
        path: &[u64],
    ) -> Lowered<Vec<Value>> {
        let mut parts = self.parts(aggregate)?;
        parts.splice(self.parts_under(&aggregate.ty, path)?, self.parts(part)?);
        Ok(parts)
    }

    fn parts_under(&mut self, ty: &llvm::Type<'a>, path: &[u64]) -> Lowered<Range<usize>> {
        let parts = self.parts_of(ty)?;
        let start = parts.partition_point(|part| *part.path < *path);
        Ok(start..start + parts.iter().filter(|part| part.path.starts_with(path)).count())
    }
}
