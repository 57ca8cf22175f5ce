//! Instructions that compute registers from registers.

use super::Translator;
use super::operand::{first, is_modified, written};
use crate::error::{Result, bail, ensure};
use crate::format::sm4::{Opcode, Operand, fields};
use crate::ir::Scalar::{Bool, F32, F64, I32};
use crate::ir::{Flags, Form, Op, Packing, Scalar, Value};

macro_rules! plain_ops {
    ($($($opcode:ident)|+ => $op:ident,)*) => {{
        let mut table = [None; 256];
        $($(table[Opcode::$opcode as usize] = Some(Op::$op);)+)*
        table
    }};
}

/// By opcode, the op for an instruction that is one op on each component, with its sources in the same order.
static PLAIN_OPS: [Option<Op>; 256] = plain_ops! {
    Add | DAdd => FAdd,
    Mul | DMul => FMul,
    Div | DDiv => FDiv,
    DFma => Fma,
    Min | DMin => FMin,
    Max | DMax => FMax,
    Rcp | DRcp => Rcp,
    Sqrt => Sqrt,
    Rsq => Rsq,
    Exp => Exp2,
    Log => Log2,
    Frc => Frac,
    RoundNe => RoundEven,
    RoundNi => Floor,
    RoundPi => Ceil,
    RoundZ => Trunc,
    Eq | DEq => FEq,
    Ne | DNe => FNe,
    Lt | DLt => FLt,
    Ge | DGe => FGe,
    DerivRtx => Ddx,
    DerivRty => Ddy,
    DerivRtxCoarse => DdxCoarse,
    DerivRtyCoarse => DdyCoarse,
    DerivRtxFine => DdxFine,
    DerivRtyFine => DdyFine,
    IAdd => IAdd,
    INeg => INeg,
    IMin => SMin,
    IMax => SMax,
    UMin => UMin,
    UMax => UMax,
    And => And,
    Or => Or,
    Xor => Xor,
    Not => Not,
    IShl => Shl,
    IShr => SShr,
    UShr => UShr,
    IEq => IEq,
    INe => INe,
    ILt => SLt,
    IGe => SGe,
    ULt => ULt,
    UGe => UGe,
    CountBits => BitCount,
    BfRev => BitReverse,
    FirstBitLo => FirstBitLow,
    FirstBitHi => UFirstBitHigh,
    FirstBitShi => SFirstBitHigh,
    Msad => Msad,
    FtoI | DtoI => FToS,
    FtoU | DtoU => FToU,
    ItoF | ItoD => SToF,
    UtoF | UtoD => UToF,
    FtoD | DtoF => FConvert,
    F32toF16 => F32ToF16,
    F16toF32 => F16ToF32,
};

/// Whether `opcode` is of the arithmetic that makes up most of a shader, and so is worth a short way.
#[inline]
pub(super) fn is_arithmetic(opcode: Opcode) -> bool {
    use Opcode::*;
    PLAIN_OPS[opcode as usize].is_some() || matches!(opcode, Mad | Mov | MovC | Dp2 | Dp3 | Dp4)
}

/// The type for a letter of the opcode table.
#[inline]
fn scalar(letter: u8) -> Scalar {
    match letter {
        b'f' => F32,
        b'd' => F64,
        _ => I32,
    }
}

