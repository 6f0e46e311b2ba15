//! Sampling and gathering, by Vulkan's equations. Bilinear weights have 8 bits, and filtering is never anisotropic.

use super::units::unmapped;
use crate::guest::GuestMemory;
use crate::model::Cause;
use crate::model::image::{AddressMode, Border, Filter, Format, Image, ImageShape, Reduction, Sampler, Swizzle};

/// For each face of a cube, the axes of its s, t and normal, counted from 1 and negative where they are reversed.
const FACES: [[i32; 3]; 6] = [[-3, -2, 1], [3, -2, -1], [1, 3, 2], [1, -3, -2], [1, -2, 3], [-1, -2, -3]];

/// One lane's operands.
pub(super) struct Lookup {
    pub shape: ImageShape,
    pub swizzled: bool,
    pub position: [f32; 3],
    pub layer: f32,
    pub lod: f32,
    pub gradients: Option<[[f32; 3]; 2]>,
    pub min_lod: Option<f32>,
    pub reference: Option<f32>,
    pub offset: [i32; 3],
}

pub(super) struct Sampling<'a> {
    pub image: &'a Image,
    pub sampler: Sampler,
    pub memory: &'a dyn GuestMemory,
    pub lookup: Lookup,
}

/// A texel's channels, as floats or integers.
type Texel = [u32; 4];

/// A vector in a face's own axes.
fn on_face(face: usize, vector: [f32; 3]) -> [f32; 3] {
    FACES[face].map(|axis| vector[axis.unsigned_abs() as usize - 1] * axis.signum() as f32)
}

/// The face that a direction points at, and where on it.
fn project(direction: [f32; 3]) -> (usize, [f32; 3]) {
    let major = (0..3).max_by(|&a, &b| direction[a].abs().total_cmp(&direction[b].abs())).unwrap_or(0);
    let face = 2 * major + usize::from(direction[major] < 0.0);
    let [s, t, normal] = on_face(face, direction);
    (face, [0.5 * s / normal + 0.5, 0.5 * t / normal + 0.5, 0.0])
}

/// The texel that a coordinate stands for, or `None` for the border.
fn wrap(mode: AddressMode, place: i64, size: i64) -> Option<i64> {
    let mirrored = |place: i64| if place < 0 { -1 - place } else { place };
    match mode {
        AddressMode::Repeat => Some(place.rem_euclid(size)),
        AddressMode::Mirror => Some(size - 1 - mirrored(place.rem_euclid(2 * size) - size)),
        AddressMode::Edge => Some(place.clamp(0, size - 1)),
        AddressMode::MirrorThenEdge => Some(mirrored(place).min(size - 1)),
        AddressMode::Border | AddressMode::HalfBorder => (0..size).contains(&place).then_some(place),
        AddressMode::MirrorThenBorder | AddressMode::MirrorThenHalfBorder => {
            Some(mirrored(place)).filter(|&at| at < size)
        }
    }
}

