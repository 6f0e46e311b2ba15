//! Assembled vertex and pixel shaders. Each expected picture is worked out from the geometry and the ISA's manual.
//!
//! In the sources, `EXEC`, `VCC`, `SA`, `SB` and the suffix `_BW` stand for masks as wide as the wave.

mod exports;
mod floats;
mod helpers;
mod inputs;
mod operations;
mod options;
mod registers;
mod vertices;
mod waves;
mod weak_hosts;

use wavelift::rdna2::{PixelLaunch, PixelLaunchBuilder, VertexLaunch, VertexLaunchBuilder};
use wavelift::vulkan::ash::vk;
use wavelift::vulkan::{Batch, Clear, DrawCall, DrawState, Memory, Pass, Target};
use wavelift::{AddressSpace, Dispatch, Guest, HostProfile, Layout, Options, Shader, StageInterface, WaveLowering};

use crate::harness::{
    Wave, assemble, assert_mentions, assert_validation_is_clean, device, to_bytes, to_words, validate,
};

const SIDE: u32 = 8;
const WAVES: [Wave; 2] = [Wave::Wave32, Wave::Wave64];
const FLOATS: vk::Format = vk::Format::R32G32B32A32_SFLOAT;
/// The vertex shader, the pixel shader and a fetch shader.
const CODE: [u64; 3] = [0x1_0000, 0x2_0000, 0x3_0000];
const DATA: u64 = 0x4_0000;

/// From the vertex id in v0, leaves a triangle over the whole target in v[10:13], and the pixel's x and y in v[14:15].
const CORNERS: &str = "
    v_and_b32 v14, 1, v0; v_bfe_u32 v15, v0, 1, 1; v_cvt_f32_u32 v14, v14; v_cvt_f32_u32 v15, v15
    v_fma_f32 v10, v14, 4.0, -1.0; v_fma_f32 v11, v15, 4.0, -1.0; v_mov_b32 v12, 0.5; v_mov_b32 v13, 1.0
    v_mul_f32 v14, 16.0, v14; v_mul_f32 v15, 16.0, v15\n";
const EXPORTS: &str = "exp pos0 v10, v11, v12, v13 done; exp param0 v14, v15, v12, v13; s_endpgm";
/// Shows parameter 0.
const SHOW: &str = "
    v_interp_p1_f32 v2, v0, attr0.x; v_interp_p1_f32 v3, v0, attr0.y; v_interp_p1_f32 v4, v0, attr0.z
    v_interp_p1_f32 v5, v0, attr0.w; v_interp_p2_f32 v2, v1, attr0.x; v_interp_p2_f32 v3, v1, attr0.y
    v_interp_p2_f32 v4, v1, attr0.z; v_interp_p2_f32 v5, v1, attr0.w; exp mrt0 v2, v3, v4, v5 done vm; s_endpgm";

type Failure = Box<dyn std::error::Error>;

/// One draw to targets of [`SIDE`] pixels, which start as zeros, with a depth of 1.
#[derive(Clone)]
struct Draw {
    wave: Wave,
    vertex: VertexLaunchBuilder,
    pixel: PixelLaunchBuilder,
    sources: [String; 3],
    arguments: Vec<u32>,
    data: Vec<u32>,
    colours: Vec<Option<vk::Format>>,
    depth: Option<vk::Format>,
    layers: u32,
    samples: u32,
    state: DrawState,
    call: DrawCall,
    host: HostProfile,
    options: Options,
}

struct Drawn {
    shaders: [Shader; 2],
    colours: Vec<Target>,
    depth: Option<Target>,
    data: Vec<u32>,
}

impl Draw {
    fn new(wave: Wave) -> Self {
        Self {
            wave,
            vertex: VertexLaunch::builder(wave),
            pixel: PixelLaunch::builder(wave),
            sources: [format!("{CORNERS}{EXPORTS}"), SHOW.into(), "s_endpgm".into()],
            arguments: Vec::new(),
            data: vec![0; 4],
            colours: vec![Some(FLOATS)],
            depth: None,
            layers: 1,
            samples: 1,
            state: DrawState::default(),
            call: DrawCall::new(3),
            host: device().profile().clone(),
            options: Options::default().keep_ir(true),
        }
    }

