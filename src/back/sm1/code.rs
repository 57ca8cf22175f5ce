//! Instructions on their way to being tokens.

use crate::format::sm1::{Opcode, Reg, Relative};
use crate::ir::components;

/// How far back a step is compared with others, which keeps the time linear.
pub(super) const REACH: usize = 128;
pub(super) const ALL: u8 = 0xf;
pub(super) const IDENTITY: [u8; 4] = [0, 1, 2, 3];

/// The first `width` components.
pub(super) fn mask_of(width: usize) -> u8 {
    (1 << width) - 1
}

/// Something with four components.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Place {
    #[default]
    None,
    /// A temporary that has no register yet.
    Temp(usize),
    Register(Reg, Option<Relative>),
    /// Numbers that have no `def` yet.
    Literal([f32; 4]),
}

/// A source. Whoever makes one that is narrower than four lanes repeats its last.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Operand {
    pub place: Place,
    pub lanes: [u8; 4],
    pub abs: bool,
    pub negate: bool,
}

impl Operand {
    pub fn new(place: Place, width: usize) -> Self {
        Self { place, lanes: IDENTITY.map(|lane| lane.min(width as u8 - 1)), abs: false, negate: false }
    }

    pub fn register(reg: Reg, width: usize) -> Self {
        Self::new(Place::Register(reg, None), width)
    }

    /// Lane `i` of the result is lane `pick(i)` of this one.
    pub fn swizzle(self, pick: impl Fn(usize) -> usize) -> Self {
        Self { lanes: std::array::from_fn(|i| self.lanes[pick(i)]), ..self }
    }

    pub fn splat(self, lane: usize) -> Self {
        self.swizzle(|_| lane)
    }

    /// Whether the lanes in `mask` are all one component.
    pub fn is_splat(&self, mask: u8) -> bool {
        components(mask).all(|i| self.lanes[i] == self.lanes[mask.trailing_zeros() as usize])
    }

    pub fn is_plain(&self) -> bool {
        !self.abs && !self.negate
    }

    /// Whether both have the same place and modifiers.
    pub fn goes_with(&self, other: &Self) -> bool {
        (self.place, self.abs, self.negate) == (other.place, other.abs, other.negate)
    }

    /// The lanes of a literal. Literals never have modifiers.
    pub fn numbers(&self) -> Option<[f32; 4]> {
        let Place::Literal(numbers) = self.place else { return None };
        Some(self.lanes.map(|lane| numbers[usize::from(lane)]))
    }

    pub fn is(&self, number: f32) -> bool {
        self.numbers() == Some([number; 4])
    }
}

impl From<f32> for Operand {
    fn from(number: f32) -> Self {
        [number; 4].into()
    }
}

impl From<[f32; 4]> for Operand {
    fn from(numbers: [f32; 4]) -> Self {
        let first_equal = |number: f32| numbers.iter().position(|other| other.to_bits() == number.to_bits());
        Self {
            lanes: numbers.map(|number| first_equal(number).unwrap_or(0) as u8),
            ..Self::new(Place::Literal(numbers), 4)
        }
    }
}

impl std::ops::Neg for Operand {
    type Output = Self;

    fn neg(self) -> Self {
        self.numbers()
            .map_or(Self { negate: !self.negate, ..self }, |numbers| numbers.map(|number| 0.0 - number).into())
    }
}

/// One instruction.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Step {
    pub opcode: Opcode,
    pub control: u8,
    /// The lanes of its coordinates that a sample uses.
    pub coordinates: u8,
    pub saturate: bool,
    pub dst: Place,
    pub mask: u8,
    /// Those that it does not have are [`Place::None`]. The operand of `texkill` is a source here.
    pub src: [Operand; 4],
}

/// How the lanes of the sources make the components of the result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    /// Each from the same lane.
    Parallel,
    /// One number in all of them.
    Broadcast,
    /// Each has its own meaning, or there is no result.
    Rigid,
}

impl Step {
    pub fn new(opcode: Opcode, dst: Place, mask: u8, sources: &[Operand]) -> Self {
        let mut src = [Operand::default(); 4];
        src[..sources.len()].copy_from_slice(sources);
        Self { opcode, dst, mask, src, ..Self::default() }
    }

    pub fn shape(&self) -> Shape {
        use Opcode::*;
        match self.opcode {
            Mov | MovA | Add | Mul | Mad | Min | Max | Abs | Frc | Slt | Sge | Cmp | Dsx | Dsy => Shape::Parallel,
            Dp3 | Dp4 | Rcp | Rsq | Exp | Log => Shape::Broadcast,
            _ => Shape::Rigid,
        }
    }

    pub fn samples(&self) -> bool {
        matches!(self.opcode, Opcode::TexLd | Opcode::TexLdl | Opcode::TexLdd)
    }

    pub fn is_flow(&self) -> bool {
        self.dst == Place::None && self.opcode != Opcode::TexKill && self.opcode != Opcode::Nop
    }

    /// Which lanes of source `i` it uses.
    pub fn lanes_used(&self, i: usize) -> u8 {
        match (self.opcode, i) {
            _ if self.shape() == Shape::Parallel => self.mask,
            (Opcode::Dp3, _) => mask_of(3),
            (Opcode::Dp4 | Opcode::TexKill, _) | (Opcode::SinCos, 1 | 2) => ALL,
            _ if self.samples() => self.coordinates,
            _ => 1,
        }
    }

    /// The temporaries that it reads, and which of their components.
    pub fn temps_read(&self) -> impl Iterator<Item = (usize, u8)> + use<'_> {
        self.src.iter().enumerate().filter_map(|(i, src)| {
            let Place::Temp(temp) = src.place else { return None };
            Some((temp, components(self.lanes_used(i)).fold(0, |mask, lane| mask | 1 << src.lanes[lane])))
        })
    }

    pub fn temp_written(&self) -> Option<usize> {
        if let Place::Temp(temp) = self.dst { Some(temp) } else { None }
    }
}

/// The body of a shader.
#[derive(Default)]
pub(super) struct Code {
    pub steps: Vec<Step>,
    /// For each temporary, whether a component of it may be written more than once.
    pub variable: Vec<bool>,
}

impl Code {
    /// The latest steps, last first, back to flow control or to one that writes any of `sources`.
    pub fn since_change(&self, sources: &[Operand]) -> impl Iterator<Item = &Step> {
        let keeps = |step: &&Step| !step.is_flow() && sources.iter().all(|source| source.place != step.dst);
        self.steps.iter().rev().take(REACH).take_while(keeps)
    }

    pub fn temp(&mut self, variable: bool) -> Place {
        self.variable.push(variable);
        Place::Temp(self.variable.len() - 1)
    }
}
