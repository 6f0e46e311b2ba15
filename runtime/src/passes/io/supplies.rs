//! Has a pixel shader read from [supplies](crate::model::stage::link) what the host cannot give it directly.
//!
//! - A host reads each parameter in one way. A word that is read in another way comes from a copy.
//! - So does a word whose parameter lies past the host's last.
//! - Without barycentrics, the weights and the other vertices' values come from a relay.
//! - Without them, a delicate word is *guarded*: where it is the same at all vertices, a flat copy stands in for it.
//!
//! ```text
//! %x = interpolate Parameter(0)    =>    %smooth = interpolate Parameter(0)
//!                                        %flat = load_input Parameter(4) at 0        // a copy
//!                                        %print = interpolate Parameter(8), linear   // its fingerprint
//!                                        %x = select (%print is that of %flat, and %smooth is near it), %flat, %smooth
//! ```
//!
//! A delicate word that can have no supplies is rounded to a whole number that lies within a few ulps of it.

use super::input_of;
use super::interpolation::{Reads, at_vertex, rows};
use crate::Op;
use crate::host::HostProfile;
use crate::ir::{Builder, Ir, Program, Rewrite, ValueMap, rebuild};
use crate::model::stage::link::{Link, Source, Supply, fingerprint};
use crate::model::stage::{Interpolation, MAX_PARAMETERS, Slot, Spot};
use crate::model::{Cause, Input, Ops, Value};

/// How many ulps a host may be off, with no perspective and with it, where a word is the same at all vertices.
const LINEAR_ULPS: u32 = 2;
const PERSPECTIVE_ULPS: u32 = 1 << 10;
/// How far a word is moved to its flat copy where its fingerprint is lost.
const UNCHECKED_ULPS: u32 = 1 << 7;
/// How far a word with no guard is moved to a whole number.
const ROUNDING_ULPS: u32 = 4;
/// The components that built-ins may take besides those that the program loads.
const HIDDEN_INPUTS: u32 = 2;

/// How a host reads a parameter.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Smooth { linear: bool },
    AtVertices,
}

/// The host's parameters.
#[derive(Clone)]
struct Places {
    classes: [Option<Class>; MAX_PARAMETERS],
    /// How many it has.
    room: usize,
    /// A bit for each that the guest exports.
    fed: u32,
    /// A bit for each word that is read where the guest has it, and for each that is read at all.
    own: u128,
    taken: u128,
    supplies: Vec<(Class, Supply)>,
}

impl Places {
    /// Each parameter stays for the words that are read in the first of its ways.
    fn new(ways: [(Class, u128); 3], room: usize, fed: u32) -> Self {
        let classes = [None; MAX_PARAMETERS];
        let mut places = Self { classes, room, fed, own: 0, taken: 0, supplies: Vec::new() };
        for row in 0..room {
            if let Some((class, words)) = ways.into_iter().find(|way| way.1 >> (4 * row) & 15 != 0) {
                places.classes[row] = Some(class);
                places.own |= words & 15 << (4 * row);
            }
        }
        Self { taken: places.own, ..places }
    }

    fn find(&self, class: Class, source: Source) -> Option<u8> {
        if let Source::Word(word) = source
            && has(self.own, word)
            && self.classes[usize::from(word / 4)] == Some(class)
        {
            return Some(word);
        }
        self.supplies.iter().find(|&&(own, supply)| (own, supply.1) == (class, source)).map(|(_, supply)| supply.0)
    }

    /// Finds room for a supply. It would rather not share a parameter with the guest's words, which may be taken at
    /// another spot.
    fn add(&mut self, class: Class, source: Source) -> Option<()> {
        if self.find(class, source).is_some() {
            return Some(());
        }
        let cost = |word: &usize| {
            let row = word / 4;
            (self.own >> (4 * row) & 15 != 0, self.classes[row].is_none(), self.fed >> row & 1)
        };
        let is_free =
            |word: &usize| self.taken >> word & 1 == 0 && self.classes[word / 4].is_none_or(|own| own == class);
        let word = (0..4 * self.room).filter(is_free).min_by_key(cost)?;
        self.classes[word / 4] = Some(class);
        self.taken |= 1 << word;
        self.supplies.push((class, Supply(word as u8, source)));
        Some(())
    }
}