    /// For each wave size: as it comes, and forced into waves that a subgroup fills and that a quad does.
    fn variants() -> impl Iterator<Item = Self> {
        WAVES.into_iter().flat_map(|wave| {
            let [plain, mut subgroups, mut quads] = [(); 3].map(|()| Self::new(wave));
            subgroups.options = subgroups.options.waves(WaveLowering::Packed);
            (quads.options, quads.host.pixel_subgroup_size) = (subgroups.options.clone(), 0);
            [plain, subgroups, quads]
        })
    }

    fn vertex(mut self, source: &str, set_up: impl FnOnce(VertexLaunchBuilder) -> VertexLaunchBuilder) -> Self {
        (self.sources[0], self.vertex) = (source.into(), set_up(self.vertex));
        self
    }

    fn pixel(mut self, source: &str, set_up: impl FnOnce(PixelLaunchBuilder) -> PixelLaunchBuilder) -> Self {
        (self.sources[1], self.pixel) = (source.into(), set_up(self.pixel));
        self
    }

    fn memory(&self) -> AddressSpace {
        let masks = match self.wave {
            Wave::Wave32 => ["exec_lo", "vcc_lo", "s20", "s22", "_b32"],
            Wave::Wave64 => ["exec", "vcc", "s[20:21]", "s[22:23]", "_b64"],
        };
        let mut memory = AddressSpace::new();
        for (address, source) in CODE.into_iter().zip(&self.sources) {
            let names = ["EXEC", "VCC", "SA", "SB", "_BW"].into_iter().zip(masks);
            let text = names.fold(source.replace(';', "\n"), |text, (name, mask)| text.replace(name, mask));
            memory.map(address, to_bytes(assemble(self.wave, &text))).unwrap();
        }
        memory.map(DATA, to_bytes(self.data.iter().copied())).unwrap();
        memory
    }

    fn translate(&self, guest: &dyn Guest, dispatch: &Dispatch<'_>, layout: Layout) -> Result<Shader, Failure> {
        let shader = wavelift::translate(guest, dispatch, &self.host, &self.options.clone().layout(layout))?;
        validate(&shader, &self.host);
        assert_eq!(Shader::from_bytes(&shader.to_bytes()).as_ref(), Ok(&shader));
        Ok(shader)
    }

    fn pixel_shader(&self) -> Result<Shader, Failure> {
        let memory = self.memory();
        self.translate(&self.pixel.clone().build()?, &Dispatch::new(CODE[1], &self.arguments, &memory), Layout::pixel())
    }

    fn try_run(&self) -> Result<Drawn, Failure> {
        let (guest, vertex) = (self.memory(), self.vertex.clone().build()?);
        let dispatches = [0, 1].map(|stage| Dispatch::new(CODE[stage], &self.arguments, &guest));
        let first = self.translate(&vertex, &dispatches[0], Layout::vertex())?;
        let StageInterface::Vertex(outputs) = &first.interface().stage else { panic!("not a vertex shader") };
        let pixel = self.pixel.clone().fed(outputs.parameters).build()?;
        let second = self.translate(&pixel, &dispatches[1], Layout::pixel())?;

        let target = |format| Target::new(&device(), format, [SIDE, SIDE, self.layers], self.samples).unwrap();
        let (colours, depth) = (Vec::from_iter(self.colours.iter().map(|it| it.map(target))), self.depth.map(target));
        let pass = Pass::new(&Vec::from_iter(colours.iter().map(Option::as_ref)), depth.as_ref())?;
        let pipeline = pass.pipeline(&first, Some(&second), &self.state)?;
        let mut memory = Memory::new(&device(), guest.clone())?;
        let mut batch = Batch::new(&mut memory)?;
        depth.iter().try_for_each(|depth| batch.clear(depth, Clear::Depth(1.0, 0)))?;
        let bindings = [first.plan().evaluate(&dispatches[0])?, second.plan().evaluate(&dispatches[1])?];
        batch.draw(&pipeline, &bindings[0], Some(&bindings[1]), &self.call)?;
        let finished = batch.submit()?;
        assert_validation_is_clean();
        finished[0].check(&vertex, &dispatches[0])?;
        finished[0].check_pixel(&pixel, &dispatches[1])?;
        let data = to_words(memory.download()?.iter().last().unwrap().1);
        Ok(Drawn { shaders: [first, second], colours: colours.into_iter().flatten().collect(), depth, data })
    }

    #[track_caller]
    fn run(&self) -> Drawn {
        self.try_run().unwrap_or_else(|error| panic!("{error}"))
    }

