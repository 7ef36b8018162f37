//! Program-scope variables, each of which is a buffer that its bundle keeps for each context.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use kerngrad_front::{DeviceVariable, Reading};
use kerngrad_ir::{self as ir, Diagnostic, Function, Op, ParamKind, StandIn, Variable};
use kerngrad_runtime as runtime;

use crate::error::{from_runtime, quoted};
use crate::{Argument, Arguments, Buffer, Bundle, Element, Error, Kernel, Layout, Parameter};
use crate::{Queue, Result};

/// Makes every variable of a flattened kernel a parameter, and lists those that CUDA has made so.
pub(crate) fn hoist(reading: &Reading, kernel: &mut Function) {
    let stand_in = |DeviceVariable { position, symbol, bytes, .. }: &DeviceVariable| {
        let ir::Param { name, kind: ParamKind::Buffer { element, .. } } =
            kernel.params.get(*position)?
        else {
            return None;
        };
        let layout = ir::Layout::array(element.clone(), bytes.checked_div(element.size())?);
        let variable = Arc::new(Variable { symbol: Some(symbol.clone()), ..Variable::new(layout) });
        Some(StandIn { position: *position, name: name.clone(), variable, is_hidden: false })
    };
    let own = reading.device_variables.iter().filter(|it| it.kernel == kernel.name);
    kernel.stand_ins = own.filter_map(stand_in).collect();
    kerngrad_opt::hoist_variables(kernel);
}

fn symbol(stand_in: &StandIn) -> &str {
    stand_in.variable.symbol.as_deref().unwrap_or(&stand_in.name)
}

/// The variables of one bundle.
#[derive(Default)]
pub(crate) struct Variables {
    /// One for each variable that a kernel uses.
    all: OnceLock<Vec<StandIn>>,
    /// By symbol.
    buffers: Mutex<Vec<(String, runtime::Buffer)>>,
}

impl Variables {
    fn buffer<T: Element>(&self, queue: &Queue, stand_in: &StandIn) -> Result<Buffer<T>> {
        let mut buffers = self.buffers.lock().unwrap_or_else(PoisonError::into_inner);
        let mut instances = buffers.iter().filter(|(other, _)| other == symbol(stand_in));
        if let Some(buffer) = instances.find_map(|(_, buffer)| buffer.on(&queue.0)) {
            return Ok(Buffer::new(buffer));
        }
        let buffer = match &stand_in.variable.initial {
            Some(bytes) => queue.0.upload(bytes),
            None => queue.0.zeros(stand_in.variable.layout.size()),
        };
        let buffer = buffer.map_err(from_runtime)?;
        // Another queue may use it next, with no event to wait for.
        queue.finish()?;
        buffers.push((symbol(stand_in).into(), buffer.clone()));
        Ok(Buffer::new(buffer))
    }
}

impl Bundle {
    /// The memory of a program-scope variable, a `static` one in a function, or a `__device__` one.
    ///
    /// It is made at first need, with the variable's initial value. All the kernels of this bundle
    /// and its clones then share it, on this queue and its [siblings](Queue::sibling). Where names
    /// clash, a static variable goes by `FUNCTION.NAME`.
    ///
    /// ```
    /// use kerngrad::{Arguments, Queue, Range, Source, Standard};
    ///
    /// let source = Source::opencl("global int count = 5; kernel void tick() { count++; }");
    /// let (bundle, queue) = (source.standard(Standard::Cl20).build()?, Queue::preferred()?);
    /// // SAFETY: one work-item updates one number.
    /// unsafe { bundle.kernel("tick")?.launch(&queue, &Range::single_task(), &Arguments::new())? };
    /// assert_eq!(bundle.variable::<i32>(&queue, "count")?.read()?, [6]);
    /// # Ok::<(), kerngrad::Error>(())
    /// ```
    pub fn variable<T: Element>(&self, queue: &Queue, name: &str) -> Result<Buffer<T>> {
        let stand_in = self.find_variable(name)?;
        let whole = &stand_in.variable.layout;
        let element = Layout(whole.element().clone());
        if T::SCALAR.is_none_or(|scalar| element.admits(scalar))
            && whole.size().is_multiple_of(size_of::<T>() as u64)
        {
            return self.variables().buffer(queue, stand_in);
        }
        let asked = std::any::type_name::<T>();
        Err(Error::usage(format!("the variable `{name}` holds `{element}`, and not `{asked}`")))
    }

