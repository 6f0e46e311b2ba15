//! Pointers, handles and structs that may grow.

use std::ffi::{CStr, CString, c_char};
use std::{mem, ptr, slice};

use crate::error::{Failure, Result, guard};

/// A struct that starts with `struct_size: u32`.
///
/// # Safety
/// It is `repr(C)`, has no padding, and is valid with any bits.
pub unsafe trait Growing: Sized {
    /// What the fields hold that a caller's struct is too old to have.
    fn fallback() -> Self {
        // SAFETY: any bits are valid.
        unsafe { mem::zeroed() }
    }
}

fn null(name: &str) -> Failure {
    Failure::invalid(format!("`{name}` is null"))
}

pub unsafe fn borrow<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    // SAFETY: the pointer is null or valid.
    unsafe { pointer.as_ref() }.ok_or_else(|| null(name))
}

pub unsafe fn borrow_mut<'a, T>(pointer: *mut T, name: &str) -> Result<&'a mut T> {
    // SAFETY: the pointer is null or valid, and nothing else uses what it points to.
    unsafe { pointer.as_mut() }.ok_or_else(|| null(name))
}

pub unsafe fn items<'a, T>(first: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if first.is_null() => Err(null(name)),
        // SAFETY: the pointer is valid for this many.
        _ => Ok(unsafe { slice::from_raw_parts(first, count) }),
    }
}

pub unsafe fn text<'a>(first: *const c_char, name: &str) -> Result<&'a str> {
    // SAFETY: the pointer is null, or its text ends with a zero.
    let text = unsafe { borrow(first, name).map(|_| CStr::from_ptr(first)) }?;
    text.to_str().map_err(|_| Failure::invalid(format!("`{name}` is not UTF-8")))
}

/// Text for the caller, without the zeros that would end it early.
pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "")).unwrap_or_default()
}

/// Writes a result whose place may not be initialised.
pub unsafe fn put<T>(out: *mut T, value: T) -> Result {
    let out = ptr::NonNull::new(out).ok_or_else(|| null("out"))?;
    // SAFETY: the pointer is valid.
    unsafe { out.write(value) };
    Ok(())
}

/// Hands over a new handle, or null after a failure.
pub unsafe fn create<T>(out: *mut *mut T, make: impl FnOnce() -> Result<T>) -> Result {
    // SAFETY: the pointer is null or valid.
    unsafe {
        put(out, ptr::null_mut())?;
        put(out, Box::into_raw(Box::new(make()?)))
    }
}

pub unsafe fn free<T>(handle: *mut T) {
    guard(|| {
        // SAFETY: the handle is null or comes from `create`, and is not used again.
        drop((!handle.is_null()).then(|| unsafe { Box::from_raw(handle) }));
        Ok(())
    });
}

unsafe fn size_of_theirs<T: Growing>(pointer: *const T, name: &str) -> Result<usize> {
    // SAFETY: the struct starts with its size.
    match *unsafe { borrow(pointer.cast::<u32>(), name) }? as usize {
        size if (1..=4096).contains(&size) && size.is_multiple_of(align_of::<T>()) => Ok(size),
        size => Err(Failure::invalid(format!("the struct_size of `{name}` is {size}; set it to the struct's sizeof"))),
    }
}

/// Reads a struct of any release. A later release's fields must be zeros.
pub unsafe fn read<T: Growing>(pointer: *const T, name: &str) -> Result<T> {
    // SAFETY: the struct has as many bytes as it says, and ours is valid with any bits.
    unsafe {
        let size = size_of_theirs(pointer, name)?;
        let (known, later) = slice::from_raw_parts(pointer.cast::<u8>(), size).split_at(size.min(size_of::<T>()));
        if later.iter().any(|&byte| byte != 0) {
            return Err(Failure::invalid(format!("`{name}` sets a field that this release of the library lacks")));
        } else if known.len() == size_of::<T>() {
            return Ok(pointer.read());
        }
        let mut value = T::fallback();
        ptr::from_mut(&mut value).cast::<u8>().copy_from_nonoverlapping(known.as_ptr(), known.len());
        Ok(value)
    }
}

/// The same, where null stands for the defaults.
pub unsafe fn read_or_default<T: Growing>(pointer: *const T, name: &str) -> Result<T> {
    // SAFETY: the pointer is null or valid.
    if pointer.is_null() { Ok(T::fallback()) } else { unsafe { read(pointer, name) } }
}

/// Fills a struct of any release, and leaves its size. A later release's fields become zeros.
pub unsafe fn fill<T: Growing>(out: *mut T, value: T) -> Result {
    // SAFETY: the struct has as many bytes as it says.
    unsafe {
        let size = size_of_theirs(out, "out")?;
        out.cast::<u8>().write_bytes(0, size);
        out.cast::<u8>().copy_from_nonoverlapping(ptr::from_ref(&value).cast(), size.min(size_of::<T>()));
        out.cast::<u32>().write(size as u32);
    }
    Ok(())
}

/// The item that a caller's number picks.
pub fn pick<T>(items: impl IntoIterator<Item = T>, index: u32, name: &str) -> Result<T> {
    items.into_iter().nth(index as usize).ok_or_else(|| Failure::invalid(format!("there is no {name} {index}")))
}

/// Bytes that the library gives away. `wavelift_bytes_free` frees them. After a failure they are null and 0.
#[repr(C)]
pub struct WaveliftBytes {
    pub data: *mut u8,
    pub size: usize,
}

const NO_BYTES: WaveliftBytes = WaveliftBytes { data: ptr::null_mut(), size: 0 };

pub unsafe fn give(out: *mut WaveliftBytes, make: impl FnOnce() -> Result<Vec<u8>>) -> Result {
    // SAFETY: the pointer is null or valid.
    unsafe {
        put(out, NO_BYTES)?;
        let bytes = Box::into_raw(make()?.into_boxed_slice());
        put(out, WaveliftBytes { data: bytes.cast(), size: bytes.len() })
    }
}

/// Frees the bytes, and leaves them null and 0. `bytes` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_bytes_free(bytes: *mut WaveliftBytes) {
    // SAFETY: the bytes are none, or come from `give`.
    unsafe {
        if let Some(bytes) = bytes.as_mut().filter(|bytes| !bytes.data.is_null()) {
            drop(Box::from_raw(ptr::slice_from_raw_parts_mut(bytes.data, bytes.size)));
            *bytes = NO_BYTES;
        }
    }
}
