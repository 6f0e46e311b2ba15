//! The reference page: every instruction, with its forms and its status.

use std::fmt::Write;

use crate::expand::Instruction;
use crate::model::{Meaning, Model};

pub(crate) fn page(model: &Model, instructions: &[Instruction]) -> String {
    let refused =
        instructions.iter().filter(|instruction| matches!(instruction.entry.meaning, Meaning::Refused(_))).count();
    let mut page = format!("# {} opcodes\n\n", model.name.as_deref().unwrap_or_default().to_uppercase());
    _ = writeln!(
        page,
        "This page is generated from the spec. All {} instructions decode and print; {} run, and {refused} are refused.",
        instructions.len(),
        instructions.len() - refused,
    );
    if instructions.iter().any(|instruction| instruction.excluded != 0) {
        page.push_str("An instruction that needs a setting, such as a chip, has it in brackets.\n");
    }
    // A prefix places an instruction among all the others, so those that have one share a table.
    let (mut prefixed, others): (Vec<_>, Vec<_>) =
        instructions.iter().partition(|instruction| instruction.forms[0].layout.names.contains_key("prefix"));
    prefixed.sort_by_key(|instruction| &instruction.name);
    if !prefixed.is_empty() {
        page.push_str("\n| instruction | opcodes | status |\n| --- | --- | --- |\n");
    }
    for instruction in prefixed {
        let opcodes: Vec<_> = instruction.forms.iter().map(|form| format!("{:#06x}", form.opcode)).collect();
        _ = writeln!(page, "| `{}` | {} | {} |", instruction.name, opcodes.join(", "), status(instruction));
    }
    let mut sorted: Vec<_> = others.into_iter().map(|instruction| (&instruction.forms[0], instruction)).collect();
    sorted.sort_by_key(|(form, instruction)| (&form.layout.name.value, form.opcode, &instruction.name));
    for group in sorted.chunk_by(|(a, _), (b, _)| a.layout.encoding == b.layout.encoding) {
        _ = writeln!(page, "\n## {}\n", group[0].0.layout.name.value);
        page.push_str("| opcode | instruction | other forms | status |\n| --- | --- | --- | --- |\n");
        for (form, instruction) in group {
            let prefix = format!("{}_", form.layout.name.value);
            let forms: Vec<_> =
                instruction.forms[1..].iter().map(|form| form.layout.name.trim_start_matches(&prefix)).collect();
            let status = status(instruction);
            let mnemonic = instruction.name.to_lowercase();
            _ = writeln!(page, "| {:#x} | `{mnemonic}` | {} | {status} |", form.opcode, forms.join(", "));
        }
    }
    page
}

fn status(instruction: &Instruction) -> String {
    let mut status = match &instruction.entry.meaning {
        Meaning::Does(_) => "runs".into(),
        Meaning::Refused(reason) => {
            format!("refused: {}", reason.trim().replace('|', "\\|").replace('\n', " "))
        }
    };
    for value in &instruction.only {
        _ = write!(status, " ({})", value.value);
    }
    status
}
