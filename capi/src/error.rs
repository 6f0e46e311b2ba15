//! Statuses, each thread's last error, and the guard that keeps panics in.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use wavelift::{Cause, DrawError, Error, job, vulkan};

use crate::abi::{Growing, c_string, fill};

/// What came of a call. Later releases may add failures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum WaveliftStatus {
    #[default]
    Ok = 0,
    /// The shader does not serve this dispatch, which needs a translation of its own. The last error is not set, and
    /// `wavelift_bindings_mismatch` says why.
    Mismatch = 1,
    /// There is no such entry, variant or mismatch. The last error is not set.
    NotFound = 2,
    /// A pointer, a size, an index or an option is wrong.
    InvalidArgument = 3,
    /// The launch state is impossible.
    InvalidLaunch = 4,
    /// Control reaches what is not an instruction.
    InvalidCode = 5,
    /// The code is valid, but cannot be translated.
    Refused = 6,
    /// The shader passes one of the stated limits.
    Limit = 7,
    /// The host lacks something.
    Host = 8,
    /// The shader faulted while it ran.
    Fault = 9,
    /// The bytes are not a stored shader, a recipe or a job that this release can open.
    Format = 10,
    /// A file could not be read or written.
    Io = 11,
    /// wavelift broke one of its own rules, or panicked. Please report it.
    Internal = 12,
    DeviceLost = 13,
    /// An allocation on the device failed.
    OutOfMemory = 14,
    /// Another Vulkan call failed.
    Vulkan = 15,
    /// One of your callbacks said that it failed.
    Callback = 16,
    /// The dispatch or the draw cannot be written as a job.
    Capture = 17,
}

/// What a running shader did wrong: the first word of its fault buffer. Later releases may add more.
#[expect(dead_code)]
#[repr(u32)]
pub enum WaveliftFault {
    None = 0,
    Unmapped = 1,
    Misaligned = 2,
    BadJump = 3,
    Trap = 4,
    Unsupported = 5,
    /// Translate the shader again with `optimistic` off.
    Assumption = 6,
    OutsideBinding = 7,
    LoopBudget = 8,
    MissingDescriptor = 9,
    AbsentLane = 10,
    Barycentrics = 11,
    LoopsCut = 12,
    CodeWrite = 13,
    ScratchOverrun = 14,
    PrimitiveId = 15,
    InvalidDescriptor = 16,
    SharedImage = 17,
}

/// A failure. Its text lasts until the same thread's next one.
#[repr(C)]
pub struct WaveliftError {
    pub struct_size: u32,
    /// A `WaveliftStatus`.
    pub status: u32,
    /// All of it in one line.
    pub message: *const c_char,
    /// The guest instruction, or empty.
    pub instruction: *const c_char,
    /// Whether `pc` and `offset` are known.
    pub has_pc: u32,
    /// A `WaveliftFault`.
    pub fault: u32,
    /// The instruction's guest address.
    pub pc: u64,
    /// Its distance from the entry point, in bytes.
    pub offset: i64,
    /// The guest address that a fault involves, or 0.
    pub address: u64,
}

// SAFETY: it is integers and pointers, with no padding.
unsafe impl Growing for WaveliftError {}

#[derive(Default)]
pub struct Failure {
    status: WaveliftStatus,
    message: String,
    error: Option<Error>,
}

pub type Result<T = ()> = std::result::Result<T, Failure>;

impl Failure {
    pub fn new(status: WaveliftStatus, message: impl ToString) -> Self {
        Self { status, message: message.to_string(), error: None }
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::new(WaveliftStatus::InvalidArgument, message)
    }

