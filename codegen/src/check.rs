//! The rules of encodings: a bit has one owner, and a word is at most one instruction unless the overlap is declared.

use crate::decoder::Tree;
use crate::diagnostic::Report;
use crate::layout::{Encodings, FlatEncoding};
use crate::model::{Model, Pattern};

/// Checks that no two fields share a bit, and that none lies on the `fixed` bits.
pub(crate) fn fields(layout: &FlatEncoding, fixed: Pattern, report: &Report) {
    let mut fields: Vec<_> = layout.fields().collect();
    fields.sort_by_key(|(_, field)| field.span);
    for (index, (name, field)) in fields.iter().enumerate() {
        let earlier = fields[..index].iter().map(|(name, field)| (format!("field `{name}`"), field.mask()));
        let mut owners = earlier.chain([("the bits in `match`".into(), fixed.mask.into())]);
        if let Some((owner, mask)) = owners.find(|(_, mask)| mask & field.mask() != 0) {
            let bit = (mask & field.mask()).trailing_zeros();
            let message = format!("field `{name}` of {} overlaps {owner} at bit {bit}", layout.name.value);
            report.error(field.span, message, "a bit has one owner; derive a second view of it under `values`");
        }
    }
}

pub(crate) fn encodings(encodings: &Encodings, report: &Report) {
    // A prefix is different for each instruction, so only `opcodes` can tell whether such encodings overlap.
    let (prefixed, others): (Vec<_>, Vec<_>) =
        encodings.0.iter().partition(|layout| layout.names.contains_key("prefix"));
    prefixed.iter().for_each(|layout| fields(layout, layout.pattern.unwrap_or_default(), report));
    let concrete: Vec<_> = others.into_iter().filter_map(|layout| Some((&**layout, layout.pattern?))).collect();
    for (index, &(layout, pattern)) in concrete.iter().enumerate() {
        fields(layout, pattern, report);
        for &(other, other_pattern) in concrete[..index].iter().filter(|(_, other)| other.overlaps(pattern)) {
            // One is carved from the other, or a third takes over all that they share.
            let shared = pattern.and(other_pattern);
            let settles = |&(third, third_pattern): &(&FlatEncoding, Pattern)| {
                third_pattern.covers(shared) && carves(encodings, third, layout) && carves(encodings, third, other)
            };
            if !concrete.iter().any(settles) {
                let (name, other_name) = (&layout.name.value, &other.name.value);
                let message = format!("encodings {name} and {other_name} overlap: both match {:#010x}", shared.bits);
                let help = format!("if {name} takes over part of {other_name}, give it `carved_from: {other_name}`");
                report.error(layout.name.span, message, help);
            }
        }
    }
}

/// Whether `inner` is `outer`, or is carved from it in any number of steps.
fn carves(encodings: &Encodings, inner: &FlatEncoding, outer: &FlatEncoding) -> bool {
    let (mut reached, mut next) = (vec![inner], 0);
    while let Some(layout) = reached.get(next).copied() {
        let parents =
            encodings.0.iter().filter(|parent| layout.carved_from.iter().any(|name| name.value == parent.name.value));
        let new: Vec<_> = parents.filter(|parent| reached.iter().all(|seen| seen.id != parent.id)).collect();
        reached.extend(new.into_iter().map(|parent| &**parent));
        next += 1;
    }
    reached.iter().any(|layout| layout.id == outer.id)
}

/// Checks that where two forms match one word, one of them fixes more bits. Only forms in one leaf can overlap.
pub(crate) fn opcodes(model: &Model, tree: &Tree, report: &Report) {
    let mut clashes = Vec::new();
    for leaf in tree.leaves() {
        for (index, second) in leaf.iter().enumerate() {
            for first in &leaf[..index] {
                let (wide, narrow) = (second.form.pattern, first.form.pattern);
                let coexist = model.allows_avoiding(first.instruction.excluded | second.instruction.excluded);
                if coexist && wide.overlaps(narrow) && (wide == narrow || !wide.covers(narrow)) {
                    clashes.push(if first.index < second.index { [second, first] } else { [first, second] });
                }
            }
        }
    }
    // An entry gets one error, so the forms that its author wrote come before those that they brought.
    clashes.sort_by_key(|pair| pair.iter().filter(|one| one.instruction.is_brought(one.form)).count());
    for [later, earlier] in clashes {
        let [(name, own), (other, theirs)] =
            [later, earlier].map(|one| (&one.instruction.name, one.instruction.spell(one.form)));
        let message = if later.form.pattern != earlier.form.pattern {
            let bits = later.form.pattern.and(earlier.form.pattern).bits;
            format!("{name} ({own}) and {other} ({theirs}) overlap: both match {bits:#010x}")
        } else if own == theirs {
            format!("duplicate opcode: {name} and {other} are both {own}")
        } else {
            format!("duplicate opcode: {name} is {own}, and {other} is {theirs}")
        };
        let help = "change one opcode, or keep the two apart with `only`";
        report.clash(later.form.span, message, help, other, earlier.instruction.entry.name.span);
    }
}
