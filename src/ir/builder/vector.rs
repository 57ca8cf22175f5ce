//! Lanes and vectors: taking values apart, putting them together, and changing their type.

use super::Builder;
use crate::ir::{Inst, Lane, Op, Packing, Scalar, Type, Value};

/// The picks of a shuffle that changes nothing.
const IN_ORDER: u32 = 0x0302_0100;

impl Builder {
    /// A component of `value`, traced back through shuffles and casts to where it was made.
    #[inline]
    pub fn lane(&self, mut value: Value, mut component: usize) -> Lane {
        loop {
            let inst = &self.module[value];
            component = component.min(inst.ty.width() - 1);
            (value, component) = match inst.op {
                Op::Construct | Op::ConstVector => (inst.args[component], 0),
                Op::Extract => (inst.args[0], inst.imm as usize),
                Op::Shuffle => {
                    let pick = (inst.imm >> (8 * component)) as usize;
                    (inst.args[pick >> 2 & 1], pick & 3)
                }
                Op::Mask => (inst.args[0], component),
                Op::Bitcast if self.ty(inst.args[0]).width() == inst.ty.width() => (inst.args[0], component),
                _ => return Lane::new(value, component),
            };
        }
    }

    /// The components of `value`; its last stands for those that it lacks.
    #[inline(always)]
    pub fn lanes(&self, value: Value) -> [Lane; 4] {
        let inst = &self.module[value];
        if matches!(inst.op, Op::Construct | Op::ConstVector | Op::Extract | Op::Shuffle | Op::Mask | Op::Bitcast) {
            return self.traced_lanes(value);
        }
        let lane = |i: usize| Lane::new(value, i.min(inst.ty.width() - 1));
        [lane(0), lane(1), lane(2), lane(3)]
    }

    #[inline(never)]
    fn traced_lanes(&self, value: Value) -> [Lane; 4] {
        let mut lanes = [Lane::ZERO; 4];
        for i in 0..4 {
            lanes[i] = if i < self.ty(value).width() { self.lane(value, i) } else { lanes[i - 1] };
        }
        lanes
    }

    /// The type that a lane was made with, or `None` for a constant, which suits any.
    #[inline]
    pub fn lane_scalar(&self, lane: Lane) -> Option<Scalar> {
        let inst = &self.module[lane.value()];
        (!matches!(inst.op, Op::Const | Op::Nop)).then_some(inst.ty.scalar())
    }

    /// The type that holds all `lanes` with the fewest casts, or `None` if all are constants.
    pub fn common_scalar(&self, lanes: &[Lane]) -> Option<Scalar> {
        let mut scalars = lanes.iter().filter_map(|&lane| self.lane_scalar(lane));
        let first = scalars.next()?;
        let is_mask = |&lane| matches!(self.module.lane_constant(lane, Scalar::I32), None | Some(0 | 0xffff_ffff));
        let fits = scalars.all(|scalar| scalar == first) && (first != Scalar::Bool || lanes.iter().all(is_mask));
        Some(if fits { first } else { first.integer() })
    }

    /// One lane as a `scalar`.
    #[inline]
    pub fn scalar(&mut self, lane: Lane, scalar: Scalar) -> Value {
        let source = lane.value();
        let ty = self.ty(source);
        if ty == scalar.x(1) {
            return source;
        }
        if let Some(bits) = self.module.lane_constant(lane, scalar) {
            return self.constant(scalar.x(1), bits);
        }
        let value = match ty.width() {
            1 => source,
            _ => self.pure(Inst::new(Op::Extract, ty.component(), lane.component() as u32, [source])),
        };
        self.reinterpret(value, scalar)
    }

    /// The components `mask` of a register, as a value of `scalar`s.
    #[inline(always)]
    pub fn pack(&mut self, register: [Lane; 4], mask: u8, scalar: Scalar) -> Value {
        let packing = Packing::of(mask);
        self.packed(packing.pack(register), packing.len(), scalar)
    }

    /// The first `len` of `lanes`, whose others repeat the first, as a value of `scalar`s.
    #[inline(always)]
    pub(super) fn packed(&mut self, lanes: [Lane; 4], len: usize, scalar: Scalar) -> Value {
        let [x, y, z, w] = lanes.map(|lane| lane.0);
        let source = lanes[0].value();
        let Inst { op, ty, .. } = self.module[source];
        // Nearly always they are of one value that already has the type.
        if ((x ^ y) | (x ^ z) | (x ^ w)) > 3 || ty.component() != scalar.x(1) || op == Op::Const || len == 0 {
            return self.gather(&lanes[..len], scalar);
        }
        let used = u32::MAX >> (32 - 8 * len);
        let picks = (x & 3 | (y & 3) << 8 | (z & 3) << 16 | (w & 3) << 24) & used;
        if ty.width() == len && picks == IN_ORDER & used {
            source
        } else {
            self.rearrange(source, picks, scalar.x(len))
        }
    }

