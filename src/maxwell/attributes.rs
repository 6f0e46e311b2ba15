//! Gives the attributes that pass between two stages their places among the host's parameters.
//!
//! An attribute is named here by its *word*: its address over 4. A generic one keeps its number. The fixed-function ones
//! take locations that no generic one has. So do the words of a generic vector that are interpolated in a second way,
//! since a host has one way for each location.

use std::ops::{BitAnd, BitOr, Not};

use wavelift_runtime::model::stage::{MAX_PARAMETERS, Slot};

pub(super) const PRIMITIVE_ID: u8 = 24;
pub(super) const LAYER: u8 = 25;
pub(super) const POSITION: u8 = 28;
pub(super) const GENERICS: u8 = 32;
pub(super) const COLOURS: u8 = 160;
pub(super) const BACK_COLOURS: u8 = 168;
pub(super) const DISTANCES: u8 = 176;
pub(super) const TEXTURE_COORDINATES: u8 = 192;
pub(super) const VIEWPORT_MASK: u8 = 232;
/// The words that a header's maps have bits for.
pub(super) const MAPPED: u8 = 240;

/// A bit for each word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct AttributeSet(pub [u32; 8]);

impl AttributeSet {
    pub fn contains(self, word: u8) -> bool {
        self.0[usize::from(word / 32)] >> (word % 32) & 1 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = u8> {
        (0..=u8::MAX).filter(move |&word| self.contains(word))
    }

    /// What the rasteriser itself takes of a vertex.
    pub fn rasterised() -> Self {
        (LAYER..GENERICS).chain(DISTANCES..DISTANCES + 8).chain([VIEWPORT_MASK]).collect()
    }
}

impl FromIterator<u8> for AttributeSet {
    fn from_iter<I: IntoIterator<Item = u8>>(words: I) -> Self {
        let mut set = Self::default();
        words.into_iter().for_each(|word| set.0[usize::from(word / 32)] |= 1 << (word % 32));
        set
    }
}

impl BitAnd for AttributeSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }
}

impl BitOr for AttributeSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }
}

impl Not for AttributeSet {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0.map(|bits| !bits))
    }
}

/// How a pixel's attribute is interpolated, numbered as in a header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    Flat = 1,
    Perspective = 2,
    Linear = 3,
}

impl Mode {
    pub fn from_bits(bits: u32) -> Option<Self> {
        [Self::Flat, Self::Perspective, Self::Linear].into_iter().find(|&mode| mode as u32 == bits)
    }
}

/// Where the words lie that one stage leaves.
#[derive(Clone, Copy)]
pub(super) struct Link {
    /// For each word, 0 if it has no place, or else 1 more than its word of the parameters. The position's is no more
    /// than a mark.
    places: [u8; 256],
    /// A bit for each parameter that the next stage reads.
    pub exported: u32,
}

impl Default for Link {
    fn default() -> Self {
        Self { places: [0; _], exported: 0 }
    }
}

impl Link {
    /// Places the words that are `handed` to the next stage, which reads each as `mode` says, and others that are only
    /// `kept`. It gives `None` if the parameters do not hold them all.
    pub fn new(handed: AttributeSet, kept: AttributeSet, mode: impl Fn(u8) -> Option<Mode>) -> Option<Self> {
        let (mut link, words) = (Self::default(), handed.iter().chain((kept & !handed).iter()));
        let generic = |word: u8| (GENERICS..COLOURS).contains(&word).then(|| usize::from(word - GENERICS) / 4);
        // Each location holds words of one vector that share a mode. A word that is only kept joins any.
        let mut owners = [None::<(u8, Option<Mode>)>; MAX_PARAMETERS];
        let words = Vec::from_iter(words.map(|word| (word, (word / 4, mode(word).filter(|_| handed.contains(word))))));
        for &(word, owner) in &words {
            generic(word).into_iter().for_each(|location| _ = owners[location].get_or_insert(owner));
        }
        for (word, owner @ (vector, mode)) in words {
            if vector == POSITION / 4 {
                link.places[usize::from(word)] = 1;
                continue;
            }
            let suits =
                |held: &Option<(u8, _)>| held.is_some_and(|held| held == owner || held.0 == vector && mode.is_none());
            let location = owners.iter().position(suits).or_else(|| owners.iter().position(Option::is_none))?;
            owners[location].get_or_insert(owner);
            link.places[usize::from(word)] = 4 * location as u8 + word % 4 + 1;
            link.exported |= u32::from(handed.contains(word)) << location;
        }
        Some(link)
    }

    /// The output that holds a word, if it has a place.
    pub fn slot(&self, word: u8) -> Option<Slot> {
        let place = self.places[usize::from(word)].checked_sub(1)?;
        Some(if word / 4 == POSITION / 4 { Slot::Position(word % 4) } else { Slot::Parameter(place) })
    }

    /// The places of some words, as the spec takes them.
    pub fn places_of(&self, words: AttributeSet) -> [u32; 64] {
        let place = |word: usize| if words.contains(word as u8) { self.places[word] } else { 0 };
        std::array::from_fn(|index| u32::from_le_bytes(std::array::from_fn(|byte| place(4 * index + byte))))
    }
}
