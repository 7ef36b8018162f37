//! Replaces tree reductions in local memory by collectives, before differentiation.
//!
//! The adjoint of a sum is then one more sum, in place of a mirrored tree over a shadow. A tree is
//! recognised by what it does: a stretch of code is [run](machine) for the whole group on symbols.
//!
//! Legal when the group size is known and, for one local array:
//! - the whole group reaches each stretch, which leaves in the first element the sum, minimum or
//!   maximum of the elements that the members stored, each taken once;
//! - nothing else depends on what a stretch reads;
//! - every other access is to a member's own element, or reads the first.
//!
//! Each member then keeps its element in a register. A tie goes to the member that won it in the
//! tree; a sum is made in another order, and may round differently.

mod machine;
mod rank;
mod survey;
#[cfg(test)]
mod tests;

use kerngrad_ir::*;
use rank::Rank;
use survey::{Role, Survey};

use crate::edit::name_or;
use crate::memory::{touches, written_roots};
use crate::prepare::winners;
use crate::{Note, Topic, barriers, group_size};

pub(crate) const PASS: &str = "trees";

/// What a tree computes.
#[derive(Clone, Copy)]
enum Reduction {
    Sum,
    Extremum(Combine, Rank),
}

pub(crate) fn replace(f: &mut Function) -> Vec<Note> {
    let mut notes = Vec::new();
    for root in written_roots(f) {
        let Some(survey) = Survey::of(f, root) else { continue };
        let mut trial = f.clone();
        privatise(&mut trial, root, &survey);
        if touches(&trial).iter().any(|touch| touch.root == root) {
            continue;
        }
        notes.extend(survey.trees().map(|first| Note {
            location: f[first].location,
            topic: Topic::Lowered,
            text: format!(
                "the tree in `{}` is one reduction across the work-group",
                name_or(f, root, "memory")
            ),
        }));
        *f = trial;
    }
    notes
}

/// Leaves only those loads from `root` that a tree makes and something else needs.
fn privatise(f: &mut Function, root: Value, survey: &Survey) {
    let ty = survey.ty;
    let own =
        f.add_variable(&name_or(f, root, "element"), Space::Private, Variable::new(Layout::of(ty)));
    let mut within_trees = Vec::new();
    f.rewrite(|b, inst| {
        if let Some(&reduction) = survey.reductions.get(&inst) {
            let value = b.load(own, ty);
            let reduced = reduce(b, reduction, value);
            b.store(own, reduced);
        }
        let is_store = matches!(b.f[inst].op, Op::Store(_));
        match survey.roles.get(&inst)? {
            Role::InTree if is_store => Some(Vec::new()),
            Role::InTree => {
                within_trees.push(inst);
                None
            }
            Role::Own if is_store => {
                b.store(own, b.f[inst].args[1]);
                Some(Vec::new())
            }
            Role::Own => Some(vec![b.load(own, ty)]),
            Role::First => {
                let operands = [b.load(own, ty), b.zero(Type::I32)];
                Some(vec![b.collective(Scope::WorkGroup, Collective::Broadcast, &operands)])
            }
        }
    });
    barriers::remove_idle_among(f, &within_trees);
    group_size::fold(f);
    kerngrad_opt::simplify(f);
}

fn reduce(b: &mut Builder, reduction: Reduction, value: Value) -> Value {
    let Reduction::Extremum(combine, rank) = reduction else {
        return b.collective(Scope::WorkGroup, Collective::Reduce(Combine::Add), &[value]);
    };
    let precedence = rank.precedence(b);
    winners(b, Scope::WorkGroup, Collective::Reduce(combine), value, precedence)
}
