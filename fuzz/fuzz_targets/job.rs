//! Loads any text as a job file.
//!
//! The input is the text, then a zero byte and the contents of `code.bin`. Beside them lies `in.bin`.
#![no_main]

use std::sync::Once;

use wavelift::job::{Drawing, Error, Job};
use wavelift_fuzz::{scratch_file, start, with_heap};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    static FILES: Once = Once::new();
    FILES.call_once(|| drop(scratch_file("in.bin", &[1; 64])));
    let mut parts = bytes.splitn(2, |&byte| byte == 0);
    let (text, code) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    // With no separator and no escape, a path cannot leave the scratch folder.
    if text.contains(&b'/') || text.contains(&b'\\') {
        return;
    }
    scratch_file("code.bin", code);
    let path = scratch_file("job.yaml", text);
    match with_heap(160 << 20, || Job::load(&path)) {
        Err(Error::Draws(_)) => drop(with_heap(160 << 20, || Drawing::load(&path))),
        job => start(job),
    }
});
