//! A shader of the suite as Mesa's compiler made it for RDNA2, with the state that its driver would set up.

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use wavelift::heap::HeapKey;
use wavelift::image::{Conversion, ImagePolicy, ImageUse, SamplerUse, View};
use wavelift::rdna2::{Launch, Wave};
use wavelift::{AddressSpace, Dispatch, GuestMemory};

use super::shaders::Work;
use crate::race::bytes;
use crate::{Result, tool};

pub const WAVES: [u32; 2] = [32, 64];
/// The code reaches its descriptor set through a 32-bit pointer, under this high half.
const SET: u64 = 0x8000_0000_1000;
/// Bilinear, and clamped to the edge.
const SAMPLER: [u32; 4] = [0x92, 0, 0x50_0000, 0];

/// Compiles `MODULE.spv` in a folder into `MODULE-wWAVE.cs.*`.
pub fn compile(folder: &Path, module: &str, wave: u32, flags: &[&str]) -> Result {
    let mut command = Command::new("aco-compile");
    command.env_remove("VK_DRIVER_FILES").env_remove("LD_LIBRARY_PATH").current_dir(folder).args(flags);
    tool(command.args(["-w", &wave.to_string(), "-o", &format!("{module}-w{wave}"), &format!("{module}.spv")]))
}

/// One of the statistics that compiling wrote.
pub fn statistic(folder: &Path, module: &str, wave: u32, name: &str) -> Result<u32> {
    let text = fs::read_to_string(folder.join(format!("{module}-w{wave}.cs.stats")))?;
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")?.parse().ok());
    Ok(value.ok_or_else(|| format!("the statistics of {module} lack `{name}`"))?)
}

/// The host's views convert and swizzle, as in an emulator whose cache has them.
struct HostViews;

impl ImagePolicy for HostViews {
    fn conversion(&self, _: Option<&[u32; 8]>, _: ImageUse) -> Conversion {
        Conversion::NONE
    }
}

/// Guest memory with a work's buffers, its descriptor set and the code of both wave sizes.
pub struct Guest {
    pub memory: AddressSpace,
    pub ranges: Vec<Range<u64>>,
    /// What the GLSL binds in place of the buffers, if they are images.
    pub textures: Vec<HeapKey>,
    /// One for each wave size.
    pub launches: Vec<Launch>,
    user_data: Vec<u32>,
}

impl Guest {
    pub fn new(folder: &Path, name: &str, work: &Work) -> Result<Self> {
        let (mut memory, mut ranges, mut set, mut textures) = (AddressSpace::new(), Vec::new(), Vec::new(), Vec::new());
        for (words, index) in work.buffers.iter().zip(1u64..) {
            let (address, size) = (index << 40, size_of_val(&words[..]));
            memory.map(address, bytes(words))?;
            ranges.push(address..address + size as u64);
            let Some(last) = work.image_side.map(|side| side - 1) else {
                set.extend([0, (address >> 32) as u32, size as u32, 0x3101_6fac]);
                continue;
            };
            let words =
                [0, index as u32 | 56 << 20 | last << 30, last >> 2 | last << 14 | 1 << 31, 0x9000_0fac, 0, 0, 0, 0];
            let mut view = View::default();
            (view.swizzled, view.storage_level) = if index == 1 { (true, None) } else { (false, Some(0)) };
            textures.push(HeapKey::Image(words, view));
            // A sampled image has room for a second descriptor.
            set.extend(words.into_iter().chain(std::iter::repeat_n(0, 8 * usize::from(index == 1))));
        }
        if work.image_side.is_some() {
            textures.push(HeapKey::Sampler(SAMPLER, SamplerUse::default()));
            set.extend(SAMPLER);
        }
        memory.map(SET, bytes(&set))?;

        let user_data = [&[0, 0, SET as u32], &work.constants[..]].concat();
        let mut launches = Vec::new();
        for wave in WAVES {
            memory.map(u64::from(wave) << 20, fs::read(folder.join(format!("{name}-w{wave}.cs.bin")))?)?;
            let builder = Launch::builder(if wave == 32 { Wave::Wave32 } else { Wave::Wave64 }, work.workgroup);
            let builder =
                builder.user_data(user_data.len()).group_ids(work.workgroup.map(|size| size > 1)).tg_size(true);
            launches.push(builder.mode(0x1c0).lds(statistic(folder, name, wave, "LDS size")?).build()?);
        }
        Ok(Self { memory, ranges, textures, launches, user_data })
    }

    pub fn dispatch<'a>(&'a self, wave: u32, memory: &'a dyn GuestMemory) -> Dispatch<'a> {
        Dispatch::new(u64::from(wave) << 20, &self.user_data, memory).with_images(&HostViews)
    }
}
