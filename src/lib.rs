//! Translates Direct3D shader bytecode (D3D9, DXBC and DXIL) to SPIR-V, and compiles HLSL.
//!
//! [`translate`] does the main job. [`reflect()`] and [`disassemble()`] show what is in a shader, [`compile_hlsl`] makes
//! bytecode from source, and an [`envelope`] takes options to the Vulkan layer, which is this crate's shared library.
//!
//! ```
//! # fn main() -> Result<(), dxlate::Error> {
//! # let bytecode = &include_bytes!("../tests/integration/reflect/lights.dxbc")[..];
//! let mut options = dxlate::Options::default();
//! options.target.vulkan = dxlate::VulkanVersion::V1_2;
//!
//! let shader = dxlate::translate(bytecode, &options)?;
//! assert_eq!(shader.spirv[1], 0x0001_0500); // SPIR-V 1.5
//! for binding in &shader.interface.bindings {
//!     println!("{}: a {} at set {}, binding {}", binding.register, binding.descriptor_type, binding.set, binding.binding);
//! }
//! # Ok(())
//! # }
//! ```

#![deny(unsafe_code)]

mod back;
mod compile;
mod disassemble;
pub mod envelope;
mod error;
mod format;
mod front;
mod interface;
mod ir;
pub mod options;
mod passes;
mod pipeline;
pub mod reflect;
pub mod root_signature;
mod shader;
mod target;

#[cfg(feature = "cache")]
#[doc(hidden)]
pub mod cache;
#[cfg(feature = "capi")]
#[allow(unsafe_code)]
mod capi;
#[cfg(feature = "layer")]
#[allow(unsafe_code)]
#[doc(hidden)]
pub mod layer;
#[cfg(feature = "layer")]
#[doc(hidden)]
pub mod xdg;

#[cfg(all(feature = "capi", target_os = "linux"))]
#[doc(hidden)]
pub use capi::vkd3d::VKD3D_STAND_IN;
pub use compile::{Compilation, HlslOptions, compile_hlsl, preprocess_hlsl};
pub use disassemble::disassemble;
pub use error::{Error, ErrorKind};
pub use interface::{Binding, ComponentType, DescriptorType, EntryPoint, Interface, Varying, WaveSize};
pub use options::Options;
use pipeline::Compiler;
pub use reflect::{Reflection, reflect};
pub use shader::{Register, RegisterClass, ShaderModel, Stage};
pub use target::{Feature, Features, Target, VulkanVersion};

#[cfg(doctest)]
#[doc = include_str!("../docs/integration.md")]
struct IntegrationGuide;

/// A translated shader.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Translation {
    /// The module, ready for `vkCreateShaderModule`.
    pub spirv: Vec<u32>,
    /// What the module expects of the pipeline.
    pub interface: Interface,
}

/// Whether `payload` starts like something that [`translate`] takes. SPIR-V does not.
pub fn is_bytecode(payload: &[u8]) -> bool {
    format::Tag::of(payload).is_some()
}

/// Translates D3D9, DXBC or DXIL bytecode, bare or in an [`envelope`], to SPIR-V.
pub fn translate(payload: &[u8], options: &Options) -> Result<Translation, Error> {
    let (bytecode, options) = envelope::open(payload, options)?;
    Compiler::with(bytecode.len(), |compiler| {
        compiler.read(bytecode, &options)?;
        compiler.spirv(&options)
    })
}

/// The IR that [`translate`] makes of `payload`, for people to read. It is not a stable format.
#[doc(hidden)]
pub fn ir_text(payload: &[u8], options: &Options) -> Result<String, Error> {
    let (bytecode, options) = envelope::open(payload, options)?;
    Compiler::with(bytecode.len(), |compiler| {
        compiler.read(bytecode, &options)?;
        compiler.text()
    })
}

/// Links a D3D9 vertex shader and pixel shader, bare or in envelopes, by semantic.
///
/// Gives `None` if the two link as they are when translated apart. Otherwise translate both with the result in
/// [`D3d9Options::varyings`](options::D3d9Options::varyings).
pub fn link_d3d9(vertex: &[u8], pixel: &[u8]) -> Result<Option<Vec<Option<options::Semantic>>>, Error> {
    let program = |payload| format::sm1::Program::parse(envelope::split(payload)?.0);
    format::sm1::linkage::link(&program(vertex)?, &program(pixel)?)
}

/// Assembles a D3D9 or SM4/5 listing in FXC's notation, for tests.
#[doc(hidden)]
pub fn assemble(listing: &str) -> Result<Vec<u8>, Error> {
    let profile = listing.lines().map(str::trim).find(|line| line.starts_with(char::is_alphabetic));
    match profile.map(str::as_bytes) {
        Some([_, b's', b'_', b'4' | b'5', ..]) => format::sm4::assemble(listing),
        _ => format::sm1::assemble(listing),
    }
}
