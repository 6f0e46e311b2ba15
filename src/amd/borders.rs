//! The table of border colours that samplers point into.

/// Where the table's address lies among a dispatch's arguments. `isa-spec/amd/image/filter.yaml` reads it.
const ARGUMENT: usize = 64;

/// The arguments of a dispatch, or of a stage of a draw, with the address of the table of border colours.
///
/// That is `TA_BC_BASE_ADDR` times 256. An entry has four words. With a table the shader applies such borders itself,
/// and without one they are left to the emulator's sampler.
pub fn with_border_table(arguments: &[u32], address: u64) -> Vec<u32> {
    let padded = arguments.iter().copied().chain(std::iter::repeat(0)).take(ARGUMENT);
    padded.chain([address as u32, (address >> 32) as u32]).collect()
}

/// The address that [`with_border_table`] was given.
#[cfg(feature = "jobs")]
pub(crate) fn border_table(arguments: &[u32]) -> Option<u64> {
    let &[low, high] = arguments.get(ARGUMENT..)?.first_chunk()?;
    Some(u64::from(high) << 32 | u64::from(low))
}
