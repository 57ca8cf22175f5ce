//! Passes over finished IR. The builder has already folded, shared and lowered deep exits, so little is left.

pub(crate) mod liveness;
