//! The kernel of a site function, and its launch.

use std::collections::BTreeSet;

use kerngrad::Kernel;
use kerngrad_ir::{Builder, Region, Value};
use rustc_hash::FxHashMap;

use super::{Input, Output, SiteFunction};
use crate::field::RawField;
use crate::site::{Access, Signature, SiteCode, SiteKernel, Slot};
use crate::{Lattice, Result};

pub(crate) struct LoopKernel {
    kernel: SiteKernel,
    /// The parameter that each of the function's fields is, if it is used.
    slots: Vec<Option<Slot>>,
    /// The argument and component that each of the kernel's scalars is.
    scalars: Vec<(usize, usize)>,
}

impl LoopKernel {
    pub fn build(lattice: &Lattice, name: &str, function: &SiteFunction) -> Result<Self> {
        let (mut signature, mut names) = (Signature::default(), Names::default());
        let Signature { inputs, outputs, .. } = &mut signature;
        let mut slots = Vec::new();
        for (field, (name, shape)) in function.fields.iter().enumerate() {
            let access = if function.reads(field) { Access::ReadWrite } else { Access::Write };
            slots.push(if function.writes(field) {
                outputs.push((names.unique(name), *shape, access));
                Some(Slot::Output(outputs.len() - 1))
            } else if function.reads(field) {
                inputs.push((names.unique(name), *shape));
                Some(Slot::Input(inputs.len() - 1))
            } else {
                None
            });
        }
        let mut scalars = Vec::new();
        for (input, ty) in function.parameters() {
            if let Input::Argument { argument, component } = input {
                signature.scalars.push((names.unique(&function.arguments[argument].0), ty));
                scalars.push((argument, component));
            }
        }
        let kernel = SiteKernel::build(lattice, &names.unique(name), &signature, |b, site| {
            Emission { site, slots: &slots, loads: FxHashMap::default() }.body(b, function);
        })?;
        Ok(Self { kernel, slots, scalars })
    }

    pub fn kernel(&self) -> &Kernel {
        self.kernel.kernel()
    }

    /// Takes the function's fields, and the bits of its arguments. What is unused may be missing.
    pub fn launch(&self, fields: &mut [Option<RawField>], arguments: &[&[u64]]) -> Result<()> {
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for (field, slot) in fields.iter_mut().zip(&self.slots) {
            let Some(slot) = slot else { continue };
            let field = field.as_mut().expect("each field that is used is given");
            match slot {
                Slot::Input(_) => inputs.push(&*field),
                Slot::Output(_) => outputs.push(field),
            }
        }
        let scalars = self.scalars.iter().map(|&(argument, at)| arguments[argument][at]);
        self.kernel.launch(&inputs, &mut outputs, &Vec::from_iter(scalars))
    }
}

#[derive(Default)]
struct Names(BTreeSet<String>);

impl Names {
    /// An identifier of C that is like `name`.
    fn unique(&mut self, name: &str) -> String {
        let name = name.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
        let is_free =
            name.starts_with(|it: char| it.is_ascii_alphabetic()) && !name.starts_with("site_");
        let name = if is_free { name } else { format!("field_{name}") };
        let mut candidates =
            std::iter::once(name.clone()).chain((2..).map(|n| format!("{name}_{n}")));
        candidates.find(|candidate| self.0.insert(candidate.clone())).unwrap_or_default()
    }
}

/// Loads each number just before its first use and stores each at once, to spare registers.
struct Emission<'a> {
    site: &'a mut SiteCode,
    slots: &'a [Option<Slot>],
    /// The code of each input that has no place yet.
    loads: FxHashMap<Value, Region>,
}

impl Emission<'_> {
    fn body(&mut self, b: &mut Builder, function: &SiteFunction) {
        let mut scalars = 0..;
        let inputs = Vec::from_iter(function.inputs.iter().map(|&input| {
            let region = b.f.add_region();
            let value = self.input(&mut b.at(region), input, &mut scalars);
            self.loads.insert(value, region);
            value
        }));
        let earlier = FxHashMap::from_iter(function.inputs.iter().copied().zip(inputs.clone()));
        let code = b.f.add_region();
        let results = kerngrad_opt::inline(&mut b.at(code), &function.body, &inputs);

        let mut stores: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (&output, value) in function.outputs.iter().zip(results) {
            let old = earlier.get(&output.earlier()).copied();
            let producer = b.f.producer(value).filter(|_| !self.loads.contains_key(&value));
            if old != Some(value) {
                stores.entry(producer).or_default().push((output, old, value));
            }
        }
        for inst in std::mem::take(&mut b.f[code].insts).into_iter().map(Some).chain([None]) {
            if let Some(inst) = inst {
                let inside = b.f.walk_from(&[inst]).into_iter().flat_map(|inner| b.f.uses(inner));
                Vec::from_iter(inside).into_iter().for_each(|value| self.place(b, value));
                b.append(inst);
            }
            for (Output { field, component }, old, value) in
                stores.remove(&inst).unwrap_or_default()
            {
                old.into_iter().chain([value]).for_each(|value| self.place(b, value));
                if let Some(Slot::Output(output)) = self.slots[field] {
                    self.site.store(b, output, component, value);
                }
            }
        }
    }

    fn input(
        &mut self,
        b: &mut Builder,
        input: Input,
        scalars: &mut std::ops::RangeFrom<usize>,
    ) -> Value {
        match input {
            Input::Field { field, offset, component } => {
                let slot = self.slots[field].expect("a field that is read has a slot");
                self.site.load(b, slot, offset, component)
            }
            Input::Argument { .. } => self.site.scalar(b, scalars.next().unwrap_or_default()),
            Input::Coordinate { offset, axis } => self.site.coordinate(b, offset, axis),
            Input::Inside(offset) => self.site.inside(b, offset),
        }
    }

    fn place(&mut self, b: &mut Builder, value: Value) {
        if let Some(region) = self.loads.remove(&value) {
            std::mem::take(&mut b.f[region].insts).into_iter().for_each(|inst| b.append(inst));
        }
    }
}