struct Supplying {
    map: ValueMap,
    places: Places,
    /// The words whose values at all vertices come from a relay.
    relayed: u128,
    has_relay: bool,
    delicate: u128,
    guarded: u128,
}

/// The program comes back only if it had to change, and with the supplies that it reads.
pub(crate) fn read_supplies(
    ir: &mut Ir,
    program: &Program,
    (link, host): (&Link, &HostProfile),
    delicate: u128,
) -> Result<Option<(Program, Vec<Supply>)>, Cause> {
    let (reads, fed) = (Reads::of(ir, program), ir.stage().pixel_state().map_or(0, |state| state.fed));
    let [perspective, linear] = reads.interpolated;
    let (room, has_relay) = match *link {
        Link::Reader { room, has_relay, .. } => (room.min(room_for_parameters(ir, program, host)) / 4, has_relay),
        _ => (0, false),
    };
    let fits = rows(perspective | linear | reads.first | reads.others).unbounded_shr(room) == 0;
    let needs_relay = has_relay && reads.need_vertices();
    if delicate == 0 && (room == 0 || fits && !needs_relay && reads.mixed() == 0) {
        return Ok(None);
    }
    let relayed = if has_relay { reads.others } else { 0 };
    let ways = [
        (Class::Smooth { linear: false }, perspective),
        (Class::Smooth { linear: true }, linear),
        (Class::AtVertices, (reads.first | reads.others) & !relayed),
    ];
    let places = Places::new(ways, (room as usize).min(MAX_PARAMETERS), fed);
    let mut pass = Supplying { map: ValueMap::new(&program.live), places, relayed, has_relay, delicate, guarded: 0 };
    if room != 0 {
        for input in program.live.non_arithmetic().filter_map(|value| input_of(ir, value)) {
            if let Some((class, source)) = pass.wanted(input) {
                pass.places.add(class, source).ok_or_else(|| {
                    Cause::Host(format!("it has {room} locations for parameters, and the shader's inputs take more"))
                })?;
            }
        }
        pass.add_guards(delicate & (perspective | linear));
    }
    let body = rebuild(ir, &program.body, &program.live, &mut pass);
    Ok(Some((Program::new(ir, body), pass.places.supplies.into_iter().map(|(_, supply)| supply).collect())))
}

/// The input components that the built-ins leave.
fn room_for_parameters(ir: &Ir, program: &Program, host: &HostProfile) -> u32 {
    let mut built_ins = Vec::new();
    for input in program.live.non_arithmetic().filter_map(|value| input_of(ir, value)) {
        let built_in = match input {
            Input::Stage(Slot::Position(_) | Slot::Centre(_), _) => (Slot::Position(0), 4),
            Input::Stage(Slot::Weight(how, _), _) if host.barycentrics => {
                (Slot::Weight(Interpolation { spot: Spot::Centre, ..how }, 0), 3)
            }
            Input::Stage(Slot::Weight(..), _) => continue,
            Input::Stage(slot, None) => (slot, 1),
            _ => continue,
        };
        if !built_ins.contains(&built_in) {
            built_ins.push(built_in);
        }
    }
    host.max_pixel_inputs.saturating_sub(built_ins.iter().map(|built_in| built_in.1).sum::<u32>() + HIDDEN_INPUTS)
}

fn has(words: u128, word: u8) -> bool {
    words >> word & 1 != 0
}

/// Whether two floats are at most so many ulps apart.
fn are_near(builder: &mut Builder<'_>, floats: [Value; 2], ulps: u32) -> Value {
    let distance = builder.op(Op::Sub, &floats);
    let raised = builder.op_with(Op::Add, distance, ulps.into());
    builder.op_with(Op::ULt, raised, (2 * ulps + 1).into())
}

