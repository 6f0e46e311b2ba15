//! The keys of a draw for the fixed-function state that shaders carry, which is the same for every guest.

use std::ops::Range;

use serde::Deserialize;
use wavelift_runtime::model::stage::MAX_FEEDBACK_BUFFERS;

use crate::interpreter::Slot;
use crate::job::JobMemory;
use crate::job::file::{Bank, Word};
use crate::vulkan::DrawState;
use crate::{Comparison, DrawValues, FeedbackBuffer, StageOptions};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "options, such as {flip_y: true}")]
pub(super) struct OptionsEntry {
    symmetric_depth: bool,
    flip_y: bool,
    window_position: Option<[f32; 2]>,
    point_size: Option<f32>,
    clip_distances: Option<u8>,
    cull_distances: Option<u8>,
    alpha_test: Option<(Word<Test>, f32)>,
    lower_left_origin: Option<f32>,
    clip_planes: Vec<Option<[f32; 4]>>,
    /// A bit for each of those that only culls.
    cull_planes: u8,
    /// The guest's viewport. The draw's own is the host's.
    clip_disable: Option<[f32; 4]>,
}

impl OptionsEntry {
    /// Those of the options that make no variants, for a draw to targets of this size.
    pub fn values(&self, state: &DrawState, [width, height, _]: [u32; 3]) -> Result<DrawValues, String> {
        let mut values = DrawValues::default();
        let Some(planes) = values.clip_planes.get_mut(..self.clip_planes.len()) else {
            return Err("a draw has at most 8 `clip_planes`".into());
        };
        planes.iter_mut().zip(&self.clip_planes).for_each(|(own, given)| *own = given.unwrap_or_default());
        if let Some(viewport) = self.clip_disable {
            values.viewport = viewport;
            values.host_viewport = match state.viewports[..] {
                [] => [0.0, 0.0, width as f32, height as f32],
                [it] => [it.x, it.y, it.width, it.height],
                _ => return Err("`clip_disable` serves one viewport".into()),
            };
        }
        Ok(values)
    }

