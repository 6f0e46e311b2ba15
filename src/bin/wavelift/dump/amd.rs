//! What is assumed of a dump of RDNA2 or GCN. Its instructions tell what they can.

use super::starter::{DRAW, MEMORY, STATE, Starter, TOP, hex_list};
use super::{END_PROGRAM, Listing, SET_PC, leading};
use crate::disasm::read_code;
use crate::flags::{Dump, Isa, StageName};
use crate::{Result, bytes};

const LDS_BYTES: u32 = 32 << 10;
const FETCH_ADDRESS: u32 = 0xf000_0000;
/// In `SPI_PS_INPUT_CNTL`, the bit of `FLAT_SHADE`, and `FP16_INTERP_MODE` with both halves valid.
const FLAT: u32 = 10;
const HALVES: u32 = 1 << 19 | 3 << 24;
const END_FILE: &str = "end.bin";

fn stage_of(code: &Listing) -> StageName {
    if code.has(&["exp mrt", "exp null", "v_interp_"]) {
        StageName::Pixel
    } else if code.has(&["GS_OP_EMIT"]) {
        StageName::Geometry
    } else if code.has(&["exp pos", "exp prim", "exp param"]) {
        StageName::Vertex
    } else {
        StageName::Compute
    }
}

pub fn describe(job: &mut Starter, code: &Listing, flags: &Dump, given: Option<StageName>) -> Result {
    let (is_gcn, stage) = (job.isa == Isa::Gcn, given.unwrap_or_else(|| stage_of(code)));
    if given.is_none() {
        job.remark(&format!("stage: {} (by what the code exports)", stage.name()));
    }
    let own = match stage {
        StageName::Compute => TOP,
        StageName::Mesh if is_gcn => return Err("GCN has no mesh shaders".into()),
        StageName::Geometry | StageName::Mesh if !is_gcn => "vertex",
        _ => stage.name(),
    };
    job.start(own);
    if !is_gcn {
        let is_narrow = code.has(&["saveexec_b32", "_b32 exec_lo"]) && !code.has(&["saveexec_b64", "_b64 exec,"]);
        job.assume(own, "wave", if is_narrow { 32 } else { 64 }, "lanes in a wave, by how the code writes EXEC");
    }
    user_data(job, code, flags, stage)?;
    job.assume(own, "mode", "0x1c0", "round to nearest, and flush the denormals of f32");
    job.assume(own, "scratch", if code.has(&["scratch_"]) { 4096 } else { 0 }, "bytes for each lane");
    match stage {
        StageName::Compute => {
            job.assume(TOP, "workgroup", "[64, 1, 1]", "lanes along x, y and z");
            job.assume(TOP, "group_ids", "[true, true, true]", "the workgroup's ids that follow the user data");
            job.assume(TOP, "local_ids", 3, "the lane's ids, from v0 on");
            lds(job, code);
        }
        StageName::Pixel => pixel(job, code),
        _ if is_gcn => gcn_stage(job, code, stage),
        _ => rdna2_stage(job, code, stage),
    }
    Ok(())
}

fn end(job: &mut Starter, stage: &'static str) {
    if stage != job.own {
        job.stand_in(stage, END_FILE, bytes(&[END_PROGRAM]));
    }
}

fn uses_lds(code: &Listing) -> bool {
    code.after("ds_").any(|rest| !rest.contains("permute") && !rest.starts_with("swizzle") && !rest.ends_with("gds"))
}

fn lds(job: &mut Starter, code: &Listing) {
    job.assume(job.own, "lds", if uses_lds(code) { LDS_BYTES } else { 0 }, "bytes for each workgroup");
}

/// For a vertex shader's first call, the SGPRs that take the return address and that hold the target.
fn fetch_call(code: &Listing) -> Option<[u32; 2]> {
    let (back, target) = code.after("s_swappc_b64 s[").next()?.split_once(", s[")?;
    Some([leading(back, 10)?, leading(target, 10)?])
}

