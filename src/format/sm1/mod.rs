//! D3D9 token streams.
