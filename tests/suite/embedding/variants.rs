//! The table of variants.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier};

use wavelift::{AddressSpace, Bindings, Cache, HostProfile, Region, Variant, Variants};

use super::*;
use crate::harness::to_bytes;

/// Numbers its variants in the order of their translation.
struct Table {
    variants: Variants<Launch, usize>,
    translations: AtomicUsize,
    memory: AddressSpace,
}

impl Table {
    fn new(code: &[(u64, &str)]) -> Self {
        let mut memory = AddressSpace::new();
        code.iter().for_each(|&(address, text)| memory.map(address, to_bytes(assemble(Wave::Wave64, text))).unwrap());
        memory.map(A, vec![0; 1 << 20]).unwrap();
        Self { variants: Variants::new(HostProfile::default(), Cache::off()), translations: 0.into(), memory }
    }

    /// `meanwhile` runs if the shader is translated.
    fn get_with(&self, entry: u64, data: [u32; 5], meanwhile: impl FnOnce()) -> Arc<Variant<Launch, usize>> {
        let (dispatch, mut bindings) = (Dispatch::new(entry, &data, &self.memory), Bindings::default());
        let variant = self.variants.find_or_translate(&launch(), &Options::default(), &dispatch, &mut bindings, |_| {
            meanwhile();
            Ok::<_, wavelift::Error>(self.translations.fetch_add(1, Relaxed))
        });
        let variant = variant.unwrap();
        assert_eq!(variant.shader().plan().evaluate(&dispatch), Ok(bindings));
        variant
    }

    fn get(&self, entry: u64, data: [u32; 5]) -> usize {
        *self.get_with(entry, data, || {}).compiled()
    }
}

/// Counts reads of guest memory.
struct Counting<'a>(&'a AddressSpace, Cell<usize>);

impl GuestMemory for Counting<'_> {
    fn read(&self, address: u64, bytes: &mut [u8]) -> usize {
        self.1.set(self.1.get() + 1);
        self.0.read(address, bytes)
    }

    fn region(&self, address: u64) -> Option<Region> {
        self.0.region(address)
    }
}

#[test]
fn changing_addresses_find_one_variant_without_reading_code() {
    require!(Llvm);
    let table = Table::new(&[(CODE, ADD)]);
    table.get(CODE, user_data(A, 256, 0));
    let (memory, launch, options) = (Counting(&table.memory, 0.into()), launch(), Options::default());
    let mut bindings = Bindings::default();
    for step in 0..100_000 {
        let (address, size) = (A + 4 * u64::from(step), 4 + step % 64 * 4);
        let data = user_data(address, size, step);
        table.variants.find(&launch, &options, &Dispatch::new(CODE, &data, &memory), &mut bindings).unwrap();
        assert_eq!(bindings.resources[0].range, address..address + u64::from(size));
    }
    assert_eq!(memory.1.get(), 0);
}

#[test]
fn specialised_bits_launch_states_and_options_each_have_their_variant() {
    require!(Llvm);
    let (table, plain) = (Table::new(&[(CODE, ADD)]), user_data(A, 256, 0));
    let mut swizzled = plain;
    swizzled[1] |= 1 << 31 | 16 << 16;
    assert_eq!([plain, swizzled, plain, swizzled].map(|data| table.get(CODE, data)), [0, 1, 0, 1]);
    let dispatch = Dispatch::new(CODE, &plain, &table.memory);
    let is_found =
        |launch, options| table.variants.find(&launch, &options, &dispatch, &mut Bindings::default()).is_some();
    assert!(is_found(launch(), Options::default()) && !is_found(launch(), Options::default().optimistic(true)));
    assert!(!is_found(Launch::builder(Wave::Wave64, [32, 1, 1]).user_data(5).build().unwrap(), Options::default()));
}

/// Memory in which the GPU may still be writing everything from an address on.
struct Unfinished<'a>(&'a AddressSpace, u64);

impl GuestMemory for Unfinished<'_> {
    fn read(&self, address: u64, bytes: &mut [u8]) -> usize {
        self.0.read(address, bytes)
    }

    fn region(&self, address: u64) -> Option<Region> {
        self.0.region(address)
    }

    fn is_final(&self, range: Range<u64>) -> bool {
        range.start != self.1
    }
}

