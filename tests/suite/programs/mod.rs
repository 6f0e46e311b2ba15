//! Random programs with masks, loops, calls, cross-lane operations and memory, on Vulkan against the interpreter.
//!
//! A seed fixes a program, its data, and the fallbacks that its second run forces. `WAVELIFT_PROGRAMS` is the number of
//! programs and `WAVELIFT_SEED` the first seed. [`tools`] has the long run and the shrinker.

mod control;
mod differences;
mod fallbacks;
mod generate;
mod graphics;
mod lanes;
mod launch;
mod memory;
mod tiles;
mod tools;
mod tree;
mod uniform;

use std::collections::BTreeMap;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use wavelift::job::{Error, Outcome};
use wavelift::{Cause, FaultKind, HostProfile};

use self::fallbacks::Fallbacks;
use self::generate::{Flavour, Program, assembly};
use self::launch::{SCRATCH_BYTES, TALLY_BYTES};
use self::tree::{Need, Node};
use crate::carry::Host;
use crate::harness::{Case, Wave, assemble, at_subgroup_sizes, to_words};
use crate::random::{seeds, setting};

const STEP_LIMIT: u64 = 50_000_000;

struct Failure {
    fallbacks: Fallbacks,
    /// What shrinking must keep.
    kind: &'static str,
    details: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} with {:?}: {}", self.kind, self.fallbacks, self.details)
    }
}

impl Program {
    fn wave(&self) -> Wave {
        if self.launch.wave == 64 { Wave::Wave64 } else { Wave::Wave32 }
    }

    fn code(&self, tree: &Node) -> Vec<u32> {
        assemble(self.wave(), &assembly(&self.launch, tree).0)
    }

    /// Floats are strict, as formats and float atomics meet any bits.
    fn case(&self, tree: &Node, code: &[u32]) -> Case {
        let (launch, needs) = (&self.launch, assembly(&self.launch, tree).1);
        let has_lds = needs.contains(&Need::Lds) || needs.contains(&Need::Tally);
        let case = Case::words(self.wave(), code)
            .workgroup(launch.workgroup)
            .groups([launch.groups, 1, 1])
            .key("float", "strict")
            .key("lds", if has_lds { launch.lds_tally() + TALLY_BYTES } else { 0 })
            .key("scratch", if needs.contains(&Need::Scratch) { SCRATCH_BYTES } else { 0 })
            .user_data(launch.user_data.clone());
        launch.regions.iter().fold(case, |case, region| case.region(region.name, region.address, region.words.clone()))
    }

    /// Runs once with each set of fallbacks. Gives the first run's outcome, unless its profile could not run it.
    fn compare(&self, case: Case, host: &Host, runs: &[Fallbacks]) -> Result<Option<Outcome>, Failure> {
        let job = case.load().unwrap();
        let truth = job.interpret(STEP_LIMIT);
        let truth = truth.map_err(|error| Failure {
            fallbacks: runs[0].clone(),
            kind: "no reference",
            details: error.to_string(),
        })?;
        let case = truth.regions().fold(case, |case, (name, bytes)| case.expect(name, to_words(bytes)));
        let mut outcomes = Vec::new();
        for fallbacks in runs {
            let fail = |kind, details| Err(Failure { fallbacks: fallbacks.clone(), kind, details });
            let result = catch_unwind(AssertUnwindSafe(|| match host {
                Host::Validated => fallbacks.force(case.clone()).on_vulkan(&job).expect("there is a device"),
                Host::Bare(device) => job.run(&fallbacks.weaken((**device).clone()), &fallbacks.options(job.options())),
            }));
            match result {
                Err(panic) => return fail("a panic", panic.downcast_ref::<String>().cloned().unwrap_or_default()),
                Ok(Err(error)) if fallbacks.lacks_device_addresses() && needs_device_addresses(&error) => {
                    outcomes.push(None)
                }
                Ok(Err(error)) => return fail("an error", error.to_string()),
                Ok(Ok(outcome)) => match case.difference(&outcome) {
                    Some(difference) => return fail("a wrong result", format!("{difference}\n{}", report(&outcome))),
                    None => outcomes.push(Some(outcome)),
                },
            }
        }
        Ok(outcomes.swap_remove(0))
    }

    fn runs(&self) -> Vec<Fallbacks> {
        vec![Fallbacks::default(), Fallbacks::of_seed(self.seed)]
    }
}

fn needs_device_addresses(error: &Error) -> bool {
    let Error::Shader(error) = error else { return false };
    match error.cause() {
        Cause::Host(why) => why.contains("device address"),
        cause => matches!(cause, Cause::Fault { kind: FaultKind::OutsideBinding, .. }),
    }
}

fn report(outcome: &Outcome) -> &wavelift::Report {
    outcome.shaders().last().expect("a shader ran").report()
}

