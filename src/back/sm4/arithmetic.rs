//! Ops that compute values from values.

use super::temps::destination;
use super::{Line, Words, Writer};
use crate::error::{Result, bail};
use crate::format::sm4::{File, Opcode, Operand, fields};
use crate::ir::{Flags, Inst, Op, Scalar, Value, components};

const SIGN: u32 = 1 << 31;

/// The instruction that is `op` on 32-bit components, and which of its destinations is the result.
fn single_opcode(op: Op) -> Option<(Opcode, usize)> {
    use Opcode::*;
    let opcode = match op {
        Op::Cos => return Some((SinCos, 1)),
        Op::IMul => return Some((IMul, 1)),
        Op::URem => return Some((UDiv, 1)),
        Op::Sin => SinCos,
        Op::UDiv => UDiv,
        Op::Select => MovC,
        Op::FAdd => Add,
        Op::FMul => Mul,
        Op::FDiv => Div,
        Op::FMad => Mad,
        Op::FMin => Min,
        Op::FMax => Max,
        Op::Rcp => Rcp,
        Op::Sqrt => Sqrt,
        Op::Rsq => Rsq,
        Op::Exp2 => Exp,
        Op::Log2 => Log,
        Op::Frac => Frc,
        Op::RoundEven => RoundNe,
        Op::Floor => RoundNi,
        Op::Ceil => RoundPi,
        Op::Trunc => RoundZ,
        Op::FEq => Eq,
        Op::FNe => Ne,
        Op::FLt => Lt,
        Op::FGe => Ge,
        Op::IAdd => IAdd,
        Op::INeg => INeg,
        Op::UMin => UMin,
        Op::UMax => UMax,
        Op::SMin => IMin,
        Op::SMax => IMax,
        Op::And => And,
        Op::Or => Or,
        Op::Xor => Xor,
        Op::Not => Not,
        Op::Shl => IShl,
        Op::UShr => UShr,
        Op::SShr => IShr,
        Op::BitReverse => BfRev,
        Op::BitCount => CountBits,
        Op::FirstBitLow => FirstBitLo,
        Op::UFirstBitHigh => FirstBitHi,
        Op::SFirstBitHigh => FirstBitShi,
        Op::Msad => Msad,
        Op::IEq => IEq,
        Op::INe => INe,
        Op::ULt => ULt,
        Op::UGe => UGe,
        Op::SLt => ILt,
        Op::SGe => IGe,
        Op::FToU => FtoU,
        Op::FToS => FtoI,
        Op::UToF => UtoF,
        Op::SToF => ItoF,
        Op::F32ToF16 => F32toF16,
        Op::F16ToF32 => F16toF32,
        Op::Ddx => DerivRtx,
        Op::Ddy => DerivRty,
        Op::DdxCoarse => DerivRtxCoarse,
        Op::DdyCoarse => DerivRtyCoarse,
        Op::DdxFine => DerivRtxFine,
        Op::DdyFine => DerivRtyFine,
        _ => return None,
    };
    Some((opcode, 0))
}

/// The instruction that is `op` where an operand or the result is a double.
fn double_opcode(op: Op, to: Scalar) -> Option<Opcode> {
    use Opcode::*;
    Some(match op {
        Op::FAdd | Op::FSub => DAdd,
        Op::FMul => DMul,
        Op::FDiv => DDiv,
        Op::Fma => DFma,
        Op::Rcp => DRcp,
        Op::FMin => DMin,
        Op::FMax => DMax,
        Op::FNeg | Op::FAbs | Op::Saturate => DMov,
        Op::Select => DMovC,
        Op::FEq => DEq,
        Op::FNe => DNe,
        Op::FLt => DLt,
        Op::FGe => DGe,
        Op::FToU => DtoU,
        Op::FToS => DtoI,
        Op::UToF => UtoD,
        Op::SToF => ItoD,
        Op::FConvert if to == Scalar::F64 => FtoD,
        Op::FConvert => DtoF,
        _ => return None,
    })
}

fn negated(words: &[Operand]) -> Words {
    let negate = |word: &Operand| match word.file {
        File::Immediate => Operand::scalar(word.words[0] ^ SIGN),
        _ => Operand { negate: !word.negate, ..*word },
    };
    words.iter().map(negate).collect()
}

fn absolute(words: &[Operand]) -> Words {
    let absolute = |word: &Operand| match word.file {
        File::Immediate => Operand::scalar(word.words[0] & !SIGN),
        _ => Operand { negate: false, absolute: true, ..*word },
    };
    words.iter().map(absolute).collect()
}

