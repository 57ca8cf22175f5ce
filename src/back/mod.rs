//! Back ends: each turns the IR into one output format.

pub(crate) mod sm1;
pub(crate) mod sm4;
pub(crate) mod spirv;
