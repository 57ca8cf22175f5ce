//! The binding policy: where each register goes in the pipeline layout.

use crate::error::{Result, bail, ensure};
use crate::ir::{Resource, ResourceKind};
use crate::options::{BindingRule, Bindings, PushConstants, RuleFilter, Slot};
use crate::{Binding, Register, RegisterClass, ShaderModel, Stage};

/// Where a resource's descriptors are.
#[derive(Clone, Copy)]
pub(super) struct Placement {
    pub slot: Slot,
    /// The element that its first register has.
    pub first: u32,
    /// How many descriptors the binding holds, or `None` for a runtime array.
    pub count: Option<u32>,
    /// The byte offset of a push constant that is added to the element.
    pub dynamic_offset: Option<u32>,
    /// An untyped buffer is a texel buffer.
    pub texel: bool,
    /// No option asked for this place.
    pub is_default: bool,
}

/// The bindings as they apply to one stage.
#[derive(Clone, Copy)]
pub(super) struct Policy<'a> {
    pub bindings: &'a Bindings,
    pub stage: Stage,
    pub model: ShaderModel,
}

impl<'a> Policy<'a> {
    fn applies(self, stage: Option<Stage>) -> bool {
        stage.is_none_or(|stage| stage == self.stage)
    }

    pub fn push_constants(self, resource: &Resource) -> Option<&'a PushConstants> {
        let mut all = self.bindings.push_constants.iter();
        all.find(|push| !resource.heap && push.register == resource.register && self.applies(push.stage))
    }

    /// The slot of `texture` combined with `sampler`. Any pair will do for an access that has no sampler.
    pub fn combined(self, texture: &Resource, sampler: Option<&Resource>) -> Option<Slot> {
        let suits =
            |wanted: Option<Register>| wanted.zip(sampler).is_none_or(|(wanted, sampler)| wanted == sampler.register);
        let mut all = self.bindings.combined_samplers.iter().filter(|_| !texture.heap && texture.kind.is_texture());
        all.find(|pair| pair.texture == texture.register && self.applies(pair.stage) && suits(pair.sampler))
            .map(|pair| pair.slot)
    }

    fn rule(self, resource: &Resource, register: Register) -> Option<&'a BindingRule> {
        self.bindings.rules.iter().find(|rule| {
            let kind = match rule.filter {
                RuleFilter::Any => true,
                RuleFilter::Images => resource.kind.is_texture(),
                RuleFilter::Buffers => !resource.kind.is_texture() && resource.kind != ResourceKind::Sampler,
            };
            let place = register.index.checked_sub(rule.register.index);
            kind && (rule.register.class, rule.register.space) == (register.class, register.space)
                && place.is_some_and(|place| place < rule.count)
                && self.applies(rule.stage)
        })
    }

    /// Where `resource` is, or with `counter` its counter.
    pub fn place(self, resource: &Resource, counter: bool) -> Result<Placement> {
        let Self { bindings, stage, model } = self;
        let register =
            if counter { Register { class: RegisterClass::Counter, ..resource.register } } else { resource.register };
        let count = resource.bounded_count();
        let texel = if counter { bindings.texel_counters } else { bindings.texel_buffers };
        let plain = |slot| Placement { slot, first: 0, count, dynamic_offset: None, texel, is_default: false };
        if resource.heap {
            let slot = match register.class {
                RegisterClass::Sampler => bindings.heaps.samplers,
                RegisterClass::Counter => bindings.heaps.counters,
                _ => bindings.heaps.resources,
            };
            return Ok(Placement { count: None, ..plain(slot) });
        }
        let add = |a: u32, b| {
            a.checked_add(b)
                .ok_or_else(|| crate::error::error!(Options, "the binding of {register} does not fit in 32 bits"))
        };
        if let Some(rule) = self.rule(resource, register) {
            let place = register.index - rule.register.index;
            let ruled = Placement { texel: rule.texel_buffer.unwrap_or(texel), ..plain(rule.slot) };
            let Some(offset) = rule.array_offset else {
                return Ok(Placement { slot: Slot::new(rule.slot.set, add(rule.slot.binding, place)?), ..ruled });
            };
            let (first, dynamic_offset) = (add(offset, place)?, rule.dynamic_offset);
            let count = count.and_then(|count| count.checked_add(first)).filter(|_| dynamic_offset.is_none());
            return Ok(Placement { first, count, dynamic_offset, ..ruled });
        }
        ensure!(!bindings.rules_only, Options, "no binding is given for {register} of the {stage} shader");

        let set = if bindings.per_stage || model.major < 4 {
            let order = [Stage::Vertex, Stage::Pixel, Stage::Geometry, Stage::Hull, Stage::Domain];
            order.iter().position(|&other| other == stage).unwrap_or(0) as u32
        } else {
            register.space
        };
        let shift = match register.class {
            RegisterClass::Srv => bindings.shifts.srv,
            RegisterClass::Sampler => bindings.shifts.sampler,
            RegisterClass::ConstantBuffer => bindings.shifts.constant_buffer,
            RegisterClass::Uav => bindings.shifts.uav,
            RegisterClass::Counter => bindings.shifts.counter,
        };
        Ok(Placement { is_default: true, ..plain(Slot::new(set, add(register.index, shift)?)) })
    }

    /// The bytes of push constants that `resources` may read.
    pub fn push_constant_range(self, resources: &[Resource]) -> std::ops::Range<u32> {
        let ranges = resources.iter().flat_map(|resource| {
            let constants = self.push_constants(resource).map(|push| (push.offset, push.size));
            let word = |counter| Some((self.place(resource, counter).ok()?.dynamic_offset?, 4));
            [constants, word(false), word(true).filter(|_| resource.usage.counter)]
        });
        let ranges = ranges.flatten().map(|(offset, size)| offset & !3..offset.saturating_add(size));
        ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default()
    }
}

/// Refuses a set that the device lacks, and two registers that a default puts on one binding.
/// `bindings` is sorted by slot; with each goes whether it is a default.
pub(super) fn check(bindings: &[(Binding, bool)], max_sets: u32) -> Result<()> {
    if let Some((Binding { register, set, .. }, _)) = bindings.last().filter(|(binding, _)| binding.set >= max_sets) {
        bail!(
            Options,
            "{register} needs descriptor set {set}, and the device has {max_sets}; move it with the `bind` option"
        );
    }
    for group in bindings.chunk_by(|(a, _), (b, _)| (a.set, a.binding) == (b.set, b.binding)) {
        let Some((first, _)) = group.iter().find(|(_, is_default)| *is_default) else { continue };
        if let Some((other, _)) = group.iter().find(|(other, _)| other.heap || other.register != first.register) {
            let (set, binding) = (first.set, first.binding);
            let other = if other.heap { "a descriptor heap".to_owned() } else { other.register.to_string() };
            bail!(
                Options,
                "{} and {other} both land on set {set}, binding {binding}; part them with `bind`, or with a shift such as `sampler_shift`",
                first.register
            );
        }
    }
    Ok(())
}