impl Supplying {
    /// What must hold an input.
    fn wanted(&self, input: Input) -> Option<(Class, Source)> {
        Some(match input {
            Input::Interpolated(word, how) => (Class::Smooth { linear: how.linear }, Source::Word(word)),
            Input::Stage(Slot::Parameter(word), Some(vertex)) if has(self.relayed, word) => {
                (Class::AtVertices, Source::AtVertex(word, vertex))
            }
            Input::Stage(Slot::Parameter(word), _) => (Class::AtVertices, Source::Word(word)),
            Input::Stage(Slot::Weight(how, vertex), _) if self.has_relay => {
                (Class::Smooth { linear: how.linear }, Source::Weight(vertex))
            }
            _ => return None,
        })
    }

    /// The flat copy of a word, and its fingerprint.
    fn guard(word: u8) -> [(Class, Source); 2] {
        [(Class::AtVertices, Source::Word(word)), (Class::Smooth { linear: true }, Source::Fingerprint(word))]
    }

    /// Guards as many of the words as there is room for.
    fn add_guards(&mut self, words: u128) {
        for word in (0..4 * MAX_PARAMETERS as u8).filter(|&word| has(words, word)) {
            let mut places = self.places.clone();
            if Self::guard(word).into_iter().all(|(class, source)| places.add(class, source).is_some()) {
                (self.places, self.guarded) = (places, self.guarded | 1 << word);
            }
        }
    }

    /// Loads an input from where it lies.
    fn load(&self, builder: &mut Builder<'_>, input: Input) -> Value {
        let place = self.wanted(input).and_then(|(class, source)| Some((source, self.places.find(class, source)?)));
        builder.input(match (input, place) {
            (Input::Interpolated(_, how) | Input::Stage(Slot::Weight(how, _), _), Some((_, word))) => {
                Input::Interpolated(word, how)
            }
            (Input::Stage(_, Some(vertex)), Some((Source::Word(_), word))) => at_vertex(word, vertex),
            (_, Some((_, word))) => at_vertex(word, 0),
            (_, None) => input,
        })
    }

    /// Takes a host's error out of a word that is the same at all vertices.
    fn steady(&self, builder: &mut Builder<'_>, word: u8, smooth: Value) -> Value {
        let [Some(copy), Some(print)] = Self::guard(word)
            .map(|(class, source)| self.places.find(class, source).filter(|_| has(self.guarded, word)))
        else {
            let whole = builder.op(Op::RoundEven, &[smooth]);
            let is_near = are_near(builder, [smooth, whole], ROUNDING_ULPS);
            return builder.select(is_near, whole, smooth);
        };
        let flat = builder.input(at_vertex(copy, 0));
        let seen = builder.input(Input::Interpolated(print, Interpolation { linear: true, spot: Spot::Centre }));
        let prints = [seen, fingerprint(builder, flat)];
        let tests = [are_near(builder, prints, LINEAR_ULPS), are_near(builder, [smooth, flat], PERSPECTIVE_ULPS)];
        // Lavapipe's clipping can turn what has no perspective into a NaN. Then only the word itself can tell.
        let magnitude = builder.op_with(Op::And, seen, 0x7fff_ffff);
        let is_number = builder.op_with(Op::ULt, magnitude, f32::INFINITY.to_bits().into());
        let answers = [is_number, builder.op(Op::And, &tests), are_near(builder, [smooth, flat], UNCHECKED_ULPS)];
        let is_steady = builder.op(Op::Select, &answers);
        builder.select(is_steady, flat, smooth)
    }
}

impl Rewrite for Supplying {
    const KEEPS_ARITHMETIC: bool = true;

    fn map(&mut self) -> &mut ValueMap {
        &mut self.map
    }

    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        let Some(input) = input_of(builder.ir, old).filter(|&input| self.wanted(input).is_some()) else {
            return self.map.copy(builder, old);
        };
        let loaded = self.load(builder, input);
        let new = match input {
            Input::Interpolated(word, _) if has(self.delicate, word) => self.steady(builder, word, loaded),
            _ => loaded,
        };
        self.map.set(old, new);
    }
}
