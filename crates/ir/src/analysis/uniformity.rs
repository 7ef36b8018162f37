//! Which values and which control flow work-items have in common.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::Roots;
use crate::*;

/// The widest set of work-items that agree on something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Level {
    /// Any two work-items may differ. Each level below implies those above it, and compares
    /// greater.
    Varying,
    /// The members of each sub-group agree.
    SubGroup,
    /// The members of each work-group agree.
    WorkGroup,
    /// All agree.
    Launch,
}

impl From<Scope> for Level {
    fn from(scope: Scope) -> Self {
        match scope {
            Scope::SubGroup => Self::SubGroup,
            Scope::WorkGroup => Self::WorkGroup,
        }
    }
}

/// A snapshot: values and regions that the body did not hold when it was made are `Varying`.
pub struct Uniformity {
    values: SecondaryMap<Value, Option<Level>>,
    regions: FxHashMap<Region, Level>,
}

impl Uniformity {
    /// Analyses a function without races. It may find a level too low, and never too high.
    pub fn of(f: &Function) -> Self {
        let mut solver = Solver::new(f);
        while std::mem::take(&mut solver.changed) {
            solver.region(f.body, Level::Launch);
        }
        solver.found
    }

    /// Who agrees on `value`, among those that compute it on the same trips of the loops around it.
    pub fn value(&self, value: Value) -> Level {
        self.values[value].unwrap_or(Level::Varying)
    }

    /// Who reaches `region` together, trip for trip, given that all of them enter the function.
    pub fn control(&self, region: Region) -> Level {
        self.regions.get(&region).copied().unwrap_or(Level::Varying)
    }
}

/// Starts with everything uniform, and lowers levels until nothing changes.
struct Solver<'f> {
    f: &'f Function,
    found: Uniformity,
    /// Who agrees on the contents of each private root.
    contents: FxHashMap<Value, Level>,
    written: Roots,
    /// Roots that work-items may write while others read them.
    contended: Roots,
    /// Whether work-items may order their accesses by other means than barriers.
    has_hidden_order: bool,
    changed: bool,
}

impl<'f> Solver<'f> {
    fn new(f: &'f Function) -> Self {
        let mut solver = Self {
            f,
            found: Uniformity { values: SecondaryMap::new(), regions: FxHashMap::default() },
            contents: FxHashMap::default(),
            written: Roots::default(),
            contended: Roots::default(),
            has_hidden_order: !f.is_kernel,
            changed: true,
        };
        for &param in f.param_values() {
            solver.lower(param, if f.is_kernel { by_type(f.ty(param)) } else { Level::Varying });
        }
        f.walk(f.body).into_iter().for_each(|inst| solver.survey(inst));
        solver
    }

    fn survey(&mut self, inst: Inst) {
        let f = self.f;
        let InstData { op, args, .. } = &f[inst];
        let follows_pointer = op.accesses_memory() || matches!(op, Op::Offset { .. });
        for escaping in f.uses(inst).skip(follows_pointer.into()) {
            if f.ty(escaping).space() == Some(Space::Private) {
                self.contents.insert(f.root(escaping), Level::Varying);
            }
        }
        if op.accesses_memory() && op.effects().writes {
            self.written.insert(f, f.root(args[0]));
        }
        if matches!(op, Op::Atomic(..) | Op::Accumulate(..) | Op::Take(_)) {
            self.contended.insert(f, f.root(args[0]));
        }
        self.has_hidden_order |= match op {
            Op::Atomic(_, ordering) => *ordering != Ordering::Relaxed,
            _ => matches!(op, Op::Fence(..) | Op::Call(_) | Op::CallDerivative(_)),
        };
    }

    fn level(&mut self, value: Value) -> Level {
        *self.found.values[value].get_or_insert_with(|| by_type(self.f.ty(value)))
    }

    fn least(&mut self, values: impl IntoIterator<Item = Value>) -> Level {
        values.into_iter().map(|value| self.level(value)).min().unwrap_or(Level::Launch)
    }

    fn lower(&mut self, value: Value, level: Level) {
        if level < self.level(value) {
            self.found.values[value] = Some(level);
            self.changed = true;
        }
    }

    fn region(&mut self, region: Region, control: Level) {
        let f = self.f;
        self.found.regions.insert(region, control);
        for &inst in &f[region].insts {
            let operands = self.least(f[inst].args.iter().copied());
            match f[inst].op {
                Op::If => self.branch(inst, control, operands),
                Op::For(_) | Op::Loop => self.repeat(inst, control),
                _ => {
                    self.write_private(inst, control);
                    let level = self.result(inst, control, operands);
                    f[inst].results.iter().for_each(|&result| self.lower(result, level));
                }
            }
        }
        self.least(f[region].yields.iter().copied());
    }

