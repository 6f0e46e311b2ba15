//! What a job's keys mean to GCN.

#[allow(clippy::duplicate_mod)]
#[path = "amd/compute.rs"]
mod compute;

pub(super) use self::compute::load;
use super::Extensions;
use super::elf::hsa::Family;
use super::file::{self, Word};
use crate::gcn::isa::{VSharp, Wave};
use crate::gcn::{self as guest, Chip, Extension};

const ISA: &str = "gcn";

const FAMILY: Family<Chip> = Family {
    names: "gfx700 to gfx705",
    chip: |processor| matches!(processor, 0x22..=0x26 | 0x3b).then_some(Chip::Gfx700),
    has_aperture_registers: false,
    scratch_descriptor,
};

pub(super) fn offered(extensions: &Extensions) -> &[Extension] {
    &extensions.gcn
}

pub(super) fn wave(lanes: Option<u32>) -> Result<Wave, String> {
    match lanes {
        Some(64) | None => Ok(Wave::Wave64),
        Some(other) => Err(format!("GCN's `wave` is 64, not {other}")),
    }
}

pub(super) fn chip(name: Option<Word<file::Chip>>) -> Result<Chip, String> {
    match name {
        Some(Word(file::Chip::Ps4)) | None => Ok(Chip::Ps4),
        Some(Word(file::Chip::Ps4Pro)) => Ok(Chip::Ps4Pro),
        Some(Word(file::Chip::Gfx700)) => Ok(Chip::Gfx700),
        Some(_) => Err("GCN's `chip` is ps4, ps4pro or gfx700".into()),
    }
}

fn scratch_descriptor(lanes: u32) -> [u32; 4] {
    const FORMAT_32_UINT: u32 = 4 << 3 | 4;
    const WORDS: u32 = 1;
    let descriptor = VSharp {
        swizzle_enable: 1,
        num_records: u32::MAX,
        format: FORMAT_32_UINT,
        element_size: WORDS,
        index_stride: (lanes / 8).ilog2(),
        add_tid: 1,
        ..VSharp::default()
    };
    descriptor.to_words()
}
