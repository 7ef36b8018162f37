//! Adds to a script.

use kerngrad_diff::recording::{Flow, Summary};
use kerngrad_runtime::{self as runtime, Arg, Geometry};

use super::helpers::MAX_PATTERN;
use super::preview::Facts;
use super::script::{Action, Call, Named, Object, Operand, Script, Shape, Step, buffer_of};
use crate::{Argument, Arguments, Buffer, Element, Error, Kernel, Parameter, Result};

impl Script {
    pub fn add_parameter(&mut self, name: &str, argument: Argument) -> Result<Argument> {
        if name.parse::<usize>().is_ok() || self.named.iter().any(|other| other.name == name) {
            return Err(Error::usage(format!("`{name}` cannot name another parameter"))
                .with_help("choose a name that is new, and no number"));
        }
        let argument = argument.renewed();
        let object = match argument.buffer() {
            Some(buffer) => self.object_of(buffer)?,
            // The first launch to take it tells its bytes.
            None => self.add_object(Arg::Value(Vec::new())),
        };
        if let Some(Named { name: first, .. }) = self.named.iter().find(|it| it.object == object) {
            return Err(Error::usage(format!("`{name}` and `{first}` are one buffer"))
                .with_help(format!("call it `{first}` throughout")));
        }
        self.named.push(Named { name: name.into(), object, argument: argument.clone() });
        Ok(argument)
    }

    pub fn add_launch(
        &mut self,
        kernel: &Kernel,
        geometry: Geometry,
        arguments: &Arguments,
    ) -> Result<()> {
        let signature = kernel.parameters();
        let (given, args) =
            (arguments.args.latest(signature)?, arguments.args.lower_all(signature)?);
        let (mut objects, mut passing) = (Vec::new(), Vec::<Vec<usize>>::new());
        for ((parameter, arg), given) in signature.iter().zip(&args).zip(given) {
            let Some(object) = self.object_passed(parameter, arg, given)? else { continue };
            self.objects[object].take_as(parameter);
            match objects.iter().position(|&it| it == object).filter(|_| parameter.is_buffer()) {
                Some(operand) => passing[operand].push(parameter.position),
                None => {
                    objects.push(object);
                    passing.push(vec![parameter.position]);
                }
            }
        }
        let shape = self.shape_of(kernel, passing, &geometry)?;
        let call = Call { shape, geometry, args };
        let operands = self.operands(&call, &objects);
        self.add_step(Action::Launch(call), operands)
    }

    pub fn add_copy<T: Element>(&mut self, from: &Buffer<T>, to: &Buffer<T>) -> Result<()> {
        if from.len() != to.len() {
            let (given, len) = (from.len(), to.len());
            return Err(Error::usage(format!("{given} elements cannot fill a buffer of {len}")));
        }
        let [from, to] = [self.typed_object(from)?, self.typed_object(to)?];
        if from == to {
            return Ok(());
        }
        let source = Operand { object: from, reads: true, ..Operand::default() };
        self.add_step(Action::Copy, vec![source, Operand { sources: vec![0], ..replacing(to) }])
    }

    pub fn add_fill<T: Element>(&mut self, buffer: &Buffer<T>, value: T) -> Result<()> {
        let pattern = bytemuck::bytes_of(&value);
        if pattern.len() > MAX_PATTERN && pattern.iter().any(|&byte| byte != 0) {
            let message = format!("only zeros can fill elements of over {MAX_PATTERN} bytes");
            return Err(Error::usage(message).with_help("copy a buffer that is filled already"));
        }
        let object = self.typed_object(buffer)?;
        self.add_step(Action::Fill(pattern.into()), vec![replacing(object)])
    }

    /// Tells the objects that are only copied what they hold.
    pub fn spread_types(&mut self) {
        let copies = self.steps.iter().filter(|step| matches!(step.action, Action::Copy));
        for step in copies.clone().chain(copies.rev()) {
            let [a, b] = [0, 1].map(|end| step.operands[end].object);
            for (known, other) in [(a, b), (b, a)] {
                if let Some(parameter) = self.objects[known].parameter.clone() {
                    self.objects[other].take_as(&parameter);
                }
            }
        }
    }

    fn add_step(&mut self, action: Action, operands: Vec<Operand>) -> Result<()> {
        let written = || operands.iter().filter(|it| it.writes).map(|it| it.object);
        if written().any(|object| self.objects[object].is_overlapped) {
            return Err(partial_overlap());
        }
        let index = self.steps.len();
        for object in written() {
            self.objects[object].writers.get_or_insert([index; 2])[1] = index;
        }
        self.steps.push(Step { action, operands });
        Ok(())
    }

