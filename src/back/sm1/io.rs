//! Gives each port its register and its declaration.

use super::code::{ALL, Operand, mask_of};

use super::select::Selector;
use crate::error::{Result, ensure, error};
use crate::format::sm1::{Dst, File, Instruction, Opcode, Reg};
use crate::ir::{Inst, Op, Port, Sampling};
use crate::options::{Semantic, Usage};

#[derive(Default)]
pub(super) struct Ports {
    pub declarations: Vec<Instruction>,
    /// By port: an input's register, or the variable that collects an output.
    operands: Vec<Operand>,
    /// The semantic, the register and the variable of each output.
    outputs: Vec<(Semantic, Dst, Operand)>,
    /// How many `v#` and `o#` have been given out.
    counts: [u16; 2],
}

/// The D3D9 name of what a port carries. The names of later models mean the same.
fn usage_name(port: &Port, pixel: bool) -> String {
    match port.semantic.to_ascii_lowercase().as_str() {
        "sv_position" if pixel && !port.output => "vpos",
        "sv_position" => "position",
        "sv_target" => "color",
        "sv_depth" => "depth",
        "sv_isfrontface" => "vface",
        name => name,
    }
    .into()
}

impl Selector<'_> {
    pub fn declare_ports(&mut self) -> Result<()> {
        let mut read = vec![false; self.module.ports.len()];
        for (inst, _) in
            self.module.insts.iter().zip(self.live).filter(|&(inst, &live)| live && inst.op == Op::LoadInput)
        {
            read[inst.imm as usize] = true;
        }
        for (port, read) in self.module.ports.iter().zip(read) {
            let operand = match port.output {
                true => self.declare_output(port)?,
                false if read => self.declare_input(port)?,
                false => Operand::default(),
            };
            self.ports.operands.push(operand);
        }
        Ok(())
    }

    fn no_such(&self, port: &Port) -> crate::Error {
        let side = if port.output { "output" } else { "input" };
        error!(Invalid, "{} has no {side} {}{}", self.profile.version, port.semantic, port.semantic_index)
    }

    fn semantic(&self, port: &Port) -> Result<Semantic> {
        let usage =
            Usage::from_name(&usage_name(port, self.profile.version.pixel)).filter(|_| port.semantic_index < 16);
        usage.map(|usage| Semantic::new(usage, port.semantic_index as u8)).ok_or_else(|| self.no_such(port))
    }

    /// The next of `count` registers that a declaration gives a semantic to.
    fn next_register(&mut self, file: File, count: u16) -> Result<Reg> {
        let (next, side) = if file == File::Input {
            (&mut self.ports.counts[0], "input")
        } else {
            (&mut self.ports.counts[1], "output")
        };
        ensure!(*next < count, Limit, "{} has only {count} {side} registers", self.profile.version);
        *next += 1;
        Ok(Reg::new(file, *next - 1))
    }

    fn declare_input(&mut self, port: &Port) -> Result<Operand> {
        let (version, mut width) = (self.profile.version, port.ty.width());
        let special = match usage_name(port, version.pixel).as_str() {
            "vpos" => Some(Reg::PIXEL),
            "vface" => Some(Reg::FACE),
            _ => None,
        };
        let (reg, semantic) = match special {
            Some(reg) if version.pixel && version.major >= 3 => {
                width = width.min(2);
                (reg, None)
            }
            _ => match self.semantic(port)? {
                semantic if !version.pixel => (self.next_register(File::Input, 16)?, Some(semantic)),
                Semantic { usage: Usage::Position, index: 0 } => return Err(self.no_such(port)),
                semantic if version.major >= 3 => (self.next_register(File::Input, 10)?, Some(semantic)),
                Semantic { usage: Usage::Color, index: index @ 0..2 } => (Reg::new(File::Input, index.into()), None),
                Semantic { usage: Usage::TexCoord, index: index @ 0..8 } => {
                    (Reg::new(File::Texture, index.into()), None)
                }
                _ => return Err(self.no_such(port)),
            },
        };
        let mask = if !version.pixel || reg == Reg::FACE { ALL } else { mask_of(width) };
        let flags = if version.pixel && port.sampling == Sampling::Centroid { Dst::CENTROID } else { 0 };
        match self.ports.declarations.iter_mut().find(|declaration| declaration.dst.reg == reg) {
            Some(declaration) => declaration.dst.mask |= mask,
            None => self.ports.declarations.push(Instruction::declare(Dst { flags, ..Dst::new(reg, mask) }, semantic)),
        }
        Ok(Operand::register(reg, width))
    }

    pub fn load_input(&mut self, inst: &Inst) -> Operand {
        let (operand, one) = (self.ports.operands[inst.imm as usize], Operand::from(1.0));
        let is = |reg| operand.place == Operand::register(reg, 1).place;
        if is(Reg::FACE) {
            // Only the sign of vFace has a meaning, and only `cmp` and `if` may read it.
            self.apply(Opcode::Cmp, [operand, one, -one])
        } else if is(Reg::PIXEL) && inst.ty.width() > 2 {
            self.join(&[operand.splat(0), operand.splat(1), 0.0.into()])
        } else {
            operand
        }
    }

    fn declare_output(&mut self, port: &Port) -> Result<Operand> {
        let (version, semantic, width) = (self.profile.version, self.semantic(port)?, port.ty.width());
        let (file, index) = (|file| Reg::new(file, semantic.index.into()), semantic.index);
        let (reg, mask) = match (version.pixel, semantic.usage, index) {
            (true, Usage::Color, 0..4) => (file(File::ColorOut), ALL),
            (true, Usage::Depth, 0) => (Reg::DEPTH, ALL),
            (false, usage, _) if version.major >= 3 => {
                let whole = matches!((usage, index), (Usage::Position | Usage::PointSize, 0));
                let dst = Dst::new(self.next_register(File::Output, 12)?, if whole { ALL } else { mask_of(width) });
                self.ports.declarations.push(Instruction::declare(dst, Some(semantic)));
                (dst.reg, dst.mask)
            }
            (false, Usage::Position, 0) => (Reg::POSITION, ALL),
            (false, Usage::Fog, 0) => (Reg::FOG, ALL),
            (false, Usage::PointSize, 0) => (Reg::POINT_SIZE, ALL),
            (false, Usage::Color, 0..2) => (file(File::AttributeOut), mask_of(width)),
            (false, Usage::TexCoord, 0..8) => (file(File::TexCoordOut), mask_of(width)),
            _ => return Err(self.no_such(port)),
        };
        let is_new = self.ports.outputs.iter().all(|output| output.0 != semantic);
        ensure!(is_new, Invalid, "the output {}{} is another under a second name", port.semantic, port.semantic_index);
        let variable = self.variable(width);
        self.copy(variable, mask_of(width), 0.0.into());
        self.ports.outputs.push((semantic, Dst::new(reg, mask), variable));
        Ok(variable)
    }

    pub fn store_output(&mut self, inst: &Inst) {
        let value = inst.args[1];
        let mask = mask_of(self.module[value].ty.width());
        self.assign(self.ports.operands[inst.imm as usize], mask, self.operand(value));
    }

    pub fn write_outputs(&mut self) {
        for (_, dst, variable) in std::mem::take(&mut self.ports.outputs) {
            self.copy(Operand::register(dst.reg, 4), dst.mask, variable);
        }
    }
}
