//! Adds an instruction to RDNA2 that traces a ray through one of the host's acceleration structures.
//!
//! Run it with `cargo run --example ray_query`, on a device with ray queries, such as lavapipe 26.

mod scene;

use std::error::Error;

use wavelift::heap::HeapLayout;
use wavelift::rdna2::{Launch, Wave};
use wavelift::vulkan::{Batch, Device, Heap, Memory, Pipeline};
use wavelift::{AddressSpace, Dispatch, Groups, GuestMemory, Options};

pub use self::scene::Scene;

wavelift::isa! {
    name: RAYS,
    extends: rdna2,

    /// `vaddr` holds an origin, a direction and the two ends of the ray, and `srsrc` names the scene.
    #[instruction(encoding = MIMG, op = 0xf0, print = { mnemonic(); operands(); })]
    fn image_trace_ray(vdata: Out<VectorReg<[u32; 4]>>, vaddr: VectorReg<[f32; 8]>, srsrc: [u32; 4]) {
        let [x, y, z, dx, dy, dz, near, far] = vaddr;
        let ray = Ray { when: active, scene: srsrc, mask: 0xff, near, far, origin: [x, y, z], direction: [dx, dy, dz], .. };
        vdata = trace_ray(ray, [HitField::Hit, HitField::Distance, HitField::Instance, HitField::Primitive]);
    }
}

/// Each lane loads a ray, traces it, and stores what it hit.
#[rustfmt::skip]
pub const PROGRAM: [u32; 11] = [
    0x3402_0085, 0xe038_1000, 0x8000_0401, 0xe038_1010, 0x8000_0801, 0xf1c0_0001, 0x0002_0c04,
    0x3402_0084, 0xe078_1000, 0x8001_0c01, 0xbf81_0000,
];
const CODE: u64 = 0x1000;
const INPUT: u64 = 0x2000;
const OUTPUT: u64 = 0x3000;
/// What the guest calls the scene. In a game this would be the descriptor of its own tree.
const SCENE_NAME: [u32; 4] = [0x4000, 0, 0, 0x8000_0000];
const LANES: usize = 32;

/// The distance, the instance and the triangle of a hit.
pub type Hit = (f32, u32, u32);

/// One wave, with the added instruction.
pub fn launch() -> Result<Launch, wavelift::Error> {
    Launch::builder(Wave::Wave32, [LANES as u32, 1, 1]).user_data(12).extension(RAYS).build()
}

/// Traces rays along z from these places in the plane z = 0, as far as `far`.
pub fn trace(
    device: &Device,
    scene: &Scene,
    layout: HeapLayout,
    rays: [([f32; 2], f32); LANES],
) -> Result<[Option<Hit>; LANES], Box<dyn Error>> {
    trace_any(device, scene, layout, rays.map(|([x, y], far)| [x, y, 0.0, 0.0, 0.0, 1.0, 0.0, far]))
}

/// Traces rays that each have an origin, a direction and two ends.
pub fn trace_any(
    device: &Device,
    scene: &Scene,
    layout: HeapLayout,
    rays: [[f32; 8]; LANES],
) -> Result<[Option<Hit>; LANES], Box<dyn Error>> {
    let bytes = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let rays = rays.map(|ray| ray.map(f32::to_bits));
    let mut guest = AddressSpace::new();
    guest.map(CODE, bytes(&PROGRAM))?;
    guest.map(INPUT, bytes(rays.as_flattened()))?;
    guest.map(OUTPUT, vec![0xff; 16 * LANES])?;
    let buffer = |address: u64, size: usize| [address as u32, 0, size as u32, 0x3101_6fac];
    let user_data = [buffer(INPUT, 32 * LANES), buffer(OUTPUT, 16 * LANES), SCENE_NAME];

    // No option asks for ray queries: the module's heap layout follows from what it loads.
    let (launch, dispatch) = (launch()?, Dispatch::new(CODE, user_data.as_flattened(), &guest));
    let shader = wavelift::translate(&launch, &dispatch, device.profile(), &Options::default().heap(layout))?;
    let mut heap = Heap::new(device, shader.interface().heap.unwrap_or_default())?;
    #[allow(unsafe_code)]
    // SAFETY: the scene is the device's, and outlives the batch.
    unsafe { heap.insert_scene(SCENE_NAME, scene.handle(), scene.address()) }?;

    let mut memory = Memory::new(device, guest.clone())?;
    memory.set_heap(heap);
    let bindings = shader.plan().evaluate(&Dispatch::new(CODE, user_data.as_flattened(), &memory))?;
    let mut batch = Batch::new(&mut memory)?;
    batch.dispatch(&Pipeline::new(device, &shader)?, &bindings, Groups::Direct([1; 3]))?;
    batch.submit()?[0].check(&launch, &dispatch)?;

    let mut results = [[[0; 4]; 4]; LANES];
    memory.download()?.read(OUTPUT, results.as_flattened_mut().as_flattened_mut());
    Ok(results.map(|words| {
        let [is_hit, distance, instance, triangle] = words.map(u32::from_le_bytes);
        (is_hit != 0).then_some((f32::from_bits(distance), instance, triangle))
    }))
}

fn main() -> Result<(), Box<dyn Error>> {
    launch()?.disassemble(&PROGRAM).for_each(|(_, text)| println!("    {text}"));
    let device = Device::builder().open()?;
    let scene = Scene::new(&device, &[[0.0, 0.0, 2.0], [1.5, 0.0, 5.0]])?;
    let rays = std::array::from_fn(|lane| ([lane as f32 / 10.0 - 0.25, 0.42], 10.0));
    for (([x, y], _), hit) in rays.iter().zip(trace(&device, &scene, HeapLayout::default(), rays)?) {
        match hit {
            Some((distance, square, triangle)) => {
                println!("{x:5.2}, {y}: square {square}, triangle {triangle}, at {distance}")
            }
            None => println!("{x:5.2}, {y}: nothing"),
        }
    }
    Ok(())
}
