//! Clips for a host that has no clip distances. Free parameters carry them, and the pixel shader discards by them.

use super::{Cache, DrawShader};
use crate::guest::{Dispatch, Guest};
use crate::host::{HostProfile, Options};
use crate::model::stage::{CarriedClips, MAX_PARAMETERS, StageInterface};

impl Cache {
    /// The draw's modules, if clip distances are all that the host lacks and a pixel shader can stand in for them.
    pub(super) fn carrying_clips(
        &self,
        stages: &[(&dyn Guest, Dispatch<'_>)],
        host: &HostProfile,
        options: &Options,
    ) -> Option<Vec<DrawShader>> {
        let able = HostProfile { clip_distances: true, max_mesh_invocations: 0, ..host.clone() };
        let modules = self.translate_stages(stages, &able, options).ok()?;
        let interfaces = || modules.iter().map(|module| &module.shader.interface().stage);
        // Early tests would write the depth of a pixel that is clipped.
        interfaces().next_back().filter(|last| matches!(last, StageInterface::Pixel(pixel) if !pixel.early_tests))?;
        let count = interfaces().rev().find_map(StageInterface::vertex_outputs)?.clip_distances;
        let used = interfaces().fold(0, |used, it| used | it.parameters_read() | it.parameters_written());
        let mut free = (0..MAX_PARAMETERS as u8).filter(|number| used >> number & 1 == 0);
        let carried_clips = Some(CarriedClips { parameters: [free.next()?, free.next()?], count });
        self.translate_stages(
            stages,
            &HostProfile { clip_distances: false, ..able },
            &Options { carried_clips, ..options.clone() },
        )
        .ok()
    }
}
