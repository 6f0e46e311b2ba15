//! The memory spaces, one element at a time, by the rules of [`Access`].

use super::values::Values;
use crate::guest::{AddressSpace, GuestMemory, Shape, copy};
use crate::model::{ADDRESS_MASK, Access, Cause, FaultKind, Location, Space};
use crate::shader::plan::OwnCode;

/// Guest memory that the interpreter can run on.
pub trait WritableMemory: GuestMemory {
    /// Copies `bytes` to `address` on, across adjacent regions, and returns how many were mapped.
    fn write(&mut self, address: u64, bytes: &[u8]) -> usize;

    /// Hears of each image descriptor that an instruction uses.
    fn note_image(&mut self, descriptor: [u32; 8]) {
        let _ = descriptor;
    }
}

impl WritableMemory for AddressSpace {
    fn write(&mut self, address: u64, bytes: &[u8]) -> usize {
        AddressSpace::write(self, address, bytes)
    }
}

/// Every space that a workgroup reaches.
pub(super) struct Memory<'a> {
    pub global: &'a mut dyn WritableMemory,
    persistent: &'a mut [u8],
    shape: Shape,
    /// The entry point, and the code that direct branches reach from it.
    pub code: (u64, OwnCode),
    /// Shared and private memory are held only up to the last byte written, so a workgroup pays for what it uses.
    shared: Vec<u8>,
    private: Vec<Vec<u8>>,
}

/// One element of one lane's access.
#[derive(Clone, Copy)]
pub(super) struct Element {
    space: Space,
    /// The lane's index in its workgroup.
    owner: usize,
    address: u64,
    size: usize,
    in_range: bool,
}

impl Element {
    fn fault(self, kind: FaultKind) -> Cause {
        Cause::Fault { kind, address: (self.space == Space::Global).then_some(self.address) }
    }

    pub fn check_alignment(self) -> Result<(), Cause> {
        if self.address.is_multiple_of(self.size as u64) { Ok(()) } else { Err(self.fault(FaultKind::Misaligned)) }
    }

    fn check_mapped(self, mapped: usize) -> Result<(), Cause> {
        if mapped == self.size { Ok(()) } else { Err(self.fault(FaultKind::Unmapped)) }
    }
}

impl<'a> Memory<'a> {
    pub fn new(
        global: &'a mut dyn WritableMemory,
        persistent: &'a mut [u8],
        shape: Shape,
        code: (u64, OwnCode),
    ) -> Self {
        let private = vec![Vec::new(); (shape.waves() * shape.wave) as usize];
        Self { global, persistent, shape, code, shared: Vec::new(), private }
    }

    pub fn extend_shared(&mut self, bytes: u32) {
        self.shape.shared_bytes = bytes;
    }

    pub fn start_workgroup(&mut self) {
        self.shared.clear();
        self.private.iter_mut().for_each(Vec::clear);
    }

    /// Finds element `index` of the access that `lane` of wave `wave` makes.
    pub fn locate(&self, values: &Values, access: Access, at: &Location, [wave, lane, index]: [usize; 3]) -> Element {
        let size = usize::from(access.size);
        let offset = values.lane(at.offset, lane) + (index * size) as u64;
        let (address, end) = match access.space {
            Space::Global => {
                let extent = at.window.filter(|window| window.checked).map(|window| values.lane(window.extent, lane));
                let base = values.lane(at.base, lane) & access.base_mask();
                (base.wrapping_add(offset) & ADDRESS_MASK, extent.unwrap_or(u64::MAX))
            }
            Space::Shared => (offset, self.shape.shared_bytes.into()),
            Space::Private => (offset, self.shape.private_bytes.into()),
            Space::Persistent => (offset, self.persistent.len() as u64),
            Space::Image | Space::Draw | Space::Indices => (offset, 0),
        };
        let owner = wave * values.width() + lane;
        Element { space: access.space, owner, address, size, in_range: offset + size as u64 <= end }
    }

    pub fn read(&self, element: Element) -> Result<u64, Cause> {
        let mut bytes = [0; 8];
        let wanted = &mut bytes[..element.size];
        let held: &[u8] = match element.space {
            Space::Private if !element.in_range => return Err(element.fault(FaultKind::ScratchOverrun)),
            _ if !element.in_range => &[],
            Space::Global => {
                element.check_mapped(self.global.read(element.address, wanted))?;
                &[]
            }
            Space::Shared => &self.shared,
            Space::Private => &self.private[element.owner],
            Space::Persistent | Space::Image | Space::Draw | Space::Indices => self.persistent,
        };
        copy(wanted, held.get(element.address as usize..).unwrap_or_default());
        Ok(u64::from_le_bytes(bytes))
    }

    pub fn write(&mut self, element: Element, bits: u64) -> Result<(), Cause> {
        fn grown(held: &mut Vec<u8>, end: usize) -> &mut [u8] {
            held.resize(held.len().max(end), 0);
            held
        }
        let (bytes, start) = (&bits.to_le_bytes()[..element.size], element.address as usize);
        let held = match element.space {
            Space::Private if !element.in_range => return Err(element.fault(FaultKind::ScratchOverrun)),
            _ if !element.in_range => return Ok(()),
            Space::Global if self.code.1.room(self.code.0, element.address) < bytes.len() as u64 => {
                return Err(element.fault(FaultKind::CodeWrite));
            }
            Space::Global => return element.check_mapped(self.global.write(element.address, bytes)),
            Space::Shared => grown(&mut self.shared, start + bytes.len()),
            Space::Private => grown(&mut self.private[element.owner], start + bytes.len()),
            Space::Persistent | Space::Image | Space::Draw | Space::Indices => &mut *self.persistent,
        };
        copy(&mut held[start..], bytes);
        Ok(())
    }
}
