//! A kernel with the arguments of the command line, on a device.

use kerngrad::{Argument, Arguments, Buffer, Derivative, Kernel, Matrix, Parameter, Queue, Range};

use crate::command::array::Array;
use crate::command::failure::{Failure, Result};
use crate::command::options::Assignment;
use crate::command::results::Output;
use crate::command::value::Value;
use crate::command::{image, matrix};

/// The value that `assignments` give to each of `expected`, if any.
pub fn assigned(
    option: &str,
    assignments: &[Assignment],
    kernel: &Kernel,
    expected: &[Parameter],
) -> Result<Vec<Option<Value>>> {
    let mut values = vec![None; expected.len()];
    for Assignment { name, value } in assignments {
        let position = kernel.parameter(name)?.position();
        let Some(index) = expected.iter().position(|it| it.position() == position) else {
            let help = match Vec::from_iter(expected.iter().map(Parameter::name)).join(", ") {
                names if names.is_empty() => "no argument does in this mode".into(),
                names => format!("those that take one: {names}"),
            };
            return Err(Failure::wrong_call(format!("`{name}` takes no {option}")).with_help(help));
        };
        if values[index].replace(Value::parse(option, &expected[index], value)?).is_some() {
            return Err(Failure::wrong_call(format!("{option} is given twice for `{name}`")));
        }
    }
    Ok(values)
}

/// As [`assigned`], where none may be left out but the arguments of program-scope variables.
pub fn all_assigned(
    option: &str,
    assignments: &[Assignment],
    kernel: &Kernel,
    expected: &[Parameter],
) -> Result<Vec<Value>> {
    let mut values = assigned(option, assignments, kernel, expected)?;
    image::add_extents(expected, &mut values)?;
    let require = |(value, parameter): (Option<Value>, &Parameter)| {
        let initial = || initial_value(kernel, parameter).filter(|_| option == "--arg");
        value.or_else(initial).ok_or_else(|| {
            Failure::wrong_call(format!("{option} is missing for `{parameter}`"))
                .with_help(format!("add {option} {}=VALUE", parameter.name()))
        })
    };
    values.into_iter().zip(expected).map(require).collect()
}

fn initial_value(kernel: &Kernel, variable: &Parameter) -> Option<Value> {
    let (bytes, layout) = (kernel.initial_value(variable)?, variable.layout());
    let zeros = Array::zeros(layout, bytes.len().checked_div(layout.size()))?;
    Some(Value::Buffer(Array { bytes, ..zeros }))
}

/// A value, with its copy on the device if it is a buffer.
pub struct Resident {
    pub parameter: Parameter,
    pub initial: Value,
    buffer: Option<Buffer<u8>>,
    argument: Argument,
}

impl Resident {
    pub fn new(queue: &Queue, parameter: &Parameter, initial: Value) -> Result<Self> {
        let (argument, buffer) = match &initial {
            Value::Buffer(array) => {
                let buffer = queue.upload(&array.bytes)?;
                (Argument::untyped_buffer(&buffer), Some(buffer))
            }
            Value::Direct(array) => (Argument::untyped_value(&array.bytes), None),
            &Value::Local(count) => (Argument::local(count), None),
        };
        Ok(Self { parameter: parameter.clone(), initial, buffer, argument })
    }

    pub fn all(queue: &Queue, parameters: &[Parameter], values: Vec<Value>) -> Result<Vec<Self>> {
        parameters.iter().zip(values).map(|(it, value)| Self::new(queue, it, value)).collect()
    }

    /// The initial contents of one that is differentiated or written.
    pub fn array(&self) -> &Array {
        self.initial.array().expect("local memory is neither an input nor an output")
    }

    /// Zeros for its seed or result `shadow`.
    pub fn zero_shadow(&self, shadow: &Parameter) -> Value {
        let array = self.array().shadow(self.parameter.layout(), shadow.layout());
        let stack = |array: Array, width| array.stacked(shadow.layout(), width);
        let array = shadow.width().into_iter().fold(array, stack);
        match shadow.kind() {
            kerngrad::ParameterKind::Value(_) => Value::Direct(array),
            _ => Value::Buffer(array),
        }
    }

    pub fn set(&mut self, bytes: &[u8]) -> kerngrad::Result<()> {
        match &self.buffer {
            Some(buffer) => buffer.write(bytes)?,
            None => self.argument = Argument::untyped_value(bytes),
        }
        Ok(())
    }

    pub fn restore(&mut self) -> kerngrad::Result<()> {
        self.set(&self.array().bytes.clone())
    }

    pub fn read(&self) -> kerngrad::Result<Array> {
        let Array { dtype, shape, bytes } = self.array();
        let bytes = self.buffer.as_ref().map_or_else(|| Ok(bytes.clone()), Buffer::read)?;
        Ok(Array { dtype: dtype.clone(), shape: shape.clone(), bytes })
    }

    /// Its contents, as the user gets them.
    pub fn output(&self, prefix: &str) -> Result<Output> {
        let (layout, array) = match self.parameter.kind() {
            kerngrad::ParameterKind::Image(image) => image::encoded(image.format(), &self.read()?),
            _ => (self.parameter.layout().clone(), self.read()?),
        };
        Ok(Output { name: format!("{prefix}{}", self.parameter.name()), layout, array })
    }
}

