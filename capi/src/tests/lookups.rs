//! Variants, recipes, and how often an evaluation calls back.

use std::cell::Cell;
use std::ffi::c_char;
use std::sync::Mutex;

use super::*;
use crate::recipes::*;
use crate::variants::*;

/// v_lshlrev_b32 v1, 2, v0; buffer_store_dword v0, v1, s[0:3], 0 offen; s_endpgm
pub const FILL: [u32; 4] = [0x3402_0082, 0xe070_1000, 0x8000_0001, 0xbf81_0000];
pub const BUFFER: [u32; 4] = [DATA as u32, 0, 64, 0x3101_6fac];
const SWIZZLED: u32 = 0x8010_0000;

thread_local! {
    static CALLS: Cell<u32> = const { Cell::new(0) };
    static PENDING: Cell<u64> = const { Cell::new(0) };
}

unsafe extern "C" fn counted_read(user: *mut c_void, address: u64, bytes: *mut u8, size: usize) -> usize {
    CALLS.set(CALLS.get() + 1);
    unsafe { read_space(user, address, bytes, size) }
}

/// Some emulators read all that is asked, or nothing.
unsafe extern "C" fn whole_read(user: *mut c_void, address: u64, bytes: *mut u8, size: usize) -> usize {
    if unsafe { read_space(user, address, bytes, size) } == size { size } else { 0 }
}

extern "C" fn counted_is_final(_: *mut c_void, address: u64, size: u64) -> u32 {
    CALLS.set(CALLS.get() + 1);
    (!(address..address + size).contains(&PENDING.get())).into()
}

#[test]
fn an_evaluation_reads_a_table_in_blocks_and_still_sees_each_word_that_is_not_final() {
    // s_load_dwordx16 s[4:19], s[0:1]; s_waitcnt lgkmcnt(0); four of buffer_store_dword v0, off, s[4n:4n+3], 0; s_endpgm
    let stores = (1..=4).flat_map(|buffer| [0xe070_0000, 0x8000_0000 | buffer << 16]);
    let code = Vec::from_iter([0xf410_0100, 0xfa00_0000, 0xbf8c_c07f].into_iter().chain(stores).chain([0xbf81_0000]));
    // At a block's start, after unmapped bytes, and across two blocks.
    for (table, most_calls) in [(0x3000, 2), (0x3040, 3), (0x30e0, 5)] {
        let mut guest = Guest::new(&code, &[table as u32, 0]);
        let starts = [0, 16, 32, 48].map(|offset| DATA + offset);
        let words = starts.map(|start| [start as u32, 0, 16, 0x3101_6fac]).concat();
        guest.space.map(table, words.iter().chain(&[0]).flat_map(|word| word.to_le_bytes()).collect()).unwrap();
        let shader = made(|out| guest.translate(null(), out));
        let found = |guest: &Guest| {
            guest.evaluate(&shader).map(|it| Vec::from_iter(it.0.resources.iter().map(|it| it.range.start)))
        };
        (guest.memory.read, guest.memory.is_final) = (Some(counted_read as _), Some(counted_is_final as _));
        PENDING.set(0);
        CALLS.set(0);
        assert_eq!((found(&guest), CALLS.get()), (Ok(starts.into()), most_calls), "{table:#x}");
        PENDING.set(table + 64);
        assert_eq!(found(&guest), Ok(starts.into()));
        PENDING.set(table + 48);
        assert_eq!(found(&guest), Err(Status::Mismatch));
        (guest.memory.read, guest.memory.is_final) = (Some(whole_read as _), None);
        assert_eq!(found(&guest), Ok(starts.into()));
    }
}

