//! Input, output and patch-constant signatures.

use std::borrow::Cow;

use super::Container;
use super::write::Writer;
use crate::error::{Result, error};
use crate::format::check_name;

/// Four streams of 32 registers with four elements each.
const MAX_ELEMENTS: u32 = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SignatureKind {
    Input,
    Output,
    /// Patch constants, or a mesh shader's per-primitive outputs.
    Patch,
}

/// One row of a signature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Element<'a> {
    pub stream: u32,
    pub semantic: Cow<'a, str>,
    pub semantic_index: u32,
    /// A `D3D_NAME`.
    pub system_value: u32,
    /// A `D3D_REGISTER_COMPONENT_TYPE`: 1 is uint, 2 int, 3 float.
    pub component_type: u32,
    /// `u32::MAX` for values such as depth, which have a register type of their own.
    pub register: u32,
    pub mask: u8,
    /// For an input, the components that are always read; for an output, those never written.
    pub usage_mask: u8,
    pub min_precision: u32,
}

impl<'a> Container<'a> {
    /// The elements of a signature; none if the container has no such chunk.
    pub(crate) fn signature(self, kind: SignatureKind) -> Result<Vec<Element<'a>>> {
        let tags: &[&[u8; 4]] = match kind {
            SignatureKind::Input => &[b"ISGN", b"ISG1"],
            SignatureKind::Output => &[b"OSGN", b"OSG5", b"OSG1"],
            SignatureKind::Patch => &[b"PCSG", b"PSG1"],
        };
        let Some((tag, chunk)) = self.find(tags) else { return Ok(Vec::new()) };
        let has_precision = tag[3] == b'1';
        let has_stream = has_precision || tag[3] == b'5';
        let [count, start] = chunk.words(0, "a signature header")?;
        if count > MAX_ELEMENTS {
            return Err(error!(Limit, "a signature has {count} elements, more than {MAX_ELEMENTS}").at(chunk.offset));
        }

        let what = "a signature element";
        let optional = |present: bool, at: usize| if present { chunk.words(at, what) } else { Ok([0]) };
        let mut at = start as usize;
        let mut elements = Vec::with_capacity(count as usize);
        for _ in 0..count {
            let [stream] = optional(has_stream, at)?;
            at += 4 * usize::from(has_stream);
            let [name, semantic_index, system_value, component_type, register, masks] = chunk.words(at, what)?;
            let [min_precision] = optional(has_precision, at + 24)?;
            at += 24 + 4 * usize::from(has_precision);
            let semantic = chunk.string(name as usize, "a semantic name")?;
            check_name(semantic.as_bytes())?;
            elements.push(Element {
                stream,
                semantic,
                semantic_index,
                system_value,
                component_type,
                register,
                mask: masks as u8 & 15,
                usage_mask: (masks >> 8) as u8 & 15,
                min_precision,
            });
        }
        Ok(elements)
    }
}

/// The tag and contents of a signature chunk, in the oldest layout that holds these elements.
pub(crate) fn write(kind: SignatureKind, elements: &[Element]) -> ([u8; 4], Vec<u8>) {
    let has_precision = elements.iter().any(|element| element.min_precision != 0);
    let has_stream = elements.iter().any(|element| element.stream != 0);
    let (tag, fields) = match (kind, has_precision) {
        (SignatureKind::Input, false) => (b"ISGN", 1..7),
        (SignatureKind::Output, false) if has_stream => (b"OSG5", 0..7),
        (SignatureKind::Output, false) => (b"OSGN", 1..7),
        (SignatureKind::Patch, false) => (b"PCSG", 1..7),
        (SignatureKind::Input, true) => (b"ISG1", 0..8),
        (SignatureKind::Output, true) => (b"OSG1", 0..8),
        (SignatureKind::Patch, true) => (b"PSG1", 0..8),
    };
    let mut out = Writer::default();
    out.push(&[elements.len() as u32, 8]);
    out.push_table(elements, fields.len(), |out, e| {
        let (name, masks) = (out.push_string(&e.semantic), u32::from(e.mask) | u32::from(e.usage_mask) << 8);
        let mut words =
            [e.stream, name, e.semantic_index, e.system_value, e.component_type, e.register, masks, e.min_precision];
        words.rotate_left(fields.start);
        words
    });
    (*tag, out.0)
}
