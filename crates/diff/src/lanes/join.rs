//! Makes one buffer of the lanes of each seed and result.

use std::collections::BTreeMap;

use kerngrad_ir::*;
use kerngrad_plan::{Argument, Expr, Fact, Step};

use super::transfers::Transfers;
use super::{Lanes, Port};
use crate::edit::replace_from_the_start;
use crate::interface::fresh;
use crate::{Derivative, steps};

/// Where each parameter of a joined kernel gets its argument.
enum Source {
    /// From this position of the launch as it was.
    Kept(usize),
    New(Argument),
}

impl Lanes {
    pub fn join(&self, Derivative { kernels, plan, notes }: &mut Derivative) {
        let signatures = kernels.iter_mut().map(|f| (f.name.clone(), self.join_params(f)));
        let signatures = BTreeMap::from_iter(signatures);
        let mut transfers = Transfers::new(self, &plan.kernel, kernels);
        for list in [&mut plan.steps, &mut plan.resume] {
            steps::edit_each(list, |step| {
                let Step::Launch { kernel, arguments, .. } = step else { return };
                let passed = signatures[kernel].iter().map(|source| match source {
                    Source::Kept(position) => arguments[*position].clone(),
                    Source::New(argument) => argument.clone(),
                });
                *arguments = passed.collect();
            });
            steps::edit_lists(list, &mut |list| transfers.rewrite(list));
            steps::substitute(list, |fact| match fact {
                Fact::Bytes(name) => self.find(name).map(|(port, _)| port.bytes.clone()),
                _ => None,
            });
        }
        for binding in &mut plan.bindings {
            if let Some((port, _)) = self.find(&binding.name) {
                binding.bytes = Some(port.bytes.clone() * i64::from(self.width));
            }
        }
        // What is said of the first lane holds for the others.
        let quoted = Vec::from_iter(self.added.iter().map(|name| format!("`{name}`")));
        notes.retain(|note| !quoted.iter().any(|name| note.text.contains(name)));
    }

    fn join_params(&self, f: &mut Function) -> Vec<Source> {
        let mut sources = Vec::from_iter((0..f.params.len()).map(Source::Kept));
        let mut replaced = Vec::new();
        for port in &self.ports {
            let position = |name: &String| f.params.iter().position(|param| param.name == *name);
            let lanes = (0..).zip(&port.names).filter_map(|(lane, it)| Some((lane, position(it)?)));
            let lanes: Vec<(i64, usize)> = lanes.collect();
            let Some(&(_, whole)) = lanes.first() else { continue };
            sources[whole] = Source::New(Argument::Named(port.names[0].clone()));
            sources.extend(port.address_lanes(f, &lanes).map(Argument::Long).map(Source::New));
            replaced.extend(lanes[1..].iter().map(|&(_, position)| position));
        }
        replaced.sort_unstable();
        let body = f.body;
        for position in replaced.into_iter().rev() {
            f[body].params.remove(position);
            f.params.remove(position);
            sources.remove(position);
        }
        sources
    }
}

impl Port {
    /// Given the number and the position of each lane that `f` takes, makes the first of them the
    /// whole buffer. If later lanes are offsets from it now, `f` gets a parameter for the length of
    /// a lane, which is returned.
    fn address_lanes(&self, f: &mut Function, lanes: &[(i64, usize)]) -> Option<Expr> {
        let (name, whole) = (&self.names[0], f.param_values()[lanes[0].1]);
        f.params[lanes[0].1].name.clone_from(name);
        f[whole].name = Some(name.as_str().into());
        let later = lanes.iter().filter(|&&(lane, _)| lane > 0);
        let later = Vec::from_iter(later.map(|&(lane, at)| (lane, f.param_values()[at])));
        if later.is_empty() {
            return None;
        }
        let (name, kind) =
            (fresh(f, &format!("{name}_length")), ParamKind::Value { unsigned: false });
        let length = f.add_param(Param { name, kind }, Type::I64);
        let element = f.root_layout(whole).map_or(1, Layout::size);
        self.limit_alignment(f, |root| later.iter().any(|&(_, own)| own == root));
        replace_from_the_start(f, |b, starts| {
            for &(lane, root) in &later {
                let factor = b.int(Type::I64, lane);
                let start = if lane == 1 { length } else { b.mul(length, factor) };
                starts.insert(root, b.offset(whole, start, element));
            }
        });
        Some(self.bytes.clone() / element as i64)
    }

    /// A later lane starts only as well aligned as its elements, whatever the kernel casts them to.
    fn limit_alignment(&self, f: &mut Function, is_later: impl Fn(Value) -> bool) {
        for inst in f.walk(f.body) {
            if f[inst].args.iter().any(|&arg| is_later(f.root(arg)))
                && let Op::Load(access)
                | Op::Store(access)
                | Op::Take(access)
                | Op::Accumulate(access, _)
                | Op::CopyBytes(access)
                | Op::FillBytes(access) = &mut f[inst].op
            {
                access.align = access.align.min(self.align);
            }
        }
    }
}
