//! The rules between an extension's instructions and the built-in ones.
//!
//! An added form shares no word with a built-in one unless its instruction `overrides` that one. The exception is an
//! overlap that the overridden form had too, which the narrower pattern goes on winning. An override meets every form
//! of what it overrides or names it under `without`, so that no form keeps its old meaning unnoticed.

use std::collections::BTreeSet;

use crate::diagnostic::{Report, suggest};
use crate::expand::{Form, Instruction};
use crate::model::Model;
use crate::text::Text;

/// Checks the `added` instructions, and returns the names of those that they override.
pub(crate) fn check<'a>(
    model: &Model,
    built_in: &'a [Instruction],
    added: &[Instruction],
    report: &Report,
) -> BTreeSet<&'a str> {
    let mut names = BTreeSet::new();
    for new in added {
        // A form that fixes no bits is known by its place, and is tried before any extension.
        let met: Vec<_> = built_in
            .iter()
            .filter(|old| model.allows_avoiding(old.excluded | new.excluded))
            .filter(|old| old.forms.iter().any(|form| form.pattern.mask != 0 && meets(new, form)))
            .collect();
        let is_overridden = |old: &Instruction| new.overrides.iter().any(|name| name.eq_ignore_ascii_case(&old.name));
        let (overridden, others): (Vec<_>, Vec<_>) = met.into_iter().partition(|old| is_overridden(old));
        for name in &new.overrides {
            check_override(new, name, &overridden, built_in, report);
        }
        for old in others {
            check_clash(new, old, &overridden, report);
        }
        names.extend(overridden.iter().map(|old| old.name.as_str()));
    }
    names
}

fn meets(instruction: &Instruction, form: &Form) -> bool {
    instruction.forms.iter().any(|own| own.pattern.overlaps(form.pattern))
}

fn check_override(new: &Instruction, name: &Text, overridden: &[&Instruction], all: &[Instruction], report: &Report) {
    let named = |old: &&Instruction| name.eq_ignore_ascii_case(&old.name);
    let mut forms = overridden.iter().copied().filter(named).flat_map(|old| &old.forms).peekable();
    if forms.peek().is_none() {
        let help = match all.iter().find(named) {
            _ if !report.is_extension() => "only an extension of a built-in instruction set can override".into(),
            Some(Instruction { name, forms, excluded, .. }) => {
                let settings = if new.excluded | excluded == 0 { "" } else { ", and `only` may keep the two apart" };
                format!("{name} is {:#x} in {}{settings}", forms[0].opcode, forms[0].layout.name.value)
            }
            None => suggest(name, all.iter().map(|old| &old.name)),
        };
        report.error(
            name.span,
            format!("{} overrides nothing: it shares no word with `{}`", new.name, name.value),
            help,
        );
    }
    let is_waived = |form: &Form| new.entry.without.iter().any(|name| form.layout.lineage.contains(&name.value));
    let missed: Vec<_> =
        forms.filter(|form| !meets(new, form) && !is_waived(form)).map(|form| &*form.layout.name).collect();
    if !missed.is_empty() {
        let message = format!("{} leaves out forms of `{}`: {}", new.name, name.value, missed.join(", "));
        report.error(name.span, message, "give it those forms, or list them under `without` to keep their meaning");
    }
}

fn check_clash(new: &Instruction, old: &Instruction, overridden: &[&Instruction], report: &Report) {
    let replaced = || overridden.iter().flat_map(|instruction| &instruction.forms).map(|form| form.pattern);
    for form in &new.forms {
        for other in old.forms.iter().filter(|other| other.pattern.overlaps(form.pattern)) {
            let (own, theirs) = (form.pattern, other.pattern);
            let inside = replaced().any(|replaced| replaced.covers(own) && theirs.covers(replaced));
            let around = own.covers(theirs) && replaced().any(|replaced| replaced.covers(theirs));
            if own == theirs || !(inside || around) {
                let (own, theirs) = (new.spell(form), old.spell(other));
                let opcodes = if own == theirs {
                    format!("both are {own}")
                } else {
                    format!("it is {own}, and that is {theirs}")
                };
                let message = format!("{} clashes with the built-in {}: {opcodes}", new.name, old.name);
                let help = format!("choose a free opcode, or give it `overrides` with the name {}", old.name);
                report.clash(form.span, message, help, &old.name, old.entry.name.span);
            }
        }
    }
}
