//! Runs `race` as a user does, on every scene and on a sample of the other pipelines.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output};
use std::{env, thread};

use serde_json::Value;
use wavelift::vulkan::Device;

const PIPELINES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/pipelines");
const GUESTS: &str = "--guest=rdna2-w32,rdna2-w64";

/// If not, the running test is listed as skipped.
fn has_tools() -> bool {
    let absent = ["glslangValidator", "aco-compile", "nouveau-compile", "spirv-cross"]
        .into_iter()
        .find(|tool| Command::new(tool).output().is_err());
    let lack = absent.map(|tool| format!("{tool} is not installed")).or_else(|| {
        match Device::builder().validation(|_| ()).open() {
            Ok(device) => {
                (!device.profile().descriptor_indexing).then(|| "the device has no descriptor indexing".into())
            }
            Err(error) => Some(error.to_string()),
        }
    });
    let Some(why) = lack else { return true };
    assert!(env::var("CI").as_deref() != Ok("true"), "CI skips no test, and {why}");
    let line = format!("race::{}: {why}\n", thread::current().name().unwrap_or_default());
    match env::var_os("WAVELIFT_SKIPPED") {
        Some(list) => OpenOptions::new().append(true).create(true).open(list).unwrap().write_all(line.as_bytes()),
        None => std::io::stderr().write_all(format!("SKIPPED {line}").as_bytes()),
    }
    .unwrap();
    false
}

fn race(folder: impl AsRef<Path>, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavelift-bench"));
    command.current_dir(folder).arg("race").args(arguments);
    command
}

/// Asserts the exit status and the last line, and returns all that was printed.
#[track_caller]
fn ends_with(command: &mut Command, status: i32, last: &str) -> String {
    let Output { status: found, stdout, stderr } = command.output().unwrap();
    let (text, errors) = (String::from_utf8(stdout).unwrap(), String::from_utf8_lossy(&stderr));
    assert_eq!((found.code(), text.lines().last()), (Some(status), Some(last)), "{text}{errors}");
    text
}

/// The results of a run in which all pass.
#[track_caller]
fn results(command: &mut Command, count: usize) -> Vec<Value> {
    let Output { stdout, stderr, .. } = command.arg("--json").output().unwrap();
    let report: Value =
        serde_json::from_slice(&stdout).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&stderr)));
    let rows = report["results"].as_array().unwrap();
    rows.iter().for_each(|row| assert_eq!(row["result"], "passed", "{row:#}"));
    assert_eq!(rows.len(), count);
    rows.clone()
}

fn pipeline(root: &Path, name: &str, body: &str, description: &str) {
    let head = "#version 460\n#extension GL_KHR_shader_subgroup_basic : require\nlayout(local_size_x = 64) in;\n\
                layout(set = 1, binding = 10) buffer Out { uint words[]; };\n\
                layout(push_constant) uniform Constants { uint factors[8]; };\n";
    fs::create_dir(root.join(name)).unwrap();
    fs::write(root.join(name).join("shader.comp"), format!("{head}void main() {{ {body} }}\n")).unwrap();
    fs::write(root.join(name).join("draw.yaml"), description).unwrap();
}

#[test]
fn every_scene_agrees_with_its_source() {
    if has_tools() {
        let folders = fs::read_dir(format!("{PIPELINES}/scenes")).unwrap().map(|entry| entry.unwrap().path());
        let is_plain = |folder: &Path| ["geom", "tese"].iter().all(|it| !folder.join(format!("shader.{it}")).exists());
        let plain = folders.filter(|folder| folder.is_dir() && is_plain(folder));
        for row in results(race(PIPELINES, &[GUESTS, "--check", "--validate"]).args(plain), 44) {
            let drawn = row["written"]["target 0"].as_u64().unwrap();
            assert!(drawn > 256 * 192 / 5, "under a fifth of the picture is drawn: {row:#}");
        }
    }
}

#[test]
fn scenes_agree_when_the_host_fetches_their_vertices() {
    if has_tools() {
        let only = "--only=textured,skinning,instancing,gbuffer,varyings,terrain";
        let arguments = ["--guest=rdna2-w64", "--check", "--validate", "--fetch-attributes", only, "scenes"];
        results(&mut race(PIPELINES, &arguments), 6).iter().for_each(|row| assert_ne!(row["attributes"], 0, "{row:#}"));
    }
}

