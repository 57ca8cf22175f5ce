//! Hands each `dx.op` call to the module for its subject.

use super::Translator;
use super::values::Item;
use crate::error::{Result, bail, error};
use crate::format::bitcode::{Inst, TypeId, ValueId};
use crate::format::dxil::opcode::Opcode;
use crate::ir::{Op, Scalar, Type, barrier};

#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub opcode: Opcode,
    /// Those after the opcode.
    arguments: &'a [ValueId],
    /// The type of the result.
    pub ty: TypeId,
    /// If the result is a struct, a bit for each member that is read.
    pub members: u8,
}

impl<'a> Call<'a> {
    /// The first `N` arguments.
    #[inline]
    pub(super) fn args<const N: usize>(&self) -> Result<[ValueId; N]> {
        self.args_from(0)
    }

    #[inline]
    pub(super) fn args_from<const N: usize>(&self, start: usize) -> Result<[ValueId; N]> {
        let found = self.arguments.get(start..).and_then(<[ValueId]>::first_chunk);
        found.copied().ok_or_else(|| error!(Invalid, "dx.op {:?} has too few arguments", self.opcode))
    }

    #[inline]
    pub(super) fn arg(&self, index: usize) -> Result<ValueId> {
        self.args_from(index).map(|[argument]| argument)
    }
}

impl<'a> Translator<'a> {
    /// `index` is the call's place among the module's instructions.
    #[inline(never)]
    pub(super) fn operation(&mut self, index: u32, inst: &'a Inst) -> Result<Item> {
        use Opcode::*;
        let module = self.module;
        let &[callee, number, ref arguments @ ..] = module.operands(inst) else {
            bail!(Invalid, "a dx.op has no opcode")
        };
        let Some(opcode) = module.scalar(number).and_then(Opcode::decode) else {
            let name = self.callee(callee).map(|(index, _)| module.string(module.functions[index].name));
            bail!(
                Unsupported,
                "{}, which is no operation of shader model 6.8",
                name.unwrap_or_default().escape_debug()
            );
        };
        let members = self.uses.get(inst.result as usize).map_or(0, |uses| uses.members);
        let call = &Call { opcode, arguments, ty: inst.ty, members };
        let precise = module.attachments_of(index).any(|attachment| Some(attachment.kind) == self.precise_kind);
        self.set_precision(inst.ty, precise);

        let within = |first, last| (first..=last).contains(&opcode);
        match opcode {
            _ if within(FAbs, Dot4) || within(DerivCoarseX, DerivFineY) => self.math(call),
            MakeDouble | SplitDouble | Dot2AddHalf | Dot4AddI8Packed | Dot4AddU8Packed | Unpack4x8 | Pack4x8 => {
                self.packing(call)
            }
            _ if within(BitcastI16toF16, LegacyDoubleToUInt32) => self.packing(call),

            CreateHandle | CreateHandleFromBinding | CreateHandleFromHeap | CreateHandleForLib | AnnotateHandle => {
                self.create_handle(call)
            }
            CBufferLoad | CBufferLoadLegacy => self.load_constant(call),
            BufferLoad | RawBufferLoad => self.load_buffer(call),
            BufferStore | RawBufferStore => self.store_buffer(call),
            AtomicBinOp | AtomicCompareExchange => self.atomic(call).map(Item::from),
            BufferUpdateCounter => self.update_counter(call).map(Item::from),
            Sample | SampleBias | SampleLevel | SampleGrad | SampleCmp | SampleCmpLevelZero | SampleCmpLevel
            | SampleCmpGrad | SampleCmpBias => self.sample(call),
            TextureGather | TextureGatherCmp | TextureGatherRaw => self.gather(call),
            TextureLoad => self.load_texture(call),
            TextureStore | TextureStoreSample => self.store_texture(call),
            GetDimensions => self.dimensions(call),
            CalculateLOD => self.calculate_lod(call).map(Item::from),
            Texture2DMSGetSamplePosition | RenderTargetGetSamplePosition | RenderTargetGetSampleCount => {
                self.sample_pattern(call)
            }
            CheckAccessFullyMapped => {
                let status = self.int(call.arg(0)?)?;
                Ok(self.b.reinterpret(status, Scalar::Bool).into())
            }

            LoadInput
            | LoadOutputControlPoint
            | LoadPatchConstant
            | AttributeAtVertex
            | EvalSnapped
            | EvalSampleIndex
            | EvalCentroid => self.load_signature(call).map(Item::from),
            StoreOutput | StorePatchConstant | StoreVertexOutput | StorePrimitiveOutput => self.store_signature(call),
            EmitStream | CutStream | EmitThenCutStream | SetMeshOutputCounts | EmitIndices | GetMeshPayload
            | DispatchMesh => self.make_geometry(call),
            Discard => {
                let condition = self.typed(call.arg(0)?, Type::BOOL)?;
                self.b.discard(condition);
                Ok(Item::default())
            }
            Barrier | BarrierByMemoryType | BarrierByMemoryHandle => {
                barrier_bits(self, call).map(|bits| self.barrier(bits))
            }
            CycleCounterLegacy => {
                Ok(Item::members(self.b.emit(Op::Clock, Scalar::I32.x(2), 0, []), Default::default()))
            }

            WaveGetLaneIndex | WaveGetLaneCount => self.system_value(call).map(Item::from),
            _ if within(WaveIsFirstLane, QuadOp) || within(WaveMatch, WaveMultiPrefixBitCount) => self.wave(call),
            WaveAllBitCount | WavePrefixBitCount | QuadVote => self.wave(call),

            _ if within(IgnoreHit, CallShader) => self.ray_pipeline(call),
            GeometryIndex => self.system_value(call).map(Item::from),
            _ if within(AllocateRayQuery, QueryCommittedInstanceContributionToHitGroupIndex) => self.ray_query(call),

            _ if within(WriteSamplerFeedback, WriteSamplerFeedbackGrad) => bail!(Unsupported, "sampler feedback"),
            _ if within(AllocateNodeOutputRecords, GetRemainingRecursionLevels) => bail!(Unsupported, "work graphs"),
            _ if within(TempRegLoad, MinPrecXRegStore) => {
                bail!(Invalid, "dx.op {opcode:?}, which finished DXIL cannot have")
            }
            _ => self.system_value(call).map(Item::from),
        }
    }

