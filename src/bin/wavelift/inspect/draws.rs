//! `wavelift trace` and `wavelift graph` for a job that draws.

use std::io::Write;
use std::ops::ControlFlow;

use wavelift::control_flow_graph;
use wavelift::interpreter::Invocation;
use wavelift::job::{Drawing, Subject};
use wavelift::vulkan::Device;

use super::forbid;
use crate::Result;
use crate::flags::{Graph, LOOP_BUDGET, StageName, Trace};
use crate::output::Output;

fn subject(flags: &Trace) -> Result<Subject> {
    forbid(&[("--group", flags.group.is_some()), ("--wave", flags.wave.is_some())], "a job that dispatches")?;
    match (flags.pick.stage, flags.pixel) {
        (
            Some(
                StageName::Compute | StageName::Control | StageName::Evaluation | StageName::Geometry | StageName::Mesh,
            ),
            _,
        ) => Err("`trace` follows a vertex or a pixel".into()),
        (Some(StageName::Vertex), Some(_)) => Err("--pixel is for the pixel stage".into()),
        (Some(StageName::Pixel), None) => Err("--stage pixel needs --pixel X,Y".into()),
        (_, Some(place)) => Ok(Subject::Pixel { place, instance: flags.instance, triangle: flags.triangle }),
        (_, None) => Ok(Subject::Vertex { place: flags.vertex.unwrap_or(0), instance: flags.instance.unwrap_or(0) }),
    }
}

pub fn trace(job: &Drawing, flags: &Trace, out: &mut Output) -> Result {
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

pub fn graph(job: &Drawing, flags: &Graph) -> Result<String> {
    let (draw, name) = (flags.pick.draw.unwrap_or(1), flags.pick.stage.unwrap_or(StageName::Vertex).name());
    let stage = job.stages(draw)?.into_iter().find(|(launch, _)| launch.stage().name() == name);
    let (launch, dispatch) = stage.ok_or_else(|| format!("draw {draw} has no {name} shader"))?;
    Ok(control_flow_graph(launch, &dispatch)?)
}