fn user_data(job: &mut Starter, code: &Listing, flags: &Dump, stage: StageName) -> Result {
    let is_short = job.isa == Isa::Gcn || stage == StageName::Compute;
    let counted = flags.rsrc2.map(|word| word >> 1 & 31 | if is_short { 0 } else { (word >> 27 & 1) << 5 });
    let count = flags.user_sgprs.or(counted).unwrap_or(if is_short { 16 } else { 32 });
    let mut words = flags.user_data.clone().unwrap_or_else(|| vec![0; count as usize]);
    // An NGG shader's user data starts at s8.
    let first = if code.has(&["exp prim"]) || !is_short && stage == StageName::Control { 8 } else { 0 };
    let call = fetch_call(code).filter(|_| !matches!(stage, StageName::Compute | StageName::Pixel));
    let call = call.and_then(|[back, target]| {
        Some((back, words.get_mut(target.checked_sub(first)? as usize..)?.first_chunk_mut::<2>()?))
    });
    if let Some((back, pointer)) = call {
        if flags.user_data.is_none() {
            *pointer = [FETCH_ADDRESS, 0];
        }
        let address = u64::from(pointer[1] & 0xffff) << 32 | u64::from(pointer[0]);
        let fetch = flags.fetch_shader.as_ref().map(|file| read_code(file, job.isa)).transpose()?;
        if fetch.is_none() {
            job.remark("fetch shader: one that loads nothing (--fetch-shader gives the real one)");
        }
        job.put(MEMORY, "fetch", format!("{{address: {address:#x}, file: fetch.bin}}"), "the fetch shader");
        job.add_file("fetch.bin", fetch.unwrap_or_else(|| bytes(&[SET_PC | back])));
    } else if flags.fetch_shader.is_some() {
        return Err("--fetch-shader: the dump calls nothing through its user data".into());
    }
    if job.is_given("user_data") {
        job.remark("memory: none is mapped, so descriptors that are loaded take the general path");
        job.suggest(job.own, "user_data", "", "the first SGPRs");
    } else {
        job.remark(&format!("user_data: {count} words that are not known, so every descriptor takes the general path"));
        job.put(job.own, "user_data", hex_list(&words), "assumed: fill these in, since a descriptor of zeros is null");
    }
    Ok(())
}

fn pixel(job: &mut Starter, code: &Listing) {
    end(job, "vertex");
    let numbers =
        |start: &str| Vec::from_iter(code.after(start).filter_map(|rest| leading(rest.split_once("attr")?.1, 10)));
    let (read, smooth) = (numbers("v_interp_"), numbers("v_interp_p"));
    let halves = [numbers("v_interp_p1ll_f16"), numbers("v_interp_p1lv_f16")].concat();
    let is_flat = |number: u32| read.contains(&number) && !smooth.contains(&number);
    let attribute = |number: u32| match is_flat(number) {
        true => format!("{{parameter: {number}, flat: true}}"),
        false => format!("{{parameter: {number}}}"),
    };
    let count = read.iter().max().map_or(0, |&last| last.min(31) + 1);
    let attributes = (0..count).map(attribute);
    let exports =
        Vec::from_iter(code.after("exp mrt").filter_map(|rest| Some((leading(rest, 10)?, rest.contains("compr")))));
    let export = |number: u32| match exports.iter().find(|export| export.0 == number) {
        Some((_, true)) => "float16",
        Some(_) => "rgba32",
        None => "zero",
    };
    let formats = (0..exports.iter().map(|export| export.0 + 1).max().unwrap_or(0)).map(export);
    job.assume("pixel", "inputs", "[perspective_centre]", "what fills v0 upward, as SPI_PS_INPUT_ENA says");
    let [attributes, formats] = [Vec::from_iter(attributes).join(", "), Vec::from_iter(formats).join(", ")];
    if halves.is_empty() {
        job.assume("pixel", "attributes", format!("[{attributes}]"), "flat where the code only moves one");
    } else if !job.is_given("attributes") {
        let mode = |number: u32| if halves.contains(&number) { HALVES } else { u32::from(is_flat(number)) << FLAT };
        let registers = hex_list(&Vec::from_iter((0..count).map(|number| number | mode(number))));
        job.assume("pixel", "spi_ps_input_cntl", registers, "packed halves where the code interpolates those");
    }
    job.assume("pixel", "exports", format!("[{formats}]"), "float16 where an export is compressed");
}

/// Distances are packed from x on, so a second position export with no y is taken to hold the point size and the layer.
fn outputs(job: &mut Starter, code: &Listing) {
    let channels = |number: u32| {
        let start = format!("exp pos{number} ");
        let operands = code.after(&start).next()?.split(", ").zip(0..4);
        Some(operands.fold(0_u32, |mask, (operand, channel)| mask | u32::from(!operand.starts_with("off")) << channel))
    };
    let mut vectors = Vec::from_iter((1..4).filter_map(channels));
    let misc = if vectors.first().is_some_and(|mask| mask & 2 == 0) { vectors.remove(0) } else { 0 };
    let distances = vectors.iter().zip([0, 4]).fold(0, |all, (mask, shift)| all | mask << shift);
    let flags = [(1, "point_size"), (4, "layer"), (8, "viewport")].into_iter().filter(|flag| misc & flag.0 != 0);
    let keys = flags.map(|(_, key)| format!("{key}: true"));
    let keys = Vec::from_iter(keys.chain((distances != 0).then(|| format!("clip_distances: {distances:#x}"))));
    job.assume(job.own, "outputs", format!("{{{}}}", keys.join(", ")), "by the exports that follow the position");
}