#[test]
fn a_table_finds_variants_says_why_it_made_one_and_destroys_each_once() {
    extern "C" fn compile(user: *mut c_void, _: *const WaveliftShader, compiled: *mut *mut c_void) -> u32 {
        let [made, _] = unsafe { &*user.cast::<[Cell<usize>; 2]>() };
        made.set(made.get() + 1);
        unsafe { compiled.write(std::ptr::without_provenance_mut(made.get())) };
        (made.get() != 3).into()
    }
    extern "C" fn destroy(user: *mut c_void, compiled: *mut c_void) {
        let [_, destroyed] = unsafe { &*user.cast::<[Cell<usize>; 2]>() };
        destroyed.set(destroyed.get() + (1 << compiled.addr()));
    }
    let (mut guest, counts) = (Guest::new(&FILL, &BUFFER), [Cell::new(0_usize), Cell::new(0)]);
    let (host, user) = (&raw const guest.host, (&raw const counts).cast_mut().cast());
    let setup = WaveliftVariantsSetup { host, user, compile: Some(compile), destroy: Some(destroy), ..sized() };
    let table = made(|out| unsafe { wavelift_variants_new(&setup, out) });
    let mut bindings = made(|out| unsafe { wavelift_bindings_new(out) });
    let mut look_up = |guest: &Guest, translates: bool| {
        let find = if translates { wavelift_variants_find_or_translate } else { wavelift_variants_find };
        let mut found = sized::<WaveliftVariant>();
        let status = unsafe { find(&*table, &*guest.launch, &guest.dispatch(), null(), &mut *bindings, &mut found) };
        let why = given(|out| unsafe { wavelift_bindings_mismatch(&*bindings, out) }).unwrap_or_default();
        (status, found.compiled.addr(), String::from_utf8(why).unwrap())
    };
    assert_eq!(look_up(&guest, false), (Status::NotFound, 0, "".into()));
    assert_eq!(look_up(&guest, true), (Status::Ok, 1, "".into()));
    // An equal launch finds it, and another does not.
    assert_eq!(look_up(&Guest::new(&FILL, &BUFFER), false), (Status::Ok, 1, "".into()));
    assert_eq!(look_up(&Guest::new(&FILL, &[BUFFER, BUFFER].concat()), false).0, Status::NotFound);
    guest.user_data[1] = SWIZZLED;
    let (status, second, why) = look_up(&guest, true);
    assert!((status, second) == (Status::Ok, 2) && why.contains("argument 1"), "{why}");

    assert_eq!(unsafe { wavelift_variants_invalidate(&*table, (ENTRY + 4..ENTRY + 8).into()) }, Status::Ok);
    assert_eq!(counts[1].get(), 1 << 1, "the bindings keep the second");
    assert_fails(look_up(&guest, true).0, Status::Callback, "`compile` failed");
    assert_eq!(look_up(&guest, true).1, 4);
    drop((table, bindings));
    assert_eq!(counts[1].get(), 1 << 1 | 1 << 2 | 1 << 4);
    assert_fails(
        unsafe { wavelift_variants_new(&sized(), &mut null_mut()) },
        Status::InvalidArgument,
        "`host` is null",
    );
}

