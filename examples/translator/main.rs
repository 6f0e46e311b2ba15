//! The translator alone, for an emulator that binds resources itself.
//!
//!     cargo run --example translator --no-default-features --features rdna2
//!
//! It translates one shader for the emulator's own descriptor layout, and prints what to bind for two dispatches.

use std::error::Error;

use wavelift::rdna2::{Launch, Wave};
use wavelift::{AddressSpace, BindingKind, Bindings, Dispatch, FAULT_WORDS, GuestMemory, HostProfile, Interface};
use wavelift::{Layout, Options, PageTable};

const ENTRY: u64 = 0x1000;
/// Copies the buffer of s[0:3] to the address in s[4:5].
const CODE: [u32; 7] = [
    0x3400_0082, // v_lshlrev_b32 v0, 2, v0
    0xe030_1000, // buffer_load_dword v1, v0, s[0:3], 0 offen
    0x8000_0100,
    0xbf8c_3f70, // s_waitcnt vmcnt(0)
    0xdc70_8000, // global_store_dword v0, v1, s[4:5]
    0x0004_0100,
    0xbf81_0000, // s_endpgm
];
const HEAP: u64 = 0x20_0000;
const HEAP_BYTES: u64 = 0x1000;

fn main() -> Result<(), Box<dyn Error>> {
    let mut memory = AddressSpace::new();
    memory.map(ENTRY, CODE.iter().flat_map(|word| word.to_le_bytes()).collect())?;
    memory.map(HEAP, vec![0; HEAP_BYTES as usize])?;
    // The second number is what `vkGetBufferDeviceAddress` gave for the emulator's buffer.
    let mut page_table = PageTable::new();
    page_table.map(HEAP..HEAP + HEAP_BYTES, 0x7000_0000)?;

    let mut host = HostProfile::default();
    host.buffer_alignment = 64;
    let options = Options::default().layout(Layout::default().buffers(2, 0).hidden(3, 0).push_constants(64..128));
    let launch = Launch::builder(Wave::Wave64, [64, 1, 1]).user_data(6).build()?;
    let user_data = |from: u64, to: u64| [from as u32, 0, 256, 0x3101_6fac, to as u32, 0];

    let first = user_data(HEAP, HEAP + 0x800);
    let shader = wavelift::translate(&launch, &Dispatch::new(ENTRY, &first, &memory), &host, &options)?;
    println!("{} words of SPIR-V", shader.spirv().len());

    // A `Mismatch` here would mean that the dispatch needs a translation of its own.
    let mut bindings = Bindings::default();
    for user_data in [first, user_data(HEAP + 0x110, HEAP + 0xa20)] {
        shader.plan().evaluate_into(&Dispatch::new(ENTRY, &user_data, &memory), &mut bindings)?;
        bind(shader.interface(), &bindings, &memory, &page_table)?;
    }
    Ok(())
}

/// Stands for `vkCmdPushConstants` and `vkCmdPushDescriptorSetKHR`.
fn bind(interface: &Interface, bindings: &Bindings, memory: &AddressSpace, pages: &PageTable) -> Result<(), String> {
    println!("\npush constants {:?}: {:x?}", interface.push_constants, bindings.push_constants);
    for binding in &interface.bindings {
        let contents = match binding.kind {
            BindingKind::Resource(index) | BindingKind::Constants(index) => {
                let resource = &bindings.resources[index as usize];
                let (range, padding) = (&resource.range, u64::from(resource.padding));
                match memory.region(range.start).filter(|_| !range.is_empty()) {
                    None => "any buffer of 16 bytes".into(),
                    Some(region) => {
                        let offset = region.buffer_offset + (range.start - region.range.start) - padding;
                        let (size, start) = (padding + range.end - range.start, region.range.start);
                        let access = if resource.usage.written { "written" } else { "read" };
                        format!("{size:#x} bytes at offset {offset:#x} in the buffer of {start:#x}, {access}")
                    }
                }
            }
            BindingKind::Parameters => format!("a uniform buffer of {:x?}", bindings.parameters),
            BindingKind::Faults => format!("{FAULT_WORDS} zeros, for `check_faults` afterwards"),
            BindingKind::PageTable => format!("the {} words of the page table", pages.snapshot().words().len()),
            other => return Err(format!("this emulator cannot bind {other:?}")),
        };
        println!("set {}, binding {}, {:?}: {contents}", binding.set, binding.binding, binding.kind.descriptor_type());
    }
    Ok(())
}
