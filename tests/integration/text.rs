//! The text form of the options, and the envelope that carries it.

use dxlate::options::{BindingRule, Key, RuleFilter, Slot, StreamOutput};
use dxlate::{ErrorKind, Feature, Features, Options, Register, RegisterClass, Stage, envelope};

use crate::common::bytes;
use crate::parse;

/// Every key, away from its default. Envelopes store these spellings, so lines may be added but never changed.
const EVERY_KEY: &str = include_str!("options.txt");

/// `ps_2_0` and the end token.
const BYTECODE: &[u8] = b"\x00\x02\xff\xff\xff\xff\x00\x00";

#[test]
fn the_stored_spelling_of_every_key_is_read_and_written_back() {
    assert_eq!(parse(EVERY_KEY).to_string(), EVERY_KEY);
    assert_eq!(EVERY_KEY.lines().count(), Key::all().count());
    assert_eq!(Options::default().to_string(), "");
}

#[test]
fn each_key_changes_the_options_and_its_default_changes_them_back() {
    for (key, line) in Key::all().zip(EVERY_KEY.lines()) {
        let mut options = parse(line);
        assert_eq!(options.to_string().trim_end(), line);
        options.set(key.name(), &key.get(&Options::default())).unwrap();
        assert_eq!(options, Options::default(), "{line}");
    }
}

#[test]
fn a_rule_fills_its_fields() {
    let mut rule = BindingRule::new(Register::new(RegisterClass::Uav, 2, 5), Slot::new(1, 16));
    (rule.count, rule.stage, rule.filter) = (u32::MAX, Some(Stage::Pixel), RuleFilter::Buffers);
    (rule.array_offset, rule.dynamic_offset) = (Some(3), Some(8));
    let text = "bind = U5:space2, binding=0x10 set=1 count=unbounded stage=pixel for=buffers \
                array_offset=3 dynamic_offset=8";
    assert_eq!(parse(text).bindings.rules, [rule]);
}

#[test]
fn text_as_people_type_it_means_the_same() {
    let clean = parse("flip_y=true\nbindings=per-stage\nbind=t0 set=0 binding=1; t1 set=0 binding=2\n");
    for typed in [
        "\u{feff}# mine\r\n  Flip-Y = ON  # why\r\n\r\nBINDINGS=Per_Stage\r\n\
         bind=t0 set=0 binding=1\r\nbind=t1 set=0 binding=2",
        "bind=t0 set=0 binding=1;t1 set=0 binding=2;flip_y;bindings=per-stage;",
    ] {
        assert_eq!(parse(typed), clean, "{typed}");
    }
}

#[test]
fn a_later_text_replaces_a_list_and_edits_the_features() {
    let mut options = parse("bind=t0 set=0 binding=1; features=shaderInt64,shaderFloat64");
    options.apply("bind=t1 set=0 binding=2; features=-shaderInt64,+multiview").unwrap();
    assert_eq!(options.bindings.rules, parse("bind=t1 set=0 binding=2").bindings.rules);
    assert_eq!(options.target.features, Features::from_iter([Feature::Float64, Feature::Multiview]));
}

#[test]
fn a_name_cannot_pose_as_syntax() {
    let mut options = Options::default();
    for name in ["", "a b;\nflip_y=true #%é", ""] {
        let mut output = StreamOutput::default();
        output.semantic = name.into();
        options.pipeline.stream_output.push(output);
    }
    assert_eq!(parse(&options.to_string()), options);
}

#[test]
fn errors_name_the_key_and_what_it_takes_and_change_nothing() {
    for (text, expected) in [
        ("bindings=both", "bindings: \"both\" is not allowed; it takes one of shared, per-stage"),
        ("flip_y=maybe", "it takes true or false"),
        ("flipy=1", "there is no option \"flipy\"; the options are vulkan, features,"),
        ("uav_shift=-1", "uav_shift: \"-1\" is not allowed"),
        ("features=-warp", "\"warp\" is not a feature"),
        ("bind=t0 set=0", "lacks its binding"),
        ("bind=t0 set=0 set=1 binding=1", "gives set twice"),
        ("bind=x0 set=0 binding=1", "register must be a register such as t3"),
        ("bind=t0 set=0 binding=1 stage=fragment", "stage must be one of none, vertex, pixel"),
        ("d3d9_samplers=16: cube", "an index below 16"),
        ("root_signature=abc", "hexadecimal"),
        (&format!("output_swizzles={}", "rgba;".repeat(4097)), "more than 4096 items"),
    ] {
        let mut options = Options::default();
        let error = options.apply(&format!("zero_memory\n{text}")).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Options);
        assert!(error.message().contains(expected), "{error}");
        assert_eq!(options, Options::default());
    }
}

#[test]
fn the_envelope_keeps_its_layout() {
    let stored = [b"DXLT\x01\0\0\0\x0b\0\0\0\x08\0\0\0", &b"max_sets=4\n\0"[..], BYTECODE].concat();
    assert_eq!(bytes(&envelope::wrap(BYTECODE, &parse("max_sets=4")).unwrap()), stored);
    assert_eq!(envelope::split(&stored).unwrap(), (BYTECODE, "max_sets=4\n"));
}

#[test]
fn an_envelope_wins_over_the_caller_but_only_narrows_the_target() {
    let device = parse("vulkan=1.2; features=shaderInt64,multiview; flip_y; zero_memory; srv_shift=1");
    let text = "vulkan=1.4; features=multiview,shaderFloat64; max_sets=4; flip_y=false; srv_shift=2";
    let payload = bytes(&envelope::wrap_text(BYTECODE, text).unwrap());
    let (_, options) = envelope::open(&payload, &device).unwrap();
    assert_eq!(*options, parse("vulkan=1.2; features=multiview; max_sets=4; zero_memory; srv_shift=2"));
}

#[test]
fn broken_envelopes_are_refused() {
    let refusal = |payload: &[u8]| dxlate::translate(payload, &Options::default()).unwrap_err().to_string();
    let good = bytes(&envelope::wrap_text(BYTECODE, "flip_y").unwrap());
    let with = |at: usize, byte: u8| [&good[..at], &[byte], &good[at + 1..]].concat();
    for length in 4..good.len() {
        assert!(refusal(&good[..length]).contains("runs past the end"));
    }
    assert!(refusal(&with(4, 2)).contains("envelope version 2"));
    assert!(refusal(&with(11, 0xff)).contains("runs past the end"));
    assert!(refusal(&with(16, 0xff)).contains("not UTF-8"));
    assert!(refusal(&with(16, b'x')).contains("there is no option \"xlip_y\""));
    assert!(refusal(&with(27, 0)).contains("must hold D3D9, DXBC or DXIL"));
    assert_eq!(envelope::wrap_text(BYTECODE, &"\n".repeat(2 << 20)).unwrap_err().kind(), ErrorKind::Limit);
    assert!(envelope::wrap_text(&good, "").is_err(), "envelopes do not nest");
}

#[test]
fn the_manual_has_a_row_for_every_key() {
    let manual = include_str!("../../docs/integration.md");
    for key in Key::all().filter(|key| !key.name().starts_with("d3d9_")) {
        assert!(manual.contains(&format!("| `{}` |", key.name())), "{key:?}");
    }
}
