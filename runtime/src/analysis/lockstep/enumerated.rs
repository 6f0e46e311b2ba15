//! Proves that lanes keep to their own bytes or texels by listing all that each may touch.
//!
//! This is the last resort, and it takes any integer arithmetic on the lane's index: a tile with a halo that a strided
//! loop fills at `[i / 22][i % 22]`, or a remapping of lanes to texels.
//!
//! A coordinate is taken apart into a constant, *uniform terms*, and terms that `trips` can evaluate. Two accesses must
//! have the same uniform terms, which then cancel. The rest gives each a list of *points*, and no point of one may
//! overlap a point that another lane of the wave has in the other.
//!
//! A byte's address has a second coordinate if it has a term `y * pitch` whose pitch is planned:
//!
//! ```text
//! %4: b32 = mul %y, $pitch
//! %5: b32 = add %4, %x
//! %6 = Load 1x4 Global[$0, (shl %5, 2), $2] ..     the point (4 * x, y)
//! ```
//!
//! Points that differ in y are apart if the pitch is no less than the width that the workgroup covers, and too small
//! for the address to wrap. The plan checks that, and a dispatch that fails the check gets another variant.

use std::ops::RangeInclusive;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::trips::{Counter, Rows, Tests, is_computable, tests_at};
use crate::analysis::{Level, Uniformity};
use crate::ir::{Address, Ir, Kind, MemoryOp, Program};
use crate::model::{Input, Space, Value};
use crate::{Op, Type};

/// The most cells that are computed and points that are compared, in one program.
const MAX_WORK: usize = 1 << 19;
/// The most values of a coordinate that are looked at.
const MAX_TERMS: usize = 48;
/// The most counters that an access may depend on.
const MAX_COUNTERS: usize = 6;
/// Coordinates lie nearer to zero than this, so that no distance between two wraps.
const MAX_COORDINATE: i64 = 1 << 29;

/// Values with their factors, sorted.
type Terms = SmallVec<[(Value, u32); 4]>;

/// A planned value, and what it must lie in.
pub(crate) type Pitch = (Value, RangeInclusive<u32>);

#[derive(Default)]
struct Coordinate {
    constant: u32,
    uniform: Terms,
    varying: Terms,
}

/// An access's coordinates. It extends along the last.
#[derive(Default)]
struct Position {
    coordinates: [Coordinate; 3],
    /// The planned factor and the constant one, by which the middle coordinate counts in the last.
    pitch: Option<(Value, u32)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Point {
    wave: u32,
    at: [i64; 3],
    lane: u32,
}

/// They are sorted.
type Points = Rc<[Point]>;

pub(super) struct Enumerated<'a> {
    ir: &'a Ir,
    program: &'a Program,
    uniformity: &'a Uniformity,
    /// By the varying terms and the tests that were passed.
    points: FxHashMap<([Terms; 3], Tests), Option<Points>>,
    budget: usize,
}

/// What it takes for two accesses to keep apart.
pub(super) enum Apart {
    Always,
    With(Pitch),
}

impl<'a> Enumerated<'a> {
    pub fn new(ir: &'a Ir, program: &'a Program, uniformity: &'a Uniformity) -> Self {
        Self { ir, program, uniformity, points: FxHashMap::default(), budget: MAX_WORK }
    }

