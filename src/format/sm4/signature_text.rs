//! Signatures as the comment tables that FXC puts above a listing.

use std::fmt::{self, Display, Formatter};

use super::disassemble::Letters;
use super::{File, Opcode, Program, Select, fields};
use crate::Stage;
use crate::error::{Result, error};
use crate::format::container::Container;
use crate::format::container::signature::{Element, SignatureKind};

const TITLES: [(SignatureKind, &str); 3] = [
    (SignatureKind::Input, "Input signature:"),
    (SignatureKind::Output, "Output signature:"),
    (SignatureKind::Patch, "Patch Constant signature:"),
];

/// Each `D3D_NAME` with its word in the table, its semantic, and the file that holds it if it has one to itself.
const SYSTEM_VALUES: [(u32, &str, &str, Option<File>); 24] = [
    (0, "NONE", "TEXCOORD", None),
    (1, "POS", "SV_Position", None),
    (2, "CLIPDST", "SV_ClipDistance", None),
    (3, "CULLDST", "SV_CullDistance", None),
    (4, "RTINDEX", "SV_RenderTargetArrayIndex", None),
    (5, "VPINDEX", "SV_ViewportArrayIndex", None),
    (6, "VERTID", "SV_VertexID", None),
    (7, "PRIMID", "SV_PrimitiveID", None),
    (8, "INSTID", "SV_InstanceID", None),
    (9, "FFACE", "SV_IsFrontFace", None),
    (10, "SAMPLE", "SV_SampleIndex", None),
    (11, "QUADEDGE", "SV_TessFactor", None),
    (12, "QUADINT", "SV_InsideTessFactor", None),
    (13, "TRIEDGE", "SV_TessFactor", None),
    (14, "TRIINT", "SV_InsideTessFactor", None),
    (15, "LINEDET", "SV_TessFactor", None),
    (16, "LINEDEN", "SV_TessFactor", None),
    (64, "TARGET", "SV_Target", None),
    (65, "DEPTH", "SV_Depth", Some(File::Depth)),
    (66, "COVERAGE", "SV_Coverage", Some(File::OutputCoverage)),
    (67, "DEPTHGE", "SV_DepthGreaterEqual", Some(File::DepthGreaterEqual)),
    (68, "DEPTHLE", "SV_DepthLessEqual", Some(File::DepthLessEqual)),
    (69, "STENCILREF", "SV_StencilRef", Some(File::StencilRef)),
    (70, "INNERCOV", "SV_InnerCoverage", Some(File::InnerCoverage)),
];

const COMPONENT_TYPES: [&str; 4] = ["unknown", "uint", "int", "float"];
const UINT: u32 = 1;
const SINT: u32 = 2;
const FLOAT: u32 = 3;

/// The three signatures, in the order of [`TITLES`].
#[derive(Default)]
pub(super) struct Signatures<'a>(pub [Vec<Element<'a>>; 3]);

impl<'a> Signatures<'a> {
    pub(super) fn read(container: Container<'a>) -> Result<Self> {
        let [input, output, patch] = TITLES.map(|(kind, _)| container.signature(kind));
        Ok(Self([input?, output?, patch?]))
    }

    /// Reads the tables in a listing's comments. One that is not there is made up from the declarations.
    pub(super) fn parse(text: &'a str, program: &Program) -> Result<Self> {
        let mut signatures = Self::declared_by(program);
        let mut table = None;
        for comment in text.lines().map(|line| line.trim().strip_prefix("//").map(str::trim)) {
            if let Some(index) = TITLES.iter().position(|(_, title)| Some(*title) == comment) {
                signatures.0[index].clear();
                table = Some(index);
            } else if let (Some(index), Some(row)) = (table, comment) {
                let cells: Vec<_> = row.split_whitespace().collect();
                if cells.len() >= 6 && cells[1].parse::<u32>().is_ok() {
                    let element = parse_row(&cells, is_written(index, program.stage));
                    signatures.0[index].push(element.ok_or_else(|| error!(Invalid, "bad signature row `{row}`"))?);
                }
            } else {
                table = None;
            }
        }
        Ok(signatures)
    }

