//! Front ends: each turns one input language into IR, and knows no other.

pub(crate) mod dxil;
pub(crate) mod hlsl;
pub(crate) mod sm1;
pub(crate) mod sm4;
