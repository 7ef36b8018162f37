//! The devices that tests run on.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::{LazyLock, Mutex};

use kerngrad::{Device, Queue};

const CHOICE: &str = "KERNGRAD_TEST_DEVICES";
const FINDS_RACES: &str = "OCLGRIND_DATA_RACES";

static QUEUES: LazyLock<Vec<Queue>> = LazyLock::new(|| {
    let selectors: Vec<String> = match std::env::var(CHOICE) {
        Ok(list) => list.split(',').map(str::to_owned).collect(),
        Err(_) => {
            Device::all().iter().filter(|it| !is_built_in(it)).map(Device::selector).collect()
        }
    };
    assert!(!selectors.is_empty(), "the tests need an OpenCL or CUDA device");
    selectors.iter().map(|selector| Queue::open(selector).unwrap()).collect()
});

pub fn is_built_in(device: &Device) -> bool {
    device.selector().starts_with("cpu")
}

pub fn is_simulator(platform: &str) -> bool {
    platform.contains("Oclgrind")
}

/// One device, for tests of what does not depend on it.
pub fn any() -> &'static Queue {
    QUEUES.iter().min_by_key(|queue| is_simulator(queue.device().platform())).unwrap()
}

/// The one that builds soonest, for tests of tiny launches that build many kernels.
/// Oclgrind crashes if two threads build programs in one context, so there each has its own. A GPU's
/// driver would run out of those.
pub fn quickest() -> &'static Queue {
    thread_local! {
        static OWN: &'static Queue = {
            let queue = QUEUES.iter().max_by_key(|it| is_simulator(it.device().platform())).unwrap();
            let device = queue.device();
            let own = || &*Box::leak(Box::new(Queue::open(&device.selector()).unwrap()));
            if is_simulator(device.platform()) { own() } else { queue }
        };
    }
    OWN.with(|queue| *queue)
}

/// Runs `test` on every device. Oclgrind prints what it finds and carries on, so there the calling
/// test runs again in a process whose output is read.
pub fn on_each(test: impl Fn(&Queue)) {
    let is_child = std::env::var_os("KERNGRAD_TEST_CHILD").is_some();
    let (simulators, others): (Vec<_>, Vec<_>) =
        QUEUES.iter().partition(|queue| is_simulator(queue.device().platform()) && !is_child);
    for queue in others {
        println!("on {}", queue.device());
        test(queue);
    }
    simulators.into_iter().for_each(|queue| rerun_watched(&queue.device()));
}

/// As [`on_each`], and on the `cpu` device too. Other tests run there only if it is named.
pub fn on_each_and_cpu(test: impl Fn(&Queue)) {
    if std::env::var_os(CHOICE).is_none() {
        test(&Queue::open("cpu").unwrap());
    }
    on_each(test);
}

/// The child runs the whole test, so one serves however often the test asks.
fn rerun_watched(simulator: &Device) {
    static RERUN: Mutex<BTreeSet<[String; 2]>> = Mutex::new(BTreeSet::new());
    let test = std::thread::current().name().unwrap().to_owned();
    if !RERUN.lock().unwrap().insert([test.clone(), simulator.selector()]) {
        return;
    }
    let output = Command::new(std::env::current_exe().unwrap())
        .args([&test, "--exact", "--nocapture"])
        .envs([(FINDS_RACES, "1"), ("KERNGRAD_TEST_CHILD", "1"), (CHOICE, &simulator.selector())])
        .env("KERNGRAD_ALL_PASSES", "1")
        .output()
        .unwrap();
    let [out, log] =
        [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
    log.lines().filter_map(|line| line.strip_prefix("skipped: ")).for_each(crate::skip);
    // Every report of a race, a divergence or a bad access names its kernel on a line like this.
    let complaints = log.lines().any(|line| line.starts_with("\tKernel:"));
    let excerpt = Vec::from_iter(log.lines().take(400)).join("\n");
    assert!(out.contains(" 1 passed") && !complaints, "on Oclgrind:\n{out}\n{excerpt}");
}
