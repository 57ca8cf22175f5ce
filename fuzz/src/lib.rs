//! What the targets call: the parsers of the seeded tests, and SPIRV-Tools' validator in this process.

#[path = "../../tests/robustness/parsers.rs"]
mod parsers;

use std::collections::HashSet;
use std::ffi::{CStr, c_char, c_void};
use std::sync::{LazyLock, Mutex};

use libloading::Library;
pub use parsers::*;

const VULKAN_1_3: u32 = 25;

type Handle = *mut c_void;

#[repr(C)]
struct Binary(*const u32, usize);

#[repr(C)]
struct Diagnostic {
    position: [usize; 3],
    text: *const c_char,
}

/// Panics if `spirv` is invalid. It does nothing unless `SPIRV_TOOLS` is the path of `libSPIRV-Tools-shared.so`.
pub fn validate(spirv: Spirv) {
    // SAFETY: loading that library only sets up its own tables.
    static TOOLS: LazyLock<Option<Library>> =
        LazyLock::new(|| Some(unsafe { Library::new(std::env::var_os("SPIRV_TOOLS")?) }.unwrap()));
    static SEEN: LazyLock<Mutex<HashSet<u64>>> = LazyLock::new(Mutex::default);
    let (Some(tools), Some(spirv)) = (&*TOOLS, spirv) else { return };
    let bytes: Vec<u8> = spirv.iter().flat_map(|word| word.to_le_bytes()).collect();
    if !SEEN.lock().unwrap().insert(twox_hash::XxHash3_64::oneshot(&bytes)) {
        return;
    }

    macro_rules! call {
        ($name:ident($($argument:expr => $ty:ty),*) -> $result:ty) => {
            tools.get::<unsafe extern "C" fn($($ty),*) -> $result>(stringify!($name)).unwrap()($($argument),*)
        };
    }
    // SAFETY: these are the signatures in `libspirv.h`, and a failure comes with a diagnostic.
    unsafe {
        let context = call!(spvContextCreate(VULKAN_1_3 => u32) -> Handle);
        let options = call!(spvValidatorOptionsCreate() -> Handle);
        call!(spvValidatorOptionsSetScalarBlockLayout(options => Handle, true => bool) -> ());
        let (binary, mut diagnostic) = (Binary(spirv.as_ptr(), spirv.len()), std::ptr::null());
        let status = call!(spvValidateWithOptions(
            context => Handle, options => Handle, &binary => &Binary, &mut diagnostic => &mut *const Diagnostic
        ) -> i32);
        assert!(status == 0, "invalid SPIR-V: {:?}", CStr::from_ptr((*diagnostic).text));
        call!(spvValidatorOptionsDestroy(options => Handle) -> ());
        call!(spvContextDestroy(context => Handle) -> ());
    }
}
