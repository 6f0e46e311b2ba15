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
    page.push_str("An instruction that needs a setting, such as a chip, has it in brackets.\n");
    let mut sorted: Vec<_> = instructions.iter().map(|instruction| (&instruction.forms[0], instruction)).collect();
    sorted.sort_by_key(|(form, _)| (&form.layout.name.value, form.opcode));
    for group in sorted.chunk_by(|(a, _), (b, _)| a.layout.encoding == b.layout.encoding) {
        _ = writeln!(page, "\n## {}\n", group[0].0.layout.name.value);
        page.push_str("| opcode | instruction | other forms | status |\n| --- | --- | --- | --- |\n");
        for (form, instruction) in group {
            let prefix = format!("{}_", form.layout.name.value);
            let forms: Vec<_> =
                instruction.forms[1..].iter().map(|form| form.layout.name.trim_start_matches(&prefix)).collect();
            let mut status = match &instruction.entry.meaning {
                Meaning::Does(_) => "runs".into(),
                Meaning::Refused(reason) => {
                    format!("refused: {}", reason.trim().replace('|', "\\|").replace('\n', " "))
                }
            };
            for value in &instruction.entry.only {
                _ = write!(status, " ({})", value.value);
            }
            let mnemonic = instruction.name.to_lowercase();
            _ = writeln!(page, "| {:#x} | `{mnemonic}` | {} | {status} |", form.opcode, forms.join(", "));
        }
    }
    page
}
