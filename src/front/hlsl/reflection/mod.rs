//! What bytecode tells about its uniforms: `RDEF` for DXBC, and the constant table for Direct3D 9.

mod d3d9;
mod dxbc;

use super::Settings;
use super::layout::Layout;
use super::limits::{self, Depth};
use super::lower;
use super::source::{Diagnostic, Result, require, warn};
use super::tree::{Program, Storage, VariableId};
use super::types::{Numeric, Scalar, Shape, Type};

const CREATOR: &str = "dxlate HLSL compiler";

pub(super) struct Reflector<'a> {
    pub program: &'a Program,
    pub layout: &'a Layout,
    pub settings: Settings,
    /// By variable: how many of its rows are read.
    pub rows: &'a [u32],
    pub diagnostics: &'a mut Vec<Diagnostic>,
    pub depth: Depth,
    pub work: usize,
}

/// `D3D_SHADER_VARIABLE_CLASS`, which Direct3D 9 shares.
fn class(numeric: Numeric) -> u16 {
    match numeric.shape {
        Shape::Scalar => 0,
        Shape::Vector => 1,
        Shape::Matrix => 2 + u16::from(numeric.is_column_major()),
    }
}

impl Reflector<'_> {
    fn name(&self, id: VariableId) -> String {
        let name = &self.program.names[self.program[id].name];
        if self.program[id].storage == Storage::Local && self.settings.is_d3d9() {
            format!("${name}")
        } else {
            name.to_owned()
        }
    }

    /// Types are written out in full at each use, so a short source can make a long table.
    fn spend(&mut self, ty: Type, id: VariableId) -> Result<()> {
        let (program, (inner, _)) = (self.program, self.program.types.innermost(ty));
        self.work += 8 + program.spell(inner).len() / 8;
        require!(self.work <= limits::WORK, Limit: program[id].at, "the uniforms have too many members");
        let Type::Struct(structure) = inner else { return Ok(()) };
        program.types[structure].fields.iter().try_for_each(|field| {
            self.work += program.names[field.name].len() / 8;
            self.spend(field.ty, id)
        })
    }

    /// A uniform's default value as its buffer would hold it, if it has one that can be computed.
    fn default(&mut self, id: VariableId) -> Result<Option<Vec<u8>>> {
        let (variable, types, packing) = (&self.program[id], &self.program.types, self.layout.packing);
        let Some(value) = variable.initializer else { return Ok(None) };
        let bits = match lower::constant(self.program, value, self.depth, &mut self.work) {
            Err(error) if error.kind == Some(crate::ErrorKind::Limit) => return Err(error),
            Err(error) => {
                warn(self.diagnostics, error.at, format_args!("the default value is left out: {}", error.message));
                return Ok(None);
            }
            Ok(bits) => bits,
        };
        let mut bytes = vec![0; types.bytes(variable.ty, packing) as usize];
        for (component, bits) in bits.into_iter().enumerate() {
            let found = types.locate(variable.ty, component as u32);
            let Some(scalar) = found.ty.numeric().map(|numeric| numeric.scalar.storage()) else { continue };
            let bits = match (scalar, self.settings.is_d3d9()) {
                (Scalar::Int, true) => (bits as i32 as f32).to_bits().into(),
                (Scalar::Uint | Scalar::Bool, true) => (bits as f32).to_bits().into(),
                (Scalar::Bool, false) => bits.wrapping_neg(),
                _ => bits,
            };
            let (offset, size) = (found.offset(packing) as usize, scalar.bytes() as usize);
            bytes[offset..offset + size].copy_from_slice(&bits.to_le_bytes()[..size]);
        }
        Ok(Some(bytes))
    }
}
