//! Building vectors, arrays and structs, and taking them apart.

use rspirv::spirv::Op;

use super::Read;
use super::binary::Instruction;
use super::body::Body;
use super::constants::Operand;
use super::types::Type;

/// In a shuffle, a lane whose value does not matter.
const UNDEFINED_LANE: u32 = u32::MAX;

fn extraction(whole: &Operand, index: u32) -> String {
    match whole.ty {
        Type::Number(_) => format!("extractelement {whole}, i32 {index}"),
        _ => format!("extractvalue {whole}, {index}"),
    }
}

fn insertion(whole: &Operand, member: &Operand, index: u32) -> String {
    match whole.ty {
        Type::Number(_) => format!("insertelement {whole}, {member}, i32 {index}"),
        _ => format!("insertvalue {whole}, {member}, {index}"),
    }
}

impl Body<'_, '_> {
    pub fn composite(&mut self, inst: &Instruction) -> Read<Option<String>> {
        Ok(Some(match inst.op {
            Op::CompositeExtract => {
                let (&last, path) = inst.rest(1).split_last().ok_or_else(|| inst.malformed())?;
                let whole = self.operand(inst, 0)?;
                extraction(&path.iter().try_fold(whole, |x, &index| self.member(&x, index))?, last)
            }
            Op::CompositeInsert => {
                let (member, whole) = (self.operand(inst, 0)?, self.operand(inst, 1)?);
                self.insert(inst, &whole, &member, inst.rest(2))?
            }
            Op::CompositeConstruct => {
                let (ty, mut members) = (self.result_type(inst)?, self.operands(inst.operands)?);
                if let Type::Number(_) = ty {
                    members = self.all_lanes(&members)?;
                }
                self.construct(ty, &members).ok_or_else(|| inst.malformed())?
            }
            Op::VectorShuffle => self.shuffle(inst)?,
            Op::VectorExtractDynamic => {
                format!("extractelement {}, {}", self.operand(inst, 0)?, self.operand(inst, 1)?)
            }
            Op::VectorInsertDynamic => {
                let (vector, lane) = (self.operand(inst, 0)?, self.operand(inst, 1)?);
                format!("insertelement {vector}, {lane}, {}", self.operand(inst, 2)?)
            }
            Op::VectorTimesScalar => {
                let (vector, factor) = (self.operand(inst, 0)?, self.operand(inst, 1)?);
                format!("fmul {vector}, splat ({factor})")
            }
            _ => return Ok(None),
        }))
    }

    fn member(&mut self, whole: &Operand, index: u32) -> Read<Operand> {
        Ok(self.temporary(whole.ty.member(index.into())?, &extraction(whole, index)))
    }

    /// The lanes of these vectors and scalars, end to end.
    pub fn all_lanes(&mut self, numbers: &[Operand]) -> Read<Vec<Operand>> {
        let mut lanes = Vec::new();
        for number in numbers {
            match number.ty.number()?.lanes() {
                1 => lanes.push(number.clone()),
                count => {
                    for index in 0..count {
                        lanes.push(self.member(number, index.into())?);
                    }
                }
            }
        }
        Ok(lanes)
    }

    fn insert(
        &mut self,
        inst: &Instruction,
        whole: &Operand,
        member: &Operand,
        path: &[u32],
    ) -> Read<String> {
        match *path {
            [] => Err(inst.malformed()),
            [index] => Ok(insertion(whole, member, index)),
            [index, ref rest @ ..] => {
                let old = self.member(whole, index)?;
                let new = self.insert(inst, &old, member, rest)?;
                Ok(insertion(whole, &self.temporary(old.ty, &new), index))
            }
        }
    }

    /// The instruction that completes a `ty` of these members, if there are any.
    pub fn construct(&mut self, ty: Type, members: &[Operand]) -> Option<String> {
        let (last, others) = members.split_last()?;
        if matches!(ty, Type::Number(number) if !number.is_vector()) {
            return Some(format!("freeze {last}"));
        }
        let whole = (0..).zip(others).fold(Operand::undefined(ty), |whole, (index, member)| {
            self.temporary(whole.ty.clone(), &insertion(&whole, member, index))
        });
        Some(insertion(&whole, last, others.len() as u32))
    }

    /// Unlike LLVM's, the two vectors may differ in length.
    fn shuffle(&mut self, inst: &Instruction) -> Read<String> {
        let (ty, sources) =
            (self.result_type(inst)?, [self.operand(inst, 0)?, self.operand(inst, 1)?]);
        let (choices, undefined) = (self.all_lanes(&sources)?, Operand::undefined(ty.member(0)?));
        let choose = |&index: &u32| match index {
            UNDEFINED_LANE => Some(undefined.clone()),
            _ => choices.get(index as usize).cloned(),
        };
        let lanes: Option<Vec<_>> = inst.rest(2).iter().map(choose).collect();
        lanes.and_then(|lanes| self.construct(ty, &lanes)).ok_or_else(|| inst.malformed())
    }
}
