//! The IR of each node. Variables and written fields are private memory, which the simplifier
//! turns into values.

use std::collections::BTreeMap;
use std::convert::Infallible;

use kerngrad_ir::*;

use super::products::{negated, product};
use super::{Input, Inputs, Output, SiteFunction};
use crate::trace::graph::{Graph, Named, Node, Operation, Pick};

impl SiteFunction {
    pub fn of(graph: &Graph, dimensions: usize) -> Self {
        let named = |all: &[Named]| all.iter().map(|it| (it.name.to_owned(), it.shape)).collect();
        let Ok(mut function) =
            Self::build(named(&graph.fields), named(&graph.arguments), |b, inputs| {
                let mut lowering = Lowering {
                    graph,
                    dimensions,
                    inputs,
                    values: Vec::new(),
                    written: BTreeMap::new(),
                };
                Ok::<_, Infallible>(lowering.body(b))
            });
        function.drop_unchanged_fields();
        function
    }
}

struct Lowering<'a> {
    graph: &'a Graph,
    dimensions: usize,
    inputs: &'a mut Inputs,
    /// The components of each node so far. A variable's are its addresses.
    values: Vec<Vec<Value>>,
    written: BTreeMap<usize, Vec<Value>>,
}

impl Lowering<'_> {
    fn body(&mut self, b: &mut Builder) -> Vec<(Output, Value)> {
        let graph = self.graph;
        for field in (0..graph.fields.len()).filter(|&field| graph.writes(field)) {
            let earlier = self.read(b, field, [0; 4]);
            self.written.insert(field, declare(b, &earlier));
        }
        self.region(b);
        let mut outputs = Vec::new();
        for (&field, variable) in &self.written {
            let values = get(b, variable, graph.fields[field].shape.scalar.into());
            let places = (0..).map(|component| Output { field, component });
            outputs.extend(places.zip(values));
        }
        outputs
    }

    /// Lowers nodes up to and including the one that ends the region.
    fn region(&mut self, b: &mut Builder) -> Vec<Value> {
        while let Some(node) = self.graph.nodes.get(self.values.len()) {
            let operands = Vec::from_iter(node.operands.iter().map(|&it| self.values[it].clone()));
            match node.operation {
                Operation::Else | Operation::End => {
                    self.values.push(Vec::new());
                    break;
                }
                Operation::If => {
                    self.values.push(Vec::new());
                    let arms = [(); 2].map(|()| b.region(&[], |b, _| self.region(b)));
                    b.branch(operands[0][0], arms);
                }
                Operation::For => {
                    let one = b.int(node.shape.scalar.into(), 1);
                    let bounds = [operands[0][0], operands[1][0], one];
                    b.for_loop(Counting::default(), bounds, &[], |b, index, _| {
                        self.values.push(vec![index]);
                        self.region(b)
                    });
                }
                _ => {
                    let values = self.node(b, node, &operands);
                    node.name.into_iter().for_each(|name| label(b, &values, name));
                    self.values.push(values);
                }
            }
        }
        Vec::new()
    }

    fn node(&mut self, b: &mut Builder, node: &Node, operands: &[Vec<Value>]) -> Vec<Value> {
        let (ty, components) = (Type::from(node.shape.scalar), 0..node.shape.components());
        match node.operation {
            Operation::Read { field, offset } => match self.written.get(&field) {
                Some(variable) => get(b, variable, ty),
                None => self.read(b, field, offset),
            },
            Operation::Write { field } => set(b, &self.written[&field], &operands[0]),
            Operation::Argument(argument) => components
                .map(|component| self.inputs.get(b, Input::Argument { argument, component }, ty))
                .collect(),
            Operation::Constant(ref all) => {
                all.iter().map(|&bits| b.f.constant(Constant { ty, bits })).collect()
            }
            Operation::Coordinate { offset, axis } => {
                vec![self.inputs.get(b, Input::Coordinate { offset, axis }, ty)]
            }
            Operation::CoordinateSum(offset) => {
                vec![(0..self.dimensions).fold(b.zero(ty), |total, axis| {
                    let coordinate = self.inputs.get(b, Input::Coordinate { offset, axis }, ty);
                    b.int_op(IntOp::WrappingAdd, &[total, coordinate])
                })]
            }
            Operation::Inside(offset) => vec![self.inputs.get(b, Input::Inside(offset), ty)],
            Operation::Arrange(ref picks) => {
                let all = operands.concat();
                let picked = picks.iter().map(|pick| match *pick {
                    Pick::Same(at) if at < all.len() => all[at],
                    Pick::Negated(at) => negated(b, all[at]),
                    _ => b.zero(ty),
                });
                picked.collect()
            }
            Operation::Map(ref op) => {
                let of = |at| Vec::from_iter(operands.iter().map(|all| all[at % all.len()]));
                components.map(|at| b.value(op.clone(), &of(at), ty)).collect()
            }
            Operation::Product => {
                let factor =
                    |at: usize| (&*operands[at], self.graph.nodes[node.operands[at]].shape);
                product(b, factor(0), factor(1), node.shape)
            }
            Operation::Declare => declare(b, &operands[0]),
            Operation::Get => get(b, &operands[0], ty),
            Operation::Set => set(b, &operands[0], &operands[1]),
            Operation::If | Operation::Else | Operation::For | Operation::End => {
                unreachable!("`region` lowers them")
            }
        }
    }

    fn read(&mut self, b: &mut Builder, field: usize, offset: [i32; 4]) -> Vec<Value> {
        let shape = self.graph.fields[field].shape;
        let inputs =
            (0..shape.components()).map(|component| Input::Field { field, offset, component });
        inputs.map(|input| self.inputs.get(b, input, shape.scalar.into())).collect()
    }
}

fn label(b: &mut Builder, values: &[Value], name: &str) {
    for &value in values {
        if b.f.producer(value).is_some() {
            b.named(name, value);
        }
    }
}

/// Memory holds no `bool`.
fn in_memory(ty: Type) -> Type {
    if ty.is_bool() { Type::I32 } else { ty }
}

fn declare(b: &mut Builder, values: &[Value]) -> Vec<Value> {
    let addresses = Vec::from_iter(values.iter().map(|&value| {
        let variable = Variable::new(Layout::of(in_memory(b.ty(value))));
        let address = b.f.add_variable("", Space::Private, variable);
        b.f[address].name = None;
        b.effect(Op::Forget, &[address]);
        address
    }));
    set(b, &addresses, values);
    addresses
}

fn get(b: &mut Builder, addresses: &[Value], ty: Type) -> Vec<Value> {
    let load = |&address: &Value| {
        let value = b.load(address, in_memory(ty));
        if ty.is_bool() { b.convert(value, Scalar::Bool) } else { value }
    };
    addresses.iter().map(load).collect()
}

fn set(b: &mut Builder, addresses: &[Value], values: &[Value]) -> Vec<Value> {
    for (&address, &value) in addresses.iter().zip(values) {
        let value = match b.ty(value).is_bool() {
            true => b.convert_with(Conversion::UNSIGNED, value, Scalar::I32),
            false => value,
        };
        b.store(address, value);
    }
    Vec::new()
}
