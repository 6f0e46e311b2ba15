//! The state that a pixel wave starts in.
//!
//! The user data starts at s0. The primitive mask follows it as 0, and so do the words of ordered shading. The enabled [`PixelInput`]s fill v0 upward.
//! EXEC holds the covered pixels, and not the lanes that only help their quads.

use wavelift_runtime::Op;
use wavelift_runtime::guest::{Guest, MAX_SHARED_BYTES, Sealed};
use wavelift_runtime::isa::Machine;
use wavelift_runtime::model::image::TexelType;
use wavelift_runtime::model::stage::{
    DepthBound, Interpolation, MAX_PARAMETERS, MAX_TARGETS, PixelState, Primitive, Slot, Spot, Stage, StageInterface,
    StageOp,
};
use wavelift_runtime::model::{Error, Value};

use super::isa::{ColourExport, ShaderStage};
use super::program::{CommonState, Start, program_methods, refusal};
use super::registers::{self, Register};
use super::{Generation, SpecState, Wave, bit, field};
use crate::Extensions;
use crate::stored::{Fields, Source, StoredLaunch, visit};

/// Bits of `SPI_PS_INPUT_CNTL`.
const USE_DEFAULT: u32 = 5;
const DEFAULT_VALUE: u32 = 8;
const FLAT: u32 = 10;
const SPRITE: u32 = 17;
/// Fields of `SPI_BARYC_CNTL`, and values of the first.
const POSITION_SPOT: u32 = 16;
const POSITION_AT_CORNER: u32 = 20;
const INTEGER_FACING: u32 = 24;
const AT_CENTRE: u32 = 0;
const AT_SAMPLE: u32 = 2;
/// The bits of `DB_SHADER_CONTROL` that enable the exports of depth, stencil and the sample mask.
const DEPTH_EXPORTS: u32 = 0x103;
/// Those that let the tests come early, and that keep them late: `KILL_ENABLE` and `EXEC_ON_HIER_FAIL`.
const EARLY_ORDER: u32 = 0x10;
const LATE_ORDER: u32 = 0x240;
/// Others of its bits.
const NO_ALPHA_TO_COVERAGE: u32 = 11;
const EARLY_TESTS: u32 = 12;
const CONSERVATIVE_DEPTH: u32 = 13;
const ORDERED: u32 = 16;
const COVERAGE_AFTER_TESTS: u32 = 23;

/// What a pixel can start with, in the order of the VGPRs and of the bits of `SPI_PS_INPUT_ENA`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PixelInput {
    /// I and J with perspective, at the sample.
    PerspectiveSample,
    /// The same at the centre.
    PerspectiveCentre,
    /// The same at the centroid.
    PerspectiveCentroid,
    /// I/W, J/W and 1/W.
    PullModel,
    /// I and J with no perspective, at the sample.
    LinearSample,
    /// The same at the centre.
    LinearCentre,
    /// The same at the centroid.
    LinearCentroid,
    /// The distance along a line. It is refused.
    LineStipple,
    /// The position's x, as a float.
    X,
    /// Its y.
    Y,
    /// Its z.
    Z,
    /// Its w, of which Vulkan's is the reciprocal.
    W,
    /// 1.0 on the front face and -1.0 on the back.
    FrontFace,
    /// The sample's index at bit 8, and the layer at bit 16.
    Ancillary,
    /// The covered samples.
    SampleCoverage,
    /// x and y as 16-bit integers.
    FixedPosition,
}

impl PixelInput {
    #[rustfmt::skip]
    const ALL: [Self; 16] = [
        Self::PerspectiveSample, Self::PerspectiveCentre, Self::PerspectiveCentroid, Self::PullModel, Self::LinearSample,
        Self::LinearCentre, Self::LinearCentroid, Self::LineStipple, Self::X, Self::Y, Self::Z, Self::W, Self::FrontFace,
        Self::Ancillary, Self::SampleCoverage, Self::FixedPosition,
    ];

    fn words(self) -> u16 {
        match self as u32 {
            3 => 3,
            0..=6 => 2,
            _ => 1,
        }
    }
}

/// Where one of a pixel shader's attributes comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PixelAttribute(u32);

impl PixelAttribute {
    /// The vertex shader's parameter of this number, modulo 32. If none is [fed](PixelLaunchBuilder::fed), it is zeros.
    pub fn parameter(number: u8) -> Self {
        Self(u32::from(number) % MAX_PARAMETERS as u32)
    }

