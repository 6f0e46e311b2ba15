//! An AMD host with no GPU: Mesa's RADV gives the profile, its compiler ACO makes RDNA2 code of a module, and the
//! interpreter runs that code. This module does the driver's part, and binds from the plan as an emulator would.

mod images;
mod memory;
mod pipeline;

use std::process::Command;

use wavelift::heap::{self, HeapKey, MISS_WORDS};
use wavelift::job::{self, Job, Outcome};
use wavelift::{
    BindingKind, Bindings, DescriptorType, FAULT_WORDS, FaultKind, HostProfile, Options, Shader, check_faults,
};

use self::memory::DeviceMemory;
use self::pipeline::Pipeline;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const FAMILY: &str = "RADV_FORCE_FAMILY";
/// The descriptors in each array, as `aco-compile` lays it out.
const ARRAY_SLOTS: usize = 1024;
/// The workgroups that take an indirect grid's groups in turn.
const POOL: u32 = 3;

/// Makes a process find RADV's device that only compiles, and no other.
pub fn choose(command: &mut Command) -> &mut Command {
    command.env(FAMILY, "navi21").env("VK_DRIVER_FILES", "/usr/share/vulkan/icd.d/radeon_icd.x86_64.json");
    command.env_remove("LD_LIBRARY_PATH").env_remove("VK_LAYER_PATH")
}

/// Whether this process was started so.
pub fn is_chosen() -> bool {
    std::env::var_os(FAMILY).is_some()
}

/// Like `Job::run`. A refusal or a fault of the guest's shader is a `job::Error`.
pub fn run(job: &Job, profile: &HostProfile, options: &Options) -> Result<Outcome> {
    let (served, given) = (images::Served(job.memory()), job.dispatch());
    let guest = wavelift::Dispatch::new(given.entry, given.arguments, &served);
    let shader = wavelift::translate(job.guest(), &guest, profile, options).map_err(job::Error::from)?;
    let (pipeline, bindings) = (Pipeline::new(&shader, profile)?, shader.plan().evaluate(&guest)?);
    let mut picked = Vec::new();
    loop {
        let counts = job.groups().counts(job.memory())?;
        let memory = DeviceMemory::new(job.memory())?;
        let mut dispatch =
            Dispatch { job, shader: &shader, bindings: &bindings, picked: &picked, counts, memory, hidden: Vec::new() };
        dispatch.run(&pipeline)?;
        let missed = Vec::from_iter(HeapKey::missed(&dispatch.read(BindingKind::Misses, MISS_WORDS)));
        let faults: [u32; FAULT_WORDS] =
            dispatch.read(BindingKind::Faults, FAULT_WORDS).try_into().expect("as many as were asked for");
        let memory = dispatch.memory.download(job.memory());
        let known = picked.len();
        missed.into_iter().for_each(|key| picked.extend((!picked.contains(&key)).then_some(key)));
        if faults[0] == FaultKind::Assumption as u32 {
            return run(job, profile, &options.clone().optimistic(false));
        } else if picked.len() == known || picked.len() > ARRAY_SLOTS {
            check_faults(faults, job.guest(), &guest).map_err(job::Error::from)?;
            return Ok(job.outcome(memory, vec![shader]));
        }
    }
}

struct Dispatch<'a> {
    job: &'a Job,
    shader: &'a Shader,
    bindings: &'a Bindings,
    /// The descriptors in the heap, by slot.
    picked: &'a [HeapKey],
    counts: [u32; 3],
    memory: DeviceMemory,
    /// The address of each hidden buffer.
    hidden: Vec<(BindingKind, u64)>,
}

