//! Operations, and the attributes that they carry.

use std::sync::Arc;

use crate::keywords::keywords;
use crate::{Accuracy, IntOp, MathFn, QueueOp};

/// What an instruction does. Its operands are in parentheses. Unless a variant says otherwise, it
/// has no regions, works lane by lane, and its operands and its one result have the same type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `(x)`, floats only.
    Neg,
    /// `(a, b)`. On integers signed overflow is undefined, as for `Sub` and `Mul`; [`IntOp`] has the
    /// wrapping forms.
    Add,
    /// `(a, b)`: `a - b`, on floats or integers.
    Sub,
    /// `(a, b)`, on floats or integers.
    Mul,
    /// `(a, b)`, floats only.
    Div,
    /// `(seed, factor)`: their product, but zero wherever `seed` is zero, whatever `factor` is.
    /// It differentiates as a product.
    Scale,
    /// `(condition, x)`: zero where the condition holds, else `x`. It marks a derivative that is zero
    /// only by convention, so its own derivative there is NaN.
    ZeroWhere,
    /// `(x)`: `x` itself, with no derivative.
    Detach,
    /// `(y, x, slope)`, floats of one type: `y` itself, whose derivative gains that of `x` times
    /// `slope`. With a direction, only that mode sees the term. Custom rules are written with it.
    Slope(Option<Direction>),
    /// `(x)`: the float `x` itself. A derivative through it is refused, with this message and, on a
    /// second line, the way out.
    Refuse(Arc<str>),
    /// `(x, meter, weight)`, floats of one type: `x` itself. Its reverse also adds
    /// `|cotangent * weight|` to the cotangent of `meter`. It has no tangent, and no target prints it.
    Gauge,
    /// Takes [`IntOp::arity`] operands.
    Int(IntOp),
    /// Takes [`MathFn::arity`] operands, and gives a [`MathFn::result_type`].
    Math(MathFn, Accuracy),
    /// `(a, b)`, giving a `bool` for each lane.
    Compare(Predicate),
    /// `(condition, a, b)`. The condition is one `bool`, or one for each lane.
    Select,
    /// `(x)`: converts each lane's value between any two scalar types. To `bool` it keeps the low
    /// bit of an integer; a signed `bool` is -1.
    Convert(Conversion),
    /// `(x)`: the same bits as another number type of the same [`bytes`](crate::Type::bytes).
    Bitcast,
    /// `(lanes…)`: a vector from its scalars. Swizzles and insertions are written with it.
    Construct,
    /// `(vector)`: one lane.
    Extract(u8),

    /// `(pointer, index)`: the address `index * stride` bytes on. The index is a signed `i32` or `i64`.
    Offset {
        /// In bytes.
        stride: u64,
    },
    /// `(pointer)`: the same address, to or from the generic space; null if it is not in the new space.
    CastSpace,
    /// `(pointer)`, giving `i64`.
    PointerToInt,
    /// `(i64)`.
    IntToPointer,
    /// `(pointer)`, giving any type but `bool`.
    Load(Access),
    /// `(pointer, value)`, with no result. Nothing writes to the constant space.
    Store(Access),
    /// `(to, from, bytes: i64)`. The ranges are the same or disjoint.
    CopyBytes(Access),
    /// `(to, byte: i8, bytes: i64)`.
    FillBytes(Access),
    /// `(variable)`: a private variable's lifetime starts, and its contents become undefined.
    Forget,
    /// `(pointer, operands…)` on one integer or float. All but `Store` give the old value.
    Atomic(AtomicOp, Ordering),
    /// `(pointer, value)`: adds floats to memory, each lane atomically, in no particular order.
    Accumulate(Access, Contention),
    /// `(pointer)`: reads floats and leaves zeros, each lane atomically. The reverse of a store.
    Take(Access),

    /// Every work-item of the scope waits here, and the fenced memory becomes consistent among them.
    Barrier(Scope, Fenced),
    /// Orders this work-item's own accesses to the fenced memory, and waits for no other.
    Fence(Fenced, Ordering),
    /// `(value, operands…)`, reached by every work-item of the scope. It orders no memory.
    /// Vectors are treated lane by lane.
    Collective(Scope, Collective),
    /// `(mask: i32)`: the lanes of the warp in this mask are about to run a collective. Only in code
    /// that has [`warps`](crate::Function::warps), until it is flattened.
    Rendezvous,
    /// `(x)`, a signed `i32` or `i64`: some number no less than `x`. Work-items that run in lockstep
    /// should get the greatest of theirs. Unlike a collective, it is legal under any control.
    LockstepMax,
    /// A fact about the launch in dimension 0, 1 or 2, as `i64`.
    Launch(LaunchQuery, u8),
    /// A fact about the launch that has no dimension, as `i32`.
    Group(GroupQuery),
    /// Reads, writes or measures the image that is its first operand.
    Image(ImageOp),
    /// Enqueues a child kernel, or belongs to the outline that flattening makes of such code.
    Queue(QueueOp),
    /// `(arguments…)`, one for each conversion of this [`Format`](crate::Format); gives `i32`.
    /// Strings are part of the format, and floats are not promoted.
    Printf(Arc<str>),
    /// `(operands…)`: PTX that may do anything, in which `%0` onwards are the results and then the
    /// operands. Those are scalars of at least 16 bits, or pointers.
    Assembly(Arc<str>),

    /// `(condition)`, with two regions that have no parameters. The results are the yields of the
    /// first if the condition holds, else of the second.
    If,
    /// `(start, end, step, initial…)`, with one region whose parameters are `(index, carried…)` and
    /// which yields the next carried values. The index takes the values `start + k * step` below
    /// `end`; the step is positive. The results are the last carried values.
    For(Counting),
    /// `(initial…)`, with one region whose parameters are the carried values and which yields
    /// `(again: bool, next…)`. The region runs at least once; the results are the last `next`.
    Loop,
    /// `(condition)`, only in a kernel's outermost region: the work-item stops if it holds. The
    /// launch's results are then void, so analyses may ignore it.
    AbandonIf,
    /// `(arguments…)` to the function of this name.
    Call(Arc<str>),
    /// A call of a derivative, as `__enzyme_autodiff` and `__enzyme_fwddiff` spell it.
    CallDerivative(Arc<DerivativeCall>),
    /// A comment in the generated source.
    Comment(Arc<str>),
}

