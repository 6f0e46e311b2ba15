//! Lays out a kernel's arguments, the hidden ones included, and its dispatch packet.

use super::object::{Kernel, Parameter};
use super::{Error, Request};
use crate::job::Argument;

const MAX_KERNARG_BYTES: u32 = 1 << 20;
/// Compilers widen the last load, so the segment is padded to a multiple of this.
const KERNARG_PADDING: usize = 64;
/// The high words of flat addresses in LDS and in scratch, as `isa-spec/amd/machine.yaml` has them.
const APERTURES: [u32; 2] = [0x8000_0000, 0x7000_0000];

pub(super) struct Kernargs {
    pub bytes: Vec<u8>,
    /// The kernel's own LDS and that of its arguments.
    pub lds_bytes: u32,
}

pub(super) fn kernargs(kernel: &Kernel, fixed_lds: u32, request: &Request<'_>) -> Result<Kernargs, Error> {
    if kernel.kernarg_bytes > MAX_KERNARG_BYTES {
        return Err(Error::Unsupported(format!("its arguments take more than {MAX_KERNARG_BYTES} bytes")));
    }
    let (hidden, explicit): (Vec<_>, Vec<_>) = kernel.parameters.iter().partition(|p| p.kind.starts_with("hidden_"));
    if explicit.len() != request.arguments.len() {
        let (name, wanted, given) = (&kernel.name, explicit.len(), request.arguments.len());
        return Err(Error::Mismatch(format!("`{name}` takes {wanted} arguments, and `args` has {given}")));
    }

    let mut bytes = vec![0; (kernel.kernarg_bytes as usize).max(1).next_multiple_of(KERNARG_PADDING)];
    let mut write = |parameter: &Parameter, value: &[u8]| {
        let place = bytes.get_mut(parameter.offset as usize..).and_then(|rest| rest.get_mut(..value.len()));
        let place = place.ok_or_else(|| Error::Malformed("an argument lies outside the kernarg segment".into()));
        place.map(|place| place.copy_from_slice(value))
    };
    let mut lds_bytes = fixed_lds;
    for (number, (parameter, argument)) in (1..).zip(explicit.into_iter().zip(request.arguments)) {
        let mismatch = |what: String| Err(Error::Mismatch(format!("argument {number} of `{}` {what}", kernel.name)));
        match (argument, parameter.kind == "dynamic_shared_pointer") {
            (Argument::Lds(size), true) => {
                let alignment = parameter.pointee_alignment.unwrap_or(16);
                let start = lds_bytes.checked_next_multiple_of(alignment).unwrap_or(u32::MAX);
                write(parameter, &start.to_le_bytes())?;
                lds_bytes = start.saturating_add(*size);
            }
            (Argument::Value(value), false) if value.len() == parameter.size as usize => write(parameter, value)?,
            (Argument::Value(value), false) => {
                return mismatch(format!("has {} bytes, and the job gives {}", parameter.size, value.len()));
            }
            (Argument::Value(_), true) => return mismatch("points to LDS; give it as {lds: BYTES}".into()),
            (Argument::Lds(_), false) => return mismatch("does not point to LDS".into()),
        }
    }

    // The rest are 0: offsets, and pointers to services of the HSA runtime, which fault if they are used.
    let [x, y, z] = request.workgroup;
    let rest = |axis: usize| request.threads.map_or(0, |threads| threads[axis] % request.workgroup[axis].max(1));
    let [groups_x, groups_y, groups_z] = [0, 1, 2].map(|axis| request.groups[axis] - u32::from(rest(axis) != 0));
    for parameter in hidden {
        let value = match parameter.kind.as_str() {
            "hidden_block_count_x" => groups_x,
            "hidden_block_count_y" => groups_y,
            "hidden_block_count_z" => groups_z,
            "hidden_group_size_x" => x,
            "hidden_group_size_y" => y,
            "hidden_group_size_z" => z,
            "hidden_remainder_x" => rest(0),
            "hidden_remainder_y" => rest(1),
            "hidden_remainder_z" => rest(2),
            "hidden_grid_dims" => dimensions(request).into(),
            "hidden_dynamic_lds_size" => lds_bytes - fixed_lds,
            "hidden_shared_base" => APERTURES[0],
            "hidden_private_base" => APERTURES[1],
            _ => continue,
        };
        write(parameter, &value.to_le_bytes()[..parameter.size.min(4) as usize])?;
    }
    Ok(Kernargs { bytes, lds_bytes })
}

fn dimensions(request: &Request<'_>) -> u16 {
    let last = (0..3).rposition(|axis| request.groups[axis] > 1 || request.workgroup[axis] > 1);
    last.unwrap_or(0) as u16 + 1
}

/// The start of an `amd_queue_t`, of which a kernel reads only the apertures.
pub(super) fn queue() -> Vec<u8> {
    [&[0; 0x40], APERTURES.map(u32::to_le_bytes).as_flattened()].concat()
}

/// An `hsa_kernel_dispatch_packet_t`, with no kernel object and no completion signal.
pub(super) fn packet(
    request: &Request<'_>,
    scratch_bytes: u32,
    lds_bytes: u32,
    kernargs: u64,
) -> Result<Vec<u8>, Error> {
    const KERNEL_DISPATCH: u16 = 2;
    let [x, y, z] = request.workgroup.map(|size| size as u16);
    let mut packet: Vec<u8> = [KERNEL_DISPATCH, dimensions(request), x, y, z, 0].map(u16::to_le_bytes).concat();
    for (axis, (groups, size)) in request.groups.into_iter().zip(request.workgroup).enumerate() {
        let too_many = || Error::Mismatch(format!("{groups} workgroups of {size} lanes do not fit a dispatch packet"));
        let threads = request.threads.map_or(groups.checked_mul(size), |threads| Some(threads[axis]));
        packet.extend(threads.ok_or_else(too_many)?.to_le_bytes());
    }
    packet.extend([scratch_bytes, lds_bytes].map(u32::to_le_bytes).concat());
    packet.extend([0, kernargs, 0, 0].map(u64::to_le_bytes).concat());
    Ok(packet)
}
