//! Removes the work on memory whose final contents nobody wants.

use kerngrad_ir::{Function, Inst, Nesting, Op, Value};
use kerngrad_opt::remove_dead_code;
use rustc_hash::FxHashSet;

use crate::memory::{ByRoot, Touch, touches};

/// Removes the writes to `unwanted` roots that no read can follow.
pub(crate) fn drop_unread_writes(f: &mut Function, unwanted: impl Fn(Value) -> bool) {
    let touches = touches(f);
    let mut writes = optional_writes(&touches, unwanted);
    keep_unread(f, &Nesting::of(f), &mut writes, &touches);
    remove(f, &writes);
}

/// Removes all the work that only serves writes to `unwanted` roots.
pub(crate) fn drop_unwanted_work(f: &mut Function, unwanted: impl Fn(Value) -> bool) {
    remove_dead_code(f);
    let mut tried = FxHashSet::default();
    loop {
        // A round may leave an atomic's result unused, which makes it a mere write.
        let writes = optional_writes(&touches(f), &unwanted);
        if writes.iter().all(|write| tried.contains(&write.inst)) {
            return;
        }
        tried.extend(writes.iter().map(|write| write.inst));
        drop_unneeded(f, writes);
    }
}

/// Leaves all out, and puts back those that the remaining code may read. A chain of updates thus goes
/// at once, as does an update that only its own next trip reads.
fn drop_unneeded(f: &mut Function, mut writes: Vec<Touch>) {
    let nesting = Nesting::of(f);
    while !writes.is_empty() {
        let (mut less, left_out) = (f.clone(), writes.len());
        remove(&mut less, &writes);
        remove_dead_code(&mut less);
        keep_unread(f, &nesting, &mut writes, &touches(&less));
        if writes.len() == left_out {
            *f = less;
            return;
        }
    }
}

fn optional_writes(touches: &[Touch], unwanted: impl Fn(Value) -> bool) -> Vec<Touch> {
    touches.iter().filter(|it| it.writes && !it.observes && unwanted(it.root)).copied().collect()
}

/// Keeps those of `writes` that none of `touches` can read.
fn keep_unread(f: &Function, nesting: &Nesting, writes: &mut Vec<Touch>, touches: &[Touch]) {
    let reads = || touches.iter().filter(|touch| touch.observes);
    // An atomic also sees what other work-items do further on in the program.
    let is_atomic = |read: &&Touch| matches!(f[read.inst].op, Op::Atomic(..) | Op::Take(_));
    let (all, atomics) = (ByRoot::of(f, reads()), ByRoot::of(f, reads().filter(is_atomic)));
    writes.retain(|write| !atomics.may_reach(f, write.root) && !all.may_follow(f, nesting, write));
}

fn remove(f: &mut Function, writes: &[Touch]) {
    let insts: FxHashSet<Inst> = writes.iter().map(|write| write.inst).collect();
    f.retain(f.body, &mut |_, inst| !insts.contains(&inst));
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many stores are left of a loop that adds to `%y`, which nobody wants, and then `after`.
    fn stores_left(after: &str) -> usize {
        let text = format!(
            "kernel k(%y: *global f32 restrict, %z: *global f32 restrict, %n: i32) {{
               for 0:i32, %n, 1:i32 (%j: i32) {{
                 %old: f32 = load %y
                 %new: f32 = add %old, 1.0:f32
                 store %y, %new
               }}
               {after}
             }}"
        );
        let mut f: Function = text.parse().unwrap();
        let y = f.param_values()[0];
        drop_unwanted_work(&mut f, |root| root == y);
        touches(&f).iter().filter(|touch| touch.writes).count()
    }

    #[test]
    fn an_update_goes_unless_wanted_code_reads_it() {
        assert_eq!(stores_left(""), 0);
        let read = "%sum: f32 = load %y\n store %z, %sum\n";
        assert_eq!(stores_left(read), 2);
        assert_eq!(stores_left(&format!("{read} store %y, 0.0:f32")), 2);
    }
}