    pub(super) fn barrier(&mut self, bits: u32) -> Item {
        self.flush_output();
        if bits != 0 {
            self.b.emit(Op::Barrier, Type::VOID, bits, []);
        }
        Item::default()
    }
}

fn barrier_bits(translator: &Translator, call: &Call) -> Result<u32> {
    let when = |flags: u32, flag: u32, bits: u32| if flags & flag != 0 { bits } else { 0 };
    if call.opcode == Opcode::Barrier {
        let mode = translator.immediate(call.arg(0)?)?;
        let meanings = [barrier::THREADS, barrier::UAV_DEVICE, barrier::UAV_GROUP, barrier::SHARED];
        return Ok((0..).zip(meanings).map(|(bit, meaning)| when(mode, 1 << bit, meaning)).sum());
    }
    const UAV_MEMORY: u32 = 1;
    const SHARED_MEMORY: u32 = 2;
    const GROUP_SYNC: u32 = 1;
    const DEVICE_SCOPE: u32 = 4;
    let [subject, semantics] = call.args()?;
    let memory = if call.opcode == Opcode::BarrierByMemoryType { translator.immediate(subject)? } else { UAV_MEMORY };
    let semantics = translator.immediate(semantics)?;
    let uav = if semantics & DEVICE_SCOPE != 0 { barrier::UAV_DEVICE } else { barrier::UAV_GROUP };
    Ok(when(semantics, GROUP_SYNC, barrier::THREADS)
        | when(memory, UAV_MEMORY, uav)
        | when(memory, SHARED_MEMORY, barrier::SHARED))
}
