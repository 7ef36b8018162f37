//! Walks the blocks of one function.

use kerngrad_ir::{
    Access, Builder, Constant, Diagnostic, Function, Layout, Op, Space, Type, Value,
};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Walker};
use rustc_hash::FxHashMap;

use super::tables::Table;
use super::types::{is_aggregate, value_type};
use super::{Lowered, Refusal, Unit};
use crate::lanes;
use crate::llvm::{self, Exit, MetadataId, Operand, Operation};
use crate::structure::{Block, BlockId, Cfg, Terminator};

pub struct Body<'a, 'u> {
    pub b: Builder<'u>,
    pub unit: &'u mut Unit<'a>,
    pub source: &'a llvm::Function<'a>,
    labels: FxHashMap<&'a str, BlockId>,
    /// The parts of each LLVM value: one, unless it is an aggregate.
    locals: FxHashMap<&'a str, Vec<Value>>,
    /// The address of each global that has been used, or that is passed in.
    pub globals: FxHashMap<&'a str, Value>,
    /// The source variable that lives at each local address.
    pub declarations: FxHashMap<&'a str, MetadataId>,
    /// The type of the image or sampler that each variable holds.
    pub handles: FxHashMap<Value, Type>,
    /// The Enzyme marker that each LLVM value was loaded from.
    pub markers: FxHashMap<&'a str, &'a str>,
    pub tables: Vec<Table>,
    /// The variables that carry the parts of each phi into its block.
    phis: FxHashMap<&'a str, Vec<Value>>,
}

/// Lowers the blocks of `source` into detached regions of `f`.
pub fn lower<'a>(
    unit: &mut Unit<'a>,
    source: &'a llvm::Function<'a>,
    f: &mut Function,
) -> Result<Cfg, Diagnostic> {
    let location = f.location;
    let unreached = |region| Block { region, terminator: Terminator::Unreachable, location };
    let mut blocks: Vec<Block> = source.blocks.iter().map(|_| unreached(f.add_region())).collect();
    let mut body = Body::new(unit, source, f);
    let returns = body.part_types(&source.returns).map_err(|refusal| refusal.at(location))?;
    if let Some(entry) = blocks.first().filter(|_| body.unit.is_cxx()) {
        body.b.region = entry.region;
        body.copy_struct_params().map_err(|refusal| refusal.at(location))?;
    }
    for id in body.reverse_postorder() {
        body.b.region = blocks[id].region;
        let terminator = body.block(&source.blocks[id]);
        blocks[id].location = body.b.location;
        blocks[id].terminator = terminator.map_err(|refusal| refusal.at(body.b.location))?;
    }
    let regions = Vec::from_iter(blocks.iter().map(|block| block.region));
    body.tables.iter().try_for_each(|table| table.check_uses(body.b.f, &regions))?;
    Ok(Cfg { blocks, returns })
}

