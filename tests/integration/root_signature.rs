//! Reading, converting and writing root signatures, and the bindings that follow from one.

use dxlate::root_signature::{ParameterKind, RootSignature, Version};
use dxlate::{ErrorKind, Options, envelope};

use crate::common::bytes;
use crate::parse;

/// A version 1.2 chunk that binds all that [`crate::bindings::EVERY_CLASS`] uses.
#[rustfmt::skip]
pub const FOR_EVERY_CLASS: &[u32] = &[
    3, 4, 24, 1, 164, 0x400,                // version, parameters, static samplers, flags
    1, 5, 72,  1, 0, 84,  3, 0, 96,  0, 0, 108,
    0, 0, 2,                                // two constants at b0, for the pixel stage
    1, 0, 4,                                // four constants at b1
    3, 0, 8,                                // a static root SRV at t3
    2, 116,                                 // a table of
    0, 2, 3, 0, 8, !0,                      //   t3 and t4, appended
    1, !0, 4, 0, 0, 8,                      //   u4 and up, at offset 8
    0x15, 1, 2, 3, 0, 16, 4, 2, 0, 0x7f7f_ffff, 2, 0, 0, 1, // s2
];

pub fn hex(words: &[u32]) -> String {
    bytes(words).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn example() -> RootSignature {
    RootSignature::parse(&bytes(FOR_EVERY_CLASS)).unwrap()
}

#[test]
fn it_is_written_as_it_was_read() {
    let container = example().serialize().unwrap();
    assert_eq!(container[44..], bytes(FOR_EVERY_CLASS));
    assert_eq!(RootSignature::parse(&container).unwrap(), example());
}

#[test]
fn older_versions_hold_less_and_imply_volatile_flags() {
    for (version, words, range_flags, root_flags) in [(Version::V1_1, 54, 8, 8), (Version::V1_0, 51, 3, 2)] {
        let converted = example().convert(version);
        let container = converted.serialize().unwrap();
        assert_eq!(container.len(), 44 + 4 * words);
        assert_eq!(RootSignature::parse(&container).unwrap(), converted);

        let back = converted.convert(Version::V1_2);
        assert_eq!(back.static_samplers[0].flags, 0);
        assert!(matches!(back.parameters[2].kind, ParameterKind::Descriptor { flags, .. } if flags == root_flags));
        assert!(matches!(&back.parameters[3].kind, ParameterKind::Table(ranges) if ranges[0].flags == range_flags));
    }
}

#[test]
fn the_layout_is_the_documented_one_embedded_or_apart() {
    let expected = parse(
        "push_constants=b0 size=8 stage=pixel; b1 size=16 offset=8
         bind=t3 set=0 binding=2; t3 set=1 binding=0 count=2
         bind=u4 set=1 binding=8 count=unbounded; counter4 set=1 binding=520 count=unbounded
         bind=s2 set=0 binding=64; bind_only",
    );
    let container = example().serialize().unwrap();
    for source in ["embedded".into(), hex(FOR_EVERY_CLASS), hex(&crate::common::words(&container))] {
        assert_eq!(*envelope::open(&container, &parse(&format!("root_signature={source}"))).unwrap().1, expected);
    }
    let error = crate::translate(crate::pipeline::COLOUR, "root_signature=embedded").unwrap_err();
    assert_eq!(error.to_string(), "bad options: root_signature is embedded, but the shader has none");
}

#[test]
fn faults_are_named() {
    let with = |at: usize, word: u32| {
        let mut words = FOR_EVERY_CLASS.to_vec();
        words[at] = word;
        let signature = RootSignature::parse(&bytes(&words))?;
        signature.serialize()?;
        signature.bind(&mut Options::default().bindings)
    };
    for (at, word, expected) in [
        (0, 4, "root signature version 0x4"),
        (1, !0, "more than 4096 entries"),
        (6, 5, "root parameter type 0x5 is unknown"),
        (7, 8, "shader visibility 8 is unknown"),
        (20, 61, "more than 64 words"),
        (29, 4, "descriptor range type 0x4 is unknown"),
        (29, 3, "mixes samplers"),
    ] {
        let error = with(at, word).unwrap_err();
        assert!(error.message().contains(expected), "{error}");
    }
    for at in 0..FOR_EVERY_CLASS.len() {
        assert_eq!(RootSignature::parse(&bytes(&FOR_EVERY_CLASS[..at])).unwrap_err().kind(), ErrorKind::Invalid);
        assert_ne!(with(at, !0).map_err(|error| error.kind()), Err(ErrorKind::Internal));
    }
}
