//! What a guest supplies: a compiler, descriptors, and the launch state that its driver would set.

mod gcn;
mod maxwell;
pub mod radv;
pub mod rdna2;
mod source;

use clap::ValueEnum;
use wavelift::heap::HeapKey;
use wavelift::image::{Conversion, DescriptorFormat, ImagePolicy, ImageUse, SamplerUse};
use wavelift::rdna2::Wave;
use wavelift::vulkan::{DrawCall, DrawState};
use wavelift::{Dispatch, GuestMemory};

use self::maxwell::Maxwell;
use self::rdna2::Rdna2;
use super::format::Format;
use super::pipeline::{Image, Pipeline, Sampler, UAM};
use super::resources::Resources;
use crate::Result;

pub trait Guest {
    /// Writes all that [`load`](Self::load) needs into the pipeline's folder, or skips what its compiler cannot take.
    fn compile(&self, pipeline: &Pipeline) -> Result;

    /// How wavelift reads the next two.
    fn descriptors(&self) -> Option<DescriptorFormat>;

    /// The descriptor of an image, whose texels lie in guest memory unless it is multisampled.
    fn image(&self, image: Image, format: Format, address: u64) -> Result<[u32; 8]>;

    fn sampler(&self, sampler: Sampler, usage: SamplerUse) -> HeapKey;

    /// Adds the code and the driver's tables to guest memory, and returns the stages in order. It runs no compiler.
    fn load(&self, pipeline: &Pipeline, resources: &mut Resources) -> Result<Vec<Stage>>;

    /// The guest's form of the source's draw.
    fn call(&self, source: DrawCall) -> DrawCall;

    /// The guest's form of the source's fixed-function state.
    fn state(&self, _: &Pipeline, _: &Resources, source: DrawState) -> Result<DrawState> {
        Ok(source)
    }
}

pub struct Stage {
    pub launch: Box<dyn wavelift::Guest>,
    pub entry: u64,
    pub arguments: Vec<u32>,
    /// The keys of a job file that give the same launch, if it is a dispatch.
    pub job: Option<String>,
}

/// The host's views convert and swizzle, as in an emulator whose cache has them.
struct HostViews;

impl ImagePolicy for HostViews {
    fn conversion(&self, _: Option<&[u32; 8]>, _: ImageUse) -> Conversion {
        Conversion::NONE
    }
}

impl Stage {
    pub fn on<'a>(&'a self, memory: &'a dyn GuestMemory) -> Dispatch<'a> {
        Dispatch::new(self.entry, &self.arguments, memory).with_images(&HostViews)
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum GuestName {
    #[value(name = "rdna2-w32")]
    Rdna2Wave32,
    #[value(name = "rdna2-w64")]
    Rdna2Wave64,
    Rdna2Ngg,
    Maxwell,
    /// Only the code in a pipeline's `uam` folder
    MaxwellUam,
    Gcn,
    /// The source against itself
    Source,
}

impl GuestName {
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
    }

    /// Another compiler's code for the same hardware, which must agree too.
    pub fn second(self, pipeline: &Pipeline) -> Option<Self> {
        (self == Self::Maxwell && pipeline.folder.join(UAM).exists()).then_some(Self::MaxwellUam)
    }

    pub fn guest(self) -> Result<&'static dyn Guest> {
        match self {
            Self::Source => Ok(&source::Source),
            Self::Maxwell => Ok(&Maxwell::Nouveau),
            Self::MaxwellUam => Ok(&Maxwell::Uam),
            Self::Rdna2Wave32 => Ok(&const { Rdna2::plain(Wave::Wave32) }),
            Self::Rdna2Wave64 => Ok(&const { Rdna2::plain(Wave::Wave64) }),
            Self::Rdna2Ngg => Ok(&Rdna2::CULLING),
            Self::Gcn => Ok(&gcn::Gcn),
        }
    }
}
