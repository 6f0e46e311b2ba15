//! Loads a kernel from an AMDHSA code object, as the HSA runtime and the command processor would.
//!
//! The image, the kernel arguments and the dispatch packet become ordinary guest regions. Their addresses are user
//! data, so a module does not depend on them. The scratch descriptor is constant, which lets translation see that
//! accesses through it are private.

mod arguments;
mod object;

use std::ops::Range;

use self::object::CodeObject;
use crate::job::{Argument, JobMemory};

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

/// The processors of one generation.
pub(in crate::job) struct Family<Chip> {
    pub names: &'static str,
    /// Takes the low byte of the ELF header's flags.
    pub chip: fn(u8) -> Option<Chip>,
    /// Without them, a kernel learns the apertures from its queue or its hidden arguments.
    pub has_aperture_registers: bool,
    /// The V# that gives each of so many lanes its own bytes, at base 0.
    pub scratch_descriptor: fn(u32) -> [u32; 4],
}

/// What a launch needs to know of a kernel that has been placed.
pub(in crate::job) struct Placed<Chip> {
    pub chip: Chip,
    pub entry: u64,
    pub lanes: u32,
    pub rsrc1: u32,
    pub rsrc2: u32,
    pub lds_bytes: u32,
    pub scratch_bytes: u32,
    pub has_apertures: bool,
    pub user_data: Vec<u32>,
    /// The words of user data that hold no address.
    pub constant: Vec<Range<usize>>,
}

/// Places a kernel's regions in `layout`.
pub(in crate::job) fn load<Chip>(
    file: &[u8],
    request: &Request<'_>,
    family: &Family<Chip>,
    layout: &mut JobMemory,
) -> Result<Placed<Chip>, Error> {
    let (object, chip) = CodeObject::parse(file, request.entry, family)?;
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
    let (lanes, rsrc1, rsrc2) = (if has(WAVE32) { 32 } else { 64 }, descriptor.rsrc1, descriptor.rsrc2);
    let is_told = has(QUEUE) || kernel.parameters.iter().any(|parameter| parameter.kind == "hidden_shared_base");
    let has_apertures = family.has_aperture_registers || is_told && (kernargs.lds_bytes != 0 || has(FLAT_SCRATCH));

    // The image comes first, since it may have an address of its own.
    let base = request.code_address.unwrap_or_else(|| layout.find_room(object.image.len()));
    let (entry, properties) = (base.wrapping_add(descriptor.entry), descriptor.properties);
    layout.place("the code", Some(base), object.relocate(base)?).map_err(Error::Mismatch)?;
    let kernarg_address = layout.place("the kernel arguments", None, kernargs.bytes).map_err(Error::Mismatch)?;

    let (mut user_data, mut constant) = (Vec::new(), Vec::new());
    let order = [SCRATCH_DESCRIPTOR, DISPATCH_PACKET, QUEUE, KERNARGS, DISPATCH_ID, FLAT_SCRATCH, SCRATCH_SIZE];
    for property in order.into_iter().filter(|property| properties & property != 0) {
        let pointer = match property {
            KERNARGS => kernarg_address,
            DISPATCH_PACKET => {
                let packet = arguments::packet(request, scratch, kernargs.lds_bytes, kernarg_address)?;
                layout.place("the dispatch packet", None, packet).map_err(Error::Mismatch)?
            }
            QUEUE if !family.has_aperture_registers => {
                layout.place("the queue", None, arguments::queue()).map_err(Error::Mismatch)?
            }
            _ => {
                let words: &[u32] = match property {
                    SCRATCH_DESCRIPTOR => &(family.scratch_descriptor)(lanes),
                    SCRATCH_SIZE => &[scratch.saturating_add(3) & !3],
                    _ => &[0, 0],
                };
                constant.push(user_data.len()..user_data.len() + words.len());
                user_data.extend(words);
                continue;
            }
        };
        user_data.extend([pointer as u32, (pointer >> 32) as u32]);
    }
    let (lds_bytes, scratch_bytes) = (kernargs.lds_bytes, scratch);
    Ok(Placed { chip, entry, lanes, rsrc1, rsrc2, lds_bytes, scratch_bytes, has_apertures, user_data, constant })
}
