//! Jobs that draw, from their keys to their pictures.

use std::fs;
use std::path::PathBuf;

use tempfile::{TempDir, tempdir};
use wavelift::Options;
use wavelift::job::{Drawing, Error, Outcome};
use wavelift::vulkan::Device;

use super::*;
use crate::harness::{assemble, validate, wavelift};

/// Vertices at 0x1000, as s[0:3] of `MESH`.
const MESH_DATA: &str = "user_data: [0x1000, 0x200000, 8, 0x11016fac]";
const ONE: u32 = 0x3f80_0000;
const RED: u32 = 0xff00_00ff;
const GREEN: u32 = 0xff00_ff00;

/// A job's folder. `NAME.bin` holds the code of each shader.
pub struct Folder(TempDir);

impl Folder {
    pub fn new(shaders: &[(&str, &str)]) -> Self {
        let folder = Self(tempdir().unwrap());
        shaders.iter().for_each(|(name, text)| folder.put(name, to_bytes(assemble(Wave::Wave64, text))));
        folder
    }

    pub fn put(&self, name: &str, bytes: Vec<u8>) {
        fs::write(self.0.path().join(format!("{name}.bin")), bytes).unwrap();
    }

    /// Writes `mesh.bin`, from the centres or corners of a target of 4 x 4 and whether each is green.
    pub fn mesh(&self, vertices: &[(f32, f32, bool)]) {
        let vertex = |&(x, y, is_green): &(f32, f32, bool)| {
            floats(&[x / 2.0 - 1.0, y / 2.0 - 1.0, 0.5, 1.0, (!is_green).into(), is_green.into(), 0.0, 1.0])
        };
        self.put("mesh", vertices.iter().flat_map(vertex).collect());
    }

    pub fn job(&self) -> PathBuf {
        self.0.path().join("job.yaml")
    }

    pub fn write(&self, text: &str) -> PathBuf {
        let path = self.job();
        fs::write(&path, format!("isa: rdna2\n{}", text.replace("\n        ", "\n").trim_start())).unwrap();
        path
    }

    fn try_on(&self, device: &Device, text: &str) -> Result<Outcome, Error> {
        self.try_with(device, &Options::default(), text)
    }

    pub fn try_with(&self, device: &Device, options: &Options, text: &str) -> Result<Outcome, Error> {
        let outcome = Drawing::load(self.write(text))?.run(device, options);
        assert_validation_is_clean();
        outcome.inspect(|outcome| outcome.shaders().iter().for_each(|shader| validate(shader, device.profile())))
    }

    #[track_caller]
    pub fn run(&self, text: &str) -> Vec<Vec<u32>> {
        words(self.try_on(&device(), text))
    }
}

#[track_caller]
fn words(outcome: Result<Outcome, Error>) -> Vec<Vec<u32>> {
    outcome.unwrap_or_else(|error| panic!("{error}")).pictures().iter().map(|it| to_words(it.bytes())).collect()
}

/// A picture from rows of `r`, `g` and `.`.
pub fn drawn(rows: &str) -> Vec<u32> {
    let letters = rows.chars().filter(|&letter| letter != ' ');
    letters.map(|letter| [0, RED, GREEN][".rg".find(letter).unwrap()]).collect()
}

