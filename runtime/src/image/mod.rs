//! Images and samplers: what a guest's descriptors say, and the views that a shader needs of them.

pub(crate) mod access;
pub(crate) mod description;
mod descriptor;
pub(crate) mod placement;
pub(crate) mod routes;
mod texel;
mod view;

pub use description::DescriptorFormat;
pub use descriptor::{
    AddressMode, Border, Compression, Filter, Format, Image, ImageShape, Layout, LinearLayout, Number, Reduction,
    Sampler, Swizzle,
};
pub(crate) use placement::{Placement, Specializer};
pub use view::{
    Conversion, ImageBinding, ImagePolicy, ImageUse, SamplerBinding, SamplerUse, TexelType, View, ViewFormat,
};
