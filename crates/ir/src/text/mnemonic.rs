//! The spelling of operations: a name, then attributes after dots, then perhaps a string.

use std::fmt::Display;
use std::sync::Arc;

use crate::*;

/// The operations that have no attributes.
const PLAIN: &[(&str, Op)] = &[
    ("neg", Op::Neg),
    ("add", Op::Add),
    ("sub", Op::Sub),
    ("mul", Op::Mul),
    ("div", Op::Div),
    ("scale", Op::Scale),
    ("zero_where", Op::ZeroWhere),
    ("detach", Op::Detach),
    ("gauge", Op::Gauge),
    ("select", Op::Select),
    ("bitcast", Op::Bitcast),
    ("construct", Op::Construct),
    ("cast_space", Op::CastSpace),
    ("pointer_to_int", Op::PointerToInt),
    ("int_to_pointer", Op::IntToPointer),
    ("lockstep_max", Op::LockstepMax),
    ("rendezvous", Op::Rendezvous),
    ("forget", Op::Forget),
    ("if", Op::If),
    ("loop", Op::Loop),
    ("abandon_if", Op::AbandonIf),
    ("set_event", Op::Queue(QueueOp::SetEvent)),
];

/// The alignment that goes without saying: that of the value read or written.
pub(super) fn implied_align(f: &Function, args: &[Value], results: &[Type]) -> u64 {
    match (args, results) {
        (_, [ty]) => ty.align(),
        (&[_, value], _) => f.ty(value).align(),
        _ => 1,
    }
}

struct Spelling(String);

impl Spelling {
    fn with(self, attribute: impl Display) -> Self {
        Self(format!("{}.{attribute}", self.0))
    }

    fn flag(self, is_set: bool, attribute: impl Display) -> Self {
        if is_set { self.with(attribute) } else { self }
    }

    fn unless<T: Display + PartialEq>(self, default: T, attribute: T) -> Self {
        self.flag(attribute != default, attribute)
    }

    fn access(self, access: &Access, implied_align: u64) -> Self {
        self.flag(access.align != implied_align, format!("align{}", access.align))
            .flag(access.volatile, "volatile")
    }

    fn fenced(self, fenced: &Fenced) -> Self {
        self.flag(fenced.local, "local").flag(fenced.global, "global")
    }

    fn string(self, text: &str) -> Self {
        Self(format!("{} {text:?}", self.0))
    }
}

pub(super) fn spell(op: &Op, align: u64) -> String {
    let name = |name: &str| Spelling(name.into());
    let spelling = match op {
        Op::Int(op) => name(op.name()),
        Op::Math(function, accuracy) => name(function.name()).unless(Accuracy::Full, *accuracy),
        Op::Compare(predicate) => name(predicate.name()),
        Op::Convert(conversion) => name("convert")
            .flag(!conversion.from_signed, "from_unsigned")
            .flag(!conversion.to_signed, "to_unsigned")
            .flag(conversion.saturate, "sat")
            .unless(Rounding::Default, conversion.rounding),
        Op::Extract(lane) => name("extract").with(lane),
        Op::Offset { stride } => name("offset").with(stride),
        Op::Load(access) => name("load").access(access, align),
        Op::Store(access) => name("store").access(access, align),
        Op::CopyBytes(access) => name("copy_bytes").access(access, align),
        Op::FillBytes(access) => name("fill_bytes").access(access, align),
        Op::Take(access) => name("take").access(access, align),
        Op::Accumulate(access, contention) => {
            name("accumulate").access(access, align).unless(Contention::Scattered, *contention)
        }
        Op::Atomic(op, ordering) => name("atomic").with(op).unless(Ordering::Relaxed, *ordering),
        Op::Barrier(scope, fenced) => {
            name("barrier").unless(Scope::WorkGroup, *scope).fenced(fenced)
        }
        Op::Fence(fenced, ordering) => {
            name("fence").fenced(fenced).unless(Ordering::Relaxed, *ordering)
        }
        Op::Collective(scope, kind) => spell_collective(name(scope.name()), *kind),
        Op::Launch(query, dimension) => name(query.name()).with(dimension),
        Op::Group(query) => name(query.name()),
        Op::Image(op) => name("image").with(op),
        Op::Queue(QueueOp::Enqueue(launcher)) => name("enqueue").string(launcher),
        Op::Queue(QueueOp::Post(stage)) => name("post").with(stage),
        Op::Queue(QueueOp::Runs(stage)) => name("runs").with(stage),
        Op::For(counting) => name("for")
            .flag(counting.unsigned, "unsigned")
            .flag(counting.descending, "descending")
            .flag(counting.unroll, "unroll"),
        Op::Slope(only) => only.iter().fold(name("slope"), Spelling::with),
        Op::Refuse(message) => name("refuse").string(message),
        Op::Printf(format) => name("printf").string(format),
        Op::Assembly(text) => name("assembly").string(text),
        Op::Comment(text) => name("comment").string(text),
        Op::Call(callee) => name("call").string(callee),
        Op::CallDerivative(call) => {
            let start = name("call_derivative").with(call.direction);
            call.passing.iter().fold(start, Spelling::with).string(&call.callee)
        }
        _ => name(PLAIN.iter().find(|(_, plain)| plain == op).expect("every other op is plain").0),
    };
    spelling.0
}

fn spell_collective(scope: Spelling, kind: Collective) -> Spelling {
    match kind {
        Collective::Reduce(combine) => scope.with("reduce").with(combine),
        Collective::InclusiveScan(combine) => scope.with("inclusive_scan").with(combine),
        Collective::ExclusiveScan(combine) => scope.with("exclusive_scan").with(combine),
        Collective::Broadcast => scope.with("broadcast"),
        Collective::Shuffle => scope.with("shuffle"),
        Collective::ShuffleXor => scope.with("shuffle_xor"),
    }
}

