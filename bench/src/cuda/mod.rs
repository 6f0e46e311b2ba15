//! Runs PTX through CUDA's driver, which is loaded when it is needed.

#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_void};
use std::ptr::null_mut;
use std::time::Instant;

use libloading::Library;

use crate::Result;
use crate::kernels::Work;
use crate::timing::{WARM_UP, WARM_UP_ROUNDS, median};

type Handle = *mut c_void;

/// The driver, with the first device's context current.
pub struct Cuda(Library);

/// Declares the driver's functions as methods that turn a status into an error.
macro_rules! driver {
    ($($name:ident($($argument:ident: $ty:ty),*);)*) => {
        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl Cuda {$(
            unsafe fn $name(&self, $($argument: $ty),*) -> Result {
                let name = stringify!($name);
                // SAFETY: this is the signature in `cuda.h`, and the caller answers for the arguments.
                match unsafe { self.0.get::<unsafe extern "C" fn($($ty),*) -> i32>(name.as_bytes())?($($argument),*) } {
                    0 => Ok(()),
                    status => Err(format!("{name} failed with status {status}").into()),
                }
            }
        )*}
    };
}

mod textures;

driver! {
    cuInit(flags: u32);
    cuDevicePrimaryCtxRetain(context: &mut Handle, device: i32);
    cuCtxSetCurrent(context: Handle);
    cuCtxSynchronize();
    cuModuleLoadData(module: &mut Handle, text: *const c_char);
    cuModuleEnumerateFunctions(functions: &mut Handle, count: u32, module: Handle);
    cuMemAlloc_v2(address: &mut u64, bytes: usize);
    cuMemFree_v2(address: u64);
    cuMemcpyHtoD_v2(address: u64, from: *const u32, bytes: usize);
    cuMemcpyDtoH_v2(to: *mut u32, address: u64, bytes: usize);
    cuEventCreate(event: &mut Handle, flags: u32);
    cuEventRecord(event: Handle, stream: Handle);
    cuEventElapsedTime(milliseconds: &mut f32, start: Handle, end: Handle);
    cuLaunchKernel(
        function: Handle, x: u32, y: u32, z: u32, width: u32, height: u32, depth: u32, shared: u32, stream: Handle,
        arguments: *const *const c_void, extra: Handle
    );
}

impl Cuda {
    pub fn open() -> Result<Self> {
        let mut context = null_mut();
        // SAFETY: the library is NVIDIA's driver, and the context is the one that it has just given.
        unsafe {
            let cuda = Self(Library::new("libcuda.so.1")?);
            cuda.cuInit(0)?;
            cuda.cuDevicePrimaryCtxRetain(&mut context, 0)?;
            cuda.cuCtxSetCurrent(context)?;
            Ok(cuda)
        }
    }

    /// Runs the one kernel of `ptx` on fresh memory, checks its output, and returns its median time in microseconds.
    pub fn time(&self, ptx: &str, work: &Work, rounds: u16) -> Result<f64> {
        let (text, [x, y, z], [width, height, depth]) = (CString::new(ptx)?, work.groups, work.workgroup);
        let (mut module, mut kernel, mut addresses) = (null_mut(), null_mut(), vec![0; work.buffers.len()]);
        let mut events = vec![[null_mut(); 2]; WARM_UP_ROUNDS + usize::from(rounds)];
        let (mut output, mut times) = (vec![0; work.expected.len()], Vec::new());
        // SAFETY: each handle comes from the driver, and each copy has the size of its host slice. The kernel's
        // parameters are the work's buffers and then its scalars.
        unsafe {
            self.cuModuleLoadData(&mut module, text.as_ptr())?;
            self.cuModuleEnumerateFunctions(&mut kernel, 1, module)?;
            for (address, words) in addresses.iter_mut().zip(&work.buffers) {
                self.cuMemAlloc_v2(address, size_of_val(&words[..]))?;
                self.cuMemcpyHtoD_v2(*address, words.as_ptr(), size_of_val(&words[..]))?;
            }
            let pointers = addresses.iter().map(|address| std::ptr::from_ref(address).cast());
            let arguments =
                Vec::from_iter(pointers.chain(work.scalars.iter().map(|word| std::ptr::from_ref(word).cast())));
            let launch = || {
                self.cuLaunchKernel(
                    kernel,
                    x,
                    y,
                    z,
                    width,
                    height,
                    depth,
                    0,
                    null_mut(),
                    arguments.as_ptr(),
                    null_mut(),
                )
            };
            launch()?;
            self.cuMemcpyDtoH_v2(output.as_mut_ptr(), addresses[addresses.len() - 1], size_of_val(&output[..]))?;

            events.as_flattened_mut().iter_mut().try_for_each(|event| self.cuEventCreate(event, 0))?;
            let start = Instant::now();
            while start.elapsed() < WARM_UP {
                (0..WARM_UP_ROUNDS).try_for_each(|_| launch())?;
                self.cuCtxSynchronize()?;
            }
            for &[before, after] in &events {
                self.cuEventRecord(before, null_mut())?;
                launch()?;
                self.cuEventRecord(after, null_mut())?;
            }
            self.cuCtxSynchronize()?;
            for &[before, after] in &events[WARM_UP_ROUNDS..] {
                let mut milliseconds = 0.0;
                self.cuEventElapsedTime(&mut milliseconds, before, after)?;
                times.push(1e3 * f64::from(milliseconds));
            }
            addresses.iter().try_for_each(|&address| self.cuMemFree_v2(address))?;
        }
        if output == work.expected { Ok(median(times)) } else { Err("CUDA's results are wrong".into()) }
    }
}
