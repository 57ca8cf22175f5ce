//! Any shader that dxlate reads or writes, as text.

use rspirv::binary::Disassemble;

use crate::error::{Error, Result, bail, ensure, error};
use crate::format::container::Container;
use crate::format::{Tag, dxil, sm1, sm4};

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
        None if bytecode.starts_with(&rspirv::spirv::MAGIC_NUMBER.to_le_bytes()) => spirv(bytecode),
        None => bail!(Invalid, "this is not D3D9, DXBC or DXIL bytecode, or SPIR-V"),
    }
}

fn spirv(bytes: &[u8]) -> Result<String> {
    check_lengths(bytes)?;
    // rspirv has assertions that a damaged module can reach.
    let text = std::panic::catch_unwind(|| rspirv::dr::load_bytes(bytes).map(|module| module.disassemble() + "\n"));
    text.map_err(|_| error!(Invalid, "the SPIR-V is malformed"))?.map_err(|fault| error!(Invalid, "SPIR-V: {fault}"))
}

/// rspirv trusts each instruction's length.
fn check_lengths(bytes: &[u8]) -> Result<()> {
    let (words, rest) = bytes.as_chunks::<4>();
    let mut at = 5;
    while let Some(&word) = words.get(at).filter(|&&word| u32::from_le_bytes(word) >> 16 != 0) {
        at += u32::from_le_bytes(word) as usize >> 16;
    }
    ensure!(
        at == words.len() && rest.is_empty(),
        Invalid,
        "the SPIR-V is cut short, or an instruction's length is wrong"
    );
    Ok(())
}
