//! Works out a batch's counts and its indirect commands, where only the device knows the draw's size.

use super::assemble::Arguments;
use super::restart::primitives;
use super::writer::{Term, Writer};
use crate::guest::refusal::PAST_BOUND;
use crate::model::groups::{Assembly, DrawWord, Feed, head};
use crate::model::{Input, Space};

/// `u32::MAX / divisor` by long division, for a divisor below 2^31.
fn reciprocal<'w>(writer: Writer<'w>, divisor: Term<'w>) -> Term<'w> {
    let step = |[quotient, rest]: [Term<'w>; 2], _| {
        let rest = (rest << 1) | 1;
        let is_short = rest.below(divisor);
        [(quotient << 1) | is_short.pick(0, 1), is_short.pick(rest, rest - divisor)]
    };
    (0..32).fold([writer.word(0); 2], step)[0]
}

/// Writes the command at `command` that runs so many groups, and the one that draws their buffers.
pub(super) fn write_commands<'w>(writer: Writer<'w>, when: Term<'w>, command: u32, groups: Term<'w>) {
    let [zero, one] = [0, 1].map(|bits| writer.word(bits));
    writer.store(Space::Draw, when, command, &[groups, one, one]);
    let indices = groups * writer.given(DrawWord::GroupIndices);
    writer.store(Space::Draw, when, head::OUTLET_DRAW, &[indices, one, zero, zero, zero]);
}

pub(super) fn count(writer: Writer<'_>, assembly: Assembly, feed: &Feed) {
    let (arguments, is_first) = (Arguments::new(writer, assembly), writer.input(Input::LocalId(0)).is(0));
    let [most, most_instances, first, end] =
        [DrawWord::Count, DrawWord::Instances, DrawWord::First, DrawWord::End].map(|word| writer.given(word));
    if assembly.indirect {
        let is_past = most.below(arguments.count) | most_instances.below(arguments.instances);
        writer.with(|machine| machine.refuse_when(is_past.value, PAST_BOUND));
    }
    let (count, instances) = (arguments.count.at_most(most), arguments.instances.at_most(most_instances));
    let each = match assembly.restart {
        true => count.is(0).pick(0, writer.load::<1>(Space::Draw, is_first, writer.word(head::PRIMITIVES))[0]),
        false => primitives(assembly.topology, count),
    };
    let own = (each * instances).at_most(end).beyond(first);
    writer.store(Space::Draw, is_first, head::PRIMITIVES, &[each, reciprocal(writer, each), first + own]);
    let [zero, one] = [0, 1].map(|bits| writer.word(bits));
    writer.store(Space::Draw, is_first, head::PATCH_DRAW, &[own, one, zero, zero]);
    let runs = (own + (feed.primitives - 1)).divide(feed.primitives)[0];
    write_commands(writer, is_first, head::DRAW_GROUPS, runs * feed.repeats);
}
