//! The one Vulkan device that all tests of a process share, under the validation layer.

use std::env;
use std::process::Command;
use std::sync::{LazyLock, Mutex};

use wavelift::Options;
use wavelift::job::{self, Job, Outcome};
use wavelift::vulkan::{Device, Error};

use super::amd;
use super::tools::{Need, announce, skip, test_name};

/// Set in a test that was started again for one subgroup size.
const SUBGROUP_SIZE: &str = "WAVELIFT_TEST_SUBGROUP_SIZE";

static MESSAGES: Mutex<Vec<String>> = Mutex::new(Vec::new());

static DEVICE: LazyLock<Result<Device, Error>> =
    LazyLock::new(|| open().inspect(|device| announce(&format!("{}: Vulkan on {device}", test_name()))));

fn open() -> Result<Device, Error> {
    let listener = |message: &str| MESSAGES.lock().unwrap().push(format!("during {}: {message}", test_name()));
    if amd::is_chosen() { Device::builder() } else { Device::builder().validation(listener) }.open()
}

/// A device whose queue no other test uses, after `require!(Vulkan)`.
pub fn own_device() -> Device {
    open().unwrap()
}

pub(super) fn lack() -> Option<String> {
    match &*DEVICE {
        Ok(_) => None,
        Err(error @ (Error::NoDevice(_) | Error::NoValidationLayer)) => Some(error.to_string()),
        Err(error) => panic!("{error}"),
    }
}

/// The device, after `require!(Vulkan)`.
pub fn device() -> Device {
    let device = DEVICE.clone().expect("is `require!(Vulkan)` missing?");
    println!("Vulkan on {device}");
    device
}

/// Runs a job on the device or, where that is RADV's which only compiles, through ACO.
pub fn run_job(job: &Job, device: &Device, options: &Options) -> Result<Outcome, job::Error> {
    if !amd::is_chosen() {
        return job.run(device, options);
    }
    let mut profile = device.profile().clone();
    profile.subgroup_size = env::var("WAVELIFT_AMD_SUBGROUP").map_or(32, |size| size.parse().unwrap());
    amd::run(job, &profile, options).map_err(|error| *error.downcast().unwrap_or_else(|error| panic!("{error}")))
}

/// Asserts that the validation layer has said nothing since it was last asked.
#[track_caller]
pub fn assert_validation_is_clean() {
    let messages = std::mem::take(&mut *MESSAGES.lock().unwrap());
    assert!(messages.is_empty(), "{}", messages.join("\n"));
}

/// Runs `test` with subgroups of each size: 4, 8 or 16. This must be all that the calling test does.
///
/// Lavapipe takes its size from the environment, so the test starts itself again for each.
pub fn at_subgroup_sizes(sizes: &[u32], test: impl FnOnce()) {
    if !Need::Vulkan.is_met() || amd::is_chosen() {
        return test();
    } else if let Ok(size) = env::var(SUBGROUP_SIZE) {
        assert_eq!(device().profile().subgroup_size.to_string(), size);
        return test();
    } else if !device().to_string().starts_with("llvmpipe") {
        skip("only lavapipe can change its subgroup size");
        return test();
    }
    for size in sizes {
        let output = Command::new(env::current_exe().unwrap())
            .args(["--exact", &test_name()])
            .env(SUBGROUP_SIZE, size.to_string())
            .env("LP_NATIVE_VECTOR_WIDTH", (32 * size).to_string())
            // Optimising takes lavapipe several times as long as all else in these tests.
            .env("GALLIVM_PERF", "nopt")
            // It would mix cached code of the two kinds, whose calling conventions differ.
            .env("MESA_SHADER_CACHE_DISABLE", "true")
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&output.stdout);
        announce(String::from_utf8_lossy(&output.stderr).trim_end());
        assert!(output.status.success() && said.contains(" 1 passed"), "with subgroups of {size}:\n{said}");
    }
}