    /// `None` if a lane of a wave may touch what another does. Unless the pair `is_cyclic`, both see one instance of
    /// each value.
    pub fn keep_apart(
        &mut self,
        accesses @ [(_, a), (_, b)]: [(Value, &MemoryOp); 2],
        is_cyclic: bool,
    ) -> Option<Apart> {
        let (ir, is_image) = (self.ir, a.access.space == Space::Image);
        let is_one_memory = match ir.image_op(a).zip(ir.image_op(b)) {
            Some((x, y)) => {
                let is_one_view = a.offset == b.offset && x.identity.is_some() && x.view == y.view;
                is_one_view && x.filter.is_none() && y.filter.is_none()
            }
            None => !is_image && a.base == b.base && self.is_shared(a.base, is_cyclic),
        };
        if !is_one_memory || !ir.shape().lanes().is_multiple_of(ir.shape().wave) {
            return None;
        }
        let [these, those] = [self.position(a, is_cyclic)?, self.position(b, is_cyclic)?];
        let pairs = [0, 1, 2].map(|axis| (&these.coordinates[axis], &those.coordinates[axis]));
        if these.pitch != those.pitch || pairs.iter().any(|(x, y)| x.uniform != y.uniform) {
            return None;
        }
        let gap = pairs.map(|(x, y)| i64::from(y.constant.wrapping_sub(x.constant) as i32));
        let sizes = [a, b].map(|op| if is_image { 1 } else { op.access.bytes().into() });
        let points = [self.points(accesses[0], &these)?, self.points(accesses[1], &those)?];
        self.budget = self.budget.checked_sub(points[0].len())?;
        if overlap([&points[0], &points[1]], gap, sizes) {
            return None;
        }
        let Some((pitch, factor)) = these.pitch else { return Some(Apart::Always) };
        let span = |axis: usize| {
            let all =
                points.iter().zip([0, gap[axis]]).flat_map(|(own, gap)| own.iter().map(move |p| p.at[axis] + gap));
            all.clone().max().unwrap_or(0) - all.min().unwrap_or(0)
        };
        if span(1) == 0 {
            return Some(Apart::Always);
        }
        let least = u32::try_from(span(2) + sizes[0].max(sizes[1])).ok()?;
        let most = u32::try_from(i64::from(i32::MAX) / span(1)).ok()?;
        Some(Apart::With((pitch, least.div_ceil(factor)..=most / factor)))
    }

    /// Whether all lanes of a wave see one value in both accesses.
    fn is_shared(&self, value: Value, is_cyclic: bool) -> bool {
        self.uniformity.get(value) < Level::Lane && (!is_cyclic || !self.ir.is_in_loop(value))
    }

    fn position(&self, op: &MemoryOp, is_cyclic: bool) -> Option<Position> {
        let (ir, mut position) = (self.ir, Position::default());
        if op.access.space == Space::Image {
            for (coordinate, value) in position.coordinates.iter_mut().zip(Address::of(ir, op).position) {
                *coordinate = self.coordinate(value, is_cyclic)?;
            }
            return Some(position);
        }
        let mut bytes = self.coordinate(op.offset, is_cyclic)?;
        let product = bytes.varying.iter().enumerate().find_map(|(index, &(term, factor))| {
            let [a, b, _] = ir.operands_of(Op::Mul, term)?;
            let (line, pitch) = [(a, b), (b, a)].into_iter().find(|&(_, pitch)| ir[pitch].is_planned())?;
            Some((index, line, (pitch, factor)))
        });
        if let Some((index, line, pitch)) = product {
            bytes.varying.remove(index);
            (position.coordinates[1], position.pitch) = (self.coordinate(line, is_cyclic)?, Some(pitch));
        }
        position.coordinates[2] = bytes;
        Some(position)
    }

    fn coordinate(&self, value: Value, is_cyclic: bool) -> Option<Coordinate> {
        let (ir, mut sum) = (self.ir, Coordinate::default());
        let mut pending = Terms::from_slice(&[(value, 1)]);
        for _ in 0..MAX_TERMS {
            let Some((value, factor)) = pending.pop() else { break };
            let [a, b, _] = ir[value].operands;
            match (ir[value].kind, ir.as_constant(b)) {
                _ if ir[value].ty != Type::B32 => return None,
                (Kind::Constant, _) => {
                    sum.constant = sum.constant.wrapping_add(factor.wrapping_mul(ir[value].max as u32))
                }
                (Kind::Op(Op::Add), _) => pending.extend([(a, factor), (b, factor)]),
                (Kind::Op(Op::Or | Op::Xor), _) if ir.possible_bits(a) & ir.possible_bits(b) == 0 => {
                    pending.extend([(a, factor), (b, factor)]);
                }
                (Kind::Op(Op::Sub), _) => pending.extend([(a, factor), (b, factor.wrapping_neg())]),
                (Kind::Op(Op::Shl), Some(count)) => pending.push((a, factor << (count % 32))),
                (Kind::Op(Op::Mul), Some(by)) => pending.push((a, factor.wrapping_mul(by as u32))),
                (kind, _) => {
                    let is_uniform = kind != Kind::Input(Input::WaveIndex) && self.is_shared(value, is_cyclic);
                    let terms = if is_uniform { &mut sum.uniform } else { &mut sum.varying };
                    match terms.binary_search_by_key(&value, |term| term.0) {
                        Ok(index) => terms[index].1 = terms[index].1.wrapping_add(factor),
                        Err(index) => terms.insert(index, (value, factor)),
                    }
                }
            }
        }
        [&mut sum.uniform, &mut sum.varying].into_iter().for_each(|terms| terms.retain(|term| term.1 != 0));
        pending.is_empty().then_some(sum)
    }