#[test]
fn recipes_translate_with_no_guest_memory_and_are_rebuilt_for_another_host() {
    type Seen = Mutex<Vec<String>>;
    extern "C" fn compile(user: *mut c_void, rebuilt: *const WaveliftRebuilt) -> u32 {
        let WaveliftRebuilt { shader, draw, state, state_size, .. } = unsafe { rebuilt.read() };
        let state = String::from_utf8_lossy(unsafe { slice::from_raw_parts(state, state_size) });
        let seen = format!("shader {}, draw {}, {state:?}", !shader.is_null(), !draw.is_null());
        unsafe { &*user.cast::<Seen>() }.lock().unwrap().push(seen);
        draw.is_null().into()
    }
    extern "C" fn progress(user: *mut c_void, done: u32, total: u32, failure: *const c_char) -> u32 {
        let mut seen = unsafe { &*user.cast::<Seen>() }.lock().unwrap();
        seen.push(format!("{done} of {total}"));
        let failure = (!failure.is_null()).then(|| unsafe { CStr::from_ptr(failure) }.to_str().unwrap());
        seen.extend(failure.map(|text| text.split_once(": ").unwrap().1.into()));
        1
    }
    let (folder, compute) = (tempfile::tempdir().unwrap(), Guest::new(&FILL, &BUFFER));
    let path = CString::new(folder.path().to_str().unwrap()).unwrap();
    let cache = made(|out| unsafe { wavelift_cache_new(path.as_ptr(), 1 << 20, out) });
    // exp pos0 v4, v5, v6, v7 done; s_endpgm
    let mut vertex = Guest::new(&[0xf800_08cf, 0x0706_0504, 0xbf81_0000], &[]);
    let state = WaveliftRdna2Vertex { wave_size: 32, ..sized() };
    vertex.launch = made(|out| unsafe { wavelift_rdna2_vertex_launch_new(&state, out) });
    let (launch, dispatch, host) = (&raw const *vertex.launch, vertex.dispatch(), &compute.host);

    let of_shader =
        made(|out| unsafe { wavelift_recipe_of_shader(&*compute.launch, &compute.dispatch(), host, null(), out) });
    let mut of_draw =
        made(|out| unsafe { wavelift_recipe_of_draw(&launch, &(&raw const dispatch), 1, host, null(), out) });
    assert_eq!(unsafe { wavelift_recipe_set_state(&mut *of_draw, b"blend".as_ptr(), 5) }, Status::Ok);
    let [modules, _] = [of_shader, of_draw].map(|recipe| {
        let bytes = given(|out| unsafe { wavelift_recipe_to_bytes(&*recipe, out) }).unwrap();
        let open = |size, out| unsafe { wavelift_recipe_from_bytes(bytes.as_ptr(), size, out) };
        assert_eq!(open(bytes.len() - 1, &mut null_mut()), Status::Format);
        made(|out| unsafe { wavelift_recipe_translate(&*made(|out| open(bytes.len(), out)), host, &*cache, out) })
    });
    assert_eq!(modules.0[0].shader.spirv(), made(|out| compute.translate(null(), out)).0.spirv());

    let (seen, other) = (Seen::default(), filled(|out| unsafe { wavelift_host_named(c"turnip".as_ptr(), out) }));
    let user = (&raw const seen).cast_mut().cast();
    let rebuild = WaveliftRebuild { user, compile: Some(compile), progress: Some(progress), ..sized() };
    assert_eq!(unsafe { wavelift_cache_rebuild(&*cache, &other, &rebuild) }, Status::Ok);
    let mut seen = seen.into_inner().unwrap();
    seen.sort();
    let built = [r#"shader false, draw true, "blend""#, r#"shader true, draw false, """#];
    assert_eq!(seen, ["0 of 2", "1 of 2", "2 of 2", "`compile` failed", built[0], built[1]]);
}

#[test]
fn a_draws_values_reach_its_plan() {
    use crate::stage_options::WaveliftStageOptions;
    // v_cvt_f32_u32 v4, v0; exp pos0 v4, v4, v4, v4 done; s_endpgm
    let mut guest = Guest::new(&[0x7e08_0d00, 0xf800_08cf, 0x0404_0404, 0xbf81_0000], &[]);
    let (state, options) =
        (WaveliftRdna2Vertex { wave_size: 32, ..sized() }, WaveliftStageOptions { clip_planes: 4, ..sized() });
    guest.launch = made(|out| unsafe { wavelift_rdna2_vertex_launch_with_options(&state, &options, out) });
    let (shader, mut values) = (made(|out| guest.translate(null(), out)), sized::<WaveliftDrawValues>());
    values.clip_planes[2] = [1.5, 2.5, 3.5, 4.5];
    let (dispatch, mut bindings) =
        (WaveliftDispatch { values: &values, ..guest.dispatch() }, WaveliftBindings::default());
    assert_eq!(unsafe { wavelift_shader_evaluate(&*shader, &dispatch, &mut bindings) }, Status::Ok);
    assert!(values.clip_planes[2].iter().all(|factor| bindings.0.push_constants.contains(&factor.to_bits())));
}

#[test]
fn a_table_keeps_the_recipes_of_its_variants_so_that_a_later_run_translates_none() {
    // buffer_store_dword v0, v0, s[0:3], 0 idxen; s_endpgm
    let (mut guest, folder) =
        (Guest::new(&[0xe070_2000, 0x8000_0000, 0xbf81_0000], &BUFFER), tempfile::tempdir().unwrap());
    let path = CString::new(folder.path().to_str().unwrap()).unwrap();
    let translated = [c"radv", c"anv"].map(|driver| {
        let cache = made(|out| unsafe { wavelift_cache_new(path.as_ptr(), 1 << 20, out) });
        let host = filled(|out| unsafe { wavelift_host_named(driver.as_ptr(), out) });
        assert_eq!(unsafe { wavelift_cache_rebuild(&*cache, &host, &sized()) }, Status::Ok);
        let setup = WaveliftVariantsSetup { host: &host, cache: &*cache, keeps_recipes: 1, ..sized() };
        let (table, at_boot) = (made(|out| unsafe { wavelift_variants_new(&setup, out) }), cache.0.stats().misses);
        let mut bindings = WaveliftBindings::default();
        for stride in [4, 8, 12, 16, 20] {
            guest.user_data = vec![DATA as u32, stride << 16, 2, 0x1101_6fac];
            let (launch, dispatch) = (&*guest.launch, guest.dispatch());
            filled(|out| unsafe {
                wavelift_variants_find_or_translate(&*table, launch, &dispatch, null(), &mut bindings, out)
            });
        }
        (at_boot, cache.0.stats().misses - at_boot)
    });
    assert_eq!(translated, [(0, 3), (3, 0)]);
}