    /// A `ty` of those components of `source` that the bytes of `picks` name.
    fn rearrange(&mut self, source: Value, picks: u32, ty: Type) -> Value {
        if self.ty(source).width() == 1 {
            let part = |i| if i < ty.width() { source } else { Value::NONE };
            return self.pure(Inst::new(Op::Construct, ty, 0, [source, source, part(2), part(3)]));
        }
        self.pure(Inst::new(if ty.width() == 1 { Op::Extract } else { Op::Shuffle }, ty, picks, [source]))
    }

    /// One to four lanes as a value of `scalar`s.
    pub fn gather(&mut self, lanes: &[Lane], scalar: Scalar) -> Value {
        if let [lane] = *lanes {
            return self.scalar(lane, scalar);
        }
        if !(2..=4).contains(&lanes.len()) {
            return self.mistyped(Op::Construct, &[]);
        }
        if lanes.iter().all(|lane| self.ty(lane.value()) == scalar.x(1)) {
            let parts = std::array::from_fn(|i| lanes.get(i).map_or(Value::NONE, |lane| lane.value()));
            return self.construct_raw(scalar.x(lanes.len()), parts);
        }
        let (mut vectors, mut picks, mut constants) = ([Value::NONE; 2], 0, false);
        let (mut natural, mut shuffles) = (None, true);
        for (i, &lane) in lanes.iter().enumerate() {
            let (source, ty) = (lane.value(), self.ty(lane.value()));
            if self.lane_scalar(lane).is_none() {
                constants = true;
                picks |= (4 + i) << (8 * i);
                continue;
            }
            let side = usize::from(vectors[0].is_some() && vectors[0] != source);
            shuffles &= ty.width() > 1 && (vectors[side] == source || !vectors[side].is_some());
            vectors[side] = source;
            picks |= (4 * side + lane.component()) << (8 * i);
            if *natural.get_or_insert(ty.scalar()) != ty.scalar() {
                (natural, shuffles) = (Some(scalar), false);
            }
        }
        // A constant among booleans need not be a mask.
        let natural = natural.filter(|&natural| !(constants && natural == Scalar::Bool));
        shuffles &= natural.is_some() && !(constants && vectors[1].is_some());
        let natural = natural.unwrap_or(scalar);
        let ty = natural.x(lanes.len());

        let value = if !shuffles {
            let mut parts = [Value::NONE; 4];
            for (part, &lane) in parts.iter_mut().zip(lanes) {
                *part = self.scalar(lane, natural);
            }
            self.construct_raw(ty, parts)
        } else if self.ty(vectors[0]) == ty && picks as u32 == IN_ORDER & u32::MAX >> (32 - 8 * lanes.len()) {
            vectors[0]
        } else {
            if constants {
                let bits = |i| lanes.get(i).and_then(|&lane| self.module.lane_constant(lane, natural)).unwrap_or(0);
                vectors[1] = self.constants(natural, &[0, 1, 2, 3].map(bits)[..lanes.len()]);
            }
            self.pure(Inst::new(Op::Shuffle, ty, picks as u32, vectors))
        };
        self.reinterpret(value, scalar)
    }

    /// `value` as `scalar`s, by the rules of a [`Lane`].
    #[inline]
    pub fn reinterpret(&mut self, value: Value, scalar: Scalar) -> Value {
        if self.ty(value).scalar() == scalar { value } else { self.change_scalar(value, scalar) }
    }

    fn change_scalar(&mut self, value: Value, scalar: Scalar) -> Value {
        let from = self.ty(value);
        if scalar == Scalar::Bool {
            let bits = self.reinterpret(value, from.scalar().integer());
            return self.op_imm(Op::INe, bits, 0);
        }
        let bits = if from.scalar() == Scalar::Bool { self.op(Op::Mask, [value]) } else { value };
        self.bitcast(bits, from.with(scalar))
    }

