//! The `dxlate` command.

fn main() {}
