//! Writes compute shaders as bare bitcode, for shapes that are too large to keep as files or that DXC never makes.

const CODE_WIDTH: u32 = 3;

// Types and values, by their numbers. The constants, which are the integers from 0, follow the functions.
const I32: u64 = 1;
const MAIN: u64 = 0;
const THREAD_ID: u64 = 1;
const FUNCTIONS: u64 = 2;

pub const ADD: u64 = 0;
pub const MUL: u64 = 2;
pub const AND: u64 = 10;

/// LLVM's bitstream.
#[derive(Default)]
pub struct Bits {
    bytes: Vec<u8>,
    length: usize,
}

impl Bits {
    pub fn fixed(&mut self, value: u64, width: u32) {
        for bit in 0..width {
            self.bytes.resize(self.length / 8 + 1, 0);
            self.bytes[self.length / 8] |= (value >> bit & 1).to_le_bytes()[0] << (self.length % 8);
            self.length += 1;
        }
    }

    pub fn vbr(&mut self, mut value: u64, width: u32) {
        let more = 1 << (width - 1);
        while value >= more {
            self.fixed(value | more, width);
            value >>= width - 1;
        }
        self.fixed(value, width);
    }

    pub fn code(&mut self, code: u64) {
        self.fixed(code, CODE_WIDTH);
    }

    fn align(&mut self) {
        self.fixed(0, (self.length.next_multiple_of(32) - self.length) as u32);
    }

    fn record(&mut self, code: u64, operands: &[u64]) {
        self.code(3);
        [code, operands.len() as u64].iter().chain(operands).for_each(|&number| self.vbr(number, 6));
    }

    fn text(&mut self, code: u64, before: &[u64], text: &str) {
        self.record(code, &Vec::from_iter(before.iter().copied().chain(text.bytes().map(u64::from))));
    }

    pub fn block(&mut self, id: u64, contents: impl FnOnce(&mut Self)) {
        self.code(1);
        self.rest_of_block(id, contents);
    }

    fn rest_of_block(&mut self, id: u64, contents: impl FnOnce(&mut Self)) {
        self.vbr(id, 8);
        self.vbr(CODE_WIDTH.into(), 4);
        self.align();
        self.fixed(0, 32);
        let start = self.bytes.len();
        contents(self);
        self.code(0);
        self.align();
        let words = (self.bytes.len() - start) as u32 / 4;
        self.bytes[start - 4..start].copy_from_slice(&words.to_le_bytes());
    }

    /// A whole file, of one module block.
    pub fn module(contents: impl FnOnce(&mut Self)) -> Vec<u8> {
        let mut bits = Self { bytes: b"BC\xc0\xde".into(), length: 32 };
        bits.fixed(1, 2);
        bits.rest_of_block(8, contents);
        bits.bytes
    }
}

/// The entry point's code. Values and blocks are numbered in the order in which they are written.
pub struct Function {
    constants: u64,
    code: Vec<(u64, Vec<u64>)>,
    results: u64,
    /// The number of the current block.
    pub block: u64,
}

pub fn constant(value: u64) -> u64 {
    FUNCTIONS + value
}

impl Default for Function {
    fn default() -> Self {
        Self::with_constants(1 << 14)
    }
}

impl Function {
    pub fn with_constants(constants: u64) -> Self {
        Self { constants, code: Vec::new(), results: 0, block: 0 }
    }

    fn next_value(&self) -> u64 {
        FUNCTIONS + self.constants + self.results
    }

    fn back(&self, value: u64) -> u64 {
        self.next_value() - value
    }

    fn result(&mut self, code: u64, operands: Vec<u64>) -> u64 {
        self.code.push((code, operands));
        self.results += 1;
        self.next_value() - 1
    }

    fn end_block(&mut self, code: u64, operands: Vec<u64>) {
        self.code.push((code, operands));
        self.block += 1;
    }

    pub fn thread_id(&mut self) -> u64 {
        self.result(34, vec![0, 0, self.back(THREAD_ID), self.back(constant(93)), self.back(constant(0))])
    }

    pub fn binary(&mut self, op: u64, a: u64, b: u64) -> u64 {
        self.result(2, vec![self.back(a), self.back(b), op])
    }

    /// Takes pairs of a value and a block. The value may be yet to come.
    pub fn phi(&mut self, incoming: &[(u64, u64)]) -> u64 {
        let next = self.next_value();
        let pairs =
            incoming.iter().flat_map(|&(value, from)| [next.abs_diff(value) << 1 | u64::from(value > next), from]);
        self.result(16, [I32].into_iter().chain(pairs).collect())
    }

    /// The value that the instruction `distance` after the next will have.
    pub fn ahead(&self, distance: u64) -> u64 {
        self.next_value() + distance
    }

    pub fn jump(&mut self, to: u64) {
        self.end_block(11, vec![to]);
    }

    pub fn branch_if_equal(&mut self, a: u64, b: u64, [yes, no]: [u64; 2]) {
        let equal = self.result(28, vec![self.back(a), self.back(b), 32]);
        self.end_block(11, vec![yes, no, self.back(equal)]);
    }

    /// The cases are numbered from 0.
    pub fn switch(&mut self, selector: u64, default: u64, targets: impl Iterator<Item = u64>) {
        let cases = (0..).zip(targets).flat_map(|(number, target)| [constant(number), target]);
        self.end_block(12, [I32, self.back(selector), default].into_iter().chain(cases).collect());
    }

    /// Returns, and gives the module.
    pub fn finish(mut self, name: &str) -> Vec<u8> {
        self.end_block(10, Vec::new());
        Bits::module(|bits| {
            bits.record(1, &[1]);
            bits.block(17, |bits| {
                bits.record(2, &[]); // void
                bits.record(7, &[32]); // i32
                bits.record(21, &[0, 0]); // void ()
                bits.record(21, &[0, I32, I32, I32]); // i32 (i32, i32)
            });
            bits.record(8, &[2, 0, 0, 0, 0]);
            bits.record(8, &[3, 0, 1, 0, 0]);
            bits.block(11, |bits| (0..self.constants).for_each(|value| bits.record(4, &[value << 1])));
            bits.block(15, |bits| metadata(bits, name));
            bits.block(14, |bits| bits.text(1, &[THREAD_ID], "dx.op.threadId.i32"));
            bits.block(12, |bits| {
                bits.record(1, &[self.block]);
                self.code.iter().for_each(|(code, operands)| bits.record(*code, operands));
            });
        })
    }
}

/// A tuple counts the pieces from 1, and a named list from 0.
fn metadata(bits: &mut Bits, name: &str) {
    bits.text(1, &[], "cs");
    bits.text(1, &[], name);
    for value in [MAIN, constant(0), constant(1), constant(4), constant(6)] {
        bits.record(2, &[I32, value]);
    }
    bits.record(3, &[1, 7, 4]); // cs, 6, 0
    bits.record(3, &[5, 5, 5]); // 1, 1, 1
    bits.record(3, &[6, 9]); // The thread group's tag, and its size.
    bits.record(3, &[3, 2, 0, 0, 10]); // The function, its name and its properties.
    for (list, piece) in [("dx.shaderModel", 7), ("dx.entryPoints", 10)] {
        bits.text(4, &[], list);
        bits.record(10, &[piece]);
    }
}
