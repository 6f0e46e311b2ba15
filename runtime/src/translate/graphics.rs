//! The part of the pipeline that differs for vertex and pixel shaders.
//!
//! The guest's hardware may group vertices and quads into waves as it likes. So a shader is first lifted for full waves,
//! and runs lane-local if that is proved. Otherwise it is lifted again, for waves that a group of invocations partly fills.

use super::{Translator, Unit};
use crate::error::{Cause, Error};
use crate::ir::Ir;
use crate::options::WaveLowering;
use crate::passes::graphics::{
    Group, has_input, interpolate, quads_stay_together, spread, withhold_primitive, without_unread, write_for_helpers,
};
use crate::passes::{self, Program, Uniformity};
use crate::report::Obstacle;
use crate::shader::Shader;
use crate::stage::StageInput;

impl Translator<'_> {
    pub(super) fn graphics(&mut self, mut unit: Unit<'_>) -> Result<Option<Shader>, Error> {
        unit.ir.folds_quads = false;
        let with_proxies = write_for_helpers(&mut unit.ir, &unit.program, self.host);
        if self.is_partial {
            if let Some(program) = with_proxies {
                self.advance(&mut unit, "writing for helpers", program)?;
            }
            let group = self.group(&unit.ir)?;
            let program = spread(&mut unit.ir, &unit.program, group).map_err(|refusal| self.refuse(refusal))?;
            self.advance(&mut unit, "spreading waves", program)?;
        } else {
            // A helper may read back what was written for it, and only a wave orders the two.
            match with_proxies.map_or_else(|| self.alone(&mut unit), |_| Err(Obstacle::CrossLane)) {
                Ok(Some(program)) => self.advance(&mut unit, "running lanes alone", program)?,
                Ok(None) => {}
                Err(obstacle) if self.options.waves == WaveLowering::LaneLocal => {
                    return Err(Cause::Forced(format!("the shader cannot run lane-local, because {obstacle}")).into());
                }
                Err(obstacle) => {
                    (self.is_partial, self.obstacle) = (true, obstacle);
                    return Ok(None);
                }
            }
        }
        let costly = if unit.ir.stage.is_pixel() { StageInput::SampleIndex } else { StageInput::PrimitiveIndex };
        if let Some(program) = without_unread(&mut unit.ir, &unit.program, costly) {
            self.advance(&mut unit, "dropping unread inputs", program)?;
        }
        if !unit.ir.stage.is_pixel() && has_input(&unit.ir, &unit.program, StageInput::PrimitiveIndex) {
            if unit.ir.origins.is_none() {
                self.reads_primitive = true;
                return Ok(None);
            }
            let program = withhold_primitive(&mut unit.ir, &unit.program).map_err(|refusal| self.refuse(refusal))?;
            self.advance(&mut unit, "withholding the primitive", program)?;
        }
        if unit.ir.stage.is_pixel() {
            let program = interpolate(&mut unit.ir, &unit.program, self.host.barycentrics);
            self.advance(&mut unit, "interpolating", program.map_err(|refusal| self.refuse(refusal))?)?;
        }
        let traces = self.trace(&mut unit.ir, &unit.program, &mut unit.preview);
        let uniformity = std::cell::LazyCell::new(|| Uniformity::of(&unit.ir, &unit.program));
        let mut lockstep = passes::lockstep(&unit.ir, &unit.program, (|| &*uniformity, &traces), |_, _| false);
        // A lane that cannot tell who shares its wave cannot rely on them either.
        if !self.is_partial || !unit.ir.stage.is_pixel() {
            lockstep.ordered.clear();
        }
        let obstacle = self.is_partial.then_some(self.obstacle);
        self.finish(unit, obstacle, &traces, lockstep)
    }

    /// The program comes back only if it had to change.
    fn alone(&self, Unit { ir, program, .. }: &mut Unit<'_>) -> Result<Option<Program>, Obstacle> {
        if self.options.waves == WaveLowering::Packed {
            return Err(Obstacle::Requested);
        }
        let uniformity = Uniformity::of(ir, program);
        let rewritten = passes::lane_local(ir, program, &uniformity)?;
        if quads_stay_together(ir, rewritten.as_ref().unwrap_or(program)) { Ok(rewritten) } else { Err(Obstacle::Quad) }
    }

    fn group(&self, ir: &Ir) -> Result<Group, Cause> {
        let size = self.host.pixel_subgroup_size;
        if !ir.stage.is_pixel() {
            Ok(Group::Lane)
        } else if !self.host.pixel_quads {
            Err(Cause::Host(format!("it has no quad operations in fragment shaders, and {}", self.obstacle)))
        } else if size.is_power_of_two() && (4..=ir.shape.wave).contains(&size) {
            Ok(Group::Subgroup(size))
        } else {
            Ok(Group::Quad)
        }
    }
}