/// What an operation does besides computing its results, not counting its regions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    /// Its results, or what it writes, may depend on memory.
    pub reads: bool,
    /// It may change memory, or the order in which others see changes.
    pub writes: bool,
    /// Other work-items must reach it too, so it must stay under the same control.
    pub convergent: bool,
    /// It must run even when nothing uses its results.
    pub observable: bool,
}

impl Op {
    /// A call is taken to do everything, whatever its callee does.
    pub fn effects(&self) -> Effects {
        let none = Effects::default();
        let write = Effects { writes: true, observable: true, ..none };
        let update = Effects { reads: true, ..write };
        match self {
            Self::Load(access) => Effects { reads: true, observable: access.volatile, ..none },
            Self::Image(ImageOp::Read | ImageOp::Sample) => Effects { reads: true, ..none },
            Self::Store(_) | Self::FillBytes(_) | Self::Forget | Self::Image(ImageOp::Write) => {
                write
            }
            Self::CopyBytes(_) | Self::Atomic(..) | Self::Accumulate(..) | Self::Take(_) => update,
            Self::Fence(..) | Self::Assembly(_) | Self::Queue(_) => update,
            Self::Barrier(..) | Self::Call(_) | Self::CallDerivative(_) => {
                Effects { convergent: true, ..update }
            }
            Self::Collective(..) => Effects { convergent: true, ..none },
            Self::Rendezvous => Effects { convergent: true, observable: true, ..none },
            Self::Printf(_) | Self::AbandonIf | Self::Comment(_) => {
                Effects { observable: true, ..none }
            }
            _ => none,
        }
    }

    /// Whether it is `If`, `For` or `Loop`.
    pub fn has_regions(&self) -> bool {
        matches!(self, Self::If) || self.is_loop()
    }

    /// Whether its region may run more than once.
    pub fn is_loop(&self) -> bool {
        matches!(self, Self::For(_) | Self::Loop)
    }

    /// Whether the result depends only on the operands and on which work-item runs it.
    pub fn is_pure(&self) -> bool {
        !self.has_regions() && self.effects() == Effects::default()
    }

    /// Whether it may also run where the source would not have run it.
    pub fn is_speculatable(&self) -> bool {
        self.is_pure() && !matches!(self, Self::Int(op) if op.is_division())
    }