/// Runs every program, and fails at the end with all the seeds that did and the first one's text.
fn run_all(host: &Host, programs: impl Iterator<Item = (Program, Vec<u32>)>, runs: fn(&Program) -> Vec<Fallbacks>) {
    let (mut failures, mut listing) = (Vec::new(), None);
    let mut lowerings = BTreeMap::<Flavour, BTreeMap<String, u32>>::new();
    for (program, code) in programs {
        println!("seed {}", program.seed);
        match program.compare(program.case(&program.tree, &code), host, &runs(&program)) {
            Ok(outcome) => {
                let packed = report(&outcome.expect("the first run has device addresses")).packed;
                let lowering = packed.map_or("LaneLocal".into(), |why| format!("{why:?}"));
                let name = lowering.split('(').next().unwrap().to_owned();
                println!("    {:?} ran as {lowering}", program.flavour);
                *lowerings.entry(program.flavour).or_default().entry(name).or_default() += 1;
            }
            Err(failure) => {
                failures.push(format!("seed {}, wave{}: {failure}", program.seed, program.launch.wave));
                println!("FAILED {}", failures.last().unwrap());
                listing.get_or_insert_with(|| assembly(&program.launch, &program.tree).0);
            }
        }
    }
    println!("{lowerings:#?}");
    assert!(failures.is_empty(), "{}\nThe first of these programs:\n{}", failures.join("\n"), listing.unwrap());
    assert!(!lowerings.is_empty(), "no program ran");

    // A run that is too short for a fair sample says nothing of the share. Many programs are packed because no plan
    // can bound their pointers, or because a loop of theirs may be a poll.
    let local = lowerings.remove(&Flavour::Local).unwrap_or_default();
    let (proved, all) = (local.get("LaneLocal").copied().unwrap_or(0), local.values().sum::<u32>());
    assert!(
        all < 16 || 5 * proved >= all,
        "only {proved} of {all} programs that keep their lanes apart ran lane-local"
    );
}

fn assembled(seed: u64) -> (Program, Vec<u32>) {
    let program = Program::new(seed);
    let code = program.code(&program.tree);
    (program, code)
}

fn agree_with_subgroups_of(size: u32, first: u64, count: u64) {
    require!(Llvm, Vulkan);
    at_subgroup_sizes(&[size], || run_all(&Host::Validated, seeds(first, count).map(assembled), Program::runs));
}

#[test]
fn vulkan_agrees_with_subgroups_of_4() {
    agree_with_subgroups_of(4, 4_000_000, 8);
}

#[test]
fn vulkan_agrees_with_subgroups_of_8() {
    agree_with_subgroups_of(8, 8_000_000, 40);
}

#[test]
fn vulkan_agrees_with_subgroups_of_16() {
    agree_with_subgroups_of(16, 16_000_000, 6);
}

/// Lavapipe 26 makes such a load all the same, unless it is kept from knowing that the address is uniform.
#[test]
fn a_uniform_untraced_load_that_no_lane_makes_is_harmless() {
    let text = "
            v_lshlrev_b32 v1, 2, v0
            v_and_b32 v2, 3, v0
        top:
            v_cmpx_ne_u32 0, v2
            s_cbranch_execz done
            s_load_dword s10, s[4:5], 0
            v_add_nc_u32 v3, s10, v3
            v_add_nc_u32 v2, -1, v2
            s_branch top
        done:
            s_mov_b32 exec_lo, -1
            buffer_store_dword v3, v1, s[0:3], 0 offen
            s_endpgm";
    let case = |text: &str| {
        let case = Case::assembly(
            Wave::Wave32,
            format!("buffer_store_dword v3, off, s[0:3], 0 offset:128\n s_barrier\n{text}"),
        );
        case.buffer("out", [0; 33]).options(|options| options.tracing(false))
    };
    case(text).pointer("step", [5]).expect("out", (0..32).map(|lane| lane % 4 * 5).chain([0])).check();
    case(text).user_data([0x1000, 0]).check_fails(&["unmapped", "s_load_dword"]);
}

/// Compiling a packed wave takes a driver far longer than translating it. So here many programs are translated, for
/// subgroups that lavapipe lacks, and only those run that are not meant to be lane-local and are proved so all the same.
#[test]
fn near_misses_that_are_proved_lane_local_agree() {
    require!(Llvm, Vulkan);
    let mut untranslated = Vec::new();
    let is_proved = |(program, code): &(Program, Vec<u32>)| {
        let mut host = HostProfile::default();
        host.subgroup_size = 32 << (program.seed % 3);
        let shader = catch_unwind(AssertUnwindSafe(|| program.case(&program.tree, code).translate(&host)));
        let is_local = shader.map(|shader| shader.map(|shader| shader.report().packed.is_none()));
        let Ok(Ok(is_local)) = is_local else {
            untranslated.push(format!("seed {}, subgroups of {}: {is_local:?}", program.seed, host.subgroup_size));
            println!("FAILED {}", untranslated.last().unwrap());
            return false;
        };
        is_local
    };
    let programs = seeds(0, 120).filter(|&seed| Program::new(seed).flavour != Flavour::Local).map(assembled);
    run_all(&Host::Validated, programs.filter(is_proved), |_| vec![Fallbacks::default()]);
    assert!(untranslated.is_empty(), "{}", untranslated.join("\n"));
}