/// What has not been read yet of a spelling.
struct Attributes<'t> {
    words: Vec<&'t str>,
    string: Option<String>,
    implied_align: u64,
}

impl Attributes<'_> {
    fn take<T>(&mut self, read: impl Fn(&str) -> Option<T>) -> Option<T> {
        let index = self.words.iter().position(|word| read(word).is_some())?;
        read(self.words.remove(index))
    }

    fn flag(&mut self, name: &str) -> bool {
        self.take(|word| (word == name).then_some(())).is_some()
    }

    fn number<T: std::str::FromStr>(&mut self) -> Option<T> {
        self.take(|word| word.parse().ok())
    }

    fn string(&mut self) -> Option<Arc<str>> {
        self.string.take().map(Arc::from)
    }

    fn access(&mut self) -> Access {
        let align = self.take(|word| word.strip_prefix("align")?.parse().ok());
        Access { align: align.unwrap_or(self.implied_align), volatile: self.flag("volatile") }
    }

    fn fenced(&mut self) -> Fenced {
        Fenced { local: self.flag("local"), global: self.flag("global") }
    }

    fn ordering(&mut self) -> Ordering {
        self.take(Ordering::from_name).unwrap_or(Ordering::Relaxed)
    }

    fn collective(&mut self) -> Option<Collective> {
        let combine = self.take(Combine::from_name);
        self.take(|word| match (word, combine) {
            ("reduce", Some(combine)) => Some(Collective::Reduce(combine)),
            ("inclusive_scan", Some(combine)) => Some(Collective::InclusiveScan(combine)),
            ("exclusive_scan", Some(combine)) => Some(Collective::ExclusiveScan(combine)),
            ("broadcast", None) => Some(Collective::Broadcast),
            ("shuffle", None) => Some(Collective::Shuffle),
            ("shuffle_xor", None) => Some(Collective::ShuffleXor),
            _ => None,
        })
    }

    fn op(&mut self, name: &str) -> Option<Op> {
        Some(match name {
            "convert" => Op::Convert(Conversion {
                from_signed: !self.flag("from_unsigned"),
                to_signed: !self.flag("to_unsigned"),
                saturate: self.flag("sat"),
                rounding: self.take(Rounding::from_name).unwrap_or(Rounding::Default),
            }),
            "extract" => Op::Extract(self.number()?),
            "offset" => Op::Offset { stride: self.number()? },
            "load" => Op::Load(self.access()),
            "store" => Op::Store(self.access()),
            "copy_bytes" => Op::CopyBytes(self.access()),
            "fill_bytes" => Op::FillBytes(self.access()),
            "take" => Op::Take(self.access()),
            "accumulate" => Op::Accumulate(
                self.access(),
                self.take(Contention::from_name).unwrap_or(Contention::Scattered),
            ),
            "atomic" => Op::Atomic(self.take(AtomicOp::from_name)?, self.ordering()),
            "barrier" => {
                Op::Barrier(self.take(Scope::from_name).unwrap_or(Scope::WorkGroup), self.fenced())
            }
            "fence" => Op::Fence(self.fenced(), self.ordering()),
            "image" => Op::Image(self.take(ImageOp::from_name)?),
            "enqueue" => Op::Queue(QueueOp::Enqueue(self.string()?)),
            "post" => Op::Queue(QueueOp::Post(self.number()?)),
            "runs" => Op::Queue(QueueOp::Runs(self.number()?)),
            "for" => Op::For(Counting {
                unsigned: self.flag("unsigned"),
                descending: self.flag("descending"),
                unroll: self.flag("unroll"),
            }),
            "slope" => Op::Slope(self.take(Direction::from_name)),
            "refuse" => Op::Refuse(self.string()?),
            "printf" => Op::Printf(self.string()?),
            "assembly" => Op::Assembly(self.string()?),
            "comment" => Op::Comment(self.string()?),
            "call" => Op::Call(self.string()?),
            "call_derivative" => Op::CallDerivative(Arc::new(DerivativeCall {
                callee: self.string()?,
                direction: self.take(Direction::from_name)?,
                passing: std::iter::from_fn(|| self.take(Passing::from_name)).collect(),
            })),
            _ => return self.op_from_table(name),
        })
    }

    fn op_from_table(&mut self, name: &str) -> Option<Op> {
        if let Some(function) = MathFn::from_name(name) {
            Some(Op::Math(function, self.take(Accuracy::from_name).unwrap_or(Accuracy::Full)))
        } else if let Some(scope) = Scope::from_name(name) {
            Some(Op::Collective(scope, self.collective()?))
        } else if let Some(query) = LaunchQuery::from_name(name) {
            Some(Op::Launch(query, self.number()?))
        } else {
            (PLAIN.iter().find(|(plain, _)| *plain == name).map(|(_, op)| op.clone()))
                .or(IntOp::from_name(name).map(Op::Int))
                .or(Predicate::from_name(name).map(Op::Compare))
                .or(GroupQuery::from_name(name).map(Op::Group))
        }
    }
}

pub(super) fn read(spelling: &str, string: Option<String>, implied_align: u64) -> Option<Op> {
    let mut words = spelling.split('.');
    let name = words.next()?;
    let mut rest = Attributes { words: words.collect(), string, implied_align };
    rest.op(name).filter(|_| rest.words.is_empty() && rest.string.is_none())
}
