//! A module as ACO compiles it, and the registers that RADV starts it with.

use std::collections::HashMap;
use std::fs;
use std::process::Command;

use rspirv::spirv::{ExecutionMode, Op};
use wavelift::rdna2::{Launch, Wave};
use wavelift::{HostProfile, Shader};

use super::Result;
use super::memory::{DeviceMemory, bytes, words};

const STEP_LIMIT: u64 = 2_000_000_000;

pub struct Pipeline {
    code: Vec<u32>,
    launch: Launch,
    /// The lines of `aco-compile -l`.
    facts: HashMap<String, u32>,
}

fn workgroup(spirv: &[u32]) -> Option<[u32; 3]> {
    let next = |&at: &usize| Some(at + (*spirv.get(at)? >> 16) as usize);
    std::iter::successors(Some(5), next).find_map(|at| match *spirv.get(at..at + 6)? {
        [first, _, mode, x, y, z] if first == 6 << 16 | Op::ExecutionMode as u32 => {
            (mode == ExecutionMode::LocalSize as u32).then_some([x, y, z])
        }
        _ => None,
    })
}

impl Pipeline {
    pub fn new(shader: &Shader, profile: &HostProfile) -> Result<Self> {
        // RADV takes waves of 64 unless the pipeline asks.
        let (folder, lanes) = (tempfile::tempdir()?, shader.interface().subgroup_size.unwrap_or(64));
        fs::write(folder.path().join("shader.spv"), bytes(shader.spirv()))?;
        let mut command = Command::new("aco-compile");
        command.current_dir(&folder).args(profile.robust_buffers.then_some("-R"));
        let output = command.args(["-l", "-w", &lanes.to_string(), "-o", "shader", "shader.spv"]).output();
        let output = output.map_err(|error| format!("cannot run aco-compile: {error}"))?;
        if !output.status.success() {
            return Err(
                format!("ACO failed with {}: {}", output.status, String::from_utf8_lossy(&output.stderr)).into()
            );
        }
        let text = fs::read_to_string(folder.path().join("shader.cs.launch"))?;
        let fact =
            |line: &str| line.split_once(": ").and_then(|(name, value)| Some((name.into(), value.parse().ok()?)));
        let facts: HashMap<String, u32> = text.lines().filter_map(fact).collect();
        if facts["rsrc3"] & 0xf != 0 {
            return Err("ACO shuffles across 64 lanes through shared VGPRs, which the interpreter lacks".into());
        }
        let wave = if lanes == 32 { Wave::Wave32 } else { Wave::Wave64 };
        let launch = Launch::builder(wave, workgroup(shader.spirv()).ok_or("the module has no workgroup size")?);
        let launch = launch.program_resources(facts["rsrc1"], facts["rsrc2"]).scratch(facts["scratch"] / lanes);
        Ok(Self { code: words(&fs::read(folder.path().join("shader.cs.code"))?), launch: launch.build()?, facts })
    }

    /// `sets` has each set's number and pointer.
    pub fn dispatch(
        &self,
        memory: &mut DeviceMemory,
        sets: &[(u32, u32)],
        pushed: &[u32],
        groups: [u32; 3],
    ) -> Result<()> {
        let mut user_data = vec![0; self.launch.user_data()];
        let mut pass = |name: &str, words: &[u32]| {
            let first = self.facts.get(name).map_or(usize::MAX, |&first| first as usize);
            user_data.iter_mut().skip(first).zip(words).for_each(|(register, &word)| *register = word);
        };
        let mut table = [0; 8];
        for &(set, pointer) in sets {
            pass(&format!("set {set}"), &[pointer]);
            table[set as usize] = pointer;
        }
        let is_inlined = |&index: &usize| self.facts["inlined"] >> index & 1 != 0;
        pass("push words", &Vec::from_iter((0..pushed.len()).filter(is_inlined).map(|index| pushed[index])));
        pass("push pointer", &[memory.add_table(pushed)?]);
        pass("set table", &[memory.add_table(&table)?]);
        pass("grid", &groups);
        let entry = memory.add(&self.code)?;
        let result =
            wavelift::interpret(&self.launch, entry, &user_data, groups, &mut memory.space, &mut [], STEP_LIMIT);
        Ok(result.map_err(|error| format!("ACO's code failed: {error}"))?)
    }
}
