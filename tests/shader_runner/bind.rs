//! Creates a pipeline's modules, and binds the test's resources where they expect them.

use ash::{ext, khr, vk};
use dxlate::{Binding, DescriptorType, Interface, Options, RegisterClass};

use crate::common::{self, Bind, Descriptor, Failure, Layout, Module};
use crate::compile::{Compiler, Request, Source};
use crate::model::{Format, Stage};
use crate::resource::{Description, Kind, Name, Resource};
use crate::session::Session;

/// One stage of a pipeline.
pub struct Shader<'a> {
    pub stage: Stage,
    pub payload: Vec<u8>,
    pub module: Module<'a>,
    pub interface: Interface,
}

impl<'a> Session<'a> {
    fn bytecode(&mut self, stage: Stage) -> Result<Vec<u8>, Failure> {
        let (model, flags) = (self.required.model.max(stage.first_model), self.required.flags);
        Ok(match (self.shaders.get(&stage), self.run.compiler) {
            (Some(Source::Bytecode(_, bytecode)), _) => bytecode.clone()?,
            (Some(Source::Hlsl(source)), Compiler::Recorded) => {
                self.store.get(Request { source, stage, model, flags })?
            }
            (Some(Source::Hlsl(source)), Compiler::Dxlate) => Request { source, stage, model, flags }.with_dxlate()?,
            (None, _) if stage != Stage::VERTEX => Err(format!("the test has no {} shader", stage.prefix))?,
            (None, _) if self.run.format == Format::D3d9 => include_bytes!("quad.d3dbc").to_vec(),
            (None, _) => include_bytes!("quad.dxbc").to_vec(),
        })
    }

    /// The bytecode, in an envelope if the test has set options.
    pub fn payload(&mut self, stage: Stage) -> Result<Vec<u8>, Failure> {
        let bytecode = self.bytecode(stage)?;
        let mut options = self.options.clone();
        for (_, text) in self.stage_options.iter().filter(|option| option.0 == stage) {
            options.apply(text).map_err(|error| error.to_string())?;
        }
        if options == Options::default() {
            return Ok(bytecode);
        }
        Ok(common::bytes(&dxlate::envelope::wrap(&bytecode, &options).map_err(|error| error.to_string())?))
    }

