//! Where a draw's vertices come from, for a vertex shader that has to fetch its own.

use serde::{Deserialize, Serialize};

use crate::model::groups::Assembly;

/// What the host's vertex input and input assembly are given. With it, compute shaders can stand in for vertex and
/// geometry shaders that the host cannot run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct VertexSource {
    /// How the draw's primitives are put together.
    pub assembly: Assembly,
    /// Each attribute that the vertex shader may read. Their addresses are arguments of its dispatch.
    pub attributes: Vec<AttributeLayout>,
}

impl VertexSource {
    /// One with this assembly and these attributes.
    pub fn new(assembly: Assembly, attributes: impl IntoIterator<Item = AttributeLayout>) -> Self {
        Self { assembly, attributes: attributes.into_iter().collect() }
    }

    pub(crate) fn attribute(&self, location: u32) -> Option<&AttributeLayout> {
        self.attributes.iter().find(|attribute| attribute.location == location)
    }
}

/// How a vertex attribute lies in guest memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AttributeLayout {
    /// The vertex shader's input that it feeds.
    pub location: u32,
    /// The number of a `VkFormat`: any core format of colours whose channels have 8 to 32 bits, or a packed one of 32
    /// bits, but none of sRGB and none with a shared exponent.
    pub format: u32,
    /// The bytes from one element to the next.
    pub stride: u32,
    /// How many instances share each element, or `None` if there is one for each vertex. With 0, all instances do.
    pub step_rate: Option<u32>,
}

impl AttributeLayout {
    /// One with an element for each vertex.
    pub fn new(location: u32, format: u32, stride: u32) -> Self {
        Self { location, format, stride, step_rate: None }
    }

    /// The same with an element for each so many instances, counted from the draw's first instance.
    #[must_use]
    pub fn per_instance(self, step_rate: u32) -> Self {
        Self { step_rate: Some(step_rate), ..self }
    }
}
