//! Vector mode: several tangents or seeds in one launch, each in a *lane* of its own.
//!
//! The sweeps know of one lane only. Once a derivative is complete, and before it is lowered, all
//! that depends on a seed is [repeated](repeat) for each lane. The primal, its history and the
//! partial derivatives depend on none, so they stay single.
//!
//! Each lane gets its own parameters, which the lowering passes take for the separate buffers that
//! they are. Last of all, the lanes of each seed and result are [joined](join) into the one buffer
//! that the host passes, where they lie one after another.

mod factors;
mod join;
mod repeat;
mod transfers;
mod varying;

pub(crate) use factors::SHARE_FACTORS;
use kerngrad_ir::*;
use kerngrad_plan::{Expr, Kind};
pub(crate) use repeat::repeat;
pub(crate) use varying::Varying;

use crate::Request;
use crate::accumulate::{Buffer, Initial};
use crate::edit::replace_from_the_start;
use crate::interface::{Interface, fresh, param_name};
use crate::wiring::Wiring;

/// The most lanes. A derivative's code and registers grow in proportion to their number.
pub const MAX_WIDTH: u32 = 64;

/// The lanes of a kernel's derivative, from when they are made until they are joined.
pub(crate) struct Lanes {
    width: u32,
    ports: Vec<Port>,
    /// The parameters of all lanes but the first.
    added: Vec<String>,
}

/// A seed or a result.
struct Port {
    /// What each lane is called. The first has the binding's name.
    names: Vec<String>,
    /// The size of one lane.
    bytes: Expr,
    /// What that size is sure to be a multiple of.
    align: u64,
}

impl Lanes {
    /// Gives the finished sweep `f` so many lanes of the seeds and results `ports`, with all that the
    /// plan must prepare for them.
    pub fn add(
        f: &mut Function,
        interface: &mut Interface,
        ports: &[Value],
        wiring: &mut Wiring,
        width: u32,
        request: &Request,
    ) -> Result<Self, Diagnostic> {
        ports.iter().for_each(|&port| pass_in_buffer(f, interface, port));
        let (first_added, mut params) = (f.params.len(), f.param_values().to_vec());
        let mut lanes = vec![ValueMap::default(); width as usize - 1];
        if width > 1 {
            // In a derivative of a derivative, the order of products says where it is singular.
            if request.allows(SHARE_FACTORS) && f.may_contract && !f.holds_derivative {
                let varying = what_varies(f, interface, ports, wiring)?;
                factors::share(f, &varying);
            }
            let varying = what_varies(f, interface, ports, wiring)?;
            params.retain(|&param| varying.contains(param));
            for &param in &params {
                for (number, lane) in (1..).zip(&mut lanes) {
                    lane.insert(param, add_lane_param(f, interface, param, number));
                }
            }
            repeat(f, &varying, &mut lanes);
        }

        let names = |root: Value| {
            let all = std::iter::once(root).chain(lanes.iter().map(|lane| lane.get(root)));
            Vec::from_iter(all.map(|root| param_name(f, root)))
        };
        prepare_each_lane(interface, &Vec::from_iter(params.iter().map(|&root| names(root))));
        let (temporary, sums) = (wiring.temporary.clone(), wiring.sums.clone());
        for lane in &lanes {
            let own = temporary.iter().filter(|&&root| lane.contains(root));
            wiring.temporary.extend(own.map(|&root| lane.get(root)));
            let own = sums.iter().filter(|&&(_, result)| lane.contains(result));
            wiring.sums.extend(own.map(|&(shadow, result)| (lane.get(shadow), lane.get(result))));
        }
        let ports = ports.iter().map(|&port| Port::new(f, interface, port, names(port))).collect();
        let added = f.params[first_added..].iter().map(|param| param.name.clone()).collect();
        Ok(Self { width, ports, added })
    }

    /// The port that has a lane of this name, and the lane's number.
    fn find(&self, name: &str) -> Option<(&Port, usize)> {
        self.ports
            .iter()
            .find_map(|port| Some((port, port.names.iter().position(|it| it == name)?)))
    }
}