fn patches(job: &mut Starter, section: &'static str) {
    job.put(DRAW, "topology", "patches", "");
    job.assume(DRAW, "patch", 3, "the control points of a patch, as in vgt_ls_hs_config");
    job.assume(section, "vgt_ls_hs_config", "0xc308", "8 patches to a group, with 3 control points in and out");
    job.assume(section, "vgt_tf_param", "0x41", "clockwise triangles, with equal spacing");
    ["control", "evaluation"].into_iter().for_each(|stage| end(job, stage));
}

fn growth(job: &mut Starter, section: &'static str, vertices: u32) {
    job.assume(section, "vgt_gs_max_vert_out", vertices, "the most vertices that it makes of one primitive");
    job.assume(section, "vgt_gs_out_prim_type", 2, "it makes triangles");
}

fn rdna2_stage(job: &mut Starter, code: &Listing, stage: StageName) {
    let (own, is_ngg) = (job.own, code.has(&["exp prim", "GS_ALLOC_REQ"]));
    match stage {
        StageName::Control | StageName::Evaluation => patches(job, "control"),
        StageName::Mesh => job.put(DRAW, "topology", "points", "each stands for a workgroup"),
        _ => job.assume(DRAW, "topology", "triangles", "what the draw is of"),
    }
    match stage {
        StageName::Control => return lds(job, code),
        StageName::Geometry => {
            job.assume(own, "vgt_shader_stages_en", "0x2030", "a vertex and a geometry shader, merged under NGG");
            job.assume(own, "vgt_esgs_ring_itemsize", 4, "the words that each vertex hands on");
            growth(job, own, 4);
        }
        StageName::Mesh => {
            job.assume(own, "vgt_shader_stages_en", "0x82020", "a fast launch");
            job.assume(own, "ge_ngg_subgrp_cntl", 64, "the most primitives of a workgroup");
            growth(job, own, 64);
        }
        _ => {
            job.assume(own, "ngg", is_ngg, "by whether the code exports primitives");
            if is_ngg {
                let is_v0 = |word: &str| word == "v0" || word.starts_with("v[0:");
                let first = code.0.iter().find(|line| line.split([' ', ',']).any(is_v0));
                let is_packed = first.is_some_and(|line| line.starts_with("exp prim"));
                job.assume(own, "passthrough", is_packed, "by whether it exports v0 as its primitive, untouched");
            }
        }
    }
    if is_ngg {
        lds(job, code);
    }
    outputs(job, code);
}

fn gcn_stage(job: &mut Starter, code: &Listing, stage: StageName) {
    let exports = code.has(&["exp pos"]);
    let is_local = stage == StageName::Vertex && !exports && uses_lds(code);
    let feeds_geometry = !exports && !is_local && stage != StageName::Control;
    end(job, "vertex");
    if is_local || matches!(stage, StageName::Control | StageName::Evaluation) {
        patches(job, STATE);
        if !(is_local && job.is_given("rsrc2")) {
            job.assume(STATE, "spi_shader_pgm_rsrc2_ls", "0x2000", "32 KiB of LDS");
        }
    } else {
        job.assume(DRAW, "topology", "triangles", "what the draw is of");
    }
    if feeds_geometry {
        end(job, "geometry");
        job.put("geometry", "copy", format!("{{code: {END_FILE}}}"), "a stand-in for its copy shader");
        growth(job, STATE, 4);
        job.assume(STATE, "vgt_esgs_ring_itemsize", 16, "the words that each vertex hands to the geometry shader");
        job.assume(STATE, "vgt_gs_vert_itemsize", 16, "the words of each vertex that it makes");
    } else if exports && stage != StageName::Control {
        outputs(job, code);
    }
    if !exports && matches!(stage, StageName::Vertex | StageName::Evaluation) {
        job.remark(&format!(
            "hardware stage: {} (since the code exports no position)",
            if is_local { "LS" } else { "ES" }
        ));
    }
}