#[test]
fn a_sample_of_the_features_agrees() {
    if has_tools() {
        let only = "--only=compute_blur,dual_source,image_atomic,image_load,indexed_varyings,instancing,local_array,no_pixel_shader,\
                    per_sample,targets,tex_multisample,tex_shapes,vertex_layer";
        results(&mut race(PIPELINES, &[GUESTS, "--check", "--validate", only, "features"]), 26);
    }
}

#[test]
fn groups_agree_through_both_outlets() {
    if has_tools() {
        let only = "--only=geom_outline,instancing,mesh_primitives";
        for path in [["--outlet=mesh", "--group-primitives=256"], ["--outlet=buffers", "--group-primitives=5"]] {
            results(race(PIPELINES, &["--guest=rdna2-ngg", "--check", "--validate", only, "features"]).args(path), 3);
        }
    }
}

#[test]
fn a_sample_agrees_on_maxwell_when_it_is_prepared_apart() {
    if has_tools() {
        let folder = tempfile::tempdir().unwrap();
        let only = "--only=all_stages,clip_cull,compute_blur,geom_layers,image_load,features-instancing,interpolate_at,per_sample,\
                    storage,tex_bindless,tex_rectangle,blur,waves,bindless,local_array";
        let mut prepare = race(&folder, &["--guest=maxwell", "--prepare=made", only]);
        ends_with(
            prepare.args(["features", "scenes", "suite"].map(|it| format!("{PIPELINES}/{it}"))),
            0,
            "15 passed, 0 failed, 0 skipped",
        );
        let mut command =
            race(&folder, &["--guest=maxwell", "--prepared=made", "--check", "--validate", "--pictures=seen"]);
        results(command.env("PATH", ""), 15);
        assert!(folder.path().join("seen/all_stages-maxwell.png").exists());
    }
}

#[test]
fn sets_constants_lone_samplers_and_the_drivers_routines_reach_maxwell() {
    if !has_tools() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    pipeline(
        folder.path(),
        "plain",
        "words[gl_LocalInvocationIndex] = factors[gl_LocalInvocationIndex & 7];",
        "constants: [1, 2, 3, 4, 5]",
    );
    let glsl = "#version 460\n#extension GL_EXT_nonuniform_qualifier : require\n#extension GL_EXT_samplerless_texture_functions : require
        layout(local_size_x = 32) in; layout(constant_id = 3) const float SCALE = 0.11;
        layout(set = 2, binding = 40) uniform texture2D maps[]; layout(binding = 0) buffer Out { vec4 found[]; };
        layout(set = 1, binding = 0) uniform sampler repeats; layout(set = 1, binding = 1) uniform sampler clamps;
        void main() {
            uint i = gl_LocalInvocationIndex;
            found[i] = textureLod(nonuniformEXT(sampler2D(maps[i % 3], repeats)), vec2(i) * SCALE, 0);
            found[i + 32] = textureLod(sampler2D(maps[1], clamps), vec2(i) * SCALE, 0) + texelFetch(maps[2], ivec2(i), 0);
        }";
    pipeline(folder.path(), "joined", "", "bindings: {1.1: {clamp: true}, 2.40: {count: 3}}");
    fs::write(folder.path().join("joined/shader.comp"), glsl).unwrap();
    // The driver has a routine for this division.
    pipeline(
        folder.path(),
        "calls",
        "words[gl_LocalInvocationIndex] = uint(1e6lf / double(gl_LocalInvocationIndex + 2) + 0.001lf);",
        "",
    );
    results(
        &mut race(&folder, &["--guest=maxwell", "--check", "--validate", "--keep=kept", "calls", "joined", "plain"]),
        3,
    );
    let job = wavelift::job::Job::load(folder.path().join("kept/plain-maxwell/job.yaml")).unwrap();
    assert_eq!(job.interpret(1 << 20).unwrap().region("at-100000000").unwrap()[4 * 12], 5);
}

