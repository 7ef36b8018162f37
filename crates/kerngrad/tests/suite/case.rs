//! The files in `tests/kernels`, whose README gives their format.

use std::path::{Path, PathBuf};

use kerngrad::{Argument, Arguments, Buffer, Kernel, Queue, Range, Request, Source, Standard};

/// The folders whose files are OpenCL C that an OpenCL 1.2 driver can judge.
pub const PLAIN_FOLDERS: [&str; 3] = ["basic", "control", "cooperative"];

/// Floats are values of single precision.
#[derive(Clone, Debug)]
pub enum Value {
    Floats(Vec<f64>),
    Float(f64),
    Integers(Vec<i32>),
    Integer(i32),
    Local(usize),
}

impl Value {
    pub fn floats(&self) -> &[f64] {
        match self {
            Self::Floats(values) => values,
            Self::Float(value) => std::slice::from_ref(value),
            _ => &[],
        }
    }

    /// The same kind of value, holding these.
    pub fn with_floats(&self, values: &[f64]) -> Self {
        match self {
            Self::Float(_) => Self::Float(values[0]),
            _ => Self::Floats(values.into()),
        }
    }

    /// The value on a device, and its buffer if it is one of floats.
    pub fn place(&self, queue: &Queue) -> (Argument, Option<Buffer<f32>>) {
        let mut floats = None;
        let argument = match self {
            Self::Floats(values) => {
                let values = Vec::from_iter(values.iter().map(|&value| value as f32));
                Argument::from(&*floats.insert(queue.upload(&values).unwrap()))
            }
            Self::Integers(values) => Argument::from(&queue.upload(values).unwrap()),
            &Self::Float(value) => (value as f32).into(),
            &Self::Integer(value) => value.into(),
            &Self::Local(count) => Argument::local(count),
        };
        (argument, floats)
    }
}

pub struct Case {
    pub path: PathBuf,
    pub text: String,
    /// The value of `N`.
    pub scale: usize,
    pub args: Vec<(String, Value)>,
}

pub fn folder() -> PathBuf {
    let built_in = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kernels");
    if built_in.is_dir() { built_in } else { "crates/kerngrad/tests/kernels".into() }
}

/// The plain cases of these names, unless `KERNGRAD_TEST_KERNELS` names others, or `all`.
pub fn chosen(usual: &str) -> Vec<Case> {
    let names = std::env::var("KERNGRAD_TEST_KERNELS").unwrap_or(usual.into());
    let entries = PLAIN_FOLDERS.iter().flat_map(|name| folder().join(name).read_dir().unwrap());
    let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    paths.retain(|path| names.split(',').any(|it| it == "all" || path.file_stem().unwrap() == it));
    assert!(names != usual || paths.len() == usual.split(',').count(), "one is missing: {usual}");
    paths.sort();
    paths.iter().map(|path| Case::read(path, 1)).collect()
}

impl Case {
    pub fn read(path: &Path, scale: usize) -> Self {
        let text = std::fs::read_to_string(path).unwrap();
        let mut case = Self { path: path.into(), text, scale, args: Vec::new() };
        let rng = &mut fastrand::Rng::with_seed(7);
        let pairs =
            case.text.lines().filter_map(|line| line.strip_prefix("// ")?.split_once(" = "));
        let args = pairs.filter(|(name, _)| !name.contains(' '));
        case.args = args.map(|(name, text)| (name.into(), case.value(text, rng))).collect();
        case
    }

    pub fn option(&self, name: &str) -> Option<&str> {
        self.text.lines().find_map(|line| line.strip_prefix(&format!("// {name}: ")))
    }

    pub fn source(&self) -> Source {
        let source = Source::file(&self.path).unwrap();
        let source = self.option("kernel").into_iter().fold(source, Source::register);
        match self.option("std") {
            Some("CL2.0") => source.standard(Standard::Cl20),
            Some(_) => source.standard(Standard::Cl30),
            None => source,
        }
    }

