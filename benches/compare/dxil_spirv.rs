//! dxil-spirv, through its C interface, with callbacks that give dxlate's default bindings.

use std::ffi::{c_char, c_void};
use std::path::Path;
use std::{ptr, slice};

use libloading::Library;

use crate::translate::Translator;

type Handle = *mut c_void;

#[repr(C)]
struct D3dBinding {
    stage: u32,
    kind: u32,
    resource_index: u32,
    space: u32,
    register: u32,
    range_size: u32,
    alignment: u32,
}

#[repr(C)]
#[derive(Default)]
struct VulkanBinding {
    set: u32,
    binding: u32,
    root_constant_index: u32,
    heap_root_offset: u32,
    use_heap: bool,
    descriptor_type: u32,
}

#[repr(C)]
struct Code(*const u8, usize);

/// The output is the first of the bindings that each kind of callback fills in.
type Remapper = unsafe extern "C" fn(Handle, &D3dBinding, *mut VulkanBinding) -> bool;

const RAW_BUFFER: u32 = 11;
const STRUCTURED_BUFFER: u32 = 12;
const SAMPLER: u32 = 14;
const STORAGE_BUFFER: u32 = 1;
const TEXEL_BUFFER: u32 = 2;
/// Each with a value that its first byte gives: demote, storage buffers aligned to a byte, reads without a format,
/// 8-bit dot products, and scalar block layout.
const OPTIONS: [[u32; 2]; 5] = [[1, 1], [9, 1], [10, 1], [17, 1], [20, 1]];

fn place(d3d: &D3dBinding, shift: u32) -> VulkanBinding {
    let use_heap = d3d.space == u32::MAX;
    let (set, binding) =
        if use_heap { (0, 1000 + u32::from(d3d.kind == SAMPLER)) } else { (d3d.space, d3d.register + shift) };
    let descriptor_type = if matches!(d3d.kind, RAW_BUFFER | STRUCTURED_BUFFER) { STORAGE_BUFFER } else { 0 };
    VulkanBinding { set, binding, use_heap, descriptor_type, ..Default::default() }
}

unsafe extern "C" fn remap<const SHIFT: u32>(_: Handle, d3d: &D3dBinding, output: *mut VulkanBinding) -> bool {
    unsafe { output.write(place(d3d, SHIFT)) };
    true
}

unsafe extern "C" fn remap_uav(_: Handle, d3d: &D3dBinding, output: *mut VulkanBinding) -> bool {
    let counter = VulkanBinding { descriptor_type: TEXEL_BUFFER, ..place(d3d, 512) };
    unsafe { output.cast::<[VulkanBinding; 2]>().write([place(d3d, 384), counter]) };
    true
}

extern "C" fn ignore_log(_: Handle, _: u32, _: *const c_char) {}

pub struct DxilSpirv {
    parse: unsafe extern "C" fn(*const u8, usize, &mut Handle) -> i32,
    free_blob: unsafe extern "C" fn(Handle),
    create_converter: unsafe extern "C" fn(Handle, &mut Handle) -> i32,
    free_converter: unsafe extern "C" fn(Handle),
    remappers: [(unsafe extern "C" fn(Handle, Remapper, Handle), Remapper); 4],
    add_option: unsafe extern "C" fn(Handle, &[u32; 2]) -> i32,
    run: unsafe extern "C" fn(Handle) -> i32,
    get_spirv: unsafe extern "C" fn(Handle, &mut Code) -> i32,
    begin_allocator: unsafe extern "C" fn(),
    end_allocator: unsafe extern "C" fn(),
    _library: Library,
}

impl DxilSpirv {
    pub fn load(path: &Path) -> Self {
        unsafe fn get<T: Copy>(library: &Library, name: &str) -> T {
            *unsafe { library.get(format!("dxil_spv_{name}")) }.unwrap()
        }
        unsafe {
            let library = Library::new(path).unwrap_or_else(|error| panic!("{}: {error:?}", path.display()));
            let set_log: unsafe extern "C" fn(extern "C" fn(Handle, u32, *const c_char), Handle) =
                get(&library, "set_thread_log_callback");
            set_log(ignore_log, ptr::null_mut());
            let remappers: [(_, Remapper); 4] =
                [("srv", remap::<0>), ("sampler", remap::<128>), ("cbv", remap::<256>), ("uav", remap_uav)];
            Self {
                parse: get(&library, "parse_dxil_blob"),
                free_blob: get(&library, "parsed_blob_free"),
                create_converter: get(&library, "create_converter"),
                free_converter: get(&library, "converter_free"),
                remappers: remappers
                    .map(|(class, remap)| (get(&library, &format!("converter_set_{class}_remapper")), remap)),
                add_option: get(&library, "converter_add_option"),
                run: get(&library, "converter_run"),
                get_spirv: get(&library, "converter_get_compiled_spirv"),
                begin_allocator: get(&library, "begin_thread_allocator_context"),
                end_allocator: get(&library, "end_thread_allocator_context"),
                _library: library,
            }
        }
    }
}

impl Translator for DxilSpirv {
    fn name(&self) -> &'static str {
        "dxil-spirv"
    }

    fn translate(&self, _: &str, bytecode: &[u8], receive: &mut dyn FnMut(&[u8])) {
        let (mut blob, mut converter, mut output) = (ptr::null_mut(), ptr::null_mut(), Code(ptr::null(), 0));
        unsafe {
            (self.begin_allocator)();
            if (self.parse)(bytecode.as_ptr(), bytecode.len(), &mut blob) == 0 {
                if (self.create_converter)(blob, &mut converter) == 0 {
                    self.remappers.iter().for_each(|&(set, remap)| set(converter, remap, ptr::null_mut()));
                    OPTIONS.iter().for_each(|option| _ = (self.add_option)(converter, option));
                    if (self.run)(converter) == 0 && (self.get_spirv)(converter, &mut output) == 0 {
                        receive(slice::from_raw_parts(output.0, output.1));
                    }
                    (self.free_converter)(converter);
                }
                (self.free_blob)(blob);
            }
            (self.end_allocator)();
        }
    }
}
