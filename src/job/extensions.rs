//! A job names the extensions that its code needs, and the program that loads it has them.

use wavelift_runtime::isa::Extension;

#[cfg(feature = "gcn")]
use crate::gcn;
#[cfg(feature = "maxwell")]
use crate::maxwell;
#[cfg(feature = "rdna2")]
use crate::rdna2;

/// The extensions that jobs may name, for [`Job::load_with`](super::Job::load_with).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Extensions {
    #[cfg(feature = "gcn")]
    pub(super) gcn: Vec<gcn::Extension>,
    #[cfg(feature = "rdna2")]
    pub(super) rdna2: Vec<rdna2::Extension>,
    #[cfg(feature = "maxwell")]
    pub(super) maxwell: Vec<maxwell::Extension>,
}

impl Extensions {
    /// Offers an extension of GCN.
    #[cfg(feature = "gcn")]
    pub fn gcn(mut self, extension: gcn::Extension) -> Self {
        self.gcn.push(extension);
        self
    }

    /// Offers an extension of RDNA2.
    #[cfg(feature = "rdna2")]
    pub fn rdna2(mut self, extension: rdna2::Extension) -> Self {
        self.rdna2.push(extension);
        self
    }

    /// Offers an extension of Maxwell.
    #[cfg(feature = "maxwell")]
    pub fn maxwell(mut self, extension: maxwell::Extension) -> Self {
        self.maxwell.push(extension);
        self
    }
}

/// Those of the `offered` extensions that the job names.
pub(super) fn needed<I: Copy>(
    names: &Option<Vec<String>>,
    offered: &[Extension<I>],
) -> Result<Vec<Extension<I>>, String> {
    let mut found = Vec::new();
    for name in names.iter().flatten() {
        let before = found.len();
        found.extend(offered.iter().filter(|extension| extension.name().eq_ignore_ascii_case(name)));
        if found.len() == before {
            return Err(format!("it needs the extension {name:?}; the program that has it can use `Job::load_with`"));
        }
    }
    Ok(found)
}
