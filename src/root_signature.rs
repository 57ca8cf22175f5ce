//! D3D12 root signatures, and the Vulkan layout that follows from one.

use std::borrow::Cow;

use crate::error::{Result, ensure, error};
use crate::format::Tag;
use crate::format::container::Container;
pub use crate::format::container::root_signature::{
    Parameter, ParameterKind, Range, RootSignature, StaticSampler, Version,
};
use crate::options::{BindingRule, Bindings, PushConstants, RootSignatureSource, Slot};
use crate::{Error, Options, Register, RegisterClass};

/// D3D12 allows 64 words in a root signature, so no more parameters than that.
const MAX_WORDS: u32 = 64;

impl RootSignature {
    /// Adds the rules of this root signature to `bindings`, after those that it has, and refuses other registers.
    ///
    /// | in the root signature | in Vulkan |
    /// | --- | --- |
    /// | root constants | push constants, packed in the order of the parameters |
    /// | the root descriptor that is parameter `i` | set 0, binding `i` |
    /// | static sampler `i` | set 0, binding 64 + `i` |
    /// | table `n`, counting tables from 0 | set 1 + `n`; a descriptor's binding is its offset in the table |
    /// | the counter of a UAV in a table | the UAV's binding + the counter shift |
    pub fn bind(&self, bindings: &mut Bindings) -> Result<(), Error> {
        let mut offset = bindings.push_constants.iter().map(|c| c.offset.saturating_add(c.size)).max().unwrap_or(0);
        let mut tables = 0;
        let mut words = 0u32;
        for (index, &Parameter { stage, ref kind }) in (0..).zip(&self.parameters) {
            words =
                words.saturating_add(if let ParameterKind::Constants { count, .. } = *kind { count.max(1) } else { 1 });
            ensure!(words <= MAX_WORDS, Limit, "the root signature takes more than {MAX_WORDS} words");
            match *kind {
                ParameterKind::Constants { register, count } => {
                    bindings.push_constants.push(PushConstants { register, stage, offset, size: 4 * count });
                    offset = offset.saturating_add(4 * count);
                }
                ParameterKind::Descriptor { register, .. } => {
                    bindings.rules.push(BindingRule { stage, ..BindingRule::new(register, Slot::new(0, index)) });
                }
                ParameterKind::Table(ref ranges) => {
                    tables += 1;
                    let rules = table_rules(ranges, tables, bindings.shifts.counter)?;
                    bindings.rules.extend(rules.into_iter().map(|rule| BindingRule { stage, ..rule }));
                }
            }
        }
        for (binding, &StaticSampler { register, stage, .. }) in (MAX_WORDS..).zip(&self.static_samplers) {
            bindings.rules.push(BindingRule { stage, ..BindingRule::new(register, Slot::new(0, binding)) });
        }
        bindings.rules_only = true;
        Ok(())
    }
}

fn table_rules(ranges: &[Range], set: u32, counter_shift: u32) -> Result<Vec<BindingRule>> {
    let mut rules = Vec::new();
    let mut next = Some(0);
    for &Range { register, count, offset, .. } in ranges {
        let start = if offset == u32::MAX { next } else { Some(offset) };
        let start = start.ok_or_else(|| error!(Invalid, "the range at {register} is appended to an unbounded one"))?;
        next = start.checked_add(count).filter(|_| count != u32::MAX);
        rules.push(BindingRule { count, ..BindingRule::new(register, Slot::new(set, start)) });
        if let (RegisterClass::Uav, Some(binding)) = (register.class, start.checked_add(counter_shift)) {
            let counter = Register { class: RegisterClass::Counter, ..register };
            rules.push(BindingRule { count, ..BindingRule::new(counter, Slot::new(set, binding)) });
        }
    }
    Ok(rules)
}

/// Turns the root signature that `options` asks for into rules.
pub(crate) fn resolve(bytecode: &[u8], options: &mut Cow<Options>) -> Result<()> {
    let signature = match &options.root_signature {
        RootSignatureSource::None => return Ok(()),
        RootSignatureSource::Serialized(bytes) => {
            RootSignature::parse(bytes).map_err(|error| error!(Options, "root_signature: {}", error.message()))?
        }
        RootSignatureSource::Embedded => {
            let container = (Tag::of(bytecode) == Some(Tag::Container)).then(|| Container::parse(bytecode));
            let embedded = container.transpose()?.map(Container::root_signature).transpose()?.flatten();
            embedded.ok_or_else(|| error!(Options, "root_signature is embedded, but the shader has none"))?
        }
    };
    let options = options.to_mut();
    options.root_signature = RootSignatureSource::None;
    signature.bind(&mut options.bindings)
}
