//! Reflection of bytecode from other compilers. The sources, with their commands, are beside it.

use dxlate::reflect::{Resource, ResourceKind};
use dxlate::{Feature, Reflection, ShaderModel, Stage, envelope};

use crate::common::bytes;
use crate::parse;

const DXBC: &[u8] = include_bytes!("reflect/lights.dxbc");
const DXIL: &[u8] = include_bytes!("reflect/lights.dxil");
const D3D9: &[u8] = include_bytes!("reflect/tint.d3dbc");

fn reflect(bytecode: &[u8], options: &str) -> Reflection {
    dxlate::reflect(bytecode, &parse(options)).unwrap()
}

fn named<'a>(shader: &'a Reflection, name: &str) -> &'a Resource {
    shader.resources.iter().find(|resource| resource.name.as_deref() == Some(name)).expect(name)
}

/// The table's lines, with one space between the cells.
fn rows(shader: &Reflection) -> Vec<String> {
    shader.to_string().lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[track_caller]
fn assert_rows(shader: &Reflection, expected: &[&str]) {
    let rows = rows(shader);
    expected.iter().for_each(|&row| assert!(rows.contains(&row.into()), "no `{row}` in\n{shader}"));
}

fn lights(bytecode: &[u8]) -> Reflection {
    let shader = reflect(bytecode, "uav_shift=10");
    assert_eq!((shader.stage, &shader.refusal), (Stage::Pixel, &None));
    assert_rows(
        &shader,
        &[
            "TEXCOORD 1 1 xy float",
            "SV_Target 0 0 xyzw float",
            "Scene b1, space2 1 ConstantBuffer 112",
            "shadows t4 1 Texture2D<float>",
            "nearer s0 1 SamplerComparisonState",
            "hits u3 1 RWBuffer<float>",
            "view float4x4 0 64",
            "lights[2] Light 64 32",
            "count uint 96 4",
            "Scene b1, space2 2 257 1 uniform buffer",
            "hits u3 0 13 1 storage texel buffer",
        ],
    );
    assert!(shader.features.contains(Feature::FragmentStores));
    shader
}

#[test]
fn dxbc() {
    let shader = lights(DXBC);
    assert_eq!(shader.model, ShaderModel::new(5, 1));
    let range = &named(&shader, "Scene").members[1].members[1];
    assert_eq!((&*range.name, &*range.type_name, range.offset), ("range", "float", 76));
}

#[test]
fn dxil_with_a_root_signature() {
    let shader = lights(DXIL);
    assert_eq!(shader.model, ShaderModel::new(6, 0));
    assert_rows(&shader, &["0 descriptor b1, space2 1 all", "1 table t4 3 all", "static sampler s0 1 all"]);
    let bound = reflect(DXIL, "root_signature=embedded");
    assert_rows(&bound, &["Scene b1, space2 0 0 1 uniform buffer", "hits u3 1 3 1 storage texel buffer"]);

    let embedded = shader.root_signature.unwrap().serialize().unwrap();
    assert!(DXIL.windows(embedded.len() - 36).any(|chunk| chunk == &embedded[36..]), "it is written as DXC writes it");
}

#[test]
fn bare_bitcode_has_the_same_signatures() {
    let start = DXIL.windows(4).rposition(|tag| tag == b"BC\xc0\xde").unwrap();
    let (bare, whole) = (reflect(&DXIL[start..], ""), reflect(DXIL, ""));
    assert_eq!((bare.inputs, bare.outputs, bare.bindings), (whole.inputs, whole.outputs, whole.bindings));
}

#[test]
fn d3d9() {
    let shader = reflect(D3D9, "");
    assert_eq!(named(&shader, "sky").kind, ResourceKind::TextureCube);
    assert_rows(&shader, &["TEXCOORD 2 2 xyz float", "tint[2] float4 48 32", "sky s1 1 129 1 sampler"]);
}

#[test]
fn stripped_code_in_an_envelope() {
    let bytecode = dxlate::assemble(crate::bindings::EVERY_CLASS).unwrap();
    let shader = reflect(&bytes(&envelope::wrap_text(&bytecode, "push_constants=b1 offset=4 size=8").unwrap()), "");
    assert_eq!((shader.entry_points[0].thread_group, shader.push_constant_size), (Some([1, 1, 1]), 12));
    assert_rows(&shader, &["u5 1 RWStructuredBuffer with a counter 16", "the counter of u5 0 517 1 storage buffer"]);
}

#[test]
fn a_refused_shader_is_still_described() {
    let shader = reflect(DXBC, "max_sets=1");
    assert!(shader.refusal.as_ref().is_some_and(|reason| reason.contains("space2")), "{shader}");
    assert_eq!((shader.resources.len(), shader.bindings.len()), (4, 0));
}

#[test]
fn names_stay_text() {
    let at = DXBC.windows(6).position(|window| window == b"nearer").unwrap();
    let shader = reflect(&[&DXBC[..at], b"\x1b[2J\"\n", &DXBC[at + 6..]].concat(), "");
    assert_rows(&shader, &["\\u{1b}[2J\"\\n s0 1 SamplerComparisonState"]);
    let json: serde_json::Value = serde_json::from_str(&serde_json::to_string(&shader).unwrap()).unwrap();
    assert!(json["resources"].as_array().unwrap().iter().any(|resource| resource["name"] == "\x1b[2J\"\n"));
}

#[test]
fn damage_gives_an_error_or_a_description() {
    let options = parse("root_signature=00"); // Stops the translation early, which has tests of its own.
    for bytecode in [DXBC, DXIL, D3D9] {
        let described = (0..bytecode.len()).step_by(3).filter_map(|at| {
            let changed = [&bytecode[..at], &[!bytecode[at]], &bytecode[at + 1..]].concat();
            dxlate::reflect(&changed, &options).ok().map(|shader| shader.to_string())
        });
        assert!((1..bytecode.len() / 3).contains(&described.count()));
    }
}
