//! The checked program: every name resolved, every expression typed, every conversion spelled out.

use std::ops::{BitOr, BitOrAssign, Index, Range};

use super::intrinsics::Intrinsic;
use super::methods::{Method, Role};
use super::names::{Name, Names};
use super::source::Position;
use super::types::{Type, Types, handles};

/// Declares a set of flags.
macro_rules! flags {
    ($(#[$doc:meta])* $set:ident: $($flag:ident)*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub(super) struct $set(u32);

        const _: () = {
            #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
            enum Bit { $($flag),* }
            impl $set {
                $(pub(super) const $flag: Self = Self(1 << Bit::$flag as u32);)*

                /// Whether any of `flags` is set.
                pub(super) fn has(self, flags: Self) -> bool {
                    self.0 & flags.0 != 0
                }

                pub(super) fn without(self, flags: Self) -> Self {
                    Self(self.0 & !flags.0)
                }
            }
        };

        impl BitOr for $set {
            type Output = Self;

            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl BitOrAssign for $set {
            fn bitor_assign(&mut self, other: Self) {
                self.0 |= other.0;
            }
        }
    };
}

flags! {
    /// The words that can stand before a type.
    Modifiers: CONST STATIC UNIFORM EXTERN SHARED GROUPSHARED VOLATILE PRECISE INLINE EXPORT IN OUT ROW_MAJOR
    COLUMN_MAJOR UNORM SNORM LINEAR CENTROID NOINTERPOLATION NOPERSPECTIVE SAMPLE GLOBALLYCOHERENT POINT LINE TRIANGLE
    LINEADJ TRIANGLEADJ
}

impl Modifiers {
    /// What only a global variable can have.
    pub(super) const GLOBAL: Self = Self(Self::UNIFORM.0 | Self::EXTERN.0 | Self::SHARED.0 | Self::GROUPSHARED.0);
    pub(super) const PRIMITIVE: Self =
        Self(Self::POINT.0 | Self::LINE.0 | Self::TRIANGLE.0 | Self::LINEADJ.0 | Self::TRIANGLEADJ.0);
}

flags! {
    /// What a piece of code does that bears on whether it can run without a branch around it.
    /// `EARLY_CALL` is a call of a function whose body comes later.
    Effects: GRADIENT MEMORY EXIT CALL EARLY_CALL
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Semantic {
    /// Without the digits at its end.
    pub name: Name,
    pub index: u32,
    /// It ended in `_centroid`, as Direct3D 9 allows.
    pub is_centroid: bool,
    pub at: Position,
}

/// `register(t3, space1)`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reservation {
    /// In lower case.
    pub letter: u8,
    pub index: u32,
    pub space: u32,
    pub at: Position,
}

/// What follows the colons of a declaration.
#[derive(Clone, Debug, Default)]
pub(super) struct Placement {
    pub semantic: Option<Semantic>,
    pub reservations: Vec<Reservation>,
    /// In bytes.
    pub packoffset: Option<u32>,
}

impl Placement {
    pub(super) fn reservation(&self, letter: u8) -> Option<Reservation> {
        self.reservations.iter().copied().find(|reservation| reservation.letter == letter)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Storage {
    Local,
    Static,
    /// Supplied by the application.
    Uniform(BufferId),
    GroupShared,
}

#[derive(Debug)]
pub(super) struct Variable {
    pub name: Name,
    pub at: Position,
    pub ty: Type,
    pub storage: Storage,
    pub modifiers: Modifiers,
    pub placement: Placement,
    /// Its first value, or a parameter's or uniform's default.
    pub initializer: Option<ExprId>,
    /// Whether anything writes to it after its declaration.
    pub is_assigned: bool,
    /// Whether it holds an array that is indexed by something other than a constant.
    pub is_indexed: bool,
}

/// A `cbuffer` or `tbuffer`.
#[derive(Debug)]
pub(super) struct Buffer {
    pub name: Name,
    pub at: Position,
    pub is_texture: bool,
    pub placement: Placement,
}

impl BufferId {
    /// Holds the uniforms that are in no buffer.
    pub(super) const GLOBALS: Self = Self(0);
    /// Holds the entry point's uniform parameters.
    pub(super) const PARAMETERS: Self = Self(1);
}

#[derive(Debug)]
pub(super) struct Attribute {
    pub name: Name,
    pub at: Position,
    pub arguments: Vec<ExprId>,
}

#[derive(Debug)]
pub(super) struct Function {
    pub name: Name,
    pub at: Position,
    pub result: Type,
    pub modifiers: Modifiers,
    pub semantic: Option<Semantic>,
    pub parameters: Vec<VariableId>,
    pub attributes: Vec<Attribute>,
    pub body: Option<Vec<Statement>>,
    pub effects: Effects,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum UnaryOp {
    Negate,
    Not,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum BinaryOp {
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
}

impl BinaryOp {
    pub(super) fn spelled(text: &[u8]) -> Option<Self> {
        Some(match text {
            b"*" => Self::Multiply,
            b"/" => Self::Divide,
            b"%" => Self::Remainder,
            b"+" => Self::Add,
            b"-" => Self::Subtract,
            b"<<" => Self::ShiftLeft,
            b">>" => Self::ShiftRight,
            b"<" => Self::Less,
            b"<=" => Self::LessOrEqual,
            b">" => Self::Greater,
            b">=" => Self::GreaterOrEqual,
            b"==" => Self::Equal,
            b"!=" => Self::NotEqual,
            b"&" => Self::BitAnd,
            b"^" => Self::BitXor,
            b"|" => Self::BitOr,
            b"&&" => Self::And,
            b"||" => Self::Or,
            _ => return None,
        })
    }

    pub(super) fn precedence(self) -> u8 {
        match self {
            Self::Multiply | Self::Divide | Self::Remainder => 10,
            Self::Add | Self::Subtract => 9,
            Self::ShiftLeft | Self::ShiftRight => 8,
            Self::Less | Self::LessOrEqual | Self::Greater | Self::GreaterOrEqual => 7,
            Self::Equal | Self::NotEqual => 6,
            Self::BitAnd => 5,
            Self::BitXor => 4,
            Self::BitOr => 3,
            Self::And => 2,
            Self::Or => 1,
        }
    }

    pub(super) fn compares(self) -> bool {
        matches!(self.precedence(), 6 | 7)
    }

    pub(super) fn is_bitwise(self) -> bool {
        matches!(self.precedence(), 3..=5 | 8)
    }
}

#[derive(Debug)]
pub(super) enum ExprKind {
    /// Any 32-bit integer is exact in a double.
    Literal(f64),
    String(Name),
    /// `NULL`, or a piece of an effect: it has a type and no value.
    Nothing,
    Variable(VariableId),
    /// The components of a structure from this one on.
    Field(ExprId, u32),
    /// Components by number; the type says how many.
    Swizzle(ExprId, [u8; 4]),
    /// An element of an array, a row of a matrix or a component of a vector.
    Index(ExprId, ExprId),
    /// What a resource holds, at some coordinates and mip level or sample.
    Contents {
        resource: ExprId,
        coordinates: Option<ExprId>,
        level: Option<ExprId>,
    },
    Convert(ExprId),
    /// The components of all the parts, each converted.
    Construct(Vec<ExprId>),
    Unary(UnaryOp, ExprId),
    Binary(BinaryOp, ExprId, ExprId),
    Select([ExprId; 3]),
    Assign {
        target: ExprId,
        value: ExprId,
    },
    /// `target op= operand`, computed in the operand's type.
    Update {
        target: ExprId,
        op: BinaryOp,
        operand: ExprId,
        yields_old: bool,
    },
    Comma(ExprId, ExprId),
    /// Arguments for `out` parameters are not converted, here and in the two below.
    Call(FunctionId, Vec<ExprId>),
    Intrinsic(Intrinsic, Vec<ExprId>),
    Method(Method, ExprId, Vec<(Role, ExprId)>),
}

#[derive(Debug)]
pub(super) struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub at: Position,
    /// Whether it is made of literals and constants alone.
    pub is_constant: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Hint {
    None,
    /// `[branch]` or `[loop]`.
    Keep,
    /// `[flatten]` or `[unroll]`.
    Remove,
}

#[derive(Debug)]
pub(super) struct Loop {
    /// Counts the program's loops from 0.
    pub number: usize,
    pub at: Position,
    pub condition: Option<ExprId>,
    pub step: Option<ExprId>,
    pub body: Vec<Statement>,
    pub tests_first: bool,
    pub hint: Hint,
    /// The `n` of `[unroll(n)]`.
    pub most_iterations: Option<u32>,
    pub has_continue: bool,
    pub region: Region,
}

/// What the code inside a branch or a loop does.
#[derive(Clone, Debug, Default)]
pub(super) struct Region {
    pub effects: Effects,
    /// Its part of [`Program::assignments`].
    pub assignments: Range<usize>,
    /// How many variables were declared before it.
    pub outer_variables: u32,
}

#[derive(Debug)]
pub(super) struct If {
    pub condition: ExprId,
    pub then: Vec<Statement>,
    pub otherwise: Vec<Statement>,
    pub hint: Hint,
    pub region: Region,
}

#[derive(Debug)]
pub(super) struct Case {
    pub values: Vec<u32>,
    pub is_default: bool,
    pub body: Vec<Statement>,
}

#[derive(Debug)]
pub(super) enum Statement {
    Expression(ExprId),
    Declare(VariableId),
    If(Box<If>),
    Loop(Box<Loop>),
    Switch(ExprId, Vec<Case>),
    Break,
    Continue,
    Return(Option<ExprId>),
    Discard(Position),
}

#[derive(Default)]
pub(super) struct Program {
    pub names: Names,
    pub types: Types,
    pub expressions: Vec<Expr>,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    pub buffers: Vec<Buffer>,
    /// The variable that each assignment writes to, in source order.
    pub assignments: Vec<VariableId>,
    pub loops: usize,
}

handles!(Program:
    ExprId => expressions: Expr,
    VariableId => variables: Variable,
    FunctionId => functions: Function,
    BufferId => buffers: Buffer
);

impl Program {
    pub(super) fn spell(&self, ty: Type) -> String {
        self.types.spell(ty, &self.names)
    }

    pub(super) fn variable_ids(&self) -> impl Iterator<Item = VariableId> + use<> {
        (0..self.variables.len() as u32).map(VariableId)
    }

    pub(super) fn attribute(&self, function: FunctionId, name: &str) -> Option<&Attribute> {
        self[function].attributes.iter().find(|attribute| &self.names[attribute.name] == name)
    }

    /// The last function of this name that has a body.
    pub(super) fn definition(&self, name: &str) -> Option<FunctionId> {
        let name = self.names.find(name)?;
        let found = self.functions.iter().rposition(|function| function.name == name && function.body.is_some());
        found.map(|index| FunctionId(index as u32))
    }

    /// Whether the variable's value is known from its declaration alone.
    pub(super) fn is_constant(&self, id: VariableId) -> bool {
        let variable = &self[id];
        variable.modifiers.has(Modifiers::CONST)
            && !variable.modifiers.has(Modifiers::IN)
            && matches!(variable.storage, Storage::Local | Storage::Static)
            && variable.initializer.is_some_and(|value| self[value].is_constant)
    }

    /// Whether `expression` is a cast that only keeps some components as they are, and so can be written through.
    pub(super) fn is_view(&self, expression: ExprId) -> bool {
        let ExprKind::Convert(inner) = self[expression].kind else { return false };
        let types = self[inner].ty.numeric().zip(self[expression].ty.numeric());
        types.is_some_and(|(from, to)| from.scalar == to.scalar && to.count() <= from.count())
    }

    /// The variable that `expression` is, or is a part of.
    pub(super) fn variable_of(&self, mut expression: ExprId) -> Option<VariableId> {
        loop {
            expression = match self[expression].kind {
                ExprKind::Variable(variable) => return Some(variable),
                ExprKind::Field(base, _) | ExprKind::Swizzle(base, _) | ExprKind::Index(base, _) => base,
                ExprKind::Convert(base) if self.is_view(expression) => base,
                _ => return None,
            };
        }
    }
}
