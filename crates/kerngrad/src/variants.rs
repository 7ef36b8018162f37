//! The forms of one derivative: for any launch, and for what a particular launch is known to be.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use kerngrad_diff as diff;
use kerngrad_plan::Plan;
use kerngrad_runtime::{Api, Geometry};

use crate::aliasing::Aliasing;
use crate::launch::Launch;
use crate::matrix::Shape;
use crate::programs::Programs;
use crate::tuning::Switched;
use crate::{Kernel, Queue, Result, Target, cache};

/// Passes that trade memory traffic for shuffles, which only a GPU does quickly.
const GPU_PASSES: [&str; 2] = ["rotate", "transpose"];

/// Passes that end in collectives for each lane, whose build takes PoCL a time that grows
/// exponentially with their number.
const GPU_PASSES_WITH_LANES: [&str; 2] = ["coarsen", "strips"];

/// It has lanes read a tile down its columns, where the `cpu` device would rather sum across a vector.
const EXCHANGE: &str = "exchange";

/// Set, it keeps those passes on every device, so that they can be tested without a GPU.
const ALL_PASSES: &str = "KERNGRAD_ALL_PASSES";

pub(crate) struct Variant {
    kernel: Kernel,
    pub request: diff::Request,
    pub aliasing: Aliasing,
    pub plan: Plan,
    pub notes: Vec<diff::Note>,
    pub programs: Programs,
    fingerprint: OnceLock<u64>,
}

impl Variant {
    fn new(kernel: &Kernel, request: diff::Request, aliasing: Aliasing) -> Result<Arc<Self>> {
        let differentiate =
            if request.is_foreign { crate::engine::differentiate } else { cache::differentiate };
        let diff::Derivative { kernels, plan, mut notes } =
            differentiate(kernel.function(), &request)
                .map_err(|diagnostic| kernel.files().refusal(diagnostic))?;
        notes.sort();
        notes.dedup();
        let (programs, fingerprint) = (Programs::new(kernels), OnceLock::new());
        Ok(Arc::new(Self {
            kernel: kernel.clone(),
            request,
            aliasing,
            plan,
            notes,
            programs,
            fingerprint,
        }))
    }

    /// Equal for variants with equal source and plans. Their IR may still differ.
    pub fn fingerprint(&self) -> u64 {
        *self.fingerprint.get_or_init(|| {
            let text = |target: Target| target.emit(&self.programs.kernels).ok();
            let sources =
                [Target::OpenCl, Target::Cuda].map(|it| text(it).or_else(|| text(Target::Ir)));
            digest((sources, self.plan.to_json()))
        })
    }
}

/// The same in every process of one build.
pub(crate) fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Suits a request to a kind of device and a size of group.
pub(crate) fn fit_to_launch(request: &mut diff::Request, queue: &Queue, geometry: &Geometry) {
    static KEEPS_GPU_PASSES: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os(ALL_PASSES).is_some());
    // A group that no device allows is left for the runtime to explain.
    let fits = geometry.local().iter().product::<u64>() <= queue.0.info().max_group_size;
    request.group_size = fits.then(|| geometry.local().map(|extent| extent as u32));
    if !queue.is_gpu() && !*KEEPS_GPU_PASSES {
        fit_to_cpu(request, queue.0.info().api == Api::Cpu);
    }
}

/// `is_for_lanes` means kerngrad's own vector code, and not a driver's.
pub(crate) fn fit_to_cpu(request: &mut diff::Request, is_for_lanes: bool) {
    request.is_for_lanes = is_for_lanes;
    request.disabled.extend(GPU_PASSES.map(String::from));
    request.disabled.extend(is_for_lanes.then(|| EXCHANGE.into()));
    if request.width > Some(1) {
        request.disabled.extend(GPU_PASSES_WITH_LANES.map(String::from));
    }
}

pub(crate) struct Variants {
    /// The one that was asked for, whose buffers are distinct.
    pub asked: Arc<Variant>,
    launched: Mutex<Vec<Arc<Variant>>>,
}

impl Variants {
    pub fn new(kernel: &Kernel, request: diff::Request) -> Result<Self> {
        let asked = Variant::new(kernel, request, Aliasing::default())?;
        Ok(Self { launched: Mutex::new(vec![asked.clone()]), asked })
    }

    /// The one for this twin of the kernel, kind of device, size of group and sharing of buffers, made at first need.
    pub fn for_launch(&self, launch: &Launch<'_>, switched: &Switched) -> Result<Arc<Variant>> {
        let Launch { kernel, queue, geometry, .. } = launch;
        let (mut request, aliasing) = self.under_first_names(launch);
        if let Some(shape) = Shape::of(launch, &request)? {
            shape.fit(launch, &mut request);
        }
        fit_to_launch(&mut request, queue, geometry);
        request.disabled = &request.disabled ^ switched;
        let mut launched = self.launched.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) =
            launched.iter().find(|it| it.kernel.is(kernel) && it.request == request)
        {
            return Ok(known.clone());
        }
        let variant = Variant::new(kernel, request, aliasing)?;
        launched.push(variant.clone());
        Ok(variant)
    }

    /// The matrix that the launch gives, if the request is for one.
    pub fn shape(&self, launch: &Launch<'_>) -> Result<Option<Shape>> {
        Shape::of(launch, &self.under_first_names(launch).0)
    }

    fn under_first_names(&self, launch: &Launch<'_>) -> (diff::Request, Aliasing) {
        let aliasing = Aliasing::of(&launch.args, launch.kernel.parameters(), &self.asked.request);
        (aliasing.apply(&self.asked.request), aliasing)
    }
}