    pub fn shaders(&mut self, stages: &[Stage]) -> Result<Vec<Shader<'a>>, Failure> {
        // All are compiled before any can be skipped, so that what is recorded does not depend on the device.
        let payloads: Vec<_> = stages.iter().map(|&stage| self.payload(stage)).collect();
        if self.required.reconvergence {
            self.gpu.require(khr::shader_maximal_reconvergence::NAME)?;
        }
        let shader = |(&stage, payload): (&Stage, Result<Vec<u8>, Failure>)| {
            let payload = payload?;
            let translation = dxlate::translate(&payload, &Options::default());
            let interface = translation.map_err(|error| format!("{}: {error}", stage.prefix))?.interface;
            Ok(Shader { stage, module: self.gpu.module(&payload)?, payload, interface })
        };
        stages.iter().zip(payloads).map(shader).collect()
    }

    pub fn layout(&mut self, shaders: &[Shader<'_>]) -> Result<Layout<'a>, Failure> {
        if !self.constants.push.is_empty() {
            self.declare(Name::new(Kind::Cbv, 0), Description::new(Kind::Cbv).with_data(&self.constants.push));
        }
        let mut binds: Vec<Bind> = Vec::new();
        for binding in shaders.iter().flat_map(|shader| &shader.interface.bindings) {
            let elements = if binding.heap { self.heap_elements(binding)? } else { self.elements(binding)? };
            match binds.iter_mut().find(|bind| (bind.set, bind.binding) == (binding.set, binding.binding)) {
                Some(bind) => bind.elements.extend(elements.into_iter().skip(bind.elements.len())),
                None => binds.push(Bind { set: binding.set, binding: binding.binding, elements }),
            }
        }
        Ok(self.gpu.layout(&binds))
    }

    /// The registers of a binding. A runtime array ends with the last one that the test declares.
    fn elements(&mut self, binding: &Binding) -> Result<Vec<(vk::DescriptorType, Descriptor)>, Failure> {
        let first = Name { kind: kind(binding), space: binding.register.space, index: binding.register.index };
        let declared = self.resources.range(first..=Name { index: u32::MAX, ..first }).next_back();
        let count = binding.count.unwrap_or(declared.map_or(1, |(last, _)| last.index - first.index + 1));
        let element = |index| {
            let name = Name { index: first.index + index, ..first };
            let mut descriptor = self.descriptor(name)?;
            if binding.descriptor_type == DescriptorType::CombinedImageSampler {
                descriptor.sampler = self.descriptor(Name { kind: Kind::Sampler, ..name })?.sampler;
            }
            Ok((common::descriptor_type(binding.descriptor_type), descriptor))
        };
        (0..count).map(element).collect()
    }

    /// The whole of a heap. In the heap of resources each element has the type that suits its resource.
    fn heap_elements(&mut self, binding: &Binding) -> Result<Vec<(vk::DescriptorType, Descriptor)>, Failure> {
        use vk::DescriptorType as Type;
        let kinds = match kind(binding) {
            kind @ (Kind::Sampler | Kind::Counter) => vec![kind],
            _ => vec![Kind::Srv, Kind::Uav, Kind::Cbv],
        };
        let names =
            Vec::from_iter(self.resources.keys().filter(|name| name.space == Name::HEAP && kinds.contains(&name.kind)));
        let mut elements = Vec::new();
        for &name in names {
            let resource = self.resource(name)?;
            let kind = match (name.kind, resource) {
                (Kind::Cbv, _) => Type::UNIFORM_BUFFER,
                (Kind::Srv, Resource::Buffer { typed: true, .. }) => Type::UNIFORM_TEXEL_BUFFER,
                (_, Resource::Buffer { typed: true, .. }) => Type::STORAGE_TEXEL_BUFFER,
                (_, Resource::Buffer { .. }) => Type::STORAGE_BUFFER,
                (Kind::Srv, Resource::Image(_)) => Type::SAMPLED_IMAGE,
                (_, Resource::Image(_)) => Type::STORAGE_IMAGE,
                (_, Resource::Sampler(_)) => Type::SAMPLER,
                (_, Resource::Scene(_)) => Type::ACCELERATION_STRUCTURE_KHR,
            };
            // Gaps repeat a neighbour.
            elements.resize(elements.len().max(name.index as usize + 1), (kind, resource.descriptor()));
            elements[name.index as usize] = (kind, resource.descriptor());
        }
        if elements.windows(2).any(|pair| pair[0].0 != pair[1].0) {
            self.gpu.require(ext::mutable_descriptor_type::NAME)?;
        }
        Ok(elements)
    }

    /// What the test does not declare is a default sampler, a buffer of zeros or a null descriptor.
    fn descriptor(&mut self, name: Name) -> Result<Descriptor, Failure> {
        if !self.resources.contains_key(&name) {
            match name.kind {
                Kind::Sampler | Kind::Cbv => self.declare(name, Description::new(name.kind)),
                // vkd3d's `counter_buffer` is its own counter.
                Kind::Counter => return self.descriptor(Name { kind: Kind::Uav, ..name }),
                _ => return self.gpu.require(ext::robustness2::NAME).map(|()| Descriptor::default()),
            }
        }
        Ok(self.resource(name)?.descriptor())
    }

    pub fn dispatch(&mut self, groups: [u32; 3]) -> Result<(), Failure> {
        let shaders = self.shaders(&[Stage::COMPUTE])?;
        self.gpu.dispatch(&shaders[0].module, &self.layout(&shaders)?, &self.constants, groups)
    }
}

fn kind(binding: &Binding) -> Kind {
    match binding.register.class {
        RegisterClass::Srv => Kind::Srv,
        RegisterClass::Sampler => Kind::Sampler,
        RegisterClass::ConstantBuffer => Kind::Cbv,
        RegisterClass::Counter => Kind::Counter,
        _ => Kind::Uav,
    }
}