impl Translator<'_> {
    pub(super) fn arithmetic(&mut self, operands: &[Operand]) -> Result<()> {
        let opcode = self.instruction.opcode;
        let info = opcode.info();
        let (destination, sources) = match operands.split_at(info.destinations) {
            ([destination], sources) => (destination, sources),
            ([a, b], sources) => return self.two_results([a, b], sources),
            _ => bail!(Unsupported, "the instruction {opcode}"),
        };
        let mask = written(destination);
        if mask == 0 {
            return Ok(());
        }
        // Half of all instructions are these.
        if let (Some(op), [a, b], &[_, letter, _]) = (PLAIN_OPS[opcode as usize], sources, info.operands)
            && letter != b'd'
        {
            let from = if letter == b'f' { F32 } else { I32 };
            let terms = [self.read(a, mask, from)?, self.read(b, mask, from)?];
            let value = self.b.op(op, terms);
            return self.write(destination, value);
        }
        let value = match (opcode, sources) {
            (Opcode::Mad, [a, b, c]) => {
                let terms = [self.read(a, mask, F32)?, self.read(b, mask, F32)?, self.read(c, mask, F32)?];
                // A precise `mad` is one operation, where the IR's precise `FMad` is two.
                self.b.op(if self.b.flags.contains(Flags::PRECISE) { Op::Fma } else { Op::FMad }, terms)
            }
            (Opcode::Mov, [source]) if is_modified(source) => self.read(source, mask, F32)?,
            (Opcode::Mov, [source]) => {
                let lanes = self.lanes(source, mask)?;
                return self.write_lanes(destination, &lanes);
            }
            (Opcode::MovC, [condition, a, b]) => self.conditional_move(condition, [a, b], mask)?,
            (Opcode::DMovC, [condition, a, b]) => {
                let condition = self.read(condition, mask & 1 | mask >> 1 & 2, Bool)?;
                let (a, b) = (self.read_doubles(a, mask)?, self.read_doubles(b, mask)?);
                self.b.select(condition, a, b)
            }
            (Opcode::DMov, [source]) => self.read_doubles(source, mask)?,
            (Opcode::CheckAccessFullyMapped, [status]) => self.read(status, mask, Bool)?,
            (Opcode::Dp2 | Opcode::Dp3 | Opcode::Dp4, [a, b]) => {
                let terms = first(2 + opcode as usize - Opcode::Dp2 as usize);
                let factors = [self.read(a, terms, F32)?, self.read(b, terms, F32)?];
                self.b.op(Op::Dot, factors)
            }
            _ => self.component_wise(sources, mask, scalar(info.operands[0]), scalar(info.operands[1]))?,
        };
        self.write(destination, value)
    }

    fn component_wise(&mut self, sources: &[Operand], mask: u8, to: Scalar, from: Scalar) -> Result<Value> {
        let opcode = self.instruction.opcode;
        // Between sizes, the first result comes from the first of the source, wherever in the mask it lies.
        let count = Packing::of(mask).len();
        let mask = match (from == F64, to == F64) {
            (true, false) if count <= 2 => first(2 * count),
            (false, true) if count >= 2 => first(count / 2),
            (from, to) => {
                ensure!(from == to, Invalid, "{opcode} has a write mask that does not suit doubles");
                mask
            }
        };
        let mut values = [Value::NONE; 4];
        for (value, source) in values.iter_mut().zip(sources) {
            *value = if from == F64 { self.read_doubles(source, mask)? } else { self.read(source, mask, from)? };
        }
        let [x, y, z, w] = values;
        let b = &mut *self.b;
        Ok(match (PLAIN_OPS[opcode as usize], sources.len()) {
            (Some(op), 1) if matches!(op.form(), Form::Convert(..)) => b.convert(op, x, to),
            (Some(op), 1) => b.op(op, [x]),
            (Some(op), 2) => b.op(op, [x, y]),
            (Some(op), _) => b.op(op, [x, y, z]),
            (None, _) => match opcode {
                Opcode::IMad | Opcode::UMad => {
                    let product = b.op(Op::IMul, [x, y]);
                    b.op(Op::IAdd, [product, z])
                }
                Opcode::UBfe => b.op(Op::UBitExtract, [z, y, x]),
                Opcode::IBfe => b.op(Op::SBitExtract, [z, y, x]),
                Opcode::Bfi => b.op(Op::BitInsert, [w, z, y, x]),
                _ => bail!(Unsupported, "the instruction {opcode}"),
            },
        })
    }

    /// Chooses in the type that the sources already have.
    fn conditional_move(&mut self, condition: &Operand, [a, b]: [&Operand; 2], mask: u8) -> Result<Value> {
        let condition = self.read(condition, mask, Bool)?;
        if is_modified(a) || is_modified(b) || self.instruction.has(fields::SATURATE) {
            let (a, b) = (self.read(a, mask, F32)?, self.read(b, mask, F32)?);
            return Ok(self.b.select(condition, a, b));
        }
        let (a, b) = (self.lanes(a, mask)?, self.lanes(b, mask)?);
        let both: [_; 8] = std::array::from_fn(|i| [&a, &b][i & 1].get(i / 2).copied().unwrap_or_default());
        let scalar = self.b.common_scalar(&both[..2 * a.len()]).unwrap_or(I32);
        let (a, b) = (self.b.gather(&a, scalar), self.b.gather(&b, scalar));
        Ok(self.b.select(condition, a, b))
    }

    fn two_results(&mut self, destinations: [&Operand; 2], sources: &[Operand]) -> Result<()> {
        // Either destination may be a source too, so both results come before either write.
        let results = [self.result(0, destinations[0], sources)?, self.result(1, destinations[1], sources)?];
        let mut wanted = destinations.into_iter().zip(results).filter(|(_, result)| result.is_some());
        wanted.try_for_each(|(destination, result)| self.write(destination, result))
    }

    /// The result for the first or second destination, if that writes anything.
    fn result(&mut self, which: usize, destination: &Operand, sources: &[Operand]) -> Result<Value> {
        let (opcode, mask) = (self.instruction.opcode, written(destination));
        let operands = match sources {
            _ if mask == 0 => return Ok(Value::NONE),
            [angle] => {
                let angle = self.read(angle, mask, F32)?;
                return Ok(self.b.op([Op::Sin, Op::Cos][which], [angle]));
            }
            [a, b] => [self.read(a, mask, I32)?, self.read(b, mask, I32)?],
            [condition, a, b] => return self.conditional_move(condition, [[b, a], [a, b]][which], mask),
            _ => bail!(Unsupported, "the instruction {opcode}"),
        };
        let ops = match opcode {
            Opcode::IMul => [Op::SMulHi, Op::IMul],
            Opcode::UMul => [Op::UMulHi, Op::IMul],
            Opcode::UDiv => [Op::UDiv, Op::URem],
            Opcode::USubB => [Op::ISub, Op::ULt],
            _ => [Op::IAdd, Op::ULt],
        };
        if ops[which] != Op::ULt {
            return Ok(self.b.op(ops[which], operands));
        }
        // A sum has carried if it is less than a term.
        let compared = if opcode == Opcode::UAddC { [self.b.op(Op::IAdd, operands), operands[0]] } else { operands };
        let overflows = self.b.op(Op::ULt, compared);
        let mask = self.b.reinterpret(overflows, I32);
        Ok(self.b.op_imm(Op::And, mask, 1))
    }
}
