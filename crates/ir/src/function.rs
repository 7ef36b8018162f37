//! Modules, functions and the arenas that hold their parts.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::{Constant, Layout, Location, Op, Origin, Space, StandIn, Type};

/// The id of a [`ValueData`] in one function. It is defined once.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

/// The id of an [`InstData`] in one function. It stands in at most one place of the body.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Inst(u32);
entity_impl!(Inst, "inst");

/// The id of a [`RegionData`] in one function. All but the body belong to one instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Region(u32);
entity_impl!(Region, "region");

/// The functions of one source, which call each other by name.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// Kernels and plain functions, with distinct names.
    pub functions: Vec<Function>,
    /// The paths that locations refer to; the first is the main source.
    pub files: Vec<String>,
}

impl Module {
    /// The function with this [symbol](Function::name).
    pub fn function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| function.name == name)
    }

    /// The functions that a host can launch, in order.
    pub fn kernels(&self) -> impl Iterator<Item = &Function> {
        self.functions.iter().filter(|function| function.is_kernel)
    }
}

/// A function owns all that it refers to, variables included. Its arenas may hold parts that the
/// body no longer reaches: always start from [`Function::body`].
#[derive(Clone, Debug)]
pub struct Function {
    /// The symbol by which it is called or launched. C++ may [know it by
    /// another](Function::source_name).
    pub name: String,
    /// Whether a host launches it. Every work-item then starts with the same arguments.
    pub is_kernel: bool,
    /// Where it is declared. Refusals that concern no single instruction point here.
    pub location: Location,
    /// What the source says of it, beyond its code.
    pub origin: Origin,
    /// The local size of every launch, which passes may rely on.
    pub required_group_size: Option<[u32; 3]>,
    /// Whether a product and a sum may be fused into one rounding.
    pub may_contract: bool,
    /// Whether sub-groups are CUDA's warps, on every device: each 32 consecutive linear local ids.
    ///
    /// Until such a kernel is flattened, its collectives and barriers involve only the work-items
    /// that reach them.
    pub warps: bool,
    /// Whether it computes a derivative, which makes its own one of a higher order.
    pub holds_derivative: bool,
    /// Its parameters are the function's, and its yields are what the function returns.
    pub body: Region,
    /// One for each parameter of the body.
    pub params: Vec<Param>,
    /// The parameters that stand for program-scope variables. The text form leaves this out.
    pub stand_ins: Vec<StandIn>,
    values: PrimaryMap<Value, ValueData>,
    insts: PrimaryMap<Inst, InstData>,
    regions: PrimaryMap<Region, RegionData>,
    constants: FxHashMap<Constant, Value>,
    undefined: FxHashMap<Type, Value>,
}

/// What a signature says of a parameter, beyond its [`Type`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Param {
    /// What hosts, requests and plans call it.
    pub name: String,
    /// It agrees with the parameter's type: buffers and structs are pointers.
    pub kind: ParamKind,
}

/// How an argument is passed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ParamKind {
    /// A number or handle.
    Value {
        /// Keeps the signature's spelling, and has no other meaning.
        unsigned: bool,
    },
    /// A pointer to elements, whose number only the host knows.
    Buffer {
        /// The declared layout of each.
        element: Layout,
        /// The signature says that the elements are `const`.
        is_const: bool,
        /// No other parameter reaches memory that is written through this one, or writes memory
        /// that is read through it.
        restrict: bool,
    },
    /// A struct passed by value. The parameter is a private pointer to the callee's own copy.
    Struct(Layout),
}

/// What a function holds for each [`Value`].
#[derive(Clone, Debug)]
pub struct ValueData {
    /// The same at every use.
    pub ty: Type,
    /// Where it comes from, which decides where it is in scope.
    pub def: Def,
    /// A hint for generated source; need not be unique.
    pub name: Option<Arc<str>>,
}

