//! The stored form of a shader.
//!
//! A header holds eight bytes that say what follows, the format's version (32 bits) and the XXH3 of the rest (128 bits),
//! both little-endian. The rest is MessagePack, with every field, variant and operation given by name.
//!
//! What one release stores, every later one opens: no stored name ever changes, and a new field has a default. An
//! unknown name is refused, so a later release's shader is never misread.

#[cfg(test)]
mod tests;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize};
use twox_hash::XxHash3_128;

use super::plan::Plan;
use super::{Interface, Report, Shader};
use crate::Type;
use crate::model::BindingKind;

const SHADER: &[u8; 8] = b"wlshader";
const VERSION: u32 = 1;
/// Far more than translation reads. A table of variants keeps an entry for each page of it.
const MAX_CODE_BYTES: u64 = 64 << 20;

/// Why bytes are not a stored shader, or not a recipe.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FormatError {
    /// They do not start as one does.
    #[error("this is not a stored shader or recipe")]
    Foreign,
    /// A later release wrote them, in the format of this version.
    #[error("the stored shader or recipe has format {0}, and this release reads up to {VERSION}")]
    Version(u32),
    /// They were cut short or changed.
    #[error("the stored shader or recipe is cut short or corrupt")]
    Checksum,
    /// They are whole, but what they hold is impossible or unknown to this release.
    #[error("the stored shader or recipe is malformed: {0}")]
    Malformed(String),
}

impl Shader {
    /// The whole shader, in a form that this release and every later one can open on any platform.
    pub fn to_bytes(&self) -> Vec<u8> {
        seal(SHADER, &encode(self))
    }

    /// Opens what [`Shader::to_bytes`] gave.
    ///
    /// Any bytes give an error or a shader whose plan is safe to evaluate. The SPIR-V is not validated.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FormatError> {
        decode(unseal(SHADER, bytes)?)
    }
}

/// Puts the header before `body`.
pub(crate) fn seal(kind: &[u8; 8], body: &[u8]) -> Vec<u8> {
    [&kind[..], &VERSION.to_le_bytes(), &XxHash3_128::oneshot(body).to_le_bytes(), body].concat()
}

/// Checks the header, and gives what follows it.
pub(crate) fn unseal<'a>(kind: &[u8; 8], bytes: &'a [u8]) -> Result<&'a [u8], FormatError> {
    let rest = bytes.strip_prefix(kind).ok_or(FormatError::Foreign)?;
    let (&version, rest) = rest.split_first_chunk().ok_or(FormatError::Checksum)?;
    if u32::from_le_bytes(version) != VERSION {
        return Err(FormatError::Version(u32::from_le_bytes(version)));
    }
    match rest.split_first_chunk() {
        Some((&sum, body)) if u128::from_le_bytes(sum) == XxHash3_128::oneshot(body) => Ok(body),
        _ => Err(FormatError::Checksum),
    }
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec_named(value).expect("plain data serializes to memory")
}

pub(crate) fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T, FormatError> {
    rmp_serde::from_slice(body).map_err(|error| FormatError::Malformed(error.to_string()))
}

/// Reads a shader's fields, before they are checked against each other.
#[derive(Deserialize)]
#[serde(remote = "Shader", deny_unknown_fields)]
struct Unchecked {
    spirv: Vec<u32>,
    plan: Plan,
    interface: Interface,
    report: Report,
    code: Vec<(i64, u32)>,
}

impl<'de> Deserialize<'de> for Shader {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let shader = Unchecked::deserialize(deserializer)?;
        let is_planned = |kind| match kind {
            BindingKind::Resource(index) | BindingKind::Constants(index) => shader.plan.has_resource(index),
            BindingKind::SampledImage(index) | BindingKind::StorageImage(index) => shader.plan.has_image(index),
            BindingKind::Sampler(index) => shader.plan.has_sampler(index),
            _ => true,
        };
        if !shader.interface.bindings.iter().all(|binding| is_planned(binding.kind)) {
            return Err(D::Error::custom("a binding names a resource that the plan lacks"));
        } else if shader.code.iter().map(|&(_, bytes)| u64::from(bytes)).sum::<u64>() > MAX_CODE_BYTES {
            return Err(D::Error::custom("it names more guest code than a shader can have"));
        }
        Ok(shader)
    }
}

/// Stores a [`Type`] by name.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Type", rename_all = "snake_case")]
pub(crate) enum TypeName {
    Bool,
    B32,
    B64,
}

/// Stores an operation by its name in specs.
pub(crate) mod op_name {
    use serde::de::Error as _;
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::Op;

    pub fn serialize<S: Serializer>(op: &Op, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(op.name())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Op, D::Error> {
        let name = String::deserialize(deserializer)?;
        let op = Op::ALL.iter().find(|op| op.name() == name);
        op.copied().ok_or_else(|| D::Error::custom(format!("unknown operation {name:?}")))
    }
}