    fn find_variable(&self, name: &str) -> Result<&StandIn> {
        let all = self.variables().all.get_or_init(|| {
            let kernels = self.kernel_names().filter_map(|name| self.translate(name).ok());
            let mut all = Vec::from_iter(kernels.flat_map(|kernel| kernel.stand_ins));
            all.sort_by(|a, b| symbol(a).cmp(symbol(b)));
            all.dedup_by(|a, b| symbol(a) == symbol(b));
            all
        });
        let named = Vec::from_iter(all.iter().filter(|it| it.name == name));
        match (all.iter().find(|it| symbol(it) == name), &named[..]) {
            (Some(only), _) | (None, &[only]) => Ok(only),
            (None, []) => {
                let names = quoted(all.iter().map(|it| it.name.as_str()));
                Err(Error::usage(format!("no kernel uses a variable `{name}`")).with_help(format!(
                    "those in use: {names}; a `__device__` variable with an initial value is a \
                     constant unless a kernel writes it"
                )))
            }
            (None, _) => Err(Error::usage(format!("several variables are named `{name}`"))
                .with_help(format!("name one of {}", quoted(named.into_iter().map(symbol))))),
        }
    }
}

impl Kernel {
    /// The bytes that a parameter starts with, if it stands for a program-scope variable. A launch
    /// that gives such a parameter no buffer uses the [bundle's own](Bundle::variable).
    pub fn initial_value(&self, parameter: &Parameter) -> Option<Vec<u8>> {
        let variable = &self.stand_ins().find(|it| it.position == parameter.position)?.variable;
        Some(variable.initial.clone().unwrap_or_else(|| vec![0; variable.layout.size() as usize]))
    }

    /// Leaves out those that widening has given another type than their variable's.
    fn stand_ins(&self) -> impl Iterator<Item = &StandIn> {
        self.function().stand_ins.iter().filter(|it| {
            let parameter = self.parameters().get(it.position);
            parameter.is_some_and(|own| own.layout().0 == *it.variable.layout.element())
        })
    }

    /// `arguments`, and the bundle's buffer for each variable that they leave out.
    pub(crate) fn with_variables(&self, queue: &Queue, arguments: &Arguments) -> Result<Arguments> {
        let (given, mut all) = (arguments.args.latest(self.parameters())?, arguments.clone());
        for stand_in @ StandIn { position, name, variable, is_hidden } in self.stand_ins() {
            let (due, given) = (variable.layout.size(), given[*position].map(Argument::buffer));
            match given.map(|buffer| buffer.map(runtime::Buffer::bytes)) {
                None => {
                    let buffer = self.bundle().variables().buffer::<u8>(queue, stand_in)?;
                    all = all.arg(*position, Argument::untyped_buffer(&buffer));
                }
                Some(Some(bytes)) if *is_hidden && bytes != due => {
                    let message =
                        format!("the variable `{name}` has {due} bytes, and was given {bytes}");
                    return Err(Error::usage(message));
                }
                Some(_) => {}
            }
        }
        Ok(all)
    }

    /// Refuses the derivative of a kernel that follows a pointer which an earlier launch may have left.
    pub(crate) fn refuse_kept_pointers(&self) -> Result<()> {
        let f = self.function();
        let holder = |inst: ir::Inst| {
            let address = f[inst].args.first().filter(|_| matches!(f[inst].op, Op::Load(_)))?;
            let position = f.param_index(f.root(*address))?;
            let stand_in = f.stand_ins.iter().find(|it| it.position == position)?;
            f.ty(f[inst].results[0]).is_pointer().then_some((f[inst].location, &stand_in.name))
        };
        f.walk(f.body).into_iter().find_map(holder).map_or(Ok(()), |(location, name)| {
            let message = format!("what a pointer in `{name}` points into cannot be traced");
            let help = "keep an index in the variable, in place of the pointer";
            Err(self.files().refusal(Diagnostic::new(location, message).with_help(help)))
        })
    }
}
