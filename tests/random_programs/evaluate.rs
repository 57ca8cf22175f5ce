//! What a program should give, worked out without dxlate.

use std::array;

use crate::program::{ARRAY_LENGTH, Condition, FLOAT_LIMIT, FLOATS, INTEGERS, Op, Source, Statement};

#[derive(Default)]
struct Thread {
    registers: [[u32; 4]; INTEGERS + FLOATS],
    array: [[u32; 4]; ARRAY_LENGTH as usize],
}

enum Jump {
    Break,
    Continue,
    Return,
}

/// The registers at the end, with floats as the integers that they hold.
pub fn evaluate(program: &[Statement], input: &[u32]) -> Vec<u32> {
    let mut thread = Thread::default();
    thread.registers.as_flattened_mut()[..input.len()].copy_from_slice(input);
    for index in 0..FLOATS {
        thread.registers[INTEGERS + index] = thread.registers[index].map(|x| scalar(Op::ToFloat, [x, 0, 0]));
    }
    _ = thread.run(program);
    for register in &mut thread.registers[INTEGERS..] {
        *register = register.map(|x| scalar(Op::ToInteger, [x, 0, 0]));
    }
    thread.registers.concat()
}

impl Thread {
    fn bits(&self, condition: Condition) -> usize {
        (self.registers[condition.register][condition.component] & condition.bits) as usize
    }

    fn read(&self, source: Source) -> [u32; 4] {
        match source {
            Source::Register { index, swizzle } => swizzle.map(|component| self.registers[index][component]),
            Source::Constant(values) => values,
        }
    }

    fn run(&mut self, block: &[Statement]) -> Result<(), Jump> {
        block.iter().try_for_each(|statement| self.step(statement))
    }

    fn step(&mut self, statement: &Statement) -> Result<(), Jump> {
        match *statement {
            Statement::Assign { op, register, mask, ref sources } => {
                let values = array::from_fn(|index| sources.get(index).map_or([0; 4], |&source| self.read(source)));
                for component in (0..4).filter(|component| mask >> component & 1 != 0) {
                    self.registers[register][component] = vector(op, values, component);
                }
            }
            Statement::Load { register, index } => self.registers[register] = self.array[self.bits(index)],
            Statement::Store { register, index } => self.array[self.bits(index)] = self.registers[register],
            Statement::If { condition, ref then, ref otherwise } => {
                self.run(if self.bits(condition) != 0 { then } else { otherwise })?;
            }
            Statement::Loop { count, ref body } => {
                for _ in 0..self.bits(count) {
                    match self.run(body) {
                        Ok(()) | Err(Jump::Continue) => {}
                        Err(Jump::Break) => break,
                        returned => return returned,
                    }
                }
            }
            Statement::Switch { selector, ref cases } => {
                match self.run(&cases[self.bits(selector).min(cases.len() - 1)]) {
                    Err(Jump::Break) => {}
                    other => return other,
                }
            }
            Statement::Break(condition) if self.bits(condition) != 0 => return Err(Jump::Break),
            Statement::Continue(condition) if self.bits(condition) != 0 => return Err(Jump::Continue),
            Statement::Return(condition) if self.bits(condition) != 0 => return Err(Jump::Return),
            Statement::Break(_) | Statement::Continue(_) | Statement::Return(_) => {}
        }
        Ok(())
    }
}

fn vector(op: Op, values: [[u32; 4]; 3], component: usize) -> u32 {
    if op == Op::FloatDot {
        let [a, b, _] = values.map(|value| value.map(f32::from_bits));
        return scalar(op, [a[0], b[0], a[1] * b[1]].map(f32::to_bits));
    }
    scalar(op, values.map(|value| value[component]))
}

fn scalar(op: Op, operands: [u32; 3]) -> u32 {
    let ([a, b, c], [x, y, z]) = (operands, operands.map(f32::from_bits));
    let mask = |condition| if condition { !0 } else { 0 };
    let float = |value: f32| value.clamp(-FLOAT_LIMIT, FLOAT_LIMIT).to_bits();
    match op {
        Op::Move => a,
        Op::Add => a.wrapping_add(b),
        Op::Subtract => a.wrapping_sub(b),
        Op::MultiplyAdd => a.wrapping_mul(b).wrapping_add(c),
        Op::Divide => a / (b | 1),
        Op::Remainder => a % (b | 1),
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::ShiftLeft => a.wrapping_shl(b),
        Op::ShiftRight => a.wrapping_shr(b),
        Op::ShiftRightSigned => (a as i32).wrapping_shr(b) as u32,
        Op::MinSigned => (a as i32).min(b as i32) as u32,
        Op::MaxUnsigned => a.max(b),
        Op::LessSigned => mask((a as i32) < b as i32),
        Op::AtLeastUnsigned => mask(a >= b),
        Op::Equal => mask(a == b),
        Op::Select | Op::FloatSelect => [c, b][usize::from(a != 0)],
        Op::CountBits => a.count_ones(),
        Op::ReverseBits => a.reverse_bits(),
        Op::ToFloat => float((a & 511) as f32 - 256.0),
        Op::ToInteger => x as i32 as u32,
        Op::FloatBits => x.abs().to_bits(),
        Op::FloatLess => mask(x < y),
        Op::FloatSubtract => float(x - y),
        Op::FloatMultiplyAdd | Op::FloatDot => float(x * y + z),
        Op::FloatMax => float(x.max(y)),
        Op::FloatHalf => float((x / 2.0).floor()),
    }
}
