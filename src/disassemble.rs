//! Any shader that dxlate reads or writes, as text.

use rspirv::binary::Disassemble;

use crate::error::{Error, Result, bail};
use crate::format::container::Container;
use crate::format::{Tag, dxil, sm1, sm4, spirv};

/// Prints D3D9 bytecode and DXBC as FXC does, DXIL as DXC does, and SPIR-V as `spirv-dis` does.
///
/// The text is for people to read, and may change between versions.
pub fn disassemble(payload: &[u8]) -> Result<String, Error> {
    let (bytecode, _) = crate::envelope::split(payload)?;
    match Tag::of(bytecode) {
        Some(Tag::D3d9) => sm1::disassemble(bytecode),
        Some(Tag::Container) if Container::parse(bytecode)?.find(&[b"DXIL", b"ILDB"]).is_none() => {
            sm4::disassemble(bytecode)
        }
        Some(_) => dxil::disassemble(bytecode),
        None if bytecode.starts_with(&rspirv::spirv::MAGIC_NUMBER.to_le_bytes()) => {
            spirv::read(bytecode, |module| module.disassemble() + "\n")
        }
        None => bail!(Invalid, "this is not D3D9, DXBC or DXIL bytecode, or SPIR-V"),
    }
}
