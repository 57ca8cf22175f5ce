//! Entry points, and the operations with which geometry, mesh and amplification shaders hand their work on.

use super::Translator;
use super::operation::Call;
use super::values::Item;
use crate::Stage;
use crate::error::{Result, bail, ensure};
use crate::format::bitcode::{Type as Llvm, ValueId};
use crate::format::dxil::opcode::Opcode;
use crate::format::dxil::{EntryPoint, exported_name};
use crate::ir::{Builtin, Denormals, Domain, Entry, Op, Partitioning, Port, Primitive, Scalar, Storage, Type, barrier};

impl Translator<'_> {
    pub(super) fn entry_point(&mut self, source: &EntryPoint) -> Result<()> {
        let module = self.module;
        let attribute = |key| module.attribute(&module.functions[source.function?], key);
        let includes_helpers = attribute("waveops-include-helper-lanes").is_some();
        self.stage = source.stage;
        self.excludes_helpers = source.stage == Stage::Pixel && !includes_helpers;
        self.hit_attributes = None;
        self.b.begin_entry(Entry {
            name: exported_name(&module.string(source.name)).to_owned(),
            full_quads: source.stage == Stage::Pixel && includes_helpers,
            denormals: match attribute("fp32-denorm-mode") {
                Some(b"preserve") => Denormals::Preserve,
                Some(b"ftz") => Denormals::Flush,
                _ => Denormals::Any,
            },
            ..stage_state(source)?
        });
        self.declare_signatures(source)?;
        if source.stage == Stage::Mesh {
            let is_lines = self.b.entry().output_primitive == Primitive::Lines;
            let port = Port::builtin(if is_lines { Builtin::LineIndices } else { Builtin::TriangleIndices }, true);
            self.ports.indices = Some(self.b.add_port(Port { per_primitive: true, ..port }));
        }

        match source.function {
            Some(function) => self.run(function)?,
            None => self.pass_control_point(),
        }
        if let Some(function) = source.patch_function {
            self.barrier(barrier::THREADS);
            self.in_first_thread(Builtin::InvocationId, |this| this.run(function))?;
        }
        self.b.end_entry()
    }

    /// Calls a function with what the stage gives it.
    fn run(&mut self, function: usize) -> Result<()> {
        let module = self.module;
        let Llvm::Function { parameters, .. } = module[module.functions[function].ty] else {
            bail!(Internal, "no function")
        };
        let pointees: Vec<_> =
            module.types_in(parameters).map(|ty| Ok(module.pointee(ty)?.0)).collect::<Result<_>>()?;
        let arguments = self.ray_arguments(&pointees)?;
        self.inline(function, &arguments).map(drop)
    }

    fn in_first_thread(&mut self, number: Builtin, code: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let number = self.b.system_value(number);
        let is_first = self.b.op_imm(Op::IEq, number, 0);
        self.b.begin_if(is_first);
        code(self)?;
        self.b.end();
        Ok(())
    }

    pub(super) fn make_geometry(&mut self, call: &Call) -> Result<Item> {
        self.flush_output();
        match call.opcode {
            Opcode::SetMeshOutputCounts => {
                let counts = self.values(call.args::<2>()?)?;
                self.b.emit(Op::SetMeshOutputs, Type::VOID, 0, counts);
            }
            Opcode::EmitIndices => {
                let [primitive, vertices @ ..] = call.args::<4>()?;
                let Some(port) = self.ports.indices else { bail!(Invalid, "only a mesh shader can emit indices") };
                let vertices = self.vector(&vertices[..self.b.port(port).ty.width()], Scalar::I32)?;
                let primitive = self.int(primitive)?;
                self.b.store_port(port, primitive, vertices);
            }
            Opcode::GetMeshPayload => {
                let payload = match self.ports.mesh_payload {
                    Some(payload) => payload,
                    None => self.allocate(Storage::TaskPayload, self.module.pointee(call.ty)?.0, None)?,
                };
                self.ports.mesh_payload = Some(payload);
                return Ok(self.start_of(payload));
            }
            Opcode::DispatchMesh => {
                let [groups @ .., payload] = call.args::<4>()?;
                let groups = self.values(groups)?;
                self.publish_payload(payload)?;
                self.b.emit(Op::DispatchMesh, Type::VOID, 0, groups);
            }
            opcode => {
                let stream = self.immediate(call.arg(0)?)?;
                ensure!(stream < 4, Invalid, "stream {stream} does not exist");
                if opcode != Opcode::CutStream {
                    self.b.emit(Op::EmitVertex, Type::VOID, stream, []);
                }
                if opcode != Opcode::EmitStream {
                    self.b.emit(Op::CutStrip, Type::VOID, stream, []);
                }
            }
        }
        Ok(Item::default())
    }

    /// A groupshared variable that is the payload already lives in the payload's storage. Any other is copied there.
    fn publish_payload(&mut self, pointer: ValueId) -> Result<()> {
        let (source, ty) = self.object(pointer)?;
        let storage = self.array(source.0).storage;
        if storage == Storage::TaskPayload {
            return Ok(());
        }
        if storage == Storage::Shared {
            self.barrier(barrier::THREADS | barrier::SHARED);
        }
        let payload = (self.allocate(Storage::TaskPayload, ty, None)?, self.b.u32(0));
        self.in_first_thread(Builtin::ThreadInGroupFlat, |this| this.copy(source, payload, ty))
    }
}

fn stage_state(source: &EntryPoint) -> Result<Entry> {
    let mut entry = Entry {
        stage: source.stage,
        thread_group: source.thread_group.unwrap_or_default(),
        wave_size: source.wave_size,
        early_depth_stencil: source.early_depth_stencil,
        input_vertices: source.input_control_points,
        output_vertices: source.max_vertices.max(source.output_control_points),
        output_primitives: source.max_primitives,
        instances: source.instances,
        ..Entry::default()
    };
    use Primitive::*;
    let topology = source.output_topology;
    match source.stage {
        Stage::Geometry => {
            entry.input_primitive = match source.input_primitive {
                1 | 8 => Points,
                2 | 9 => Lines,
                3 | 10 => Triangles,
                6 | 11 => LinesAdjacency,
                7 | 13 => TrianglesAdjacency,
                _ => bail!(Unsupported, "a geometry shader whose input is a patch"),
            };
            entry.input_vertices = entry.input_primitive.vertices();
            entry.output_primitive =
                numbered(&[Points, Lines, Lines, Triangles, Triangles], topology.max(1), "topology")?;
        }
        Stage::Mesh => entry.output_primitive = numbered(&[Lines, Triangles], topology, "mesh topology")?,
        Stage::Hull => {
            use Partitioning::*;
            entry.partitioning =
                Some(numbered(&[Integer, Pow2, FractionalOdd, FractionalEven], source.partitioning, "partitioning")?);
            entry.output_primitive = numbered(&[Points, Lines, Triangles, Triangles], topology, "tessellator output")?;
            entry.counter_clockwise = topology == 4;
            entry.max_tess_factor = Some(source.max_tess_factor);
        }
        _ => {}
    }
    if matches!(source.stage, Stage::Hull | Stage::Domain) {
        entry.domain = Some(numbered(&[Domain::Isolines, Domain::Triangles, Domain::Quads], source.domain, "domain")?);
    }
    Ok(entry)
}

/// One of `choices`, which DXIL numbers from 1.
fn numbered<T: Copy>(choices: &[T], number: u32, what: &str) -> Result<T> {
    match choices.get((number as usize).wrapping_sub(1)) {
        Some(&choice) => Ok(choice),
        None => bail!(Invalid, "{what} {number} does not exist"),
    }
}
