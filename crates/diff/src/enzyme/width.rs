//! `enzyme_width`: a call that passes several shadows for each duplicated argument.

use kerngrad_ir::{Diagnostic, Function, Param, Passing, Value, ValueMap};

use crate::interface::fresh;
use crate::lanes::{Varying, repeat};

/// The operands of a call, argument by argument: each primal, and then its shadows.
pub(super) struct Operands<'a> {
    arguments: Vec<&'a [Value]>,
    width: usize,
}

impl<'a> Operands<'a> {
    pub fn new(mut all: &'a [Value], passing: &[Passing]) -> Self {
        let has_shadows =
            |it: &Passing| matches!(it, Passing::Duplicated | Passing::DuplicatedNoNeed);
        let duplicated = passing.iter().filter(|it| has_shadows(it)).count();
        let width = all.len().saturating_sub(passing.len()).checked_div(duplicated).unwrap_or(1);
        let counts = passing.iter().map(|it| 1 + width * usize::from(has_shadows(it)));
        Self { arguments: counts.filter_map(|count| all.split_off(..count)).collect(), width }
    }

    /// The operands of the same call with one shadow each.
    pub fn first_lane(&self) -> Vec<Value> {
        self.arguments.iter().flat_map(|argument| argument.iter().take(2)).copied().collect()
    }

    /// The position of an argument that has not one type with all its shadows.
    pub fn mismatched(&self, f: &Function) -> Option<usize> {
        self.arguments.iter().position(|all| all.iter().any(|&it| f.ty(it) != f.ty(all[0])))
    }

    /// Makes a derivative for the [first lane](Self::first_lane) one for all. Each of its results
    /// becomes one for each lane.
    pub fn widen(&self, f: &mut Function) -> Result<(), Diagnostic> {
        if self.width <= 1 {
            return Ok(());
        }
        let (body, mut lanes) = (f.body, vec![ValueMap::default(); self.width - 1]);
        let (mut position, mut shadows) = (0, Vec::new());
        for argument in &self.arguments {
            if argument.len() > 1 {
                let (first, param) =
                    (f.param_values()[position + 1], f.params[position + 1].clone());
                for (number, lane) in (1..).zip(&mut lanes) {
                    let name = fresh(f, &format!("{}_{number}", param.name));
                    lane.insert(first, f.add_param(Param { name, ..param.clone() }, f.ty(first)));
                    f.params[position + 1 + number..].rotate_right(1);
                    f[body].params[position + 1 + number..].rotate_right(1);
                }
                shadows.push(first);
            }
            position += argument.len();
        }
        let varying = Varying::of(f, shadows, |_| false)?;
        repeat(f, &varying, &mut lanes);
        let in_each =
            |&first: &Value| [first].into_iter().chain(lanes.iter().map(move |it| it.get(first)));
        f[body].yields = f[body].yields.iter().flat_map(in_each).collect();
        Ok(())
    }
}
