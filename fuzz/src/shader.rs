//! Makes a shader, with all that its translation takes, from any bytes.
//!
//! | words | hold |
//! | --- | --- |
//! | 0 to 3 | the choices of the launch state, the options, the host and its images; zeros are the defaults |
//! | 4, 5 | `COMPUTE_PGM_RSRC1` and `RSRC2`, or the state of a vertex or pixel shader |
//! | 6 to 37 | user data, or the program headers of a Maxwell draw |
//! | 38 to 69 | data, which every mapped page and constant bank repeats; also the state of a draw of groups |
//! | the rest | code |

use wavelift::heap::{DescriptorSizes, HeapLayout};
use wavelift::image::{Conversion, ImagePolicy, ImageUse};
use wavelift::rdna2::{Chip, Wave};
use wavelift::{
    AddressSpace, Dispatch, FloatMode, Guest, HostProfile, Layout, LdsPlacement, Options, WaveLowering, gcn, maxwell,
    rdna2,
};
use wavelift_runtime::model::Pc;

use crate::groups::{self, Draw};
use crate::{to_bytes, to_words};

const ENTRY: u64 = 0x8_0000_0000;
const BANK: u64 = 0x9_0000_0000;
const PAGE: u64 = 0x1000;
/// Where the parameters of a CUDA kernel start in bank 0.
const CUDA_PARAMETERS: usize = 0x140;

pub struct Input {
    pub guest: Box<dyn Guest>,
    pub options: Options,
    pub host: HostProfile,
    /// A draw whose stages all run the same code, if the choices ask for one.
    pub draw: Option<Draw>,
    arguments: Vec<u32>,
    memory: AddressSpace,
    policy: Always,
}

struct Always(Conversion);

impl ImagePolicy for Always {
    fn conversion(&self, _: Option<&[u32; 8]>, _: ImageUse) -> Conversion {
        self.0
    }
}

/// A word that is used up from its low bits.
pub(crate) struct Choices(pub u32);

impl Choices {
    pub fn of<T: Copy, const N: usize>(&mut self, values: [T; N]) -> T {
        let bits = N.next_power_of_two().ilog2();
        let value = values[(self.0 & ((1 << bits) - 1)) as usize % N];
        self.0 >>= bits;
        value
    }

    pub fn flag(&mut self) -> bool {
        self.of([false, true])
    }
}

/// Fills in either generation's builder of a pixel shader.
macro_rules! pixel {
    ($builder:expr, $choose:expr, $formats:expr, $controls:expr) => {{
        let mut choose = $choose;
        let inputs = choose.0 >> 16 & !0x80;
        let builder = $builder.user_data(16).input_enable(inputs, inputs);
        let controls = Vec::from_iter($controls.iter().map(|control| control & 0x78_073f));
        let builder = builder.input_control(&controls).colour_formats($formats & choose.of([0x7777_7777, 0x9999_9999]));
        builder.dual_source(choose.flag()).early_tests(choose.flag()).integer_facing(choose.flag())
    }};
}

