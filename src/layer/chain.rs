//! Reading the application's arrays and `pNext` chains, and changing copies of them.
//!
//! The originals may lie in read-only memory, so nothing here writes to them.

use std::any::Any;
use std::ffi::{CStr, c_char, c_void};
use std::{iter, ptr, slice};

use ash::vk;

use super::sizes::size_of_structure;

/// Owns what rewritten structures point to, for as long as the driver may read them.
#[derive(Default)]
pub(super) struct Scratch(Vec<*mut dyn Any>);

// SAFETY: it holds plain Vulkan structures, which the layer does not touch once they have gone down the chain.
unsafe impl Send for Scratch {}

impl Scratch {
    pub fn keep<T: 'static>(&mut self, value: T) -> *mut T {
        let kept = Box::into_raw(Box::new(value));
        self.0.push(kept);
        kept
    }

    pub fn keep_all<T: 'static>(&mut self, values: Vec<T>) -> *mut T {
        // SAFETY: `keep` has just made the pointer.
        unsafe { (*self.keep(values)).as_mut_ptr() }
    }

    /// Room for a structure of `size` bytes, zeroed and aligned.
    fn zeroed(&mut self, size: usize) -> *mut vk::BaseInStructure<'static> {
        self.keep_all(vec![0_u64; size.div_ceil(8)]).cast()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        for &kept in &self.0 {
            // SAFETY: each came from `Box::into_raw`.
            drop(unsafe { Box::from_raw(kept) });
        }
    }
}

/// A Vulkan array, whose pointer means nothing when it is empty.
pub(super) unsafe fn array<'a, T>(first: *const T, count: u32) -> &'a [T] {
    if count == 0 || first.is_null() { &[] } else { slice::from_raw_parts(first, count as usize) }
}

/// Nulls the handles that a call is to give, so that none is left unwritten however it ends.
pub(super) unsafe fn clear_handles<T>(first: *mut T, count: u32) {
    if !first.is_null() {
        first.write_bytes(0, count as usize);
    }
}

/// An array of strings, such as `ppEnabledExtensionNames`.
pub(super) unsafe fn strings<'a>(first: *const *const c_char, count: u32) -> impl Iterator<Item = &'a CStr> {
    array::<'a>(first, count).iter().filter(|string| !string.is_null()).map(|&string| CStr::from_ptr(string))
}

type Node = *const vk::BaseInStructure<'static>;

unsafe fn nodes(chain: *const c_void) -> impl Iterator<Item = Node> {
    let present = |node: Node| (!node.is_null()).then_some(node);
    iter::successors(present(chain.cast()), move |&node| present((*node).p_next))
}

pub(super) unsafe fn find_all(chain: *const c_void, s_type: vk::StructureType) -> impl Iterator<Item = *const u8> {
    nodes(chain).filter(move |&node| (*node).s_type == s_type).map(<*const _>::cast)
}

pub(super) unsafe fn find<'a, T: vk::TaggedStructure>(chain: *const c_void) -> Option<&'a T> {
    find_all(chain, T::STRUCTURE_TYPE).next().map(|node| &*node.cast())
}

/// Puts `node`, which must be a Vulkan structure, at the head of `chain`.
pub(super) unsafe fn prepend<T: 'static>(chain: &mut *const c_void, node: T, scratch: &mut Scratch) {
    link(chain, scratch.keep(node).cast());
}

unsafe fn link(chain: &mut *const c_void, node: *mut vk::BaseInStructure) {
    (*node).p_next = chain.cast();
    *chain = node.cast();
}

/// A structure stands in the way that is too new for its size to be known.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the pNext chain holds a structure of type {}, which this version of dxlate cannot copy", .0.as_raw())]
pub(super) struct UnknownStructure(vk::StructureType);

/// Gives a structure of type `s_type` in `chain` that may be written to.
///
/// If the chain has one, it is copied up to that node and shares the rest. If not, it gains a zeroed one.
pub(super) unsafe fn writable(
    chain: &mut *const c_void,
    s_type: vk::StructureType,
    scratch: &mut Scratch,
) -> Result<*mut u8, UnknownStructure> {
    let size = |s_type| size_of_structure(s_type).ok_or(UnknownStructure(s_type));
    let Some(depth) = nodes(*chain).position(|node| (*node).s_type == s_type) else {
        let node = scratch.zeroed(size(s_type)?);
        (*node).s_type = s_type;
        link(chain, node);
        return Ok(node.cast());
    };
    let mut copies = Vec::with_capacity(depth + 1);
    for node in nodes(*chain).take(depth + 1) {
        let size = size((*node).s_type)?;
        let copy = scratch.zeroed(size);
        ptr::copy_nonoverlapping(node.cast::<u8>(), copy.cast(), size);
        copies.push(copy);
    }
    *chain = (*copies[depth]).p_next.cast();
    copies.iter().rev().for_each(|&copy| link(chain, copy));
    Ok(copies[depth].cast())
}
