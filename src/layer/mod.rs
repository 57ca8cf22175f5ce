//! The Vulkan layer. `docs/settings.md` and `docs/layer.md` say what applications see of it.
//!
//! A module is translated at once, with the settings' options, and keeps its bytecode. Pipeline creation translates it
//! again only where the pipeline contradicts that first result (see `repairs`).
//!
//! Unless it says otherwise, an `unsafe fn` here relies on one thing: that the handles and pointers it is given are
//! valid as the Vulkan specification demands of the application and of the loader.

#![allow(unsafe_op_in_unsafe_fn)]

mod binaries;
mod chain;
mod counts;
mod device;
mod dispatch;
mod dump;
mod features;
mod graphics;
mod instance;
mod layouts;
mod log;
mod manifest;
mod modules;
mod names;
mod objects;
mod pipelines;
mod registry;
mod render_passes;
mod repairs;
mod replace;
mod settings;
mod shaders;
mod sizes;
mod stages;
#[cfg(feature = "cli")]
pub mod survey;
mod sys;
mod tracking;

use std::ffi::CStr;

pub use dispatch::negotiate;
pub use manifest::manifest;
pub use settings::Settings;
pub use sys::Negotiation;

/// The layer's name.
pub const NAME: &str = "VK_LAYER_DXLATE_translate";

/// The device extension by which an application can tell that the layer is on.
pub const EXTENSION: &CStr = c"VK_DXLATE_d3d_bytecode";