impl Input {
    pub fn new(bytes: &[u8]) -> Option<Self> {
        let words = to_words(bytes);
        let (&[launch, options, host, images, rsrc1, rsrc2], rest) = words.split_first_chunk()?;
        let (user_data, rest) = rest.split_at_checked(32)?;
        let (data, code) = rest.split_at_checked(32)?;

        let launch = &mut Choices(launch);
        let is_maxwell = launch.flag();
        let (wave, chip) = (launch.of([Wave::Wave64, Wave::Wave32]), launch.of([Chip::Gfx1030, Chip::Gfx1013]));
        let workgroup = launch.of([
            [64, 1, 1],
            [32, 1, 1],
            [1, 1, 1],
            [16, 16, 1],
            [5, 3, 7],
            [128, 1, 1],
            [1, 1, 96],
            [1024, 1, 1],
        ]);
        let (lds, scratch) = (launch.of([4096, 0, 4, 65536]), launch.of([256, 0, 4, 4096]));
        let mut code = code.to_vec();
        let mut page: Vec<u8> = to_bytes(data).repeat(PAGE as usize / size_of_val(data));
        let (guest, arguments, nop, end): (Box<dyn Guest>, _, &[u32], &[u32]) = if is_maxwell {
            code.truncate(code.len() & !1);
            page.rotate_right(CUDA_PARAMETERS);
            // Bank 4 is not given, so its handles are zeros, and name the first header and sampler of the data.
            let mut choose = Choices(rsrc1);
            let resources = maxwell::Resources::default().handle_bank(choose.of([4, 0])).linked_samplers(choose.flag());
            let resources = resources.storage_buffers(0, 0x140..choose.of([0x140, 0x180]));
            let guest: Box<dyn Guest> = match Choices(images >> 24).flag() {
                true => Box::new(crate::maxwell_stage::launch(Choices(rsrc1), Choices(rsrc2), user_data)?),
                false => Box::new(
                    maxwell::Launch::builder(workgroup).lds(lds).local(scratch).resources(resources).build().ok()?,
                ),
            };
            let pools = maxwell::Arguments::default().textures(BANK..BANK + PAGE).samplers(BANK + 32..BANK + PAGE);
            let pools = pools.attributes((0..32).map(|location| (location, BANK + location as u64..BANK + PAGE)));
            let pools = pools.feedback([(1, BANK..BANK + PAGE)]);
            let arguments =
                pools.banks((0..4).map(|bank| (bank, BANK..BANK + PAGE))).code_segment(ENTRY).to_words().ok()?;
            (guest, arguments, &[0x0007_0f00, 0x50b0_0000], &[0x0007_000f, 0xe300_0000].repeat(2))
        } else {
            let kind = &mut Choices(images >> 24);
            let (stage, is_gcn) = (kind.of([0, 1, 0, 2]), kind.flag());
            let earlier = kind.of([gcn::Chip::Ps4Pro, gcn::Chip::Ps4, gcn::Chip::Gfx700]);
            let guest: Box<dyn Guest> = match stage {
                1 if is_gcn => Box::new(gcn_vertex(Choices(rsrc1), rsrc2).chip(earlier).scratch(scratch).build().ok()?),
                2 if is_gcn => {
                    let launch = gcn::PixelLaunch::builder().program_resources(0, 16 << 1 | rsrc2 & 0x300);
                    Box::new(pixel!(launch, Choices(rsrc1), rsrc2, data).chip(earlier).scratch(scratch).build().ok()?)
                }
                _ if is_gcn => {
                    let launch = gcn::Launch::builder(workgroup).chip(earlier).program_resources(rsrc1, rsrc2);
                    Box::new(launch.lds(lds).scratch(scratch).build().ok()?)
                }
                1 => Box::new(vertex(wave, Choices(rsrc1), rsrc2).chip(chip).scratch(scratch).build().ok()?),
                2 => {
                    let launch = pixel!(rdna2::PixelLaunch::builder(wave), Choices(rsrc1), rsrc2, data);
                    Box::new(launch.chip(chip).scratch(scratch).build().ok()?)
                }
                _ => {
                    let launch = rdna2::Launch::builder(wave, workgroup).chip(chip).program_resources(rsrc1, rsrc2);
                    Box::new(launch.lds(lds).scratch(scratch).build().ok()?)
                }
            };
            (guest, rdna2::with_border_table(user_data, BANK), &[0xbf80_0000], &[0xbf81_0000; 4])
        };
        if !launch.flag() {
            repair(&*guest, &mut code, nop);
            code.extend(end);
        }

        let mut memory = AddressSpace::new();
        memory.map(ENTRY, to_bytes(&code)).ok()?;
        let pairs = user_data.as_chunks().0.iter().chain(data.as_chunks().0);
        for address in pairs.map(|&[low, high]| u64::from(high & 0xffff) << 32 | u64::from(low)).chain([BANK]) {
            // Pointers may share a page.
            _ = memory.map(address & !(PAGE - 1), page.clone());
        }
        let conversion = launch.of([Conversion::FORMAT, Conversion::NONE, Conversion::SWIZZLE, Conversion::BOTH]);
        let policy = Always(conversion.with_filter(launch.flag()));
        let (options, host) =
            (self::options(Choices(options)), with_images(self::host(Choices(host)), Choices(images)));
        let draw = match (images >> 24 & 1 != 0, is_maxwell) {
            (false, _) => None,
            (true, false) => groups::draw(data.first_chunk()?, BANK, &options),
            (true, true) => crate::maxwell_stage::draw(Choices(data[0]), user_data, BANK, &options),
        };
        Some(Self { guest, options, host, draw, arguments, memory, policy })
    }

    pub fn dispatch(&self) -> Dispatch<'_> {
        Dispatch::new(ENTRY, &self.arguments, &self.memory).with_images(&self.policy)
    }
}

fn vertex(wave: Wave, mut choose: Choices, outputs: u32) -> rdna2::VertexLaunchBuilder {
    let builder = rdna2::VertexLaunch::builder(wave).user_data(16).output_control(outputs & 0xed_ffff);
    builder.ngg(choose.flag()).passthrough(choose.flag()).fetch_attributes(choose.flag())
}

