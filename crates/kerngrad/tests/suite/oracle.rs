//! A case's own source in double precision, straight on a driver: no compiler of ours touches it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex};

use kerngrad_runtime::{Api, Arg, Device, Geometry, Program};

use crate::case::{Case, Value};
use crate::common::dot;
use crate::devices::is_simulator;

const STEP: f64 = 1e-7;

static DEVICE: LazyLock<Device> = LazyLock::new(|| {
    let able =
        kerngrad_runtime::devices().into_iter().filter(|it| it.api == Api::OpenCl && it.double);
    let best = able.min_by_key(|it| (is_simulator(&it.platform), it.class));
    let best = best.expect("the oracle needs an OpenCL device with double precision");
    Device::open(Some(&best.selector())).unwrap()
});

/// What the oracle says of one case.
pub struct Truth {
    pub outputs: Vec<f64>,
    pub tangent: Vec<f64>,
    pub pushed: Vec<f64>,
    pub cotangent: Vec<f64>,
    /// Elements of the gradient: all of them, or a sample if there are thousands.
    pub pulled: Vec<(usize, f64)>,
}

impl Truth {
    /// Computed once for all devices.
    pub fn of(case: &Case) -> Arc<Self> {
        type Known = HashMap<(PathBuf, usize), Arc<Truth>>;
        static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
        let key = (case.path.clone(), case.scale);
        let known = KNOWN.lock().unwrap().get(&key).cloned();
        let truth = known.unwrap_or_else(|| Arc::new(Self::compute(case)));
        KNOWN.lock().unwrap().insert(key, truth.clone());
        truth
    }

    fn compute(case: &Case) -> Self {
        let (oracle, point) = (Oracle::new(case), case.joined("wrt"));
        let outputs = oracle.outputs(&point);
        let mut rng = fastrand::Rng::with_seed(11);
        let [tangent, cotangent] = [point.len(), outputs.len()]
            .map(|count| Vec::from_iter((0..count).map(|_| f64::from(2.0 * rng.f32() - 1.0))));
        let mut elements = Vec::from_iter(0..point.len());
        if point.len() > 1000 {
            // Shared inputs, where races show, are short and so lie at the ends.
            let ends = (0..5).chain(point.len() - 5..point.len());
            elements = ends.chain((0..4).map(|_| rng.usize(..point.len()))).collect();
        }
        let pull = |element| {
            let mut unit = vec![0.0; point.len()];
            unit[element] = 1.0;
            (element, dot(&cotangent, &oracle.slopes(&unit)))
        };
        let pulled = elements.into_iter().map(pull).collect();
        let pushed = oracle.slopes(&tangent);
        assert!(pushed.iter().any(|&slope| slope != 0.0), "{:?} has no derivative", case.path);
        Self { outputs, tangent, pushed, cotangent, pulled }
    }
}

/// The case as a function from its joined `wrt` values to its joined `of` values.
pub struct Oracle<'a> {
    case: &'a Case,
    program: Program,
}

impl<'a> Oracle<'a> {
    pub fn new(case: &'a Case) -> Self {
        let header = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#define ORACLE\n";
        let source = header.to_owned() + &widened(&case.text);
        // SAFETY: the tests' kernels are written to stay in bounds.
        let program = unsafe { DEVICE.build(&source.into(), &["-w"]) };
        Self { case, program: program.unwrap_or_else(|error| panic!("{:?}: {error}", case.path)) }
    }

    pub fn outputs(&self, inputs: &[f64]) -> Vec<f64> {
        let mut args = Vec::from_iter(self.case.args.iter().map(|(_, value)| argument(value)));
        for (position, value) in self.case.split("wrt", inputs) {
            args[position] = argument(&value);
        }
        let [global, local] = ["grid", "group"]
            .map(|name| Vec::from_iter(self.case.sizes(name).into_iter().map(|size| size as u64)));
        // A twin works out partial groups for itself.
        let is_whole = Geometry::new(&global, &local).is_ok();
        let local = if is_whole { local } else { vec![1; global.len()] };
        self.program.launch("k", &args, &Geometry::new(&global, &local).unwrap()).unwrap();
        let read = |position: usize| {
            let mut values = vec![0.0; self.case.args[position].1.floats().len()];
            let buffer = args[position].as_buffer().unwrap();
            buffer.read(0, bytemuck::cast_slice_mut(&mut values)).unwrap();
            values
        };
        self.case.positions("of").into_iter().flat_map(read).collect()
    }

    /// The slope of every output along a direction, by central differences.
    fn slopes(&self, direction: &[f64]) -> Vec<f64> {
        let point = self.case.joined("wrt");
        let [up, down] = [STEP, -STEP].map(|step| {
            self.outputs(&Vec::from_iter(point.iter().zip(direction).map(|(x, v)| x + step * v)))
        });
        up.iter().zip(down).map(|(up, down)| (up - down) / (2.0 * STEP)).collect()
    }
}

fn argument(value: &Value) -> Arg {
    let upload = |bytes: &[u8]| Arg::Buffer(DEVICE.upload(bytes).unwrap());
    match value {
        Value::Floats(values) => upload(bytemuck::cast_slice(values)),
        Value::Integers(values) => upload(bytemuck::cast_slice(values)),
        &Value::Float(value) => value.into(),
        &Value::Integer(value) => value.into(),
        &Value::Local(count) => Arg::Local(8 * count as u64),
    }
}

/// The text with `double` for `float`, in types and literals, and exact built-ins for fast ones.
fn widened(text: &str) -> String {
    let is_separator = |c: char| !c.is_alphanumeric() && c != '_';
    let widen = |piece: &str| {
        let (word, separator) = piece.split_at(piece.trim_end_matches(is_separator).len());
        let is_literal = word.starts_with(|c: char| c.is_ascii_digit()) && !word.starts_with("0x");
        let word = if is_literal { word.trim_end_matches('f') } else { word };
        let word = word.trim_start_matches("native_").trim_start_matches("fast_");
        word.replace("float", "double") + separator
    };
    text.split_inclusive(is_separator).map(widen).collect()
}
