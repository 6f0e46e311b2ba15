//! A job or a recipe names the extensions that its code needs, and the program that opens it has them.

#[cfg(feature = "gcn")]
use crate::gcn;
#[cfg(feature = "maxwell")]
use crate::maxwell;
#[cfg(feature = "rdna2")]
use crate::rdna2;

/// The extensions that jobs and [recipes](crate::Recipe) may name. The default has none.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Extensions {
    #[cfg(feature = "gcn")]
    pub(crate) gcn: Vec<gcn::Extension>,
    #[cfg(feature = "rdna2")]
    pub(crate) rdna2: Vec<rdna2::Extension>,
    #[cfg(feature = "maxwell")]
    pub(crate) maxwell: Vec<maxwell::Extension>,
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
