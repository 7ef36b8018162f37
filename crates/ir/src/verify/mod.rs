//! Checks that a function obeys the rules of the IR.

mod signatures;

use rustc_hash::FxHashSet;

use crate::text::{describe, list};
use crate::*;

/// Checks the scope of every value, and the operands, results and regions of every instruction.
pub fn verify(f: &Function) -> Result<(), Diagnostic> {
    let mut verifier = Verifier { f, visible: FxHashSet::default(), seen: FxHashSet::default() };
    verifier.interface().and_then(|()| verifier.region(f.body, None)).map_err(|fault| {
        let place = fault.inst.map(|inst| format!(" in `{}`", describe(f, inst)));
        Diagnostic::new(
            fault.inst.map_or(f.location, |inst| f[inst].location),
            format!("invalid IR in `{}`: {}{}", f.name, fault.cause, place.unwrap_or_default()),
        )
    })
}

struct Fault {
    inst: Option<Inst>,
    cause: String,
}

fn require(holds: bool, inst: Option<Inst>, cause: &str) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(Fault { inst, cause: cause.into() }) }
}

struct Verifier<'f> {
    f: &'f Function,
    visible: FxHashSet<Value>,
    seen: FxHashSet<Inst>,
}

impl Verifier<'_> {
    fn interface(&self) -> Result<(), Fault> {
        let f = self.f;
        let described = f.params.len() == f.param_values().len();
        require(described, None, "the body's parameters are not the function's")?;
        for (param, &value) in f.params.iter().zip(f.param_values()) {
            let fits = match param.kind {
                ParamKind::Value { .. } => true,
                ParamKind::Buffer { .. } => f.ty(value).is_pointer(),
                ParamKind::Struct(_) => f.ty(value) == Type::Pointer(Space::Private),
            };
            require(fits, None, &format!("parameter `{}` has the wrong type", param.name))?;
        }
        for variable in f.variables().into_iter().filter_map(|value| f.as_variable(value)) {
            let Variable { layout, align, initial, .. } = variable;
            let aligned = align.is_power_of_two() && *align >= layout.align();
            require(aligned, None, "a variable has an impossible alignment")?;
            let complete = initial.as_ref().is_none_or(|bytes| bytes.len() as u64 == layout.size());
            require(complete, None, "a variable's initial bytes are not of its size")?;
        }
        require(!f.is_kernel || f[f.body].yields.is_empty(), None, "a kernel returns a value")
    }

    fn region(&mut self, region: Region, owner: Option<Inst>) -> Result<(), Fault> {
        let RegionData { params, insts, yields } = &self.f[region];
        self.define(params, &Def::Param(region), owner)?;
        for &inst in insts {
            self.inst(inst, owner.is_none())?;
        }
        require(self.all_visible(yields), owner, "a yielded value is out of scope")?;
        for value in insts.iter().flat_map(|&inst| &self.f[inst].results).chain(params) {
            self.visible.remove(value);
        }
        Ok(())
    }

    fn inst(&mut self, inst: Inst, is_outermost: bool) -> Result<(), Fault> {
        let (InstData { op, args, results, regions, .. }, at) = (&self.f[inst], Some(inst));
        require(self.seen.insert(inst), at, "an instruction is placed twice")?;
        require(self.all_visible(args), at, "an operand is out of scope")?;
        let may_abandon = is_outermost && self.f.is_kernel;
        require(*op != Op::AbandonIf || may_abandon, at, "only a kernel's body may abandon")?;
        self.signature(inst)?;
        for &region in regions {
            self.region(region, at)?;
        }
        self.define(results, &Def::Result(inst), at)
    }

    fn signature(&self, inst: Inst) -> Result<(), Fault> {
        if signatures::is_well_typed(self.f, inst) {
            return Ok(());
        }
        let InstData { args, regions, .. } = &self.f[inst];
        let types = |values: &[Value]| list(values.iter().map(|&value| self.f.ty(value)));
        let mut cause = format!("wrong signature: operands ({})", types(args));
        for RegionData { params, yields, .. } in regions.iter().map(|&region| &self.f[region]) {
            cause += &format!(", region ({}) -> ({})", types(params), types(yields));
        }
        Err(Fault { inst: Some(inst), cause })
    }

    fn define(&mut self, values: &[Value], def: &Def, at: Option<Inst>) -> Result<(), Fault> {
        for &value in values {
            let is_new = self.f[value].def == *def && self.visible.insert(value);
            require(is_new, at, "a value is defined elsewhere")?;
            let lanes = self.f.ty(value).lanes();
            require(Type::is_lane_count(lanes), at, "no vector has so many lanes")?;
        }
        Ok(())
    }

    fn all_visible(&self, values: &[Value]) -> bool {
        values.iter().all(|value| match self.f[*value].def {
            Def::Result(_) | Def::Param(_) => self.visible.contains(value),
            _ => true,
        })
    }
}
