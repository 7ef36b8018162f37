//! Appends instructions to a region. The builder folds nothing: that is the simplifier's job.

use crate::*;

/// A place at which instructions are added. It infers the types of results and checks none:
/// [`verify`] does.
pub struct Builder<'f> {
    /// The function that grows.
    pub f: &'f mut Function,
    /// Instructions go to the end of this region.
    pub region: Region,
    /// The source position that new instructions get.
    pub location: Location,
}

impl<'f> Builder<'f> {
    /// A builder at the end of `region`, with the function's own source position.
    pub fn new(f: &'f mut Function, region: Region) -> Self {
        let location = f.location;
        Self { f, region, location }
    }

    /// A builder for another region, at the same source position.
    pub fn at(&mut self, region: Region) -> Builder<'_> {
        Builder { f: self.f, region, location: self.location }
    }

    /// Short for [`Function::ty`].
    pub fn ty(&self, value: Value) -> Type {
        self.f.ty(value)
    }

    /// Places an existing instruction.
    pub fn append(&mut self, inst: Inst) {
        self.f[self.region].insts.push(inst);
    }

    /// Appends any instruction, with new results of these types. The regions become its own.
    pub fn inst(&mut self, op: Op, args: &[Value], results: &[Type], regions: &[Region]) -> Inst {
        let inst = self.f.add_inst(op, args.to_vec(), regions.to_vec(), self.location);
        for &ty in results {
            self.f.add_result(inst, ty);
        }
        self.append(inst);
        inst
    }

    /// An instruction with one result.
    pub fn value(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let inst = self.inst(op, args, &[], &[]);
        self.f.add_result(inst, ty)
    }

    /// An instruction with no result.
    pub fn effect(&mut self, op: Op, args: &[Value]) -> Inst {
        self.inst(op, args, &[], &[])
    }

    /// Names `value`, unless it has a name or is a constant.
    pub fn named(&mut self, name: &str, value: Value) -> Value {
        if matches!(self.f[value].def, Def::Result(_) | Def::Param(_)) {
            self.f[value].name.get_or_insert_with(|| name.into());
        }
        value
    }

    /// A constant with `value` in every lane, wrapped to the width of `ty`.
    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.f.constant(Constant::int(ty, value))
    }

    /// A constant with `value` in every lane, rounded to the float type `ty`.
    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        self.f.constant(Constant::float(ty, value))
    }

    /// A constant of one lane.
    pub fn bool(&mut self, value: bool) -> Value {
        self.int(Type::BOOL, value.into())
    }

    /// The constant whose bits are all clear: 0, +0.0, false or null.
    pub fn zero(&mut self, ty: Type) -> Value {
        self.int(ty, 0)
    }

    fn like_first(&mut self, op: Op, args: &[Value]) -> Value {
        self.value(op, args, self.ty(args[0]))
    }

    /// `-x`, for floats.
    pub fn neg(&mut self, x: Value) -> Value {
        self.like_first(Op::Neg, &[x])
    }

    /// `a + b`. Integers must not overflow as signed numbers.
    pub fn add(&mut self, a: Value, b: Value) -> Value {
        self.like_first(Op::Add, &[a, b])
    }

    /// `a - b`. Integers must not overflow as signed numbers.
    pub fn sub(&mut self, a: Value, b: Value) -> Value {
        self.like_first(Op::Sub, &[a, b])
    }

    /// `a * b`. Integers must not overflow as signed numbers.
    pub fn mul(&mut self, a: Value, b: Value) -> Value {
        self.like_first(Op::Mul, &[a, b])
    }

    /// `a / b`, for floats. Integers have [`IntOp::SDiv`] and [`IntOp::UDiv`].
    pub fn div(&mut self, a: Value, b: Value) -> Value {
        self.like_first(Op::Div, &[a, b])
    }

    /// `seed * factor`, but zero for a zero seed even if `factor` is not finite.
    pub fn scale(&mut self, seed: Value, factor: Value) -> Value {
        self.like_first(Op::Scale, &[seed, factor])
    }

    /// An [`Op::Int`], whose result has the type of its operands.
    pub fn int_op(&mut self, op: IntOp, args: &[Value]) -> Value {
        self.like_first(Op::Int(op), args)
    }

    /// Bitwise, on integers or `bool`. Both operands are computed already, so nothing is cut short.
    pub fn and(&mut self, a: Value, b: Value) -> Value {
        self.int_op(IntOp::And, &[a, b])
    }

    /// Bitwise, on integers or `bool`.
    pub fn or(&mut self, a: Value, b: Value) -> Value {
        self.int_op(IntOp::Or, &[a, b])
    }

    /// The complement of an integer, or the negation of a `bool`.
    pub fn not(&mut self, x: Value) -> Value {
        self.int_op(IntOp::Not, &[x])
    }

    /// A built-in at full accuracy, with OpenCL's order of operands.
    pub fn math(&mut self, function: MathFn, args: &[Value]) -> Value {
        self.math_with(function, Accuracy::Full, args)
    }

    /// As [`Builder::math`], at this accuracy.
    pub fn math_with(&mut self, function: MathFn, accuracy: Accuracy, args: &[Value]) -> Value {
        let float = args[usize::from(function.int_operand() == Some(0))];
        self.value(Op::Math(function, accuracy), args, function.result_type(self.ty(float)))
    }

    /// Gives a `bool` for each lane.
    pub fn compare(&mut self, predicate: Predicate, a: Value, b: Value) -> Value {
        self.value(Op::Compare(predicate), &[a, b], self.ty(a).with_scalar(Scalar::Bool))
    }

    /// `a` where the condition holds, else `b`: C's order, not that of OpenCL's `select`.
    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.value(Op::Select, &[condition, a, b], self.ty(a))
    }

    /// Converts to `scalar`, reading and writing integers as signed. Adds nothing if `x` has that type.
    pub fn convert(&mut self, x: Value, scalar: Scalar) -> Value {
        self.convert_with(Conversion::SIGNED, x, scalar)
    }

    /// Converts each lane to `scalar`. Adds nothing if `x` has that type and nothing saturates.
    pub fn convert_with(&mut self, conversion: Conversion, x: Value, scalar: Scalar) -> Value {
        let ty = self.ty(x).with_scalar(scalar);
        if ty == self.ty(x) && !conversion.saturate {
            x
        } else {
            self.value(Op::Convert(conversion), &[x], ty)
        }
    }

    /// The bits of `x` as a number type of the same size. Adds nothing if `x` has that type.
    pub fn bitcast(&mut self, x: Value, ty: Type) -> Value {
        if ty == self.ty(x) { x } else { self.value(Op::Bitcast, &[x], ty) }
    }

    /// A vector of these scalars, or the scalar itself if there is one.
    pub fn construct(&mut self, lanes: &[Value]) -> Value {
        match lanes {
            [only] => *only,
            _ => self.value(Op::Construct, lanes, self.ty(lanes[0]).with_lanes(lanes.len() as u8)),
        }
    }

    /// The scalar `x` in each of so many lanes, or `x` itself for one.
    pub fn splat(&mut self, x: Value, lanes: u8) -> Value {
        self.construct(&vec![x; lanes.into()])
    }

    /// One lane of a vector, or a scalar itself.
    pub fn extract(&mut self, x: Value, lane: u8) -> Value {
        let element = self.ty(x).element();
        self.known_lane(x, lane).unwrap_or_else(|| self.value(Op::Extract(lane), &[x], element))
    }

    /// A lane that needs no instruction: of a scalar, a constant, or a vector built from its lanes.
    pub fn known_lane(&mut self, x: Value, lane: u8) -> Option<Value> {
        let ty = self.ty(x).element();
        match (&self.f[x].def, self.f.definition(x)) {
            _ if !self.ty(x).is_vector() => Some(x),
            (Def::Undefined, _) => Some(self.f.undefined(ty)),
            (&Def::Constant(constant), _) => Some(self.f.constant(Constant { ty, ..constant })),
            (_, Some((Op::Construct, lanes))) => lanes.get(usize::from(lane)).copied(),
            _ => None,
        }
    }

    /// Every lane of `x` as a scalar, in order.
    pub fn lanes(&mut self, x: Value) -> Vec<Value> {
        (0..self.ty(x).lanes()).map(|lane| self.extract(x, lane)).collect()
    }

    /// The address `index * stride` bytes after `pointer`. The index is a signed `i32` or `i64`.
    pub fn offset(&mut self, pointer: Value, index: Value, stride: u64) -> Value {
        self.like_first(Op::Offset { stride }, &[pointer, index])
    }

    /// The address a constant number of bytes after `pointer`.
    pub fn offset_bytes(&mut self, pointer: Value, bytes: i64) -> Value {
        let bytes = self.int(Type::I64, bytes);
        self.offset(pointer, bytes, 1)
    }

    /// A load with the type's own alignment.
    pub fn load(&mut self, pointer: Value, ty: Type) -> Value {
        self.value(Op::Load(Access::aligned(ty.align())), &[pointer], ty)
    }

    /// A store with the type's own alignment.
    pub fn store(&mut self, pointer: Value, value: Value) -> Inst {
        self.effect(Op::Store(Access::aligned(self.ty(value).align())), &[pointer, value])
    }

    /// An id or size in dimension 0, 1 or 2, as `i64`.
    pub fn launch(&mut self, query: LaunchQuery, dimension: u8) -> Value {
        self.value(Op::Launch(query, dimension), &[], Type::I64)
    }

    /// A fact about the launch that has no dimension, as `i32`.
    pub fn group(&mut self, query: GroupQuery) -> Value {
        self.value(Op::Group(query), &[], Type::I32)
    }

    /// The three dimensions of `id` as one index into a block of `size`, dimension 0 fastest.
    pub fn linear(&mut self, id: LaunchQuery, size: LaunchQuery) -> Value {
        let outermost = self.launch(id, 2);
        [1, 0].into_iter().fold(outermost, |outer, dimension| {
            let (id, size) = (self.launch(id, dimension), self.launch(size, dimension));
            let rows = self.mul(outer, size);
            self.add(rows, id)
        })
    }

    /// The product of `size` over the three dimensions.
    pub fn volume(&mut self, size: LaunchQuery) -> Value {
        let [x, y, z] = [0, 1, 2].map(|dimension| self.launch(size, dimension));
        let area = self.mul(x, y);
        self.mul(area, z)
    }

    /// This work-item's number in `scope`, as collectives count it.
    pub fn member(&mut self, scope: Scope) -> Value {
        match scope {
            Scope::SubGroup => self.group(GroupQuery::SubGroupLocalId),
            Scope::WorkGroup => {
                let id = self.linear(LaunchQuery::LocalId, LaunchQuery::LocalSize);
                self.convert(id, Scalar::I32)
            }
        }
    }

    /// The number of work-items in `scope`, as `i32`.
    pub fn members(&mut self, scope: Scope) -> Value {
        match scope {
            Scope::SubGroup => self.group(GroupQuery::SubGroupSize),
            Scope::WorkGroup => {
                let size = self.volume(LaunchQuery::LocalSize);
                self.convert(size, Scalar::I32)
            }
        }
    }

    /// `args` is the value and then the operands of `kind`. Every member of the scope must get
    /// here.
    pub fn collective(&mut self, scope: Scope, kind: Collective, args: &[Value]) -> Value {
        self.like_first(Op::Collective(scope, kind), args)
    }

    /// A barrier of the work-group. Every work-item of it must get here.
    pub fn barrier(&mut self, fenced: Fenced) {
        self.effect(Op::Barrier(Scope::WorkGroup, fenced), &[]);
    }

    /// A comment for the generated source, which stays although nothing uses it.
    pub fn comment(&mut self, text: &str) {
        self.effect(Op::Comment(text.into()), &[]);
    }

    /// Makes a region with parameters of these types. `body` fills it and returns its yields.
    pub fn region(
        &mut self,
        params: &[Type],
        body: impl FnOnce(&mut Builder, &[Value]) -> Vec<Value>,
    ) -> Region {
        let region = self.f.add_region();
        let params: Vec<Value> =
            params.iter().map(|&ty| self.f.add_region_param(region, ty)).collect();
        self.f[region].yields = body(&mut self.at(region), &params);
        region
    }

    /// The type of each value, in order.
    pub fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.ty(value)).collect()
    }

    /// An `If` over two finished regions.
    pub fn branch(&mut self, condition: Value, regions: [Region; 2]) -> Vec<Value> {
        let types = self.types(&self.f[regions[0]].yields);
        let inst = self.inst(Op::If, &[condition], &types, &regions);
        self.f[inst].results.clone()
    }

    /// An `If`, and its results. Each closure fills an arm and returns its yields, of the same
    /// types.
    pub fn if_else(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Builder) -> Vec<Value>,
        otherwise: impl FnOnce(&mut Builder) -> Vec<Value>,
    ) -> Vec<Value> {
        let regions = [self.region(&[], |b, _| then(b)), self.region(&[], |b, _| otherwise(b))];
        self.branch(condition, regions)
    }

    /// An `If` with no results and an empty second arm.
    pub fn when(&mut self, condition: Value, then: impl FnOnce(&mut Builder)) {
        let then = |b: &mut Builder| {
            then(b);
            Vec::new()
        };
        self.if_else(condition, then, |_| Vec::new());
    }

    /// A `For` over `[start, end, step]`. `body` gets the index and the carried values.
    pub fn for_loop(
        &mut self,
        counting: Counting,
        bounds: [Value; 3],
        initial: &[Value],
        body: impl FnOnce(&mut Builder, Value, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let params = self.types(&[&bounds[..1], initial].concat());
        let region = self.region(&params, |b, params| body(b, params[0], &params[1..]));
        let inst =
            self.inst(Op::For(counting), &[&bounds, initial].concat(), &params[1..], &[region]);
        self.f[inst].results.clone()
    }

    /// A `Loop`. `body` gets the carried values, and returns whether to go again and their next values.
    pub fn repeat(
        &mut self,
        initial: &[Value],
        body: impl FnOnce(&mut Builder, &[Value]) -> (Value, Vec<Value>),
    ) -> Vec<Value> {
        let types = self.types(initial);
        let region = self.region(&types, |b, params| {
            let (again, next) = body(b, params);
            [vec![again], next].concat()
        });
        let inst = self.inst(Op::Loop, initial, &types, &[region]);
        self.f[inst].results.clone()
    }
}

