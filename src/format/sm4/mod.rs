//! SM4 and SM5 token streams.