    /// How a job gives them, unless they are the default.
    pub fn text_of(values: &DrawValues) -> Option<String> {
        let DrawValues { clip_planes, viewport, .. } = values;
        let (plain, mut keys) = (DrawValues::default(), Vec::new());
        keys.extend((*clip_planes != plain.clip_planes).then(|| format!("clip_planes: {clip_planes:?}")));
        keys.extend((*viewport != plain.viewport).then(|| format!("clip_disable: {viewport:?}")));
        (!keys.is_empty()).then(|| format!("options: {{{}}}", keys.join(", ")))
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Test {
    Never,
    Less,
    Equal,
    LessEqual,
    Greater,
    NotEqual,
    GreaterEqual,
    Always,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a feedback buffer, such as {buffer: NAME, outputs: [position]}")]
pub(super) struct FeedbackEntry {
    buffer: Bank,
    #[serde(default)]
    outputs: Vec<Option<String>>,
    stride: Option<u32>,
    #[serde(default)]
    stream: u8,
}

/// The words of an output such as `position`, `parameter3.xy` or `clip0`.
fn slots(output: &str) -> Option<Vec<Slot>> {
    let output = output.to_lowercase();
    let (name, letters) = output.split_once('.').map_or((&*output, None), |(name, letters)| (name, Some(letters)));
    let vector = |slot: fn(u8) -> Slot, first: u8| {
        let channels = letters.unwrap_or("xyzw").chars().map(|letter| Some(slot(first + "xyzw".find(letter)? as u8)));
        channels.collect::<Option<Vec<_>>>().filter(|slots| !slots.is_empty())
    };
    let kind = name.trim_end_matches(|character: char| character.is_ascii_digit());
    match (kind, name[kind.len()..].parse::<u8>().ok(), letters) {
        _ if name == "position" => vector(Slot::Position, 0),
        ("parameter", Some(number @ 0..32), _) => vector(Slot::Parameter, 4 * number),
        ("clip", Some(number @ 0..8), None) => Some(vec![Slot::Clip(number)]),
        ("cull", Some(number @ 0..8), None) => Some(vec![Slot::Cull(number)]),
        (.., None) if name == "point_size" => Some(vec![Slot::PointSize]),
        (.., None) if name == "layer" => Some(vec![Slot::Layer]),
        (.., None) if name == "viewport" => Some(vec![Slot::Viewport]),
        _ => None,
    }
}

impl FeedbackEntry {
    fn layout(&self) -> Result<FeedbackBuffer, String> {
        let mut words = Vec::new();
        for output in &self.outputs {
            let Some(name) = output else {
                words.push(None);
                continue;
            };
            let slots =
                slots(name).ok_or_else(|| format!("`{name}` is no output, such as `position` or `parameter0.xy`"))?;
            words.extend(slots.into_iter().map(Some));
        }
        if words.iter().all(Option::is_none) {
            return Err("a feedback buffer needs `outputs`".into());
        }
        Ok(FeedbackBuffer { stream: self.stream, stride: self.stride.unwrap_or(4 * words.len() as u32), words })
    }
}

/// A draw's options, which each guest hands to the stages that they concern.
pub(super) struct DrawOptions {
    entry: OptionsEntry,
    pub feedback: Vec<FeedbackBuffer>,
}

impl DrawOptions {
    /// Also returns where each feedback buffer lies. A recipe has their layouts itself.
    pub fn new(
        entry: &OptionsEntry,
        (feedback, has_recipe): (&[FeedbackEntry], bool),
        layout: &JobMemory,
    ) -> Result<(Self, Vec<Range<u64>>), String> {
        if feedback.len() > MAX_FEEDBACK_BUFFERS {
            return Err(format!("a draw has at most {MAX_FEEDBACK_BUFFERS} `feedback` buffers"));
        }
        let ranges = feedback.iter().map(|entry| layout.range(&entry.buffer, "a feedback buffer"));
        let own = Self {
            entry: entry.clone(),
            feedback: feedback.iter().filter(|_| !has_recipe).map(FeedbackEntry::layout).collect::<Result<_, _>>()?,
        };
        Ok((own, ranges.collect::<Result<_, _>>()?))
    }

    /// Adds those of the last stage before the rasteriser, but for transform feedback.
    pub fn of_vertices(&self, mut options: StageOptions) -> StageOptions {
        let OptionsEntry {
            symmetric_depth, flip_y, window_position, point_size, clip_distances, cull_distances, ..
        } = self.entry;
        options = options.symmetric_depth(symmetric_depth).flip_y(flip_y);
        let planes = self.entry.clip_planes.iter().rev().fold(0, |mask, plane| mask << 1 | u8::from(plane.is_some()));
        options = options
            .clip_planes(planes & !self.entry.cull_planes, planes)
            .clip_disable(self.entry.clip_disable.is_some());
        options = window_position.into_iter().fold(options, StageOptions::window_position);
        options = point_size.into_iter().fold(options, StageOptions::point_size);
        if clip_distances.or(cull_distances).is_some() {
            options = options.distances(clip_distances.unwrap_or(0), cull_distances.unwrap_or(0));
        }
        options
    }

    /// Adds its transform feedback, for a guest whose outputs are the stage model's own.
    pub fn of_feedback(&self, options: StageOptions) -> StageOptions {
        self.feedback
            .iter()
            .enumerate()
            .fold(options, |options, (number, layout)| options.feedback(number, layout.clone()))
    }

    /// Adds those of the pixel shader.
    pub fn of_pixels(&self, mut options: StageOptions) -> StageOptions {
        use Comparison::*;
        if let Some((Word(test), reference)) = self.entry.alpha_test {
            let tests = [Never, Less, Equal, LessOrEqual, Greater, NotEqual, GreaterOrEqual, Always];
            options = options.alpha_test(tests[test as usize], reference);
        }
        self.entry.lower_left_origin.into_iter().fold(options, StageOptions::lower_left_origin)
    }
}
