//! Loads a kernel from an AMDHSA code object, as the HSA runtime and the command processor would.
//!
//! The image, the kernel arguments and the dispatch packet become ordinary guest regions. Their addresses are user
//! data, so a module does not depend on them. The scratch descriptor is constant, which lets translation see that
//! accesses through it are private.

mod arguments;
mod object;

use self::object::CodeObject;
use crate::job::{Argument, JobMemory, LoadedCode};
use crate::rdna2::isa::VSharp;
use crate::rdna2::{Launch, Wave};

/// The bits of a descriptor's kernel code properties. The first seven enable user data, in the order of its registers.
const SCRATCH_DESCRIPTOR: u32 = 1 << 0;
const DISPATCH_PACKET: u32 = 1 << 1;
const QUEUE: u32 = 1 << 2;
const KERNARGS: u32 = 1 << 3;
const DISPATCH_ID: u32 = 1 << 4;
const FLAT_SCRATCH: u32 = 1 << 5;
const SCRATCH_SIZE: u32 = 1 << 6;
const WAVE32: u32 = 1 << 10;
const DYNAMIC_STACK: u32 = 1 << 11;

/// Why a kernel cannot be loaded.
#[derive(Debug, thiserror::Error)]
pub(in crate::job) enum Error {
    #[error("the code object is malformed: {0}")]
    Malformed(String),
    #[error("the code object cannot be loaded: {0}")]
    Unsupported(String),
    /// The job does not fit the kernel.
    #[error("{0}")]
    Mismatch(String),
    #[error(transparent)]
    Launch(#[from] crate::Error),
}

/// How a kernel is to be launched.
pub(in crate::job) struct Request<'a> {
    pub entry: Option<&'a str>,
    pub code_address: Option<u64>,
    pub workgroup: [u32; 3],
    pub groups: [u32; 3],
    /// The grid in threads, if its last workgroups may be partial.
    pub threads: Option<[u32; 3]>,
    pub arguments: &'a [Argument],
    /// Bytes of scratch for each lane beyond the kernel's fixed size.
    pub stack: Option<u32>,
}

/// Places a kernel's regions in `layout`.
pub(in crate::job) fn load(file: &[u8], request: &Request<'_>, layout: &mut JobMemory) -> Result<LoadedCode, Error> {
    let object = CodeObject::parse(file, request.entry)?;
    let CodeObject { kernel, descriptor, .. } = &object;
    let has = |property: u32| descriptor.properties & property != 0;
    let (name, [x, y, z]) = (&kernel.name, request.workgroup);
    if let Some([a, b, c]) = kernel.required_workgroup.filter(|&required| required != request.workgroup) {
        return Err(Error::Mismatch(format!("`{name}` needs a workgroup of {a} x {b} x {c}, not {x} x {y} x {z}")));
    } else if x.saturating_mul(y).saturating_mul(z) > kernel.max_lanes {
        let most = kernel.max_lanes;
        return Err(Error::Mismatch(format!("`{name}` has at most {most} lanes in a workgroup, not {x} x {y} x {z}")));
    } else if has(DYNAMIC_STACK) && request.stack.is_none() {
        let why = "recurses or calls through pointers, so its stack has no known size; give `stack` in bytes a lane";
        return Err(Error::Mismatch(format!("`{name}` {why}")));
    }

    let kernargs = arguments::kernargs(kernel, descriptor.lds_bytes, request)?;
    let scratch = descriptor.scratch_bytes.saturating_add(request.stack.unwrap_or(0));
    let wave = if has(WAVE32) { Wave::Wave32 } else { Wave::Wave64 };
    let mut launch = Launch::builder(wave, request.workgroup)
        .chip(object.chip)
        .program_resources(descriptor.rsrc1, descriptor.rsrc2)
        // The runtime's handler ends a kernel that traps, though its descriptor leaves the bit clear.
        .trap_handler(true)
        .lds(kernargs.lds_bytes)
        .scratch(scratch);

    // The image comes first, since it may have an address of its own.
    let base = request.code_address.unwrap_or_else(|| layout.find_room(object.image.len()));
    let (entry, properties) = (base.wrapping_add(descriptor.entry), descriptor.properties);
    layout.place("the code", Some(base), object.relocate(base)?).map_err(Error::Mismatch)?;
    let kernarg_address = layout.place("the kernel arguments", None, kernargs.bytes).map_err(Error::Mismatch)?;

    let mut user_data = Vec::new();
    let order = [SCRATCH_DESCRIPTOR, DISPATCH_PACKET, QUEUE, KERNARGS, DISPATCH_ID, FLAT_SCRATCH, SCRATCH_SIZE];
    for property in order.into_iter().filter(|property| properties & property != 0) {
        let pointer = match property {
            KERNARGS => kernarg_address,
            DISPATCH_PACKET => {
                let packet = arguments::packet(request, scratch, kernargs.lds_bytes, kernarg_address)?;
                layout.place("the dispatch packet", None, packet).map_err(Error::Mismatch)?
            }
            _ => {
                let words: &[u32] = match property {
                    SCRATCH_DESCRIPTOR => &scratch_descriptor(wave),
                    SCRATCH_SIZE => &[scratch.saturating_add(3) & !3],
                    _ => &[0, 0],
                };
                launch = launch.fixed_user_data(user_data.len(), words);
                user_data.extend(words);
                continue;
            }
        };
        user_data.extend([pointer as u32, (pointer >> 32) as u32]);
    }
    let launch = launch.grid_in_threads(request.threads.is_some()).build()?;
    if let Some(threads) = request.threads {
        user_data.resize(launch.user_data(), 0);
        user_data.extend(threads);
    }
    Ok(LoadedCode { guest: Box::new(launch), entry, arguments: user_data })
}

/// The V# that gives each lane its own bytes, at base 0.
fn scratch_descriptor(wave: Wave) -> [u32; 4] {
    const SELECT_XYZW: u32 = 0xfac;
    const FORMAT_32_UINT: u32 = 20;
    const UNCHECKED: u32 = 2;
    let descriptor = VSharp {
        swizzle_enable: 1,
        num_records: u32::MAX,
        dst_sel: SELECT_XYZW,
        format: FORMAT_32_UINT,
        index_stride: if wave == Wave::Wave32 { 2 } else { 3 },
        add_tid: 1,
        resource_level: 1,
        oob_select: UNCHECKED,
        ..VSharp::default()
    };
    descriptor.to_words()
}
