//! Frames in flight: page tables, feedback, and what recording creates.

use wavelift::FaultKind;

use super::spy::BOOKS;
use super::*;
use crate::harness::{assert_mentions, pointer};

/// An emulator whose table at `B` has a pointer for each lane.
fn scatterer(target: impl Fn(u64) -> u64) -> Emulator {
    let mut emulator = Emulator::new(requirements(), SCATTER);
    emulator.map(B, 1, 1);
    emulator.memory.write(B, &Vec::from_iter((0..64).map(target).flat_map(pointer)));
    emulator
}

#[test]
fn each_frame_in_flight_keeps_the_mappings_that_it_was_recorded_with() {
    require!(Llvm, Vulkan);
    let mut emulator = scatterer(|lane| A + 4 * lane);
    let program = emulator.compile(&user_data(B, 512, 0), &Options::default().track_writes(true));
    // The second round gets the first one's buffers back.
    for round in [100, 200] {
        let frames = [2, 3, 4].map(|page| {
            emulator.map(A, page, 1);
            emulator.record(&program, &user_data(B, 512, round + page as u32)).unwrap();
            emulator.memory.unmap(A..A + PAGE);
            emulator.end_frame()
        });
        emulator.record(&program, &user_data(B, 512, 9)).unwrap();
        let unmapped = emulator.end_frame();

        for frame in frames {
            let Feedback { faults, written, .. } = emulator.run(frame);
            assert_eq!((faults.len(), written.len(), &written[0]), (0, 1, &(A..A + PAGE)));
        }
        let Feedback { faults, written, .. } = emulator.run(unmapped);
        assert_eq!((faults[0].kind(), written.len()), (Some(FaultKind::Unmapped), 0));
        for page in [2, 3, 4] {
            emulator.memory.map(A..A + PAGE, page * PAGE).unwrap();
            assert_eq!(emulator.words(A, 64), [round + page as u32; 64]);
            emulator.memory.unmap(A..A + PAGE);
        }
    }
}

#[test]
fn untraced_writes_come_back_as_pages() {
    require!(Llvm, Vulkan);
    // One store straddles pages 40 and 41.
    let mut emulator = scatterer(|lane| A + [8, 33 * PAGE + 4, 34 * PAGE, 41 * PAGE - 2][lane as usize % 4]);
    emulator.map(A, 2, 64);
    let data = user_data(B, 512, 7);
    emulator.record(&emulator.compile(&data, &Options::default().track_writes(true)), &data).unwrap();
    assert_eq!(emulator.finish().written, [0..1, 33..35, 40..42].map(|n| A + n.start * PAGE..A + n.end * PAGE));
    assert_eq!(emulator.words(A + 8, 1), [7]);

    emulator.record(&emulator.compile(&data, &Options::default()), &data).unwrap();
    assert_eq!(emulator.finish().written, [CODE..CODE + PAGE, A..A + 64 * PAGE, B..B + PAGE]);
    assert_eq!(emulator.finish(), Feedback::default());
}

#[test]
fn an_untraced_atomic_marks_its_page_and_a_load_does_not() {
    require!(Llvm, Vulkan);
    let code = "
        v_mov_b32 v0, 0\n global_load_dword v1, v0, s[0:1]\n s_waitcnt vmcnt(0)\n global_atomic_add v0, v1, s[2:3]\n s_endpgm";
    let mut emulator = Emulator::new(requirements(), code);
    emulator.map(A, 1, 4);
    emulator.memory.write(A, &[3]);
    let data = [pointer(A), pointer(A + 2 * PAGE)].concat();
    emulator.record(&emulator.compile(&data, &Options::default().tracing(false).track_writes(true)), &data).unwrap();
    assert!(emulator.finish().written.into_iter().eq(std::iter::once(A + 2 * PAGE..A + 3 * PAGE)));
    assert_eq!(emulator.words(A + 2 * PAGE, 1), [3 * 64]);
}

