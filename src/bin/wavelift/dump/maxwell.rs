//! What is assumed of a dump of Maxwell. A graphics stage's header says most.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use super::starter::{DRAW, MEMORY, STATE, Starter, TOP};
use super::{EXIT, Listing, leading};
use crate::flags::StageName;
use crate::{Result, bytes};

const BANKS: u32 = 18;
const BANK_BYTES: u64 = 64 << 10;
const HANDLE_BANK: u32 = 2;
const FIRST_BANK_ADDRESS: u64 = 0x1_0000_0000;
const SCHEDULE: u64 = 0x001f_8000_fc00_07e0;

/// A shader that only exits. Its header reads and writes every generic attribute, so that the dump keeps its own.
fn stand_in(stage: StageName) -> Vec<u8> {
    let mut header = [0_u32; 20];
    let mut set = |bits: &mut dyn Iterator<Item = usize>| bits.for_each(|bit| header[bit / 32] |= 1 << (bit % 32));
    let (layout, number) = match stage {
        StageName::Pixel => {
            // Each word has two bits, of which the higher asks for perspective.
            set(&mut (192..448).skip(1).step_by(2));
            (2, 5)
        }
        StageName::Evaluation => {
            set(&mut (160 + 28..160 + 160));
            (1, 3)
        }
        _ => {
            set(&mut (400 + 28..400 + 160));
            (1, 1)
        }
    };
    header[0] = layout | 3 << 5 | number << 10;
    [bytes(&header), [SCHEDULE, EXIT].map(u64::to_le_bytes).concat()].concat()
}

/// Memory that is not known stays unmapped, since zeros would pass for null handles and for a jump table.
fn unknown(job: &mut Starter, name: &str, address: u64) -> String {
    job.put(MEMORY, &format!("# {name}"), format!("{{address: {address:#x}, file: {name}.bin}}"), "fill in");
    format!("{{address: {address:#x}, size: {BANK_BYTES:#x}}}")
}

fn banks(job: &mut Starter, code: &Listing, given: &[(u32, PathBuf)], shared: &'static str) -> Result {
    let read = code.after("c[0x").filter_map(|rest| leading(rest, 16)).filter(|&bank| bank < BANKS);
    let mut numbers = BTreeSet::from_iter(read.chain(given.iter().map(|bank| bank.0)));
    if code.has(&["TEX", "TLD", "TXD", "TXQ", "TMML", "SULD", "SUST", "SUATOM", "SURED"]) {
        numbers.extend((!job.is_given("handle_bank")).then_some(HANDLE_BANK));
        job.assume(shared, "handle_bank", HANDLE_BANK, "the bank that holds texture handles, as under NVN");
        for (pool, address) in [("textures", 0x2000_0000), ("samplers", 0x2010_0000)] {
            let place = unknown(job, pool, address);
            job.suggest(shared, pool, place, "where that pool lies");
        }
    }
    let (mut places, mut lacking) = (Vec::new(), Vec::new());
    for number in numbers {
        let (name, address) = (format!("bank{number}"), FIRST_BANK_ADDRESS + (u64::from(number) << 20));
        if let Some((_, file)) = given.iter().rfind(|bank| bank.0 == number) {
            let mut contents = Vec::new();
            let read = File::open(file).and_then(|file| file.take(BANK_BYTES).read_to_end(&mut contents));
            read.map_err(|error| format!("cannot read {}: {error}", file.display()))?;
            job.put(MEMORY, &name, format!("{{address: {address:#x}, file: {name}.bin}}"), "");
            job.add_file(&format!("{name}.bin"), contents);
            places.push(format!("{number}: {name}"));
        } else {
            places.push(format!("{number}: {}", unknown(job, &name, address)));
            lacking.push(number);
        }
    }
    job.suggest(job.own, "banks", format!("{{{}}}", places.join(", ")), "each constant bank that the code reads");
    job.remark(&match lacking[..] {
        [] => "memory: none is mapped but the banks".into(),
        _ => format!("banks: {lacking:?} are not known (--bank), so their pointers and textures take the general path"),
    });
    Ok(())
}

pub fn describe(job: &mut Starter, code: &Listing, given: &[(u32, PathBuf)], stage: StageName) -> Result {
    let (own, shared) = if stage == StageName::Compute { (TOP, TOP) } else { (stage.name(), STATE) };
    job.start(own);
    banks(job, code, given, shared)?;
    if stage == StageName::Compute {
        job.assume(TOP, "workgroup", "[32, 1, 1]", "lanes along x, y and z");
        job.assume(
            TOP,
            "lds",
            if code.has(&["LDS", "STS", "ATOMS"]) { 32 << 10 } else { 0 },
            "bytes for each workgroup",
        );
        job.assume(TOP, "local", if code.has(&["LDL", "STL"]) { 1024 } else { 0 }, "bytes for each lane");
        return Ok(());
    }
    let needed =
        [(StageName::Vertex, true), (StageName::Evaluation, stage == StageName::Control), (StageName::Pixel, true)];
    for (other, _) in needed.into_iter().filter(|&(other, is_needed)| is_needed && other != stage) {
        job.stand_in(other.name(), &format!("empty-{}.bin", other.name()), stand_in(other));
    }
    job.remark("other stages: they hand on and take every generic attribute, and no fixed-function one");
    match stage {
        StageName::Control | StageName::Evaluation => {
            job.put(DRAW, "topology", "patches", "");
            job.assume(DRAW, "patch", 3, "the vertices of a patch");
            job.assume(STATE, "tessellation", "{domain: triangles}", "with equal spacing");
        }
        StageName::Vertex => {
            // Inputs lie at `a[0x80]` and up, and a vector has 16 bytes.
            let loads = code.0.iter().filter(|line| line.contains("ALD"));
            let addresses = loads.filter_map(|line| leading(line.split_once("a[0x")?.1, 16)?.checked_sub(0x80));
            let count = addresses.map(|address| address / 16 + 1).filter(|&count| count <= 32).max().unwrap_or(0);
            let attributes = vec!["{format: rgba32_float, buffer: vertices}"; count as usize].join(", ");
            job.put(MEMORY, "vertices", "{address: 0x30000000, size: 0x1000}", "fill in: the vertex buffer");
            job.assume(DRAW, "attributes", format!("[{attributes}]"), "each vertex attribute is four floats");
        }
        StageName::Geometry => job.assume(DRAW, "topology", "triangles", "what the draw is of"),
        _ => job.remark("targets: they hold floats"),
    }
    Ok(())
}
