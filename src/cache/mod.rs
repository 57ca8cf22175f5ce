//! The disk cache.
