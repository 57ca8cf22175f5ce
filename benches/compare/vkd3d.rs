//! vkd3d-shader, through its C interface.

use std::ffi::{CStr, c_char, c_void};
use std::path::Path;
use std::{ptr, slice};

use libloading::Library;

use crate::translate::Translator;

#[repr(C)]
struct Code(*const u8, usize);

#[repr(C)]
struct CompileInfo {
    kind: u32,
    next: *const c_void,
    source: Code,
    source_type: u32,
    target_type: u32,
    options: *const [u32; 2],
    option_count: u32,
    log_level: u32,
    source_name: *const c_char,
}

#[repr(C)]
struct SpirvTargetInfo {
    kind: u32,
    next: *const c_void,
    entry_point: *const c_char,
    environment: u32,
    extensions: *const u32,
    extension_count: u32,
    /// Parameters, dual-source blending and swizzles.
    unused: [usize; 4],
}

#[repr(C)]
struct InterfaceInfo {
    kind: u32,
    next: *const c_void,
    /// Type, space, register, visibility, flags, set, binding, count.
    bindings: *const [u32; 8],
    binding_count: u32,
    /// Push constants, combined samplers and counters.
    unused: [usize; 6],
}

#[repr(C)]
struct HlslSourceInfo {
    kind: u32,
    next: *const c_void,
    entry_point: *const c_char,
    secondary_code: Code,
    profile: *const c_char,
}

// `vkd3d_shader_structure_type`
const INTERFACE_INFO: u32 = 1;
const SPIRV_TARGET_INFO: u32 = 4;
const HLSL_SOURCE_INFO: u32 = 6;
// `vkd3d_shader_source_type`
const FROM_DXBC: u32 = 1;
const FROM_HLSL: u32 = 2;
const FROM_D3D9: u32 = 3;
const FROM_DXIL: u32 = 4;
// `vkd3d_shader_target_type`
const TO_SPIRV: u32 = 1;
const TO_D3D9: u32 = 4;
const TO_DXBC: u32 = 5;

const VULKAN_1_1: u32 = 3;
/// Demote, descriptor indexing, stencil export, viewport and layer, interlock.
const EXTENSIONS: [u32; 5] = [1, 2, 3, 4, 5];
/// No debug names; storage buffers for UAVs; API version 1.17; reads without a format; int64, doubles and waves.
const OPTIONS: [[u32; 2]; 5] = [[1, 1], [2, 1], [4, 17], [5, 1], [10, 7]];

pub struct Vkd3d {
    compile: unsafe extern "C" fn(&CompileInfo, &mut Code, *mut *mut c_char) -> i32,
    free: unsafe extern "C" fn(&mut Code),
    _library: Library,
}

impl Vkd3d {
    pub fn load(path: &Path) -> Self {
        unsafe {
            std::env::set_var("VKD3D_SHADER_DEBUG", "none");
            let library = Library::new(path).unwrap_or_else(|error| panic!("{}: {error:?}", path.display()));
            let compile = *library.get(c"vkd3d_shader_compile").unwrap();
            Self { compile, free: *library.get(c"vkd3d_shader_free_shader_code").unwrap(), _library: library }
        }
    }

    fn compile<T>(&self, source: &[u8], types: [u32; 2], next: &T, receive: &mut dyn FnMut(&[u8])) {
        let info = CompileInfo {
            kind: 0,
            next: ptr::from_ref(next).cast(),
            source: Code(source.as_ptr(), source.len()),
            source_type: types[0],
            target_type: types[1],
            options: OPTIONS.as_ptr(),
            option_count: OPTIONS.len() as u32,
            log_level: 0,
            source_name: ptr::null(),
        };
        let mut output = Code(ptr::null(), 0);
        unsafe {
            if (self.compile)(&info, &mut output, ptr::null_mut()) >= 0 {
                receive(slice::from_raw_parts(output.0, output.1));
                (self.free)(&mut output);
            }
        }
    }

    fn to_spirv(&self, format: &str, bytecode: &[u8], next: *const c_void, receive: &mut dyn FnMut(&[u8])) {
        let source_type = match format {
            "d3dbc" => FROM_D3D9,
            "dxbc" => FROM_DXBC,
            _ => FROM_DXIL,
        };
        let target = SpirvTargetInfo {
            kind: SPIRV_TARGET_INFO,
            next,
            entry_point: ptr::null(),
            environment: VULKAN_1_1,
            extensions: EXTENSIONS.as_ptr(),
            extension_count: EXTENSIONS.len() as u32,
            unused: [0; 4],
        };
        self.compile(bytecode, [source_type, TO_SPIRV], &target, receive);
    }

    /// The size of the bytecode.
    pub fn compile_hlsl(&self, source: &[u8], profile: &CStr, entry_point: &CStr) -> Option<usize> {
        let info = HlslSourceInfo {
            kind: HLSL_SOURCE_INFO,
            next: ptr::null(),
            entry_point: entry_point.as_ptr(),
            secondary_code: Code(ptr::null(), 0),
            profile: profile.as_ptr(),
        };
        let target = if profile.to_bytes()[3] < b'4' { TO_D3D9 } else { TO_DXBC };
        let mut size = None;
        self.compile(source, [FROM_HLSL, target], &info, &mut |bytecode| size = Some(bytecode.len()));
        size
    }
}

impl Translator for Vkd3d {
    fn name(&self) -> &'static str {
        "vkd3d-shader"
    }

    /// With no table of bindings, which is its quickest way.
    fn translate(&self, format: &str, bytecode: &[u8], receive: &mut dyn FnMut(&[u8])) {
        self.to_spirv(format, bytecode, ptr::null(), receive);
    }

    /// A shader with arrays, counters or other spaces keeps vkd3d's own numbering.
    fn output(&self, format: &str, bytecode: &[u8]) -> Option<Vec<u8>> {
        const BUFFER_OR_IMAGE: u32 = 3;
        let shifts = (0..).zip([0, 384, 256, 128]);
        let bindings = Vec::from_iter(shifts.flat_map(|(class, shift)| {
            (0..128).map(move |register| [class, 0, register, 0, BUFFER_OR_IMAGE, 0, register + shift, 1])
        }));
        let interface = InterfaceInfo {
            kind: INTERFACE_INFO,
            next: ptr::null(),
            bindings: bindings.as_ptr(),
            binding_count: bindings.len() as u32,
            unused: [0; 6],
        };
        [ptr::from_ref(&interface).cast(), ptr::null()].into_iter().find_map(|next| {
            let mut output = None;
            self.to_spirv(format, bytecode, next, &mut |spirv| output = Some(spirv.to_vec()));
            output
        })
    }
}