#[test]
fn a_slow_variant_gives_way_once_its_descriptor_and_its_buffer_are_there() {
    require!(Llvm);
    const TABLE: u64 = 0x5000;
    let code = assemble(Wave::Wave64, &format!("s_load_dwordx4 s[0:3], s[0:1], 0\n s_waitcnt lgkmcnt(0)\n {ADD}"));
    let regions = [(CODE, to_bytes(code)), (TABLE, to_bytes(user_data(A, 256, 0))), (A, vec![0; 256])];
    let [no_table, no_buffer, whole] = [1, 2, 3].map(|count| {
        let mut memory = AddressSpace::new();
        regions[..count].iter().for_each(|(address, bytes)| memory.map(*address, bytes.clone()).unwrap());
        memory
    });
    let (launch, options, data) = (launch(), Options::default(), [TABLE as u32, 0, 0, 0, 0]);
    let get = |variants: &Variants<Launch, ()>, memory: &dyn GuestMemory| {
        let (dispatch, compile) = (Dispatch::new(CODE, &data, memory), |_: &_| Ok::<_, wavelift::Error>(()));
        let variant = variants.find_or_translate(&launch, &options, &dispatch, &mut Bindings::default(), compile);
        variant.unwrap().shader().spirv().to_vec()
    };
    let fast = get(&Variants::new(HostProfile::default(), Cache::off()), &whole);
    for early in [&no_table as &dyn GuestMemory, &no_buffer, &Unfinished(&whole, TABLE)] {
        let folder = tempfile::tempdir().unwrap();
        let table = || Variants::new(HostProfile::default(), Cache::new(folder.path(), Cache::DEFAULT_MAX_BYTES));
        let first = table();
        let slow = get(&first, early);
        assert_ne!(slow, fast);
        assert_eq!(get(&table(), &whole), fast, "from the disk");
        assert_eq!((get(&first, &whole), get(&first, early), first.len()), (fast.clone(), slow, 2));
    }
}

#[test]
fn a_write_invalidates_just_the_shaders_whose_code_it_hits() {
    require!(Llvm);
    // Both jump to the code at `B`.
    let (other, jump) = (CODE + 0x100, "s_mov_b32 s6, 0\n s_mov_b32 s7, 2\n s_setpc_b64 s[6:7]");
    let (table, data) = (Table::new(&[(CODE, jump), (other, jump), (B, ADD)]), user_data(A, 256, 0));
    let after =
        |range: Range<u64>| (table.variants.invalidate(range), [CODE, other].map(|entry| table.get(entry, data)));
    assert_eq!(after(0..u64::MAX), (0, [0, 1]));
    for missed in [0..CODE, CODE + 12..other, A..B, B + 32..u64::MAX, B..B] {
        assert_eq!(after(missed), (0, [0, 1]));
    }
    assert_eq!(after(CODE + 11..CODE + 12), (1, [2, 1]));
    assert_eq!(after(B + 31..B + 32), (2, [3, 4]));
    assert_eq!((table.variants.invalidate(0..u64::MAX), table.variants.is_empty()), (2, true));
}

#[test]
fn code_that_is_overwritten_during_its_translation_is_not_kept() {
    require!(Llvm);
    let (table, data) = (Table::new(&[(CODE, ADD)]), user_data(A, 256, 0));
    table.get_with(CODE, data, || _ = table.variants.invalidate(CODE + 4..CODE + 8));
    assert_eq!(table.variants.len(), 0);
    table.get_with(CODE, data, || _ = table.variants.invalidate(A..B));
    assert_eq!(table.variants.len(), 1);
}

#[test]
fn threads_that_translate_one_shader_end_with_one_variant() {
    require!(Llvm);
    let (table, together) = (Table::new(&[(CODE, ADD)]), Barrier::new(3));
    let translate = || *table.get_with(CODE, user_data(A, 256, 0), || _ = together.wait()).compiled();
    let numbers =
        std::thread::scope(|scope| [0; 3].map(|_| scope.spawn(translate)).map(|thread| thread.join().unwrap()));
    assert_eq!((numbers, table.variants.len()), ([numbers[0]; 3], 1));
}
