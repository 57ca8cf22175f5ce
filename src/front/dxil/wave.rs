//! Wave and quad operations.
//!
//! Direct3D leaves a pixel shader's helper lanes out of wave operations, where the IR takes them in, so they are given
//! a neutral value.

use super::Translator;
use super::operation::Call;
use super::values::Item;
use crate::error::{Result, bail, ensure};
use crate::format::bitcode::ValueId;
use crate::format::dxil::opcode::Opcode;
use crate::ir::{Builtin, Op, Reduction, Scalar, Type, Value};

const BALLOT: Type = Scalar::I32.x(4);

impl Translator<'_> {
    pub(super) fn wave(&mut self, call: &Call) -> Result<Item> {
        use Opcode::*;
        let value = match call.opcode {
            WaveIsFirstLane => match self.first_live_lane() {
                Some(first) => {
                    let lane = self.b.system_value(Builtin::LaneIndex);
                    self.b.op(Op::IEq, [lane, first])
                }
                None => self.b.emit(Op::WaveIsFirst, Type::BOOL, 0, []),
            },
            WaveAnyTrue | WaveAllTrue => {
                let condition = self.typed(call.arg(0)?, Type::BOOL)?;
                self.vote(condition, call.opcode == WaveAllTrue)
            }
            WaveActiveAllEqual => {
                let value = self.extended(call.arg(0)?, false)?;
                self.all_equal(value)
            }
            WaveActiveBallot | WaveAllBitCount | WavePrefixBitCount => {
                let condition = self.typed(call.arg(0)?, Type::BOOL)?;
                let ballot = self.ballot(condition);
                match call.opcode {
                    WaveActiveBallot => return Ok(Item::members(ballot, Value::NONE)),
                    WaveAllBitCount => self.b.emit(Op::BallotCount, Type::I32, 0, [ballot]),
                    _ => self.b.emit(Op::BallotCountBelow, Type::I32, 0, [ballot]),
                }
            }
            WaveReadLaneFirst => {
                let value = self.value(call.arg(0)?)?;
                self.read_first(value)
            }
            WaveReadLaneAt | QuadReadLaneAt => {
                let (value, lane) = (self.value(call.arg(0)?)?, self.int(call.arg(1)?)?);
                let op = if call.opcode == WaveReadLaneAt { Op::WaveReadAt } else { Op::QuadReadAt };
                self.b.emit(op, self.b.ty(value), 0, [value, lane])
            }
            QuadOp => {
                let (value, direction) = (self.value(call.arg(0)?)?, self.immediate(call.arg(1)?)?);
                ensure!(direction < 3, Invalid, "quad operation {direction} does not exist");
                self.b.emit(Op::QuadSwap, self.b.ty(value), direction, [value])
            }
            QuadVote => {
                let (condition, all) = (self.value(call.arg(0)?)?, self.immediate(call.arg(1)?)? != 0);
                self.b.op(if all { Op::QuadAll } else { Op::QuadAny }, [condition])
            }
            WaveMatch => return self.match_lanes(call.arg(0)?).map(|lanes| Item::members(lanes, Value::NONE)),
            WaveMultiPrefixBitCount => {
                let (condition, group) = (self.typed(call.arg(0)?, Type::BOOL)?, self.group(call)?);
                let ballot = self.ballot(condition);
                let ballot = self.b.op(Op::And, [ballot, group]);
                self.b.emit(Op::BallotCountBelow, Type::I32, 0, [ballot])
            }
            _ => self.reduce(call)?,
        };
        Ok(value.into())
    }

    /// `value`, but the constant `neutral` in a helper lane that must not count.
    fn unless_helper(&mut self, value: Value, neutral: u64) -> Value {
        if !self.excludes_helpers {
            return value;
        }
        let (helper, neutral) =
            (self.b.system_value(Builtin::IsHelperLane), self.b.constant(self.b.ty(value), neutral));
        self.b.select(helper, neutral, value)
    }

    fn vote(&mut self, condition: Value, all: bool) -> Value {
        let condition = self.unless_helper(condition, all.into());
        self.b.op(if all { Op::WaveAll } else { Op::WaveAny }, [condition])
    }

    fn ballot(&mut self, condition: Value) -> Value {
        let condition = self.unless_helper(condition, 0);
        self.b.emit(Op::WaveBallot, BALLOT, 0, [condition])
    }

    /// The lowest lane that is no helper, if helpers are left out. Once only helpers are left they do count: a loop
    /// that runs until each lane has been the first would otherwise never end for them.
    fn first_live_lane(&mut self) -> Option<Value> {
        let helper = self.excludes_helpers.then(|| self.b.system_value(Builtin::IsHelperLane))?;
        let reasons = [self.b.op(Op::Not, [helper]), self.b.op(Op::WaveAll, [helper])];
        let counts = self.b.op(Op::Or, reasons);
        let ballot = self.b.emit(Op::WaveBallot, BALLOT, 0, [counts]);
        Some(self.b.emit(Op::BallotFirst, Type::I32, 0, [ballot]))
    }

    fn read_first(&mut self, value: Value) -> Value {
        match self.first_live_lane() {
            Some(first) => self.b.emit(Op::WaveReadAt, self.b.ty(value), 0, [value, first]),
            None => self.b.op(Op::WaveReadFirst, [value]),
        }
    }

    fn all_equal(&mut self, value: Value) -> Value {
        if !self.excludes_helpers {
            return self.b.op(Op::WaveAllEqual, [value]);
        }
        let first = self.read_first(value);
        let equal = self.b.op(if self.b.ty(value).scalar().is_float() { Op::FEq } else { Op::IEq }, [value, first]);
        self.vote(equal, true)
    }

    /// Whether this lane has the integers that the first active lane has.
    fn equals_first(&mut self, bits: Value) -> Value {
        let first = self.b.op(Op::WaveReadFirst, [bits]);
        let equal = self.b.op(Op::IEq, [bits, first]);
        self.b.op(Op::All, [equal])
    }

    /// Repeats `turn` until it gives true, and gives its other value. Nothing is carried from one turn to the next.
    fn take_turns(&mut self, turn: impl FnOnce(&mut Self) -> (Value, Value)) -> Value {
        let label = self.b.begin_loop([]);
        let (done, result) = turn(self);
        let mut result = Item::from(result);
        self.save(&mut result);
        self.b.exit_if(done, label);
        self.b.end();
        self.take_for_good(result).parts[0]
    }

    /// Vulkan has no partitioned operations, so the groups take turns.
    fn match_lanes(&mut self, value: ValueId) -> Result<Value> {
        let value = self.extended(value, false)?;
        let bits = self.b.reinterpret(value, self.b.ty(value).scalar().integer());
        Ok(self.take_turns(|this| {
            let my_turn = this.equals_first(bits);
            (my_turn, this.ballot(my_turn))
        }))
    }

    /// The lanes of this lane's group in a multi-prefix operation, without those that are not active.
    fn group(&mut self, call: &Call) -> Result<Value> {
        let (mask, yes) = (self.vector(&call.args_from::<4>(1)?, Scalar::I32)?, self.b.bool(true));
        let active = self.ballot(yes);
        Ok(self.b.op(Op::And, [mask, active]))
    }

    fn reduce(&mut self, call: &Call) -> Result<Value> {
        use Reduction::*;
        let (id, to) = (call.arg(0)?, self.scalar(call.ty)?);
        let at = if call.opcode == Opcode::WaveMultiPrefixOp { 5 } else { 1 };
        let unsigned =
            call.opcode == Opcode::WaveActiveBit || !to.is_float() && self.immediate(call.arg(at + 1)?)? != 0;
        let choices: &[Reduction] = match call.opcode {
            Opcode::WaveActiveBit => &[And, Or, Xor],
            Opcode::WaveMultiPrefixOp => &[Sum, And, Or, Xor, Product],
            _ if unsigned => &[Sum, Product, UMin, UMax],
            _ => &[Sum, Product, Min, Max],
        };
        let number = self.immediate(call.arg(at)?)?;
        let Some(&kind) =
            choices.get(number as usize).filter(|kind| !(to.is_float() && matches!(kind, And | Or | Xor)))
        else {
            bail!(Invalid, "{:?} has no operation {number} on the type {to:?}", call.opcode);
        };

        // Lavapipe crashes on the least and greatest of halves. Widening changes neither.
        let widen = to == Scalar::F16 && matches!(kind, Min | Max);
        let value = if widen { self.widened(id, false)? } else { self.extended(id, !unsigned)? };
        let ty = self.b.ty(value);
        ensure!(ty.scalar().is_float() == to.is_float(), Invalid, "{:?} has the wrong type", call.opcode);
        let neutral = neutral(kind, ty.scalar());
        let value = self.unless_helper(value, neutral);
        let result = match call.opcode {
            Opcode::WaveMultiPrefixOp => {
                let (group, neutral) = (self.group(call)?, self.b.constant(ty, neutral));
                self.take_turns(|this| {
                    let my_turn = this.equals_first(group);
                    let value = this.b.select(my_turn, value, neutral);
                    (my_turn, this.b.emit(Op::WavePrefix, ty, kind as u32, [value]))
                })
            }
            Opcode::WavePrefixOp => self.b.emit(Op::WavePrefix, ty, kind as u32, [value]),
            _ => self.b.emit(Op::WaveReduce, ty, kind as u32, [value]),
        };
        Ok(self.resize(result, to, false))
    }
}

/// The bits of the value that leaves a reduction as it is.
fn neutral(kind: Reduction, scalar: Scalar) -> u64 {
    let sign = 1 << (scalar.bits() - 1);
    let (one, largest, smallest) = match scalar {
        Scalar::F16 => (0x3c00, 0x7c00, 0xfc00),
        Scalar::F32 => (1f32.to_bits().into(), f32::INFINITY.to_bits().into(), f32::NEG_INFINITY.to_bits().into()),
        Scalar::F64 => (1f64.to_bits(), f64::INFINITY.to_bits(), f64::NEG_INFINITY.to_bits()),
        _ => (1, sign - 1, sign),
    };
    match kind {
        Reduction::Sum | Reduction::UMax | Reduction::Or | Reduction::Xor => 0,
        Reduction::Product => one,
        Reduction::Min => largest,
        Reduction::Max => smallest,
        Reduction::UMin | Reduction::And => u64::MAX,
    }
}
