//! What a graphics stage's launch state is linked from, which is what a recipe holds of it.

use super::{Header, PipelineState, ProgramA, StageLaunch, StreamOut};
use crate::stored::{Fields, Source, visit};
use crate::{Cause, Error, Extensions};

#[derive(Clone, Debug, Default)]
pub(crate) struct StageSource {
    pub(super) headers: Vec<Header>,
    /// With the stage's own resources.
    pub(super) state: PipelineState,
    /// That of the stage's own header.
    pub(super) place: usize,
}

impl Source for StageSource {
    const KIND: [&'static str; 2] = ["maxwell", "stage"];
    type Launch = StageLaunch;

    fn blank() -> Self {
        Self::default()
    }

    fn visit(&mut self, fields: &mut Fields, offered: &Extensions) {
        let Self { headers, state, place } = self;
        fields.field("place", place);
        visit!(fields, &mut *state => PipelineState {
            options tessellation patch_vertices default_levels primitive passthrough_mask quads_as_triangles y_negate
            flat_shading two_sided sprites_rise targets target_count dual_source early_tests per_sample samples
            vertex_source;
            resources extensions program_a feedback
        });
        state.resources.visit(fields);
        fields.extensions(&mut state.extensions, &offered.maxwell);

        let mut feedback = state.feedback.clone().map(|it| it.map(|it| (it.stream, it.stride, it.attributes)));
        fields.field("feedback", &mut feedback);
        state.feedback =
            feedback.map(|it| it.map(|(stream, stride, attributes)| StreamOut { stream, stride, attributes }));

        let mut words = Vec::from_iter(headers.iter().map(Header::words));
        let mut first = state.program_a.map(|first| (first.header.words(), first.distance));
        fields.field("headers", &mut words);
        fields.field("program_a", &mut first);
        let mut parse = |words: [u32; Header::BYTES / 4]| {
            Header::parse(words.map(u32::to_le_bytes).as_flattened()).map_err(|error| fields.refuse(error)).ok()
        };
        *headers = words.into_iter().filter_map(&mut parse).collect();
        state.program_a = first.and_then(|(words, distance)| Some(ProgramA { header: parse(words)?, distance }));
    }

    fn launch(self) -> Result<StageLaunch, Error> {
        let launch = StageLaunch::pipeline(&self.headers, &self.state)?.into_iter().nth(self.place);
        launch.ok_or_else(|| Cause::Launch(format!("the pipeline has no stage {}", self.place)).into())
    }
}