/// The definition of a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Def {
    /// A result of this instruction, in scope from there to the end of its region.
    Result(Inst),
    /// A parameter of this region, in scope all through it.
    Param(Region),
    /// In scope everywhere. [`Function::constant`] makes one value for each.
    Constant(Constant),
    /// Any value of its type, and not necessarily the same at each use.
    Undefined,
    /// The address of a variable, in the space of the value's type. Each has one value.
    Variable(Arc<Variable>),
}

/// Memory that lives as long as the function runs, or as long as the program if it is global.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// What it is declared to hold, which gives its size.
    pub layout: Layout,
    /// At least the layout's.
    pub align: u64,
    /// All its bytes, for constant and global variables. A global one without them starts as zeros.
    pub initial: Option<Vec<u8>>,
    /// Variables of different functions are one variable if they have the same symbol.
    pub symbol: Option<String>,
}

impl Variable {
    /// A variable of one function alone, with the layout's alignment and no initial bytes.
    pub fn new(layout: Layout) -> Self {
        Self { align: layout.align(), layout, initial: None, symbol: None }
    }
}

/// What a function holds for each [`Inst`].
#[derive(Clone, Debug)]
pub struct InstData {
    /// Decides the number and the types of all the rest.
    pub op: Op,
    /// The operands, in the order that [`Op`] gives.
    pub args: Vec<Value>,
    /// Each is defined as [`Def::Result`] of this instruction.
    pub results: Vec<Value>,
    /// Two for `If`, one for a loop, and otherwise none.
    pub regions: Vec<Region>,
    /// The source that it came from, or that it is a derivative of.
    pub location: Location,
}

/// What a function holds for each [`Region`]: instructions that run in order, with no jump in or
/// out.
#[derive(Clone, Debug, Default)]
pub struct RegionData {
    /// What its owner gives it on entry. Each is defined as [`Def::Param`] of this region.
    pub params: Vec<Value>,
    /// In program order.
    pub insts: Vec<Inst>,
    /// What it hands to its owner at its end.
    pub yields: Vec<Value>,
}

/// One value that a loop carries from trip to trip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Carried {
    /// The loop's operand: what the first trip starts with.
    pub initial: Value,
    /// The body's parameter: what this trip starts with.
    pub param: Value,
    /// The body's yield: what the next trip starts with.
    pub next: Value,
    /// The loop's result: the last `next`, or `initial` if there was no trip.
    pub result: Value,
}

impl Function {
    /// A function with no parameters and an empty body, whose products and sums may be fused.
    pub fn new(name: impl Into<String>, is_kernel: bool) -> Self {
        let mut regions = PrimaryMap::new();
        Self {
            name: name.into(),
            is_kernel,
            location: Location::default(),
            origin: Origin::default(),
            required_group_size: None,
            may_contract: true,
            warps: false,
            holds_derivative: false,
            body: regions.push(RegionData::default()),
            params: Vec::new(),
            stand_ins: Vec::new(),
            values: PrimaryMap::new(),
            insts: PrimaryMap::new(),
            regions,
            constants: FxHashMap::default(),
            undefined: FxHashMap::default(),
        }
    }

    /// Appends a parameter, and gives its value, which takes its name.
    pub fn add_param(&mut self, param: Param, ty: Type) -> Value {
        let value = self.add_region_param(self.body, ty);
        self[value].name = Some(param.name.as_str().into());
        self.params.push(param);
        value
    }

    /// The value of each of [`Function::params`], in the same order.
    pub fn param_values(&self) -> &[Value] {
        &self[self.body].params
    }

    /// The position of `value` among the function's parameters.
    pub fn param_index(&self, value: Value) -> Option<usize> {
        let Def::Param(_) = self.values.get(value)?.def else { return None };
        let params = self.param_values();
        // Unless a pass has moved them, they are in the order of their creation.
        params.binary_search(&value).ok().or_else(|| params.iter().position(|&it| it == value))
    }

