//! What a container says about its code as a whole: `SFI0`, the global flags and `STAT`.

use super::{Line, Writer};
use crate::format::container::requirements::Requirement;
use crate::format::sm4::{File, Instruction, Opcode, fields};
use crate::front::sm4::meanings::{INTERPOLATIONS, NAMES, PATCH};
use crate::ir::{Builtin, Op, Sampling};
use crate::{RegisterClass, ShaderModel, Stage};

/// The first model that has an instruction. Raw and structured memory is optional in SM4.
pub(super) fn first_model(opcode: Opcode) -> ShaderModel {
    use Opcode::*;
    match opcode {
        Lod | Gather4 | SamplePos | SampleInfo => ShaderModel::new(4, 1),
        DclThreadGroup | Sync | DclTgsmStructured => ShaderModel::new(4, 0),
        _ if opcode < HsDecls || uses_raw_memory(opcode) => ShaderModel::new(4, 0),
        _ => ShaderModel::new(5, 0),
    }
}

fn uses_raw_memory(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, DclUavRaw | DclUavStructured | DclResourceRaw | DclResourceStructured)
        || (LdRaw..=StoreStructured).contains(&opcode)
}

/// The words of `STAT`.
#[derive(Clone, Copy)]
enum Statistic {
    Instructions = 0,
    Temps = 1,
    Declarations = 3,
    Float = 4,
    Int = 5,
    Uint = 6,
    StaticFlow = 7,
    DynamicFlow = 8,
    ArrayElements = 10,
    ArrayAccesses = 11,
    Cuts = 12,
    Emits = 13,
    Samples = 14,
    Loads = 15,
    Comparisons = 16,
    Biases = 17,
    Gradients = 18,
    Moves = 19,
    ConditionalMoves = 20,
    Conversions = 21,
    InputPrimitive = 23,
    OutputTopology = 24,
    MaxVertices = 25,
    Gathers = 26,
    Lods = 27,
    SampleFrequency = 28,
    GsInstances = 29,
    ControlPoints = 30,
    TessOutput = 31,
    Partitioning = 32,
    Domain = 33,
    Barriers = 34,
    Atomics = 35,
    Stores = 36,
}

/// What an instruction adds to which statistic.
fn statistic(line: &Line, stage: Stage) -> Option<(Statistic, u32)> {
    use Opcode::*;
    let Line { instruction, operands, literals } = line;
    let (opcode, field) = (instruction.opcode, |field| instruction.get(field));
    let counted = match opcode {
        DclTemps => return Some((Statistic::Temps, literals[0])),
        DclIndexableTemp => return Some((Statistic::ArrayElements, literals[1])),
        DclInputPrimitive => return Some((Statistic::InputPrimitive, field(fields::INPUT_PRIMITIVE))),
        DclOutputTopology => return Some((Statistic::OutputTopology, field(fields::OUTPUT_TOPOLOGY))),
        DclMaxOut => return Some((Statistic::MaxVertices, literals[0])),
        DclGsInstances => return Some((Statistic::GsInstances, literals[0])),
        DclInputControlPointCount if stage == Stage::Hull => {
            return Some((Statistic::InputPrimitive, PATCH + field(fields::CONTROL_POINTS)));
        }
        DclInputControlPointCount | DclOutputControlPointCount => {
            return Some((Statistic::ControlPoints, field(fields::CONTROL_POINTS)));
        }
        DclTessOutputPrimitive => return Some((Statistic::TessOutput, field(fields::TESS_OUTPUT))),
        DclTessPartitioning => return Some((Statistic::Partitioning, field(fields::TESS_PARTITIONING))),
        DclTessDomain => return Some((Statistic::Domain, field(fields::TESS_DOMAIN))),
        _ if (DclInput..=DclOutputSiv).contains(&opcode) => Statistic::Declarations,
        Ret | Break => Statistic::StaticFlow,
        If | Loop | Switch => Statistic::DynamicFlow,
        Cut | CutStream => Statistic::Cuts,
        Emit | EmitStream => Statistic::Emits,
        Sample | SampleL | SampleClS | SampleLS => Statistic::Samples,
        SampleC | SampleCLz | SampleCClS | SampleCLzS => Statistic::Comparisons,
        SampleB | SampleBClS => Statistic::Biases,
        SampleD | SampleDClS => Statistic::Gradients,
        Gather4 | Gather4C | Gather4Po | Gather4PoC | Gather4S | Gather4CS | Gather4PoS | Gather4PoCS => {
            Statistic::Gathers
        }
        Lod => Statistic::Lods,
        Ld | LdMs | LdUavTyped | LdRaw | LdStructured | LdS | LdMsS | LdUavTypedS => Statistic::Loads,
        StoreUavTyped | StoreRaw | StoreStructured => Statistic::Stores,
        Mov if operands.iter().any(|operand| operand.file == File::IndexableTemp) => Statistic::ArrayAccesses,
        Mov | DMov => Statistic::Moves,
        MovC | DMovC => Statistic::ConditionalMoves,
        FtoI | FtoU | ItoF | UtoF | FtoD | DtoF | DtoI | DtoU | ItoD | UtoD | F16toF32 | F32toF16 => {
            Statistic::Conversions
        }
        Sync => Statistic::Barriers,
        _ if (AtomicAnd..=ImmAtomicUMin).contains(&opcode) => Statistic::Atomics,
        _ => match opcode.info().operands {
            _ if opcode.info().destinations == 0 || opcode.info().operands.contains(&b'r') => return None,
            [.., b'f' | b'd'] => Statistic::Float,
            [.., b'i'] => Statistic::Int,
            _ => Statistic::Uint,
        },
    };
    Some((counted, 1))
}

