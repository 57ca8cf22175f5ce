//! The instruction set.

use super::Version;

/// Where an instruction may stand.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Any,
    Pixel,
    /// ps_1_0 to ps_1_3.
    Stages,
    /// ps_1_0 to ps_1_4.
    Ps1,
    /// Shader model 2 and up.
    Sm2,
}

struct Row {
    opcode: Opcode,
    name: &'static str,
    destinations: u8,
    sources: u8,
    scope: Scope,
}

macro_rules! opcodes {
    ($($code:literal $opcode:ident $name:literal $destinations:literal $sources:literal $scope:ident)*) => {
        /// In the order of the table, which is not quite that of the codes.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub(crate) enum Opcode {
            #[default]
            $($opcode,)*
        }

        const ROWS: &[Row] = &[$(Row {
            opcode: Opcode::$opcode,
            name: $name,
            destinations: $destinations,
            sources: $sources,
            scope: Scope::$scope,
        },)*];

        impl Opcode {
            #[inline]
            pub(super) fn from_code(code: u16) -> Option<Self> {
                // No two codes share their low byte.
                const BY_LOW_BYTE: [(u16, Opcode); 256] = {
                    let mut table = [(0, Opcode::Nop); 256];
                    $(table[$code & 0xff] = ($code, Opcode::$opcode);)*
                    table
                };
                let (own, opcode) = BY_LOW_BYTE[usize::from(code & 0xff)];
                (own == code).then_some(opcode)
            }

            pub(super) fn code(self) -> u16 {
                match self {
                    $(Self::$opcode => $code,)*
                }
            }
        }
    };
}

// code, variant, name, destinations, sources, scope
opcodes! {
    0 Nop "nop" 0 0 Any
    1 Mov "mov" 1 1 Any
    2 Add "add" 1 2 Any
    3 Sub "sub" 1 2 Any
    4 Mad "mad" 1 3 Any
    5 Mul "mul" 1 2 Any
    6 Rcp "rcp" 1 1 Any
    7 Rsq "rsq" 1 1 Any
    8 Dp3 "dp3" 1 2 Any
    9 Dp4 "dp4" 1 2 Any
    10 Min "min" 1 2 Any
    11 Max "max" 1 2 Any
    12 Slt "slt" 1 2 Any
    13 Sge "sge" 1 2 Any
    14 Exp "exp" 1 1 Any
    15 Log "log" 1 1 Any
    16 Lit "lit" 1 1 Any
    17 Distance "dst" 1 2 Any
    18 Lrp "lrp" 1 3 Any
    19 Frc "frc" 1 1 Any
    20 M4x4 "m4x4" 1 2 Any
    21 M4x3 "m4x3" 1 2 Any
    22 M3x4 "m3x4" 1 2 Any
    23 M3x3 "m3x3" 1 2 Any
    24 M3x2 "m3x2" 1 2 Any
    25 Call "call" 0 1 Sm2
    26 CallNz "callnz" 0 2 Sm2
    27 Loop "loop" 0 2 Sm2
    28 Ret "ret" 0 0 Sm2
    29 EndLoop "endloop" 0 0 Sm2
    30 Label "label" 0 1 Sm2
    31 Dcl "dcl" 1 0 Any
    32 Pow "pow" 1 2 Any
    33 Crs "crs" 1 2 Any
    34 Sgn "sgn" 1 3 Any
    35 Abs "abs" 1 1 Any
    36 Nrm "nrm" 1 1 Any
    37 SinCos "sincos" 1 1 Any
    38 Rep "rep" 0 1 Sm2
    39 EndRep "endrep" 0 0 Sm2
    40 If "if" 0 1 Sm2
    41 IfC "if" 0 2 Sm2
    42 Else "else" 0 0 Sm2
    43 EndIf "endif" 0 0 Sm2
    44 Break "break" 0 0 Sm2
    45 BreakC "break" 0 2 Sm2
    46 MovA "mova" 1 1 Any
    47 DefB "defb" 1 0 Any
    48 DefI "defi" 1 0 Any
    64 TexCrd "texcrd" 1 1 Ps1
    65 TexKill "texkill" 1 0 Pixel
    66 TexLd "texld" 1 2 Pixel
    67 TexBem "texbem" 1 1 Stages
    68 TexBemL "texbeml" 1 1 Stages
    69 TexReg2Ar "texreg2ar" 1 1 Stages
    70 TexReg2Gb "texreg2gb" 1 1 Stages
    71 TexM3x2Pad "texm3x2pad" 1 1 Stages
    72 TexM3x2Tex "texm3x2tex" 1 1 Stages
    73 TexM3x3Pad "texm3x3pad" 1 1 Stages
    74 TexM3x3Tex "texm3x3tex" 1 1 Stages
    76 TexM3x3Spec "texm3x3spec" 1 2 Stages
    77 TexM3x3VSpec "texm3x3vspec" 1 1 Stages
    78 ExpP "expp" 1 1 Any
    79 LogP "logp" 1 1 Any
    80 Cnd "cnd" 1 3 Any
    81 Def "def" 1 0 Any
    82 TexReg2Rgb "texreg2rgb" 1 1 Stages
    83 TexDp3Tex "texdp3tex" 1 1 Stages
    84 TexM3x2Depth "texm3x2depth" 1 1 Stages
    85 TexDp3 "texdp3" 1 1 Stages
    86 TexM3x3 "texm3x3" 1 1 Stages
    87 TexDepth "texdepth" 1 0 Ps1
    88 Cmp "cmp" 1 3 Any
    89 Bem "bem" 1 2 Ps1
    90 Dp2Add "dp2add" 1 3 Any
    91 Dsx "dsx" 1 1 Pixel
    92 Dsy "dsy" 1 1 Pixel
    93 TexLdd "texldd" 1 4 Sm2
    94 SetP "setp" 1 2 Sm2
    95 TexLdl "texldl" 1 2 Sm2
    96 BreakP "breakp" 0 1 Sm2
    0xfffd Phase "phase" 0 0 Ps1
}

