//! The shapes as SM5.

use crate::Shape;
use crate::program::{Generator, INTEGERS, Op, Source, Statement};

pub fn generate(shape: Shape, instructions: usize) -> Vec<u8> {
    let generator = &mut Generator(fastrand::Rng::with_seed(1));
    let program = match shape {
        Shape::Long => (0..instructions).map(|_| step(generator, false)).collect(),
        Shape::Constants => (0..instructions).map(|_| step(generator, true)).collect(),
        Shape::Branches => branches(generator, instructions),
        Shape::Nested | Shape::Deepening => nested(generator, instructions, shape.height(instructions)),
    };
    dxlate::assemble(&crate::write::assembly(&program)).unwrap()
}

/// One instruction that depends on the last value of its destination, so that none is dead.
fn step(generator: &mut Generator, constant: bool) -> Statement {
    let random = &mut generator.0;
    let register = random.usize(..INTEGERS);
    let other = match constant {
        true => Source::Constant([(); 4].map(|()| random.u32(..))),
        false => Source::Register { index: (register + random.usize(1..INTEGERS)) % INTEGERS, swizzle: [0, 1, 2, 3] },
    };
    let own = Source::Register { index: register, swizzle: [0, 1, 2, 3] };
    let (op, sources) =
        if random.bool() { (Op::Xor, vec![own, other]) } else { (Op::MultiplyAdd, vec![own, other, own]) };
    Statement::Assign { op, register, mask: 1 << random.u8(..4), sources }
}

/// Towers of loops and branches, `height` levels each.
fn nested(generator: &mut Generator, instructions: usize, height: usize) -> Vec<Statement> {
    let mut tower = || {
        (0..height).fold(Vec::new(), |mut inner, level| {
            inner.extend([step(generator, false), step(generator, false)]);
            vec![match level % 2 {
                0 => Statement::If {
                    condition: generator.condition(),
                    then: inner,
                    otherwise: vec![step(generator, false)],
                },
                _ => Statement::Loop { count: generator.low_bits(3), body: inner },
            }]
        })
    };
    (0..instructions * 2 / 15 / height).flat_map(|_| tower()).collect()
}

fn branches(generator: &mut Generator, instructions: usize) -> Vec<Statement> {
    Vec::from_iter((0..instructions / 6).map(|_| {
        let [then, otherwise] = [(); 2].map(|()| vec![step(generator, false)]);
        Statement::If { condition: generator.condition(), then, otherwise }
    }))
}
