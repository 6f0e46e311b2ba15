//! A guest whose images have two words, and whose samplers have eight with a border colour in the last four.

use wavelift::custom::Launch;
use wavelift::heap::HeapKey;
use wavelift::image::{Border, Format, Number, SamplerUse};
use wavelift::job::{Job, Outcome};
use wavelift::{AddressSpace, Dispatch, Groups, Guest, HostProfile, Options, Shader};

use super::everywhere;
use crate::harness::{assert_mentions, device, to_bytes, to_words, validate};

const CODE: u64 = 0x1000;
const TEXELS: u64 = 0x2000;
const SAMPLERS: u64 = 0x3000;
const OUTPUT: u64 = 0x4000;

wavelift::isa! {
    name: Wide,
    branches: per_lane,
    descriptors: {
        PICTURE: { words: 2, fields: { address: 0..=23, width: 24..=39 }, image: describe_picture(words) },
        FILTER: {
            words: 8,
            fields: { is_bordered: 0, red: 128..=159, green: 160..=191, blue: 192..=223, alpha: 224..=255 },
            sampler: describe_filter(words),
        },
    },
    encodings: { ONLY: { match: { 31: 1 }, fields: { op: 0..=7 } } },

    fn describe_picture(words: [u32; 2]) -> ImageDescription {
        let width = field_of(words, PICTURE.width);
        let mut image = ImageDescription {
            exists: true, address: field_of(words, PICTURE.address) as u64, shape: 1, size: [width, 1, 1],
            format: FormatDescription { packing: TexelPacking::Channels, widths: 0x2020_2020, number: TexelNumber::Float, .. },
            total_levels: 1, levels: [0, 1], layers: [0, 1], samples: 1, slice_bytes: 16 * width as u64,
            swizzle: [ChannelSource::X, ChannelSource::Y, ChannelSource::Z, ChannelSource::W],
            ..
        };
        image.row_bytes[0] = 16 * width;
        image
    }

    fn describe_filter(words: [u32; 8]) -> SamplerDescription {
        let mut border_colour = [0u32; 4];
        for i in 0..4 { border_colour[i] = field_of(words, [FILTER.red, FILTER.green, FILTER.blue, FILTER.alpha][i]); }
        let mode = if flag_of(words, FILTER.is_bordered) { WrapMode::Border } else { WrapMode::Edge };
        SamplerDescription { address: [mode; 3], border: BorderKind::Colour, border_colour, seamless: true, .. }
    }

    fn memory_at(base: u64, offset: u32) -> Location { Location { space: Space::Global, when: true, base, offset, .. } }

    #[instruction(name = "SAMPLE_{source}", for = { source: [BOUND, PICKED] }, encoding = ONLY, op = source)]
    fn sample() {
        let (lane, mut sampler) = (local_id(0), [0u32; 8]);
        for i in 0..8 {
            sampler[i] = if source == BOUND { argument(2 + i) } else { load::<u32>(memory_at(0x3000, 32 * (lane & 1) + 4 * i)) };
        }
        let position = [fmul(fadd(u32_to_f32(lane), 0.5), 0.5).to_bits(), 0x3f00_0000, 0];
        let at = Texels { when: true, descriptor: [argument(0), argument(1)], identity: argument(0), shape: 1, levels: 1, position, .. };
        store(memory_at(0x4000, 16 * lane), image_sample(at, Filtering { sampler, .. }));
        end();
    }
}

const INSIDE: [[f32; 4]; 2] = [[1.0, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, 8.0]];
const BLACK: [f32; 4] = [0.0, 0.0, 0.0, 1.0];
const WHITE: [f32; 4] = [1.0; 4];
const ORANGE: [f32; 4] = [1.0, 0.5, 0.0, 0.25];

fn sampler(border: [f32; 4]) -> [u32; 8] {
    let [red, green, blue, alpha] = border.map(f32::to_bits);
    [1, 0, 0, 0, red, green, blue, alpha]
}

fn launch() -> Launch<Wide> {
    Launch::builder(Wide::new(), 32, [4, 1, 1]).build().unwrap()
}

fn arguments(border: [f32; 4]) -> Vec<u32> {
    [&[TEXELS as u32 | 2 << 24, 0][..], &sampler(border)].concat()
}

/// Four lanes sample a row of two texels, so the last two get the border. Picked samplers alternate.
fn job(is_picked: bool, borders: [[f32; 4]; 2]) -> Job {
    let mut memory = AddressSpace::new();
    memory.map(CODE, to_bytes([0x8000_0000 | u32::from(is_picked)])).unwrap();
    memory.map(TEXELS, to_bytes(INSIDE.concat().into_iter().map(f32::to_bits))).unwrap();
    memory.map(SAMPLERS, to_bytes(borders.map(sampler).concat())).unwrap();
    memory.map(OUTPUT, vec![0xee; 64]).unwrap();
    Job::new(launch(), CODE, &arguments(borders[0]), Groups::Direct([1; 3]), memory)
}

fn results(outcome: &Outcome) -> Vec<f32> {
    to_words(outcome.region(&format!("{OUTPUT:#x}")).unwrap()).into_iter().map(f32::from_bits).collect()
}

#[test]
fn the_format_and_the_packers_come_from_the_spec() {
    let format = launch().descriptors().unwrap();
    assert_eq!((format.image_words(), format.sampler_words()), (2, 8));
    let words = Picture { address: 0xff12_3456, width: 0xabcd }.to_words();
    assert_eq!(words, [0xcd12_3456, 0xab]);
    let image = format.image(&words).unwrap();
    assert_eq!((image.address, image.size), (0x12_3456, [0xabcd, 1, 1]));
    assert_eq!(image.format, Format::Channels([32; 4], Number::Float));
    assert_eq!(format.sampler(&sampler(ORANGE)).unwrap().border, Border::Colour(ORANGE.map(f32::to_bits)));
}

#[test]
fn all_eight_words_of_a_sampler_reach_both_back_ends() {
    for (is_picked, outside) in [(false, [WHITE, WHITE]), (true, [WHITE, BLACK])] {
        for outcome in everywhere(&job(is_picked, [WHITE, BLACK])) {
            assert_eq!(results(&outcome), [INSIDE, outside].concat().concat());
        }
    }
}

#[test]
fn the_interpreter_takes_any_border_and_vulkan_names_one_that_it_lacks() {
    let job = job(false, [ORANGE; 2]);
    assert_eq!(results(&job.interpret(100).unwrap()), [INSIDE, [ORANGE; 2]].concat().concat());
    require!(Vulkan);
    assert_mentions(job.run(&device(), &job.options()).err().unwrap(), &["a border other than clear, black or white"]);
}

#[test]
fn a_stored_plan_gives_the_whole_sampler_of_each_dispatch() {
    let (job, host) = (job(false, [WHITE; 2]), HostProfile::default());
    let shader = job.translate(&host, &Options::default()).unwrap();
    validate(&shader, &host);
    let (shader, arguments) = (Shader::from_bytes(&shader.to_bytes()).unwrap(), arguments(ORANGE));
    let bindings = shader.plan().evaluate(&Dispatch::new(CODE, &arguments, job.memory())).unwrap();
    assert_eq!(bindings.images[0].descriptor, [0x0200_2000, 0, 0, 0, 0, 0, 0, 0]);
    let key = HeapKey::from(&bindings.samplers[0]);
    assert_eq!(key, HeapKey::WideSampler(sampler(ORANGE), SamplerUse::default()));
    assert_eq!((key.to_words()[0], HeapKey::from_words(key.to_words())), (0x2800_0000, Some(key)));
}
