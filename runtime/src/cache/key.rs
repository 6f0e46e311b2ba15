//! Cache keys: the XXH3 of what derived `Hash` implementations write, so a new field is covered as soon as it exists.

use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

use crate::front::cfg::{Decoded, Recovery};
use crate::guest::Guest;
use crate::host::{HostProfile, Options};

/// Each changes with its crate's source. The generator's part is in the ISA's fingerprint.
const TRANSLATOR_VERSION: [&str; 2] = [env!("WAVELIFT_SOURCE_VERSION"), wavelift_primitives::SOURCE_VERSION];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Key(pub u128);

impl Key {
    pub fn of(value: impl Hash) -> Self {
        Portable::of(value).key()
    }

    pub fn of_shader(guest: &dyn Guest, host: &HostProfile, options: &Options, code: &[Decoded]) -> Self {
        let mut state = Portable::of(("shader", TRANSLATOR_VERSION, host, options));
        (guest.isa().fingerprint(), guest.shape()).hash(&mut state);
        state.write_code(code);
        guest.identify(&mut state);
        state.key()
    }

    pub fn of_targets(recovery: &Recovery<'_>) -> Self {
        let mut state = Portable::of(recovery.proposals());
        state.write_code(&recovery.code.instructions);
        state.key()
    }

    pub fn of_blob(name: &[u8]) -> Self {
        Self::of(("blob", name))
    }

    pub fn variant(self, number: u32) -> Self {
        Self::of(("variant", self, number))
    }

    /// A number below `limit`.
    pub fn below(self, limit: u32) -> u32 {
        self.0 as u32 % limit
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

/// Collects what is hashed, with lengths and discriminants in 64 bits on every platform. Integers are in the host's
/// byte order, which is the GPU's too.
struct Portable(Vec<u8>);

impl Portable {
    fn of(value: impl Hash) -> Self {
        let mut state = Self(Vec::new());
        value.hash(&mut state);
        state
    }

    fn write_code(&mut self, code: &[Decoded]) {
        self.write_usize(code.len());
        code.iter().for_each(|decoded| (decoded.pc, decoded.words()).hash(self));
    }

    fn key(&self) -> Key {
        Key(XxHash3_128::oneshot(&self.0))
    }
}

impl Hasher for Portable {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn write_usize(&mut self, number: usize) {
        self.write_u64(number as u64);
    }

    fn write_isize(&mut self, number: isize) {
        self.write_i64(number as i64);
    }

    fn finish(&self) -> u64 {
        self.key().0 as u64
    }
}

#[test]
fn lengths_and_discriminants_take_64_bits() {
    let Portable(bytes) = Portable::of((Some(7u8), &[1u16][..]));
    assert_eq!(bytes, [&1u64.to_le_bytes()[..], &[7], &1u64.to_le_bytes(), &[1, 0]].concat());
}
