//! A recorder's frames, and what their shaders left behind.

use std::ffi::c_void;

use wavelift::vulkan::{Fault, Feedback, Frame};

use crate::abi::{Growing, borrow, borrow_mut, create, fill, free};
use crate::error::{WaveliftStatus, guard};
use crate::guest::{WAVELIFT_FAULT_WORDS, WaveliftRange};
use crate::images::WaveliftKey;
use crate::recorder::{WaveliftRecorder, command_buffer};

/// The parameters, descriptors, page tables and pipelines that some recorded commands use. Any number may be in flight.
pub struct WaveliftFrame(Frame);

/// The first fault of a dispatch, or of one module of a draw.
#[repr(C)]
pub struct WaveliftFrameFault {
    /// The guest address of the shader.
    pub entry: u64,
    /// What the recorder gave the dispatch or the draw.
    pub number: u32,
    /// The module's index in its draw, or 0 for a dispatch.
    pub module: u32,
    /// For `wavelift_check_faults`. The first is a `WaveliftFault`.
    pub words: [u32; WAVELIFT_FAULT_WORDS],
}

/// What came of a frame. The pointers last until the recorder retires another.
#[repr(C)]
pub struct WaveliftFeedback {
    pub struct_size: u32,
    pub fault_count: u32,
    pub written_count: u32,
    pub missed_count: u32,
    /// In the order of recording.
    pub faults: *const WaveliftFrameFault,
    /// Guest memory that was written through the page table, sorted and apart. With the option `track_writes`, these are
    /// the pages that really were. A shader that can write that way without it counts as writing all.
    pub written: *const WaveliftRange,
    /// The descriptors that shaders picked and the heap lacked: up to 256, each once.
    pub missed: *const WaveliftKey,
}

// SAFETY: it is integers and pointers, with no padding.
unsafe impl Growing for WaveliftFeedback {}

/// The feedback of the last frame.
#[derive(Default)]
pub struct Retired {
    faults: Vec<WaveliftFrameFault>,
    written: Vec<WaveliftRange>,
    missed: Vec<WaveliftKey>,
}

impl Retired {
    fn replace(&mut self, feedback: Feedback) -> WaveliftFeedback {
        let describe = |Fault { entry, dispatch, stage, words, .. }| WaveliftFrameFault {
            entry,
            number: dispatch as u32,
            module: stage as u32,
            words,
        };
        self.faults = feedback.faults.into_iter().map(describe).collect();
        self.written = feedback.written.into_iter().map(WaveliftRange::from).collect();
        self.missed = feedback.missed.into_iter().map(|key| WaveliftKey { words: key.to_words() }).collect();
        WaveliftFeedback {
            struct_size: 0,
            fault_count: self.faults.len() as u32,
            written_count: self.written.len() as u32,
            missed_count: self.missed.len() as u32,
            faults: self.faults.as_ptr(),
            written: self.written.as_ptr(),
            missed: self.missed.as_ptr(),
        }
    }
}

/// Closes the frame of all that was recorded since the last call. `commands` is outside a render pass, and runs after
/// all of that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_recorder_end_frame(
    recorder: *mut WaveliftRecorder,
    commands: *mut c_void,
    out: *mut *mut WaveliftFrame,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules, and the recorder's.
    guard(|| unsafe {
        create(out, || {
            Ok(WaveliftFrame(borrow_mut(recorder, "recorder")?.recorder.end_frame(command_buffer(commands)?)))
        })
    })
}

/// Takes back one of the recorder's frames once all its commands have run, and frees the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_recorder_retire(
    recorder: *mut WaveliftRecorder,
    frame: *mut WaveliftFrame,
    out: *mut WaveliftFeedback,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules, has seen the frame run, and does not use it again.
    guard(|| unsafe {
        borrow(frame, "frame")?;
        let WaveliftFrame(frame) = *Box::from_raw(frame);
        let WaveliftRecorder { recorder, retired, .. } = borrow_mut(recorder, "recorder")?;
        fill(out, retired.replace(recorder.retire(frame)))
    })
}

/// Frees a frame that was never submitted, or whose device is lost.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_frame_free(frame: *mut WaveliftFrame) {
    // SAFETY: the caller keeps the header's rules.
    unsafe { free(frame) }
}