#[test]
fn options_and_feedback_apply_to_rdna2() {
    require!(Llvm, Vulkan);
    let folder = Folder::new(&[("vs", MESH), ("ps", FLAT)]);
    folder.mesh(&[(0.0, 0.0, true), (0.0, 1.0, true), (4.0, 0.0, true), (4.0, 1.0, true)]);
    let draw = format!(
        "vertex: {{code: vs.bin, {MESH_DATA}}}, pixel: {{code: ps.bin, attributes: [{{parameter: 0, flat: true}}]}}, \
         count: 4, topology: triangle_strip"
    );
    let text = format!(
        "memory: {{mesh: {{address: 0x1000, file: mesh.bin}}, out: {{address: 0x2000, size: 24}}}}
        targets: {{a: {{format: rgba8_unorm, size: [4, 4]}}, b: {{format: rgba8_unorm, size: [4, 4]}}}}
        draws:
        - {{{draw}, colours: [a], options: {{flip_y: true}}, feedback: [{{buffer: out, outputs: [position.y, parameter0.y]}}]}}
        - {{{draw}, colours: [b], options: {{alpha_test: [less, 1]}}}}"
    );
    let outcome = folder.try_on(&device(), &text);
    // Only the first triangle fits, and its positions are as the guest wrote them.
    assert_eq!(outcome.as_ref().unwrap().region("out").unwrap(), floats(&[-1.0, 1.0, -0.5, 1.0, -1.0, 1.0]));
    assert_eq!(words(outcome), [".... .... .... gggg", ".... .... .... ...."].map(drawn));
}

#[test]
fn each_topology_and_rasteriser_key_draws_its_pixels() {
    require!(Llvm, Vulkan);
    let folder = Folder::new(&[("vs", MESH), ("ps", FLAT)]);
    let corners = [(0.0, 0.0, false), (0.0, 4.0, false), (2.0, 0.0, false), (2.0, 4.0, false)];
    folder.mesh(&[corners, [(0.5, 0.5, true), (3.5, 2.5, true), (0.0, 3.5, true), (4.0, 3.5, true)]].concat());
    folder.put("short", [6u16, 7, 0xffff, 0, 1, 3, 2, 0].map(u16::to_le_bytes).concat());
    folder.put("long", to_bytes([4, 5]));
    let cases = [
        ("count: 4, topology: triangle_strip, cull: back", "rr.. rr.. rr.. rr.."),
        ("count: 4, topology: triangle_strip, cull: back, front: clockwise", ".... .... .... ...."),
        ("count: 3, cull: front, viewports: [{area: [0, 4, 4, -4]}]", ".... r... r... rr.."),
        (
            "count: 7, topology: triangle_fan, restart: true, indices: {address: 0x2000, bits: 16}, scissors: [[1, 1, 3, 2]]",
            ".... .r.. .r.. ....",
        ),
        (
            "count: 2, topology: lines, indices: {address: 0x2000, bits: 16}, scissors: [[1, 0, 2, 4]]",
            ".... .... .... .gg.",
        ),
        ("count: 2, topology: points, indices: {address: 0x3000, bits: 32}", "g... .... ...g ...."),
    ];
    for attributes in [false, true] {
        let (mut targets, mut draws) = (String::new(), String::new());
        for (number, (keys, _)) in cases.iter().enumerate() {
            targets += &format!("t{number}: {{format: rgba8_unorm, size: [4, 4]}}, ");
            draws += &format!(
                "{{vertex: {{code: vs.bin, {MESH_DATA}, fetch_attributes: {attributes}}}, colours: [t{number}], {keys},
                pixel: {{code: ps.bin, attributes: [{{parameter: 0, flat: true}}]}}}}, "
            );
        }
        let memory = "mesh: {address: 0x1000, file: mesh.bin}, short: {address: 0x2000, file: short.bin}, \
            long: {address: 0x3000, file: long.bin}";
        let outcome =
            folder.try_on(&device(), &format!("memory: {{{memory}}}\ntargets: {{{targets}}}\ndraws: [{draws}]"));
        let stage = outcome.as_ref().map(|outcome| &outcome.shaders()[0].interface().stage).unwrap();
        assert!(matches!(stage, StageInterface::Vertex(vertex) if vertex.attributes.is_empty() != attributes));
        assert_eq!(words(outcome), cases.map(|(_, rows)| drawn(rows)), "with attributes: {attributes}");
    }
}

