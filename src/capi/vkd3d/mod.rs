//! Stands in for vkd3d-shader, so that libvkd3d runs on dxlate.
//!
//! Each function trusts its pointers as far as vkd3d's documentation promises, which is the safety argument for every
//! `unsafe` block in this folder. Whatever is given out is `malloc`ed.

#[macro_use]
mod abi;
mod compile;
mod container;
mod options;
mod parameters;
mod root_signature;
mod scan;

use std::ffi::{c_char, c_void};

use super::boundary::{allocate, allocate_text, array, free, guard};
use crate::error::Result;
use crate::{ErrorKind, RegisterClass};
use abi::{Code, CompileInfo, Functions, Link, List, Messages};
use {compile::*, container::*, root_signature::*, scan::*};

/// The file `libvkd3d-shader.so.1`. It needs `libdxlate.so` beside it, one folder up or on the library path.
pub const VKD3D_STAND_IN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libvkd3d-shader.so.1"));

macro_rules! fill_table {
    ($($name:ident($($signature:tt)*) $(-> $result:ty)?;)*) => {
        Functions { size: size_of::<Functions>(), $($name),* }
    };
}

#[unsafe(export_name = "dxlate_vkd3d_functions")]
static FUNCTIONS: Functions = with_functions!(fill_table);

const INVALID_ARGUMENT: i32 = -3;
const INVALID_SHADER: i32 = -4;
const NOT_IMPLEMENTED: i32 = -5;

/// By `vkd3d_shader_descriptor_type`.
const CLASSES: [RegisterClass; 4] =
    [RegisterClass::Srv, RegisterClass::Uav, RegisterClass::ConstantBuffer, RegisterClass::Sampler];

/// Runs `work`, and gives its error as a message and a `vkd3d_result`: `invalid` where the input is at fault.
unsafe fn respond(messages: Messages, invalid: i32, work: impl FnOnce() -> Result<()>) -> i32 {
    let error = guard(work).err();
    if let Some(messages) = unsafe { messages.as_mut() } {
        let text = error.as_ref().and_then(|error| allocate_text(format!("{error}\n").as_bytes()).ok());
        *messages = text.unwrap_or_default();
    }
    error.map_or(0, |error| match error.kind() {
        ErrorKind::Unsupported if invalid == INVALID_SHADER => NOT_IMPLEMENTED,
        _ => invalid,
    })
}

impl Code {
    fn new(bytes: &[u8]) -> Result<Self> {
        Ok(Self { bytes: allocate_text(bytes)?.cast(), size: bytes.len() })
    }

    unsafe fn get<'a>(self) -> &'a [u8] {
        unsafe { array(self.bytes, self.size) }
    }
}

impl<T: Copy> List<T> {
    const EMPTY: Self = Self { items: std::ptr::null(), count: 0 };

    fn new(items: &[T]) -> Result<Self> {
        Ok(Self { items: allocate(items)?, count: items.len() as u32 })
    }

    unsafe fn get<'a>(self) -> &'a [T] {
        unsafe { array(self.items, self.count as usize) }
    }

    unsafe fn free(&mut self) {
        unsafe { free(std::mem::replace(self, Self::EMPTY).items.cast()) };
    }
}

/// A structure that may be chained to a [`CompileInfo`].
trait Chained {
    /// Its `vkd3d_shader_structure_type`.
    const KIND: u32;
}

/// Passed over, since only OpenGL needs it.
const TESSELLATOR_STATE: u32 = 3;
/// Passed over: D3D9 shaders are linked by semantic and later ones by register, with no map.
const VARYING_MAP: u32 = 10;

macro_rules! chained {
    ($($kind:literal $type:ident)*) => {
        $(impl Chained for abi::$type { const KIND: u32 = $kind; })*

        const KNOWN_KINDS: &[u32] = &[TESSELLATOR_STATE, VARYING_MAP, $($kind),*];
    };
}

chained!(1 InterfaceInfo 2 ScanDescriptors 4 TargetInfo 5 FeedbackInfo 6 HlslInfo 7 PreprocessInfo 8 OffsetInfo 9 ScanSignatures 12 ParameterInfo);

impl CompileInfo {
    unsafe fn chain(&self) -> impl Iterator<Item = (u32, *const Link)> {
        let present = |link: *const Link| Some(link).filter(|link| !link.is_null());
        let links = std::iter::successors(present(self.link.next), move |&link| present(unsafe { (*link).next }));
        links.map(|link| (unsafe { (*link).kind }, link))
    }

    unsafe fn find_mut<T: Chained>(&self) -> Option<*mut T> {
        unsafe { self.chain() }.find(|&(kind, _)| kind == T::KIND).map(|(_, link)| link.cast_mut().cast())
    }

    unsafe fn find<T: Chained>(&self) -> Option<&T> {
        unsafe { self.find_mut().map(|found| &*found) }
    }

    /// The value of a `vkd3d_shader_compile_option_name`. The last one counts.
    unsafe fn option(&self, name: u32) -> Option<u32> {
        let options = unsafe { array(self.options, self.option_count as usize) };
        options.iter().rfind(|option| option.name == name).map(|option| option.value)
    }
}

unsafe extern "C" fn free_messages(messages: *mut c_char) {
    unsafe { free(messages.cast()) };
}

unsafe extern "C" fn free_shader_code(code: *mut Code) {
    if let Some(code) = unsafe { code.as_ref() } {
        unsafe { free(code.bytes.cast()) };
    }
}

/// The callback is for vkd3d-shader's own tracing. dxlate has none: its refusals go to `messages` and the layer's log.
extern "C" fn set_log_callback(_callback: *const c_void) {}

unsafe extern "C" fn get_version(major: *mut u32, minor: *mut u32) -> *const c_char {
    for (place, number) in [(major, 1), (minor, 17)] {
        if let Some(place) = unsafe { place.as_mut() } {
            *place = number;
        }
    }
    concat!("vkd3d-shader 1.17 (dxlate ", env!("CARGO_PKG_VERSION"), ")\0").as_ptr().cast()
}
