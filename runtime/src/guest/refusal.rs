//! Refusals that wait until a lane reaches them.
//!
//! Such a lane reports [`FaultKind::Unsupported`](crate::model::FaultKind), with a code for the cause in place of an
//! address. A reason's code is its hash, and the instruction's stub is asked again for the text.

use twox_hash::XxHash3_128;

use super::Dispatch;
use crate::isa::{Isa, probe};
use crate::model::{ADDRESS_MASK, Cause, Pc, stage};

/// The most calls that may be open at once.
pub(crate) const MAX_CALL_DEPTH: usize = 32;
/// The most tokens on the control stack.
pub(crate) const MAX_TOKENS: usize = 512;
/// The most calls of recursive functions that may be open at once, where the control stack holds their links.
pub(crate) const MAX_RECURSION: usize = 256;

/// A limit that holds only for the paths that run.
#[derive(Clone, Copy)]
pub(crate) struct Limit {
    what: &'static str,
    pub most: u64,
}

impl From<Limit> for Cause {
    fn from(Limit { what, most }: Limit) -> Self {
        Self::Limit { what, limit: most }
    }
}

pub(crate) const NESTED_CALLS: Limit = Limit { what: "nested calls", most: MAX_CALL_DEPTH as u64 };
pub(crate) const TOKENS: Limit = Limit { what: "tokens on the control stack", most: MAX_TOKENS as u64 };
pub(crate) const RECURSION: Limit = Limit { what: "open recursive calls", most: MAX_RECURSION as u64 };
const LIMITS: [Limit; 3] = [NESTED_CALLS, TOKENS, RECURSION];

pub(crate) const NO_TOKEN: &str = "the control stack has no token of its kind";
pub(crate) const TOKEN_OF_CALLER: &str = "its token lies outside a recursive call";
pub(crate) const UNKNOWN_FORM: &str =
    "the form of its image access or ray query is not known before it runs, or no host has it";
pub(crate) const SPLIT_WAIT: &str = "its barrier and its branch depend on different run-time conditions";
pub(crate) const PAST_BOUND: &str = "the indirect draw has more vertices or instances than the bound that was given";

/// The reasons that neither a stub nor a stage gives.
const REASONS: [&str; 5] = [PAST_BOUND, NO_TOKEN, TOKEN_OF_CALLER, UNKNOWN_FORM, SPLIT_WAIT];

/// A code has one of these above its 48 bits of detail. Stored modules hold them, so they never change.
const NO_CODE: u64 = 1;
const INVALID: u64 = 2;
const TRUNCATED: u64 = 3;
const UNKNOWN_TARGET: u64 = 4;
const LIMIT: u64 = 5;
const REFUSED: u64 = 6;

fn hash(text: &str) -> u64 {
    XxHash3_128::oneshot(text.as_bytes()) as u64 & ADDRESS_MASK
}

/// The code of a cause. It holds no address, so it serves wherever the shader lies.
pub(crate) fn encode(cause: &Cause, dispatch: &Dispatch<'_>) -> u64 {
    let (tag, detail) = match *cause {
        Cause::NoCode { address } => (NO_CODE, address.wrapping_sub(dispatch.entry) & ADDRESS_MASK),
        Cause::InvalidInstruction { word } => (INVALID, word.into()),
        Cause::TruncatedInstruction => (TRUNCATED, 0),
        Cause::UnknownTarget => (UNKNOWN_TARGET, 0),
        Cause::Limit { what, .. } => (LIMIT, hash(what)),
        Cause::Refused(reason) => (REFUSED, hash(reason)),
        _ => (0, 0),
    };
    tag << 48 | detail
}

/// The cause that a code from the instruction at `pc` stands for.
pub(crate) fn decode(code: u64, isa: &dyn Isa, dispatch: &Dispatch<'_>, pc: Pc) -> Option<Cause> {
    let detail = code & ADDRESS_MASK;
    match code >> 48 {
        NO_CODE => Some(Cause::NoCode { address: dispatch.address_of(Pc(detail as i64)) }),
        // Shaders that differ only in such a word share a module.
        INVALID => dispatch.fetch(isa, pc).err().or(Some(Cause::InvalidInstruction { word: detail as u32 })),
        TRUNCATED => Some(Cause::TruncatedInstruction),
        UNKNOWN_TARGET => Some(Cause::UnknownTarget),
        LIMIT => LIMITS.into_iter().find(|limit| hash(limit.what) == detail).map(Cause::from),
        REFUSED => {
            let own = dispatch.fetch(isa, pc).map(|instruction| probe::reasons(isa, &instruction, pc));
            let mut known = own.into_iter().flatten().chain(REASONS).chain(stage::REFUSALS);
            known.find(|reason| hash(reason) == detail).map(Cause::Refused)
        }
        _ => None,
    }
}
