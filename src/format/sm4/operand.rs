//! Operands: a register file, indices, and a selection of components.

use std::num::NonZeroU32;

macro_rules! files {
    ($($file:ident $name:literal,)*) => {
        /// The kind of register that an operand names.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum File {
            $($file,)*
        }

        impl File {
            /// Every file with FXC's name for it, in the order of their codes.
            pub(super) const ALL: &[(Self, &str)] = &[$((Self::$file, $name),)*];
        }
    };
}

files! {
    Temp "r", Input "v", Output "o", IndexableTemp "x", Immediate "l", Immediate64 "d", Sampler "s", Resource "t",
    ConstantBuffer "cb", ImmediateBuffer "icb", Label "l", PrimitiveId "vPrim", Depth "oDepth", Null "null",
    Rasterizer "rasterizer", OutputCoverage "oMask", Stream "m", FunctionBody "fb", FunctionTable "ft", Interface "fp",
    FunctionInput "fi", FunctionOutput "fo", OutputControlPointId "vOutputControlPointID",
    ForkInstanceId "vForkInstanceID", JoinInstanceId "vJoinInstanceID", InputControlPoint "vicp",
    OutputControlPoint "vocp", PatchConstant "vpc", DomainPoint "vDomain", This "this", Uav "u", Shared "g",
    ThreadId "vThreadID", GroupId "vThreadGroupID", ThreadIdInGroup "vThreadIDInGroup", InputCoverage "vCoverage",
    FlatThreadIdInGroup "vThreadIDInGroupFlattened", GsInstanceId "vGSInstanceID", DepthGreaterEqual "oDepthGE",
    DepthLessEqual "oDepthLE", CycleCounter "vCycleCounter", StencilRef "oStencilRef", InnerCoverage "vInnerCoverage",
}

impl File {
    pub(crate) fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub(crate) fn is_immediate(self) -> bool {
        matches!(self, Self::Immediate | Self::Immediate64)
    }
}

/// Which components of a register an operand means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Select {
    /// The register has no components.
    None,
    /// The register has one component.
    Scalar,
    /// A bit for each component, x lowest.
    Mask(u8),
    /// Two bits for each component, x lowest.
    Swizzle(u8),
    /// One of the four.
    One(u8),
}

impl Select {
    pub(crate) const XYZW: Self = Self::Swizzle(0b11_10_01_00);

    pub(crate) fn from_swizzle([x, y, z, w]: [u8; 4]) -> Self {
        Self::Swizzle(x | y << 2 | z << 4 | w << 6)
    }

    /// The components that a destination writes.
    #[inline]
    pub(crate) fn mask(self) -> u8 {
        match self {
            Self::None => 0,
            Self::Scalar => 1,
            Self::Mask(mask) => mask,
            Self::Swizzle(_) => self.swizzle().iter().fold(0, |mask, component| mask | 1 << component),
            Self::One(component) => 1 << component,
        }
    }

    /// The component that a source gives in each position.
    #[inline]
    pub(crate) fn swizzle(self) -> [u8; 4] {
        let bits = u32::from(self.swizzle_bits());
        ((bits | bits << 6 | bits << 12 | bits << 18) & 0x0303_0303).to_le_bytes()
    }

    /// The same in two bits each, x lowest.
    #[inline]
    pub(crate) fn swizzle_bits(self) -> u8 {
        // Each arm is plain arithmetic, so this takes no branch.
        let (bits, factor) = match self {
            Self::None | Self::Scalar => (0, 0),
            Self::Mask(_) => (0b11_10_01_00, 1),
            Self::Swizzle(bits) => (bits, 1),
            Self::One(component) => (component, 0b01_01_01_01),
        };
        bits.wrapping_mul(factor)
    }
}

/// Names an operand that is added to an index of another. [`Program`](super::Program) holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Relative(pub(super) NonZeroU32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Operand {
    pub file: File,
    pub select: Select,
    pub negate: bool,
    pub absolute: bool,
    pub non_uniform: bool,
    /// 0, or the code of a minimum precision.
    pub precision: u8,
    /// How many indices it has.
    pub rank: u8,
    /// The constant part of each index, or an immediate's value.
    pub words: [u32; 4],
    /// The computed part of each index.
    pub relative: [Option<Relative>; 3],
}

impl Operand {
    pub(crate) const NULL: Self = Self {
        file: File::Null,
        select: Select::None,
        negate: false,
        absolute: false,
        non_uniform: false,
        precision: 0,
        rank: 0,
        words: [0; 4],
        relative: [None; 3],
    };

    pub(crate) fn register(file: File, indices: &[u32], select: Select) -> Self {
        let mut operand = Self { file, select, rank: indices.len() as u8, ..Self::NULL };
        operand.words[..indices.len()].copy_from_slice(indices);
        operand
    }

    pub(crate) fn scalar(value: u32) -> Self {
        Self { file: File::Immediate, select: Select::Scalar, words: [value, 0, 0, 0], ..Self::NULL }
    }

    pub(crate) fn vector(words: [u32; 4]) -> Self {
        Self { file: File::Immediate, select: Select::Mask(0), words, ..Self::NULL }
    }

    /// How many of `words` are an immediate's value.
    #[inline]
    pub(crate) fn immediate_len(&self) -> usize {
        match (self.file, self.select) {
            (File::Immediate, Select::Scalar) => 1,
            (File::Immediate64, Select::Scalar) => 2,
            (File::Immediate | File::Immediate64, _) => 4,
            _ => 0,
        }
    }
}
