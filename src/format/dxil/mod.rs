//! What DXIL adds to LLVM bitcode.
