//! Runs code for a whole work-group in lockstep, with symbols for the floats in one local array.
//!
//! Lockstep is one of the schedules that a device may choose, and a kernel without races gives the
//! same results in all.

use std::rc::Rc;

use kerngrad_ir::*;
use rustc_hash::FxHashMap;

use super::{Rank, Reduction};

/// Instructions that one machine runs before it gives up.
const FUEL: u32 = 2000;
/// Values further than this from constants and local ids are unknown.
const MAX_DEPTH: u32 = 24;

/// What one member holds.
#[derive(Clone, PartialEq)]
pub(super) enum Cell {
    Unknown,
    Number(Constant),
    /// So many bytes into the array.
    Place(i64),
    /// Elements as they were at the start, combined from left to right. One alone needs no operation.
    Combined(Option<Combine>, Rc<[usize]>),
}

impl Cell {
    pub(super) fn truth(&self) -> Option<bool> {
        match self {
            Self::Number(constant) => Some(constant.bits != 0),
            _ => None,
        }
    }
}

type Cells = Rc<[Cell]>;

pub(super) struct Machine<'f> {
    f: &'f Function,
    shape: [u32; 3],
    root: Value,
    element_bytes: i64,
    /// One for each member.
    elements: Vec<Cell>,
    values: FxHashMap<Value, Cells>,
    fuel: u32,
}

impl<'f> Machine<'f> {
    pub(super) fn new(f: &'f Function, shape: [u32; 3], root: Value, element: Type) -> Self {
        let members = shape.iter().product::<u32>() as usize;
        let elements = (0..members).map(|member| Cell::Combined(None, [member].into())).collect();
        let element_bytes = element.bytes() as i64;
        Self { f, shape, root, element_bytes, elements, values: FxHashMap::default(), fuel: FUEL }
    }

    pub(super) fn everyone(&self) -> Vec<usize> {
        (0..self.elements.len()).collect()
    }

    /// Which element is at this address.
    pub(super) fn element(&self, address: &Cell) -> Option<usize> {
        let &Cell::Place(bytes) = address else { return None };
        let index = usize::try_from(bytes / self.element_bytes).ok();
        index.filter(|&index| bytes % self.element_bytes == 0 && index < self.elements.len())
    }

    /// What the first element is, if it combines all of them.
    pub(super) fn reduction(&self) -> Option<Reduction> {
        let Cell::Combined(Some(combine), order) = &self.elements[0] else { return None };
        let mut sorted = order.to_vec();
        sorted.sort_unstable();
        match combine {
            _ if sorted != self.everyone() => None,
            Combine::Add => Some(Reduction::Sum),
            _ => Some(Reduction::Extremum(*combine, Rank::of(order)?)),
        }
    }

    pub(super) fn get(&mut self, value: Value) -> Cells {
        self.get_within(value, MAX_DEPTH)
    }

    /// What the machine has not run, it computes from its definition.
    fn get_within(&mut self, value: Value, depth: u32) -> Cells {
        if let Some(cells) = self.values.get(&value) {
            return Rc::clone(cells);
        }
        let (f, all) = (self.f, |cell| vec![cell; self.elements.len()].into());
        let cells: Cells = match (f.as_constant(value), f.producer(value)) {
            (Some(constant), _) => all(Cell::Number(constant)),
            _ if value == self.root => all(Cell::Place(0)),
            (_, Some(inst)) if f[inst].op.is_pure() && depth > 0 => {
                self.compute(inst, &self.everyone(), depth - 1)
            }
            _ => all(Cell::Unknown),
        };
        self.values.insert(value, Rc::clone(&cells));
        cells
    }

    fn compute(&mut self, inst: Inst, active: &[usize], depth: u32) -> Cells {
        let InstData { op, args, results, .. } = &self.f[inst];
        let operands: Vec<Cells> = args.iter().map(|&arg| self.get_within(arg, depth)).collect();
        let mut cells = vec![Cell::Unknown; self.elements.len()];
        for &member in active {
            let own: Vec<&Cell> = operands.iter().map(|cells| &cells[member]).collect();
            cells[member] =
                self.apply(op, &own, self.f.ty(results[0]), member).unwrap_or(Cell::Unknown);
        }
        cells.into()
    }

    fn apply(&self, op: &Op, operands: &[&Cell], ty: Type, member: usize) -> Option<Cell> {
        use Cell::*;
        Some(match (op, operands) {
            (&Op::Launch(LaunchQuery::LocalId, dimension), _) => {
                let (inner, outer) = self.shape.split_at(dimension.into());
                let id = member as u32 / inner.iter().product::<u32>() % outer[0];
                Number(Constant::int(ty, id.into()))
            }
            (&Op::Offset { stride }, [Place(bytes), Number(index)]) => {
                Place(bytes.checked_add(index.signed().checked_mul(stride as i64)?)?)
            }
            (Op::Select, &[condition, a, b]) => if condition.truth()? { a } else { b }.clone(),
            (Op::Int(IntOp::And), [Number(x), _] | [_, Number(x)]) if x.bits == 0 => Number(*x),
            (_, [Combined(first, left), Combined(second, right)]) => {
                let combine = match op {
                    Op::Add => Combine::Add,
                    Op::Math(MathFn::Fmax, _) => Combine::Max,
                    Op::Math(MathFn::Fmin, _) => Combine::Min,
                    _ => return None,
                };
                let is_alike = first.iter().chain(second).all(|&earlier| earlier == combine);
                let fits = left.len() + right.len() <= self.elements.len();
                (is_alike && fits)
                    .then(|| Combined(Some(combine), [&left[..], right].concat().into()))?
            }
            (_, [Number(x)]) => Number(kerngrad_opt::compute(op, &[*x], ty)?),
            (_, [Number(x), Number(y)]) => Number(kerngrad_opt::compute(op, &[*x, *y], ty)?),
            _ => return None,
        })
    }

