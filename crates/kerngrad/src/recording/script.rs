//! The steps of a recording, and the objects that they work on.
//!
//! Objects, steps and a step's operands are known by their indices. A *position* counts the steps
//! that are done, so step `i` leads from position `i` to `i + 1`.

use std::sync::{Arc, Mutex};

use kerngrad_diff::recording::{Summary, derivative_layout};
use kerngrad_ir as ir;
use kerngrad_runtime::{Arg, Geometry};

use super::helpers::Helpers;
use super::sweeps::Derived;
use crate::{Argument, Error, Kernel, Parameter, ParameterKind, Result, Scalar};

#[derive(Clone, Default)]
pub(super) struct Script {
    pub objects: Vec<Object>,
    pub named: Vec<Named>,
    pub shapes: Vec<Shape>,
    pub steps: Vec<Step>,
    pub helpers: Arc<Helpers>,
}

/// A buffer, or a named value.
#[derive(Clone)]
pub(super) struct Object {
    /// The caller's own, which is its *home*.
    pub arg: Arg,
    /// What steps take it as: the first such parameter, or the first that holds floats.
    pub parameter: Option<Parameter>,
    /// The first and the last step that write it.
    pub writers: Option<[usize; 2]>,
    /// It shares some of its bytes with another.
    pub is_overlapped: bool,
}

#[derive(Clone)]
pub(super) struct Named {
    pub name: String,
    pub object: usize,
    pub argument: Argument,
}

/// What launches have in common that differ only in their objects, sizes and constants.
#[derive(Clone)]
pub(super) struct Shape {
    pub kernel: Kernel,
    /// The same without `printf`.
    pub quiet: Kernel,
    pub rank: u8,
    /// For each operand, the parameters that it is passed as.
    pub passing: Vec<Vec<usize>>,
    pub summary: Summary,
    /// What any derivative of the recording or of its clones has generated.
    pub derived: Arc<Mutex<Vec<Arc<Derived>>>>,
}

#[derive(Clone)]
pub(super) struct Step {
    pub action: Action,
    /// A buffer is here once, however often it is passed.
    pub operands: Vec<Operand>,
}

#[derive(Clone)]
pub(super) enum Action {
    Launch(Call),
    /// From the first operand to the second.
    Copy,
    /// With the bytes of one element.
    Fill(Vec<u8>),
}

#[derive(Clone)]
pub(super) struct Call {
    pub shape: usize,
    pub geometry: Geometry,
    pub args: Vec<Arg>,
}

/// What one step does with one object.
#[derive(Clone, Default)]
pub(super) struct Operand {
    pub object: usize,
    /// The step may see what it held before.
    pub reads: bool,
    pub writes: bool,
    /// Nothing is left of what it held before.
    pub replaces: bool,
    pub only_adds: bool,
    /// The atomic that may make another run leave other contents.
    pub disorder: Option<ir::Location>,
    /// The operands whose earlier floats go into it, itself included.
    pub sources: Vec<usize>,
}

impl Script {
    /// The named objects, as the parameters of the whole.
    pub fn signature(&self) -> Vec<Parameter> {
        let parameter = |(position, Named { name, object, .. }): (usize, &Named)| {
            let object = &self.objects[*object];
            let like = object.parameter.clone().unwrap_or_else(|| buffer_of(Scalar::U8));
            Parameter { name: name.clone(), position, written: object.writers.is_some(), ..like }
        };
        self.named.iter().enumerate().map(parameter).collect()
    }

    /// Only a step can tell the type of a parameter.
    pub fn check_used(&self, parameter: usize) -> Result<()> {
        let Named { name, object, .. } = &self.named[parameter];
        match self.objects[*object].parameter {
            Some(_) => Ok(()),
            None => Err(Error::usage(format!("`{name}` is passed to no launch"))
                .with_help("pass the argument that `Recording::parameter` returned")),
        }
    }

    pub fn kernel(&self, call: &Call, prints: bool) -> &Kernel {
        let Shape { kernel, quiet, .. } = &self.shapes[call.shape];
        if prints { kernel } else { quiet }
    }
}

impl Shape {
    pub fn aliases(passing: &[Vec<usize>]) -> Vec<(usize, usize)> {
        let names = passing.iter().filter_map(|positions| positions.split_first());
        names.flat_map(|(&first, later)| later.iter().map(move |&later| (later, first))).collect()
    }

    /// The parameter under whose name an operand has its derivative.
    pub fn position(&self, operand: usize) -> usize {
        self.passing[operand][0]
    }
}

impl Object {
    pub fn bytes(&self) -> u64 {
        self.arg.bytes()
    }

    pub fn is_initial_at(&self, position: usize) -> bool {
        self.writers.is_none_or(|[first, _]| position <= first)
    }

    pub fn is_final_at(&self, position: usize) -> bool {
        self.writers.is_none_or(|[_, last]| last < position)
    }

    /// The layout of its elements, if they hold floats.
    pub fn floats(&self) -> Option<&ir::Layout> {
        Some(&self.parameter.as_ref()?.layout().0).filter(|layout| layout.has_float())
    }

    pub fn shadow_bytes(&self) -> u64 {
        let widening = |layout| derivative_layout(layout).size() / layout.size();
        self.bytes() * self.floats().map_or(1, widening)
    }

    pub fn take_as(&mut self, parameter: &Parameter) {
        if self.parameter.is_none() || (self.floats().is_none() && parameter.layout().has_float()) {
            self.parameter = Some(parameter.clone());
        }
    }
}

pub(super) fn buffer_of(scalar: Scalar) -> Parameter {
    let kind = ParameterKind::Buffer(scalar.into());
    Parameter {
        name: String::new(),
        position: 0,
        kind,
        written: false,
        width: None,
        extent_of: None,
    }
}

/// The number of dimensions up to the last that has more than one work-item.
pub(super) fn rank(geometry: &Geometry) -> u8 {
    geometry.global().iter().rposition(|&size| size != 1).unwrap_or(0) as u8 + 1
}
