//! Reads any bytes as a file of the cache, or as a stored shader.
//!
//! The first byte chooses: the rest is a whole file, the contents of a file, or the body of a stored shader. The last
//! two get a true header, or nothing would pass the checksum.
#![no_main]

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use twox_hash::XxHash3_128;
use wavelift::rdna2::{Launch, Wave};
use wavelift::{Cache, Dispatch, GuestMemory, HostProfile, Options, Region, Shader};
use wavelift_fuzz::{scratch_folder, with_heap};

/// The lower half of the address space, in regions of 64 KiB that are full of `s_endpgm`.
struct Memory;

impl GuestMemory for Memory {
    fn read(&self, address: u64, bytes: &mut [u8]) -> usize {
        bytes.iter_mut().zip([0, 0, 0x81, 0xbf].into_iter().cycle()).for_each(|(byte, value)| *byte = value);
        self.region(address).map_or(0, |_| bytes.len())
    }

    fn region(&self, address: u64) -> Option<Region> {
        (address < 1 << 47).then(|| Region::new(address & !0xffff..(address | 0xffff) + 1, 4))
    }
}

fn dispatch() -> Dispatch<'static> {
    Dispatch::new(0x8_0000_0000, &[0x10_0000, 1, 0x800, 0x3101_6fac, 0x20_0000, 2, 0x800, 0x3101_6fac], &Memory)
}

fn translate(cache: &Cache) -> Shader {
    let launch = Launch::builder(Wave::Wave64, [64, 1, 1]).build().unwrap();
    cache.translate(&launch, &dispatch(), &HostProfile::default(), &Options::default()).unwrap()
}

/// Gives `body` the kind and version that `model` starts with, and a checksum.
fn seal(model: &[u8], body: &[u8]) -> Vec<u8> {
    [&model[..12], &XxHash3_128::oneshot(body).to_le_bytes(), body].concat()
}

/// A cache with one shader in it.
struct Fixture {
    cache: Cache,
    shader: Shader,
    path: PathBuf,
    file: Vec<u8>,
}

static FIXTURE: LazyLock<Fixture> = LazyLock::new(|| {
    let cache = Cache::new(scratch_folder(), Cache::DEFAULT_MAX_BYTES);
    let shader = translate(&cache);
    let path = fs::read_dir(scratch_folder()).unwrap().next().unwrap().unwrap().path();
    Fixture { cache, shader, file: fs::read(&path).unwrap(), path }
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (Some((mode, rest)), Fixture { cache, shader, path, file }) = (bytes.split_first(), &*FIXTURE) else { return };
    let served = |file: &[u8]| {
        fs::write(path, file).unwrap();
        translate(cache)
    };
    with_heap(32 << 20, || match mode % 3 {
        0 => assert_eq!(served(rest), *shader),
        1 => assert!(served(&seal(file, &[&file[28..44], rest].concat())).plan().evaluate(&dispatch()).is_ok()),
        _ => {
            if let Ok(opened) = Shader::from_bytes(&seal(&shader.to_bytes(), rest)) {
                _ = (opened.plan().evaluate(&dispatch()), opened.report().to_string());
                assert_eq!(Shader::from_bytes(&opened.to_bytes()), Ok(opened));
            }
        }
    });
});