    /// Fails where it cannot tell what becomes of the array.
    pub(super) fn run(&mut self, inst: Inst, active: &[usize]) -> Option<()> {
        self.fuel = self.fuel.checked_sub(1)?;
        let InstData { op, args, results, .. } = &self.f[inst];
        match op {
            Op::Load(_) | Op::Store(_) if accesses(self.f, inst, self.root) => {
                let addresses = self.get(args[0]);
                let stored = args.get(1).map(|&value| self.get(value));
                let mut loaded = vec![Cell::Unknown; self.elements.len()];
                for &member in active {
                    let index = self.element(&addresses[member])?;
                    match &stored {
                        Some(stored) => self.elements[index] = stored[member].clone(),
                        None => loaded[member] = self.elements[index].clone(),
                    }
                }
                self.values
                    .extend(results.iter().map(|&result| (result, loaded.as_slice().into())));
            }
            _ if op.has_regions() => {
                let matters = reaches(self.f, inst, self.root);
                let finished = if *op == Op::If {
                    self.branch(inst, active)
                } else if matters {
                    self.repeat(inst, active)
                } else {
                    None
                };
                if finished.is_none() {
                    (!matters).then_some(())?;
                    results.iter().for_each(|result| _ = self.values.remove(result));
                }
            }
            _ if op.is_pure() => {
                let cells = self.compute(inst, active, MAX_DEPTH);
                self.values.insert(results[0], cells);
            }
            _ => {}
        }
        Some(())
    }

    fn run_all(&mut self, region: Region, active: &[usize]) -> Option<()> {
        self.f[region].insts.iter().try_for_each(|&inst| self.run(inst, active))
    }

    /// For the active members, gives each of `targets` the value of its source.
    fn assign(&mut self, targets: &[Value], sources: &[Value], active: &[usize]) {
        let sources: Vec<Cells> = sources.iter().map(|&source| self.get(source)).collect();
        for (&target, source) in targets.iter().zip(sources) {
            let mut cells = self.get(target).to_vec();
            active.iter().for_each(|&member| cells[member] = source[member].clone());
            self.values.insert(target, cells.into());
        }
    }

    /// The active members for which `condition` holds, and the others.
    fn split(condition: &[Cell], active: &[usize]) -> Option<[Vec<usize>; 2]> {
        let mut sides = [Vec::new(), Vec::new()];
        for &member in active {
            sides[usize::from(!condition[member].truth()?)].push(member);
        }
        Some(sides)
    }

    fn branch(&mut self, inst: Inst, active: &[usize]) -> Option<()> {
        let InstData { args, results, regions, .. } = &self.f[inst];
        let sides = Self::split(&self.get(args[0]), active)?;
        for (&arm, members) in regions.iter().zip(sides).filter(|(_, members)| !members.is_empty())
        {
            self.run_all(arm, &members)?;
            self.assign(results, &self.f[arm].yields, &members);
        }
        Some(())
    }

    fn repeat(&mut self, inst: Inst, active: &[usize]) -> Option<()> {
        let InstData { op, args, results, regions, .. } = &self.f[inst];
        let RegionData { params, yields, .. } = &self.f[regions[0]];
        let carried = |values: &'f [Value]| &values[values.len() - results.len()..];
        let mut indices = match op {
            Op::For(counting) => Some(self.indices(*counting, &args[..3], active)?),
            _ => None,
        };
        self.assign(carried(params), carried(args), active);
        let mut staying = active.to_vec();
        while !staying.is_empty() {
            self.fuel = self.fuel.checked_sub(1)?;
            if let Some(indices) = &mut indices {
                let Some(index) = indices.next() else { break };
                let index = Cell::Number(Constant::int(self.f.ty(params[0]), index));
                self.values.insert(params[0], vec![index; self.elements.len()].into());
            }
            self.run_all(regions[0], &staying)?;
            let again = indices.is_none().then(|| self.get(yields[0]));
            self.assign(carried(params), carried(yields), &staying);
            if let Some(again) = again {
                [staying, _] = Self::split(&again, &staying)?;
            }
        }
        self.assign(results, carried(params), active);
        Some(())
    }

    /// The indices of a `For`, if all the active members have the same few.
    fn indices(
        &mut self,
        counting: Counting,
        bounds: &[Value],
        active: &[usize],
    ) -> Option<std::vec::IntoIter<i64>> {
        let mut common = |bound| {
            let cells = self.get(bound);
            let first @ Cell::Number(number) = &cells[active[0]] else { return None };
            let agree = active.iter().all(|&member| cells[member] == *first);
            Some(number.signed()).filter(|number| agree && (0..=FUEL.into()).contains(number))
        };
        let (start, end, step) = (common(bounds[0])?, common(bounds[1])?, common(bounds[2])?);
        let mut indices: Vec<i64> = (start..end).step_by(step.max(1) as usize).collect();
        if counting.descending {
            indices.reverse();
        }
        Some(indices.into_iter())
    }
}

pub(super) fn accesses(f: &Function, inst: Inst, root: Value) -> bool {
    f[inst].op.accesses_memory() && f.root(f[inst].args[0]) == root
}

/// Whether `inst` or anything inside it accesses `root`.
pub(super) fn reaches(f: &Function, inst: Inst, root: Value) -> bool {
    f.walk_from(&[inst]).into_iter().any(|inner| accesses(f, inner, root))
}
