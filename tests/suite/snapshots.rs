//! The disassembly, IR and SPIR-V of the example. Snapshots show change, not correctness.
//!
//! `INSTA_UPDATE=always cargo test --test suite snapshots` rewrites them.

use rspirv::binary::Disassemble;
use wavelift::job::Job;
use wavelift::rdna2::{Chip, disassemble};
use wavelift::{HostProfile, WaveLowering};

use crate::harness::{Wave, to_words, validate};

#[test]
fn disassembly() {
    let code = to_words(include_bytes!("../../examples/collatz/code.bin"));
    let lines: Vec<_> = disassemble(Wave::Wave64, Chip::Gfx1030, &code).map(|(_, text)| text).collect();
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn ir_and_spirv() {
    require!(SpirvTools);
    let job = Job::load(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/collatz/job.yaml")).unwrap();
    let host = HostProfile::default();
    for (name, waves) in [("auto", WaveLowering::Auto), ("packed", WaveLowering::Packed)] {
        let shader = job.translate(&host, &job.options().waves(waves).keep_ir(true)).unwrap();
        validate(&shader, &host);
        let report = shader.report();
        insta::assert_snapshot!(format!("{name}_ir"), format!("{report}\n{}", report.ir.as_ref().unwrap()));
        insta::assert_snapshot!(format!("{name}_spirv"), rspirv::dr::load_words(shader.spirv()).unwrap().disassemble());
    }
}