#[test]
fn depth_stencil_and_blending_carry_from_draw_to_draw() {
    require!(Llvm, Vulkan);
    let dual = CONSTANT.replace("exp mrt0", "v_mov_b32 v4, 0.5\n exp mrt1 v4, v4, v4, v4\n exp mrt0");
    let folder = Folder::new(&[("vs", WHOLE), ("ps", CONSTANT), ("dual", &dual)]);
    let [near, far, fifth] = [0.25f32, 0.75, 0.2].map(f32::to_bits);
    let pictures = folder.run(&format!(
        "targets:
          frame: {{format: rgba8_unorm, size: [4, 4], clear: [0, 0, 0.8, 0]}}
          depths: {{format: d32_float_s8, size: [4, 4], clear: [1, 7]}}
        draws:
          - {{vertex: {{code: vs.bin, user_data: [{near}]}}, count: 3, depth: depths, depth_test: less,
             scissors: [[0, 0, 2, 4]]}}
          - {{vertex: {{code: vs.bin, user_data: [{far}]}}, count: 3, depth: depths, depth_test: less, depth_write: false,
             pixel: {{code: ps.bin, user_data: [{fifth}, {ONE}, 0, {ONE}]}}, colours: [frame], instances: 2,
             stencil: {{pass: increment, depth_fail: replace, reference: 3}},
             blends: [{{colour: [one, add, one], write: [true, false, true, true]}}]}}
          - {{vertex: {{code: vs.bin, user_data: [0]}}, count: 3, depth: depths, stencil: {{test: equal, reference: 3}},
             pixel: {{code: dual.bin, user_data: [0, {ONE}, 0, 0]}}, colours: [frame],
             blends: [{{colour: [one, add, src1_colour]}}]}}"
    ));
    assert_eq!(pictures[0], picture(|x, _| if x < 2 { 0x0066_ff00 } else { 0xffcc_0066 }));
    assert_eq!(pictures[1], [picture(|x, _| if x < 2 { near } else { ONE }), vec![0x0909_0303; 4]].concat());
}

#[test]
fn eight_targets_keep_their_formats_and_show_as_colours() {
    require!(Llvm, Vulkan);
    let exports: String = (1..7).map(|number| format!("exp mrt{number} v0, v1, v2, v3\n")).collect();
    let integers = "v_mov_b32 v4, 7\n v_mov_b32 v5, -3\n exp mrt7 v4, v5, v4, v4\n exp mrt0";
    let folder = Folder::new(&[("vs", WHOLE), ("ps", &CONSTANT.replace("exp mrt0", &format!("{exports}{integers}")))]);
    let expected: [(_, &[u32], _); 8] = [
        ("bgra8_unorm", &[0xffff_0055], [255, 0, 85, 255]),
        ("rgba16_float", &[0x3c00, 0x3c00_3555], [255, 0, 85, 255]),
        ("rgb10a2_unorm", &[0xc000_03ff | 341 << 20], [255, 0, 85, 255]),
        ("rg11b10_float", &[0x3c0], [255, 0, 0, 255]),
        ("rg16_snorm", &[0x7fff], [255, 0, 0, 255]),
        ("rgba8_srgb", &[0xff9c_00ff], [255, 0, 156, 255]),
        ("r32_float", &[ONE], [255, 0, 0, 255]),
        ("rg32_sint", &[7, -3i32 as u32], [7, 0, 0, 255]),
    ];
    let names = expected.map(|target| target.0);
    let text = format!(
        "targets: {{{}, kept: {{format: r8_uint, size: [1, 1], clear: [9]}}}}
        draws:
          - {{vertex: {{code: vs.bin, user_data: [0]}}, count: 3, colours: [{}], pixel: {{code: ps.bin,
             user_data: [{ONE}, 0, {}, {ONE}], swizzles: [[0, 1, 2, 3], [0, 1, 2, 3], [0, 1, 2, 3], [0, 1, 1, 3]]}}}}
          - {{vertex: {{code: vs.bin, user_data: [0]}}, count: 3, colours: [~, kept]}}",
        names.map(|name| format!("{name}: {{format: {name}, size: [1, 1]}}")).join(", "),
        names.join(", "),
        (1.0f32 / 3.0).to_bits()
    );
    let outcome = folder.try_on(&device(), &text).unwrap();
    for (picture, (name, words, colour)) in outcome.pictures().iter().zip(expected) {
        assert_eq!((picture.name(), &to_words(picture.bytes())[..], picture.colours()), (name, words, vec![colour]));
    }
    assert_eq!(outcome.pictures()[8].bytes(), [9]);
}