    /// No parameter, but the default.
    pub fn unfed() -> Self {
        Self(1 << USE_DEFAULT)
    }

    /// The same, as the provoking vertex has it.
    pub fn flat(self) -> Self {
        if self.0 & 1 << USE_DEFAULT == 0 { Self(self.0 | 1 << FLAT) } else { self }
    }

    /// The same, with the values of the second and third vertices in P10 and P20, in place of differences.
    pub fn per_vertex(self) -> Self {
        Self(self.flat().0 | 1 << USE_DEFAULT)
    }

    /// The same, but in a draw of [point sprites](PixelLaunchBuilder::point_sprites) their s, t, 0 and 1.
    pub fn sprite(self) -> Self {
        Self(self.0 | 1 << SPRITE)
    }

    /// The same, with a default that has 1.0 in x, y and z if `xyz` holds, and in w if `w` does.
    pub fn default_ones(self, xyz: bool, w: bool) -> Self {
        Self(self.0 & !(3 << DEFAULT_VALUE) | (2 * u32::from(xyz) + u32::from(w)) << DEFAULT_VALUE)
    }
}

/// How a colour is exported. Its number is that of `SPI_SHADER_COL_FORMAT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ExportFormat {
    /// Not at all.
    Zero,
    /// One word.
    R32,
    /// Two words.
    Rg32,
    /// Two words, of which the second is alpha.
    Ra32,
    /// Four packed 16-bit floats.
    Float16,
    /// Four packed 16-bit fractions from 0 to 1.
    Unorm16,
    /// The same from -1 to 1.
    Snorm16,
    /// Four packed 16-bit unsigned integers.
    Uint16,
    /// The same with signs.
    Sint16,
    /// Four words.
    Rgba32,
}

/// All that is fixed about a pixel shader besides its code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PixelLaunch {
    program: CommonState,
    /// The inputs that are filled, and those that have registers.
    inputs: [u32; 2],
    /// As `SPI_BARYC_CNTL`.
    barycentric_control: u32,
    /// As `SPI_PS_INPUT_CNTL`.
    attributes: [u32; MAX_PARAMETERS],
    fed: u32,
    /// For a draw of point sprites, whether t is 1 at their top.
    sprites_rise: Option<bool>,
    /// How many SGPRs tell an ordered wave what it overlaps. They are 0, since the host keeps the order.
    overlap_words: u16,
    colour_formats: u32,
    shader_mask: Option<u32>,
    swizzles: [[u8; 4]; MAX_TARGETS],
    /// As `DB_SHADER_CONTROL`, but for the early tests.
    depth_control: u32,
    alpha_to_coverage: bool,
    state: PixelState,
}

/// Builds a [`PixelLaunch`].
#[derive(Clone, Debug)]
#[must_use]
pub struct PixelLaunchBuilder(PixelLaunch, Option<String>);

impl PixelLaunch {
    program_methods!(launch);

    /// Whether the pipeline may turn alpha into coverage. `DB_SHADER_CONTROL` can forbid it.
    pub fn allows_alpha_to_coverage(&self) -> bool {
        !bit(self.depth_control, NO_ALPHA_TO_COVERAGE)
    }

    /// Each export that has a format, with that format and its target. Exports fill the targets of the mask in order.
    fn colours(&self) -> impl Iterator<Item = (usize, u32, usize)> {
        let nibbles = |word: u32| (0..MAX_TARGETS).filter(move |&index| field(word, 4 * index as u32, 4) != 0);
        let mask = self.shader_mask.filter(|_| !self.state.dual_source).unwrap_or(self.colour_formats);
        let exports = nibbles(self.colour_formats).zip(nibbles(mask));
        exports.map(|(export, target)| (export, field(self.colour_formats, 4 * export as u32, 4), target))
    }

    /// What each target holds. One that is said to hold floats takes the kind of an export of 16-bit integers.
    fn texels(&self) -> [TexelType; MAX_TARGETS] {
        let mut texels = self.state.targets;
        for (_, format, target) in self.colours() {
            if texels[target] == TexelType::Float && format == ExportFormat::Uint16 as u32 {
                texels[target] = TexelType::Uint;
            } else if texels[target] == TexelType::Float && format == ExportFormat::Sint16 as u32 {
                texels[target] = TexelType::Sint;
            }
        }
        texels
    }