/// Everything that a launch is given.
pub struct Launch {
    pub queue: Queue,
    pub range: Range,
    /// One for each of the kernel's parameters.
    pub args: Vec<Resident>,
    pub seeds: Vec<Resident>,
    pub results: Vec<Resident>,
    pub tangents: Vec<Resident>,
    pub gradients: Vec<Resident>,
    /// Where a derivative that gives a matrix puts it.
    pub matrix: Option<Matrix>,
}

#[expect(unsafe_code, reason = "the command runs the user's kernel unchecked")]
impl Launch {
    pub fn new(queue: &Queue, range: Range, kernel: &Kernel, args: Vec<Value>) -> Result<Self> {
        let args = Resident::all(queue, kernel.parameters(), args)?;
        let [seeds, results, tangents, gradients] = Default::default();
        Ok(Self {
            queue: queue.clone(),
            range,
            args,
            seeds,
            results,
            tangents,
            gradients,
            matrix: None,
        })
    }

    /// Places the direction that a Hessian multiplies, and makes room for the gradients.
    pub fn aim(
        &mut self,
        kernel: &Kernel,
        derivative: &Derivative,
        tangents: &[Assignment],
    ) -> Result<()> {
        let tangents = all_assigned("--tangent", tangents, kernel, derivative.tangents())?;
        self.tangents = self.shadows(derivative.tangents(), tangents.into_iter().map(Some))?;
        self.gradients = self.shadows(derivative.gradients(), [])?;
        Ok(())
    }

    /// Seeds or results on the device, zero where no value is given.
    pub fn shadows(
        &self,
        shadows: &[Parameter],
        values: impl IntoIterator<Item = Option<Value>>,
    ) -> Result<Vec<Resident>> {
        let mut values = values.into_iter();
        let place = |shadow: &Parameter| {
            let zeros = || self.args[shadow.position()].zero_shadow(shadow);
            let value = values.next().flatten().unwrap_or_else(zeros);
            value.array().map_or(Ok(()), |array| self.check_size(shadow, array))?;
            Resident::new(&self.queue, shadow, value)
        };
        shadows.iter().map(place).collect()
    }

    /// A seed or result has as many elements as its argument.
    pub fn check_size(&self, shadow: &Parameter, array: &Array) -> Result<()> {
        let own = &self.args[shadow.position()];
        let (due, given) = (own.array().len(own.parameter.layout()), array.len(shadow.layout()));
        if let Some(width) = shadow.width() {
            return matrix::check_lanes(shadow, array, width, due);
        }
        if due == given {
            return Ok(());
        }
        let name = shadow.name();
        let message = format!("`{name}` has {due} elements, but its derivative was given {given}");
        Err(Failure::wrong_call(message))
    }

    /// Undoes what the kernel wrote.
    pub fn restore(&mut self) -> kerngrad::Result<()> {
        self.args.iter_mut().filter(|it| it.parameter.is_written()).try_for_each(Resident::restore)
    }

    pub fn arguments(&self) -> Arguments {
        let pair = |it: &Resident| (it.parameter.position(), it.argument.clone());
        let all =
            self.args.iter().map(pair).fold(Arguments::new(), |all, (at, it)| all.arg(at, it));
        let all = self.seeds.iter().map(pair).fold(all, |all, (at, it)| all.seed(at, it));
        let all = self.tangents.iter().map(pair).fold(all, |all, (at, it)| all.tangent(at, it));
        let all = self.gradients.iter().map(pair).fold(all, |all, (at, it)| all.gradient(at, it));
        self.results.iter().map(pair).fold(all, |all, (at, it)| all.result(at, it))
    }

    pub fn primal(&self, kernel: &Kernel) -> kerngrad::Result<()> {
        // SAFETY: the user vouches for the kernel and its arguments by asking to run them, and the
        // process holds nothing but their own data.
        unsafe { kernel.launch(&self.queue, &self.range, &self.arguments()) }
    }

    pub fn derivative(&self, derivative: &Derivative) -> kerngrad::Result<()> {
        let (queue, range, arguments) = (&self.queue, &self.range, &self.arguments());
        match &self.matrix {
            // SAFETY: as for the primal.
            Some(matrix) => unsafe { derivative.launch_into(matrix, queue, range, arguments) },
            // SAFETY: as for the primal.
            None => unsafe { derivative.launch(queue, range, arguments) },
        }
    }

    /// Makes room for the derivative's matrix, if it gives one.
    pub fn allocate_matrix(&mut self, derivative: &Derivative) -> Result<()> {
        let allocate = || derivative.matrix(&self.queue, &self.range, &self.arguments());
        self.matrix = derivative.gives_matrix().then(allocate).transpose()?;
        Ok(())
    }

    pub fn record(&self, derivative: &Derivative) -> kerngrad::Result<kerngrad::Tape> {
        // SAFETY: as for the primal.
        unsafe { derivative.record(&self.queue, &self.range, &self.arguments()) }
    }

    /// The tape must be this launch's, whose arguments have not been touched since.
    pub fn reverse(&self, tape: &mut kerngrad::Tape) -> kerngrad::Result<()> {
        // SAFETY: `check`, the one caller, runs its primals on another set of buffers.
        unsafe { tape.reverse(&self.arguments()) }
    }
}