impl Function {
    /// Offers every instruction, inner ones first, to `rule`, with a builder at its place and its
    /// operands up to date. `rule` returns the values that replace its results, or `None` to keep it
    /// after whatever was built. Returns whether anything was replaced.
    pub fn rewrite(
        &mut self,
        mut rule: impl FnMut(&mut Builder, Inst) -> Option<Vec<Value>>,
    ) -> bool {
        self.rewrite_region(self.body, &mut ValueMap::default(), &mut rule)
    }

    fn rewrite_region(
        &mut self,
        region: Region,
        map: &mut ValueMap,
        rule: &mut impl FnMut(&mut Builder, Inst) -> Option<Vec<Value>>,
    ) -> bool {
        let mut changed = false;
        for inst in std::mem::take(&mut self[region].insts) {
            map.apply(&mut self[inst].args);
            for inner in self[inst].regions.clone() {
                changed |= self.rewrite_region(inner, map, rule);
            }
            let mut b = Builder { location: self[inst].location, f: self, region };
            let Some(values) = rule(&mut b, inst) else {
                b.append(inst);
                continue;
            };
            changed = true;
            for (old, new) in b.f[inst].results.clone().into_iter().zip(values) {
                if let Some(name) = b.f[old].name.clone() {
                    b.named(&name, new);
                }
                map.insert(old, new);
            }
        }
        map.apply(&mut self[region].yields);
        changed
    }
}