    #[track_caller]
    fn assert_fails(&self, mentions: &[&str]) {
        assert_mentions(self.try_run().err().expect("it ran"), mentions);
    }
}

impl Drawn {
    fn words(&self, target: usize) -> Vec<u32> {
        to_words(&self.colours[target].read().unwrap())
    }

    /// Compares the first target with a function of each pixel's centre. Rows count on through the layers.
    #[track_caller]
    fn assert_shows(&self, expected: impl Fn(f32, f32) -> [f32; 4]) {
        self.assert_target_shows(0, expected);
    }

    #[track_caller]
    fn assert_target_shows(&self, target: usize, expected: impl Fn(f32, f32) -> [f32; 4]) {
        for (texel, index) in self.words(target).as_chunks::<4>().0.iter().zip(0..) {
            let (x, y) = ((index % SIDE) as f32 + 0.5, (index / SIDE) as f32 + 0.5);
            let (found, wanted) = (texel.map(f32::from_bits), expected(x, y));
            let is_near = found.iter().zip(wanted).all(|(found, wanted)| (found - wanted).abs() < 2e-3);
            let reports = self.shaders.each_ref().map(|shader| shader.report().to_string());
            assert!(is_near, "at {x}, {y}: {found:?}, not {wanted:?}\n{}", reports.concat());
        }
    }

    fn is_lane_local(&self, stage: usize) -> bool {
        self.shaders[stage].report().packed.is_none()
    }
}

fn bits<const N: usize>(floats: [f32; N]) -> [u32; N] {
    floats.map(f32::to_bits)
}

/// A V# of `records` records at `DATA + offset`.
fn records(offset: u32, stride: u32, records: u32, format: u32) -> [u32; 4] {
    [DATA as u32 + offset, stride << 16, records, 0xfac | format << 12 | 1 << 28]
}

#[test]
fn other_stages_and_impossible_states_are_refused_by_name() {
    let vertex = || VertexLaunch::builder(Wave::Wave64);
    for (register, name) in [(0xb0, "geometry"), (0x2030, "geometry"), (0x8_2030, "mesh")] {
        assert_mentions(vertex().stages(register).build().unwrap_err(), &[name]);
    }
    assert_eq!(vertex().stages(0x2010).build(), vertex().ngg(true).build());
    assert_eq!(vertex().program_resources(0x32c_0000, 1 << 27).build(), vertex().user_data(32).mode(0x1c0).build());
    assert_mentions(vertex().user_data(33).build().unwrap_err(), &["32 words"]);
    let pixel = || PixelLaunch::builder(Wave::Wave32);
    for (builder, cause) in [
        (pixel().input_enable(3, 2), "has no register"),
        (pixel().input_enable(0x82, 0x82), "line stipple"),
        (pixel().input_control(&[0; 33]), "32 attributes"),
        (pixel().input_control(&[1 << 17]), "point sprites"),
        (pixel().colour_formats(0xa), "format"),
        (pixel().swizzle(8, [0; 4]), "8 colour targets"),
        (pixel().swizzle(0, [4; 4]), "channels 0 to 3"),
    ] {
        assert_mentions(builder.build().unwrap_err(), &[cause]);
    }
}

#[test]
fn an_instruction_of_another_stage_is_refused() {
    require!(Llvm, Vulkan);
    let draw = || Draw::new(Wave::Wave64);
    for (code, cause) in [
        ("v_interp_mov_f32 v1, p0, attr0.x", "only a pixel shader"),
        ("exp mrt0 v0, v0, v0, v0", "another stage"),
        ("exp pos1 v0, v0, v0, v0", "what this position export holds"),
        ("exp prim v0, off, off, off", "only an NGG shader"),
        ("s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)", "GS_ALLOC_REQ"),
        ("ds_write_b32 v0, v0", "LDS"),
        ("scratch_store_dword v0, v0, off", "no scratch"),
    ] {
        let mnemonic = code.split(' ').next().unwrap();
        draw().vertex(&format!("s_nop 0; {code}; s_endpgm"), |it| it).assert_fails(&[cause, "entry + 0x4", mnemonic]);
    }
    draw().pixel("exp pos0 v0, v0, v0, v0; s_endpgm", |it| it).assert_fails(&["another stage"]);
    draw().pixel("exp mrt0 v0, v0, v1, v1 compr; s_endpgm", |it| it).assert_fails(&["compressed"]);
}