    fn branch(&mut self, inst: Inst, control: Level, condition: Level) {
        let f = self.f;
        for &arm in &f[inst].regions {
            self.region(arm, control.min(condition));
            for (&result, &yielded) in f[inst].results.iter().zip(&f[arm].yields) {
                let level = self.level(yielded).min(condition);
                self.lower(result, level);
            }
        }
    }

    fn repeat(&mut self, inst: Inst, control: Level) {
        let f = self.f;
        let (args, body) = (&f[inst].args, f[inst].regions[0]);
        let trips = match f[inst].op {
            Op::For(counting) => {
                let trips = self.least(args[..3].iter().copied());
                let ascending = self.least([args[0], args[2]]);
                self.lower(f[body].params[0], if counting.descending { trips } else { ascending });
                trips
            }
            _ => self.level(f[body].yields[0]),
        };
        for carried in f.carried(inst) {
            let level = self.least([carried.initial, carried.next]);
            self.lower(carried.param, level);
            self.lower(carried.result, level.min(trips));
        }
        self.region(body, control.min(trips));
    }

    fn result(&mut self, inst: Inst, control: Level, operands: Level) -> Level {
        let InstData { op, args, .. } = &self.f[inst];
        match *op {
            Op::Launch(query, dimension) => self.launch(query, dimension),
            Op::Group(GroupQuery::SubGroupLocalId) => Level::Varying,
            Op::Group(GroupQuery::SubGroupId | GroupQuery::SubGroupSize) => Level::SubGroup,
            Op::Load(access) if !access.volatile => self.load(args[0], control),
            Op::Collective(scope, Collective::Reduce(_) | Collective::Broadcast) => scope.into(),
            Op::Collective(scope, Collective::Shuffle) => self.level(args[1]).min(scope.into()),
            Op::Image(ImageOp::Read | ImageOp::Sample)
                if matches!(self.f.ty(args[0]), Type::Image(_, ImageAccess::Read)) =>
            {
                operands
            }
            _ if op.is_pure() => operands,
            _ => Level::Varying,
        }
    }

    fn launch(&self, query: LaunchQuery, dimension: u8) -> Level {
        let sizes = self.f.required_group_size;
        let is_flat = sizes.is_some_and(|sizes| sizes.get(usize::from(dimension)) == Some(&1));
        match query {
            LaunchQuery::GlobalId | LaunchQuery::LocalId if !is_flat => Level::Varying,
            LaunchQuery::GlobalId | LaunchQuery::GroupId => Level::WorkGroup,
            _ => Level::Launch,
        }
    }

    fn load(&mut self, pointer: Value, control: Level) -> Level {
        let f = self.f;
        let root = f.root(pointer);
        match f.ty(pointer).space() {
            Some(Space::Private) => self.private_contents(root).min(self.indices(pointer)),
            Some(Space::Constant) => self.level(pointer),
            _ if self.has_hidden_order || self.contended.reaches(f, root) => Level::Varying,
            // A write between two members' reads of one address would race with one of them.
            _ if self.written.reaches(f, root) => {
                self.level(pointer).min(control).min(Level::WorkGroup)
            }
            _ => self.level(pointer),
        }
    }

    fn indices(&mut self, pointer: Value) -> Level {
        self.least(self.f.address(pointer).terms.into_iter().map(|(index, _)| index))
    }

    fn private_contents(&self, root: Value) -> Level {
        let f = self.f;
        let starts_alike =
            f.as_variable(root).is_some() || (f.is_kernel && f.param_index(root).is_some());
        let initial = if starts_alike { Level::Launch } else { Level::Varying };
        self.contents.get(&root).copied().unwrap_or(initial)
    }

    /// Private memory stays uniform while everyone writes the same to it, at the same places.
    fn write_private(&mut self, inst: Inst, control: Level) {
        let InstData { op, args, .. } = &self.f[inst];
        let writes = op.accesses_memory() && op.effects().writes && *op != Op::Forget;
        if !writes || self.f.ty(args[0]).space() != Some(Space::Private) {
            return;
        }
        let data = match op {
            Op::CopyBytes(_) => Level::Varying,
            _ => self.least(args[1..].iter().copied()),
        };
        let (root, level) = (self.f.root(args[0]), data.min(control).min(self.indices(args[0])));
        if level < self.private_contents(root) {
            self.contents.insert(root, level);
            self.changed = true;
        }
    }
}

/// Equal pointers name the same memory only among those who share its space.
fn by_type(ty: Type) -> Level {
    match ty.space() {
        Some(Space::Private) => Level::Varying,
        Some(Space::Local) => Level::WorkGroup,
        _ => Level::Launch,
    }
}