impl Opcode {
    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    pub(super) fn all() -> impl Iterator<Item = Self> {
        ROWS.iter().map(|row| row.opcode)
    }

    pub(crate) fn name(self, version: Version) -> &'static str {
        match self {
            Self::TexLd if version.has_texture_stages() => "tex",
            Self::TexCrd if version.has_texture_stages() => "texcoord",
            _ => self.row().name,
        }
    }

    /// Whether the first operand is a destination token. `texkill` and `texdepth` only read theirs.
    pub(crate) fn has_dst(self) -> bool {
        self.row().destinations != 0
    }

    pub(crate) fn sources(self, version: Version) -> usize {
        match self {
            Self::TexLd | Self::TexCrd if version.major == 1 => usize::from(version.minor == 4),
            Self::SinCos if version.major < 3 => 3,
            _ => self.row().sources.into(),
        }
    }

    /// How many words of value follow the destination.
    pub(super) fn literals(self) -> usize {
        match self {
            Self::Def | Self::DefI => 4,
            Self::DefB => 1,
            _ => 0,
        }
    }

    /// The number of sources, if in every version it is a destination and so many sources. Most instructions are.
    #[inline]
    pub(super) fn plain_sources(self) -> Option<usize> {
        let row = self.row();
        let is_plain = row.scope == Scope::Any && row.sources != 0 && self != Self::SinCos;
        is_plain.then_some(row.sources.into())
    }

    /// Whether the control field is a [`Test`].
    pub(super) fn has_test(self) -> bool {
        matches!(self, Self::IfC | Self::BreakC | Self::SetP)
    }

    /// Whether it has a meaning in `version`. Arithmetic that only another profile offers still has one.
    pub(super) fn exists_in(self, version: Version) -> bool {
        match self.row().scope {
            Scope::Any => true,
            Scope::Pixel => version.pixel,
            Scope::Stages => version.has_texture_stages(),
            Scope::Ps1 => version.is_ps_1(),
            Scope::Sm2 => version.major >= 2,
        }
    }

    /// For a matrix macro, the length of its dot products and how many there are.
    pub(crate) fn matrix_size(self) -> Option<(u8, u8)> {
        match self {
            Self::M4x4 => Some((4, 4)),
            Self::M4x3 => Some((4, 3)),
            Self::M3x4 => Some((3, 4)),
            Self::M3x3 => Some((3, 3)),
            Self::M3x2 => Some((3, 2)),
            _ => None,
        }
    }
}

/// The comparison of an `if`, `break` or `setp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Test {
    Gt = 1,
    Eq,
    Ge,
    Lt,
    Ne,
    Le,
}

impl Test {
    pub(super) const NAMES: [(Self, &str); 6] =
        [(Self::Gt, "gt"), (Self::Eq, "eq"), (Self::Ge, "ge"), (Self::Lt, "lt"), (Self::Ne, "ne"), (Self::Le, "le")];

    pub(crate) fn from_control(control: u8) -> Option<Self> {
        Self::NAMES.get(usize::from(control & 7).wrapping_sub(1)).map(|row| row.0)
    }
}
