//! Chooses instructions for each op.
//!
//! Negation and swizzles stay in operands. Where users may want a value in different forms, all are made, and
//! [`remove_unused`](super::optimize::remove_unused) keeps those that were taken.

use super::code::{Code, Operand};
use super::flow::Flow;
use super::io::Ports;
use super::math::Truth;
use super::profile::Profile;
use crate::error::{Result, bail, ensure};
use crate::format::sm1::ctab::ConstantTable;
use crate::format::sm1::{Instruction, Opcode, Test};
use crate::ir::{ALREADY_WHOLE, Flags, Inst, Lane, Module, Op, Scalar, Value};

/// Far more than survives into the largest profile's 32768 slots.
const MAX_STEPS: usize = 1 << 18;

pub(super) struct Selector<'a> {
    pub module: &'a Module,
    pub live: &'a [bool],
    pub profile: &'a Profile,
    pub table: &'a ConstantTable,
    pub code: Code,
    /// By IR value. Only a `bool` has more than its number.
    pub values: Vec<Truth>,
    pub flow: Flow,
    pub ports: Ports,
    /// The row and the number of each `b#` and `i#`.
    pub copies: Vec<(u32, Operand)>,
}

/// The code, and the declarations that go before it.
pub(super) fn select(
    module: &Module,
    live: &[bool],
    profile: &Profile,
    table: &ConstantTable,
) -> Result<(Code, Vec<Instruction>)> {
    ensure_size(module.insts.len())?;
    let values = vec![Truth::default(); module.insts.len()];
    let (code, flow, ports, copies) = Default::default();
    let mut selector = Selector { module, live, profile, table, code, values, flow, ports, copies };
    selector.copy_flow_constants()?;
    selector.declare_ports()?;
    for (at, inst) in module.insts.iter().enumerate().filter(|&(at, _)| live[at]) {
        selector.instruction(at, inst)?;
        ensure_size(selector.code.steps.len())?;
    }
    selector.write_outputs();
    Ok((selector.code, selector.ports.declarations))
}

fn ensure_size(size: usize) -> Result<()> {
    ensure!(size <= MAX_STEPS, Limit, "the shader is far too long for shader model 3");
    Ok(())
}

/// The float that stands for a constant.
fn number(bits: u64, scalar: Scalar) -> f32 {
    if scalar.is_float() { f32::from_bits(bits as u32) } else { bits as i32 as f32 }
}

