//! Scalars, vectors and matrices.

/// In the order of promotion: the later of two is their common type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::front::hlsl) enum Scalar {
    Bool,
    Min12Int,
    Min16Int,
    Min16Uint,
    Int,
    Uint,
    Min10Float,
    Min16Float,
    Half,
    Float,
    Double,
}

impl Scalar {
    pub const NAMES: [(Self, &str); 11] = [
        (Self::Bool, "bool"),
        (Self::Min12Int, "min12int"),
        (Self::Min16Int, "min16int"),
        (Self::Min16Uint, "min16uint"),
        (Self::Int, "int"),
        (Self::Uint, "uint"),
        (Self::Min10Float, "min10float"),
        (Self::Min16Float, "min16float"),
        (Self::Half, "half"),
        (Self::Float, "float"),
        (Self::Double, "double"),
    ];

    /// The type that holds it: reduced precision is a permission, and all of it is computed in 32 bits.
    pub fn storage(self) -> Self {
        match self {
            Self::Min12Int | Self::Min16Int => Self::Int,
            Self::Min16Uint => Self::Uint,
            Self::Min10Float | Self::Min16Float | Self::Half => Self::Float,
            other => other,
        }
    }

    pub fn is_float(self) -> bool {
        self >= Self::Min10Float
    }

    pub fn is_integer(self) -> bool {
        self != Self::Bool && !self.is_float()
    }

    pub fn bytes(self) -> u32 {
        if self == Self::Double { 8 } else { 4 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::front::hlsl) enum Major {
    Row,
    Column,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::front::hlsl) enum Shape {
    Scalar,
    Vector,
    Matrix,
}

/// A scalar, a vector (which is one row) or a matrix.
#[derive(Clone, Copy, Debug)]
pub(in crate::front::hlsl) struct Numeric {
    pub scalar: Scalar,
    pub shape: Shape,
    pub rows: u8,
    pub columns: u8,
    /// `None` until a declaration settles it.
    pub major: Option<Major>,
}

impl Numeric {
    pub const fn scalar(scalar: Scalar) -> Self {
        Self { scalar, shape: Shape::Scalar, rows: 1, columns: 1, major: None }
    }

    pub const fn vector(scalar: Scalar, columns: u8) -> Self {
        Self { shape: Shape::Vector, columns, ..Self::scalar(scalar) }
    }

    /// A vector, or a scalar if `width` is 1.
    pub const fn wide(scalar: Scalar, width: u8) -> Self {
        if width == 1 { Self::scalar(scalar) } else { Self::vector(scalar, width) }
    }

    pub const fn matrix(scalar: Scalar, rows: u8, columns: u8) -> Self {
        Self { scalar, shape: Shape::Matrix, rows, columns, major: None }
    }

    pub fn with(self, scalar: Scalar) -> Self {
        Self { scalar, ..self }
    }

    pub fn count(self) -> u32 {
        u32::from(self.rows * self.columns)
    }

    pub fn is_column_major(self) -> bool {
        self.shape == Shape::Matrix && self.major != Some(Major::Row)
    }

    /// How many registers it takes, and how many components of each.
    pub fn registers(self) -> (u32, u32) {
        let (rows, columns) = (self.rows.into(), self.columns.into());
        if self.is_column_major() { (columns, rows) } else { (rows, columns) }
    }

    /// The register and the place in it of a component.
    pub fn register_of(self, component: u32) -> (u32, u32) {
        let (row, column) = (component / u32::from(self.columns), component % u32::from(self.columns));
        if self.is_column_major() { (column, row) } else { (row, column) }
    }
}
