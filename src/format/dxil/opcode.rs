//! The operations that DXIL calls as `dx.op.*` functions, numbered by their first argument.

macro_rules! opcodes {
    ($($number:literal $name:ident)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[repr(u16)]
        pub(crate) enum Opcode {
            $($name = $number,)*
        }

        impl Opcode {
            /// `None` for reserved numbers and for those of models after 6.8.
            #[inline]
            pub(crate) fn decode(number: u64) -> Option<Self> {
                match number {
                    $($number => Some(Self::$name),)*
                    _ => None,
                }
            }
        }
    };
}

opcodes! {
    0 TempRegLoad 1 TempRegStore 2 MinPrecXRegLoad 3 MinPrecXRegStore 4 LoadInput 5 StoreOutput 6 FAbs 7 Saturate
    8 IsNaN 9 IsInf 10 IsFinite 11 IsNormal 12 Cos 13 Sin 14 Tan 15 Acos 16 Asin 17 Atan 18 Hcos 19 Hsin 20 Htan
    21 Exp 22 Frc 23 Log 24 Sqrt 25 Rsqrt 26 RoundNearest 27 RoundDown 28 RoundUp 29 RoundToZero 30 Bfrev
    31 Countbits 32 FirstbitLo 33 FirstbitHi 34 FirstbitSHi 35 FMax 36 FMin 37 IMax 38 IMin 39 UMax 40 UMin 41 IMul
    42 UMul 43 UDiv 44 UAddc 45 USubb 46 FMad 47 Fma 48 IMad 49 UMad 50 Msad 51 Ibfe 52 Ubfe 53 Bfi 54 Dot2 55 Dot3
    56 Dot4 57 CreateHandle 58 CBufferLoad 59 CBufferLoadLegacy 60 Sample 61 SampleBias 62 SampleLevel 63 SampleGrad
    64 SampleCmp 65 SampleCmpLevelZero 66 TextureLoad 67 TextureStore 68 BufferLoad 69 BufferStore
    70 BufferUpdateCounter 71 CheckAccessFullyMapped 72 GetDimensions 73 TextureGather 74 TextureGatherCmp
    75 Texture2DMSGetSamplePosition 76 RenderTargetGetSamplePosition 77 RenderTargetGetSampleCount 78 AtomicBinOp
    79 AtomicCompareExchange 80 Barrier 81 CalculateLOD 82 Discard 83 DerivCoarseX 84 DerivCoarseY 85 DerivFineX
    86 DerivFineY 87 EvalSnapped 88 EvalSampleIndex 89 EvalCentroid 90 SampleIndex 91 Coverage 92 InnerCoverage
    93 ThreadId 94 GroupId 95 ThreadIdInGroup 96 FlattenedThreadIdInGroup 97 EmitStream 98 CutStream
    99 EmitThenCutStream 100 GSInstanceID 101 MakeDouble 102 SplitDouble 103 LoadOutputControlPoint
    104 LoadPatchConstant 105 DomainLocation 106 StorePatchConstant 107 OutputControlPointID 108 PrimitiveID
    109 CycleCounterLegacy 110 WaveIsFirstLane 111 WaveGetLaneIndex 112 WaveGetLaneCount 113 WaveAnyTrue
    114 WaveAllTrue 115 WaveActiveAllEqual 116 WaveActiveBallot 117 WaveReadLaneAt 118 WaveReadLaneFirst
    119 WaveActiveOp 120 WaveActiveBit 121 WavePrefixOp 122 QuadReadLaneAt 123 QuadOp 124 BitcastI16toF16
    125 BitcastF16toI16 126 BitcastI32toF32 127 BitcastF32toI32 128 BitcastI64toF64 129 BitcastF64toI64
    130 LegacyF32ToF16 131 LegacyF16ToF32 132 LegacyDoubleToFloat 133 LegacyDoubleToSInt32 134 LegacyDoubleToUInt32
    135 WaveAllBitCount 136 WavePrefixBitCount 137 AttributeAtVertex 138 ViewID 139 RawBufferLoad 140 RawBufferStore
    141 InstanceID 142 InstanceIndex 143 HitKind 144 RayFlags 145 DispatchRaysIndex 146 DispatchRaysDimensions
    147 WorldRayOrigin 148 WorldRayDirection 149 ObjectRayOrigin 150 ObjectRayDirection 151 ObjectToWorld
    152 WorldToObject 153 RayTMin 154 RayTCurrent 155 IgnoreHit 156 AcceptHitAndEndSearch 157 TraceRay 158 ReportHit
    159 CallShader 160 CreateHandleForLib 161 PrimitiveIndex 162 Dot2AddHalf 163 Dot4AddI8Packed 164 Dot4AddU8Packed
    165 WaveMatch 166 WaveMultiPrefixOp 167 WaveMultiPrefixBitCount 168 SetMeshOutputCounts 169 EmitIndices
    170 GetMeshPayload 171 StoreVertexOutput 172 StorePrimitiveOutput 173 DispatchMesh 174 WriteSamplerFeedback
    175 WriteSamplerFeedbackBias 176 WriteSamplerFeedbackLevel 177 WriteSamplerFeedbackGrad 178 AllocateRayQuery
    179 QueryTraceRayInline 180 QueryProceed 181 QueryAbort 182 QueryCommitNonOpaqueTriangleHit
    183 QueryCommitProceduralPrimitiveHit 184 QueryCommittedStatus 185 QueryCandidateType
    186 QueryCandidateObjectToWorld3x4 187 QueryCandidateWorldToObject3x4 188 QueryCommittedObjectToWorld3x4
    189 QueryCommittedWorldToObject3x4 190 QueryCandidateProceduralPrimitiveNonOpaque
    191 QueryCandidateTriangleFrontFace 192 QueryCommittedTriangleFrontFace 193 QueryCandidateTriangleBarycentrics
    194 QueryCommittedTriangleBarycentrics 195 QueryRayFlags 196 QueryWorldRayOrigin 197 QueryWorldRayDirection
    198 QueryRayTMin 199 QueryCandidateTriangleRayT 200 QueryCommittedRayT 201 QueryCandidateInstanceIndex
    202 QueryCandidateInstanceID 203 QueryCandidateGeometryIndex 204 QueryCandidatePrimitiveIndex
    205 QueryCandidateObjectRayOrigin 206 QueryCandidateObjectRayDirection 207 QueryCommittedInstanceIndex
    208 QueryCommittedInstanceID 209 QueryCommittedGeometryIndex 210 QueryCommittedPrimitiveIndex
    211 QueryCommittedObjectRayOrigin 212 QueryCommittedObjectRayDirection 213 GeometryIndex
    214 QueryCandidateInstanceContributionToHitGroupIndex 215 QueryCommittedInstanceContributionToHitGroupIndex
    216 AnnotateHandle 217 CreateHandleFromBinding 218 CreateHandleFromHeap 219 Unpack4x8 220 Pack4x8
    221 IsHelperLane 222 QuadVote 223 TextureGatherRaw 224 SampleCmpLevel 225 TextureStoreSample
    238 AllocateNodeOutputRecords 239 GetNodeRecordPtr 240 IncrementOutputCount 241 OutputComplete
    242 GetInputRecordCount 243 FinishedCrossGroupSharing 244 BarrierByMemoryType 245 BarrierByMemoryHandle
    246 BarrierByNodeRecordHandle 247 CreateNodeOutputHandle 248 IndexNodeHandle 249 AnnotateNodeHandle
    250 CreateNodeInputRecordHandle 251 AnnotateNodeRecordHandle 252 NodeOutputIsValid
    253 GetRemainingRecursionLevels 254 SampleCmpGrad 255 SampleCmpBias 256 StartVertexLocation
    257 StartInstanceLocation
}
