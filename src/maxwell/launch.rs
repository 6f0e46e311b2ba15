//! The state that a compute warp starts in.
//!
//! A thread's registers start undefined: it reads its ids with `S2R`, and all else from the constant banks.

use std::hash::{Hash, Hasher};

use wavelift_runtime::guest::{Guest, Sealed, Shape};
use wavelift_runtime::isa::{Extended, Isa, Machine};
use wavelift_runtime::model::{Cause, Error};

use super::isa::{Driver, Maxwell, MaxwellState};
use super::{Extension, Resources};
use crate::Extensions;
use crate::stored::{Fields, Source, StoredLaunch, visit};

const WINDOW_BYTES: u32 = 1 << 24;
pub(super) const SHARED_WINDOW: u32 = 0xfe00_0000;
pub(super) const LOCAL_WINDOW: u32 = 0xff00_0000;

/// All that is fixed about a Maxwell compute shader besides its code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Launch {
    pub(crate) isa: Extended<Maxwell>,
    pub(crate) shape: Shape,
    pub(crate) shared_window: u32,
    pub(crate) local_window: u32,
    pub(crate) resources: Resources,
}

/// Builds a [`Launch`].
#[derive(Clone, Debug)]
#[must_use]
pub struct LaunchBuilder(Launch);

impl Launch {
    /// Starts with no LDS or local memory, and their windows at `0xfe00_0000` and `0xff00_0000`.
    pub fn builder(workgroup: [u32; 3]) -> LaunchBuilder {
        LaunchBuilder(Self {
            isa: Extended::new(Maxwell::new(Driver::Other)),
            shape: Shape { wave: 32, workgroup, shared_bytes: 0, private_bytes: 0 },
            shared_window: SHARED_WINDOW,
            local_window: LOCAL_WINDOW,
            resources: Resources::default(),
        })
    }

    /// As [`disassemble`](super::disassemble), with the launch's extensions.
    pub fn disassemble<'a>(&self, code: &'a [u64]) -> impl Iterator<Item = String> + use<'a> {
        super::listing(self.isa.clone(), code)
    }

    /// The words that CUDA's driver puts in bank 0, before a kernel's parameters: all that ptxas's code reads.
    /// `constants` is the address of the bank that holds `.const` variables. The 32 `%envreg` at 0x30 and
    /// `%current_graph_exec` at 0x100 are zeros.
    #[cfg(feature = "jobs")]
    pub(crate) fn driver_words(&self, groups: [u32; 3], dynamic_lds: u32, constants: u64) -> [u32; 0x50] {
        /// `%gridid` numbers the launches of a context, and a job has one.
        const GRID_ID: [u32; 2] = [1, 0];

        let mut words = [0; _];
        for (offset, values) in [
            (0x00, &[self.shared_window, self.local_window][..]),
            (0x08, &self.shape.workgroup),
            (0x14, &groups),
            (0x20, &[self.shape.private_bytes]),
            (0x28, &GRID_ID),
            (0xd0, &[constants as u32, (constants >> 32) as u32]),
            (0xfc, &[dynamic_lds]),
        ] {
            words[offset / 4..][..values.len()].copy_from_slice(values);
        }
        words
    }
}

impl LaunchBuilder {
    /// Adds instructions, or overrides some. Two extensions of one launch cannot match the same word.
    pub fn extension(mut self, extension: Extension) -> Self {
        self.0.isa.add(extension);
        self
    }

    /// Sets the bytes of LDS (shared memory) for each workgroup.
    pub fn lds(mut self, bytes: u32) -> Self {
        self.0.shape.shared_bytes = bytes;
        self
    }

    /// Sets the bytes of local memory for each thread. Its addresses start at 0.
    pub fn local(mut self, bytes: u32) -> Self {
        self.0.shape.private_bytes = bytes;
        self
    }

    /// Sets where `LD` and `ST` reach LDS: a multiple of 16 MiB.
    pub fn lds_window(self, base: u32) -> Self {
        Self(Launch { shared_window: base, ..self.0 })
    }

    /// Sets where `LD` and `ST` reach local memory: a multiple of 16 MiB.
    pub fn local_window(self, base: u32) -> Self {
        Self(Launch { local_window: base, ..self.0 })
    }

    /// Sets how the guest's driver hands over textures and storage buffers.
    pub fn resources(self, resources: Resources) -> Self {
        Self(Launch { resources, ..self.0 })
    }

    /// Promises that bank 0 starts with [`Launch::driver_words`], so that translation can fold them.
    #[cfg(feature = "jobs")]
    pub(crate) fn cuda(mut self) -> Self {
        self.0.isa.base = Maxwell::new(Driver::Cuda);
        self
    }

    /// Refuses a state that the hardware cannot have.
    pub fn build(mut self) -> Result<Launch, Error> {
        let Launch { shape, shared_window: shared, local_window: local, .. } = self.0;
        shape.check()?;
        self.0.isa.check()?;
        if shared == local || !(shared | local).is_multiple_of(WINDOW_BYTES) {
            let rule = "the LDS and local windows start at two different multiples of 16 MiB";
            return Err(Cause::Launch(format!("{rule}, not at {shared:#x} and {local:#x}")).into());
        }
        let mut state = MaxwellState {
            group_size: shape.workgroup,
            shared_bytes: shape.shared_bytes,
            local_bytes: shape.private_bytes,
            shared_window: shared,
            local_window: local,
            ..MaxwellState::default()
        };
        self.0.resources.fill(&mut state)?;
        self.0.isa.base = self.0.isa.base.with_state(&state);
        Ok(self.0)
    }
}

impl Source for LaunchBuilder {
    const KIND: [&'static str; 2] = ["maxwell", "compute"];
    type Launch = Launch;

    fn blank() -> Self {
        Launch::builder([1; 3])
    }

    fn visit(&mut self, fields: &mut Fields, offered: &Extensions) {
        let mut driver = self.0.isa.base.driver();
        fields.choice("driver", &mut driver, &[Driver::Other, Driver::Cuda]);
        self.0.isa.base = Maxwell::new(driver);
        fields.extensions(&mut self.0.isa.extensions, &offered.maxwell);
        visit!(fields, &mut self.0 => Launch { shared_window local_window; isa shape resources });
        visit!(fields, &mut self.0.shape => Shape { workgroup shared_bytes private_bytes; wave });
        self.0.resources.visit(fields);
    }

    fn launch(self) -> Result<Launch, Error> {
        self.build()
    }
}

impl Sealed for Launch {}

impl Guest for Launch {
    fn stored(&self) -> Option<StoredLaunch> {
        LaunchBuilder(self.clone()).store()
    }

    fn isa(&self) -> &dyn Isa {
        &self.isa
    }

    /// A reducing barrier borrows the first word of LDS, so there always is one.
    fn shape(&self) -> Shape {
        Shape { shared_bytes: self.shape.shared_bytes.max(4), ..self.shape }
    }

    fn identify(&self, mut state: &mut dyn Hasher) {
        (env!("WAVELIFT_SOURCE_VERSION"), self).hash(&mut state);
    }

    fn enter(&self, _: &mut dyn Machine) {}
}