    /// An element for each declared register. User values are `TEXCOORD`s, and floats.
    fn declared_by(program: &Program) -> Self {
        let mut signatures = Self::default();
        let (mut stream, mut in_patch_phase) = (0, false);
        for instruction in &program.instructions {
            let opcode = instruction.opcode;
            in_patch_phase |= matches!(opcode, Opcode::HsForkPhase | Opcode::HsJoinPhase);
            let [operand] = program.operands(instruction) else { continue };
            if opcode == Opcode::DclStream {
                stream = operand.words[0];
            }
            if !(Opcode::DclInput..=Opcode::DclOutputSiv).contains(&opcode) {
                continue;
            }
            let own_file = SYSTEM_VALUES.iter().find(|row| row.3 == Some(operand.file));
            let table = match operand.file {
                File::Input | File::InputControlPoint => 0,
                File::Output if in_patch_phase => 2,
                File::PatchConstant if program.stage == Stage::Domain => 2,
                File::Output => 1,
                _ if own_file.is_some() && opcode == Opcode::DclOutput => 1,
                _ => continue,
            };
            let register = operand.rank.checked_sub(1).map_or(u32::MAX, |last| operand.words[usize::from(last)]);
            let (system_value, semantic_index) = match (own_file, program.literals(instruction)) {
                (Some(row), _) => (row.0, 0),
                (_, &[name]) => fields::name_in_signature(name),
                _ if table == 1 && program.stage == Stage::Pixel => (64, register),
                _ => (0, register),
            };
            let (elements, mask) = (&mut signatures.0[table], operand.select.mask());
            let stream = if table == 1 { stream } else { 0 };
            let place = (stream, register, system_value);
            if let Some(same) = elements.iter_mut().find(|e| (e.stream, e.register, e.system_value) == place) {
                same.mask |= mask;
                continue;
            }
            let semantic = SYSTEM_VALUES.iter().find(|row| row.0 == system_value).map_or("", |row| row.2);
            elements.push(Element {
                stream,
                semantic: semantic.into(),
                semantic_index,
                system_value,
                component_type: if matches!(system_value, 4..=10 | 66 | 69) { UINT } else { FLOAT },
                register,
                mask,
                usage_mask: if is_written(table, program.stage) { !mask & 15 } else { mask },
                min_precision: 0,
            });
        }
        // Without a control point phase, a hull shader passes its input through.
        let has_phase = program.instructions.iter().any(|i| i.opcode == Opcode::HsControlPointPhase);
        if program.stage == Stage::Hull && !has_phase {
            signatures.0[1] = signatures.0[0].clone();
        }
        signatures
    }
}

/// Whether the shader writes the signature, whose usage masks then hold the components that it leaves out.
fn is_written(table: usize, stage: Stage) -> bool {
    table == 1 || table == 2 && stage == Stage::Hull
}

fn parse_row<'a>(cells: &[&'a str], is_written: bool) -> Option<Element<'a>> {
    let &[name, index, mask, register, system_value, format, ref used @ ..] = cells else { return None };
    let (stream, semantic) = match name.split_once(':') {
        Some((stream, semantic)) => (stream.strip_prefix('m')?.parse().ok()?, semantic),
        None => (0, name),
    };
    let min_precision = fields::PRECISIONS.iter().position(|name| *name == format).unwrap_or(0);
    let component_type = match min_precision {
        0 => COMPONENT_TYPES.iter().position(|name| *name == format)? as u32,
        4 => SINT,
        5 => UINT,
        _ => FLOAT,
    };
    let bits = |letters: &str| match letters {
        "N/A" | "YES" => 1,
        _ => letters.chars().filter_map(|letter| "xyzw".find(letter)).fold(0, |mask, i| mask | 1 << i),
    };
    let used = bits(&used.concat());
    Some(Element {
        stream,
        semantic: semantic.into(),
        semantic_index: index.parse().ok()?,
        system_value: SYSTEM_VALUES.iter().find(|row| row.1 == system_value)?.0,
        component_type,
        register: register.parse().unwrap_or(u32::MAX),
        mask: bits(mask),
        usage_mask: if is_written { !used & 15 } else { used },
        min_precision: min_precision as u32,
    })
}

/// The tables of a shader of some stage.
pub(super) struct Tables<'a>(pub Signatures<'a>, pub Stage);

impl Display for Tables<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self(Signatures(tables), stage) = self;
        for (table, elements) in tables.iter().enumerate().filter(|(_, elements)| !elements.is_empty()) {
            writeln!(f, "//\n// {}\n//", TITLES[table].1)?;
            writeln!(f, "// Name                 Index   Mask Register SysValue  Format   Used")?;
            writeln!(f, "// -------------------- ----- ------ -------- -------- ------- ------")?;
            let has_streams = elements.iter().any(|element| element.stream != 0);
            for element in elements {
                write_row(f, element, has_streams, is_written(table, *stage))?;
            }
            writeln!(f, "//")?;
        }
        Ok(())
    }
}

fn write_row(f: &mut Formatter, element: &Element, has_streams: bool, is_written: bool) -> fmt::Result {
    let stream = if has_streams { format!("m{}:", element.stream) } else { String::new() };
    let name = format!("{stream}{}", element.semantic.escape_debug());
    // FXC stores no `D3D_NAME` for a pixel shader's outputs.
    let is_named = |row: &&(u32, &str, &str, _)| row.0 >= 64 && row.2.eq_ignore_ascii_case(&element.semantic);
    let by_name = SYSTEM_VALUES.iter().find(is_named).filter(|_| is_written);
    let row = by_name.or(SYSTEM_VALUES.iter().find(|row| row.0 == element.system_value));
    let register = match (element.register, row.and_then(|row| row.3)) {
        (u32::MAX, file) => file.map_or("N/A", File::name).to_owned(),
        (register, _) => register.to_string(),
    };
    let precision = fields::PRECISIONS.get(element.min_precision as usize).filter(|name| !name.is_empty());
    let format = precision.or(COMPONENT_TYPES.get(element.component_type as usize)).unwrap_or(&"unknown");
    let used = if is_written { element.mask & !element.usage_mask } else { element.usage_mask };
    let [mask, used] = [element.mask, used].map(|mask| Letters(Select::Mask(mask)));
    let (index, system_value) = (element.semantic_index, row.map_or("unknown", |row| row.1));
    let line = format!("// {name:20} {index:5} {mask:>6} {register:>8} {system_value:>8} {format:>7} {used:>6}");
    writeln!(f, "{}", line.trim_end())
}
