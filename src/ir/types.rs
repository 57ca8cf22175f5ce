//! The types of values: a scalar and a width of 1 to 4.

use std::fmt;

/// The type of one component. Integers have no sign; the op says how it reads them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scalar {
    /// No value, a handle or a list.
    Void,
    Bool,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

impl Scalar {
    /// A vector of `width` of these, or the scalar for a width of 1.
    pub const fn x(self, width: usize) -> Type {
        Type((self as u8) << 2 | (width as u8).wrapping_sub(1) & 3)
    }

    /// The size in a [`Lane`](super::Lane), where a `Bool` is 32 bits.
    pub const fn bits(self) -> u32 {
        [32, 32, 16, 32, 64, 16, 32, 64][self as usize]
    }

    /// The largest bit pattern that a constant of this type has.
    pub const fn mask(self) -> u64 {
        if matches!(self, Self::Bool) { 1 } else { u64::MAX >> (64 - self.bits()) }
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    pub const fn is_integer(self) -> bool {
        matches!(self, Self::I16 | Self::I32 | Self::I64)
    }

    /// The integer of the same size.
    pub const fn integer(self) -> Self {
        match self.bits() {
            16 => Self::I16,
            32 => Self::I32,
            _ => Self::I64,
        }
    }
}

/// The type of a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Type(u8);

impl Type {
    pub const VOID: Self = Scalar::Void.x(1);
    pub const BOOL: Self = Scalar::Bool.x(1);
    pub const I32: Self = Scalar::I32.x(1);
    pub const F32: Self = Scalar::F32.x(1);
    /// How many types there are, for tables by [`index`](Self::index).
    pub const COUNT: usize = 32;

    pub const fn scalar(self) -> Scalar {
        match self.0 >> 2 & 7 {
            0 => Scalar::Void,
            1 => Scalar::Bool,
            2 => Scalar::I16,
            3 => Scalar::I32,
            4 => Scalar::I64,
            5 => Scalar::F16,
            6 => Scalar::F32,
            _ => Scalar::F64,
        }
    }

    pub const fn width(self) -> usize {
        (self.0 as usize & 3) + 1
    }

    /// The same width of another scalar.
    pub const fn with(self, scalar: Scalar) -> Self {
        scalar.x(self.width())
    }

    /// The type of one component.
    pub const fn component(self) -> Self {
        Self(self.0 & !3)
    }

    pub const fn bytes(self) -> u32 {
        self.scalar().bits() / 8 * self.width() as u32
    }

    pub const fn index(self) -> usize {
        self.0 as usize % Self::COUNT
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["void", "bool", "i16", "i32", "i64", "f16", "f32", "f64"][self.scalar() as usize])?;
        if self.width() > 1 { write!(f, "x{}", self.width()) } else { Ok(()) }
    }
}
