//! An image of random texels with its sampler, as Maxwell's descriptors and in guest memory.

use std::ops::Range;

use wavelift::image::Image;

/// The texels along each axis.
pub const SIDE: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A plane of one row, which is what ptxas samples for `tex.1d`.
    Row,
    Plane,
    Volume,
    Cube,
    LineArray,
    PlaneArray,
    CubeArray,
    Buffer,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Texel {
    Rgba8,
    R32Uint,
    Rgba16Sint,
}

impl Texel {
    pub fn bytes(self) -> u32 {
        if self == Self::Rgba16Sint { 8 } else { 4 }
    }

    pub fn is_real(self) -> bool {
        self == Self::Rgba8
    }
}

#[derive(Clone, Copy)]
pub enum Wrap {
    Repeat,
    Mirror,
    Edge,
    Border([f32; 4]),
}

#[derive(Clone, Copy)]
pub struct Picture {
    pub kind: Kind,
    pub texel: Texel,
    pub levels: u32,
    pub wrap: Wrap,
    pub is_linear: bool,
    pub is_normalised: bool,
}

impl Picture {
    pub const fn new(kind: Kind, texel: Texel) -> Self {
        Self { kind, texel, levels: 1, wrap: Wrap::Repeat, is_linear: false, is_normalised: true }
    }

    /// The width, the height and the slices of a level.
    pub fn size(self, level: u32) -> [u32; 3] {
        let side = SIDE >> level;
        match self.kind {
            Kind::Row => [side, 1, 1],
            Kind::Buffer => [SIDE * SIDE, 1, 1],
            Kind::LineArray => [side, 1, 4],
            Kind::Plane => [side, side, 1],
            Kind::Volume => [side; 3],
            Kind::Cube => [side, side, 6],
            Kind::PlaneArray => [side, side, 4],
            Kind::CubeArray => [side, side, 24],
        }
    }

    /// The bytes of a level, row after row.
    pub fn texels(self, level: u32) -> Vec<u8> {
        let mut bytes = vec![0; (self.size(level).iter().product::<u32>() * self.texel.bytes()) as usize];
        fastrand::Rng::with_seed(level.into()).fill(&mut bytes);
        bytes
    }

    /// Its TIC, with blocks of 2 x 2 GOBs.
    pub fn header(self, address: u64) -> [u32; 8] {
        let ([width, height, slices], last) = (self.size(0), self.levels - 1);
        let format = match self.texel {
            Texel::Rgba8 => 0x58d2_4908,
            Texel::R32Uint => 0x6014_920f,
            Texel::Rgba16Sint => 0x58d3_6d83,
        };
        let (kind, depth) = match self.kind {
            Kind::Row | Kind::Plane => (1, 1),
            Kind::Volume => (2, slices),
            Kind::Cube => (3, 1),
            Kind::LineArray => (4, slices),
            Kind::PlaneArray => (5, slices),
            Kind::Buffer => (6, 1),
            Kind::CubeArray => (8, slices / 6),
        };
        let (layout, tiling) = if self.kind == Kind::Buffer { (0, 0) } else { (3 << 21, 0x48) };
        [
            format,
            address as u32,
            (address >> 32) as u32 | layout,
            tiling | last << 28,
            (width - 1) | kind << 23,
            (height - 1) | (depth - 1) << 16 | u32::from(self.is_normalised) << 31,
            0,
            last << 4,
        ]
    }

    /// Its TSC.
    pub fn sampler(self) -> [u32; 8] {
        let (wrap, border) = match self.wrap {
            Wrap::Repeat => (0, [0.0; 4]),
            Wrap::Mirror => (1, [0.0; 4]),
            Wrap::Edge => (2, [0.0; 4]),
            Wrap::Border(colour) => (3, colour),
        };
        let [red, green, blue, alpha] = border.map(f32::to_bits);
        [wrap * 0o111, if self.is_linear { 0xe2 } else { 0x91 }, 0xf0_0000, 0, red, green, blue, alpha]
    }

    /// It lies at address 0 of the memory that these take and give.
    fn image(self) -> Image {
        let mut image = wavelift::maxwell::decode_image(&self.header(1 << 32)).expect("the header is not null");
        image.address = 0;
        image
    }

    /// Where each texel of a level lies, row after row.
    fn places(self, level: u32) -> impl Iterator<Item = Range<usize>> {
        let (image, [width, height, slices]) = (self.image(), self.size(level));
        (0..width * height * slices).map(move |index| {
            let position = [index % width, index / width % height, index / width / height];
            let start = image.texel_address(level, position).expect("the texel exists") as usize;
            start..start + self.texel.bytes() as usize
        })
    }

    /// Its guest memory.
    pub fn memory(self) -> Vec<u8> {
        let mut memory = vec![0; self.image().bytes().expect("its layout is served") as usize];
        for level in 0..self.levels {
            let texels = self.texels(level);
            for (place, texel) in self.places(level).zip(texels.chunks(self.texel.bytes() as usize)) {
                memory[place].copy_from_slice(texel);
            }
        }
        memory
    }

    /// The first level in guest memory, row after row.
    pub fn rows(self, memory: &[u8]) -> Vec<u8> {
        self.places(0).flat_map(|place| &memory[place]).copied().collect()
    }
}
