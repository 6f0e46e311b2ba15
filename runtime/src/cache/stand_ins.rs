//! Has compute shaders stand in for the vertex and geometry shaders of a draw that the host cannot run.

use super::{Cache, DrawError, DrawShader};
use crate::guest::groups::StandIn;
use crate::guest::{Dispatch, Guest};
use crate::host::{HostProfile, Options};
use crate::model::Cause;
use crate::model::groups::Outlet;
use crate::model::stage::Stage;

impl Cache {
    /// Translates a draw that was refused as it stands. It gives `refusal` back unless that is for lack of geometry
    /// shaders, of stores in the vertex stage or of transform feedback.
    pub(super) fn with_stand_ins(
        &self,
        refusal: DrawError,
        stages: &[(&dyn Guest, Dispatch<'_>)],
        host: &HostProfile,
        options: &Options,
    ) -> Result<Vec<DrawShader>, DrawError> {
        let front = &stages[..stages.iter().take_while(|stage| !stage.0.stage().interpolates()).count()];
        let lacks_stage = !host.geometry && front.iter().any(|stage| stage.0.stage().emits_vertices());
        let may_help = refusal.stage < front.len() && (lacks_stage || !host.vertex_stores || !host.transform_feedback);
        let Some(source) = front.first().and_then(|first| first.0.vertex_source()).filter(|_| may_help) else {
            return Err(refusal);
        };
        // What each stage reads and writes is learnt from its module for a host that has everything.
        let able = HostProfile {
            geometry: true,
            vertex_stores: true,
            draw_parameters: true,
            transform_feedback: true,
            clip_distances: true,
            cull_distances: true,
            ..host.clone()
        };
        let plain = Options { carried_clips: None, ..options.clone() };
        let translate = |host| self.translate_as_given(front, host, &plain);
        let HostProfile { vertex_stores, transform_feedback, .. } = *host;
        let limited = HostProfile { vertex_stores, transform_feedback, ..able.clone() };
        if !lacks_stage && translate(&limited).is_ok() {
            return Err(refusal);
        }
        let modules = translate(&able)?;
        let interfaces = modules.iter().filter_map(|module| module.shader.interface().stage.vertex_outputs());
        let lacking = match interfaces.clone().any(|outputs| outputs.feedback_buffers != 0) {
            _ if lacks_stage => "geometry shaders",
            true if !transform_feedback => "transform feedback",
            _ => "stores in the vertex stage",
        };
        let unable = |why: &str| {
            let cause = Cause::Host(format!("it has no {lacking}, and no compute shader can stand in: {why}"));
            DrawError { stage: refusal.stage, error: cause.into() }
        };
        if !matches!(Vec::from_iter(front.iter().map(|it| it.0.stage()))[..], [_] | [_, Stage::Geometry(_)]) {
            return Err(unable("the draw tessellates"));
        }
        let source = source.map_err(unable)?;
        let known = Vec::from_iter(front.iter().map(|stage| stage.0).zip(interfaces));
        let sizes = (front[0].1.arguments.len(), options.group_primitives);
        let stand_ins = StandIn::of(&known, source, sizes, host.has_cull_distances());
        let stand_ins = stand_ins.map_err(|error| DrawError { stage: refusal.stage, error })?;
        let mut stages = stages.to_vec();
        stages.iter_mut().zip(&stand_ins).for_each(|(stage, own)| stage.0 = own);
        self.translate_as_given(&stages, host, &options.clone().outlet(Outlet::Buffers))
    }
}