/// The system value that a declaration names.
fn named(line: &Line) -> Option<Builtin> {
    let name = line.literals.first().filter(|_| line.instruction.opcode.names_system_value())?;
    NAMES.meaning(*name).map(|(builtin, _)| builtin)
}

fn runs_per_sample(line: &Line) -> bool {
    let mode = INTERPOLATIONS.meaning(line.instruction.get(fields::INTERPOLATION));
    (Opcode::DclInputPs..=Opcode::DclInputPsSiv).contains(&line.instruction.opcode)
        && (matches!(mode, Some((_, Sampling::Sample))) || named(line) == Some(Builtin::SampleIndex))
}

impl Writer<'_> {
    pub(super) fn statistics(&self) -> Vec<u8> {
        let mut words = [0u32; 37];
        for line in &self.lines {
            let opcode = line.instruction.opcode;
            let is_marker = (Opcode::HsDecls..=Opcode::HsJoinPhase).contains(&opcode);
            words[Statistic::Instructions as usize] += u32::from(!opcode.is_declaration() && !is_marker);
            words[Statistic::SampleFrequency as usize] |= u32::from(runs_per_sample(line));
            match statistic(line, self.module.stage) {
                // Each phase or stream declares these anew.
                Some((statistic @ (Statistic::Temps | Statistic::OutputTopology), value)) => {
                    words[statistic as usize] = words[statistic as usize].max(value);
                }
                Some((statistic, value)) => words[statistic as usize] += value,
                None => {}
            }
        }
        let count = if self.module.model.major >= 5 { words.len() } else { Statistic::GsInstances as usize };
        words[..count].iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    /// The bits of `SFI0`.
    pub(super) fn requirements(&self) -> u64 {
        use Opcode::*;
        let (module, mut bits) = (self.module, 0);
        let (stage, model) = (module.stage, module.model);
        let mut require = |requirement: Requirement, needed: bool| bits |= requirement.bit() * u64::from(needed);
        for line @ Line { instruction, operands, .. } in &self.lines {
            let (opcode, file) = (instruction.opcode, operands.first().map(|operand| operand.file));
            let sets_layer = opcode == DclOutputSiv && matches!(named(line), Some(Builtin::Layer | Builtin::Viewport));
            require(Requirement::Doubles, opcode.info().operands.contains(&b'd'));
            require(Requirement::DoubleExtensions, (DDiv..=UtoD).contains(&opcode) && opcode != Msad);
            require(Requirement::ShaderExtensions, opcode == Msad);
            require(Requirement::TiledResources, opcode >= Gather4S);
            require(
                Requirement::RawBuffersInSm4,
                model.major == 4 && stage != Stage::Compute && uses_raw_memory(opcode),
            );
            require(Requirement::StencilRef, file == Some(File::StencilRef));
            require(Requirement::InnerCoverage, file == Some(File::InnerCoverage));
            require(Requirement::LayerFromAnyStage, sets_layer && stage != Stage::Geometry);
        }
        for &index in self.storage.declared.keys() {
            let resource = &module.resources[index];
            if resource.register.class == RegisterClass::Uav {
                require(Requirement::UavsAtEveryStage, !matches!(stage, Stage::Pixel | Stage::Compute));
                require(Requirement::Uavs64, resource.register.index >= 8 && !self.program.has_ranges());
                require(Requirement::Rovs, resource.rasterizer_ordered);
            }
        }
        for (inst, words) in module.insts.iter().zip(&self.values).filter(|(inst, _)| inst.op == Op::LoadTexel) {
            // Every device loads one 32-bit component.
            let uav = module.resource(inst.args[0]).filter(|resource| resource.register.class == RegisterClass::Uav);
            let defined = uav.filter(|_| !words.is_empty()).and_then(|uav| self.definition(uav));
            let is_other = defined.is_some_and(|defined| defined.flags & 0b1100 != 0 || defined.return_type < 3);
            require(Requirement::TypedUavLoadFormats, is_other);
        }
        let mut elements = self.io.signatures.iter().flatten();
        require(Requirement::MinimumPrecision, elements.any(|element| element.min_precision != 0));
        bits
    }

    pub(super) fn global_flags(&self, requirements: u64) -> Line {
        let implied = [
            (Requirement::Doubles, fields::DOUBLES),
            (Requirement::RawBuffersInSm4, fields::RAW_BUFFERS),
            (Requirement::MinimumPrecision, fields::MIN_PRECISION),
            (Requirement::DoubleExtensions, fields::DOUBLE_EXTENSIONS),
            (Requirement::ShaderExtensions, fields::SHADER_EXTENSIONS),
        ];
        let implied = implied.map(|(requirement, flag)| flag.with((requirements & requirement.bit() != 0).into()));
        let controls = implied.into_iter().sum::<u32>()
            | fields::REFACTORING_ALLOWED.with(1)
            | fields::EARLY_DEPTH_STENCIL.with(self.module.entries[0].early_depth_stencil.into());
        Line {
            instruction: Instruction::new(Opcode::DclGlobalFlags, controls),
            operands: Vec::new(),
            literals: Vec::new(),
        }
    }
}