    /// Gives the address of a new variable. `name` is a hint, and need not be unique.
    pub fn add_variable(&mut self, name: &str, space: Space, variable: Variable) -> Value {
        let def = Def::Variable(Arc::new(variable));
        self.values.push(ValueData { ty: Type::Pointer(space), def, name: Some(name.into()) })
    }

    /// Makes an empty region, which belongs to no instruction yet.
    pub fn add_region(&mut self) -> Region {
        self.regions.push(RegionData::default())
    }

    /// Appends a parameter to `region`. For the body, use [`Function::add_param`].
    pub fn add_region_param(&mut self, region: Region, ty: Type) -> Value {
        let value = self.values.push(ValueData { ty, def: Def::Param(region), name: None });
        self[region].params.push(value);
        value
    }

    /// Makes an instruction without results, which is in no region yet.
    pub fn add_inst(
        &mut self,
        op: Op,
        args: Vec<Value>,
        regions: Vec<Region>,
        location: Location,
    ) -> Inst {
        self.insts.push(InstData { op, args, results: Vec::new(), regions, location })
    }

    /// Appends a result to `inst`.
    pub fn add_result(&mut self, inst: Inst, ty: Type) -> Value {
        let value = self.values.push(ValueData { ty, def: Def::Result(inst), name: None });
        self[inst].results.push(value);
        value
    }

    /// Makes a loop carry one more value, unchanged until [`Function::set_next`] says otherwise.
    pub fn add_carried(&mut self, inst: Inst, initial: Value) -> Carried {
        let (body, ty) = (self[inst].regions[0], self.ty(initial));
        let param = self.add_region_param(body, ty);
        self[inst].args.push(initial);
        self[body].yields.push(param);
        Carried { initial, param, next: param, result: self.add_result(inst, ty) }
    }

    /// Sets what the carried parameter `param` of the loop `inst` is on the next trip.
    pub fn set_next(&mut self, inst: Inst, param: Value, next: Value) {
        let body = self[inst].regions[0];
        let from_end = self[body].params.iter().rev().position(|&other| other == param);
        let slot = from_end.and_then(|from_end| self[body].yields.iter_mut().nth_back(from_end));
        *slot.expect("the parameter is carried by this loop") = next;
    }

    /// The values that a `For` or `Loop` carries.
    pub fn carried(&self, inst: Inst) -> Vec<Carried> {
        let InstData { args, results, regions, .. } = &self[inst];
        let RegionData { params, yields, .. } = &self[regions[0]];
        let nth = |values: &[Value], i: usize| values[values.len() - results.len() + i];
        (0..results.len())
            .map(|i| Carried {
                initial: nth(args, i),
                param: nth(params, i),
                next: nth(yields, i),
                result: results[i],
            })
            .collect()
    }

    /// Equal constants are the same value.
    pub fn constant(&mut self, constant: Constant) -> Value {
        let data = ValueData { ty: constant.ty, def: Def::Constant(constant), name: None };
        *self.constants.entry(constant).or_insert_with(|| self.values.push(data))
    }

    /// The one [undefined](Def::Undefined) value of this type.
    pub fn undefined(&mut self, ty: Type) -> Value {
        let data = ValueData { ty, def: Def::Undefined, name: None };
        *self.undefined.entry(ty).or_insert_with(|| self.values.push(data))
    }

    /// Short for `self[value].ty`.
    pub fn ty(&self, value: Value) -> Type {
        self[value].ty
    }

    /// The instruction whose result `value` is.
    pub fn producer(&self, value: Value) -> Option<Inst> {
        match self[value].def {
            Def::Result(inst) => Some(inst),
            _ => None,
        }
    }

    /// The operation and operands that give `value`, for matching patterns.
    pub fn definition(&self, value: Value) -> Option<(&Op, &[Value])> {
        self.producer(value).map(|inst| (&self[inst].op, self[inst].args.as_slice()))
    }

    /// What `value` is, if it is a constant itself. Nothing is folded to find out.
    pub fn as_constant(&self, value: Value) -> Option<Constant> {
        match self[value].def {
            Def::Constant(constant) => Some(constant),
            _ => None,
        }
    }

