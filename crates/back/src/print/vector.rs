//! Building vectors and taking them apart.

use kerngrad_ir::{Op, Type, Value};

use super::Printer;
use super::expr::{Expr, Precedence, list};
use crate::prelude::{CType, lane_name};

impl Printer<'_> {
    pub(super) fn construct(&mut self, lanes: &[Value], ty: Type) -> Expr {
        let ty = CType::signed(ty);
        let name = self.prelude.type_name(ty);
        if self.prelude.is_cpp() {
            return Expr::name(format!("{name}{{{}}}", list(&self.operands_as(lanes, false))), ty);
        }
        if let Some(swizzle) = self.swizzle(lanes, ty.ty) {
            return swizzle;
        }
        let is_splat = lanes.iter().all(|&lane| lane == lanes[0]);
        let mut parts = self.operands_as(if is_splat { &lanes[..1] } else { lanes }, false);
        if ty.ty.is_bool() {
            let [set, clear] = ["-1", "0"].map(|text| Expr::name(text.into(), ty));
            parts.iter_mut().for_each(|part| *part = part.conditional(&set, &clear));
        }
        Expr::new(format!("({name})({})", list(&parts)), Precedence::Unary, ty)
    }

    /// `v.zyx`, if all the lanes come straight from one vector.
    fn swizzle(&mut self, lanes: &[Value], ty: Type) -> Option<Expr> {
        let source = |&lane: &Value| match self.f.definition(lane)? {
            (&Op::Extract(index), &[vector]) if self.inlining.is_nested(lane) => {
                Some((vector, index))
            }
            _ => None,
        };
        let sources: Vec<(Value, u8)> = lanes.iter().map(source).collect::<Option<_>>()?;
        let vector =
            sources.iter().all(|source| source.0 == sources[0].0).then_some(sources[0].0)?;
        let count = self.f.ty(vector).lanes();
        let names = sources.iter().map(|source| lane_name(source.1, count).replace('s', ""));
        let suffix = format!(".{}{}", if count > 4 { "s" } else { "" }, names.collect::<String>());
        let vector = self.operand(vector);
        Some(vector.suffixed(&suffix, CType::new(ty, vector.ty.unsigned)))
    }

    pub(super) fn extract(&mut self, vector: Value, lane: u8) -> Expr {
        let vector = self.operand(vector);
        let suffix = format!(".{}", lane_name(lane, vector.ty.ty.lanes()));
        let lane = vector.suffixed(&suffix, vector.ty.element());
        if lane.ty.ty.is_bool() && !self.prelude.is_cpp() {
            lane.binary("!=", &Expr::name("0".into(), lane.ty))
        } else {
            lane
        }
    }
}
