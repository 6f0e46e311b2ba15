//! Runs a [`Probe`] on CUDA's arrays, textures and surfaces. The structs and numbers are those of `cuda.h`.

use std::ffi::{CString, c_void};
use std::ptr::{from_ref, null_mut};

use super::{Cuda, Handle};
use crate::Result;
use crate::probes::{Kind, Picture, Probe, THREADS, Texel, Wrap, inputs};

/// `CUDA_ARRAY3D_DESCRIPTOR`.
#[repr(C)]
struct ArrayShape {
    size: [usize; 3],
    format: u32,
    channels: u32,
    flags: u32,
}

/// The source or the destination in a `CUDA_MEMCPY3D`.
#[repr(C)]
struct Side {
    origin: [usize; 4],
    kind: u32,
    host: Handle,
    device: u64,
    array: Handle,
    reserved: Handle,
    pitch: usize,
    height: usize,
}

/// `CUDA_MEMCPY3D`.
#[repr(C)]
struct Transfer {
    sides: [Side; 2],
    /// Its width counts bytes.
    size: [usize; 3],
}

/// `CUDA_RESOURCE_DESC`.
#[repr(C)]
struct Resource {
    kind: u32,
    /// An array, or an address, a format with its channels, and a size.
    details: [u64; 16],
    flags: u32,
}

/// `CUDA_TEXTURE_DESC`.
#[repr(C)]
struct Sampler {
    wraps: [u32; 3],
    filter: u32,
    flags: u32,
    anisotropy: u32,
    mip_filter: u32,
    /// The bias, the least level and the greatest.
    levels: [f32; 3],
    border: [f32; 4],
    reserved: [u32; 12],
}

driver! {
    cuArray3DCreate_v2(array: &mut Handle, shape: &ArrayShape);
    cuMipmappedArrayCreate(array: &mut Handle, shape: &ArrayShape, levels: u32);
    cuMipmappedArrayGetLevel(level_array: &mut Handle, array: Handle, level: u32);
    cuMemcpy3D_v2(transfer: &Transfer);
    cuTexObjectCreate(texture: &mut u64, resource: &Resource, sampler: &Sampler, view: Handle);
    cuSurfObjectCreate(surface: &mut u64, resource: &Resource);
}

/// The `CUarray_format`, and the channels.
fn format(texel: Texel) -> (u32, u32) {
    match texel {
        Texel::Rgba8 => (1, 4),
        Texel::R32Uint => (3, 1),
        Texel::Rgba16Sint => (9, 4),
    }
}

fn shape(probe: &Probe) -> ArrayShape {
    const LAYERED: u32 = 1;
    const SURFACE: u32 = 2;
    const CUBE: u32 = 4;
    const GATHER: u32 = 8;
    const RGBA8_UNORM: u32 = 0xc2;

    let ([width, height, slices], (format, channels)) = (probe.picture.size(0), format(probe.picture.texel));
    // A sampler can ask for integers as fractions. A surface has only its array's format.
    let format =
        if probe.picture.texel == Texel::Rgba8 && probe.body.contains("sust.p") { RGBA8_UNORM } else { format };
    let (size, flags) = match probe.picture.kind {
        Kind::Row | Kind::Buffer => ([width, 0, 0], 0),
        Kind::Plane => ([width, height, 0], if probe.body.contains("tld4") { GATHER } else { 0 }),
        Kind::Volume => ([width, height, slices], 0),
        Kind::Cube => ([width, height, slices], CUBE),
        Kind::LineArray => ([width, 0, slices], LAYERED),
        Kind::PlaneArray => ([width, height, slices], LAYERED),
        Kind::CubeArray => ([width, height, slices], LAYERED | CUBE),
    };
    let flags = flags | if probe.is_surface() { SURFACE } else { 0 };
    ArrayShape { size: size.map(|count| count as usize), format, channels, flags }
}

fn sampler(picture: Picture) -> Sampler {
    const INTEGERS: u32 = 1;
    const NORMALISED: u32 = 2;
    const EXACT_TRILINEAR: u32 = 0x20;

    let (wrap, border) = match picture.wrap {
        Wrap::Repeat => (0, [0.0; 4]),
        Wrap::Edge => (1, [0.0; 4]),
        Wrap::Mirror => (2, [0.0; 4]),
        Wrap::Border(colour) => (3, colour),
    };
    let (filter, levels) = (picture.is_linear.into(), [0.0, 0.0, (picture.levels - 1) as f32]);
    let flags = if picture.texel.is_real() { 0 } else { INTEGERS } | if picture.is_normalised { NORMALISED } else { 0 };
    let flags = flags | EXACT_TRILINEAR;
    Sampler { wraps: [wrap; 3], filter, flags, anisotropy: 1, mip_filter: filter, levels, border, reserved: [0; _] }
}