#[test]
fn instances_pick_layers_and_viewports() {
    require!(Llvm, Vulkan);
    let picks = "v_mul_u32_u24 v8, 0x10001, v3\n exp pos1 off, off, v8, off\n exp pos0";
    let folder = Folder::new(&[("vs", &WHOLE.replace("exp pos0", picks)), ("ps", CONSTANT)]);
    for outputs in ["outputs: {layer: true, viewport: true}", "pa_cl_vs_out_cntl: 0x2c0000"] {
        let pictures = folder.run(&format!(
            "targets: {{frame: {{format: rgba8_unorm, size: [4, 1], layers: 3, samples: 4}}}}
        draws:
          - {{vertex: {{code: vs.bin, user_data: [0], {outputs}}}, count: 3, instances: 2, colours: [frame],
             pixel: {{code: ps.bin, user_data: [{ONE}, 0, 0, {ONE}]}},
             viewports: [{{area: [0, 0, 1, 1]}}, {{area: [2, 0, 2, 1]}}]}}"
        ));
        assert_eq!(pictures, [drawn("r... ..rr ....")]);
    }
}

#[test]
fn both_stages_read_stored_targets_through_descriptors_that_they_pick() {
    require!(Llvm, Vulkan);
    // The offset of the descriptor passes through a lane, so that no plan can know it.
    let load = "v_lshrrev_b32 v9, 31, v0\n global_load_dword v10, v9, s[0:1] offset:OFFSET\n s_waitcnt vmcnt(0)
        v_readfirstlane_b32 s2, v10\n s_load_dwordx8 s[8:15], s[0:1], s2\n v_mov_b32 v10, 1\n s_waitcnt lgkmcnt(0)
        image_load v[12:15], v[9:10], s[8:15] dmask:15 dim:SQ_RSRC_IMG_2D\n s_waitcnt vmcnt(0)";
    let load = |offset| load.replace("OFFSET", offset);
    let vertex = WHOLE
        .replace(" s0", " 0")
        .replace("s_endpgm", &format!("{}\n exp param0 v12, v13, v14, v15\n s_endpgm", load("64")));
    let pixel = format!(
        "{}\n s_mov_b32 m0, 0\n v_interp_mov_f32 v12, p0, attr0.x\n exp mrt0 v12, v13, v14, v15 done vm\n s_endpgm",
        load("68")
    );
    let folder = Folder::new(&[("vs", WHOLE), ("ps", CONSTANT), ("pick_vs", &vertex), ("pick_ps", &pixel)]);
    folder.put("table", to_bytes([texture(0x4000, 56), texture(0x4400, 56)].concat().into_iter().chain([0, 32])));
    let text = format!(
        "memory: {{table: {{address: 0x1000, file: table.bin}}, images: {{address: 0x4000, size: 2048}}}}
        targets:
          frame: {{format: rgba8_unorm, size: [4, 4]}}
          cleared: {{format: rgba8_unorm, size: [4, 4], clear: [1], store: {{address: 0x4000, row_bytes: 256}}}}
          first: {{format: rgba8_unorm, size: [4, 4], store: {{address: 0x4400, row_bytes: 256}}}}
        draws:
          - {{vertex: {{code: vs.bin, user_data: [0]}}, pixel: {{code: ps.bin, user_data: [0, {ONE}, 0, {ONE}]}},
             count: 3, colours: [first]}}
          - {{vertex: {{code: pick_vs.bin, user_data: [0x1000, 0]}}, count: 3, colours: [frame],
             pixel: {{code: pick_ps.bin, user_data: [0x1000, 0], inputs: [x], attributes: [{{parameter: 0, flat: true}}]}}}}
          - {{vertex: {{code: vs.bin, user_data: [0]}}, count: 3, colours: [frame], scissors: [[0, 0, 4, 1]],
             pixel: {{code: pick_ps.bin, user_data: [0x1000, 0], inputs: [x]}}}}"
    );
    let mut indexing = device().profile().clone();
    indexing.descriptor_heap = None;
    for device in [device(), device().with_profile(indexing).unwrap()] {
        let outcome = folder.try_on(&device, &text).unwrap();
        let picks = |shader: &wavelift::Shader| {
            shader.interface().bindings.iter().any(|it| it.kind == BindingKind::DescriptorTable)
        };
        assert!(outcome.shaders().iter().map(picks).eq([false, false, true, true, false, true]));
        assert_eq!(words(Ok(outcome))[0], picture(|_, y| if y == 0 { GREEN } else { RED | GREEN }));
    }
    folder.put("table", to_bytes([texture(0x4000, 56), texture(0x9000, 56)].concat().into_iter().chain([0, 32])));
    assert_mentions(
        folder.try_on(&device(), &text).unwrap_err(),
        &["draw 2, pixel shader", "image_load", "not mapped"],
    );
}