    /// Whether the first operand is a pointer to memory that the operation reads or writes.
    pub fn accesses_memory(&self) -> bool {
        use Op::*;
        matches!(
            self,
            Load(_)
                | Store(_)
                | CopyBytes(_)
                | FillBytes(_)
                | Forget
                | Atomic(..)
                | Accumulate(..)
                | Take(_)
        )
    }
}

keywords! {
    /// A relation between two values of one type. "Greater" is written by swapping the operands.
    Predicate {
        /// On any type, as is `Ne`. A NaN equals nothing.
        Eq = "eq",
        /// The negation of `Eq`, so it holds for NaN.
        Ne = "ne",
        /// On floats (false for NaN) and signed integers, as is `Le`.
        Lt = "lt",
        Le = "le",
        /// On unsigned integers and pointers, as is `ULe`.
        ULt = "u_lt",
        ULe = "u_le",
    }
}

/// How an [`Op::Convert`] reads its operand and forms its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Conversion {
    /// How an integer operand is read.
    pub from_signed: bool,
    /// The range of an integer result, where the operand is a float or the conversion saturates.
    pub to_signed: bool,
    /// An integer result is clamped to its range, and NaN gives zero. Otherwise an integer operand
    /// wraps, and a float out of range gives an undefined value.
    pub saturate: bool,
    /// Applies where the result cannot hold the operand exactly.
    pub rounding: Rounding,
}

impl Conversion {
    /// C's cast between signed types and floats.
    pub const SIGNED: Self =
        Self { from_signed: true, to_signed: true, saturate: false, rounding: Rounding::Default };
    /// C's cast between unsigned types and floats.
    pub const UNSIGNED: Self = Self { from_signed: false, to_signed: false, ..Self::SIGNED };
}

keywords! {
    /// The rounding of a conversion, spelled as the suffix of OpenCL's `convert_` functions.
    Rounding {
        /// C's: toward zero for an integer result, to nearest even for a float.
        Default = "default",
        NearestEven = "rte",
        TowardZero = "rtz",
        Up = "rtp",
        Down = "rtn",
    }
}

/// What is known of a load, store or copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The address is a multiple of this many bytes, a power of two.
    pub align: u64,
    /// The source calls it `volatile`: other work-items may change or watch the memory.
    pub volatile: bool,
}

impl Access {
    /// An access that is not volatile.
    pub fn aligned(align: u64) -> Self {
        Self { align, volatile: false }
    }
}

keywords! {
    /// What an [`Op::Atomic`] does. It has one operand after the pointer, unless it says otherwise.
    /// `Load` to `Exchange` and `Add` to `Max` take floats too.
    AtomicOp {
        /// No operand.
        Load = "load",
        Store = "store",
        Exchange = "exchange",
        /// `(expected, desired)`, integers only.
        CompareExchange = "compare_exchange",
        Add = "add",
        Sub = "sub",
        /// On floats and signed integers, as is `Max`.
        Min = "min",
        Max = "max",
        UMin = "u_min",
        UMax = "u_max",
        And = "and",
        Or = "or",
        Xor = "xor",
    }
}

keywords! {
    /// C11's memory orders, at the scope of the device. OpenCL 1.2's atomics are relaxed.
    Ordering {
        Relaxed = "relaxed",
        Acquire = "acquire",
        Release = "release",
        AcquireRelease = "acq_rel",
        Sequential = "seq_cst",
    }
}

keywords! {
    /// A hint on who else adds to an address. Any lowering must be right when the hint is not.
    Contention {
        /// Nothing is known of the others' addresses.
        Scattered = "scattered",
        /// Neighbouring work-items that get here have the same address, so summing first pays.
        Shared = "shared",
    }
}

keywords! {
    /// The work-items that a barrier or a collective involves.
    Scope {
        SubGroup = "sub_group",
        WorkGroup = "work_group",
    }
}

/// The memory that a barrier or fence orders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fenced {
    /// The work-group's memory.
    pub local: bool,
    /// Buffers and program-scope variables.
    pub global: bool,
}

impl Fenced {
    /// `CLK_LOCAL_MEM_FENCE`.
    pub const LOCAL: Self = Self { local: true, global: false };
    /// `CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE`.
    pub const ALL: Self = Self { local: true, global: true };
}