    /// What the spec's exports and interpolations depend on.
    fn spec_state(&self) -> SpecState {
        let (texels, mut colour_exports) = (self.texels(), [ColourExport::default(); MAX_TARGETS]);
        for (export, format, target) in self.colours().filter(|colour| !self.state.dual_source || colour.2 < 2) {
            // A second source is no target, so the mask need not name it.
            let taken = self.shader_mask.map(|mask| field(mask, 4 * target as u32, 4)).filter(|&taken| taken != 0);
            colour_exports[export] = ColourExport {
                format,
                target: target as u32,
                sources: self.swizzles[if self.state.dual_source { 0 } else { target }].map(u32::from),
                taken: taken.unwrap_or(15),
                holds_integers: texels[target] != TexelType::Float,
            };
        }
        let input_controls = self.attributes.map(|control| {
            let control = if self.sprites_rise.is_some() { control } else { control & !(1 << SPRITE) };
            let is_fed = bit(self.fed, field(control, 0, USE_DEFAULT));
            if is_fed { control } else { control & !(1 << FLAT) | 1 << USE_DEFAULT }
        });
        SpecState {
            shader_stage: ShaderStage::Pixel,
            depth_control: self.depth_control & DEPTH_EXPORTS,
            colour_exports,
            input_controls,
            sprites_rise: self.sprites_rise == Some(true),
            ..SpecState::default()
        }
    }

    /// One float of the host's position, where the launch wants it.
    fn position(&self, wave: &mut Start<'_>, axis: u8) -> Value {
        if axis < 2 && bit(self.barycentric_control, POSITION_AT_CORNER) {
            let inside = wave.input(Slot::Position(axis));
            wave.0.op(Op::Floor, &[inside])
        } else if field(self.barycentric_control, POSITION_SPOT, 2) == AT_CENTRE {
            wave.input(Slot::Centre(axis))
        } else {
            wave.input(Slot::Position(axis))
        }
    }

    /// One word of an input.
    fn input(&self, wave: &mut Start<'_>, input: PixelInput, word: u8) -> Value {
        use PixelInput::*;
        let weight =
            |wave: &mut Start<'_>, linear, spot| wave.input(Slot::Weight(Interpolation { linear, spot }, 1 + word));
        match input {
            PerspectiveSample | LinearSample => weight(wave, input == LinearSample, Spot::Sample),
            PerspectiveCentre | LinearCentre => weight(wave, input == LinearCentre, Spot::Centre),
            PerspectiveCentroid | LinearCentroid => weight(wave, input == LinearCentroid, Spot::Centroid),
            PullModel if word == 2 => wave.input(Slot::Centre(3)),
            PullModel => {
                let factors = [weight(wave, false, Spot::Centre), wave.input(Slot::Centre(3))];
                wave.0.op(Op::FMul, &factors)
            }
            LineStipple => wave.word(0),
            X | Y | Z => self.position(wave, input as u8 - X as u8),
            W => {
                let terms = [wave.word(1_f32.to_bits()), self.position(wave, 3)];
                wave.0.op(Op::FDiv, &terms)
            }
            FrontFace => {
                let is_integer = bit(self.barycentric_control, INTEGER_FACING);
                let faces = if is_integer { [1, 0] } else { [1.0, -1.0].map(f32::to_bits) };
                let operands = [wave.input(Slot::FrontFacing), wave.word(faces[0]), wave.word(faces[1])];
                wave.0.op(Op::Select, &operands)
            }
            Ancillary => {
                let fields = [(Slot::SampleIndex, 0xf, 8), (Slot::Layer, 0x7ff, 16)].map(|(input, mask, low)| {
                    let value = wave.input(input);
                    let value = wave.with(Op::And, value, mask);
                    wave.with(Op::Shl, value, low)
                });
                wave.0.op(Op::Or, &fields)
            }
            SampleCoverage => wave.input(Slot::SampleMask),
            FixedPosition => {
                let fields = [0, 1].map(|axis| {
                    let float = wave.input(Slot::Position(axis));
                    let whole = wave.0.op(Op::FloatToU32, &[float]);
                    let half = wave.with(Op::And, whole, 0xffff);
                    wave.with(Op::Shl, half, 16 * u32::from(axis))
                });
                wave.0.op(Op::Or, &fields)
            }
        }
    }
}

