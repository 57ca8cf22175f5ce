//! Execution models and modes: what an entry point declares, and what its code turns out to need.

use rspirv::spirv::{ExecutionMode as Mode, ExecutionModel as Model};

use super::Writer;
use super::entry::GROUP_STAGES;
use crate::error::error;
use crate::ir::{Denormals, Domain, Partitioning, Primitive, Scalar};
use crate::{Feature, ShaderModel, Stage};

/// Those of the current entry point, each with its operands and their number.
pub(super) type Modes = Vec<(Mode, [u32; 3], usize)>;

impl Writer<'_> {
    pub(super) fn mode<const N: usize>(&mut self, mode: Mode, operands: [u32; N]) {
        let mode = (mode, std::array::from_fn(|i| operands.get(i).copied().unwrap_or(0)), N);
        if !self.modes.contains(&mode) {
            self.modes.push(mode);
        }
    }

    /// Adds the modes that the entry point declares.
    pub(super) fn stage_modes(&mut self) -> Model {
        let entry = self.entry;
        if GROUP_STAGES.contains(&entry.stage) {
            let threads = entry.thread_group.into_iter().try_fold(1, u32::checked_mul);
            self.require(matches!(threads, Some(1..=1024)), "a thread group must have 1 to 1024 threads");
            self.mode(Mode::LocalSize, entry.thread_group);
        }
        let (model, feature) = match entry.stage {
            Stage::Vertex => (Model::Vertex, None),
            Stage::Compute => (Model::GLCompute, None),
            Stage::Pixel => {
                self.mode(Mode::OriginUpperLeft, []);
                if entry.early_depth_stencil {
                    self.mode(Mode::EarlyFragmentTests, []);
                }
                (Model::Fragment, None)
            }
            Stage::Geometry => {
                self.geometry_modes();
                (Model::Geometry, Some(Feature::GeometryShader))
            }
            Stage::Hull | Stage::Domain => {
                self.tessellation_modes();
                let model =
                    if entry.stage == Stage::Hull { Model::TessellationControl } else { Model::TessellationEvaluation };
                (model, Some(Feature::TessellationShader))
            }
            Stage::Mesh => {
                self.require(
                    entry.output_vertices.max(entry.output_primitives) <= 256,
                    "a mesh has at most 256 vertices and primitives",
                );
                self.mode(Mode::OutputVertices, [entry.output_vertices.max(1)]);
                self.mode(Mode::OutputPrimitivesEXT, [entry.output_primitives.max(1)]);
                self.mode(
                    if entry.output_primitive == Primitive::Lines {
                        Mode::OutputLinesEXT
                    } else {
                        Mode::OutputTrianglesEXT
                    },
                    [],
                );
                (Model::MeshEXT, Some(Feature::MeshShader))
            }
            Stage::Amplification => (Model::TaskEXT, Some(Feature::TaskShader)),
            Stage::RayGeneration => (Model::RayGenerationKHR, Some(Feature::RayTracingPipeline)),
            Stage::Intersection => (Model::IntersectionKHR, Some(Feature::RayTracingPipeline)),
            Stage::AnyHit => (Model::AnyHitKHR, Some(Feature::RayTracingPipeline)),
            Stage::ClosestHit => (Model::ClosestHitKHR, Some(Feature::RayTracingPipeline)),
            Stage::Miss => (Model::MissKHR, Some(Feature::RayTracingPipeline)),
            Stage::Callable => (Model::CallableKHR, Some(Feature::RayTracingPipeline)),
            Stage::Library => {
                self.require(false, "an entry point has no stage");
                (Model::Vertex, None)
            }
        };
        feature.into_iter().for_each(|feature| self.asm.need(feature));
        model
    }

    fn geometry_modes(&mut self) {
        let entry = self.entry;
        self.require(
            entry.output_vertices <= 1024 && entry.instances <= 32,
            "a geometry shader has at most 1024 vertices and 32 instances",
        );
        if entry.input_vertices != 0 && entry.input_vertices != entry.input_primitive.vertices() {
            self.fail(error!(Unsupported, "Vulkan has no geometry shaders that take patches"));
        }
        let input = match entry.input_primitive {
            Primitive::Points => Mode::InputPoints,
            Primitive::Lines => Mode::InputLines,
            Primitive::Triangles => Mode::Triangles,
            Primitive::LinesAdjacency => Mode::InputLinesAdjacency,
            Primitive::TrianglesAdjacency => Mode::InputTrianglesAdjacency,
        };
        let output = match entry.output_primitive {
            Primitive::Points => Mode::OutputPoints,
            Primitive::Lines | Primitive::LinesAdjacency => Mode::OutputLineStrip,
            Primitive::Triangles | Primitive::TrianglesAdjacency => Mode::OutputTriangleStrip,
        };
        self.mode(input, []);
        self.mode(output, []);
        self.mode(Mode::OutputVertices, [entry.output_vertices.max(1)]);
        self.mode(Mode::Invocations, [entry.instances.max(1)]);
    }

    fn tessellation_modes(&mut self) {
        let entry = self.entry;
        self.require(entry.input_vertices.max(entry.output_vertices) <= 32, "a patch has at most 32 control points");
        match entry.domain {
            Some(Domain::Isolines) => self.mode(Mode::Isolines, []),
            Some(Domain::Triangles) => self.mode(Mode::Triangles, []),
            Some(Domain::Quads) => self.mode(Mode::Quads, []),
            None => {}
        }
        if entry.stage == Stage::Domain {
            return;
        }
        self.mode(Mode::OutputVertices, [entry.output_vertices.max(1)]);
        match entry.partitioning {
            Some(Partitioning::FractionalOdd) => self.mode(Mode::SpacingFractionalOdd, []),
            Some(Partitioning::FractionalEven) => self.mode(Mode::SpacingFractionalEven, []),
            _ => self.mode(Mode::SpacingEqual, []),
        }
        self.mode(if entry.counter_clockwise { Mode::VertexOrderCcw } else { Mode::VertexOrderCw }, []);
        if entry.output_primitive == Primitive::Points {
            self.mode(Mode::PointMode, []);
        }
    }

    /// Asks for Direct3D's treatment of NaN, infinity and denormals, as far as the device offers it.
    pub(super) fn float_modes(&mut self) {
        let single = match self.entry.denormals {
            Denormals::Any => None,
            Denormals::Flush => Some((Feature::DenormFlush32, Mode::DenormFlushToZero)),
            Denormals::Preserve => Some((Feature::DenormPreserve32, Mode::DenormPreserve)),
        };
        let sizes = [
            (Scalar::F16, Feature::InfNanPreserve16, Some((Feature::DenormPreserve16, Mode::DenormPreserve))),
            (Scalar::F32, Feature::InfNanPreserve32, single),
            (Scalar::F64, Feature::InfNanPreserve64, Some((Feature::DenormPreserve64, Mode::DenormPreserve))),
        ];
        for (scalar, specials, denormals) in sizes {
            if !self.asm.has_type(scalar) {
                continue;
            }
            if self.try_feature(specials) {
                self.mode(Mode::SignedZeroInfNanPreserve, [scalar.bits()]);
            }
            if let Some((feature, mode)) = denormals
                && self.has(Feature::DenormIndependence)
                && self.try_feature(feature)
            {
                self.mode(mode, [scalar.bits()]);
            }
        }
    }

    pub(super) fn wave_modes(&mut self) {
        if self.state.uses_waves && self.try_feature(Feature::MaximalReconvergence) {
            self.mode(Mode::MaximallyReconvergesKHR, []);
        }
        if self.entry.full_quads && self.entry.stage == Stage::Pixel && self.try_feature(Feature::QuadControl) {
            self.mode(Mode::RequireFullQuadsKHR, []);
        }
        if self.entry.wave_size.is_some() {
            self.asm.need(Feature::SubgroupSizeControl);
        }
    }

    /// Whether the stage has derivatives.
    pub(super) fn has_derivatives(&self) -> bool {
        self.entry.stage == Stage::Pixel || self.group_quads().is_some()
    }

    /// How SM6.6 makes quads of a thread group.
    pub(super) fn group_quads(&self) -> Option<(Feature, Mode)> {
        match self.entry.thread_group {
            _ if !GROUP_STAGES.contains(&self.entry.stage) || self.module.model < ShaderModel::new(6, 6) => None,
            [x, 1, 1] if x % 4 == 0 => Some((Feature::ComputeDerivativeLinear, Mode::DerivativeGroupLinearKHR)),
            [x, y, _] if x % 2 == 0 && y % 2 == 0 => {
                Some((Feature::ComputeDerivativeQuads, Mode::DerivativeGroupQuadsKHR))
            }
            _ => None,
        }
    }

    /// Such a thread group may not take derivatives, yet shaders ship that do. Theirs are 0, and so is the level.
    pub(super) fn has_broken_quads(&self) -> bool {
        GROUP_STAGES.contains(&self.entry.stage) && !self.has_derivatives()
    }

    pub(super) fn need_derivatives(&mut self) {
        self.require(
            self.has_derivatives(),
            "derivatives need a pixel shader, or an SM6.6 thread group of whole quads",
        );
        if let Some((feature, mode)) = self.group_quads() {
            self.asm.need(feature);
            self.mode(mode, []);
        }
    }
}