/// Members of a scope are numbered from zero, as `i32`: by sub-group local id, or by linear local id.
/// Reading from a member that does not exist gives an undefined value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Collective {
    /// `(value)`: every member gets the combination of all their values.
    Reduce(Combine),
    /// `(value)`: each member gets the combination of the values up to and with its own.
    InclusiveScan(Combine),
    /// `(value)`: each member gets the combination of the values before its own, and member zero
    /// the identity.
    ExclusiveScan(Combine),
    /// `(value, member)`: that member's value. All name the same member.
    Broadcast,
    /// `(value, member)`: that member's value. Each may name another.
    Shuffle,
    /// `(value, mask)`: the value of member `own ^ mask`. All give the same mask.
    ShuffleXor,
}

keywords! {
    /// How a reduction or scan joins two values. The order in which it joins them is open.
    Combine {
        Add = "add",
        Mul = "mul",
        /// On floats and signed integers, as is `Max`.
        Min = "min",
        Max = "max",
        UMin = "u_min",
        UMax = "u_max",
        /// On integers and `bool`, as are `Or` and `Xor`.
        And = "and",
        Or = "or",
        Xor = "xor",
    }
}

keywords! {
    /// Each is OpenCL's `get_` function of that name.
    LaunchQuery {
        GlobalId = "global_id",
        LocalId = "local_id",
        GroupId = "group_id",
        GlobalSize = "global_size",
        LocalSize = "local_size",
        /// The local size of all groups but those that are cut short. Only translation tells the two apart.
        EnqueuedLocalSize = "enqueued_local_size",
        NumGroups = "num_groups",
        GlobalOffset = "global_offset",
    }
}

keywords! {
    /// Each is OpenCL's `get_` function of that name.
    GroupQuery {
        WorkDim = "work_dim",
        SubGroupId = "sub_group_id",
        SubGroupLocalId = "sub_group_local_id",
        SubGroupSize = "sub_group_size",
        MaxSubGroupSize = "max_sub_group_size",
        NumSubGroups = "num_sub_groups",
        /// Not OpenCL's: one if the device has a single memory, so that `to_global`, `to_local` and
        /// `to_private` succeed for every pointer, and otherwise zero.
        FlatMemory = "flat_memory",
    }
}

keywords! {
    /// What an [`Op::Image`] does, with the meaning of OpenCL's `read_image`, `write_image` and
    /// `get_image_` functions.
    ImageOp {
        /// `(image, coordinates)`.
        Read = "read",
        /// `(image, sampler, coordinates)`.
        Sample = "sample",
        /// `(image, coordinates, texel)`.
        Write = "write",
        /// `(image)`, giving `i32`, as do the rest.
        Width = "width",
        Height = "height",
        Depth = "depth",
        ArraySize = "array_size",
        ChannelType = "channel_data_type",
        ChannelOrder = "channel_order",
    }
}

/// How an [`Op::For`] counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Counting {
    /// The index is compared with the end as an unsigned number.
    pub unsigned: bool,
    /// The same indices are visited from the last to the first.
    pub descending: bool,
    /// Asks the target's compiler to unroll the loop in full.
    pub unroll: bool,
}

/// The operands are the callee's arguments, each duplicated one followed by its shadow.
/// In vector mode each has as many shadows as there are lanes, and each result comes once for each.
/// In reverse, the results are the derivatives by the [`Passing::Out`] arguments, with a returned
/// float seeded by one. In forward mode the result is the tangent of a returned float.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DerivativeCall {
    /// The function that is differentiated, by its name in the module.
    pub callee: Arc<str>,
    /// `Forward` for `__enzyme_fwddiff`, `Reverse` for `__enzyme_autodiff`.
    pub direction: Direction,
    /// One for each parameter of the callee.
    pub passing: Vec<Passing>,
}

keywords! {
    /// Which way derivatives flow: as tangents from the inputs, or as cotangents from the outputs.
    Direction {
        Forward = "forward",
        Reverse = "reverse",
    }
}

keywords! {
    /// Enzyme's activity markers.
    Passing {
        /// It has no derivative.
        Const = "const",
        /// Its shadow follows it.
        Duplicated = "dup",
        /// Duplicated, and the caller does not need what the callee stores through it.
        DuplicatedNoNeed = "dupnoneed",
        /// A float by value, whose derivative is a result of the call.
        Out = "out",
    }
}