/// A copy of one level between an array and these rows.
fn transfer(picture: Picture, level: u32, array: Handle, rows: &mut [u8], uploads: bool) -> Transfer {
    const HOST: u32 = 1;
    const ARRAY: u32 = 3;

    let [width, height, slices] = picture.size(level).map(|count| count as usize);
    let (pitch, host) = (width * picture.texel.bytes() as usize, rows.as_mut_ptr().cast());
    let side = |kind| Side { origin: [0; 4], kind, host, device: 0, array, reserved: null_mut(), pitch, height };
    Transfer { sides: if uploads { [HOST, ARRAY] } else { [ARRAY, HOST] }.map(side), size: [pitch, height, slices] }
}

impl Cuda {
    /// Returns the kernel's output, and the rows of the image's first level afterwards.
    pub fn probe(&self, probe: &Probe, picks: bool) -> Result<(Vec<u32>, Vec<u8>)> {
        let (text, picture) = (CString::new(probe.ptx(picks))?, probe.picture);
        let (mut out, mut rows) = (vec![0; 4 * THREADS as usize], picture.texels(0));
        let (mut module, mut kernel, mut array) = (null_mut(), null_mut(), null_mut());
        let [mut input, mut output, mut handle] = [0u64; 3];
        let mut resource = Resource { kind: 0, details: [0; _], flags: 0 };
        // SAFETY: each handle comes from the driver, and each copy has the size of its host slice. The kernel's
        // parameters are its inputs, its output and its handle. What is made here lasts until the process ends.
        unsafe {
            if picture.kind == Kind::Buffer {
                let (format, channels) = format(picture.texel);
                self.cuMemAlloc_v2(&mut resource.details[0], rows.len())?;
                self.cuMemcpyHtoD_v2(resource.details[0], rows.as_ptr().cast(), rows.len())?;
                resource.kind = 2;
                (resource.details[1], resource.details[2]) =
                    (u64::from(channels) << 32 | u64::from(format), rows.len() as u64);
            } else if picture.levels == 1 {
                self.cuArray3DCreate_v2(&mut array, &shape(probe))?;
                self.cuMemcpy3D_v2(&transfer(picture, 0, array, &mut rows, true))?;
                resource.details[0] = array as u64;
            } else {
                let mut chain = null_mut();
                self.cuMipmappedArrayCreate(&mut chain, &shape(probe), picture.levels)?;
                for level in 0..picture.levels {
                    self.cuMipmappedArrayGetLevel(&mut array, chain, level)?;
                    self.cuMemcpy3D_v2(&transfer(picture, level, array, &mut picture.texels(level), true))?;
                }
                (resource.kind, resource.details[0]) = (1, chain as u64);
            }
            if probe.is_surface() {
                self.cuSurfObjectCreate(&mut handle, &resource)?;
            } else {
                self.cuTexObjectCreate(&mut handle, &resource, &sampler(picture), null_mut())?;
            }

            let words = inputs(handle);
            self.cuMemAlloc_v2(&mut input, size_of_val(&words[..]))?;
            self.cuMemcpyHtoD_v2(input, words.as_ptr(), size_of_val(&words[..]))?;
            self.cuMemAlloc_v2(&mut output, size_of_val(&out[..]))?;
            self.cuModuleLoadData(&mut module, text.as_ptr())?;
            self.cuModuleEnumerateFunctions(&mut kernel, 1, module)?;
            let arguments: [*const c_void; 3] = [&input, &output, &handle].map(|argument| from_ref(argument).cast());
            self.cuLaunchKernel(kernel, 1, 1, 1, THREADS, 1, 1, 0, null_mut(), arguments.as_ptr(), null_mut())?;
            self.cuMemcpyDtoH_v2(out.as_mut_ptr(), output, size_of_val(&out[..]))?;
            if probe.is_surface() {
                self.cuMemcpy3D_v2(&transfer(picture, 0, array, &mut rows, false))?;
            }
        }
        Ok((out, rows))
    }
}
