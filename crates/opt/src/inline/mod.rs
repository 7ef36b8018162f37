//! Copies the bodies of called functions into their callers.

mod growth;

use kerngrad_ir::{
    Access, Builder, Def, Diagnostic, Function, Location, Module, Op, ParamKind, Region, Space,
    Type, Value, Variable,
};
use rustc_hash::FxHashMap;

/// Appends a copy of the body of `callee`, reading `args`, and returns what it returns.
///
/// Calls inside `callee` stay calls. Instructions with no source position get the builder's.
pub fn inline(b: &mut Builder, callee: &Function, args: &[Value]) -> Vec<Value> {
    Inliner::new(b.f, None).call(b, callee, args)
}

/// Replaces every call in `f` by the body of the function called.
pub(crate) fn inline_calls(module: &Module, f: &mut Function) -> Result<(), Diagnostic> {
    let functions = module.functions.iter().map(|f| (f.name.as_str(), f)).collect();
    growth::check(&functions, f)?;
    let mut inliner = Inliner::new(f, Some(&functions));
    f.rewrite(|b, inst| {
        let callee = inliner.callee(&b.f[inst].op)?;
        let args = b.f[inst].args.clone();
        Some(inliner.call(b, callee, &args))
    });
    Ok(())
}

type Functions<'m> = FxHashMap<&'m str, &'m Function>;

struct Inliner<'m> {
    /// The functions whose calls are inlined in turn.
    functions: Option<&'m Functions<'m>>,
    symbols: FxHashMap<String, Value>,
}

/// One call's callee, and what its values have become.
struct Frame<'f> {
    callee: &'f Function,
    call_site: Location,
    values: FxHashMap<Value, Value>,
}

impl<'m> Inliner<'m> {
    fn new(caller: &Function, functions: Option<&'m Functions<'m>>) -> Self {
        let symbol = |value| Some((caller.as_variable(value)?.symbol.clone()?, value));
        Self { functions, symbols: caller.all_variables().filter_map(symbol).collect() }
    }

    fn callee(&self, op: &Op) -> Option<&'m Function> {
        match op {
            Op::Call(name) => self.functions?.get(&**name).copied(),
            _ => None,
        }
    }

    fn call(&mut self, b: &mut Builder, callee: &Function, args: &[Value]) -> Vec<Value> {
        b.f.may_contract &= callee.may_contract;
        let mut frame = Frame { callee, call_site: b.location, values: FxHashMap::default() };
        for ((param, &value), &arg) in callee.params.iter().zip(callee.param_values()).zip(args) {
            let arg = match &param.kind {
                ParamKind::Struct(layout) => {
                    let variable = Variable::new(layout.clone());
                    let copy = b.f.add_variable(&param.name, Space::Private, variable);
                    let bytes = b.int(Type::I64, layout.size() as i64);
                    b.effect(Op::CopyBytes(Access::aligned(layout.align())), &[copy, arg, bytes]);
                    copy
                }
                _ => arg,
            };
            frame.values.insert(value, arg);
        }
        // Each call has fresh private variables, so a loop around it carries none of them.
        for old in callee.variables() {
            let fresh = callee.as_variable(old).is_some_and(|v| v.symbol.is_none());
            if fresh && callee.ty(old) == Type::Pointer(Space::Private) {
                let variable = self.value(b.f, &mut frame, old);
                b.effect(Op::Forget, &[variable]);
            }
        }
        let results = self.contents(b, &mut frame, callee.body);
        b.location = frame.call_site;
        results
    }

    fn contents(&mut self, b: &mut Builder, frame: &mut Frame, region: Region) -> Vec<Value> {
        let callee = frame.callee;
        for &inst in &callee[region].insts {
            let data = &callee[inst];
            let args = self.values(b.f, frame, &data.args);
            let regions: Vec<Region> =
                data.regions.iter().map(|&inner| self.region(b, frame, inner)).collect();
            b.location = if data.location.is_known() { data.location } else { frame.call_site };
            let results = if let Some(inner) = self.callee(&data.op) {
                self.call(b, inner, &args)
            } else {
                let types: Vec<Type> = data.results.iter().map(|&old| callee.ty(old)).collect();
                let copy = b.inst(data.op.clone(), &args, &types, &regions);
                b.f[copy].results.clone()
            };
            frame.bind(b, &data.results, &results);
        }
        self.values(b.f, frame, &callee[region].yields)
    }

    fn region(&mut self, b: &mut Builder, frame: &mut Frame, region: Region) -> Region {
        let callee = frame.callee;
        let types: Vec<Type> = callee[region].params.iter().map(|&old| callee.ty(old)).collect();
        b.region(&types, |b, params| {
            frame.bind(b, &callee[region].params, params);
            self.contents(b, frame, region)
        })
    }

    fn values(&mut self, f: &mut Function, frame: &mut Frame, old: &[Value]) -> Vec<Value> {
        old.iter().map(|&old| self.value(f, frame, old)).collect()
    }

    fn value(&mut self, f: &mut Function, frame: &mut Frame, old: Value) -> Value {
        let data = &frame.callee[old];
        *frame.values.entry(old).or_insert_with(|| match (&data.def, data.ty) {
            (&Def::Constant(constant), _) => f.constant(constant),
            (Def::Variable(variable), Type::Pointer(space)) => {
                let mut add = || {
                    let copy = f.add_variable("", space, Variable::clone(variable));
                    f[copy].name = data.name.clone();
                    copy
                };
                match &variable.symbol {
                    Some(symbol) => *self.symbols.entry(symbol.clone()).or_insert_with(add),
                    None => add(),
                }
            }
            (Def::Undefined, ty) => f.undefined(ty),
            _ => unreachable!("a value is defined before it is used"),
        })
    }
}

impl Frame<'_> {
    fn bind(&mut self, b: &mut Builder, old: &[Value], new: &[Value]) {
        for (&old, &new) in old.iter().zip(new) {
            if let Some(name) = &self.callee[old].name {
                b.named(name, new);
            }
            self.values.insert(old, new);
        }
    }
}
