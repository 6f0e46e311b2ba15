//! What a job's keys mean to RDNA2.

#[path = "amd/compute.rs"]
mod compute;

pub(super) use self::compute::load;
use super::Extensions;
use super::elf::hsa::Family;
use super::file::{self, Word};
use crate::rdna2::isa::VSharp;
use crate::rdna2::{self as guest, Chip, Extension, Wave};

const ISA: &str = "rdna2";

const FAMILY: Family<Chip> = Family {
    names: "gfx1030 to gfx1036 or gfx1013",
    // 0x53 is gfx10-3-generic, and 0x52 gfx10-1-generic.
    chip: |processor| match processor {
        0x36..=0x39 | 0x3d | 0x3e | 0x45 | 0x53 => Some(Chip::Gfx1030),
        0x42 | 0x52 => Some(Chip::Gfx1013),
        _ => None,
    },
    has_aperture_registers: true,
    scratch_descriptor,
};

pub(super) fn offered(extensions: &Extensions) -> &[Extension] {
    &extensions.rdna2
}

pub(super) fn wave(lanes: Option<u32>) -> Result<Wave, String> {
    match lanes {
        Some(32) => Ok(Wave::Wave32),
        Some(64) | None => Ok(Wave::Wave64),
        Some(other) => Err(format!("`wave` is 32 or 64, not {other}")),
    }
}

pub(super) fn chip(name: Option<Word<file::Chip>>) -> Result<Chip, String> {
    match name {
        Some(Word(file::Chip::Gfx1030)) | None => Ok(Chip::Gfx1030),
        Some(Word(file::Chip::Gfx1013)) => Ok(Chip::Gfx1013),
        Some(_) => Err("RDNA2's `chip` is gfx1030 or gfx1013".into()),
    }
}

fn scratch_descriptor(lanes: u32) -> [u32; 4] {
    const SELECT_XYZW: u32 = 0xfac;
    const FORMAT_32_UINT: u32 = 20;
    const UNCHECKED: u32 = 2;
    let descriptor = VSharp {
        swizzle_enable: 1,
        num_records: u32::MAX,
        dst_sel: SELECT_XYZW,
        format: FORMAT_32_UINT,
        index_stride: (lanes / 8).ilog2(),
        add_tid: 1,
        resource_level: 1,
        oob_select: UNCHECKED,
        ..VSharp::default()
    };
    descriptor.to_words()
}
