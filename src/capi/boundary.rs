//! What crosses between C and Rust: arrays and strings inward, `malloc`ed memory outward, and never a panic.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::error::{Result, ensure, error};

unsafe extern "C" {
    safe fn malloc(size: usize) -> *mut c_void;
    pub(super) fn free(memory: *const c_void);
}

/// Turns a panic into an error.
pub(super) fn guard<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(error!(Internal, "it panicked")))
}

/// # Safety
/// `items` is null, which gives no items, or points at `count` of them that outlive the result.
pub(super) unsafe fn array<'a, T>(items: *const T, count: usize) -> &'a [T] {
    if items.is_null() || count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(items, count) } }
}

/// # Safety
/// `string` is null or a C string that outlives the result.
pub(super) unsafe fn text<'a>(string: *const c_char) -> Option<Cow<'a, str>> {
    (!string.is_null()).then(|| unsafe { CStr::from_ptr(string) }.to_string_lossy())
}

/// A copy for C to [`free`], or null if there are no items. libvkd3d frees some results itself, so this must be `malloc`.
pub(super) fn allocate<T: Copy>(items: &[T]) -> Result<*mut T> {
    if items.is_empty() {
        return Ok(std::ptr::null_mut());
    }
    let memory = malloc(size_of_val(items)).cast::<T>();
    ensure!(!memory.is_null(), Limit, "out of memory");
    // SAFETY: the block is new, large enough, and aligned for any C type.
    unsafe { memory.copy_from_nonoverlapping(items.as_ptr(), items.len()) };
    Ok(memory)
}

/// Like [`allocate`], with a zero byte at the end.
pub(super) fn allocate_text(bytes: &[u8]) -> Result<*mut c_char> {
    allocate(&[bytes, &[0]].concat()).map(<*mut u8>::cast)
}

pub(super) fn word_bytes(words: &[u32]) -> Vec<u8> {
    // SAFETY: any word is four valid bytes.
    unsafe { words.align_to::<u8>().1.to_vec() }
}
