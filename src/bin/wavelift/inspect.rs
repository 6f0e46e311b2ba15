//! `wavelift trace` and `wavelift graph`.

use std::io::Write;
use std::ops::ControlFlow;

use wavelift::job::{self, Job, TraceStep};

use crate::flags::{Graph, Trace};
use crate::output::Output;
use crate::{Result, write};

pub fn trace(flags: &Trace, out: &mut Output) -> Result {
    let job = Job::load(&flags.job)?;
    check_filters(flags, &job)?;
    // `stopped` is set once nothing more can be shown.
    let (mut was_in_group, mut stopped) = (false, None);
    let result = job.trace(flags.step_limit, |step| {
        let in_group = flags.group.is_none_or(|group| group == step.group());
        let written = if in_group { show(step, flags, out) } else { Ok(()) };
        if written.is_err() || out.is_closed() || was_in_group && !in_group {
            stopped = Some(written);
            return ControlFlow::Break(());
        }
        was_in_group = in_group;
        ControlFlow::Continue(())
    });
    stopped.unwrap_or_else(|| Ok(result.map(drop)?))
}

/// Refuses a filter that nothing can pass.
fn check_filters(flags: &Trace, job: &Job) -> Result {
    let (counts, shape) = (job.groups().counts(job.memory()).map_err(job::Error::from)?, job.guest().shape());
    if flags.group.is_some_and(|group| group.iter().zip(counts).any(|(&id, count)| id >= count)) {
        let [x, y, z] = counts;
        Err(format!("--group: the job has {x} x {y} x {z} workgroups, numbered from 0").into())
    } else if flags.wave.is_some_and(|wave| wave >= shape.waves()) {
        Err(format!("--wave: a workgroup has the waves 0 to {}", shape.waves() - 1).into())
    } else if flags.lane.is_some_and(|lane| lane >= shape.wave) {
        Err(format!("--lane: a wave has the lanes 0 to {}", shape.wave - 1).into())
    } else {
        Ok(())
    }
}

fn show(step: &TraceStep<'_>, flags: &Trace, out: &mut Output) -> Result {
    match flags.lane {
        _ if flags.wave.is_some_and(|wave| wave != step.wave()) => {}
        Some(lane) if step.lanes() >> lane & 1 == 0 => {}
        Some(lane) => writeln!(out, "{}", step.display_lane(lane as usize))?,
        None => writeln!(out, "{step}")?,
    }
    Ok(())
}

pub fn graph(flags: &Graph, out: &mut Output) -> Result {
    let job = Job::load(&flags.job)?;
    let dot = wavelift::control_flow_graph(job.guest(), &job.dispatch())?;
    match &flags.output {
        Some(path) => write(path, dot.as_bytes()),
        None => Ok(out.write_all(dot.as_bytes())?),
    }
}
