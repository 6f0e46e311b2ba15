//! Finds the corners of a group that have the same vertex, so that one lane shades it for all of them.
//!
//! Each corner puts its lane in a hash table, and then reads who came last there. If that lane has the same key, it
//! *owns* the vertex. Otherwise the corner owns one itself, so a collision costs only a lane. Owners take the next free
//! places among the group's vertices.

use super::writer::{Term, Writer};
use crate::model::Space::Shared;
use crate::model::{AtomicOp, Input};

const TABLE_BITS: u32 = 8;
/// Shared memory has the count of vertices, the table, and then arrays with a word for each corner.
const TABLE: u32 = 4;
const ARRAYS: u32 = TABLE + (4 << TABLE_BITS);
/// Each corner's owner, each owner's place, and the owner at each place. The words of the keys follow.
const OWNERS: u32 = 0;
const PLACES: u32 = 1;
const ORIGINS: u32 = 2;
const KEYS: u32 = 3;

pub(super) fn bytes(corners: u32, key_words: u32) -> u32 {
    ARRAYS + 4 * corners * (KEYS + key_words)
}

/// Takes the count of corners and its bound. Turns the key of the lane's corner into that of its vertex, and `corners`
/// into the lanes of their vertices. Returns how many vertices there are.
pub(super) fn share<'w>(
    writer: Writer<'w>,
    (count, most): (Term<'w>, u32),
    key: &mut [Term<'w>],
    corners: &mut [Term<'w>],
) -> Term<'w> {
    let (lane, always) = (writer.input(Input::LocalId(0)), writer.flag(true));
    let (exists, zero) = (lane.below(count), writer.word(0));
    let at = |array: u32, index: Term<'w>| index.at_most(most - 1) * 4 + (ARRAYS + 4 * most * array);
    let get = |array, index| writer.load::<1>(Shared, always, at(array, index))[0];
    let set = |when, array, index, word| writer.store(Shared, when, at(array, index), &[word]);

    let hash = key.iter().rev().fold(zero, |hash, &word| ((hash ^ (hash >> 15)) + word) * 0x9e37_79b1);
    let entry = (hash >> (32 - TABLE_BITS)) * 4 + TABLE;
    writer.store(Shared, lane.is(0), 0, &[zero]);
    writer.update(AtomicOp::Exchange, exists, entry, lane);
    key.iter().zip(KEYS..).for_each(|(&word, array)| set(exists, array, lane, word));
    writer.barrier();

    let [last] = writer.load(Shared, always, entry);
    let is_same = key.iter().zip(KEYS..).fold(always, |all, (&word, array)| all & get(array, last).is(word));
    let owner = is_same.pick(last, lane);
    let owns = exists & owner.is(lane);
    let place = writer.update(AtomicOp::Add, owns, zero, writer.word(1));
    set(exists, OWNERS, lane, owner);
    set(owns, PLACES, lane, place);
    set(owns, ORIGINS, place, lane);
    writer.barrier();

    let ([vertices], origin) = (writer.load_once(Shared, 0), get(ORIGINS, lane));
    key.iter_mut().zip(KEYS..).for_each(|(word, array)| *word = get(array, origin));
    corners.iter_mut().for_each(|corner| *corner = get(PLACES, get(OWNERS, *corner)) & 0xff);
    writer.barrier();
    vertices.at_most(most)
}
