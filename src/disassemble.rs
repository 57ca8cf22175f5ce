//! Any shader that dxlate reads or writes, as text.

use rspirv::binary::Disassemble;
use rspirv::spirv::Op;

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
    check_instructions(bytes)?;
    // rspirv has assertions that a damaged module can reach.
    let text = std::panic::catch_unwind(|| rspirv::dr::load_bytes(bytes).map(|module| module.disassemble() + "\n"));
    text.map_err(|_| error!(Invalid, "the SPIR-V is malformed"))?.map_err(|fault| error!(Invalid, "SPIR-V: {fault}"))
}

/// rspirv trusts each instruction's length, and the opcode inside an `OpSpecConstantOp`.
fn check_instructions(bytes: &[u8]) -> Result<()> {
    let (words, rest) = bytes.as_chunks::<4>();
    let mut at = 5;
    while let Some(&word) = words.get(at).filter(|&&word| u32::from_le_bytes(word) >> 16 != 0) {
        let is_at = |at: usize, op: Op| words.get(at).is_some_and(|word| word[..2] == (op as u16).to_le_bytes());
        let unreadable = [Op::Constant, Op::SpecConstant, Op::SpecConstantOp, Op::Switch];
        let is_wrong = is_at(at, Op::SpecConstantOp) && unreadable.into_iter().any(|op| is_at(at + 3, op));
        ensure!(!is_wrong, Invalid, "an OpSpecConstantOp names an instruction that is no operation");
        at += u32::from_le_bytes(word) as usize >> 16;
    }
    ensure!(
        at == words.len() && rest.is_empty(),
        Invalid,
        "the SPIR-V is cut short, or an instruction's length is wrong"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_constant_operation_on_a_constant_instruction_is_refused() {
        let words = [rspirv::spirv::MAGIC_NUMBER, 0x0001_0300, 0, 9, 0, 5 << 16 | 52, 1, 2, 43, 0];
        let error = super::disassemble(words.map(u32::to_le_bytes).as_flattened()).unwrap_err();
        assert_eq!(error.message(), "an OpSpecConstantOp names an instruction that is no operation");
    }
}
