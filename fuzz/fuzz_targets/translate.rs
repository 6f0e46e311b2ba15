//! Translates any code, under any launch state, options and host. The result must be a module or a refusal.
//!
//! With `SPIRV_VAL` set to that program, it checks each module. That is slow, so it is for replaying a corpus.
#![no_main]

use std::env;
use std::process::Command;

use wavelift::{Cache, Schedule, Shader, translate};
use wavelift_fuzz::groups::Draw;
use wavelift_fuzz::shader::Input;
use wavelift_fuzz::{check_error, scratch_file, to_bytes};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(input) = Input::new(bytes) else { return };
    match translate(&*input.guest, &input.dispatch(), &input.host, &input.options) {
        Ok(shader) => check_shader(&input, &shader),
        Err(error) => check_error(&error),
    }
    input.draw.iter().for_each(|draw| check_draw(&input, draw));
});

fn check_draw(input: &Input, draw: &Draw) {
    let stages = Vec::from_iter(draw.stages.iter().map(|guest| (&**guest, input.dispatch())));
    let modules = match Cache::off().translate_draw(&stages, &input.host, &draw.options) {
        Ok(modules) => modules,
        Err(refusal) => return check_error(&refusal.error),
    };
    modules.iter().for_each(|module| check_shader(input, &module.shader));
    let interfaces = Vec::from_iter(modules.iter().map(|module| module.shader.interface()));
    match Schedule::new(&interfaces, &draw.call, input.dispatch().memory, &input.host, draw.budget) {
        Ok(schedule) => {
            assert!(schedule.scratch_bytes() <= draw.budget);
            for batch in (0..schedule.batches()).take(1).chain(schedule.batches().checked_sub(1)) {
                _ = (schedule.prepare(batch), schedule.draw(batch));
            }
        }
        Err(error) => check_error(&error),
    }
}

fn check_shader(input: &Input, shader: &Shader) {
    assert!(shader.plan().evaluate(&input.dispatch()).is_ok());
    assert_eq!(Shader::from_bytes(&shader.to_bytes()).as_ref(), Ok(shader));
    if let Some(validator) = env::var_os("SPIRV_VAL") {
        let target =
            ["vulkan1.1", "vulkan1.1spv1.4", "vulkan1.2", "vulkan1.3"][usize::from(input.host.spirv_minor - 3)];
        let module = scratch_file("module.spv", &to_bytes(shader.spirv()));
        assert!(Command::new(validator).args(["--target-env", target]).arg(module).status().unwrap().success());
    }
}
