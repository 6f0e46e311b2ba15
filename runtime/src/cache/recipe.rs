//! All that a translation reads, as one value.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::key::Key;
use super::reads::{Noting, Reads};
use super::{Cache, DrawError, DrawShader};
use crate::guest::stored::{Bytes, OpenLaunch, StoredLaunch};
use crate::guest::{Dispatch, Guest};
use crate::host::{HostProfile, Options};
use crate::model::{Cause, Error};
use crate::shader::stored::{decode, encode, seal, unseal};
use crate::shader::{FormatError, Shader};

const KIND: &[u8; 8] = b"wlrecipe";
/// More than any guest's draw has.
const MAX_STAGES: usize = 8;

/// All that the translation of a shader or of a draw reads: launch states, options, arguments, code, and the few words
/// and facts that it takes from guest memory. It holds nothing of the host.
///
/// Any thread can translate it, with no guest memory. So can a later run, a later release, and another GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recipe(Contents);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Contents {
    stages: Vec<Stage>,
    is_draw: bool,
    options: Options,
    state: Bytes,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stage {
    launch: StoredLaunch,
    entry: u64,
    arguments: Vec<u32>,
    reads: Reads,
}

/// One shader of a recipe.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct RecipeStage<'a> {
    /// Its instruction set: `gcn`, `maxwell` or `rdna2`.
    pub isa: &'a str,
    /// Its dispatch, on as much of guest memory as translation read.
    pub dispatch: Dispatch<'a>,
    stage: &'a Stage,
}

impl RecipeStage<'_> {
    /// Its launch state, with its extensions taken from those that are offered.
    pub fn launch(&self, extensions: &dyn OpenLaunch) -> Result<Box<dyn Guest + Send + Sync>, Error> {
        extensions.open(&self.stage.launch)
    }

    /// The guest addresses whose bytes it holds.
    pub fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.stage.reads.ranges()
    }
}

