//! Lists the primitives of indices that restart, by a prefix sum over all of them.
//!
//! A [`Sum`] describes a run of indices, and those of two runs give that of both. Each level of sums has one for every
//! 64 of the level below, and is then replaced by its prefixes within each 64. So all that comes before an index is at
//! most one sum from each level.

use super::assemble::Arguments;
use super::writer::{Term, Writer};
use crate::Op;
use crate::model::groups::sizes::{LANES, LEVELS, LISTED_BYTES, SUM_BYTES};
use crate::model::groups::{Assembly, DrawWord, Topology, head};
use crate::model::{Input, Space};

/// The indices before the first restart, the primitives between that and the last, the indices after the last, and 1
/// if there is any restart. With none, both counts of indices are the run's length.
type Sum<'w> = [Term<'w>; 4];

/// As [`Topology::primitives`].
pub(super) fn primitives<'w>(topology: Topology, vertices: Term<'w>) -> Term<'w> {
    let [first, step, each] = topology.rhythm();
    vertices.below(first).pick(0, ((vertices - first).divide(step)[0] + 1) * each)
}

struct Indices<'w> {
    writer: Writer<'w>,
    assembly: Assembly,
    arguments: Arguments<'w>,
    count: Term<'w>,
    lane: Term<'w>,
    block: Term<'w>,
}

impl<'w> Indices<'w> {
    fn new(writer: Writer<'w>, assembly: Assembly) -> Self {
        let arguments = Arguments::new(writer, assembly);
        let count = arguments.count.at_most(writer.given(DrawWord::Count));
        let [lane, block] = [Input::LocalId(0), Input::GroupId(0)].map(|input| writer.input(input));
        Self { writer, assembly, arguments, count, lane, block }
    }

    /// The end of the indices counts as a restart.
    fn restarts(&self, when: Term<'w>, position: Term<'w>) -> Term<'w> {
        let (exists, ones) = (position.below(self.count), u32::MAX >> (32 - 8 * u32::from(self.assembly.index_bytes)));
        !exists | self.arguments.index(when & exists, position).is(ones)
    }

    fn of_one(&self, restarts: Term<'w>) -> Sum<'w> {
        let length = restarts.pick(0, 1);
        [length, self.writer.word(0), length, length ^ 1]
    }

    fn join(&self, [head, before, gap, first]: Sum<'w>, [rest, after, tail, second]: Sum<'w>) -> Sum<'w> {
        let (between, [first_restarts, second_restarts]) = (gap + rest, [first, second].map(|flag| flag.is(1)));
        let closed = (first_restarts & second_restarts).pick(primitives(self.assembly.topology, between), 0);
        [
            first_restarts.pick(head, between),
            before + closed + after,
            second_restarts.pick(tail, between),
            first | second,
        ]
    }

    /// Puts `earlier` before `own` where `when` holds.
    fn prepend(&self, when: Term<'w>, earlier: Sum<'w>, own: Sum<'w>) -> Sum<'w> {
        self.join(earlier.map(|word| when.pick(word, 0)), own)
    }

    /// The sum of each lane's and those before it in the workgroup.
    fn prefixes(&self, own: Sum<'w>) -> Sum<'w> {
        (0..LANES.ilog2()).map(|step| 1 << step).fold(own, |own, distance: u32| {
            let earlier = own.map(|word| word.op(Op::Shuffle, (self.lane - distance) & (LANES - 1)));
            self.prepend(!self.lane.below(distance), earlier, own)
        })
    }

    /// Where each level starts, from level 1 to one past the last. It follows `sizes::sums`.
    fn levels(&self) -> Vec<Term<'w>> {
        let (bound, mut starts) = (self.writer.given(DrawWord::Count), vec![self.writer.area(DrawWord::Sums)]);
        for level in 1..=LEVELS {
            let room = ((bound >> (LANES.ilog2() * level)) | (LANES - 1)) + 1;
            starts.push(starts[starts.len() - 1] + room * SUM_BYTES);
        }
        starts
    }
}

/// Each workgroup takes 64 indices or sums, and gives the next level one sum.
pub(super) fn sum_indices(writer: Writer<'_>, assembly: Assembly) {
    let (indices, level) = (Indices::new(writer, assembly), writer.given(DrawWord::Level));
    let (levels, position, is_lowest) = (indices.levels(), indices.block * LANES + indices.lane, level.is(0));
    let start =
        |first| levels.iter().zip(first..).fold(levels[0], |found, (&start, own)| level.is(own).pick(start, found));
    let (entry, fresh) = (start(1_u32) + position * SUM_BYTES, indices.of_one(indices.restarts(is_lowest, position)));
    let stored: Sum<'_> = writer.load(Space::Draw, !is_lowest, entry);
    let sum = indices.prefixes([0, 1, 2, 3].map(|word| is_lowest.pick(fresh[word], stored[word])));
    writer.store(Space::Draw, !is_lowest, entry, &sum);
    writer.store(Space::Draw, indices.lane.is(LANES - 1), start(0) + indices.block * SUM_BYTES, &sum);
}

/// Each lane lists the primitives that its index completes: where their strip starts, and then their place in it above
/// a bit for the last.
pub(super) fn list_primitives(writer: Writer<'_>, assembly: Assembly) {
    let (indices, always, topology) = (Indices::new(writer, assembly), writer.flag(true), assembly.topology);
    let position = indices.block * LANES + indices.lane;
    let mut sum = indices.prefixes(indices.of_one(indices.restarts(always, position)));
    for (start, level) in indices.levels().into_iter().zip(0..LEVELS) {
        let entry = indices.block >> (LANES.ilog2() * level);
        let has_earlier = !(entry & (LANES - 1)).is(0);
        sum = indices.prepend(has_earlier, writer.load(Space::Draw, has_earlier, start + (entry - 1) * SUM_BYTES), sum);
    }
    let [first_strip, between, length, restarts] = sum;
    let before = restarts.is(1).pick(primitives(topology, first_strip) + between, 0);
    let own = primitives(topology, length);
    let completes = primitives(topology, length.beyond(1)).below(own);
    let is_last = match topology {
        Topology::TriangleStripAdjacency => {
            indices.restarts(always, position + 1) | indices.restarts(always, position + 2)
        }
        _ => writer.flag(false),
    };
    for back in 1..=topology.rhythm()[2] {
        let entry = writer.area(DrawWord::Listed) + (before + own - back) * LISTED_BYTES;
        writer.store(Space::Draw, completes, entry, &[position + 1 - length, ((own - back) << 1) | is_last.pick(1, 0)]);
    }
    writer.store(Space::Draw, (position + 1).is(indices.count), head::PRIMITIVES, &[before + own]);
}