    /// The same bits as another numeric type of that size, such as `f64` as `i32x2`.
    pub fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        let source = self.module[value];
        let numeric = |ty: Type| ty.scalar().is_float() || ty.scalar().is_integer();
        if source.ty == ty {
            return value;
        }
        if source.ty.bytes() != ty.bytes() || !numeric(source.ty) || !numeric(ty) {
            return self.mistyped(Op::Bitcast, &[value]);
        }
        if let Some(parts) = self.module.constants(value) {
            let (from, to) = (source.ty.scalar().bits() as usize, ty.scalar().bits() as usize);
            let half = |n: usize| parts[n * 16 / from] >> (n * 16 % from) & 0xffff;
            let part = |i: usize| (0..to / 16).map(|n| half(i * to / 16 + n) << (16 * n)).sum();
            let parts: [u64; 4] = std::array::from_fn(|i| if i < ty.width() { part(i) } else { 0 });
            return self.constants(ty.scalar(), &parts[..ty.width()]);
        }
        let [condition, a, b, _] = source.args;
        match source.op {
            Op::Bitcast => self.bitcast(source.args[0], ty),
            Op::Select
                if source.ty.width() == ty.width() && self.module.is_constant(a) && self.module.is_constant(b) =>
            {
                let (a, b) = (self.bitcast(a, ty), self.bitcast(b, ty));
                self.pure(Inst::new(Op::Select, ty, 0, [condition, a, b]))
            }
            _ => self.pure(Inst::new(Op::Bitcast, ty, 0, [value])),
        }
    }

    /// A vector of one to four scalars of one type.
    pub fn construct(&mut self, parts: &[Value]) -> Value {
        let ty = self.ty(parts.first().copied().unwrap_or_default());
        if ty.width() != 1 || ty == Type::VOID || parts.len() > 4 || parts.iter().any(|&part| self.ty(part) != ty) {
            return self.mistyped(Op::Construct, parts);
        }
        if let [part] = *parts {
            return part;
        }
        let padded = std::array::from_fn(|i| parts.get(i).copied().unwrap_or_default());
        if parts.iter().all(|&part| self.module[part].op == Op::Extract) {
            let lanes = padded.map(|part| self.lane(part, 0));
            return self.gather(&lanes[..parts.len()], ty.scalar());
        }
        self.construct_raw(ty.scalar().x(parts.len()), padded)
    }

    fn construct_raw(&mut self, ty: Type, parts: [Value; 4]) -> Value {
        if parts[..ty.width()].iter().all(|&part| self.module[part].op == Op::Const) {
            self.vector_constant(ty, parts)
        } else {
            self.pure(Inst::new(Op::Construct, ty, 0, parts))
        }
    }

    /// One component. One past the width gives the last.
    #[inline]
    pub fn extract(&mut self, value: Value, component: usize) -> Value {
        self.scalar(self.lane(value, component), self.ty(value).scalar())
    }

    /// One to four components, in any order.
    pub fn swizzle(&mut self, value: Value, components: &[usize]) -> Value {
        let lanes: [Lane; 4] = std::array::from_fn(|i| components.get(i).map_or(Lane::ZERO, |&c| self.lane(value, c)));
        self.gather(&lanes[..components.len().min(4)], self.ty(value).scalar())
    }

    /// A scalar in each of `width` components.
    pub fn splat(&mut self, value: Value, width: usize) -> Value {
        self.swizzle(value, &[0; 4][..width])
    }

    /// `condition ? a : b`. A scalar condition chooses whole vectors.
    pub fn select(&mut self, mut condition: Value, a: Value, b: Value) -> Value {
        let ty = self.ty(a);
        if self.ty(condition) == Type::BOOL && ty.width() > 1 {
            condition = self.splat(condition, ty.width());
        }
        if self.ty(condition) != ty.with(Scalar::Bool) || self.ty(b) != ty || ty == Type::VOID {
            return self.mistyped(Op::Select, &[condition, a, b]);
        }
        self.simplify_select(condition, a, b)
            .unwrap_or_else(|| self.pure(Inst::new(Op::Select, ty, 0, [condition, a, b])))
    }

    /// `values[index]`, or zero out of range: how registers that are no array are indexed.
    pub fn choose(&mut self, index: Value, values: &[Value]) -> Value {
        let mut chosen = self.zero(self.ty(values.first().copied().unwrap_or_default()));
        for (i, &value) in values.iter().enumerate() {
            let is_it = self.op_imm(Op::IEq, index, i as u64);
            chosen = self.select(is_it, value, chosen);
        }
        chosen
    }
}
