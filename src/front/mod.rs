//! Front ends: each turns one input language into IR, and knows no other.

mod d3d9_state;
pub(crate) mod dxil;
pub(crate) mod hlsl;
pub(crate) mod sm1;
pub(crate) mod sm4;
