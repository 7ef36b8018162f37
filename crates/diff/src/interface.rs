//! What a derivative kernel takes beyond the primal's arguments, and where each comes from.

use std::collections::BTreeMap;

use kerngrad_ir::*;
use kerngrad_plan::{Argument, Binding, Expr, Kind, Role};

use crate::Request;
use crate::accumulate::{Buffer, Initial};
use crate::edit::name_or;
use crate::history::LocalSize;
use crate::memory::{redirect, word, written_roots};
use crate::rules::derivative_type;
use crate::shadow::{shadow_layout, widening};

/// A kernel parameter stands for the binding or scratch buffer of its name, unless it is computed.
#[derive(Clone, Default)]
pub(crate) struct Interface {
    pub bindings: Vec<Binding>,
    /// The buffers that need preparing before the launch that differentiates.
    pub buffers: Vec<Buffer>,
    computed: BTreeMap<String, Argument>,
}

impl Interface {
    pub fn of(f: &Function, request: &Request) -> Self {
        let written = written_roots(f);
        let binding = |(parameter, param): (usize, &Param)| {
            let value = f.param_values()[parameter];
            let first = request.aliases.iter().find(|(later, _)| *later == parameter);
            let kind = kind_of(f, parameter);
            Binding {
                name: param.name.clone(),
                role: Role::Argument,
                parameter,
                kind,
                written: kind == Kind::Buffer && written.contains(&value),
                alias: first.map(|&(_, first)| f.params[first].name.clone()),
                bytes: None,
            }
        };
        let bindings = f.params.iter().enumerate().map(binding).collect();
        let locals = (f.params.iter().enumerate())
            .filter(|(index, _)| kind_of(f, *index) == Kind::Local)
            .map(|(_, param)| (param.name.clone(), Argument::Local(Expr::bytes(&param.name))));
        Self { bindings, buffers: Vec::new(), computed: locals.collect() }
    }

    pub fn arguments(&self, kernel: &Function) -> Vec<Argument> {
        let argument = |name: &String| match self.computed.get(name) {
            Some(argument) if !self.bindings.iter().any(|binding| binding.name == *name) => {
                argument.clone()
            }
            _ => Argument::Named(name.clone()),
        };
        kernel.params.iter().map(|param| argument(&param.name)).collect()
    }

    /// Whether a buffer holds anything when the launch starts, as a tape does not.
    pub fn has_contents(&self, name: &str) -> bool {
        self.bindings.iter().any(|binding| binding.name == name)
            || self.buffers.iter().any(|buffer| buffer.name == name)
    }

    /// The bytes of a local-memory parameter.
    pub fn local_bytes(&self, name: &str) -> Option<Expr> {
        match self.computed.get(name) {
            Some(Argument::Local(bytes)) => Some(bytes.clone()),
            _ => None,
        }
    }

    fn scratch_bytes(&self, name: &str) -> Option<Expr> {
        self.buffers.iter().find(|buffer| buffer.name == name)?.scratch.clone()
    }

    /// The bytes of the shadow of a buffer or local-memory parameter, which may be a shadow itself.
    pub fn shadow_bytes(&self, f: &Function, primal: Value) -> Expr {
        let name = param_name(f, primal);
        let planned = self.local_bytes(&name).or_else(|| self.scratch_bytes(&name));
        planned.unwrap_or_else(|| Expr::bytes(&name)) * widening(f, primal) as i64
    }

