//! Translates a pixel shader along with what gives it its [supplies](crate::model::stage::link).

use super::relay::Relay;
use super::{Cache, DrawShader};
use crate::guest::{Dispatch, Guest};
use crate::host::{HostProfile, Layout, Options};
use crate::model::groups::Outline;
use crate::model::stage::link::{Link, Source, Supply};
use crate::model::stage::{
    Domain, MAX_PARAMETERS, PixelInterface, Primitive, Role, StageInterface, Tessellation, VertexInterface,
};
use crate::model::{Cause, Error};
use crate::shader::Shader;

/// A pixel shader, and the modules that it needs before it.
pub(super) struct Linked {
    /// It takes the place of the module before.
    pub writer: Option<Shader>,
    pub relay: Option<Shader>,
    pub pixel: Shader,
}

/// A bit for each parameter that a module gives its primitives, and not their vertices.
pub(super) fn per_primitive(before: &StageInterface) -> u32 {
    if let StageInterface::Mesh(mesh) = before { mesh.state.per_primitive } else { 0 }
}

/// What a draw's modules hand to the rasteriser, unless that is the draw's own primitive.
fn made_by(modules: &[DrawShader]) -> Option<Primitive> {
    modules.iter().rev().map(|module| module.shader.interface()).find_map(|interface| {
        let outline = interface.step.as_ref().and_then(|step| Some(step.outputs.as_ref()?.state.outline));
        Some(match (&interface.stage, outline) {
            (_, Some(Outline::Point)) => Primitive::Point,
            (_, Some(Outline::Line)) => Primitive::Line,
            (_, Some(_)) => Primitive::Triangle,
            (StageInterface::Geometry(geometry), _) => geometry.output,
            (StageInterface::Evaluation(evaluation), _) => match evaluation.tessellation {
                Tessellation { points: true, .. } => Primitive::Point,
                Tessellation { domain: Domain::Isolines, .. } => Primitive::Line,
                _ => Primitive::Triangle,
            },
            _ => return None,
        })
    })
}

/// The built-in outputs but the position. A relay cannot read them, so they go through parameters.
fn built_ins(outputs: &VertexInterface) -> impl Iterator<Item = Source> {
    let picks = [outputs.layer.then_some(Source::Layer), outputs.viewport.then_some(Source::Viewport)];
    let distances = (0..outputs.clip_distances).map(Source::Clip).chain((0..outputs.cull_distances).map(Source::Cull));
    picks.into_iter().flatten().chain(distances)
}

/// The components that are left for parameters.
fn room(outputs: &VertexInterface, host: &HostProfile) -> u32 {
    host.max_vertex_outputs.saturating_sub(4 + u32::from(outputs.point_size) + built_ins(outputs).count() as u32)
}

/// Puts the built-ins in parameters that a relay does not read otherwise.
fn carry(outputs: &VertexInterface, pixel: &PixelInterface, host: &HostProfile) -> Result<Vec<Supply>, Cause> {
    let sources = pixel.supplies.iter().filter_map(|supply| supply.1.word());
    let read = sources.fold(pixel.parameters, |read, word| read | 1 << (word / 4));
    let words = room(outputs, host).min(4 * MAX_PARAMETERS as u32) as u8 & !3;
    let mut free = (0..words).filter(|word| (read & outputs.parameters) >> (word / 4) & 1 == 0);
    let carried = built_ins(outputs).map(|source| Some(Supply(free.next()?, source))).collect::<Option<_>>();
    carried.ok_or_else(|| Cause::Host("it has no location left for what a generated geometry shader hands on".into()))
}

impl Cache {
    /// `write` translates the last of `modules` again. The result is `None` if that is a mesh shader, and cannot give
    /// the supplies.
    pub(super) fn translate_linked(
        &self,
        modules: &[DrawShader],
        write: impl FnOnce(Link) -> Result<Shader, Error>,
        (reader, dispatch): (&dyn Guest, &Dispatch<'_>),
        host: &HostProfile,
        options: &Options,
    ) -> Result<Option<Linked>, Error> {
        let before = modules.last().map(|last| &last.shader.interface().stage);
        let Some((before, outputs)) = before.and_then(|before| Some((before, before.vertex_outputs()?))) else {
            return Err(Cause::Internal("no module feeds the pixel shader".into()).into());
        };
        let translate = |guest: &dyn Guest, role, link, per_primitive| {
            let options = Options { link, per_primitive, layout: Layout::of(role), ..options.clone() };
            self.translate(guest, dispatch, host, &options)
        };
        let read = |link| translate(reader, Role::Pixel, link, per_primitive(before));
        let alone = |pixel| Some(Linked { writer: None, relay: None, pixel });
        let primitive = made_by(modules).or(reader.stage().pixel_state().and_then(|state| state.primitive));
        // A shader that gives points a size most likely draws points.
        let input = primitive.or((!outputs.point_size).then_some(Primitive::Triangle));
        let can_follow = before.role() != Role::Geometry && outputs.feedback_buffers == 0;
        let input = input.filter(|_| host.geometry && !host.barycentrics && can_follow);
        let pixel = match read(Link::Reader { room: room(outputs, host), has_relay: input.is_some(), primitive }) {
            // A shader that has no room for supplies may still never use what it lacks.
            Err(error) if matches!(error.cause(), Cause::Host(_)) => {
                return read(Link::Reader { room: 0, has_relay: false, primitive }).map(alone).map_err(|_| error);
            }
            pixel => pixel?,
        };
        let reads = match &pixel.interface().stage {
            StageInterface::Pixel(reads) if !reads.supplies.is_empty() => reads,
            _ => return Ok(alone(pixel)),
        };
        if !reads.supplies.iter().all(|supply| supply.is_valid()) {
            return Err(Cause::Internal("a stored shader asks for a parameter that does not exist".into()).into());
        }
        let input = input.filter(|_| reads.supplies.iter().any(|supply| supply.1.origin().is_none()));
        let is_mesh = before.role() == Role::Mesh;
        if is_mesh && (input.is_some() || per_primitive(before) != 0) {
            return Ok(None);
        }
        let supplies = if input.is_some() { carry(outputs, reads, host)? } else { reads.supplies.clone() };
        let writer = match (!supplies.is_empty()).then(|| write(Link::Writer(supplies.clone()))).transpose() {
            Err(_) if is_mesh => return Ok(None),
            writer => writer?,
        };
        let outputs = writer.as_ref().and_then(|writer| writer.interface().stage.vertex_outputs()).unwrap_or(outputs);
        let relay = input.map(|input| Relay::new((reader, reads), input, outputs, &supplies));
        let relay = relay.as_ref().map(|relay| translate(relay, Role::Geometry, Link::Alone, 0)).transpose()?;
        Ok(Some(Linked { writer, relay, pixel }))
    }
}