impl Dispatch<'_> {
    fn groups(&self) -> [u32; 3] {
        if self.shader.interface().spill.is_some_and(|spill| spill.pooled) { [POOL, 1, 1] } else { self.counts }
    }

    fn run(&mut self, pipeline: &Pipeline) -> Result<()> {
        let mut sets = Vec::new();
        for set in self.shader.interface().bindings.chunk_by(|a, b| a.set == b.set) {
            let mut words = Vec::new();
            for binding in set {
                // An image's descriptor starts at a multiple of 32 bytes.
                if matches!(binding.kind.descriptor_type(), DescriptorType::SampledImage | DescriptorType::StorageImage)
                {
                    words.resize(words.len().next_multiple_of(8), 0);
                }
                words.extend(self.descriptors(binding.kind)?);
            }
            sets.push((set[0].set, self.memory.add_table(&words)?));
        }
        let groups = self.groups();
        pipeline.dispatch(&mut self.memory, &sets, &self.bindings.push_constants, groups)
    }

    /// What a set holds for one binding.
    fn descriptors(&mut self, kind: BindingKind) -> Result<Vec<u32>> {
        let Self { bindings, memory, .. } = self;
        let describe = |key| images::descriptor(key, kind.descriptor_type(), memory);
        let words = match kind {
            BindingKind::SampledImage(index) | BindingKind::StorageImage(index) => {
                let image = &bindings.images[index as usize];
                return describe(Some(HeapKey::Image(image.descriptor, image.view)));
            }
            BindingKind::Sampler(index) => {
                let sampler = &bindings.samplers[index as usize];
                return describe(Some(HeapKey::Sampler(sampler.descriptor, sampler.usage)));
            }
            _ if kind.is_array() => {
                let slots = (0..ARRAY_SLOTS).map(|slot| describe(self.picked.get(slot).copied()));
                return Ok(slots.collect::<Result<Vec<_>>>()?.concat());
            }
            BindingKind::Resource(index) | BindingKind::Constants(index) => match &bindings.resources[index as usize] {
                resource if resource.range.is_empty() => vec![0; 4],
                resource => {
                    let (start, padding) = (memory.address_of(resource.range.start)?, u64::from(resource.padding));
                    return Ok(buffer_descriptor(start - padding, resource.range.end - resource.range.start + padding));
                }
            },
            BindingKind::Parameters => bindings.parameters.clone(),
            BindingKind::Faults => vec![0; FAULT_WORDS],
            BindingKind::Misses => vec![0; MISS_WORDS],
            BindingKind::PageTable => memory.page_table.snapshot().words().to_vec(),
            BindingKind::WrittenPages => vec![0; memory.page_table.snapshot().bitmap_words()],
            BindingKind::DescriptorTable => heap::descriptor_table(self.picked.iter().copied().zip(0..u32::MAX)),
            BindingKind::Persistent => memory::words(&self.job.persistent()[..]),
            BindingKind::GroupCounts => self.counts.to_vec(),
            BindingKind::SharedSlices => {
                let slice = self.shader.interface().spill.map_or(0, |spill| spill.slice_bytes as usize / 4);
                let words = self.groups().iter().try_fold(slice, |words, &count| words.checked_mul(count as usize));
                vec![0; words.filter(|&words| words < 1 << 28).ok_or("the grid's LDS takes over 1 GiB")?]
            }
            _ => return Err(format!("this host cannot bind {kind:?}").into()),
        };
        let address = self.memory.add(&words)?;
        self.hidden.push((kind, address));
        Ok(buffer_descriptor(address, size_of_val(&words[..]) as u64))
    }

    /// The first words of a hidden buffer, or zeros if the shader has none of this kind.
    fn read(&self, kind: BindingKind, count: usize) -> Vec<u32> {
        let found = self.hidden.iter().find(|hidden| hidden.0 == kind);
        found.map_or_else(|| vec![0; count], |&(_, address)| self.memory.read(address, count))
    }
}

/// RADV's V#: raw, and with its size rounded up to whole words.
fn buffer_descriptor(address: u64, bytes: u64) -> Vec<u32> {
    vec![address as u32, (address >> 32) as u32, bytes.next_multiple_of(4) as u32, 0x3101_6fac]
}
