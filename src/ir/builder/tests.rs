use super::{Bounds, Builder};
use crate::ir::{Array, Builtin, Entry, Op, Packing, Port, Scalar, Storage, Type, Value, verify};
use crate::passes::liveness::Liveness;
use crate::{Error, ErrorKind, Stage};

/// The live code of a vertex shader that stores what `body` makes of a `float4` input.
fn build(body: impl FnOnce(&mut Builder, Value) -> Value) -> Result<Vec<Op>, Error> {
    let mut b = Builder::default();
    b.reset(0);
    b.begin_entry(Entry::default());
    let port = b.add_port(Port::input(0, Scalar::F32.x(4)));
    let input = b.load_port(port, Value::NONE);
    let result = body(&mut b, input);
    let output = b.add_port(Port::output(0, b.ty(result)));
    b.store_port(output, Value::NONE, result);
    b.end_entry()?;
    let mut liveness = Liveness::default();
    let live = liveness.analyze(&b.module);
    verify(&b.module, live)?;
    let ops = b.module.insts.iter().zip(live).filter(|(_, live)| **live).map(|(inst, _)| inst.op);
    Ok(ops
        .filter(|op| {
            !matches!(op, Op::Nop | Op::Const | Op::ConstVector | Op::LoadInput | Op::StoreOutput | Op::Return)
        })
        .collect())
}

fn is_negative(b: &mut Builder, input: Value) -> Value {
    let x = b.extract(input, 0);
    b.op_imm(Op::FLt, x, 0)
}

fn fold(op: Op, scalar: Scalar, [x, y]: [u64; 2]) -> Option<u64> {
    let mut b = Builder::default();
    b.reset(0);
    let x = b.constant(scalar.x(1), x);
    let result = b.op_imm(op, x, y);
    b.module.constant(result)
}

#[test]
fn folding_follows_direct3d() {
    assert_eq!(fold(Op::UDiv, Scalar::I32, [7, 0]), Some(0xffff_ffff));
    assert_eq!(fold(Op::URem, Scalar::I16, [7, 0]), Some(0xffff));
    assert_eq!(fold(Op::Shl, Scalar::I32, [1, 33]), Some(2));
    assert_eq!(fold(Op::SShr, Scalar::I16, [0x8000, 15]), Some(0xffff));
    assert_eq!(fold(Op::SRem, Scalar::I32, [-7i32 as u32 as u64, 3]), Some(0xffff_ffff));
    assert_eq!(fold(Op::IAdd, Scalar::I64, [0xffff_ffff, 1]), Some(1 << 32));
    assert_eq!(fold(Op::FMul, Scalar::F32, [1.5f32, 2.0].map(|x| x.to_bits().into())), Some(3.0f32.to_bits().into()));
}

#[test]
fn what_depends_on_the_device_is_not_folded() {
    let bits = |x: f32| u64::from(x.to_bits());
    assert_eq!(fold(Op::FAdd, Scalar::F32, [1, 1]), None, "denormals");
    assert_eq!(fold(Op::FMul, Scalar::F32, [bits(0.0), bits(f32::INFINITY)]), None, "a NaN");
    assert_eq!(fold(Op::SDiv, Scalar::I32, [1, 0]), None);
}

#[test]
fn moves_swizzles_and_casts_that_cancel_leave_nothing() {
    let ops = build(|b, input| {
        let reversed = b.swizzle(input, &[3, 2, 1, 0]);
        let bits = b.reinterpret(reversed, Scalar::I32);
        let register = b.variables(4);
        b.set(register, bits);
        let floats = b.get(register, Scalar::F32.x(4));
        b.swizzle(floats, &[3, 2, 1, 0])
    });
    assert_eq!(ops.unwrap(), []);
}

#[test]
fn a_mask_that_keeps_a_float_becomes_a_select() {
    let ops = build(|b, input| {
        let negative = b.op_imm(Op::FLt, input, 0);
        let terms = [negative, input].map(|value| b.reinterpret(value, Scalar::I32));
        let kept = b.op(Op::And, terms);
        b.reinterpret(kept, Scalar::F32)
    });
    assert_eq!(ops.unwrap(), [Op::FLt, Op::Select]);
}

