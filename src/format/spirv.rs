//! Reads SPIR-V that comes from outside, and so may be damaged.

use std::panic::{UnwindSafe, catch_unwind};

use rspirv::dr::{self, Module};
use rspirv::spirv::Op;

use crate::error::{Result, ensure, error};

/// What `inspect` makes of the module in `bytes`.
pub(crate) fn read<T>(bytes: &[u8], inspect: impl FnOnce(Module) -> T + UnwindSafe) -> Result<T> {
    check_instructions(bytes)?;
    // rspirv has assertions that a damaged module can reach.
    let found = catch_unwind(|| dr::load_bytes(bytes).map(inspect));
    found.map_err(|_| error!(Invalid, "the SPIR-V is malformed"))?.map_err(|fault| error!(Invalid, "SPIR-V: {fault}"))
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
        let error = super::read(words.map(u32::to_le_bytes).as_flattened(), drop).unwrap_err();
        assert_eq!(error.message(), "an OpSpecConstantOp names an instruction that is no operation");
    }
}
