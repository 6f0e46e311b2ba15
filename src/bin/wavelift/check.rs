//! `wavelift check`: both back ends on one job.

use std::io::Write;

use serde_json::json;
use wavelift::job::{DrawCheck, Drawing, Job, Outcome};
use wavelift::{Cache, FloatMode, Shader};

use crate::flags::Check;
use crate::output::{Failure, Output};
use crate::{Gpu, Loaded, Result, explain_all, report_cache};

pub fn check(flags: &Check, out: &mut Output) -> Result {
    let cache = flags.translation.cache();
    let (job, gpu) = (Loaded::new(&flags.job, &cache)?, Gpu::open(&flags.execution, &flags.profile)?);
    if !flags.translation.json {
        writeln!(out, "comparing the interpreter with Vulkan on {}", gpu.device)?;
        out.flush()?;
    }
    match job {
        Loaded::Dispatch(job) => check_dispatch(&job, gpu, &cache, flags, out),
        Loaded::Draws(job) => check_draws(&job, gpu, &cache, flags, out),
    }
}

fn check_draws(job: &Drawing, gpu: Gpu, cache: &Cache, flags: &Check, out: &mut Output) -> Result {
    let (device, mut checks) = (gpu.device.to_string(), Vec::new());
    let outcome = gpu.run(job.options().float(FloatMode::Strict), &flags.translation, |device, options| {
        let outcome = job.run(device, options)?;
        for draw in 1..=job.draws() {
            checks.push(job.check(draw, device, options, flags.execution.step_limit)?);
        }
        Ok(outcome)
    });
    report_cache(cache);
    let outcome = outcome?;
    explain_all(&outcome, &flags.translation, out)?;
    let problem = match checks.iter().all(DrawCheck::agrees) {
        false => Some("the back ends differ"),
        true => checks.iter().all(|check| check.pixels == 0).then_some("no pixel was compared"),
    };
    if flags.translation.json {
        let reports = Vec::from_iter(outcome.shaders().iter().map(Shader::report));
        out.json(&json!({ "device": device, "agree": problem.is_none(), "draws": checks, "reports": reports }))?;
    } else {
        checks.iter().try_for_each(|check| writeln!(out, "{check}"))?;
    }
    problem.map_or(Ok(()), |problem| Err(problem.into()))
}

fn check_dispatch(job: &Job, gpu: Gpu, cache: &Cache, flags: &Check, out: &mut Output) -> Result {
    let (device, step_limit) = (gpu.device.to_string(), flags.execution.step_limit);
    let interpreted: Result<Outcome> = job.interpret(step_limit).map_err(Into::into);
    // The interpreter's floats are strict, so only strict ones can be expected to agree.
    let on_device =
        gpu.run(job.options().float(FloatMode::Strict), &flags.translation, |device, options| job.run(device, options));
    report_cache(cache);
    let both = interpreted.as_ref().ok().zip(on_device.as_ref().ok());
    let difference = both.and_then(|(interpreted, on_device)| job.compare(interpreted, on_device, step_limit));
    let failures = [&interpreted, &on_device].map(|result| result.as_ref().err().map(|error| Failure::new(&**error)));
    let problem = match &failures {
        [None, None] => difference.as_ref().map(|_| "the back ends differ".into()),
        [Some(own), None] => Some(format!("only the interpreter fails: {}", own.message)),
        [None, Some(own)] => Some(format!("only Vulkan fails: {}", own.message)),
        [Some(first), Some(second)] if first.message == second.message => {
            Some(format!("both fail alike: {}", first.message))
        }
        [Some(first), Some(second)] => {
            Some(format!("the interpreter fails: {}\nVulkan fails: {}", first.message, second.message))
        }
    };
    on_device.iter().try_for_each(|outcome| explain_all(outcome, &flags.translation, out))?;
    if flags.translation.json {
        out.json(&json!({
            "device": device,
            "agree": problem.is_none(),
            "difference": difference,
            "interpreter_error": failures[0],
            "device_error": failures[1],
            "reports": Vec::from_iter(on_device.iter().flat_map(Outcome::shaders).map(Shader::report)),
        }))?;
    } else if let Some(difference) = &difference {
        writeln!(out, "{difference}")?;
    } else if problem.is_none() {
        writeln!(out, "they agree on all of guest memory")?;
    }
    problem.map_or(Ok(()), |problem: String| Err(problem.into()))
}
