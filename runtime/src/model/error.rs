//! Why a shader was refused, or went wrong while it ran.

use std::fmt;

/// A refusal or a fault, with the guest instruction where there is one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<(Cause, Option<Site>, Option<Cause>)>);

impl Error {
    pub(crate) fn at(site: Site, cause: Cause) -> Self {
        Self(Box::new((cause, Some(site), None)))
    }

    pub(crate) fn with_refusal(mut self, refusal: Option<Cause>) -> Self {
        self.0.2 = refusal;
        self
    }

    /// For a fault of [`FaultKind::Unsupported`], why the code that a lane reached cannot run.
    pub fn refusal(&self) -> Option<&Cause> {
        self.0.2.as_ref()
    }

    /// What went wrong.
    pub fn cause(&self) -> &Cause {
        &self.0.0
    }

    /// Where it went wrong.
    pub fn site(&self) -> Option<&Site> {
        self.0.1.as_ref()
    }
}

impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        Self(Box::new((cause, None, None)))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.site().iter().try_for_each(|site| write!(f, "{site}: "))?;
        match self.refusal() {
            Some(refusal) => write!(f, "fault: a lane reached what cannot be emulated: {refusal}"),
            None => self.cause().fmt(f),
        }
    }
}

impl std::error::Error for Error {}

/// A guest instruction.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Site {
    /// Its guest address.
    pub address: u64,
    /// Its distance from the entry point, in bytes.
    pub offset: i64,
    /// Its text, if it decodes.
    pub instruction: Option<String>,
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.offset < 0 { '-' } else { '+' };
        write!(f, "pc {:#x} (entry {sign} {:#x})", self.address, self.offset.unsigned_abs())?;
        self.instruction.iter().try_for_each(|text| write!(f, ", `{text}`"))
    }
}

/// What went wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The launch state is impossible.
    #[error("{0}")]
    Launch(String),
    /// Control reaches an address that holds no code.
    #[error("control reaches {address:#x}, where there is no readable, aligned code")]
    NoCode {
        /// The guest address.
        address: u64,
    },
    /// A reachable word is no instruction.
    #[error("{word:#010x} is not a valid instruction")]
    InvalidInstruction {
        /// Its first word.
        word: u32,
    },
    /// The code ends inside an instruction.
    #[error("the code ends inside this instruction")]
    TruncatedInstruction,
    /// The spec gives the instruction no meaning.
    #[error("this instruction is refused: {0}")]
    Refused(&'static str),
    /// Nothing is known of where an indirect jump goes.
    #[error("the targets of this jump cannot be found")]
    UnknownTarget,
    /// A call reaches itself. Such calls run, so no translation ends with this.
    #[error("this call recurses without a known bound")]
    Recursion,
    /// The shader passes one of the stated limits.
    #[error("the limit of {limit} {what} is exceeded")]
    Limit {
        /// What is counted.
        what: &'static str,
        /// The most that is allowed.
        limit: u64,
    },
    /// The host lacks something that the shader needs.
    #[error("the host cannot run this shader: {0}")]
    Host(String),
    /// An image or a sampler cannot be served from guest memory.
    #[error("{0}")]
    Image(String),
    /// A path was demanded in the options and cannot be taken.
    #[error("{0}")]
    Forced(String),
    /// The shader faulted while it ran.
    #[error("fault: {kind}{}", address.map(|address| format!(" at {address:#x}")).unwrap_or_default())]
    Fault {
        /// What it did.
        kind: FaultKind,
        /// The guest address involved.
        address: Option<u64>,
    },
    /// The translator broke one of its own rules.
    #[error("internal error, please report it: {0}")]
    Internal(String),
}

/// What a running shader did wrong. The number is its code in the fault buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
#[repr(u32)]
pub enum FaultKind {
    /// An access to unmapped memory.
    #[error("access to unmapped memory")]
    Unmapped = 1,
    /// An atomic that is not aligned to its size.
    #[error("misaligned atomic")]
    Misaligned = 2,
    /// A jump to a target that translation did not foresee.
    #[error("jump to an unforeseen target")]
    BadJump = 3,
    /// The guest trapped.
    #[error("the shader trapped")]
    Trap = 4,
    /// A lane reached an instruction, or operands, that the spec gives no meaning. See [`Error::refusal`].
    #[error("operands that cannot be emulated")]
    Unsupported = 5,
    /// The shader did what an optimistic translation assumed it would not: it changed a descriptor, or left a buffer whose
    /// accesses were taken to be apart from another's. Translate it again with `Options::optimistic(false)`.
    #[error("an assumption of the optimistic translation failed")]
    Assumption = 6,
    /// An access that is misaligned or leaves its buffer, on a host with no device addresses to fall back on. There,
    /// so is an untraced load from a buffer that the shader writes.
    #[error("misaligned access, or access outside the bound buffer")]
    OutsideBinding = 7,
    /// A loop used up the [loop budget](crate::host::Options::loop_budget).
    #[error("the loop budget is spent, so this loop may never end")]
    LoopBudget = 8,
    /// A descriptor that the shader picked is not in the descriptor table. The access gave zeros.
    #[error("a descriptor that the shader picked is not in the descriptor table")]
    MissingDescriptor = 9,
    /// A vertex or pixel shader read a lane that has no invocation, and whose value cannot be worked out.
    #[error("read of a lane that has no invocation")]
    AbsentLane = 10,
    /// A pixel shader's result depends on raw barycentrics, on a host that has none.
    #[error("the result depends on barycentrics, which the host lacks")]
    Barycentrics = 11,
    /// The driver ended loops early, as lavapipe 22 does after 65,535 trips in all. The results are wrong.
    #[error("the driver cut a loop short, as lavapipe 22 does after 65,535 trips in all")]
    LoopsCut = 12,
    /// A store or an atomic to the shader's own code. It was not made.
    #[error("write to the shader's own code")]
    CodeWrite = 13,
    /// An access past the scratch, or the local memory, that the launch gives a lane. It gave zeros, or was not made.
    #[error("access past the lane's scratch, stack or local memory")]
    ScratchOverrun = 14,
    /// A vertex shader's result depends on the primitive id, in a draw that is no list or has indices.
    #[error("the result depends on the primitive id, which a vertex has only in a list with no indices")]
    PrimitiveId = 15,
    /// A lane used a bound image or sampler that guest memory does not [serve](crate::guest::GuestMemory::serves). The
    /// access gave zeros. [`Bindings::explain`](crate::shader::plan::Bindings::explain) says why.
    #[error("its image or sampler is stale, invalid or not served")]
    InvalidDescriptor = 16,
    /// The dispatch reaches the memory of a tiled or block-compressed image as something else too, and one of the two would miss a write.
    #[error(
        "access to memory that a tiled or compressed image shares with a buffer or another image, one of which is written"
    )]
    SharedImage = 17,
}

impl FaultKind {
    /// Every kind.
    pub const ALL: &[Self] = &[
        Self::Unmapped,
        Self::Misaligned,
        Self::BadJump,
        Self::Trap,
        Self::Unsupported,
        Self::Assumption,
        Self::OutsideBinding,
        Self::LoopBudget,
        Self::MissingDescriptor,
        Self::AbsentLane,
        Self::Barycentrics,
        Self::LoopsCut,
        Self::CodeWrite,
        Self::ScratchOverrun,
        Self::PrimitiveId,
        Self::InvalidDescriptor,
        Self::SharedImage,
    ];
}