impl PixelLaunchBuilder {
    pub(crate) fn new(wave: Wave) -> Self {
        let launch = PixelLaunch {
            program: CommonState::new(wave),
            inputs: [1 << PixelInput::PerspectiveCentre as u32; 2],
            barycentric_control: AT_SAMPLE << POSITION_SPOT,
            attributes: std::array::from_fn(|number| number as u32),
            fed: u32::MAX,
            sprites_rise: None,
            overlap_words: 0,
            colour_formats: 0x1111_1111 * ExportFormat::Rgba32 as u32,
            shader_mask: None,
            swizzles: [[0, 1, 2, 3]; MAX_TARGETS],
            depth_control: DEPTH_EXPORTS,
            alpha_to_coverage: false,
            state: PixelState::default(),
        };
        Self(launch, None)
    }

    program_methods!(builder);
    program_methods!(stage_builder);

    fn refuse(mut self, problem: String) -> Self {
        self.1.get_or_insert(problem);
        self
    }

    /// The bits of a register that are honoured. `build` refuses any that cannot be.
    fn read(&mut self, register: &Register, word: u32) -> u32 {
        register.read(word).unwrap_or_else(|problem| {
            self.1.get_or_insert(problem);
            0
        })
    }

    /// Chooses what each pixel starts with.
    pub fn inputs(self, inputs: &[PixelInput]) -> Self {
        let enabled = inputs.iter().fold(0, |bits, &input| bits | 1 << input as u32);
        self.input_enable(enabled, enabled)
    }

    /// The same from `SPI_PS_INPUT_ENA`, and from `SPI_PS_INPUT_ADDR`, which says what takes up registers.
    pub fn input_enable(mut self, enabled: u32, addressed: u32) -> Self {
        self.0.inputs = [self.read(&registers::PS_INPUT_ENA, enabled), self.read(&registers::PS_INPUT_ADDR, addressed)];
        self
    }

    /// Chooses whether the front face is 1 and the back 0, in place of two floats.
    pub fn integer_facing(mut self, integer_facing: bool) -> Self {
        let others = self.0.barycentric_control & !(1 << INTEGER_FACING);
        self.0.barycentric_control = others | u32::from(integer_facing) << INTEGER_FACING;
        self
    }

    /// Takes that from `SPI_BARYC_CNTL`, and where in the pixel its position is. Without the register, the position is
    /// the sample's if each is shaded, and else the centre.
    pub fn barycentric_control(mut self, register: u32) -> Self {
        self.0.barycentric_control = self.read(&registers::BARYC_CNTL, register);
        self
    }

    /// Says where the first attributes come from.
    pub fn attributes(self, attributes: &[PixelAttribute]) -> Self {
        self.input_control(&Vec::from_iter(attributes.iter().map(|attribute| attribute.0)))
    }

    /// The same from `SPI_PS_INPUT_CNTL_0` and those after it.
    pub fn input_control(mut self, registers: &[u32]) -> Self {
        let registers = Vec::from_iter(registers.iter().map(|&word| self.read(&registers::PS_INPUT_CNTL, word)));
        let Some(own) = self.0.attributes.get_mut(..registers.len()) else {
            return self
                .refuse(format!("a pixel shader has at most {MAX_PARAMETERS} attributes, not {}", registers.len()));
        };
        own.copy_from_slice(&registers);
        self
    }

    /// Says that the draw is of points, and that an attribute with `PT_SPRITE_TEX` is their s, t, 0 and 1. With `top_is_one`,
    /// t runs upward, as under `PNT_SPRITE_TOP_1`.
    pub fn point_sprites(mut self, top_is_one: bool) -> Self {
        self.0.sprites_rise = Some(top_is_one);
        self.primitive(Primitive::Point)
    }

    /// Says what the draw is of. A host without barycentrics may need a geometry shader that is generated for that
    /// primitive. Without this, it is taken to be a triangle, and an attribute with `PT_SPRITE_TEX` is refused.
    pub fn primitive(mut self, primitive: Primitive) -> Self {
        self.0.state.primitive = Some(primitive);
        self.0.sprites_rise = self.0.sprites_rise.filter(|_| primitive == Primitive::Point);
        self
    }

    /// Sets the bytes of LDS that each wave has, as `EXTRA_LDS_SIZE` does.
    pub fn lds(mut self, bytes: u32) -> Self {
        self.0.program.shape.shared_bytes = bytes;
        self
    }

    /// Says which parameters the vertex shader exports, as its interface has them. Others give their defaults.
    pub fn fed(mut self, parameters: u32) -> Self {
        self.0.fed = parameters;
        self
    }

