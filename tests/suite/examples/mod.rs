//! Runs the examples that the specs' entries carry, on the interpreter and on Vulkan.

mod batch;

use std::collections::BTreeMap;

use wavelift::__private::runtime::isa::{Instruction, Isa};
use wavelift::__private::runtime::model::Pc;
use wavelift::job::{Error, Outcome};
use wavelift::{FloatMode, HostProfile};

use self::batch::Batch;
use crate::harness::{Need, assert_mentions, assert_validation_is_clean, device, run_job, validate};

/// Where each example's instruction lies. Maxwell keeps the first eight bytes for a scheduling word.
const PC: Pc = Pc(8);

/// With many more accesses, the translator gives up on proving that lanes keep apart, and the module grows fourfold.
const MOST_IN_BATCH: usize = 16;

/// `build.rs` writes a table of these for each instruction set.
#[derive(Clone, Copy)]
struct Example {
    /// Its file, line and column.
    place: &'static str,
    isa: &'static (dyn Isa + Sync),
    text: &'static str,
    words: [u32; 4],
    floats: &'static [FloatMode],
    start: &'static [Word],
    end: &'static [Word],
}

/// The bits under `mask` of a cell.
#[derive(Clone, Copy)]
struct Word {
    name: &'static str,
    cell: Cell,
    bits: u32,
    mask: u32,
    /// An operand is loaded from memory, so that the translator cannot fold the instruction away.
    is_operand: bool,
}

#[derive(Clone, Copy)]
enum Cell {
    Register(u16),
    Shared(u32),
    Global(u32),
}

impl Example {
    /// Its instruction, if that has the text expected and can run here.
    fn decode(&self) -> Result<Instruction, String> {
        let mut text = String::new();
        let instruction =
            self.isa.decode(&self.words, PC).map_err(|_| format!("{:08x?} does not decode", self.words))?;
        self.isa.disassemble(&instruction, PC, &mut text);
        let effects = self.isa.effects(&instruction);
        if text.trim_end() != self.text {
            Err(format!("it prints as `{text}`"))
        } else if !self.end.is_empty() && (effects.control || effects.barrier) {
            Err("it may branch or wait, so an example can check only its text".into())
        } else {
            Ok(instruction)
        }
    }

    fn failure(&self, problem: impl std::fmt::Display) -> String {
        format!("{}: `{}`: {problem}", self.place, self.text)
    }
}

/// Examples with the same key run in one dispatch. One that needs whole waves would make the others' code several
/// times as long, so those keep to themselves.
fn batch_key(example: Example, instruction: Instruction) -> (u128, bool) {
    let job = Batch::new(vec![(example, instruction)]).job();
    let alone = job.translate(&HostProfile::default(), &job.options());
    (example.isa.fingerprint(), alone.is_ok_and(|shader| shader.report().packed.is_none()))
}

/// One line for each way in which an example fails.
fn failures(examples: &[Example]) -> Vec<String> {
    let (mut failures, mut batches) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for &example in examples {
        match example.decode() {
            Err(problem) => failures.push(example.failure(problem)),
            Ok(_) if example.end.is_empty() => {}
            Ok(instruction) => batches.entry(batch_key(example, instruction)).or_default().push((example, instruction)),
        }
    }
    let device = Need::Vulkan.is_met().then(device);
    for examples in batches.values().flat_map(|examples| examples.chunks(MOST_IN_BATCH)) {
        let batch = Batch::new(examples.into());
        failures.extend(compare(&batch, batch.job().interpret(examples.len() as u64), "the interpreter"));
        let Some(device) = &device else { continue };
        for mode in [FloatMode::Guest, FloatMode::Strict, FloatMode::Fast] {
            let chosen = Vec::from_iter(examples.iter().copied().filter(|(example, _)| example.floats.contains(&mode)));
            if chosen.is_empty() {
                continue;
            }
            let batch = Batch::new(chosen);
            let job = batch.job();
            let options = job.options().float(mode);
            // An invalid module may crash the driver, so it is validated first.
            let shader = job.translate(device.profile(), &options).inspect(|shader| validate(shader, device.profile()));
            let outcome = shader.and_then(|_| run_job(&job, device, &options));
            failures.extend(compare(&batch, outcome, &format!("Vulkan with {mode:?} floats")));
            assert_validation_is_clean();
        }
    }
    failures
}

fn compare(batch: &Batch, outcome: Result<Outcome, Error>, back_end: &str) -> Vec<String> {
    let outcome = match outcome {
        Ok(outcome) => outcome,
        // The error shows its instruction, whose text holds the example's place.
        Err(error) => return vec![format!("on {back_end}: {error}")],
    };
    let wrong = batch.results(&outcome).filter(|(_, word, found)| found & word.mask != word.bits);
    let describe = |(example, word, found): (&Example, &Word, u32)| {
        example.failure(format_args!("on {back_end}, {} has {:#x}, not {:#x}", word.name, found & word.mask, word.bits))
    };
    wrong.map(describe).collect()
}

macro_rules! instruction_sets {
    ($($name:ident)*) => {$(
        mod $name {
            use wavelift::$name::isa::*;

            use super::{Cell, Example, FloatMode, Word};

            pub(super) const EXAMPLES: &[Example] = include!(concat!(env!("OUT_DIR"), "/", stringify!($name), ".examples.rs"));

            #[test]
            fn examples_hold() {
                let failures = super::failures(EXAMPLES);
                assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), failures.join("\n"));
            }
        }
    )*};
}

instruction_sets!(maxwell rdna2);
instruction_sets!(gcn);

#[test]
fn a_wrong_example_fails_at_its_line() {
    let good = *rdna2::EXAMPLES.iter().find(|example| example.text.starts_with("v_alignbit_b32")).unwrap();
    let wrong_text = Example { place: "a.yaml:1:2", text: "v_alignbit_b32 v1", ..good };
    let end = vec![Word { bits: good.end[0].bits ^ 1, ..good.end[0] }].leak();
    let wrong_result = Example { place: "b.yaml:3:4", end, floats: &[FloatMode::Guest], ..good };
    // s_setreg_b32 of a hardware register that does not exist.
    let refused =
        Example { place: "c.yaml:5:6", words: [0xb980_f83f, 0, 0, 0], text: "s_setreg_b32 hwreg(63), s0", ..good };

    let found = failures(&[good, wrong_text, wrong_result]);
    assert_mentions(&found[0], &["a.yaml:1:2", &format!("prints as `{}`", good.text)]);
    assert_mentions(&found[1], &["b.yaml:3:4", "on the interpreter, vdst has 0x"]);
    assert_mentions(&failures(&[good, refused])[0], &["c.yaml:5:6", "no hardware register"]);
    require!(Vulkan);
    assert_eq!(found.len(), 3, "{found:#?}");
    assert_mentions(&found[2], &["b.yaml:3:4", "on Vulkan with Guest floats"]);
}