fn gcn_vertex(mut choose: Choices, outputs: u32) -> gcn::VertexLaunchBuilder {
    let mut registers = gcn::StageRegisters::default();
    registers.vgt_instance_step_rate_0 = choose.of([1, 0, 3, u32::MAX]);
    let builder = gcn::VertexLaunch::builder(gcn::HardwareStage::Vs).registers(registers).user_data(16);
    builder.output_control(outputs & 0xed_ffff).fetch_attributes(choose.flag())
}

/// Replaces each word that starts no instruction, so that most inputs get past the decoder.
fn repair(guest: &dyn Guest, code: &mut [u32], nop: &[u32]) {
    let mut index = 0;
    while index < code.len() {
        index += match guest.isa().decode(&code[index..], Pc(4 * index as i64)) {
            Ok(instruction) => instruction.length.into(),
            Err(_) => {
                code[index..][..nop.len()].copy_from_slice(nop);
                nop.len()
            }
        };
    }
}

fn options(mut choose: Choices) -> Options {
    let (heap, mut layout) = (HeapLayout::default(), Choices(choose.0 >> 24));
    let (push_start, push_end) = layout.of([(0, 128), (0, 0), (4, 12), (100, 256)]);
    let (set, first_binding) = layout.of([(0, 16), (3, 0), (0, 1), (0, u32::MAX)]);
    Options::default()
        .float(choose.of([FloatMode::Guest, FloatMode::Fast, FloatMode::Strict]))
        .lds(choose.of([LdsPlacement::Auto, LdsPlacement::Shared, LdsPlacement::Buffer]))
        .waves(choose.of([WaveLowering::Auto, WaveLowering::Packed, WaveLowering::LaneLocal]))
        .tracing(!choose.flag())
        .optimistic(!choose.flag())
        .indirect(choose.flag())
        .keep_ir(choose.flag())
        .debug_info(choose.flag())
        .track_writes(choose.flag())
        .loop_budget(choose.of([None, Some(1 << 28), Some(0), Some(u32::MAX)]))
        .heap(choose.of([heap, heap.with_acceleration_structures(), heap.with_stride(96), heap.with_stride(1)]))
        .layout(Layout::default().push_constants(push_start..push_end).buffers(set, first_binding))
}

fn host(mut choose: Choices) -> HostProfile {
    let mut host = HostProfile::default();
    host.spirv_minor = choose.of([5, 3, 4, 6]);
    host.subgroup_size = choose.of([32, 64, 16, 8, 4, 128]);
    host.max_invocations = choose.of([1024, 128]);
    host.max_shared_bytes = choose.of([48 << 10, 16 << 10, 64 << 10, 0]);
    host.max_buffer_range = choose.of([u32::MAX, 1 << 27]);
    host.buffer_alignment = choose.of([16, 256, 4, 1]);
    host.max_uniform_range = choose.of([1 << 16, 1 << 14]);
    host.max_buffers = choose.of([1024, 8, 6, 4]);
    for feature in [
        &mut host.lockstep_subgroups,
        &mut host.splits_long_logic,
        &mut host.device_addresses,
        &mut host.float64,
        &mut host.buffer_atomics64,
        &mut host.shared_atomics64,
        &mut host.narrow_storage,
        &mut host.explicit_layout,
        &mut host.preserves_special_floats,
        &mut host.float16,
        &mut host.keeps_half_denormals,
        &mut host.singles.can_preserve,
        &mut host.singles.rounds_toward_zero,
        &mut host.singles.fuses,
        &mut host.doubles.honours_zeros,
        &mut host.orders_zeros,
        &mut host.tame_reciprocals,
        &mut host.honours_aliasing,
        &mut host.speculates_uniform_loads,
        &mut host.subgroup_arithmetic,
        &mut host.robust_buffers,
    ] {
        *feature ^= choose.flag();
    }
    host
}

fn with_images(mut host: HostProfile, mut choose: Choices) -> HostProfile {
    host.descriptor_heap = choose.of([None, Some(DescriptorSizes::new(32, 16, 32, 32))]);
    host.max_images = choose.of([1024, 16, 1, 0]);
    host.max_samplers = choose.of([1024, 16, 1, 0]);
    host.pixel_subgroup_size = choose.of([32, 0, 8, 64]);
    for feature in [
        &mut host.storage_images,
        &mut host.multisampled_storage,
        &mut host.image_atomics64,
        &mut host.cube_arrays,
        &mut host.min_lod,
        &mut host.descriptor_indexing,
        &mut host.ray_queries,
        &mut host.pixel_quads,
        &mut host.barycentrics,
        &mut host.stencil_export,
        &mut host.sample_shading,
        &mut host.demotes,
        &mut host.geometry,
        &mut host.vertex_stores,
        &mut host.transform_feedback,
    ] {
        *feature ^= choose.flag();
    }
    host
}
