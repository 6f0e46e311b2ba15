//! Images and samplers: what a guest's descriptors say, and the views that a shader needs of them.

pub(crate) mod access;
pub(crate) mod blocks;
pub(crate) mod description;
mod descriptor;
pub(crate) mod placement;
mod texel;
mod view;

pub use self::access::UnitCall;
pub use self::blocks::BlockLayout;
pub use self::description::DescriptorFormat;
pub use self::descriptor::{
    AddressMode, Aspect, Border, Compression, DepthStencil, Filter, Format, Image, ImageShape, Layout, LinearLayout,
    Number, Reduction, Sampler, Swizzle,
};
pub(crate) use self::placement::{Placement, Specializer};
pub use self::view::{
    Conversion, ImageBinding, ImagePolicy, ImageUse, SamplerBinding, SamplerUse, TexelType, View, ViewFormat,
};