impl Port {
    fn new(f: &Function, interface: &Interface, first: Value, names: Vec<String>) -> Self {
        let binding = interface.bindings.iter().find(|binding| binding.name == names[0]);
        let bytes = binding.and_then(|it| it.bytes.clone()).expect("a port is a buffer by now");
        let element = f.root_layout(first).map_or(1, Layout::size);
        Self { names, bytes, align: 1 << element.trailing_zeros() }
    }
}

/// Besides the ports and what the plan copies from or adds to them, any scratch that the plan
/// prepares may vary, and so may local shadows. The caller's buffers and the tape may not.
fn what_varies(
    f: &Function,
    interface: &Interface,
    ports: &[Value],
    wiring: &Wiring,
) -> Result<Varying, Diagnostic> {
    let prepared = |root| interface.buffers.iter().find(|it| it.name == param_name(f, root));
    let is_port = |name: &String| ports.iter().any(|&port| param_name(f, port) == *name);
    let is_copy = |&root: &Value| {
        prepared(root).is_some_and(|it| matches!(&it.initial, Initial::CopyOf(of) if is_port(of)))
    };
    let sums = wiring.sums.iter().filter(|(_, result)| ports.contains(result));
    let copies = f.param_values().iter().copied().filter(is_copy).chain(sums.map(|sum| sum.0));
    let is_scratch = |root| {
        let name = param_name(f, root);
        interface.bindings.iter().all(|binding| binding.name != name)
            && (prepared(root).is_some() || interface.local_bytes(&name).is_some())
    };
    Varying::of(f, copies.chain(ports.iter().copied()), is_scratch)
}

/// Turns a seed that is passed by value into a buffer of one element.
fn pass_in_buffer(f: &mut Function, interface: &mut Interface, seed: Value) {
    let (index, ty) = (f.param_index(seed).expect("a port is a parameter"), f.ty(seed));
    let name = f.params[index].name.clone();
    let mut bindings = interface.bindings.iter_mut();
    let Some(binding) = bindings.find(|it| it.name == name && it.kind == Kind::Value) else {
        return;
    };
    let element = f.root_layout(seed).cloned().unwrap_or_else(|| Layout::of(ty));
    (binding.kind, binding.bytes) = (Kind::Buffer, Some((element.size() as i64).into()));
    f[seed].ty = Type::Pointer(Space::Global);
    f.params[index].kind =
        ParamKind::Buffer { element: element.clone(), is_const: true, restrict: true };
    replace_from_the_start(f, |b, replacements| {
        let value = if ty.is_float() {
            b.load(seed, ty)
        } else {
            let bytes = b.int(Type::I64, element.size() as i64);
            let access = Access::aligned(element.align());
            let copy = b.f.add_variable(&name, Space::Private, Variable::new(element));
            b.effect(Op::CopyBytes(access), &[copy, seed, bytes]);
            copy
        };
        replacements.insert(seed, b.named(&name, value));
    });
}

fn add_lane_param(f: &mut Function, interface: &mut Interface, first: Value, lane: u32) -> Value {
    let param = f.params[f.param_index(first).expect("it is a parameter")].clone();
    let name = fresh(f, &format!("{}_{lane}", param.name));
    match (interface.local_bytes(&param.name), f.root_layout(first).cloned()) {
        (Some(bytes), Some(element)) => interface.add_local(f, &name, element, bytes),
        _ => f.add_param(Param { name, ..param }, f.ty(first)),
    }
}

/// Has the plan prepare every lane of a buffer as it does the first, one right after the other.
/// `lanes` lists the names of each buffer that has any.
fn prepare_each_lane(interface: &mut Interface, lanes: &[Vec<String>]) {
    let names = |first: &String| lanes.iter().find(|names| names[0] == *first);
    let each_lane = |buffer: Buffer| {
        let Some(own) = names(&buffer.name) else { return vec![buffer] };
        let in_lane = |(lane, name): (usize, &String)| {
            let initial = match &buffer.initial {
                Initial::CopyOf(seed) => {
                    Initial::CopyOf(names(seed).map_or(seed, |names| &names[lane]).clone())
                }
                other => other.clone(),
            };
            Buffer { name: name.clone(), initial, scratch: buffer.scratch.clone() }
        };
        own.iter().enumerate().map(in_lane).collect()
    };
    let buffers = std::mem::take(&mut interface.buffers);
    interface.buffers = buffers.into_iter().flat_map(each_lane).collect();
}
