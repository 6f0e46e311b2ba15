//! OpenGL's binding points, and which of a pipeline's resources each one holds.

use serde::{Deserialize, Serialize};
use wavelift::vulkan::ash::vk::DescriptorType;

use crate::race::description::Kind;
use crate::race::pipeline::{Binding, Pipeline};

/// Each class numbers its own units.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    UniformBuffer,
    StorageBuffer,
    Texture,
    Image,
}

impl Class {
    /// A lone sampler has none, and nor has a texture that needs one.
    pub fn of(binding: &Binding) -> Option<Self> {
        Some(match binding.ty {
            DescriptorType::UNIFORM_BUFFER => Self::UniformBuffer,
            DescriptorType::STORAGE_BUFFER => Self::StorageBuffer,
            DescriptorType::COMBINED_IMAGE_SAMPLER | DescriptorType::UNIFORM_TEXEL_BUFFER => Self::Texture,
            DescriptorType::STORAGE_IMAGE | DescriptorType::STORAGE_TEXEL_BUFFER => Self::Image,
            _ => return None,
        })
    }
}

/// Bindings are named by their places in the pipeline's list.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Held {
    /// One element of a binding, with the binding of its sampler.
    Element { binding: usize, element: usize, sampler: usize },
    /// The push constants.
    Constants,
    /// The handle of each element of the first binding, 16 bytes apart.
    Handles,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Units(pub Vec<(Class, u32, Held)>);

fn elements(pipeline: &Pipeline, binding: usize, sampler: usize) -> impl Iterator<Item = Held> + use<> {
    (0..pipeline.bindings[binding].count as usize).map(move |element| Held::Element { binding, element, sampler })
}

impl Units {
    /// Those of GLSL that OpenGL reads as it is written, unless two resources would then share a unit.
    pub fn as_written(pipeline: &Pipeline) -> Option<Self> {
        let described = pipeline.description.bindings.iter();
        let handles = described.filter(|(_, entry)| entry.kind == Some(Kind::Handles));
        let mut units = Self(handles.map(|(&(_, number), _)| (Class::UniformBuffer, number, Held::Handles)).collect());
        for (index, binding) in pipeline.bindings.iter().enumerate() {
            let class = Class::of(binding).filter(|_| binding.set == 0)?;
            for (held, unit) in elements(pipeline, index, index).zip(binding.number..) {
                units.get(class, unit).is_none().then(|| units.0.push((class, unit, held)))?;
            }
        }
        Some(units)
    }

    pub fn get(&self, class: Class, unit: u32) -> Option<Held> {
        self.0.iter().find(|it| (it.0, it.1) == (class, unit)).map(|it| it.2)
    }

    /// The first unit of a run that holds these, which is added unless it is there.
    pub fn allot(&mut self, class: Class, run: impl IntoIterator<Item = Held>) -> u32 {
        let (mut run, next) = (run.into_iter().peekable(), self.0.iter().filter(|it| it.0 == class).count() as u32);
        let known = self.0.iter().find(|it| it.0 == class && Some(&it.2) == run.peek()).map(|it| it.1);
        known.unwrap_or_else(|| {
            self.0.extend(run.zip(next..).map(|(held, unit)| (class, unit, held)));
            next
        })
    }

    /// The same for the elements of a binding.
    pub fn allot_binding(&mut self, class: Class, pipeline: &Pipeline, binding: usize, sampler: usize) -> u32 {
        self.allot(class, elements(pipeline, binding, sampler))
    }
}
