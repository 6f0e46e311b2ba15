//! Guest code as text.

use wavelift::AsGuest;

use crate::abi::{WaveliftBytes, borrow, give, items};
use crate::error::{Failure, Result, WaveliftStatus, guard};
use crate::guest::{WaveliftDispatch, with_dispatch};
use crate::launch::{Launch, WaveliftLaunch};

/// The lines of instructions, each given with its size in bytes.
fn lines(instructions: impl Iterator<Item = (usize, String)>) -> String {
    let line = |offset: &mut usize, (bytes, text)| {
        let line = format!("{offset:06x}: {text}\n");
        *offset += bytes;
        Some(line)
    };
    instructions.scan(0, line).collect()
}

fn list(launch: &Launch, code: &[u32]) -> Result<String> {
    let amd = |(words, text): (&[u32], String)| (size_of_val(words), text);
    let long_words = || match code.as_chunks() {
        (pairs, []) => Ok(Vec::from_iter(pairs.iter().map(|&[low, high]| u64::from(high) << 32 | u64::from(low)))),
        _ => Err(Failure::invalid("Maxwell's code has an even number of 32-bit words")),
    };
    Ok(match launch {
        Launch::Gcn(launch) => lines(launch.disassemble(code).map(amd)),
        Launch::GcnVertex(launch) => lines(launch.disassemble(code).map(amd)),
        Launch::GcnPixel(launch) => lines(launch.disassemble(code).map(amd)),
        Launch::Rdna2(launch) => lines(launch.disassemble(code).map(amd)),
        Launch::Rdna2Hull(launch) => lines(launch.disassemble(code).map(amd)),
        Launch::Rdna2Vertex(launch) => lines(launch.disassemble(code).map(amd)),
        Launch::Rdna2Pixel(launch) => lines(launch.disassemble(code).map(amd)),
        Launch::Maxwell(launch) => lines(launch.disassemble(&long_words()?).map(|text| (8, text))),
        Launch::MaxwellStage(launch) => lines(launch.disassemble(&long_words()?).map(|text| (8, text))),
    })
}

/// Disassembles words from first to last, for the launch's chip and wave size. Each instruction is a line that starts
/// with its offset, and the text has no terminator. Maxwell's code starts with a scheduling word.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_disassemble(
    launch: *const WaveliftLaunch,
    code: *const u32,
    word_count: usize,
    out: *mut WaveliftBytes,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { give(out, || Ok(list(&borrow(launch, "launch")?.0, items(code, word_count, "code")?)?.into())) })
}

/// The control-flow graph of the shader at `dispatch->entry`, as text for Graphviz. A refused shader has one too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_control_flow_graph(
    launch: *const WaveliftLaunch,
    dispatch: *const WaveliftDispatch,
    out: *mut WaveliftBytes,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        give(out, || {
            let guest = borrow(launch, "launch")?.as_guest();
            with_dispatch(dispatch, |dispatch| Ok(wavelift::control_flow_graph(guest, dispatch)?.into()))
        })
    })
}

/// How often that shader has each instruction: a line for each mnemonic in order, with a space and its count.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_instructions_used(
    launch: *const WaveliftLaunch,
    dispatch: *const WaveliftDispatch,
    out: *mut WaveliftBytes,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        give(out, || {
            let guest = borrow(launch, "launch")?.as_guest();
            let counts = with_dispatch(dispatch, |dispatch| Ok(wavelift::instructions_used(guest, dispatch)?))?;
            Ok(String::from_iter(counts.iter().map(|(mnemonic, count)| format!("{mnemonic} {count}\n"))).into())
        })
    })
}
