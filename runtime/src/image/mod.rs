//! Images and samplers: what a guest's descriptors say, and the views that a shader needs of them.

pub(crate) mod access;
mod descriptor;
mod placement;
pub(crate) mod routes;
mod texel;
mod view;

pub use descriptor::{
    AddressMode, Border, Compression, DescriptorFormat, Filter, Format, Image, ImageShape, Layout, LinearLayout,
    Number, Reduction, Sampler, Swizzle,
};
pub use placement::{Place, Placement, Specializer};
pub use view::{
    Conversion, ImageBinding, ImagePolicy, ImageUse, SamplerBinding, SamplerUse, TexelType, View, ViewFormat,
};
