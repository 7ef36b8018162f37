//! The entry of a kernel, which turns what a launch can give into what the C++ function takes.

use kerngrad_ir::{Builder, Function, Layout, Op, Param, ParamKind, Space, Type, Value, Variable};

use super::annotations::Properties;
use crate::builtins::is_nonzero;
use crate::llvm::{self, MetadataId, unescape};
use crate::lower::debug_types::{Member, is_empty};
use crate::lower::{Lowered, Refusal, Unit, signature};

const GENERIC: Type = Type::Pointer(Space::Generic);
const WARP_SIZE: u32 = 32;
/// The member in which SYCL's classes for local memory keep their pointer.
const LOCAL_POINTER: &str = "__local_pointer";
/// A struct of more would not fit among any device's arguments.
const MAX_PARAMS: usize = 1024;

pub fn build<'a>(
    unit: &mut Unit<'a>,
    source: &llvm::Function<'a>,
    body: &Function,
    properties: &Properties,
) -> Lowered<Function> {
    if let Some(size) = properties.sub_group_size.filter(|&size| size != WARP_SIZE) {
        return Err(Refusal::unsupported(format!("a required sub-group size of {size}"))
            .with_help("require 32, or ask the sub-group for its size"));
    }
    let mut f = Function::new("", true);
    (f.location, f.required_group_size) = (body.location, properties.group_size);
    f.warps = properties.sub_group_size.is_some();
    let declared = signature::declared_params(unit, source);
    let region = f.body;
    let mut entry = Entry { b: Builder::new(&mut f, region), unit };
    entry.b.location = body.location;
    let mut args = Vec::new();
    for (index, argument) in source.params.iter().enumerate() {
        let (param, ty) = (&body.params[index], body.ty(body.param_values()[index]));
        let declared = declared.get(index).and_then(|node| node.reference("type"));
        args.push(match &param.kind {
            ParamKind::Buffer { element, .. } if argument.attributes.by_value.is_some() => {
                entry.by_value(&param.name, element, declared)?
            }
            ParamKind::Buffer { element, .. } if holds_pointer(element) => {
                return Err(indirect(&param.name));
            }
            ParamKind::Buffer { .. } if ty == GENERIC => {
                entry.pointer(param.clone(), Space::Global)
            }
            _ if ty == Type::BOOL => entry.flag(&param.name),
            _ => entry.b.f.add_param(param.clone(), ty),
        });
    }
    args.extend(entry.supplied(source.name)?);
    entry.b.inst(Op::Call(body.name.as_str().into()), &args, &[], &[]);
    Ok(f)
}

struct Entry<'e, 'a> {
    b: Builder<'e>,
    unit: &'e mut Unit<'a>,
}

impl Entry<'_, '_> {
    fn pointer(&mut self, param: Param, space: Space) -> Value {
        let pointer = self.b.f.add_param(param, Type::Pointer(space));
        self.b.value(Op::CastSpace, &[pointer], GENERIC)
    }

    /// OpenCL has no `bool` arguments, so it is passed as the byte that it is in CUDA.
    fn flag(&mut self, name: &str) -> Value {
        let param = Param { name: name.into(), kind: ParamKind::Value { unsigned: true } };
        let byte = self.b.f.add_param(param, Type::I8);
        is_nonzero(&mut self.b, byte)
    }

    /// A generic pointer to the value.
    fn by_value(&mut self, name: &str, layout: &Layout, ty: Option<MetadataId>) -> Lowered<Value> {
        if matches!(layout, Layout::Struct(_)) && !holds_pointer(layout) && !is_empty(layout) {
            let param = Param { name: name.into(), kind: ParamKind::Struct(layout.clone()) };
            return Ok(self.pointer(param, Space::Private));
        }
        let copy = self.b.f.add_variable(name, Space::Private, Variable::new(layout.clone()));
        self.take_apart(name, layout, ty, copy)?;
        Ok(self.b.value(Op::CastSpace, &[copy], GENERIC))
    }