impl Sampling<'_> {
    pub fn sample(&self) -> Result<Texel, Cause> {
        let (Self { image, sampler, .. }, holds_integers) = (self, self.image.format.holds_integers());
        let least = sampler.min_lod.max(self.lookup.min_lod.unwrap_or(f32::MIN));
        let lod = (self.level_of_detail() + sampler.bias).max(least).min(sampler.max_lod);
        let filter = if lod > 0.0 { sampler.minify } else { sampler.magnify };
        let filter = if holds_integers { Filter::Nearest } else { filter };
        let [first, last] = [image.levels.start, image.levels.end - 1].map(|level| level as f32);
        let level = (first + if sampler.mip.is_some() { lod.max(0.0) } else { 0.0 }).max(image.min_lod).min(last);
        if sampler.mip != Some(Filter::Linear) || holds_integers || level.fract() == 0.0 {
            return self.filter((level + 0.5).ceil() as u32 - 1, filter);
        }
        let [near, far] = [self.filter(level as u32, filter)?, self.filter(level as u32 + 1, filter)?];
        Ok(self.blend(&[(near, 1.0 - level.fract()), (far, level.fract())]))
    }

    pub fn gather(&self, channel: usize) -> Result<Texel, Cause> {
        let level = self.image.levels.start;
        let (face, [(x, _), (y, _), _]) = self.footprint(level, Filter::Linear);
        let corner = |[dx, dy]: [i64; 2]| Ok::<_, Cause>(self.texel(level, face, [x + dx, y + dy, 0])?[channel]);
        Ok([corner([0, 1])?, corner([1, 1])?, corner([1, 0])?, corner([0, 0])?])
    }

    /// The axes of a texel's position.
    fn axes(&self) -> usize {
        if self.lookup.shape.is_cube() { 2 } else { self.lookup.shape.axes() }
    }

    fn level_of_detail(&self) -> f32 {
        let Some(gradients) = self.lookup.gradients else { return self.lookup.lod };
        let size = self.image.size_of(self.image.levels.start);
        let squared = gradients.map(|mut gradient| {
            if self.lookup.shape.is_cube() {
                let face = project(self.lookup.position).0;
                let [[s, t, normal], [ds, dt, dn]] =
                    [self.lookup.position, gradient].map(|vector| on_face(face, vector));
                gradient = [ds * normal - s * dn, dt * normal - t * dn, 0.0]
                    .map(|gradient| 0.5 * gradient / (normal * normal));
            }
            (0..self.axes()).map(|axis| (gradient[axis] * size[axis] as f32).powi(2)).sum::<f32>()
        });
        0.5 * squared[0].max(squared[1]).log2()
    }

    /// The face, and along each axis the first texel and the weight of the next.
    fn footprint(&self, level: u32, filter: Filter) -> (usize, [(i64, f32); 3]) {
        let Lookup { shape, position, offset, .. } = self.lookup;
        let ((face, position), size) =
            (if shape.is_cube() { project(position) } else { (0, position) }, self.image.size_of(level));
        let along = |axis: usize| {
            let size = size[axis] as f32;
            let mut place = position[axis] * size + offset[axis] as f32;
            place = match self.sampler.address[axis] {
                _ if shape.is_cube() => place,
                AddressMode::HalfBorder => place.clamp(0.0, size),
                AddressMode::MirrorThenHalfBorder => place.clamp(-size, size),
                _ => place,
            };
            if filter == Filter::Nearest {
                return (i64::from(place.floor() as i32), 0.0);
            }
            let fixed = ((f64::from(place) - 0.5) * 256.0).round() as i64;
            (fixed >> 8, (fixed & 255) as f32 / 256.0)
        };
        (face, std::array::from_fn(|axis| if axis < self.axes() { along(axis) } else { (0, 0.0) }))
    }

    fn filter(&self, level: u32, filter: Filter) -> Result<Texel, Cause> {
        let (face, footprint) = self.footprint(level, filter);
        let mut taps = Vec::new();
        for corner in 0..8 {
            let is_next = |axis: usize| corner >> axis & 1 != 0;
            let weight: f32 =
                (0..3).map(|axis| if is_next(axis) { footprint[axis].1 } else { 1.0 - footprint[axis].1 }).product();
            if weight > 0.0 {
                let place = [0, 1, 2].map(|axis| footprint[axis].0 + i64::from(is_next(axis)));
                taps.push((self.texel(level, face, place)?, weight));
            }
        }
        Ok(self.blend(&taps))
    }

    fn blend(&self, taps: &[(Texel, f32)]) -> Texel {
        if let [(only, _)] = taps {
            return *only;
        }
        std::array::from_fn(|channel| {
            let values = taps.iter().map(|(texel, weight)| (f32::from_bits(texel[channel]), weight));
            let joined: f32 = match self.sampler.reduction {
                Reduction::Average => values.map(|(value, weight)| value * weight).sum(),
                Reduction::Min => values.map(|tap| tap.0).fold(f32::INFINITY, f32::min),
                Reduction::Max => values.map(|tap| tap.0).fold(f32::NEG_INFINITY, f32::max),
            };
            joined.to_bits()
        })
    }

    /// A texel, after its comparison or its swizzle.
    fn texel(&self, level: u32, face: usize, place: [i64; 3]) -> Result<Texel, Cause> {
        let (format, texel) = (self.image.format, self.addressed(level, face, place)?);
        if let Some(mut reference) = self.lookup.reference {
            if format.clamps_references() {
                reference = reference.clamp(0.0, 1.0);
            }
            let order = reference.partial_cmp(&f32::from_bits(texel[0]));
            let compare = self.sampler.compare;
            let passes = order.map_or(compare & 5 == 5, |order| compare >> (order as i32 + 1) & 1 != 0);
            return Ok([f32::from(u8::from(passes)).to_bits(); 4]);
        }
        let swizzled = self.image.swizzle.map(|swizzle| match swizzle {
            Swizzle::Zero => 0,
            Swizzle::One => format.one(),
            channel => texel[channel as usize - Swizzle::X as usize],
        });
        Ok(if self.lookup.swizzled { swizzled } else { texel })
    }

    /// The texel that a position stands for, which may lie outside the image.
    fn addressed(&self, level: u32, face: usize, place: [i64; 3]) -> Result<Texel, Cause> {
        let size = self.image.size_of(level).map(i64::from);
        if !(self.lookup.shape.is_cube() && self.sampler.seamless) {
            let wrapped = |axis| {
                if axis < self.axes() { wrap(self.sampler.address[axis], place[axis], size[axis]) } else { Some(0) }
            };
            return match [0, 1, 2].map(wrapped) {
                [Some(x), Some(y), Some(z)] => self.read(level, face, [x, y, z]),
                _ => Ok(self.border()),
            };
        }
        let [x, y] = [0, 1].map(|axis| place[axis].clamp(0, size[axis] - 1));
        match [x == place[0], y == place[1]] {
            [true, true] => self.read(level, face, [x, y, 0]),
            // Three faces meet at a corner.
            [false, false] if !self.image.format.holds_integers() => {
                let tap = |x, y| Ok::<_, Cause>((self.addressed(level, face, [x, y, 0])?, 1.0 / 3.0));
                Ok(self.blend(&[tap(x, y)?, tap(place[0], y)?, tap(x, place[1])?]))
            }
            _ => {
                // The texel lies half a step over the edge, and so half a step behind this face's plane.
                let [s, t] =
                    [0, 1].map(|axis| ((2 * place[axis] + 1) as f32 / size[axis] as f32 - 1.0).clamp(-1.0, 1.0));
                let mut direction = [0.0; 3];
                for (axis, value) in FACES[face].into_iter().zip([s, t, 1.0 - 1.0 / size[0].max(2) as f32]) {
                    direction[axis.unsigned_abs() as usize - 1] = value * axis.signum() as f32;
                }
                let (face, position) = project(direction);
                let along = |axis: usize| ((position[axis] * size[axis] as f32) as i64).clamp(0, size[axis] - 1);
                self.read(level, face, [along(0), along(1), 0])
            }
        }
    }

    fn border(&self) -> Texel {
        let (format, one) = (self.image.format, self.image.format.one());
        let colour = match self.sampler.border {
            Border::White => [one; 4],
            Border::Black => [0, 0, 0, one],
            Border::Colour(colour) => colour,
            Border::Clear | Border::Table(_) => [0; 4],
        };
        let Format::Channels(widths, _) = format else { return colour };
        std::array::from_fn(|channel| if widths[channel] == 0 { [0, 0, 0, one][channel] } else { colour[channel] })
    }

    fn read(&self, level: u32, face: usize, place: [i64; 3]) -> Result<Texel, Cause> {
        let (Self { image, lookup, .. }, [x, y, z]) = (self, place.map(|place| place as u32));
        let (faces, layers) = (if lookup.shape.is_cube() { 6 } else { 1 }, image.layers.len() as u32);
        let layer = if lookup.shape.is_array() { lookup.layer.round_ties_even() as u32 } else { 0 };
        let layer = (faces * layer.min((layers / faces).max(1) - 1) + face as u32).min(layers - 1);
        let address = image.element_address(level, [x, y, z + image.layers.start + layer]).map_err(Cause::Image)?;
        Ok(image
            .format
            .decode(image.read_element(address, |at, bytes| self.memory.read(at, bytes)).map_err(unmapped)?, [x, y]))
    }
}