    /// Sets the format of each colour export, from the first. The rest are not exported.
    pub fn colours(self, formats: &[ExportFormat]) -> Self {
        if formats.len() > MAX_TARGETS {
            return self.refuse(format!("a pixel shader has at most {MAX_TARGETS} colours, not {}", formats.len()));
        }
        self.colour_formats(formats.iter().rev().fold(0, |word, &format| word << 4 | format as u32))
    }

    /// The same from `SPI_SHADER_COL_FORMAT`.
    pub fn colour_formats(mut self, register: u32) -> Self {
        self.0.colour_formats = register;
        self
    }

    /// Takes `CB_SHADER_MASK`, whose targets the exports fill in order. A channel that it leaves out is 0, or 1
    /// for alpha. Without it, export `n` goes to target `n`.
    pub fn shader_mask(mut self, register: u32) -> Self {
        self.0.shader_mask = Some(register);
        self
    }

    /// Says what a target holds, if its export has 32-bit channels. By default they are floats.
    pub fn target_type(mut self, target: usize, texels: TexelType) -> Self {
        let Some(own) = self.0.state.targets.get_mut(target) else { return self.no_target(target) };
        *own = texels;
        self
    }

    /// Gives a bit for each target that is UNORM, SNORM or sRGB with at most 10 bits a channel. A colour that is packed
    /// to f16 costs less on its way to such a target, and gives the same texel.
    pub fn normalised_targets(mut self, targets: u8) -> Self {
        self.0.state.normalised = targets;
        self
    }

    /// Gives channel `n` of a target the exported channel `channels[n]`, from 0 to 3.
    pub fn swizzle(mut self, target: usize, channels: [u8; 4]) -> Self {
        let Some(own) = self.0.swizzles.get_mut(target) else { return self.no_target(target) };
        *own = channels;
        self
    }

    fn no_target(self, target: usize) -> Self {
        self.refuse(format!("there are {MAX_TARGETS} colour targets, so none has the number {target}"))
    }

    /// Chooses whether the second colour is the second source of the first target's blending.
    pub fn dual_source(mut self, dual_source: bool) -> Self {
        self.0.state.dual_source = dual_source;
        self
    }

    /// Chooses whether the depth and stencil tests come before the shader, whatever it does.
    pub fn early_tests(mut self, early_tests: bool) -> Self {
        self.0.state.early_tests = early_tests;
        self
    }

    /// Takes that from `DB_SHADER_CONTROL`, and which of depth, stencil and the sample mask are exported. Under an
    /// early `Z_ORDER`, a hidden pixel writes no memory. The register also asks for ordered shading and conservative depth.
    pub fn depth_control(mut self, register: u32) -> Self {
        let register = self.read(&registers::SHADER_CONTROL, register);
        self.0.depth_control = register & !(1 << EARLY_TESTS);
        self.early_tests(bit(register, EARLY_TESTS))
    }

    /// Says that the pipeline turns alpha into coverage, which keeps the tests late under any `Z_ORDER`.
    pub fn alpha_to_coverage(mut self, alpha_to_coverage: bool) -> Self {
        self.0.alpha_to_coverage = alpha_to_coverage;
        self
    }

    /// Takes MODE, the count of user data and the size of LDS from `SPI_SHADER_PGM_RSRC1_PS` and `RSRC2_PS`.
    pub fn program_resources(mut self, rsrc1: u32, rsrc2: u32) -> Self {
        let resources = [self.read(&registers::RSRC1_PS, rsrc1), self.read(&registers::RSRC2_PS, rsrc2)];
        self.0.program.read_resources(resources, 29);
        self.0.program.mode |= field(rsrc2, 16, 9) << 12;
        self.0.overlap_words = field(resources[1], 25, 2).count_ones() as u16;
        self.lds((registers::LDS_GRANULE * field(rsrc2, 8, 8)).min(MAX_SHARED_BYTES))
    }