impl<'a, 'u> Body<'a, 'u> {
    fn new(unit: &'u mut Unit<'a>, source: &'a llvm::Function<'a>, f: &'u mut Function) -> Self {
        let named = |(param, &value): (&llvm::Argument<'a>, &Value)| match param.operand.value {
            llvm::Value::Local(name) => Some((name, vec![value])),
            _ => None,
        };
        let instructions = source.blocks.iter().flat_map(|block| &block.instructions);
        let declared = |instruction: &llvm::Instruction<'a>| match instruction.operation {
            Ok(Operation::Declare { address, variable }) => Some((address, variable)),
            _ => None,
        };
        let supplied = unit.supplied.reached_from(source.name);
        let extra_params = f.param_values().iter().copied().skip(source.params.len());
        Self {
            labels: source.blocks.iter().map(|block| block.label).zip(0..).collect(),
            locals: source.params.iter().zip(f.param_values()).filter_map(named).collect(),
            declarations: instructions.filter_map(declared).collect(),
            globals: supplied.iter().copied().zip(extra_params).collect(),
            handles: FxHashMap::default(),
            markers: FxHashMap::default(),
            tables: Vec::new(),
            phis: FxHashMap::default(),
            b: Builder::new(f, f.body),
            unit,
            source,
        }
    }

    /// In C++ the caller passes a pointer to its own struct, which may be in any space.
    fn copy_struct_params(&mut self) -> Lowered<()> {
        for llvm::Argument { operand, attributes } in &self.source.params {
            if let (Some(ty), &llvm::Value::Local(name)) = (&attributes.by_value, &operand.value) {
                let (original, copy) = (self.value(operand)?, self.alloca(name, ty, None)?);
                let layout = self.unit.types.layout(ty)?;
                let bytes = self.b.int(Type::I64, layout.size().cast_signed());
                let access = Access::aligned(attributes.align.unwrap_or(1));
                self.b.effect(Op::CopyBytes(access), &[copy, original, bytes]);
                self.locals.insert(name, vec![copy]);
            }
        }
        Ok(())
    }

    /// The reachable blocks, in an order that has every definition before its uses.
    fn reverse_postorder(&self) -> Vec<BlockId> {
        let mut graph = DiGraph::<(), ()>::new();
        let nodes: Vec<NodeIndex> = self.source.blocks.iter().map(|_| graph.add_node(())).collect();
        for (block, &node) in self.source.blocks.iter().zip(&nodes) {
            let targets = block.successors().into_iter().filter_map(|label| self.labels.get(label));
            graph.extend_with_edges(targets.map(|&target| (node, nodes[target])));
        }
        let Some(&entry) = nodes.first() else { return Vec::new() };
        let mut order: Vec<_> =
            DfsPostOrder::new(&graph, entry).iter(&graph).map(NodeIndex::index).collect();
        order.reverse();
        order
    }

    fn block(&mut self, block: &'a llvm::Block<'a>) -> Lowered<Terminator> {
        for instruction in &block.instructions {
            let location = self.unit.locations.of(instruction.location);
            if location.is_known() {
                self.b.location = location;
            }
            let operation = instruction.operation.as_ref().map_err(Refusal::unsupported)?;
            if let Operation::Exit(exit) = operation {
                self.feed_phis(block)?;
                return self.exit(exit);
            }
            let name = instruction.result.unwrap_or_default();
            let parts = self.operation(name, operation)?;
            self.locals.extend(instruction.result.map(|name| (name, parts)));
        }
        Err(Refusal::unsupported("a block without an end"))
    }

    /// Gives the parts of the result, whose LLVM name is `name`.
    fn operation(&mut self, name: &'a str, operation: &Operation<'a>) -> Lowered<Vec<Value>> {
        Ok(match operation {
            Operation::Plain { opcode, flags, operands } => {
                vec![self.plain(opcode, *flags, operands)?]
            }
            Operation::Compare { predicate, operands } => vec![self.compare(predicate, operands)?],
            Operation::Cast { opcode, operand, to } => vec![self.cast(opcode, operand, to)?],
            Operation::ElementPointer { pointee, base, indices } => {
                let pointer = self.element_pointer(pointee, base, indices)?;
                self.note_capture(base, pointer);
                vec![pointer]
            }
            Operation::ExtractValue { aggregate, path } => self.extract_value(aggregate, path)?,
            Operation::InsertValue { aggregate, part, path } => {
                self.insert_value(aggregate, part, path)?
            }
            Operation::Phi { ty, .. } => self.read_phi(name, ty)?,
            Operation::Alloca { ty, align } => vec![self.alloca(name, ty, *align)?],
            Operation::Load { ty, access } => self.load(name, ty, access)?,
            Operation::Store { value, access } => self.store(value, access).map(|()| Vec::new())?,
            Operation::Atomic { operator, operands, access } => {
                self.atomic(operator, operands, access)?
            }
            Operation::Call(call) => self.call(call)?,
            Operation::Assembly(assembly) => self.assembly(assembly)?,
            Operation::Declare { address, variable } => {
                self.begin_lifetime(address, *variable);
                Vec::new()
            }
            Operation::Nothing | Operation::Exit(_) => Vec::new(),
        })
    }

    fn exit(&mut self, exit: &Exit<'a>) -> Lowered<Terminator> {
        Ok(match exit {
            Exit::Jump(target) => Terminator::Jump(self.block_id(target)?),
            Exit::Branch { condition, then, otherwise } => Terminator::Branch {
                condition: self.value(condition)?,
                then: self.block_id(then)?,
                otherwise: self.block_id(otherwise)?,
            },
            Exit::Switch { value, default, cases } => Terminator::Switch {
                value: self.value(value)?,
                default: self.block_id(default)?,
                cases: (cases.iter().map(|&(number, label)| Ok((number, self.block_id(label)?))))
                    .collect::<Lowered<_>>()?,
            },
            Exit::Return(None) => Terminator::Return(Vec::new()),
            Exit::Return(Some(operand)) => Terminator::Return(self.parts(operand)?),
            Exit::Unreachable => Terminator::Unreachable,
        })
    }

    fn block_id(&self, label: &str) -> Lowered<BlockId> {
        let id = self.labels.get(label).copied();
        id.ok_or_else(|| Refusal::unsupported(format!("a jump to the missing block `{label}`")))
    }

    /// Stores what each phi after `block` takes from it.
    fn feed_phis(&mut self, block: &llvm::Block<'a>) -> Lowered<()> {
        for label in block.successors() {
            for instruction in &self.source.blocks[self.block_id(label)?].instructions {
                let (Some(name), Ok(Operation::Phi { ty, incoming })) =
                    (instruction.result, &instruction.operation)
                else {
                    break;
                };
                if let Some((value, _)) = incoming.iter().find(|&&(_, from)| from == block.label) {
                    let parts = self.parts(&Operand { ty: ty.clone(), value: value.clone() })?;
                    for (slot, part) in self.phi_slots(name, ty)?.into_iter().zip(parts) {
                        self.write(slot, part, None);
                    }
                }
            }
        }
        Ok(())
    }

    fn read_phi(&mut self, name: &'a str, ty: &llvm::Type<'a>) -> Lowered<Vec<Value>> {
        let slots = self.phi_slots(name, ty)?.into_iter().zip(self.part_types(ty)?);
        Ok(slots.map(|(slot, ty)| self.read(slot, ty, None)).collect())
    }

    fn phi_slots(&mut self, name: &'a str, ty: &llvm::Type<'a>) -> Lowered<Vec<Value>> {
        if !self.phis.contains_key(name) {
            let types = self.part_types(ty)?;
            let slots = types.into_iter().map(|ty| self.private(None, Layout::of(ty), 1)).collect();
            self.phis.insert(name, slots);
        }
        Ok(self.phis[name].clone())
    }

    pub fn local(&self, name: &str) -> Lowered<&[Value]> {
        let parts = self.locals.get(name).map(Vec::as_slice);
        parts
            .ok_or_else(|| Refusal::unsupported(format!("a use of `{name}` before its definition")))
    }

    /// An operand that is not an aggregate.
    pub fn value(&mut self, operand: &Operand<'a>) -> Lowered<Value> {
        const GENERIC: Type = Type::Pointer(Space::Generic);
        let value = self.in_own_space(operand)?;
        let is_hidden = value_type(&operand.ty)? == GENERIC
            && self.b.ty(value).space().is_some_and(|space| space != Space::Generic);
        Ok(if is_hidden { self.b.value(Op::CastSpace, &[value], GENERIC) } else { value })
    }

    /// The same, but a pointer that LLVM calls generic keeps its space where that is known. A
    /// variable that is only accessed so never seems to escape.
    pub fn in_own_space(&mut self, operand: &Operand<'a>) -> Lowered<Value> {
        let ty = value_type(&operand.ty)?;
        let parts = match &operand.value {
            llvm::Value::Local(name) => self.local(name)?.to_vec(),
            llvm::Value::Global(name) => vec![self.global_or_block(name, ty)?],
            llvm::Value::Bits(bits) => {
                vec![self.b.f.constant(Constant::int(ty, bits.cast_signed()))]
            }
            llvm::Value::Zero => vec![self.b.zero(ty)],
            llvm::Value::Undefined => vec![self.b.f.undefined(ty)],
            llvm::Value::Splat(lane) => {
                let lane = self.value(lane)?;
                vec![lanes::widen(&mut self.b, lane, ty.lanes())]
            }
            llvm::Value::List(lanes) if lanes.len() == ty.lanes().into() => {
                let lanes = self.values(lanes)?;
                vec![lanes::join(&mut self.b, &lanes)]
            }
            llvm::Value::Expression(operation) => self.operation("", operation)?,
            llvm::Value::List(_) | llvm::Value::Bytes(_) => Vec::new(),
        };
        match parts[..] {
            [value] => Ok(value),
            _ => Err(Refusal::unsupported("a struct or array used as a number")),
        }
    }

    pub fn values(&mut self, operands: &[Operand<'a>]) -> Lowered<Vec<Value>> {
        operands.iter().map(|operand| self.value(operand)).collect()
    }

    /// Any operand.
    pub fn parts(&mut self, operand: &Operand<'a>) -> Lowered<Vec<Value>> {
        if is_aggregate(&operand.ty) {
            self.aggregate(operand)
        } else {
            Ok(vec![self.value(operand)?])
        }
    }
}
