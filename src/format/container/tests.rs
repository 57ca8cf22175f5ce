use super::rdef::{Buffer, Definitions, Member, Resource, Type, Variable};
use super::requirements::Requirement;
use super::signature::{self, Element, SignatureKind};
use super::*;
use crate::{ErrorKind, ShaderModel, Stage};

#[test]
fn checksums_are_those_that_vkd3d_computes() {
    // The lengths lie around 56 in a block, where the padding takes another block.
    for (length, expected) in [
        (0, 0x38f2_1f24),
        (28, 0xbe31_de95),
        (32, 0xf72e_be7d),
        (36, 0x74da_8d48),
        (40, 0xaf54_2a65),
        (200, 0x871d_90fe),
    ] {
        let data: Vec<u8> = (0..length).collect();
        let bytes = write(&[(*b"TEST", data)]);
        let container = Container::parse(&bytes).unwrap();
        assert_eq!((container.checksum()[0], container.is_signed()), (expected, true), "{length}");
    }
}

#[test]
fn chunks_are_aligned_and_keep_their_length() {
    let flags = (Requirement::Doubles.bit() | Requirement::ExtendedCommandInfo.bit()).to_le_bytes();
    let mut bytes = write(&[(*b"ODD!", &b"abc"[..]), (*b"SFI0", &flags)]);
    let container = Container::parse(&bytes).unwrap();
    assert_eq!(Vec::from_iter(container.chunks().map(|(_, span)| (span.offset, span.bytes.len()))), [(48, 3), (60, 8)]);
    assert_eq!(container.requirements(), 0x1_0000_0001);
    assert_eq!(Vec::from_iter(Requirement::names(0x4001)), ["DOUBLES", "WAVE_OPS"]);
    bytes[48] ^= 1;
    assert!(!Container::parse(&bytes).unwrap().is_signed());
}

#[test]
fn signatures_take_the_oldest_layout_that_holds_them() {
    for (stream, min_precision, tag) in [(0, 0, b"OSGN"), (2, 0, b"OSG5"), (2, 5, b"OSG1")] {
        let element = |semantic: &'static str, register| Element {
            stream,
            semantic: semantic.into(),
            semantic_index: 1,
            system_value: 2,
            component_type: 3,
            register,
            mask: 7,
            usage_mask: 8,
            min_precision,
        };
        let elements = [element("A", 4), element("LONGER", 5)];
        let chunk = signature::write(SignatureKind::Output, &elements);
        assert_eq!(&chunk.0, tag);
        assert_eq!(Container::parse(&write(&[chunk])).unwrap().signature(SignatureKind::Output).unwrap(), elements);
    }
}

#[test]
fn a_semantic_has_at_most_4096_bytes() {
    let read = |length: usize| {
        let header = [1, 8, 32, 0, 0, 3, 0, 15].map(u32::to_le_bytes);
        let bytes = write(&[(*b"ISGN", [header.as_flattened(), &vec![b'A'; length], &[0]].concat())]);
        Container::parse(&bytes)?.signature(SignatureKind::Input).map(|elements| elements[0].semantic.len())
    };
    assert_eq!(read(4096), Ok(4096));
    assert_eq!(read(4097).unwrap_err().kind(), ErrorKind::Limit);
}

fn definitions(model: ShaderModel) -> Definitions {
    let name = |name: &str| if model.major >= 5 { name.into() } else { String::new() };
    let vector = Type { name: name("float2"), class: 1, base: 3, rows: 1, columns: 2, ..Type::default() };
    let members = vec![Member { name: "uv".into(), offset: 8, ty: vector }];
    let ty = Type { name: name("Light"), class: 5, elements: 3, members, ..Type::default() };
    let variable = Variable { name: "lights".into(), offset: 16, size: 48, flags: 2, ty, default: Some(vec![7; 48]) };
    let space = if model.minor == 1 { 9 } else { 0 };
    Definitions {
        stage: Stage::Hull,
        model,
        flags: 0x100,
        creator: "dxlate".into(),
        resources: vec![Resource { name: "Scene".into(), register: 2, count: 1, space, ..Resource::default() }],
        buffers: vec![Buffer { name: "Scene".into(), size: 64, variables: vec![variable], ..Buffer::default() }],
    }
}

fn read_definitions(chunk: &[u8]) -> Result<Definitions> {
    Container::parse(&write(&[(*b"RDEF", chunk)]))?.definitions().map(Option::unwrap)
}

#[test]
fn definitions_are_read_as_they_were_written() {
    for model in [ShaderModel::new(4, 0), ShaderModel::new(5, 0), ShaderModel::new(5, 1)] {
        assert_eq!(read_definitions(&definitions(model).write()).unwrap(), definitions(model));
    }
}

#[test]
fn definitions_that_point_in_circles_or_nowhere_are_refused() {
    let chunk = definitions(ShaderModel::new(5, 0)).write();
    let mut kinds = Vec::new();
    for at in (0..chunk.len()).step_by(4) {
        for word in (0..chunk.len() as u32).step_by(4).chain([u32::MAX]) {
            let changed = [&chunk[..at], &word.to_le_bytes(), &chunk[at + 4..]].concat();
            kinds.extend(read_definitions(&changed).err().map(|error| error.kind()));
        }
    }
    assert!(kinds.contains(&ErrorKind::Limit) && kinds.contains(&ErrorKind::Invalid));
}
