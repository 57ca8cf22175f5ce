//! Registers, and the operand tokens that name them.

use std::fmt;

use super::{PARAMETER, Version};

/// A set of registers. The tokens use one number for `a0` and `t#`, and one for `oT#` and `o#`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum File {
    #[default]
    Temp,
    Input,
    Const,
    Address,
    Texture,
    /// `oPos`, `oFog`, `oPts`
    RasterOut,
    /// `oD#`
    AttributeOut,
    TexCoordOut,
    Output,
    ConstInt,
    ColorOut,
    DepthOut,
    Sampler,
    ConstBool,
    Loop,
    /// `vPos`, `vFace`
    Misc,
    Label,
    Predicate,
}

/// The number, prefix and size of each [`File`]. A size is the largest that any profile has.
const FILES: [(File, u8, &str, u16); 18] = [
    (File::Temp, 0, "r", 32),
    (File::Input, 1, "v", 16),
    (File::Const, 2, "c", 8192),
    (File::Address, 3, "a", 1),
    (File::Texture, 3, "t", 8),
    (File::RasterOut, 4, "oRast", 3),
    (File::AttributeOut, 5, "oD", 2),
    (File::TexCoordOut, 6, "oT", 8),
    (File::Output, 6, "o", 16),
    (File::ConstInt, 7, "i", 2048),
    (File::ColorOut, 8, "oC", 4),
    (File::DepthOut, 9, "oDepth", 1),
    (File::Sampler, 10, "s", 16),
    (File::ConstBool, 14, "b", 2048),
    (File::Loop, 15, "aL", 1),
    (File::Misc, 17, "vMisc", 2),
    (File::Label, 18, "l", 2048),
    (File::Predicate, 19, "p", 1),
];

/// A register, such as `c3`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Reg {
    pub file: File,
    pub index: u16,
}

impl Reg {
    pub(crate) const POSITION: Self = Self::new(File::RasterOut, 0);
    pub(crate) const FOG: Self = Self::new(File::RasterOut, 1);
    pub(crate) const POINT_SIZE: Self = Self::new(File::RasterOut, 2);
    pub(crate) const DEPTH: Self = Self::new(File::DepthOut, 0);
    pub(crate) const ADDRESS: Self = Self::new(File::Address, 0);
    pub(crate) const LOOP: Self = Self::new(File::Loop, 0);
    pub(crate) const PIXEL: Self = Self::new(File::Misc, 0);
    pub(crate) const FACE: Self = Self::new(File::Misc, 1);

    const NAMED: [(Self, &str); 7] = [
        (Self::POSITION, "oPos"),
        (Self::FOG, "oFog"),
        (Self::POINT_SIZE, "oPts"),
        (Self::DEPTH, "oDepth"),
        (Self::LOOP, "aL"),
        (Self::PIXEL, "vPos"),
        (Self::FACE, "vFace"),
    ];

    pub(crate) const fn new(file: File, index: u16) -> Self {
        Self { file, index }
    }

    /// The register of an operand token, if `version` has its file.
    #[inline]
    pub(super) fn from_token(token: u32, version: Version) -> Option<Self> {
        let (number, index) = (token >> 28 & 7 | token >> 8 & 0x18, token as u16 & 0x7ff);
        let file = match (number, version.pixel) {
            (0, _) => File::Temp,
            (1, _) => File::Input,
            (2, _) => File::Const,
            (3, false) => File::Address,
            (3, true) if version.major < 3 => File::Texture,
            (4, false) if version.major < 3 => File::RasterOut,
            (5, false) if version.major < 3 => File::AttributeOut,
            (6, false) if version.major < 3 => File::TexCoordOut,
            (6, false) => File::Output,
            (7, _) => File::ConstInt,
            (8, true) => File::ColorOut,
            (9, true) => File::DepthOut,
            (10, _) => File::Sampler,
            (11..=13, _) => return Some(Self::new(File::Const, index + (number as u16 - 10) * 2048)),
            (14, _) => File::ConstBool,
            (15, _) => File::Loop,
            (17, true) => File::Misc,
            (18, _) => File::Label,
            (19, _) => File::Predicate,
            _ => return None,
        };
        Some(Self::new(file, index))
    }

    pub(super) fn token(self) -> u32 {
        let number = match (self.file, self.index / 2048) {
            (File::Const, bank @ 1..) => 10 + u32::from(bank),
            _ => FILES[self.file as usize].1.into(),
        };
        PARAMETER | (number & 7) << 28 | (number & 0x18) << 8 | u32::from(self.index % 2048)
    }

