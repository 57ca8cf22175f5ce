//! The C interfaces.
