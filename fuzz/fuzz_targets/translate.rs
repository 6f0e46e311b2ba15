//! Translates any code, under any launch state, options and host. The result must be a module or a refusal.
//!
//! With `SPIRV_VAL` set to that program, it checks each module. That is slow, so it is for replaying a corpus.
#![no_main]

use std::env;
use std::process::Command;

use wavelift::{Shader, translate};
use wavelift_fuzz::shader::Input;
use wavelift_fuzz::{check_error, scratch_file, to_bytes};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(input) = Input::new(bytes) else { return };
    let shader = match translate(&*input.guest, &input.dispatch(), &input.host, &input.options) {
        Ok(shader) => shader,
        Err(error) => return check_error(&error),
    };
    assert!(shader.plan().evaluate(&input.dispatch()).is_ok());
    assert_eq!(Shader::from_bytes(&shader.to_bytes()).as_ref(), Ok(&shader));
    if let Some(validator) = env::var_os("SPIRV_VAL") {
        let target =
            ["vulkan1.1", "vulkan1.1spv1.4", "vulkan1.2", "vulkan1.3"][usize::from(input.host.spirv_minor - 3)];
        let module = scratch_file("module.spv", &to_bytes(shader.spirv()));
        assert!(Command::new(validator).args(["--target-env", target]).arg(module).status().unwrap().success());
    }
});
