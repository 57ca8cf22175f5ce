//! `libvkd3d-shader.so.1`: a library of its own, which the build script makes from this file.
//!
//! It only passes calls on to `libdxlate.so`. That way vkd3d's names, soname and symbol version stay out of the real
//! library, where they would shadow a real vkd3d-shader in any program that links both.

#![no_std]

#[macro_use]
mod abi;

use core::ffi::{c_char, c_int, c_void};
use core::sync::atomic::{AtomicPtr, Ordering};

use abi::*;

const RTLD_LAZY: c_int = 1;

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn write(file: c_int, bytes: *const u8, size: usize) -> isize;
    fn abort() -> !;
}

/// Loads on first use, so that the shells and helpers which inherit `LD_PRELOAD` pay nothing.
fn functions() -> &'static Functions {
    static TABLE: AtomicPtr<Functions> = AtomicPtr::new(core::ptr::null_mut());
    // SAFETY: the symbol is a `Functions`, in a library that is never closed.
    unsafe {
        if let Some(table) = TABLE.load(Ordering::Acquire).as_ref() {
            return table;
        }
        let library = dlopen(c"libdxlate.so".as_ptr(), RTLD_LAZY);
        let table = if library.is_null() { library } else { dlsym(library, c"dxlate_vkd3d_functions".as_ptr()) };
        if table.is_null() || *table.cast::<usize>() < size_of::<Functions>() {
            let message = b"dxlate: libvkd3d-shader.so.1 finds no libdxlate.so of its own version or later\n";
            write(2, message.as_ptr(), message.len());
            abort();
        }
        TABLE.store(table.cast(), Ordering::Release);
        &*table.cast()
    }
}

macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        #[unsafe(export_name = concat!("vkd3d_shader_", stringify!($name)))]
        unsafe extern "C" fn $name($($argument: $type),*) $(-> $result)? {
            // SAFETY: the caller's promises are passed on.
            unsafe { (functions().$name)($($argument),*) }
        }
    )*};
}

with_functions!(forward);