    /// Adds the seed or the result that belongs to a parameter.
    pub fn add_derivative(
        &mut self,
        f: &mut Function,
        primal: Value,
        role: Role,
        name: &str,
    ) -> Value {
        let parameter = f.param_index(primal).expect("derivatives belong to parameters");
        let is_result = matches!(role, Role::Result | Role::Gradient);
        let (value, kind, bytes) = if kind_of(f, parameter) == Kind::Buffer {
            let value = add_buffer(f, name, Space::Global, shadow_layout(f, primal), !is_result);
            (value, Kind::Buffer, Some(self.shadow_bytes(f, primal)))
        } else if is_result {
            let layout = f.root_layout(primal).cloned();
            let layout = layout.unwrap_or_else(|| Layout::of(derivative_type(f.ty(primal))));
            let bytes = Expr::from(layout.size() as i64);
            (add_buffer(f, name, Space::Global, layout, false), Kind::Buffer, Some(bytes))
        } else {
            let (kind, ty) = (f.params[parameter].kind.clone(), f.ty(primal));
            let ty = if ty.is_float() { derivative_type(ty) } else { ty };
            (f.add_param(Param { name: fresh(f, name), kind }, ty), Kind::Value, None)
        };
        let name = param_name(f, value);
        self.bindings.push(Binding {
            name,
            role,
            parameter,
            kind,
            written: is_result,
            alias: None,
            bytes,
        });
        value
    }

    pub fn prepare(
        &mut self,
        f: &Function,
        buffer: Value,
        initial: Initial,
        scratch: Option<Expr>,
    ) {
        self.buffers.push(Buffer { name: param_name(f, buffer), initial, scratch });
    }

    /// Adds an `i64` parameter that the host computes.
    pub fn add_long(&mut self, f: &mut Function, name: &str, value: Expr) -> Value {
        let name = fresh(f, name);
        self.computed.insert(name.clone(), Argument::Long(value));
        f.add_param(Param { name, kind: ParamKind::Value { unsigned: false } }, Type::I64)
    }

    pub fn add_local(
        &mut self,
        f: &mut Function,
        name: &str,
        element: Layout,
        bytes: Expr,
    ) -> Value {
        let value = add_buffer(f, name, Space::Local, element, false);
        self.computed.insert(param_name(f, value), Argument::Local(bytes));
        value
    }

    /// Tells the kernel the length of each of its local-memory parameters.
    pub fn add_local_sizes(&mut self, f: &mut Function) -> Vec<LocalSize> {
        let mut sizes = Vec::new();
        for (root, param) in f.param_values().to_vec().into_iter().zip(f.params.clone()) {
            if let (Some(bytes), Some(layout)) =
                (self.local_bytes(&param.name), f.root_layout(root))
            {
                let count = bytes / word(layout).bytes() as i64;
                let words = self.add_long(f, &format!("{}_length", param.name), count.clone());
                sizes.push(LocalSize { root, words, count });
            }
        }
        sizes
    }

    /// Makes the kernel work on a scratch copy of each of these buffers that it writes, unless that
    /// is scratch already.
    pub fn protect(&mut self, f: &mut Function, buffers: &[Value]) {
        for root in written_roots(f).into_iter().filter(|root| buffers.contains(root)) {
            let (name, layout) = (param_name(f, root), f.root_layout(root).cloned());
            if self.scratch_bytes(&name).is_some() {
                continue;
            }
            let layout = layout.expect("the root is a parameter");
            let copy = add_buffer(f, &format!("{name}_copy"), Space::Global, layout, false);
            redirect(f, root, copy);
            self.prepare(f, copy, Initial::CopyOf(name.clone()), Some(Expr::bytes(&name)));
        }
    }
}

fn kind_of(f: &Function, index: usize) -> Kind {
    match f.ty(f.param_values()[index]).space() {
        Some(Space::Local) => Kind::Local,
        Some(Space::Private) | None => Kind::Value,
        Some(_) => Kind::Buffer,
    }
}

/// What plans and notes call a parameter. A variable has the source's name.
pub(crate) fn param_name(f: &Function, param: Value) -> String {
    f.param_index(param)
        .map_or_else(|| name_or(f, param, "memory"), |index| f.params[index].name.clone())
}

/// `name`, lengthened until no parameter has it.
pub(crate) fn fresh(f: &Function, name: &str) -> String {
    let mut name = name.to_owned();
    while f.params.iter().any(|param| param.name == name) {
        name.push('_');
    }
    name
}

pub(crate) fn add_buffer(
    f: &mut Function,
    name: &str,
    space: Space,
    element: Layout,
    is_const: bool,
) -> Value {
    let kind = ParamKind::Buffer { element, is_const, restrict: true };
    f.add_param(Param { name: fresh(f, name), kind }, Type::Pointer(space))
}
