//! `wavelift trace` and `wavelift graph`.

use std::io::Write;
use std::ops::ControlFlow;

use wavelift::interpreter::Invocation;
use wavelift::job::{self, Drawing, Job, Subject, TraceStep};
use wavelift::vulkan::Device;
use wavelift::{Cache, control_flow_graph};

use crate::flags::{Graph, LOOP_BUDGET, Pick, StageName, Trace};
use crate::output::Output;
use crate::{Loaded, Result, write};

pub fn trace(flags: &Trace, out: &mut Output) -> Result {
    match Loaded::new(&flags.job, &Cache::off())? {
        Loaded::Dispatch(job) => trace_dispatch(&job, flags, out),
        Loaded::Draws(job) => trace_draw(&job, flags, out),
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

fn subject(flags: &Trace) -> Result<Subject> {
    forbid(&[("--group", flags.group.is_some()), ("--wave", flags.wave.is_some())], "a job that dispatches")?;
    match (flags.pick.stage, flags.pixel) {
        (Some(StageName::Vertex), Some(_)) => Err("--pixel is for the pixel stage".into()),
        (Some(StageName::Pixel), None) => Err("--stage pixel needs --pixel X,Y".into()),
        (_, Some(place)) => Ok(Subject::Pixel { place, instance: flags.instance, triangle: flags.triangle }),
        (_, None) => Ok(Subject::Vertex { place: flags.vertex.unwrap_or(0), instance: flags.instance.unwrap_or(0) }),
    }
}

fn trace_draw(job: &Drawing, flags: &Trace, out: &mut Output) -> Result {
    let (draw, subject) = (flags.pick.draw.unwrap_or(1), subject(flags)?);
    let memory = job.memory_before(draw, || Device::builder().open(), &job.options().loop_budget(Some(LOOP_BUDGET)))?;
    let wave = job.wave(draw, subject, memory, flags.step_limit)?;
    let (lane, lanes) = (flags.lane.map_or(wave.lane(), |lane| lane as usize), wave.lanes().lanes.len());
    if lane >= lanes {
        return Err(format!("--lane: this wave has the lanes 0 to {}", lanes - 1).into());
    }
    let triangle = wave.triangle().map(|number| format!(", triangle {number}")).unwrap_or_default();
    writeln!(out, "draw {draw}, instance {}{triangle}: lane {lane} of {lanes}", wave.instance())?;
    let mut stopped = None;
    let result = wave.trace(|step| {
        let written = writeln!(out, "{}", step.display_lane(lane));
        if written.is_ok() && !out.is_closed() {
            return ControlFlow::Continue(());
        }
        stopped = Some(written);
        ControlFlow::Break(())
    });
    match stopped {
        Some(written) => Ok(written?),
        None => show_outputs(&result?.lanes[lane], out),
    }
}

fn show_outputs(lane: &Invocation, out: &mut Output) -> Result {
    writeln!(out, "{}", if lane.is_discarded { "discarded, with these outputs" } else { "outputs" })?;
    for (slot, &word) in &lane.outputs {
        writeln!(out, "    {slot:?} = {word:08x}  {:?}", f32::from_bits(word))?;
    }
    Ok(())
}

pub fn graph(flags: &Graph, out: &mut Output) -> Result {
    let dot = match Loaded::new(&flags.job, &Cache::off())? {
        Loaded::Dispatch(job) => {
            forbid_draw(&flags.pick)?;
            control_flow_graph(job.guest(), &job.dispatch())?
        }
        Loaded::Draws(job) => {
            let (draw, name) = (flags.pick.draw.unwrap_or(1), flags.pick.stage.unwrap_or(StageName::Vertex).name());
            let stage = job.stages(draw)?.into_iter().find(|(launch, _)| launch.stage().name() == name);
            let (launch, dispatch) = stage.ok_or_else(|| format!("draw {draw} has no {name} shader"))?;
            control_flow_graph(launch, &dispatch)?
        }
    };
    match &flags.output {
        Some(path) => write(path, dot.as_bytes()),
        None => Ok(out.write_all(dot.as_bytes())?),
    }
}