    /// Refuses a state that the hardware cannot have, or that is not supported.
    pub fn build(self) -> Result<PixelLaunch, Error> {
        let Self(mut launch, problem) = self;
        launch.program.check()?;
        launch.program.set_state(launch.spec_state());
        let [enabled, addressed] = launch.inputs;
        let problems = [
            (enabled & !addressed != 0, "an enabled pixel input has no register"),
            (
                launch.state.primitive.is_none() && launch.attributes.iter().any(|&control| bit(control, SPRITE)),
                "SPI_PS_INPUT_CNTL.PT_SPRITE_TEX asks for the coordinate of point sprites, and the draw is not said to have them",
            ),
            (
                field(enabled, PixelInput::X as u32, 4) != 0
                    && !matches!(field(launch.barycentric_control, POSITION_SPOT, 2), AT_CENTRE | AT_SAMPLE),
                "SPI_BARYC_CNTL.POS_FLOAT_LOCATION asks for a position off the centre and the sample, which is not supported",
            ),
            (
                bit(enabled, PixelInput::SampleCoverage as u32) && bit(launch.depth_control, COVERAGE_AFTER_TESTS),
                "DB_SHADER_CONTROL.PRE_SHADER_DEPTH_COVERAGE_ENABLE asks for the coverage after the depth test, which is not supported",
            ),
            (
                (0..32).step_by(4).any(|low| field(launch.colour_formats, low, 4) > ExportFormat::Rgba32 as u32),
                "a colour's format in SPI_SHADER_COL_FORMAT is unknown",
            ),
            (launch.swizzles.as_flattened().iter().any(|&channel| channel > 3), "a swizzle names channels 0 to 3"),
        ];
        let found = problems.into_iter().find(|problem| problem.0).map(|problem| problem.1.into());
        problem.or(found).map_or(Ok(launch), |problem| Err(refusal(problem)))
    }
}

impl Source for PixelLaunchBuilder {
    const KIND: [&'static str; 2] = [super::NAME, "pixel"];
    type Launch = PixelLaunch;

    fn blank() -> Self {
        Self::new(Wave::Wave64)
    }

    fn visit(&mut self, fields: &mut Fields, offered: &Extensions) {
        self.0.program.visit(fields, offered);
        visit!(fields, &mut self.0 => PixelLaunch {
            inputs barycentric_control attributes fed sprites_rise overlap_words colour_formats shader_mask swizzles
            depth_control alpha_to_coverage state; program
        });
        if self.0.overlap_words > 2 {
            fields.refuse("an ordered wave is told what it overlaps in at most two words");
        }
    }

    fn launch(self) -> Result<PixelLaunch, Error> {
        self.build()
    }
}

impl Sealed for PixelLaunch {}

impl Guest for PixelLaunch {
    program_methods!(guest);

    fn stored(&self) -> Option<StoredLaunch> {
        PixelLaunchBuilder(self.clone(), None).store()
    }

    fn stage(&self) -> Stage {
        let prefers_early_tests = self.depth_control & (EARLY_ORDER | LATE_ORDER | DEPTH_EXPORTS) == EARLY_ORDER
            && !(self.alpha_to_coverage && self.allows_alpha_to_coverage());
        let mut state = self.state;
        (state.targets, state.fed) = (self.texels(), self.fed);
        (state.prefers_early_tests, state.interpolates_by_fma) = (prefers_early_tests, true);
        state.ordered = bit(self.depth_control, ORDERED);
        state.depth_bound = match field(self.depth_control, CONSERVATIVE_DEPTH, 2) {
            1 => DepthBound::AtMost,
            2 => DepthBound::AtLeast,
            _ => DepthBound::None,
        };
        Stage::Pixel(state)
    }

    fn modules(&self, before: Option<&StageInterface>) -> Option<Vec<Box<dyn Guest + '_>>> {
        let mut launch = Self { fed: self.fed & before?.parameters_written(), ..self.clone() };
        launch.program.set_state(launch.spec_state());
        Some(vec![Box::new(launch)])
    }

    fn enter(&self, machine: &mut dyn Machine) {
        let wave = &mut Start(machine);
        let covered = wave.input(Slot::Covered);
        self.program.enter_graphics(wave, [0, self.program.user_data as u16 + 1 + self.overlap_words], covered);
        wave.0.write(Generation::VALID, covered);
        let ([enabled, addressed], mut register) = (self.inputs, 0);
        for input in PixelInput::ALL.into_iter().filter(|&input| bit(addressed, input as u32)) {
            for word in (0..input.words()).filter(|_| bit(enabled, input as u32)) {
                let value = self.input(wave, input, word as u8);
                wave.vgpr(register + word, value);
            }
            register += input.words();
        }
    }

    fn leave(&self, machine: &mut dyn Machine) {
        let valid = machine.read(Generation::VALID);
        let is_invalid = machine.op(Op::Not, &[valid]);
        machine.stage_op(is_invalid, StageOp::Discard);
    }
}
