//! Shaders of about 100,000 instructions, and small files that ask for much memory.

use dxlate::{Error, ErrorKind, Options};
use rspirv::spirv::Op;

use crate::writer::{ADD, AND, Bits, Function, MUL, constant};

fn translate(bitcode: Vec<u8>) -> Result<Vec<u32>, Error> {
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    thread.spawn(move || Ok(dxlate::translate(&bitcode, &Options::default())?.spirv)).unwrap().join().unwrap()
}

/// How often `op` stands in the translation.
fn count(function: Function, op: Op) -> u64 {
    let spirv = translate(function.finish("main")).unwrap();
    let starts = std::iter::successors(Some(5), |&at| Some(at + (spirv.get(at)? >> 16) as usize));
    starts.filter(|&at| spirv.get(at).is_some_and(|word| word & 0xffff == op as u32)).count() as u64
}

/// `x == 7 ? x * 3 : x`, in two blocks and the start of a third.
fn merge(f: &mut Function, x: u64) -> u64 {
    let head = f.block;
    f.branch_if_equal(x, constant(7), [head + 1, head + 2]);
    let tripled = f.binary(MUL, x, constant(3));
    f.jump(head + 2);
    f.phi(&[(x, head), (tripled, head + 1)])
}

/// `do x += 5; while (x & 3);`, in two blocks.
fn round_up(f: &mut Function, x: u64) -> u64 {
    let before = f.block;
    f.jump(before + 1);
    let current = f.phi(&[(x, before), (f.ahead(1), before + 1)]);
    let next = f.binary(ADD, current, constant(5));
    let low = f.binary(AND, next, constant(3));
    f.branch_if_equal(low, constant(0), [before + 2, before + 1]);
    next
}

#[test]
fn thousands_of_early_returns_between_merges_and_loops() {
    let (links, mut f) = (7000, Function::default());
    let mut x = f.thread_id();
    for link in 0..links {
        x = merge(&mut f, x);
        x = round_up(&mut f, x);
        f.branch_if_equal(x, constant(link), [f.block + 1, f.block + 2]);
        f.jump(6 * links);
    }
    assert_eq!(count(f, Op::IMul), links);
}

#[test]
fn thousands_of_cases_with_a_merge_each() {
    let (cases, mut f) = (10_000, Function::default());
    let (x, end) = (f.thread_id(), 1 + 4 * cases);
    f.switch(x, end, (1..end).step_by(4));
    for _ in 0..cases {
        let merged = merge(&mut f, x);
        f.branch_if_equal(merged, constant(1), [f.block + 1, end]);
        f.jump(end);
    }
    assert_eq!(count(f, Op::IMul), cases);
}

#[test]
fn hundreds_of_cases_that_fall_through() {
    let (cases, mut f) = (500, Function::default());
    let x = f.thread_id();
    f.switch(x, cases + 1, 1..=cases);
    (1..=cases).fold(x, |before, case| {
        let merged = if case == 1 { x } else { f.phi(&[(x, 0), (before, case - 1)]) };
        f.branch_if_equal(merged, constant(case), [case + 1, cases + 1]);
        merged
    });
    assert_eq!(count(f, Op::Switch), 1);
}

#[test]
fn thousands_of_long_ways_out_of_a_loop() {
    let (exits, mut f) = (2000, Function::default());
    let (x, end) = (f.thread_id(), 2 + 2 * exits);
    f.jump(1);
    for exit in 0..exits {
        f.branch_if_equal(x, constant(exit), [f.block + 1, f.block + 2]);
        (0..50).fold(x, |sum, _| f.binary(ADD, sum, x));
        f.jump(end);
    }
    f.jump(1);
    assert_eq!(count(f, Op::IEqual), exits);
}

#[test]
fn loops_nest_as_deep_as_other_control_flow() {
    let nested = |depth: u64| {
        let mut f = Function::default();
        let x = f.thread_id();
        (1..=depth).for_each(|header| f.jump(header));
        (1..=depth).rev().for_each(|header| f.branch_if_equal(x, constant(header), [f.block + 1, header]));
        f
    };
    assert_eq!(count(nested(900), Op::LoopMerge), 900);
    let error = translate(nested(1001).finish("main")).unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::Limit, "control flow is nested more than 1000 deep"));
}

#[test]
fn a_name_has_at_most_4096_bytes() {
    let translate = |length| translate(Function::default().finish(&"x".repeat(length)));
    assert!(translate(4096).is_ok());
    assert_eq!(translate(4097).unwrap_err().message(), "a name is longer than 4096 bytes");
}

#[test]
fn records_that_take_three_bits_meet_a_limit() {
    let bitcode = Bits::module(|bits| {
        bits.block(15, |bits| {
            // An abbreviation of 32 literals, which is a whole tuple of metadata.
            bits.code(2);
            bits.vbr(32, 5);
            for _ in 0..32 {
                bits.fixed(1, 1);
                bits.vbr(3, 8);
            }
            (0..1 << 20).for_each(|_| bits.code(4));
        });
    });
    let error = translate(bitcode).unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::Limit, "the bitcode expands to more than 33554432 words"));
}
