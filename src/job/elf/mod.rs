//! Loads kernels from the ELF files that compilers write. The files are untrusted.

pub(super) mod cubin;
pub(super) mod hsa;
