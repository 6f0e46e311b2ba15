//! Loads kernels from the ELF files that compilers write. The files are untrusted.

#[cfg(feature = "maxwell")]
pub(super) mod cubin;
#[cfg(any(feature = "gcn", feature = "rdna2"))]
pub(super) mod hsa;
