//! Follows each instruction that varies by its copy for every further lane.

use kerngrad_ir::*;

use super::Varying;
use crate::edit::name_or;

/// `lanes` has a map for each lane after the first, from the parameters that vary to its own. They
/// end as maps of all that varies.
pub(crate) fn repeat(f: &mut Function, varying: &Varying, lanes: &mut [ValueMap]) {
    for root in f.variables().into_iter().filter(|&root| varying.contains(root)) {
        let variable = f.as_variable(root).cloned().expect("it is a variable");
        let space = f.ty(root).space().expect("a variable is a pointer");
        for lane in lanes.iter_mut() {
            let variable = Variable { symbol: None, ..variable.clone() };
            lane.insert(root, f.add_variable(&name_or(f, root, "lane"), space, variable));
        }
    }
    Repetition { varying, lanes }.region(f, f.body);
}

struct Repetition<'a> {
    varying: &'a Varying,
    lanes: &'a mut [ValueMap],
}

impl Repetition<'_> {
    fn region(&mut self, f: &mut Function, region: Region) {
        for inst in std::mem::take(&mut f[region].insts) {
            let b = &mut Builder::new(f, region);
            b.append(inst);
            match b.f[inst].op {
                _ if self.varying.decides(b.f, inst) => {
                    self.lanes.iter_mut().for_each(|lane| _ = b.copy(inst, lane));
                }
                Op::If => self.branch(b.f, inst),
                Op::For(_) | Op::Loop => self.trips(b.f, inst),
                _ => {}
            }
        }
    }

    fn branch(&mut self, f: &mut Function, inst: Inst) {
        let InstData { results, regions, .. } = f[inst].clone();
        regions.iter().for_each(|&arm| self.region(f, arm));
        let varying = results.into_iter().enumerate().filter(|it| self.varying.contains(it.1));
        for (position, result) in varying {
            for lane in self.lanes.iter_mut() {
                for &arm in &regions {
                    let yielded = lane.get(f[arm].yields[position]);
                    f[arm].yields.push(yielded);
                }
                let own = f.add_result(inst, f.ty(result));
                define(f, lane, result, own);
            }
        }
    }

    fn trips(&mut self, f: &mut Function, inst: Inst) {
        let mut carried = f.carried(inst);
        carried.retain(|first| self.varying.contains(first.param));
        for first in &carried {
            for lane in self.lanes.iter_mut() {
                let own = f.add_carried(inst, lane.get(first.initial));
                define(f, lane, first.param, own.param);
                define(f, lane, first.result, own.result);
            }
        }
        self.region(f, f[inst].regions[0]);
        for first in &carried {
            for lane in self.lanes.iter() {
                f.set_next(inst, lane.get(first.param), lane.get(first.next));
            }
        }
    }
}

fn define(f: &mut Function, lane: &mut ValueMap, first: Value, own: Value) {
    f[own].name = f[first].name.clone();
    lane.insert(first, own);
}
