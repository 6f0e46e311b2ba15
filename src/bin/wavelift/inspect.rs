//! `wavelift trace` and `wavelift graph`.

mod draws;

use std::io::Write;
use std::ops::ControlFlow;

use wavelift::job::{self, Job, TraceStep};
use wavelift::{Cache, control_flow_graph};

use crate::flags::{Graph, Pick, Trace};
use crate::output::Output;
use crate::{Loaded, Result, dump, write};

pub fn trace(flags: &Trace, out: &mut Output) -> Result {
    match Loaded::new(&flags.job, &Cache::off())? {
        Loaded::Dispatch(job) => trace_dispatch(&job, flags, out),
        Loaded::Draws(job) => draws::trace(&job, flags, out),
    }
}

fn trace_dispatch(job: &Job, flags: &Trace, out: &mut Output) -> Result {
    forbid_draw(&flags.pick)?;
    let given = [
        ("--vertex", flags.vertex.is_some()),
        ("--pixel", flags.pixel.is_some()),
        ("--instance", flags.instance.is_some()),
        ("--triangle", flags.triangle.is_some()),
    ];
    forbid(&given, "a job that draws")?;
    check_filters(flags, job)?;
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

/// Refuses the first of these flags that is given.
fn forbid(flags: &[(&str, bool)], purpose: &str) -> Result {
    flags.iter().find(|flag| flag.1).map_or(Ok(()), |(name, _)| Err(format!("{name} is for {purpose}").into()))
}

fn forbid_draw(pick: &Pick) -> Result {
    forbid(&[("--draw", pick.draw.is_some()), ("--stage", pick.stage.is_some())], "a job that draws")
}

pub fn graph(flags: &Graph, out: &mut Output) -> Result {
    let dot = match flags.dump.isa {
        Some(_) => {
            forbid(&[("--draw", flags.pick.draw.is_some())], "a job that draws")?;
            dump::Bare::new(&flags.job, &flags.dump, flags.pick.stage)?.graph()?
        }
        None => match Loaded::new(&flags.job, &Cache::off())? {
            Loaded::Dispatch(job) => {
                forbid_draw(&flags.pick)?;
                control_flow_graph(job.guest(), &job.dispatch())?
            }
            Loaded::Draws(job) => draws::graph(&job, flags)?,
        },
    };
    match &flags.output {
        Some(path) => write(path, dot.as_bytes()),
        None => Ok(out.write_all(dot.as_bytes())?),
    }
}