/// Translates one shader, or the stages of a draw.
fn translate(
    cache: &Cache,
    (stages, is_draw): (&[(&dyn Guest, Dispatch<'_>)], bool),
    host: &HostProfile,
    options: &Options,
) -> Result<Vec<DrawShader>, DrawError> {
    match stages {
        [(guest, dispatch)] if !is_draw => match cache.translate(*guest, dispatch, host, options) {
            Ok(shader) => Ok(vec![DrawShader { stage: 0, shader }]),
            Err(error) => Err(DrawError { stage: 0, error }),
        },
        _ => cache.translate_draw(stages, host, options),
    }
}

impl Recipe {
    /// Records what [`translate`](crate::translate()) reads. Only a translation can tell what that is, so this takes as
    /// long as one. A shader that is refused is recorded too.
    ///
    /// It fails only for the launch state of an instruction set of your own.
    pub fn of_shader(
        guest: &dyn Guest,
        dispatch: &Dispatch<'_>,
        host: &HostProfile,
        options: &Options,
    ) -> Result<Self, Error> {
        Self::record(&[(guest, *dispatch)], false, host, options)
    }

    /// The same for [`Cache::translate_draw`]. A draw has 1 to 8 stages.
    pub fn of_draw(
        stages: &[(&dyn Guest, Dispatch<'_>)],
        host: &HostProfile,
        options: &Options,
    ) -> Result<Self, Error> {
        Self::record(stages, true, host, options)
    }

    fn record(
        stages: &[(&dyn Guest, Dispatch<'_>)],
        is_draw: bool,
        host: &HostProfile,
        options: &Options,
    ) -> Result<Self, Error> {
        if !(1..=MAX_STAGES).contains(&stages.len()) {
            return Err(Cause::Launch(format!("a draw has 1 to {MAX_STAGES} stages, not {}", stages.len())).into());
        }
        let launches = stages.iter().map(|(guest, _)| guest.stored()).collect::<Option<Vec<_>>>();
        let launches = launches.ok_or_else(|| {
            Cause::Launch("a recipe holds only the launch states of built-in instruction sets".into())
        })?;
        let options = options.clone().keep_ir(false).time_passes(false).list_obstacles(false);
        let notes = Vec::from_iter(stages.iter().map(|&(_, dispatch)| Noting::new(dispatch)));
        let noted = Vec::from_iter(stages.iter().zip(&notes).map(|(&(guest, _), notes)| (guest, notes.dispatch())));
        if translate(&Cache::off(), (&noted, is_draw), host, &options).is_err() {
            // A refusal leaves the later stages unread.
            noted.iter().for_each(|(guest, dispatch)| _ = crate::pipeline::translate(*guest, dispatch, host, &options));
        }
        let stages = stages.iter().zip(launches).zip(notes).map(|(((_, dispatch), launch), notes)| Stage {
            launch,
            entry: dispatch.entry,
            arguments: dispatch.arguments.into(),
            reads: notes.finish(),
        });
        Ok(Self(Contents { stages: stages.collect(), is_draw, options, state: Bytes::default() }))
    }

    /// Adds bytes of the emulator's own, such as the fixed-function state that the draw's pipeline needs.
    #[must_use]
    pub fn with_state(self, state: &[u8]) -> Self {
        Self(Contents { state: Bytes(state.into()), ..self.0 })
    }

    /// Those bytes.
    pub fn state(&self) -> &[u8] {
        &self.0.state.0
    }

    /// Whether [`Recipe::of_draw`] made it.
    pub fn is_draw(&self) -> bool {
        self.0.is_draw
    }

    /// Its options, less those that only add to a report.
    pub fn options(&self) -> &Options {
        &self.0.options
    }

    /// Its one shader, or those of its draw in order.
    pub fn stages(&self) -> impl ExactSizeIterator<Item = RecipeStage<'_>> {
        self.0.stages.iter().map(|stage| RecipeStage {
            isa: &stage.launch.kind[0],
            dispatch: Dispatch::new(stage.entry, &stage.arguments, &stage.reads).with_images(&stage.reads),
            stage,
        })
    }

    /// Translates it through `cache`. A recipe of one shader gives one module.
    ///
    /// For the host that it was recorded for, these are the modules of the dispatch itself. For any other, or in a later
    /// release, translation may ask for more than the recipe holds. That dispatch then gives a
    /// [`Mismatch`](crate::shader::plan::Mismatch).
    pub fn translate(
        &self,
        cache: &Cache,
        host: &HostProfile,
        extensions: &dyn OpenLaunch,
    ) -> Result<Vec<DrawShader>, DrawError> {
        let open =
            |(stage, own): (usize, RecipeStage<'_>)| own.launch(extensions).map_err(|error| DrawError { stage, error });
        let launches = self.stages().enumerate().map(open).collect::<Result<Vec<_>, _>>()?;
        let stages = launches.iter().zip(self.stages()).map(|(launch, own)| (&**launch as &dyn Guest, own.dispatch));
        translate(cache, (&Vec::from_iter(stages), self.0.is_draw), host, &self.0.options)
    }

    /// The whole recipe, in a form that this release and every later one can open on any platform.
    pub fn to_bytes(&self) -> Vec<u8> {
        seal(KIND, &encode(&self.0))
    }

    /// Opens what [`Recipe::to_bytes`] gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FormatError> {
        let mut contents: Contents = decode(unseal(KIND, bytes)?)?;
        let most = if contents.is_draw { MAX_STAGES } else { 1 };
        if !(1..=most).contains(&contents.stages.len()) || !contents.stages.iter().all(|it| it.reads.is_sound()) {
            return Err(FormatError::Malformed("it has an impossible region, or count of stages".into()));
        }
        contents.options = contents.options.clone().group_primitives(contents.options.group_primitives);
        Ok(Self(contents))
    }

    /// It takes in no address, so recipes that give the same pipeline share it.
    pub(super) fn key<'a>(&self, shaders: impl IntoIterator<Item = &'a Shader>) -> Key {
        let Contents { stages, is_draw, options, state } = &self.0;
        let launches = Vec::from_iter(stages.iter().map(|stage| &stage.launch));
        let modules = Vec::from_iter(shaders.into_iter().map(|it| (&it.spirv, &it.plan.guards, &it.code)));
        Key::of(("recipe", launches, is_draw, options, state, modules))
    }
}
