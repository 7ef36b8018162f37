//! What the options mean to the library.

use clap::ValueEnum;
use kerngrad::{Bundle, Kernel, Parameter, Queue, Range, Request, Source};

use crate::command::failure::{Failure, Result};
use crate::command::image;
use crate::command::options::*;

const TEMPLATE_HELP: &str = "name a template with its arguments: --kernel 'NAME<float>'";

pub fn spelling(value: &impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

impl SourceOptions {
    pub fn bundle(&self) -> Result<Bundle> {
        Ok(self.source()?.build()?)
    }

    pub fn source(&self) -> Result<Source> {
        let mut source = Source::file_in(self.language()?, &self.file)?;
        if let Some(instance) = self.kernel.as_ref().filter(|name| name.contains('<')) {
            source = source.register(instance);
        }
        for define in &self.defines {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            source = source.define(name, value);
        }
        source = self.include_dirs.iter().fold(source, Source::include_dir);
        let standard = self.std.map(|standard| match standard {
            Standard::Cl12 => kerngrad::Standard::Cl12,
            Standard::Cl20 => kerngrad::Standard::Cl20,
            Standard::Cl30 => kerngrad::Standard::Cl30,
        });
        Ok(standard.into_iter().fold(source, Source::standard))
    }

    /// The kernel that is named, or the only one.
    pub fn kernel(&self) -> Result<Kernel> {
        image::formatted(self.declared_kernel()?, &self.images, &[])
    }

    fn declared_kernel(&self) -> Result<Kernel> {
        let bundle = self.bundle()?;
        let names: Vec<&str> = bundle.kernel_names().collect();
        match (self.kernel.as_deref(), names.as_slice()) {
            (_, []) => {
                let failure = Failure::refusal(format!("`{}` has no kernel", self.file.display()));
                Err(match self.language()? {
                    kerngrad::Language::Cuda => failure.with_help(TEMPLATE_HELP),
                    kerngrad::Language::Sycl => failure.with_help(format!(
                        "a lambda or function object for `parallel_for` is not read; move its body to \
                         a function with SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((nd_range_kernel<N>)), or {TEMPLATE_HELP}"
                    )),
                    _ => failure,
                })
            }
            (Some(name), _) | (None, &[name]) => Ok(bundle.kernel(name)?),
            (None, _) => Err(Failure::wrong_call("the source has several kernels")
                .with_help(format!("choose one with --kernel: {}", names.join(", ")))),
        }
    }

    fn language(&self) -> Result<kerngrad::Language> {
        let named = self.language.map(|language| match language {
            Language::Opencl => kerngrad::Language::OpenCl,
            Language::Cuda => kerngrad::Language::Cuda,
            Language::Sycl => kerngrad::Language::Sycl,
            Language::Spirv => kerngrad::Language::SpirV,
        });
        named.or(kerngrad::Language::of_path(&self.file)).ok_or_else(|| {
            Failure::wrong_call(format!("the language of `{}` is not known", self.file.display()))
                .with_help("give it the ending .cl, .cu, .cpp or .spv, or pass --language")
        })
    }
}

impl Target {
    pub fn target(self) -> kerngrad::Target {
        match self {
            Self::Opencl => kerngrad::Target::OpenCl,
            Self::Cuda => kerngrad::Target::Cuda,
            Self::Sycl => kerngrad::Target::Sycl,
            Self::Spirv => kerngrad::Target::SpirV,
            Self::C => kerngrad::Target::C,
            Self::Ir => kerngrad::Target::Ir,
        }
    }
}

impl DerivativeOptions {
    /// The request in `mode`, which takes the place of the one that was named.
    pub fn request_in(&self, mode: Mode) -> Result<Request> {
        let mode = match mode {
            Mode::Reverse => kerngrad::Mode::Reverse,
            Mode::Forward => kerngrad::Mode::Forward,
            Mode::Split => kerngrad::Mode::Split,
            Mode::Jacobian => kerngrad::Mode::Jacobian,
            Mode::Hvp => kerngrad::Mode::Hvp,
            Mode::Hessian => kerngrad::Mode::Hessian,
            Mode::HessianDiagonal => kerngrad::Mode::HessianDiagonal,
            Mode::Error | Mode::Numerical => {
                let name = spelling(&mode);
                let message = format!("the mode `{name}` has no derivative kernel");
                let help = format!("use `kerngrad run --mode {name}`");
                return Err(Failure::wrong_call(message).with_help(help));
            }
        };
        let mut request = Request::new(mode).accumulate(self.accumulate).keep_primal(self.primal);
        request = self.matrix.apply(request.deterministic(self.deterministic));
        request = self.order.into_iter().fold(request.gradient(self.gradient), Request::order);
        if self.engine == Some(Engine::Enzyme) {
            request = request.engine(kerngrad::Engine::Enzyme);
        }
        if !self.wrt.is_empty() {
            request = request.wrt(&self.wrt);
        }
        if !self.of.is_empty() {
            request = request.of(&self.of);
        }
        Ok(self.disable.iter().fold(request, |request, pass| request.disable(pass)))
    }

    /// The request for source that is written out or explained.
    pub fn request(&self) -> Result<Request> {
        let request = self.request_in(self.mode.unwrap_or(Mode::Reverse))?;
        Ok(if self.local.is_empty() { request } else { request.group_size(&self.local) })
    }
}

impl LaunchOptions {
    /// The kernel, for the formats of the images that it is given.
    pub fn kernel(&self) -> Result<Kernel> {
        let source = &self.derivative.source;
        image::formatted(source.declared_kernel()?, &source.images, &self.args)
    }

    pub fn request_in(&self, mode: Mode) -> Result<Request> {
        let request = self.derivative.request_in(mode)?;
        Ok(self.memory_budget.into_iter().fold(request, Request::memory_budget))
    }

    /// An option that was given, and means something only for a derivative.
    pub fn derivative_option(&self) -> Option<&'static str> {
        let DerivativeOptions { wrt, of, accumulate, deterministic, disable, .. } =
            &self.derivative;
        let given = [
            ("--wrt", !wrt.is_empty()),
            ("--of", !of.is_empty()),
            ("--seed", !self.seeds.is_empty()),
            ("--width", self.derivative.matrix.width.is_some()),
            ("--per-item", self.derivative.matrix.per_item.is_some()),
            ("--tangent", !self.tangents.is_empty()),
            ("--order", self.derivative.order.is_some()),
            ("--gradient", self.derivative.gradient),
            ("--accumulate", *accumulate),
            ("--deterministic", *deterministic),
            ("--engine", self.derivative.engine.is_some()),
            ("--disable", !disable.is_empty()),
            ("--memory-budget", self.memory_budget.is_some()),
        ];
        given.into_iter().find_map(|(option, is_given)| is_given.then_some(option))
    }

    /// Those of `--arg`, and the one that `--shared-bytes` stands for.
    pub fn assignments(&self, kernel: &Kernel) -> Result<Vec<Assignment>> {
        let mut args = self.args.clone();
        if let (Some(bytes), Some(shared)) = (self.shared_bytes, kernel.dynamic_shared()) {
            let count = bytes.div_ceil(shared.layout().size().max(1) as u64).max(1);
            args.push(Assignment { name: shared.name().into(), value: format!("local:{count}") });
        }
        let is_given = |shared: &&Parameter| {
            args.iter().any(|arg| kernel.parameter(&arg.name).is_ok_and(|it| it == *shared))
        };
        if kernel.dynamic_shared().is_some_and(|shared| !is_given(&shared)) {
            let message = format!("`{}` uses dynamic shared memory", kernel.name());
            return Err(Failure::wrong_call(message).with_help("give its size with --shared-bytes"));
        }
        Ok(args)
    }

    pub fn range(&self) -> Range {
        let range = Range::new(&self.global);
        let local = &self.derivative.local;
        if local.is_empty() { range } else { range.local(local) }
    }

    pub fn queue(&self) -> Result<Queue> {
        let needs_cpu = self.sanitize || self.threads.is_some() || self.emit == Some(Target::C);
        let implied = match self.emit {
            _ if needs_cpu => Some("cpu"),
            Some(Target::Opencl | Target::Spirv) => Some("opencl"),
            _ => None,
        };
        let device = self.device.as_deref().or(implied);
        let mut queue = device.map_or_else(Queue::preferred, Queue::open)?;
        let selector = queue.device().selector();
        if needs_cpu && !selector.starts_with("cpu") {
            return Err(Failure::wrong_call(format!("`{selector}` is not the `cpu` device"))
                .with_help(
                    "--threads, --sanitize and --emit c need that one: leave out --device",
                ));
        }
        if let Some(threads) = self.threads {
            queue = Queue::cpu(threads)?;
        }
        if self.sanitize {
            queue = queue.sanitized()?;
        }
        match self.emit.as_ref().map(spelling) {
            _ if self.emit == Some(Target::Spirv) => Ok(queue.with_spirv()?),
            Some(target) if !selector.starts_with(&target) => {
                Err(Failure::wrong_call(format!("`{selector}` cannot run the target `{target}`")))
            }
            _ => Ok(queue),
        }
    }
}