impl Writer<'_> {
    /// The words of one component of a value.
    pub(super) fn component_words(&self, value: Value, component: usize) -> Words {
        let size = self.module[value].ty.component().bytes() as usize / 4;
        let words = self.values[value.index()].get(size * component..size * (component + 1));
        words.map_or_else(|| vec![Operand::scalar(0); size], <[_]>::to_vec)
    }

    pub(super) fn arithmetic(&mut self, inst: &Inst) -> Result<Words> {
        let (module, [a, b, ..]) = (self.module, inst.args);
        let all = 0..inst.ty.width();
        let is_double = inst.ty.scalar() == Scalar::F64 || module[a].ty.scalar() == Scalar::F64;
        Ok(match inst.op {
            Op::Const => match inst.ty.scalar() {
                Scalar::Bool => vec![Operand::scalar(inst.imm.wrapping_neg())],
                Scalar::F64 => vec![Operand::scalar(inst.imm), Operand::scalar(module[a].imm)],
                _ => vec![Operand::scalar(inst.imm)],
            },
            Op::Construct | Op::ConstVector => all.flat_map(|i| self.component_words(inst.args[i], 0)).collect(),
            Op::Extract => self.component_words(a, inst.imm as usize),
            Op::Shuffle => {
                let picks = all.map(|i| (inst.imm >> (8 * i)) as usize);
                picks.flat_map(|pick| self.component_words(inst.args[pick >> 2 & 1], pick & 3)).collect()
            }
            Op::Bitcast | Op::Mask => self.words(a),
            Op::Any | Op::All => {
                let (opcode, words) = (if inst.op == Op::Any { Opcode::Or } else { Opcode::And }, self.words(a));
                words[1..].iter().fold(vec![words[0]], |so_far, &word| self.calculate(opcode, &[&so_far, &[word]]))
            }
            Op::Dot if !is_double => {
                let opcode = [Opcode::Dp2, Opcode::Dp3, Opcode::Dp4][module[a].ty.width() - 2];
                let ([a, b], result) = ([a, b].map(|arg| self.vector(&self.words(arg), true)), self.allocate(1, false));
                self.emit_arithmetic(opcode, &[destination(&result), a, b]);
                result
            }
            _ => {
                let (used, args) = (components(self.used()), inst.args.into_iter().filter(|arg| arg.is_some()));
                let mut words = Words::new();
                if is_double {
                    for i in used {
                        let args: Vec<_> = args.clone().map(|arg| self.component_words(arg, i)).collect();
                        words.extend(self.double_op(inst, &args)?);
                    }
                } else {
                    let used = |arg| used.clone().flat_map(|i| self.component_words(arg, i)).collect();
                    words = self.single_op(inst, &args.map(used).collect::<Vec<Words>>())?;
                }
                self.spread(words)
            }
        })
    }

    fn emit_arithmetic(&mut self, opcode: Opcode, operands: &[Operand]) {
        let precise = self.module.insts[self.now].flags.contains(Flags::PRECISE);
        let mask = if precise { operands[0].select.mask() } else { 0 };
        self.push(opcode, fields::PRECISE.with(mask.into()), operands, &[]);
    }

    /// Applies an instruction to each component, and gives what it leaves in its first destination.
    pub(super) fn calculate(&mut self, opcode: Opcode, args: &[&[Operand]]) -> Words {
        self.calculate_nth(opcode, 0, args)
    }

    fn calculate_nth(&mut self, opcode: Opcode, which: usize, args: &[&[Operand]]) -> Words {
        let (info, result) = (opcode.info(), self.allocate(args[0].len(), false));
        let mut operands = vec![Operand::NULL; info.destinations];
        operands[which] = destination(&result);
        for (arg, letter) in args.iter().zip(&info.operands[info.destinations..]) {
            operands.push(self.source(arg, operands[which].select.mask(), matches!(letter, b'f' | b'_')));
        }
        self.emit_arithmetic(opcode, &operands);
        result
    }

    /// Changes the instruction that was written last.
    fn amend(&mut self, change: impl FnOnce(&mut Line)) {
        if let Some(line) = self.lines.last_mut() {
            change(line);
        }
    }

    fn single_op(&mut self, inst: &Inst, args: &[Words]) -> Result<Words> {
        use Opcode::*;
        let args: Vec<&[Operand]> = args.iter().map(Vec::as_slice).collect();
        let constant = |bits: u32| vec![Operand::scalar(bits); args[0].len()];
        let is_sm5 = self.module.model.major >= 5;
        Ok(match (inst.op, &args[..]) {
            (Op::FNeg, [a]) => negated(a),
            (Op::FAbs, [a]) => absolute(a),
            (Op::FSub, [a, b]) => self.calculate(Add, &[a, &negated(b)]),
            (Op::Saturate, [a]) => {
                let can_saturate =
                    self.sole_definition(a).is_some_and(|line| line.instruction.opcode.info().operands[0] == b'f');
                let result = if can_saturate { a.to_vec() } else { self.calculate(Mov, &[a]) };
                self.amend(|line| line.instruction.controls |= fields::SATURATE.with(1));
                result
            }
            (Op::FMad, [a, b, c]) if inst.flags.contains(Flags::PRECISE) => {
                let product = self.calculate(Mul, &[a, b]);
                self.calculate(Add, &[&product, c])
            }
            (Op::FRem, [a, b]) => {
                let quotient = self.calculate(Div, &[a, b]);
                let is_positive = self.calculate(Ge, &[&quotient, &constant(0)]);
                let fraction = self.calculate(Frc, &[&absolute(&quotient)]);
                let signed = self.calculate(MovC, &[&is_positive, &fraction, &negated(&fraction)]);
                self.calculate(Mul, &[&signed, b])
            }
            (Op::Rcp, [a]) if !is_sm5 => self.calculate(Div, &[&constant(1f32.to_bits()), a]),
            (Op::Ddx, [a]) if is_sm5 => self.calculate(DerivRtxCoarse, &[a]),
            (Op::Ddy, [a]) if is_sm5 => self.calculate(DerivRtyCoarse, &[a]),
            (Op::ISub, [a, b]) => self.subtract(a, b),
            (Op::SDiv | Op::SRem, [a, b]) => {
                let [dividend, divisor] = [a, b].map(|signed| {
                    let opposite = self.calculate(INeg, &[signed]);
                    self.calculate(IMax, &[signed, &opposite])
                });
                let magnitude = self.calculate_nth(UDiv, usize::from(inst.op == Op::SRem), &[&dividend, &divisor]);
                let sign = if inst.op == Op::SDiv { self.calculate(Xor, &[a, b]) } else { a.to_vec() };
                let is_negative = self.calculate(And, &[&sign, &constant(SIGN)]);
                let opposite = self.calculate(INeg, &[&magnitude]);
                self.calculate(MovC, &[&is_negative, &opposite, &magnitude])
            }
            (op, _) => match single_opcode(op) {
                Some((opcode, which)) => self.calculate_nth(opcode, which, &args),
                None => bail!(Unsupported, "SM4 and SM5 have no instruction for {op:?}"),
            },
        })
    }

    fn subtract(&mut self, a: &[Operand], b: &[Operand]) -> Words {
        let difference = self.calculate(Opcode::IAdd, &[a, b]);
        self.amend(|line| match &mut line.operands[2] {
            constant if constant.file == File::Immediate => constant.words = constant.words.map(u32::wrapping_neg),
            register => register.negate = true,
        });
        difference
    }

    /// Applies an instruction to one double, or makes one.
    fn calculate_double(&mut self, opcode: Opcode, args: &[Words]) -> Words {
        let letters = opcode.info().operands;
        let result = if letters[0] == b'd' { self.allocate(2, true) } else { self.allocate(1, false) };
        let mut operands = vec![destination(&result)];
        for (arg, &letter) in args.iter().zip(&letters[1..]) {
            operands.push(if letter == b'd' { self.double(arg) } else { self.vector(arg, letter == b'f') });
        }
        self.emit_arithmetic(opcode, &operands);
        result
    }

    fn double_op(&mut self, inst: &Inst, args: &[Words]) -> Result<Words> {
        let Some(opcode) = double_opcode(inst.op, inst.ty.scalar()) else {
            bail!(Unsupported, "SM5 has no instruction for {:?} on doubles", inst.op)
        };
        let result = self.calculate_double(opcode, args);
        self.amend(|line| match inst.op {
            Op::FSub => line.operands[2].negate = true,
            Op::FNeg => line.operands[1].negate = true,
            Op::FAbs => line.operands[1].absolute = true,
            Op::Saturate => line.instruction.controls |= fields::SATURATE.with(1),
            _ => {}
        });
        Ok(result)
    }
}
