//! The shapes as DXIL. They compute one number, which a last branch keeps alive.

use crate::Shape;
use crate::writer::{ADD, Function, MUL, constant};

pub fn generate(shape: Shape, instructions: usize) -> Vec<u8> {
    let count = instructions as u64;
    let mut f = Function::with_constants(if matches!(shape, Shape::Constants) { count } else { 128 });
    let id = f.thread_id();
    let op = |i: u64| [ADD, MUL][i as usize % 2];
    let result = match shape {
        Shape::Long => (0..count).fold(id, |x, i| f.binary(op(i), x, id)),
        Shape::Constants => (2..count).fold(id, |x, i| f.binary(op(i), x, constant(i))),
        Shape::Branches => (0..count / 5).fold(id, |x, _| branch(&mut f, x, 0, |f| f.binary(MUL, x, id))),
        Shape::Nested | Shape::Deepening => {
            let height = shape.height(instructions) as u64;
            (0..count / 5 / height).fold(id, |x, _| tower(&mut f, x, height / 2))
        }
    };
    branch(&mut f, result, 0, |_| id);
    f.finish("main")
}

/// `x == 7 ? body() : x`, where `body` adds so many `blocks`.
fn branch(f: &mut Function, x: u64, blocks: u64, body: impl FnOnce(&mut Function) -> u64) -> u64 {
    let (head, last) = (f.block, f.block + 1 + blocks);
    f.branch_if_equal(x, constant(7), [head + 1, last + 1]);
    let result = body(f);
    f.jump(last + 1);
    f.phi(&[(x, head), (result, last)])
}

/// A loop around a branch around the rest of the tower. Each such pair has four blocks and six values.
fn tower(f: &mut Function, x: u64, pairs: u64) -> u64 {
    let Some(inner) = pairs.checked_sub(1) else { return x };
    let header = f.block + 1;
    f.jump(header);
    let current = f.phi(&[(x, header - 1), (f.ahead(4 + 6 * inner), header + 2 + 4 * inner)]);
    let tripled = f.binary(MUL, current, constant(3));
    let merged = branch(f, tripled, 4 * inner, |f| tower(f, tripled, inner));
    let next = f.binary(ADD, merged, constant(5));
    f.branch_if_equal(next, constant(1), [f.block + 1, header]);
    next
}
