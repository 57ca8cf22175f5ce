//! The state that D3D9 keeps outside the bytecode.

/// Options for shader models 1 to 3.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct D3d9Options {}