    fn operands(&self, call: &Call, objects: &[usize]) -> Vec<Operand> {
        let shape = &self.shapes[call.shape];
        let Summary { usages, flows } = &shape.summary;
        let facts = Facts::of(&shape.kernel, call);
        let replaces = |operand: usize| {
            facts.replaces(&usages[shape.position(operand)], self.objects[objects[operand]].bytes())
        };
        let replaces = Vec::from_iter((0..objects.len()).map(replaces));
        let operand = |(index, &object): (usize, &usize)| {
            let to = shape.position(index);
            let is_source = |&other: &usize| {
                !replaces[other] && flows.contains(&Flow { from: shape.position(other), to })
            };
            Operand {
                object,
                reads: usages[to].reads && !replaces[index],
                writes: usages[to].writes,
                replaces: replaces[index],
                only_adds: usages[to].only_adds,
                disorder: usages[to].disorder,
                sources: (0..objects.len()).filter(is_source).collect(),
            }
        };
        objects.iter().enumerate().map(operand).collect()
    }

    fn shape_of(
        &mut self,
        kernel: &Kernel,
        passing: Vec<Vec<usize>>,
        geometry: &Geometry,
    ) -> Result<usize> {
        let rank = super::script::rank(geometry);
        let known = self.shapes.iter().position(|other| {
            other.kernel.is(kernel) && (other.rank, &other.passing) == (rank, &passing)
        });
        if let Some(known) = known {
            return Ok(known);
        }
        let summary = Summary::of(kernel.function(), &Shape::aliases(&passing), rank)
            .map_err(|diagnostic| kernel.files().refusal(diagnostic))?;
        let (kernel, quiet) = (kernel.clone(), kernel.quiet());
        self.shapes.push(Shape {
            kernel,
            quiet,
            rank,
            passing,
            summary,
            derived: Default::default(),
        });
        Ok(self.shapes.len() - 1)
    }

    /// None for a constant or for local memory.
    fn object_passed(
        &mut self,
        parameter: &Parameter,
        arg: &Arg,
        given: Option<&Argument>,
    ) -> Result<Option<usize>> {
        if let Some(buffer) = arg.as_buffer() {
            return self.object_of(buffer).map(Some);
        }
        let named = given.and_then(|given| self.named.iter().find(|it| it.argument.is(given)));
        let Some(Named { name, object, .. }) = named else { return Ok(None) };
        if !parameter.layout().has_float() {
            let message =
                format!("the parameter `{name}` is passed as `{parameter}`, not as floats");
            return Err(Error::usage(message).with_help("pass an integer without naming it"));
        }
        self.objects[*object].arg = arg.clone();
        Ok(Some(*object))
    }

    fn typed_object<T: Element>(&mut self, buffer: &Buffer<T>) -> Result<usize> {
        let object = self.object_of(&buffer.memory)?;
        if let Some(scalar) = T::SCALAR {
            self.objects[object].take_as(&buffer_of(scalar));
        }
        Ok(object)
    }

    fn object_of(&mut self, buffer: &runtime::Buffer) -> Result<usize> {
        if let Some(known) = self.objects.iter().rposition(|it| it.arg.as_buffer() == Some(buffer))
        {
            return Ok(known);
        }
        let overlaps = |other: &Object| other.arg.as_buffer().is_some_and(|it| it.overlaps(buffer));
        if self.objects.iter().any(|other| other.writers.is_some() && overlaps(other)) {
            return Err(partial_overlap());
        }
        let is_overlapped = self.objects.iter().any(overlaps);
        for other in self.objects.iter_mut().filter(|other| overlaps(other)) {
            other.is_overlapped = true;
        }
        let object = self.add_object(buffer.into());
        self.objects[object].is_overlapped = is_overlapped;
        Ok(object)
    }

    fn add_object(&mut self, arg: Arg) -> usize {
        self.objects.push(Object { arg, parameter: None, writers: None, is_overlapped: false });
        self.objects.len() - 1
    }
}

fn replacing(object: usize) -> Operand {
    Operand { object, writes: true, replaces: true, ..Operand::default() }
}

fn partial_overlap() -> Error {
    Error::usage("a buffer that the recording writes overlaps another of its buffers in part")
        .with_help("pass the very same memory, or a copy")
}