impl Selector<'_> {
    pub fn operand(&self, value: Value) -> Operand {
        self.values[value.index()].number
    }

    fn instruction(&mut self, at: usize, inst: &Inst) -> Result<()> {
        use Op::*;
        let ty = inst.ty;
        ensure!(ty.scalar().bits() == 32, Unsupported, "{} has no type {ty:?}", self.profile.version);
        let [a, b, c, _] = inst.args;
        self.values[at] = match inst.op {
            Nop | List | Phi | Handle | Return => return Ok(()),
            If | Else | Loop | Block | End | Break => return self.control(at, inst),
            Discard => {
                self.discard(a);
                return Ok(());
            }
            StoreOutput => {
                self.store_output(inst);
                return Ok(());
            }
            Const | ConstVector => {
                let bits = self.module.constants(Value(at as u32)).unwrap_or_default();
                Operand::from(std::array::from_fn(|i| number(bits[i.min(ty.width() - 1)], ty.scalar()))).into()
            }
            Extract => self.values[a.index()].swizzle(|_| inst.imm as usize),
            Construct => self.assemble(&inst.args.map(|part| (part, 0))[..ty.width()]),
            Shuffle => {
                let picks = inst.imm.to_le_bytes().map(|pick| (if pick < 4 { a } else { b }, usize::from(pick & 3)));
                self.assemble(&picks[..ty.width()])
            }
            LoadInput => self.load_input(inst).into(),
            LoadConstant => self.load_constant(b)?.into(),
            Sample => self.sample(inst)?.into(),
            Select => self.choose(self.values[a.index()], self.operand(b), self.operand(c)).into(),
            Not if ty.scalar() == Scalar::Bool => self.not(self.values[a.index()]),
            FEq | IEq => self.compare(Test::Eq, self.operand(a), self.operand(b)),
            FNe | INe => self.compare(Test::Ne, self.operand(a), self.operand(b)),
            FLt | SLt | ULt => self.compare(Test::Lt, self.operand(a), self.operand(b)),
            FGe | SGe | UGe => self.compare(Test::Ge, self.operand(a), self.operand(b)),
            Xor if ty.scalar() == Scalar::Bool => self.compare(Test::Ne, self.operand(a), self.operand(b)),
            Any | All => {
                let width = self.module[a].ty.width();
                let count = self.dot(self.operand(a), 1.0.into(), width);
                self.compare(Test::Ge, count, (if inst.op == Any { 1.0 } else { width as f32 }).into())
            }
            _ => self.arithmetic(inst)?.into(),
        };
        Ok(())
    }

    fn arithmetic(&mut self, inst: &Inst) -> Result<Operand> {
        use Op::*;
        let [a, b, c, _] = inst.args.map(|arg| self.operand(arg));
        let (version, is_bool) = (self.profile.version, inst.ty.scalar() == Scalar::Bool);
        Ok(match inst.op {
            FAdd | IAdd => self.sum(inst, b, 1.0),
            FSub | ISub => self.sum(inst, -b, -1.0),
            FMul | IMul => self.mul(a, b),
            FMad => self.mad(a, b, c),
            Dot => self.dot(a, b, self.module[inst.args[0]].ty.width()),
            FNeg | INeg | Mask => -a,
            FAbs => self.abs(a),
            Saturate => self.saturate(a),
            FMin | SMin | UMin => self.apply(Opcode::Min, [a, b]),
            FMax | SMax | UMax => self.apply(Opcode::Max, [a, b]),
            And if is_bool => self.choose(self.values[inst.args[0].index()], b, 0.0.into()),
            Or if is_bool && version.pixel => self.choose(self.values[inst.args[0].index()], 1.0.into(), b),
            Or if is_bool => self.apply(Opcode::Max, [a, b]),
            FDiv => self.divide(a, b),
            SDiv | UDiv => self.quotient(a, b, 0.5),
            FRem | SRem | URem => {
                let quotient = self.quotient(a, b, if inst.op == FRem { 0.0 } else { 0.5 });
                self.mad(quotient, -b, a)
            }
            Rcp => self.each(Opcode::Rcp, a),
            Rsq => self.each(Opcode::Rsq, a),
            Sqrt => self.sqrt(a),
            Exp2 => self.each(Opcode::Exp, a),
            Log2 => self.each(Opcode::Log, a),
            Frac => self.apply(Opcode::Frc, [a]),
            Floor => self.floor(a),
            Ceil => -self.floor(-a),
            RoundEven => {
                let raised = self.add(a, 0.5);
                self.floor(raised)
            }
            SToF | UToF => a,
            FToS if inst.imm == ALREADY_WHOLE => a,
            FToS | Trunc => self.truncate(a),
            FToU => {
                let magnitude = self.abs(a);
                self.floor(magnitude)
            }
            Cos => self.sin_cos(a)[0],
            Sin => self.sin_cos(a)[1],
            Ddx | Ddy => {
                ensure!(self.profile.gradients, Unsupported, "{version} has no derivatives");
                self.apply(if inst.op == Ddx { Opcode::Dsx } else { Opcode::Dsy }, [a])
            }
            op => bail!(Unsupported, "{version} cannot do the operation {op:?}"),
        })
    }

    /// The first operand of `inst` plus `second`, which is `sign` times its second; a `mad` if either is a product.
    fn sum(&mut self, inst: &Inst, second: Operand, sign: f32) -> Operand {
        let first = self.operand(inst.args[0]);
        let factors = |value: Value| {
            let product = &self.module[value];
            let fuses = matches!(product.op, Op::FMul | Op::IMul) && !inst.flags.contains(Flags::PRECISE);
            fuses.then(|| (self.operand(product.args[0]), self.operand(product.args[1])))
        };
        match (factors(inst.args[0]), factors(inst.args[1])) {
            (_, Some((a, b))) => self.mad(if sign < 0.0 { -a } else { a }, b, first),
            (Some((a, b)), None) => self.mad(a, b, second),
            (None, None) => self.add(first, second),
        }
    }

    /// A vector of components of other values.
    fn assemble(&mut self, picks: &[(Value, usize)]) -> Truth {
        let (first, last) = (picks[0].0, picks.len() - 1);
        if picks.iter().all(|pick| pick.0 == first) {
            return self.values[first.index()].swizzle(|i| picks[i.min(last)].1);
        }
        let parts: Vec<_> = picks.iter().map(|&(value, lane)| self.operand(value).splat(lane)).collect();
        self.join(&parts).into()
    }

    /// The number that a lane has when it is read as a `scalar`.
    pub fn lane(&mut self, lane: Lane, scalar: Scalar) -> Operand {
        if let Some(bits) = self.module.lane_constant(lane, scalar) {
            return number(bits, scalar).into();
        }
        let operand = self.operand(lane.value()).splat(lane.component());
        match (self.module[lane.value()].ty.scalar() == Scalar::Bool, scalar == Scalar::Bool) {
            (true, false) => -operand,
            (false, true) => self.compare(Test::Ne, operand, 0.0.into()).number,
            _ => operand,
        }
    }

    /// A temporary that may be written again and again.
    pub fn variable(&mut self, width: usize) -> Operand {
        Operand::new(self.code.temp(true), width)
    }
}