#[test]
fn a_fault_names_its_draw_its_stage_and_its_instruction() {
    require!(Llvm, Vulkan);
    let stray =
        |text: &str| format!("v_mov_b32 v10, v0\n v_mov_b32 v11, 1\n global_store_dword v[10:11], v0, off\n{text}");
    let folder =
        Folder::new(&[("vs", WHOLE), ("ps", CONSTANT), ("bad_vs", &stray(WHOLE)), ("bad_ps", &stray(CONSTANT))]);
    for (vertex, pixel, stage) in [("bad_vs", "ps", "draw 1, vertex shader"), ("vs", "bad_ps", "draw 1, pixel shader")]
    {
        let text = format!(
            "targets: {{frame: {{format: rgba8_unorm, size: [1, 1]}}}}
        draws: [{{vertex: {{code: {vertex}.bin, user_data: [0]}}, count: 3, colours: [frame],
            pixel: {{code: {pixel}.bin, user_data: [0, 0, 0, 0], inputs: [x]}}}}]"
        );
        assert_mentions(folder.try_on(&device(), &text).unwrap_err(), &[stage, "global_store_dword", "unmapped"]);
    }
}

#[test]
fn the_command_writes_pictures_and_modules_and_interprets_no_whole_draw() {
    require!(Llvm, Vulkan);
    let folder = Folder::new(&[("vs", WHOLE), ("ps", CONSTANT)]);
    let job = folder.write(&format!(
        "targets: {{frame: {{format: rgba16_unorm, size: [2, 1], layers: 2}}}}
        draws: [{{vertex: {{code: vs.bin, user_data: [0]}}, count: 3, colours: [frame], scissors: [[1, 0, 1, 1]],
            pixel: {{code: ps.bin, user_data: [{ONE}, 0, 0, {ONE}]}}}}]"
    ));
    let command = |line: &str| {
        let output = wavelift().current_dir(&folder.0).args(line.split(' ')).arg(&job).output().unwrap();
        (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    for (line, said) in [
        (
            "run --validate --without barycentrics,pixel-subgroups --cache cache --report --out out",
            "draw 1, pixel shader:",
        ),
        ("run --without barycentrics,pixel-subgroups --cache cache --out out", "cache: 2 found, 0 translated"),
        ("translate --json -o module.spv", "\"reports\""),
        ("check --validate", "draw 1: 1 of 1 pixels agree"),
        ("check --json", "\"differing\""),
    ] {
        let (status, text) = command(line);
        assert!(status == Some(0) && text.contains(said), "{line}: {text}");
    }
    let read = |name| fs::read(folder.0.path().join(name)).unwrap();
    let (mut png, mut pixels) =
        (png::Decoder::new(std::io::Cursor::new(read("out/frame.png"))).read_info().unwrap(), [0; 16]);
    let info = png.next_frame(&mut pixels).unwrap();
    assert_eq!((info.width, info.height, to_words(&pixels)), (2, 2, drawn(".r ..")));
    assert_eq!(to_words(&read("out/frame.bin")), [0, 0, 0xffff, 0xffff_0000, 0, 0, 0, 0]);
    assert!(["module.1.vertex.spv", "module.1.pixel.spv"].iter().all(|name| to_words(&read(name))[0] == 0x0723_0203));
    let (status, text) = command("run --backend interp --out out");
    assert!(status == Some(1) && text.contains("describes draws"), "{text}");
}

#[test]
fn a_wrong_job_is_refused_with_its_cause() {
    let folder = Folder::new(&[]);
    folder.put("end", to_bytes([0xbf81_0000]));
    let good = "targets: {frame: {format: RGBA8_unorm, size: [4, 4]}, z: {format: d16_unorm, size: [4, 4]}}
        draws: [{colours: [frame], count: 3, vertex: {code: end.bin}, pixel: {wave: 32, code: end.bin}}]";
    assert!(Drawing::load(folder.write(good)).is_ok());
    let many = (0..65).map(|number| format!("t{number}: {{format: r8_uint, size: [1, 1]}}, ")).collect::<String>();
    for (old, new, cause) in [
        ("count: 3", "count: 3, state: {}", "not supported for the job's `isa`"),
        ("count: 3", "count: 3, patch: 3", "`patch` and `topology: patches` go together"),
        ("count: 3", "count: 3, first: 0xfffffffe", "below 2^32"),
        ("count: 3", "count: 3, attributes: [{format: r8_uint, buffer: none}]", "attribute 0 is `none`, which is no"),
        ("vertex: {", "vertex: {vgt_shader_stages_en: 0x20, ", "GS_EN asks for a geometry shader"),
        ("vertex: {", "vertex: {vgt_shader_stages_en: 0, ngg: true, ", "`ngg` is set by `vgt_shader_stages_en`"),
        ("vertex: {", "vertex: {rsrc1: 0, rsrc2: 4, ", "`vertex`: `rsrc2` takes 2 words"),
        ("wave: 32", "spi_ps_input_addr: 2", "needs `spi_ps_input_ena`"),
        ("wave: 32", "attributes: [{default: [1, 0, 0, 0]}]", "a `default` is"),
        ("wave: 32", "attributes: [{parameter: 32}]", "from 0 to 31"),
        ("wave: 32", "swizzles: [[0, 1, 2, 4]]", "channels 0 to 3"),
        ("wave: 32", "export: []", "did you mean `exports`?"),
        ("count: 3, ", "", "`count` is missing"),
        ("count: 3", "count: 0xffffffff, instances: 0xffffffff", "limit of 268435456 vertices"),
        ("count: 3", "count: 3, indices: {address: 0, bits: 8}", "16 or 32"),
        ("count: 3", "count: 3, depth_test: less", "needs a `depth` target"),
        ("count: 3", "count: 3, depth: z, stencil: {}", "d32_float_s8"),
        ("[frame]", "[z]", "`z` holds no colour"),
        ("[frame]", "[farme]", "`farme` is none of the `targets`"),
        ("[frame]", "[~]", "needs a target"),
        ("z: {", "Frame: {", "two targets or regions are named `Frame`"),
        ("z: {", "../z: {", "the target name \"../z\" becomes a file name"),
        ("z: {", "z: {clear: [2], ", "a depth from 0 to 1"),
        ("RGBA8_unorm", "r8_sint, clear: [128]", "cannot hold"),
        ("[4, 4]", "[0, 4]", "at least 1"),
        ("[4, 4]", "[0xffffffff, 0xffffffff], layers: 0xffffffff, samples: 0x80000000", "limit of 1073741824 bytes"),
        ("z: {", &format!("{many}z: {{"), "at most 64 targets"),
    ] {
        assert_mentions(Drawing::load(folder.write(&good.replacen(old, new, 1))).err().expect(cause), &[cause]);
    }
}