    fn points(&mut self, (access, op): (Value, &MemoryOp), position: &Position) -> Option<Points> {
        let terms = position.coordinates.each_ref().map(|coordinate| coordinate.varying.clone());
        let counters = self.counters(terms.iter().flatten().map(|term| term.0).collect())?;
        let key = (terms, tests_at(self.ir, &self.program.body, self.ir[access].block()?, (op.when, true)));
        if !self.points.contains_key(&key) {
            let points = self.list(&key.0, &key.1, &counters);
            self.points.insert(key.clone(), points);
        }
        self.points[&key].clone()
    }

    /// A counter of each loop that some values depend on, the outermost first. `None` if they depend on more than that.
    fn counters(&self, mut pending: Vec<Value>) -> Option<Vec<Value>> {
        let (ir, mut found) = (self.ir, Vec::new());
        while let Some(value) = pending.pop() {
            let mut follow = |param| {
                let Some(counter) = Counter::of(ir, &self.program.body, param) else { return false };
                if !found.contains(&param) {
                    found.push(param);
                    pending.extend([counter.start, counter.next]);
                }
                found.len() <= MAX_COUNTERS
            };
            is_computable(ir, value, &mut follow).then_some(())?;
        }
        found.sort_unstable();
        found.dedup_by_key(|param| ir[*param].block());
        Some(found)
    }

    fn list(&mut self, terms: &[Terms; 3], tests: &Tests, counters: &[Value]) -> Option<Points> {
        let (ir, shape, budget) = (self.ir, self.ir.shape(), &mut self.budget);
        let mut rows = Rows::new(shape.lanes());
        for &param in counters {
            rows = rows.enter(ir, &self.program.body, param, budget)?;
        }
        rows.keep(ir, tests, budget);
        *budget = budget.checked_sub(rows.lanes.len())?;
        let mut points: Vec<_> =
            rows.lanes.iter().map(|&lane| Point { wave: lane / shape.wave, at: [0; 3], lane }).collect();
        for (axis, terms) in terms.iter().enumerate() {
            for &(term, factor) in terms {
                for (point, &bits) in points.iter_mut().zip(rows.column(ir, term, budget)?) {
                    point.at[axis] =
                        (point.at[axis] as i32).wrapping_add(factor.wrapping_mul(bits as u32) as i32).into();
                }
            }
        }
        points.sort_unstable();
        points.dedup();
        points.iter().flat_map(|point| point.at).all(|at| at.abs() < MAX_COORDINATE).then(|| points.into())
    }
}

/// Whether two lanes of one wave have points that overlap, once the second list is moved by `gap`.
fn overlap([these, those]: [&[Point]; 2], gap: [i64; 3], sizes: [i64; 2]) -> bool {
    these.iter().any(|own| {
        let [x, y, z] = [0, 1, 2].map(|axis| own.at[axis] - gap[axis]);
        let first = those.partition_point(|other| (other.wave, other.at) <= (own.wave, [x, y, z - sizes[1]]));
        let mut near =
            those[first..].iter().take_while(|other| (other.wave, other.at) < (own.wave, [x, y, z + sizes[0]]));
        near.any(|other| other.lane != own.lane)
    })
}