#[test]
fn a_value_is_shared_only_while_its_region_is_open() {
    build(|b, input| {
        let (condition, outer) = (is_negative(b, input), b.op(Op::Sin, [input]));
        b.begin_if(condition);
        assert_eq!(b.op(Op::Sin, [input]), outer);
        let inner = b.op(Op::Cos, [input]);
        b.end();
        let after = b.op(Op::Cos, [input]);
        assert_ne!(after, inner);
        after
    })
    .unwrap();
}

#[test]
fn the_verifier_finds_a_value_that_left_its_region() {
    let error = build(|b, input| {
        let condition = is_negative(b, input);
        b.begin_if(condition);
        let inner = b.op(Op::Cos, [input]);
        b.end();
        inner
    });
    assert!(error.unwrap_err().message().contains("does not dominate"));
}

#[test]
fn a_deep_exit_sets_a_flag_that_is_tested_after_the_inner_loop() {
    let ops = build(|b, input| {
        let (first, outer) = (is_negative(b, input), b.begin_loop([]));
        let inner = b.begin_loop([]);
        b.exit_if(first, outer);
        b.exit(inner);
        b.end();
        b.end();
        input
    });
    use Op::*;
    assert_eq!(ops.unwrap(), [Extract, FLt, Loop, Loop, If, Break, End, Break, End, Phi, If, Break, End, End]);
}

#[test]
fn constant_branches_and_blocks_without_exits_leave_nothing() {
    let ops = build(|b, input| {
        let (result, never) = (b.variables(4), b.bool(false));
        b.begin_block();
        b.begin_if(never);
        b.ret();
        b.begin_else();
        b.set(result, input);
        b.end();
        b.end();
        b.get(result, Scalar::F32.x(4))
    });
    assert_eq!(ops.unwrap(), []);
}

#[test]
fn an_index_that_cannot_leave_its_array_is_not_checked() {
    let load = |len| {
        build(|b, _| {
            (b.entry().stage, b.entry().thread_group) = (Stage::Compute, [8, 8, 1]);
            let array = b.add_array(Array::new(Storage::Shared, Type::F32, len));
            let index = b.system_value(Builtin::ThreadInGroupFlat);
            b.load_array(array, index, Bounds::Checked)
        })
    };
    assert_eq!(load(64).unwrap(), [Op::LoadArray]);
    assert_eq!(load(63).unwrap(), [Op::ULt, Op::UMin, Op::LoadArray, Op::Select]);
}

#[test]
fn a_condition_bounds_an_integer_only_where_it_holds() {
    build(|b, input| {
        let number = b.scalar(b.lane(input, 0), Scalar::I32);
        let (small, twice) = (b.op_imm(Op::ULt, number, 10), b.op_imm(Op::Shl, number, 1));
        let any = u64::from(u32::MAX);
        let outer = b.begin_block();
        b.begin_if(small);
        assert_eq!(b.upper_bound(twice), 18);
        b.begin_else();
        assert_eq!(b.upper_bound(twice), any);
        b.end();
        assert_eq!(b.upper_bound(twice), any);
        let large = b.op(Op::Not, [small]);
        b.exit_if(large, outer);
        assert_eq!(b.upper_bound(twice), 18);
        b.end();
        assert_eq!(b.upper_bound(twice), any);
        input
    })
    .unwrap();
}

#[test]
fn no_value_exceeds_its_upper_bound() {
    use Op::*;
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        // The same expression of an unknown below 16, and of each such constant, which folds.
        let steps = [(); 5].map(|()| {
            let op = random.choice([And, Or, Xor, IAdd, ISub, IMul, Shl, UShr, UDiv, URem, UMin]).unwrap();
            (op, random.usize(..), random.bool().then(|| random.u32(..) >> random.u32(..32)))
        });
        let evaluate = |b: &mut Builder, start| {
            steps.iter().fold(vec![start], |mut values, &(op, earlier, constant)| {
                let other = constant.map_or(values[earlier % values.len()], |constant| b.u32(constant));
                values.push(b.op(op, [values[values.len() - 1], other]));
                values
            })[steps.len()]
        };
        build(|b, input| {
            let unknown = b.scalar(b.lane(input, 0), Scalar::I32);
            let unknown = b.op_imm(And, unknown, 15);
            let result = evaluate(b, unknown);
            for number in 0..16 {
                let number = b.u32(number);
                let exact = evaluate(b, number);
                assert!(b.module.constant(exact).unwrap() <= b.upper_bound(result), "{steps:?}");
            }
            input
        })
        .unwrap();
    }
}