    /// Adds a parameter for each number and pointer in an object, and stores it there.
    fn take_apart(
        &mut self,
        name: &str,
        layout: &Layout,
        ty: Option<MetadataId>,
        at: Value,
    ) -> Lowered<()> {
        if self.b.f.params.len() > MAX_PARAMS {
            return Err(Refusal::unsupported(format!("a kernel with over {MAX_PARAMS} arguments")));
        }
        match *layout {
            Layout::Number { scalar, lanes, unsigned } => {
                let param = Param { name: name.into(), kind: ParamKind::Value { unsigned } };
                let value = self.b.f.add_param(param, Type::Number(scalar, lanes));
                self.b.store(at, value);
            }
            Layout::Pointer(_) => self.member_pointer(name, ty, Space::Global, at)?,
            Layout::Array(ref element, count) => {
                // Debug information gives all of an array's dimensions at once.
                let is_innermost = !matches!(**element, Layout::Array(..));
                let inner = if is_innermost { self.unit.debug_types.element(ty) } else { ty };
                for index in 0..count {
                    let at = self.b.offset_bytes(at, (index * element.size()).cast_signed());
                    self.take_apart(&format!("{name}_{index}"), element, inner, at)?;
                }
            }
            Layout::Struct(ref record) if record.is_union => {
                return Err(Refusal::unsupported(format!(
                    "the union `{name}` beside pointers in an argument"
                ))
                .with_help("pass it as an argument of its own"));
            }
            Layout::Struct(_) if is_empty(layout) => {}
            Layout::Struct(_) => self.take_members_apart(name, ty, at)?,
        }
        Ok(())
    }

    /// Members are named `whole_member`, unless they are a base or the private parts of our classes.
    fn take_members_apart(
        &mut self,
        whole: &str,
        ty: Option<MetadataId>,
        at: Value,
    ) -> Lowered<()> {
        let members = self.unit.debug_types.members(ty);
        let unknown = || Refusal::unsupported(format!("the type of the argument `{whole}`"));
        if members.is_empty() {
            return Err(unknown());
        }
        for Member { name, offset, ty } in members {
            let layout = self.unit.debug_types.layout(ty).ok_or_else(unknown)?;
            let at = self.b.offset_bytes(at, offset.cast_signed());
            match name {
                Some(LOCAL_POINTER) => self.member_pointer(whole, ty, Space::Local, at)?,
                Some(name) if !name.starts_with("__") => {
                    self.take_apart(&format!("{whole}_{}", unescape(name)), &layout, ty, at)?;
                }
                _ => self.take_apart(whole, &layout, ty, at)?,
            }
        }
        Ok(())
    }

    fn member_pointer(
        &mut self,
        name: &str,
        ty: Option<MetadataId>,
        space: Space,
        at: Value,
    ) -> Lowered<()> {
        let types = &mut self.unit.debug_types;
        let pointee = types.pointee(ty);
        let element = types.layout(pointee).unwrap_or(Layout::of(Type::I8));
        if holds_pointer(&element) {
            return Err(indirect(name));
        }
        let (is_const, restrict) = (types.bare(pointee).is_const, types.bare(ty).restrict);
        let kind = ParamKind::Buffer { element, is_const, restrict };
        let pointer = self.pointer(Param { name: name.into(), kind }, space);
        self.b.store(at, pointer);
        Ok(())
    }

    /// The addresses of the variables that `function` reaches. All dynamic shared arrays are one.
    fn supplied(&mut self, function: &str) -> Lowered<Vec<Value>> {
        let supplied = &self.unit.supplied;
        let params =
            supplied.reached_from(function).iter().map(|symbol| supplied.param(symbol).clone());
        let (shared, others): (Vec<_>, Vec<_>) =
            params.partition(|&(_, space)| space == Space::Local);
        let mut addresses = Vec::new();
        for (param, space) in others {
            addresses.push(match &param.kind {
                ParamKind::Buffer { element: layout, .. } | ParamKind::Struct(layout)
                    if holds_pointer(layout) =>
                {
                    return Err(indirect(&param.name));
                }
                ParamKind::Struct(layout) => self.by_value(&param.name, layout, None)?,
                _ => self.pointer(param, space),
            });
        }
        let has_floats = |param: &Param| matches!(&param.kind, ParamKind::Buffer { element, .. } if element.has_float());
        if let Some((param, space)) = shared.iter().max_by_key(|(param, _)| has_floats(param)) {
            addresses.extend(vec![self.pointer(param.clone(), *space); shared.len()]);
        }
        Ok(addresses)
    }
}

fn holds_pointer(layout: &Layout) -> bool {
    match layout {
        Layout::Number { .. } => false,
        Layout::Pointer(_) => true,
        Layout::Array(element, _) => holds_pointer(element),
        Layout::Struct(layout) => layout.fields.iter().any(|field| holds_pointer(&field.layout)),
    }
}

fn indirect(name: &str) -> Refusal {
    Refusal::new(format!("`{name}` is memory that holds pointers, which cannot be traced"))
        .with_help("pass each buffer as an argument, or in a struct that is passed by value")
}
