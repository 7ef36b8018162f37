//! Cuts an outline into a function for each stage.

use kerngrad_ir::*;
use kerngrad_opt::simplify;

use crate::interface::{add_buffer, fresh};
use crate::memory::{accessed_type, touches};

/// The operands of a post before those that were its record.
const SCHEDULE_OPERANDS: usize = 4;

pub(super) struct Stage {
    pub number: usize,
    /// It takes the kernel's parameters, the block's local arguments, and then the fields of its
    /// record. Each post has the fields of the record that it sends as its last operands.
    pub f: Function,
    pub locals: Vec<Value>,
    pub fields: Vec<Value>,
    /// For each field, what every post gives it, if that is the same.
    pub known: Vec<Option<Known>>,
    /// Whether work-items of a group work together, and so must really be one.
    pub is_cooperative: bool,
}

/// What every stage can name, without its being sent.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Known {
    Constant(Constant),
    Parameter(Value),
}

impl Known {
    pub fn value(self, f: &mut Function) -> Value {
        match self {
            Self::Constant(constant) => f.constant(constant),
            Self::Parameter(value) => value,
        }
    }
}

/// One place where a stage enqueues another.
pub(super) struct Post {
    pub inst: Inst,
    pub target: usize,
    pub queue: Value,
    pub flags: Value,
    pub after: Value,
    pub round: Value,
    pub fields: Vec<Value>,
}

impl Post {
    pub fn of(f: &Function, inst: Inst) -> Option<Self> {
        let Op::Queue(QueueOp::Post(target)) = f[inst].op else { return None };
        let (&[queue, flags, after, round], fields) =
            f[inst].args.split_first_chunk::<SCHEDULE_OPERANDS>()?;
        Some(Self {
            inst,
            target: target as usize,
            queue,
            flags,
            after,
            round,
            fields: fields.into(),
        })
    }
}

pub(super) fn cut(outline: &Function) -> Vec<Stage> {
    let is_arm = |&inst: &Inst| matches!(outline[inst].op, Op::Queue(QueueOp::Runs(_)));
    let count = outline.walk(outline.body).into_iter().filter(is_arm).count();
    let mut stages = Vec::from_iter((0..count).map(|number| Stage::new(outline, number)));
    while (1..count).filter(|&target| learn_fields(outline, &mut stages, target)).count() > 0 {}
    stages
}

/// Finds more of a stage's fields that are known. Returns whether there were any.
fn learn_fields(outline: &Function, stages: &mut [Stage], target: usize) -> bool {
    let posts = stages.iter().flat_map(|from| from.posts().into_iter().map(move |it| (from, it)));
    let posts = Vec::from_iter(posts.filter(|(_, post)| post.target == target));
    let agreed = |index: usize| {
        let mut given = posts.iter().filter_map(|(from, post)| {
            let value = post.fields[index];
            let is_passed_on = from.number == target && from.fields[index] == value;
            let constant = from.f.as_constant(value).map(Known::Constant);
            let parameter = outline.param_index(value).map(|_| Known::Parameter(value));
            (!is_passed_on).then_some(constant.or(parameter))
        });
        let first = given.next()?;
        first.filter(|_| given.all(|other| other == first))
    };
    let open = (0..stages[target].fields.len()).filter(|&it| stages[target].known[it].is_none());
    let learnt = Vec::from_iter(open.filter_map(|index| Some((index, agreed(index)?))));
    let (stage, mut map) = (&mut stages[target], ValueMap::default());
    for &(index, known) in &learnt {
        stage.known[index] = Some(known);
        map.insert(stage.fields[index], known.value(&mut stage.f));
    }
    if !learnt.is_empty() {
        stage.f.replace_uses(stage.f.body, |value| map.get(value));
        simplify(&mut stage.f);
    }
    !learnt.is_empty()
}

impl Stage {
    fn new(outline: &Function, number: usize) -> Self {
        let (mut f, own) = (outline.clone(), Op::Queue(QueueOp::Runs(number as u32)));
        let arm = f.walk(f.body).into_iter().find(|&inst| f[inst].op == own);
        let InstData { args, location, .. } = f[arm.expect("stages are numbered in turn")].clone();
        if number > 0 {
            f.name = format!("{}_block_{number}", f.name);
            (f.location, f.required_group_size) = (location, None);
        }
        let locals =
            Vec::from_iter(args.iter().skip(1).map(|&local| make_parameter(&mut f, local)));
        let leaves = args.first().map_or(Vec::new(), |&record| leaves(&f, record));
        let fields = Vec::from_iter(leaves.iter().map(|leaf| {
            let (name, kind) = (fresh(&f, "captured"), ParamKind::Value { unsigned: false });
            f.add_param(Param { name, kind }, leaf.ty)
        }));
        f.rewrite(|b, inst| match b.f[inst].op {
            Op::Queue(QueueOp::Runs(_)) if b.f[inst].op == own => {
                for (leaf, &field) in leaves.iter().zip(&fields) {
                    let place = b.offset_bytes(args[0], leaf.offset.cast_signed());
                    b.store(place, field);
                }
                Some(vec![b.bool(true)])
            }
            Op::Queue(QueueOp::Runs(_)) => Some(vec![b.bool(false)]),
            Op::Queue(QueueOp::Post(_)) => {
                unpack_record(b, inst);
                None
            }
            _ => None,
        });
        simplify(&mut f);
        let (known, is_cooperative) = (vec![None; fields.len()], cooperates(&f));
        Self { number, f, locals, fields, known, is_cooperative }
    }

    pub fn posts(&self) -> Vec<Post> {
        self.f.walk(self.f.body).into_iter().filter_map(|inst| Post::of(&self.f, inst)).collect()
    }

    /// The positions of the fields that are sent to it, sizes of local arguments aside.
    pub fn sent(&self) -> impl Iterator<Item = usize> {
        (0..self.fields.len())
            .filter(|index| self.known[*index].is_none() && !self.local_sizes().contains(index))
    }

    pub fn local_sizes(&self) -> std::ops::Range<usize> {
        RANGE_WORDS..RANGE_WORDS + self.locals.len()
    }
}

fn leaves(f: &Function, record: Value) -> Vec<Leaf> {
    f.root_layout(record).map(Layout::leaves).unwrap_or_default()
}

fn unpack_record(b: &mut Builder, post: Inst) {
    let record = b.f[post].args.pop().expect("a post has a record");
    for leaf in leaves(b.f, record) {
        let place = b.offset_bytes(record, leaf.offset.cast_signed());
        let field = b.load(place, leaf.ty);
        b.f[post].args.push(field);
    }
}

/// A local argument is declared `void`. Its elements are taken to be the widest that are accessed.
fn make_parameter(f: &mut Function, local: Value) -> Value {
    let accesses = touches(f).into_iter().filter(|touch| touch.root == local);
    let types = accesses.filter_map(|touch| accessed_type(f, touch.inst).map(Type::element));
    let element = types.max_by_key(|ty| (ty.is_float(), ty.bytes())).unwrap_or(Type::I32);
    let parameter = add_buffer(f, "local_argument", Space::Local, Layout::of(element), false);
    f.replace_uses(f.body, |value| if value == local { parameter } else { value });
    parameter
}

fn cooperates(f: &Function) -> bool {
    f.walk(f.body).into_iter().any(|inst| {
        let op = &f[inst].op;
        op.effects().convergent
            || matches!(op, Op::Group(query) if *query != GroupQuery::WorkDim)
            || f.uses(inst).any(|value| f.ty(value).space() == Some(Space::Local))
    })
}
