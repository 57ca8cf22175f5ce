//! What a Direct3D-on-Vulkan stack relies on: options, envelopes, root signatures, reflection and the C interfaces.

#[path = "../common/mod.rs"]
mod common;

mod bindings;
mod c_interface;
mod pipeline;
mod reflect;
mod root_signature;
mod text;
mod workarounds;

use ash::vk;
use common::{Bind, Buffer, Constants, Gpu, Module, bytes, descriptor_type, or_skip};
use dxlate::{Options, envelope};

fn parse(options: &str) -> Options {
    options.parse().unwrap()
}

fn translate(listing: &str, options: &str) -> Result<dxlate::Translation, dxlate::Error> {
    dxlate::translate(&dxlate::assemble(listing).unwrap(), &parse(options))
}

/// The module that the layer makes of `listing` in an envelope with `options`. `None` is a skip.
fn module<'a>(gpu: &'a Gpu, listing: &str, options: &str) -> Option<Module<'a>> {
    or_skip(gpu.module(&bytes(&envelope::wrap(&dxlate::assemble(listing).unwrap(), &parse(options)).unwrap())))
}

/// Runs one group. The layout must suit the translation as it is, since the layer would otherwise repair it.
fn dispatch(gpu: &Gpu, listing: &str, options: &str, binds: &[Bind], push: &[u32]) -> Option<()> {
    for used in translate(listing, options).unwrap().interface.bindings {
        let bind = binds.iter().find(|bind| (bind.set, bind.binding) == (used.set, used.binding));
        assert_eq!(bind.map(|bind| bind.elements[0].0), Some(descriptor_type(used.descriptor_type)), "{used:?}");
    }
    let mut constants = Constants::default();
    constants.push = bytes(push);
    or_skip(gpu.dispatch(&module(gpu, listing, options)?, &gpu.layout(binds), &constants, [1, 1, 1]))
}

/// A buffer of `contents` that serves as any kind of buffer descriptor.
fn buffer<'a>(gpu: &'a Gpu, contents: &[u32]) -> Buffer<'a> {
    gpu.texel_buffer(&bytes(contents), vk::Format::R32_UINT)
}

fn storage(set: u32, binding: u32, buffer: &Buffer) -> Bind {
    Bind::one(set, binding, vk::DescriptorType::STORAGE_BUFFER, buffer.descriptor())
}

fn floats(bytes: &[u8]) -> Vec<f32> {
    common::words(bytes).into_iter().map(f32::from_bits).collect()
}