    /// The signed value of an integer constant.
    pub fn as_int(&self, value: Value) -> Option<i64> {
        self.as_constant(value).filter(|constant| constant.ty.is_int()).map(Constant::signed)
    }

    /// The truth of a `bool` constant, in all its lanes.
    pub fn as_bool(&self, value: Value) -> Option<bool> {
        self.as_constant(value)
            .filter(|constant| constant.ty.is_bool())
            .map(|constant| constant.bits != 0)
    }

    /// The variable whose very address `value` is. [`Function::root`] looks through offsets.
    pub fn as_variable(&self, value: Value) -> Option<&Variable> {
        match &self[value].def {
            Def::Variable(variable) => Some(variable),
            _ => None,
        }
    }

    /// Every instruction in `region`, in program order, each before those inside it.
    pub fn walk(&self, region: Region) -> Vec<Inst> {
        self.walk_from(&self[region].insts)
    }

    /// The given instructions and all those inside them, in program order.
    pub fn walk_from(&self, insts: &[Inst]) -> Vec<Inst> {
        let mut pending: Vec<Inst> = insts.iter().rev().copied().collect();
        let mut found = Vec::new();
        while let Some(inst) = pending.pop() {
            found.push(inst);
            pending.extend(self[inst].regions.iter().flat_map(|&inner| &self[inner].insts).rev());
        }
        found
    }

    /// What an instruction uses directly: its operands and the yields of its regions.
    pub fn uses(&self, inst: Inst) -> impl Iterator<Item = Value> {
        let yields = self[inst].regions.iter().flat_map(|&region| &self[region].yields);
        self[inst].args.iter().chain(yields).copied()
    }

    /// The variables that the body refers to, in order of creation.
    pub fn variables(&self) -> Vec<Value> {
        let used = self.walk(self.body).into_iter().flat_map(|inst| self.uses(inst));
        let mut variables: Vec<Value> = used
            .chain(self[self.body].yields.iter().copied())
            .filter(|&value| self.as_variable(value).is_some())
            .collect();
        variables.sort_unstable();
        variables.dedup();
        variables
    }

    /// Every variable, whether or not the body refers to it.
    pub fn all_variables(&self) -> impl Iterator<Item = Value> {
        self.values.keys().filter(|&value| self.as_variable(value).is_some())
    }

    /// Rewrites every operand and yield in `region`, at any depth.
    pub fn replace_uses(&mut self, region: Region, mut replacement: impl FnMut(Value) -> Value) {
        let mut regions = vec![region];
        while let Some(region) = regions.pop() {
            let data = &mut self.regions[region];
            data.yields.iter_mut().for_each(|value| *value = replacement(*value));
            for &inst in &data.insts {
                self.insts[inst].args.iter_mut().for_each(|value| *value = replacement(*value));
                regions.extend(&self.insts[inst].regions);
            }
        }
    }

    /// Removes from `region`, at any depth, the instructions that `keep` rejects.
    pub fn retain(&mut self, region: Region, keep: &mut impl FnMut(&Self, Inst) -> bool) {
        let kept: Vec<Inst> =
            self[region].insts.iter().copied().filter(|&inst| keep(self, inst)).collect();
        for &inst in &kept {
            for inner in self[inst].regions.clone() {
                self.retain(inner, keep);
            }
        }
        self[region].insts = kept;
    }
}

macro_rules! index_by {
    ($($id:ty => $arena:ident: $data:ty),*) => {$(
        impl Index<$id> for Function {
            type Output = $data;

            fn index(&self, id: $id) -> &$data {
                &self.$arena[id]
            }
        }

        impl IndexMut<$id> for Function {
            fn index_mut(&mut self, id: $id) -> &mut $data {
                &mut self.$arena[id]
            }
        }
    )*};
}

index_by!(Value => values: ValueData, Inst => insts: InstData, Region => regions: RegionData);