    pub(crate) fn exists(self) -> bool {
        self.index < FILES[self.file as usize].3
    }

    /// Reads a name in any case. A bare prefix is register 0, as in `c[a0.x]`.
    pub(super) fn from_name(text: &str) -> Option<Self> {
        if let Some(row) = Self::NAMED.iter().find(|row| row.1.eq_ignore_ascii_case(text)) {
            return Some(row.0);
        }
        let (prefix, digits) = text.split_at(text.find(|c: char| c.is_ascii_digit()).unwrap_or(text.len()));
        let row = FILES.iter().find(|row| row.2.eq_ignore_ascii_case(prefix))?;
        Some(Self::new(row.0, if digits.is_empty() { 0 } else { digits.parse().ok()? }))
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Self::NAMED.iter().find(|row| row.0 == *self) {
            Some(row) => f.write_str(row.1),
            None => write!(f, "{}{}", FILES[self.file as usize].2, self.index),
        }
    }
}

/// What is added to a register's number at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relative {
    /// A component of `a0`.
    Address(u8),
    /// `aL`
    Loop,
}

impl Relative {
    /// The bit of an operand token that says it has one.
    pub(super) const FLAG: u32 = 1 << 13;
}

/// The source component of each of four lanes, two bits each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Swizzle(pub u8);

impl Swizzle {
    pub(crate) const IDENTITY: Self = Self(0xe4);

    pub(crate) fn new(lanes: [u8; 4]) -> Self {
        Self(lanes[0] | lanes[1] << 2 | lanes[2] << 4 | lanes[3] << 6)
    }

    pub(crate) const fn splat(component: u8) -> Self {
        Self(component * 0x55)
    }

    pub(crate) fn get(self, lane: u8) -> u8 {
        self.0 >> (2 * lane) & 3
    }

    pub(crate) fn lanes(self) -> [u8; 4] {
        [0, 1, 2, 3].map(|lane| self.get(lane))
    }
}

impl Default for Swizzle {
    fn default() -> Self {
        Self::IDENTITY
    }
}

/// What is done to a source before it is used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Modifier {
    #[default]
    None,
    Neg,
    /// x - 0.5
    Bias,
    BiasNeg,
    /// 2x - 1
    Sign,
    SignNeg,
    /// 1 - x
    Complement,
    Double,
    DoubleNeg,
    DivideZ,
    DivideW,
    Abs,
    AbsNeg,
    Not,
}

impl Modifier {
    /// Each with what is written before and after the register.
    pub(super) const NAMES: [(Self, &str, &str); 14] = [
        (Self::None, "", ""),
        (Self::Neg, "-", ""),
        (Self::Bias, "", "_bias"),
        (Self::BiasNeg, "-", "_bias"),
        (Self::Sign, "", "_bx2"),
        (Self::SignNeg, "-", "_bx2"),
        (Self::Complement, "1-", ""),
        (Self::Double, "", "_x2"),
        (Self::DoubleNeg, "-", "_x2"),
        (Self::DivideZ, "", "_dz"),
        (Self::DivideW, "", "_dw"),
        (Self::Abs, "", "_abs"),
        (Self::AbsNeg, "-", "_abs"),
        (Self::Not, "!", ""),
    ];
}

/// A source operand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Src {
    pub reg: Reg,
    pub swizzle: Swizzle,
    pub modifier: Modifier,
    pub relative: Option<Relative>,
}

impl From<Reg> for Src {
    fn from(reg: Reg) -> Self {
        Self { reg, ..Self::default() }
    }
}

/// A destination operand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Dst {
    pub reg: Reg,
    /// Bit 0 is x.
    pub mask: u8,
    /// [`Self::SATURATE`] and the like.
    pub flags: u8,
    /// The result is multiplied by 2 to this power.
    pub shift: i8,
    pub relative: Option<Relative>,
}

impl Dst {
    pub(crate) const SATURATE: u8 = 1;
    pub(crate) const PARTIAL_PRECISION: u8 = 2;
    pub(crate) const CENTROID: u8 = 4;

    pub(super) const FLAG_NAMES: [(u8, &str); 3] =
        [(Self::SATURATE, "sat"), (Self::PARTIAL_PRECISION, "pp"), (Self::CENTROID, "centroid")];

    pub(crate) fn new(reg: Reg, mask: u8) -> Self {
        Self { reg, mask, ..Self::default() }
    }
}