/// Only the guest's GLSL is changed, since `VULKAN` is undefined there.
#[test]
fn a_queried_level_may_be_half_a_level_off_and_no_more() {
    if !has_tools() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    for (name, factor) in [("near", "1.1"), ("far", "1.6")] {
        let glsl = format!(
            "#version 460\n#ifdef VULKAN\n#define FACTOR 1.0\n#else\n#define FACTOR {factor}\n#endif
            layout(binding = 0) uniform sampler2D map; layout(location = 0) out vec4 result;
            void main() {{ result = textureQueryLod(map, gl_FragCoord.xy * FACTOR / 8.0).xyxy; }}"
        );
        fs::create_dir(folder.path().join(name)).unwrap();
        fs::write(folder.path().join(name).join("shader.frag"), glsl).unwrap();
        fs::copy(format!("{PIPELINES}/features/storage/shader.vert"), folder.path().join(name).join("shader.vert"))
            .unwrap();
    }
    let text = ends_with(&mut race(&folder, &["--guest=maxwell", "--check", "."]), 1, "1 passed, 1 failed, 0 skipped");
    assert!(text.contains("| near | maxwell | passed, within half a level |"), "{text}");
}

#[test]
fn each_stage_of_gcn_agrees() {
    if has_tools() {
        let only = "--only=all_stages,compute_blur,geom_streams";
        results(&mut race(PIPELINES, &["--guest=gcn", "--check", "--validate", only, "features"]), 3);
    }
}

#[test]
fn gcn_picks_its_textures_in_one_trip() {
    if has_tools() {
        let rows = results(&mut race(PIPELINES, &["--guest=gcn", "--check", "--validate", "scenes/bindless"]), 1);
        assert_eq!(rows[0]["waves"][1], "lane-local");
    }
}

#[test]
fn a_sample_of_the_suite_agrees() {
    if has_tools() {
        let only = "--only=blur,bvh,lights,pyramid,tile";
        results(&mut race(PIPELINES, &[GUESTS, "--check", "--validate", only, "suite"]), 10);
    }
}

#[test]
fn what_differs_or_proves_nothing_fails_and_what_cannot_compile_is_skipped() {
    if !has_tools() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    // The guest's subgroups are its waves. One of the two sizes is not the host's.
    pipeline(folder.path(), "differs", "words[gl_LocalInvocationIndex] = gl_SubgroupSize;", "");
    let Output { status, stdout, .. } = race(&folder, &[GUESTS, "--check", "differs"]).output().unwrap();
    assert_eq!(status.code(), Some(1));
    assert!(String::from_utf8_lossy(&stdout).contains("FAILED: binding 1.10 differs in 64 values"));

    pipeline(folder.path(), "blank", "words[0] = 0;", "bindings: {1.10: {fill: zeros}}");
    pipeline(folder.path(), "misspelt", "words[0] = 0;", "grups: [1, 1, 1]");
    let mut command = race(&folder, &["--guest=gcn", "--check", "blank", "misspelt"]);
    let text =
        ends_with(command.arg(format!("{PIPELINES}/features/mesh_primitives")), 1, "0 passed, 2 failed, 1 skipped");
    for expected in ["proves nothing", "unknown field `grups`", "no mesh shaders"] {
        assert!(text.contains(expected), "{text}");
    }
}

#[test]
fn a_prepared_folder_is_timed_with_no_compilers_and_kept_as_a_job() {
    if !has_tools() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let body = "uint i = gl_GlobalInvocationID.x; words[i] = factors[gl_WorkGroupID.x] * i + gl_NumWorkGroups.x;";
    pipeline(folder.path(), "scale", body, "constants: [1, 2, 3, 4, 5, 6, 7, -1]\nfull: {groups: [3, 1, 1]}");
    ends_with(&mut race(&folder, &[GUESTS, "--prepare=made", "scale"]), 0, "2 passed, 0 failed, 0 skipped");
    let mut command = race(&folder, &[GUESTS, "--prepared=made", "--rounds=1", "--chart=speed.svg", "--keep=kept"]);
    for row in results(command.env("PATH", ""), 2) {
        assert_eq!(row["written"]["binding 1.10"], 192);
        assert!(["speed", "compile_ratio"].iter().all(|key| row[key].as_f64().unwrap() > 0.0), "{row:#}");
    }
    assert!(fs::read_to_string(folder.path().join("speed.svg")).unwrap().contains(">scale<"));

    let job = wavelift::job::Job::load(folder.path().join("kept/scale-rdna2-w64/job.yaml")).unwrap();
    let outcome = job.interpret(1 << 20).unwrap();
    let words = outcome.region("at-100000000").unwrap();
    assert_eq!(words[4 * 130..][..4], (3 * 130 + 3u32).to_le_bytes());
}