#[test]
fn no_float_leaves_its_interval() {
    type Step = (Op, usize, fn([f32; 3]) -> f32);
    let ops: [Step; 13] = [
        (Op::Saturate, 1, |[x, ..]| if x.is_nan() { 0.0 } else { x.clamp(0.0, 1.0) }),
        (Op::FNeg, 1, |[x, ..]| -x),
        (Op::FAbs, 1, |[x, ..]| x.abs()),
        (Op::Floor, 1, |[x, ..]| x.floor()),
        (Op::Ceil, 1, |[x, ..]| x.ceil()),
        (Op::RoundEven, 1, |[x, ..]| x.round_ties_even()),
        (Op::FMin, 2, |[x, y, _]| x.min(y)),
        (Op::FMax, 2, |[x, y, _]| x.max(y)),
        (Op::FAdd, 2, |[x, y, _]| x + y),
        (Op::FSub, 2, |[x, y, _]| x - y),
        (Op::FMul, 2, |[x, y, _]| x * y),
        (Op::FMad, 3, |[x, y, z]| x * y + z),
        (Op::Fma, 3, |[x, y, z]| x.mul_add(y, z)),
    ];
    let numbers = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 0.0, 1e-40, 0.1, -0.7, 1.0, 255.0, -3e9, 1e30];
    let (mut random, mut bounded) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..2000 {
        build(|b, input| {
            // Each value, with what it comes to when the input is each of the numbers.
            let mut values = vec![(b.extract(input, 0), numbers)];
            for number in random.choose_multiple(numbers, 2) {
                values.push((b.constant(Type::F32, number.to_bits().into()), numbers.map(|_| number)));
            }
            for _ in 0..8 {
                let (op, count, evaluate) = random.choice(ops).unwrap();
                let operands = [(); 3].map(|()| values[random.usize(..values.len())]);
                let [x, y, z] = operands.map(|operand| operand.0);
                let value = match count {
                    1 => b.op(op, [x]),
                    2 => b.op(op, [x, y]),
                    _ => b.op(op, [x, y, z]),
                };
                let results = std::array::from_fn(|i| evaluate(operands.map(|operand| operand.1[i])));
                let known = b.module.interval(value);
                for result in results.map(f64::from) {
                    let is_inside =
                        if result.is_nan() { known.nan } else { (known.low..=known.high).contains(&result) };
                    assert!(is_inside, "{op:?} of {operands:?} gives {result}, outside {known:?}");
                }
                bounded += u32::from(b.module.constant(value).is_none() && (known.high - known.low).is_finite());
                values.push((value, results));
            }
            input
        })
        .unwrap();
    }
    assert!(bounded > 1000, "only {bounded} values have bounds");
}

#[test]
fn the_first_fault_is_kept() {
    let error = build(|b, input| {
        let mistyped = b.op(Op::IAdd, [input, input]);
        b.end();
        mistyped
    })
    .unwrap_err();
    assert_eq!(
        (error.kind(), error.message()),
        (ErrorKind::Invalid, "IAdd cannot take operands of the types [f32x4, f32x4]")
    );
}

#[test]
fn nesting_has_a_limit() {
    let error = build(|b, input| {
        (0..1001).for_each(|_| _ = b.begin_block());
        input
    });
    assert_eq!(error.unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn packing_and_unpacking_agree_for_every_mask() {
    for mask in 1..16u8 {
        let (packing, chosen): (_, Vec<_>) = (Packing::of(mask), (0..4).filter(|i| mask >> i & 1 != 0).collect());
        let packed = packing.pack([0, 1, 2, 3]);
        assert_eq!(packed[..packing.len()], chosen);
        assert!(packed[packing.len()..].iter().all(|&padding| padding == chosen[0]));
        assert!(chosen.iter().all(|&i| packing.unpack(packed)[i] == i));
    }
}
