//! Long jump tables, and tables and pointers that change between dispatches.

use wavelift::rdna2::Launch;
use wavelift::{AddressSpace, Bindings, Cache, Dispatch, HostProfile, Options, Variants};

use super::program;
use crate::harness::{Wave, assemble, descriptor, pointer, to_bytes};

#[test]
fn a_table_may_have_hundreds_of_entries() {
    const ENTRIES: u32 = 300;
    let jump = format!(
        "s_mul_i32 s12, s4, 37
        s_min_u32 s12, s12, {ENTRIES} - 1
        s_lshl_b32 s12, s12, 2
        address_of table
        s_load_dword s12, s[10:11], s12
        s_add_u32 s10, s10, s12
        s_addc_u32 s11, s11, 0
        s_setpc_b64 s[10:11]
        done: v_mov_b32 v0, s4
        finish
        table:"
    );
    let table = String::from_iter((0..ENTRIES).map(|n| format!(".long case{n} - table\n")));
    let cases = String::from_iter((0..ENTRIES).map(|n| format!("case{n}: v_mov_b32 v1, {}\n s_branch done\n", n * n)));
    let expected = (0..32).map(|group| (37 * group).min(ENTRIES - 1).pow(2));
    program(Wave::Wave32, &(jump + &table + &cases)).groups([32, 1, 1]).expect("out", expected).check();
}

const ENTRY: u64 = 0x8_0000_0000;
const OUT: u64 = 0x1_0000;

/// Numbers the variants that serve each table in turn. An entry is a routine's number, or `None` for a null pointer.
/// `jump` reaches a routine through the table that s[4:5] points to.
fn variants(jump: &str, tables: &[(u64, [Option<u64>; 2])]) -> Vec<usize> {
    let routine = "v_mov_b32 v1, 1\n buffer_store_dword v1, v0, s[0:3], 0 offen\n s_endpgm\n";
    let code = to_bytes(assemble(Wave::Wave32, &format!("{jump}\n .p2align 8\n{}", routine.repeat(3))));
    let launch = Launch::builder(Wave::Wave32, [32, 1, 1]).user_data(6).scratch(64).build().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::new(folder.path(), Cache::DEFAULT_MAX_BYTES);
    let (variants, mut bindings) = (Variants::new(HostProfile::default(), cache), Bindings::default());
    let serve = |&(place, entries): &(u64, [Option<u64>; 2])| {
        let addresses = entries.map(|entry| entry.map_or(0, |number| ENTRY + 256 + 16 * number));
        let mut memory = AddressSpace::new();
        let table = to_bytes(addresses.into_iter().flat_map(pointer));
        for (address, bytes) in [(ENTRY, code.clone()), (OUT, vec![0; 128]), (place, table)] {
            memory.map(address, bytes).unwrap();
        }
        let data = [&descriptor(OUT, 128)[..], &pointer(place)].concat();
        let (dispatch, count) = (Dispatch::new(ENTRY, &data, &memory), variants.len());
        let number = |_: &_| Ok::<_, wavelift::Error>(count);
        let variant =
            variants.find_or_translate(&launch, &Options::default(), &dispatch, &mut bindings, number).unwrap();
        for address in addresses.iter().filter(|&&address| address != 0) {
            assert!(variant.shader().code_ranges(ENTRY).any(|code| code.contains(address)), "{entries:?}");
        }
        *variant.compiled()
    };
    tables.iter().map(serve).collect()
}

#[test]
fn a_changed_table_picks_another_variant_and_a_moved_one_does_not() {
    require!(Llvm);
    let load = "s_load_dwordx2 s[10:11], s[4:5], s12";
    let jumps = [
        // The index is bounded, or it is not.
        format!("s_and_b32 s12, s6, 1\n s_lshl_b32 s12, s12, 3\n {load}"),
        format!("s_lshl_b32 s12, s6, 3\n {load}"),
        // Only a guess finds the table.
        format!("s_mul_i32 s12, s6, s6\n {load}"),
        // The dispatch decides both pointers, and the shader picks one.
        "s_load_dwordx4 s[12:15], s[4:5], 0\n s_cmp_eq_u32 s6, 0\n s_cselect_b64 s[10:11], s[12:13], s[14:15]".into(),
    ];
    let [a, b, c] = [0, 1, 2].map(Some);
    let tables = [(0x5000, [a, None]), (0x5000, [a, b]), (0x6000, [b, a]), (0x5000, [a, c]), (0x7000, [a, b])];
    for jump in jumps {
        assert_eq!(variants(&format!("{jump}\n s_setpc_b64 s[10:11]"), &tables), [0, 1, 1, 2, 1], "{jump}");
    }
}