    /// An answer that is no error, and costs no allocation.
    pub fn quiet(status: WaveliftStatus) -> Self {
        Self { status, ..Self::default() }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error.cause() {
            Cause::Launch(_) => WaveliftStatus::InvalidLaunch,
            Cause::NoCode { .. } | Cause::InvalidInstruction { .. } | Cause::TruncatedInstruction => {
                WaveliftStatus::InvalidCode
            }
            Cause::Limit { .. } => WaveliftStatus::Limit,
            Cause::Host(_) => WaveliftStatus::Host,
            Cause::Forced(_) => WaveliftStatus::InvalidArgument,
            Cause::Fault { .. } => WaveliftStatus::Fault,
            Cause::Internal(_) => WaveliftStatus::Internal,
            _ => WaveliftStatus::Refused,
        };
        Self { status, message: error.to_string(), error: Some(error) }
    }
}

impl From<DrawError> for Failure {
    fn from(refusal: DrawError) -> Self {
        Self { message: refusal.to_string(), ..refusal.error.into() }
    }
}

impl From<vulkan::Error> for Failure {
    fn from(error: vulkan::Error) -> Self {
        use vulkan::Error::{Call, DeviceLost, Invalid, OutOfMemory};
        let status = match error {
            DeviceLost => WaveliftStatus::DeviceLost,
            OutOfMemory(_) => WaveliftStatus::OutOfMemory,
            Invalid(_) => WaveliftStatus::InvalidArgument,
            Call { .. } => WaveliftStatus::Vulkan,
            _ => WaveliftStatus::Host,
        };
        Self::new(status, error)
    }
}

impl From<job::Error> for Failure {
    fn from(error: job::Error) -> Self {
        let message = error.to_string();
        let failure = match error {
            job::Error::Shader(error) => error.into(),
            job::Error::Vulkan(error) => error.into(),
            job::Error::Draw { error, .. } => (*error).into(),
            job::Error::Unreadable(_) => Self::quiet(WaveliftStatus::Io),
            job::Error::Invalid { .. } => Self::quiet(WaveliftStatus::Format),
            job::Error::Capture(_) => Self::quiet(WaveliftStatus::Capture),
            _ => Self::quiet(WaveliftStatus::InvalidArgument),
        };
        Self { message, ..failure }
    }
}

thread_local! {
    /// With its message and its instruction as C strings.
    static LAST: RefCell<(Failure, [CString; 2])> = RefCell::default();
}

/// Runs a function's body. A failure or a panic becomes a status, and the thread's last error.
pub fn guard(body: impl FnOnce() -> Result) -> WaveliftStatus {
    let result = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(Failure::new(WaveliftStatus::Internal, format!("wavelift panicked: {}", text.unwrap_or("no reason given"))))
    });
    let Err(failure @ Failure { status, .. }) = result else { return WaveliftStatus::Ok };
    if !failure.message.is_empty() {
        let instruction = failure.error.as_ref().and_then(|error| error.site()?.instruction.as_deref());
        let texts = [&failure.message, instruction.unwrap_or_default()];
        let texts = texts.map(c_string);
        // A thread that is ending has no last error.
        _ = LAST.try_with(|last| last.replace((failure, texts)));
    }
    status
}

/// Describes the last call that failed on this thread. If none has, its status is `WAVELIFT_STATUS_OK`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_last_error(out: *mut WaveliftError) -> WaveliftStatus {
    guard(|| {
        LAST.with_borrow(|(Failure { status, error, .. }, [message, instruction])| {
            let site = error.as_ref().and_then(Error::site);
            let (fault, address) = match error.as_ref().map(Error::cause) {
                Some(&Cause::Fault { kind, address }) => (kind as u32, address.unwrap_or(0)),
                _ => (0, 0),
            };
            let error = WaveliftError {
                struct_size: 0,
                status: *status as u32,
                message: message.as_ptr(),
                instruction: instruction.as_ptr(),
                has_pc: site.is_some().into(),
                fault,
                pc: site.map_or(0, |site| site.address),
                offset: site.map_or(0, |site| site.offset),
                address,
            };
            // SAFETY: the caller keeps the header's rules.
            unsafe { fill(out, error) }
        })
    })
}

/// The library's version, such as "1.2.3".
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