#[test]
fn a_fault_names_its_dispatch_and_its_instruction() {
    require!(Llvm, Vulkan);
    let mut emulator = scatterer(|lane| if lane == 63 { 0xdead_0000 } else { B + 0x800 });
    // The last lane of this table reads its pointer from a word that holds a good one.
    emulator.memory.write(B + 512, &pointer(B + 0x800).repeat(64));
    let (good, bad) = (user_data(B + 512, 512, 1), user_data(B, 512, 1));
    let program = emulator.compile(&good, &Options::default());
    assert_eq!([good, bad, good].map(|data| emulator.record(&program, &data).unwrap()), [0, 1, 2]);
    drop(program);
    let [fault] = emulator.finish().faults[..] else { panic!("one dispatch faults") };
    assert_eq!((fault.dispatch, fault.entry), (1, CODE));
    assert_mentions(fault.error(&launch(), &emulator.memory), &["pc 0x1014", "global_store_dword", "at 0xdead0000"]);
}

#[test]
fn later_frames_create_nothing_and_no_frame_submits_or_waits() {
    require!(Llvm, Vulkan);
    for requirements in [requirements(), requirements().without_push_descriptors()] {
        let mut emulator = Emulator::new(requirements, ADD);
        emulator.map(A, 1, 1);
        let options = Options::default().tracing(false).track_writes(true);
        let program =
            emulator.compile(&user_data(A, 256, 1), &options.layout(wavelift::Layout::default().push_constants(0..0)));
        let queue_calls = BOOKS.with_borrow(|books| books.queue_calls);
        let created = [0, 1, 2, 3, 4].map(|frame| {
            emulator.map(B + frame * PAGE, 2, 1);
            // More than one descriptor pool holds.
            (0..300).for_each(|step| _ = emulator.record(&program, &user_data(A + step % 4 * 256, 256, 1)).unwrap());
            assert!(emulator.finish().faults.is_empty());
            emulator.memory.unmap(B + frame * PAGE..B + (frame + 1) * PAGE);
            BOOKS.with_borrow(|books| books.created)
        });
        assert_eq!(created[2..], [created[1]; 3]);
        assert_eq!(BOOKS.with_borrow(|books| books.queue_calls), queue_calls);
        assert_eq!(emulator.words(A, 256), [5 * 75; 256]);
    }
    BOOKS.with_borrow(|books| assert_eq!(books.created, books.destroyed));
}

#[test]
fn a_refused_dispatch_and_a_dropped_frame_leave_the_recorder_usable() {
    require!(Llvm, Vulkan);
    let mut emulator = Emulator::new(requirements(), ADD);
    emulator.map(A, 1, 1);
    emulator.map(B, 2, 1);
    let program = emulator.compile(&user_data(A, 256, 1), &Options::default());
    emulator.record(&program, &user_data(A, 256, 100)).unwrap();
    drop(emulator.end_frame());

    let stale = program.0.plan().evaluate(&Dispatch::new(CODE, &user_data(B, 256, 1), &emulator.memory)).unwrap();
    emulator.memory.unmap(B..B + PAGE);
    let foreign = Pipeline::new(&device(), &program.0).unwrap();
    for (pipeline, bindings, cause) in [
        (&program.1, &stale, "0x200000000..0x200000100 is not mapped"),
        (&program.1, &Default::default(), "another shader's plan"),
        (&foreign, &stale, "another device"),
    ] {
        let Emulator { recorder, commands, memory, .. } = &mut emulator;
        // SAFETY: the buffer is recording, and nothing is recorded.
        let refusal = unsafe { recorder.dispatch(*commands, pipeline, bindings, Groups::Direct([1; 3]), memory) };
        assert_mentions(refusal.unwrap_err(), &[cause]);
    }
    assert_eq!(emulator.record(&program, &user_data(A, 256, 1)), Ok(0));
    assert_eq!(emulator.finish(), Feedback::default());
    assert_eq!(emulator.words(A, 64), [1; 64]);
}