    /// `source` is the case's kernel in any language.
    pub fn kernel(&self, source: &Source) -> kerngrad::Result<Kernel> {
        source.build()?.kernel(self.option("kernel").unwrap_or("k"))
    }

    pub fn range(&self) -> Range {
        Range::new(self.sizes("grid")).local(self.sizes("group"))
    }

    pub fn arguments(&self, queue: &Queue) -> Arguments {
        let values = self.args.iter().enumerate();
        values.fold(Arguments::new(), |all, (at, (_, value))| all.arg(at, value.place(queue).0))
    }

    /// The request with the case's inputs, outputs and budget.
    pub fn complete(&self, request: Request) -> Request {
        let request = request.wrt(self.positions("wrt")).of(self.positions("of"));
        self.budget().into_iter().fold(request, Request::memory_budget)
    }

    pub fn budget(&self) -> Option<u64> {
        self.option("budget").map(|bytes| bytes.parse().unwrap())
    }

    pub fn tolerance(&self) -> f64 {
        let stated = self.option("tolerance").map_or(2e-4, |text| text.parse().unwrap());
        // Long sums in single precision lose a digit.
        if self.scale > 1 { f64::max(stated, 2e-3) } else { stated }
    }

    pub fn sizes(&self, name: &str) -> Vec<usize> {
        self.option(name).unwrap().split(' ').map(|size| self.number(size) as usize).collect()
    }

    /// The positions of the arguments that `wrt` or `of` names.
    pub fn positions(&self, list: &str) -> Vec<usize> {
        let position = |name| self.args.iter().position(|(other, _)| other == name).unwrap();
        self.option(list).unwrap().split(' ').map(position).collect()
    }

    /// The initial floats of the arguments in a list, joined.
    pub fn joined(&self, list: &str) -> Vec<f64> {
        self.positions(list).iter().flat_map(|&at| self.args[at].1.floats()).copied().collect()
    }

    /// A value for each argument in a list, cut from `joined`.
    pub fn split(&self, list: &str, mut joined: &[f64]) -> Vec<(usize, Value)> {
        let cut = |at: usize| {
            let own = &self.args[at].1;
            (at, own.with_floats(joined.split_off(..own.floats().len()).unwrap()))
        };
        self.positions(list).into_iter().map(cut).collect()
    }

    fn number(&self, product: &str) -> f64 {
        let factor = |text: &str| match text.trim() {
            "N" => self.scale as f64,
            text => text.parse().unwrap_or_else(|_| panic!("{:?}: bad `{text}`", self.path)),
        };
        product.split('*').map(factor).product()
    }

    fn value(&self, text: &str, rng: &mut fastrand::Rng) -> Value {
        let single = |value: f64| f64::from(value as f32);
        let Some((function, list)) = text.split_once('(') else {
            return match self.number(text) {
                value if text.contains(['.', 'e']) => Value::Float(single(value)),
                value => Value::Integer(value as i32),
            };
        };
        let list = list.trim_matches(['[', ']', ')']).split(',');
        let numbers = Vec::from_iter(list.map(|text| self.number(text)));
        let count = |shape: &[f64]| 0..shape.iter().product::<f64>() as usize;
        match (function, numbers.as_slice()) {
            ("zeros", shape) => Value::Floats(vec![0.0; count(shape).end]),
            ("np.float32", values) => Value::Floats(values.iter().copied().map(single).collect()),
            ("local", shape) => Value::Local(count(shape).end),
            ("uniform", [low, high, shape @ ..]) => Value::Floats(
                count(shape).map(|_| single(low + (high - low) * rng.f64())).collect(),
            ),
            ("integers", &[low, high, length]) => Value::Integers(
                count(&[length]).map(|_| rng.i32(low as i32..high as i32)).collect(),
            ),
            _ => panic!("{:?}: bad `{text}`", self.path),
        }
    }
}
