//! The containers and modules that come out.

use dxlate::{HlslOptions, Options, compile_hlsl};
use serde_json::json;

use crate::{RED, assert_refused, compile, listed, reflect};

#[test]
fn every_profile_gives_bytecode_of_its_own_version() {
    for profile in ["ps_2_0", "ps_3_0", "ps_4_0", "ps_4_1", "ps_5_0", "ps_5_1"] {
        let listing = dxlate::disassemble(&compile(profile, RED)).unwrap();
        assert!(listing.lines().any(|line| line.trim() == profile), "{listing}");
    }
}

#[test]
fn feature_flags_are_set_exactly_when_needed() {
    for (profile, source, expected) in [
        ("ps_5_0", RED, ""),
        ("ps_5_0", "double d; float4 main() : SV_Target { return d + d; }", "DOUBLES"),
        ("ps_5_0", "double d; float f; float4 main() : SV_Target { double unused = d + d; return f; }", ""),
        ("ps_5_0", "uint main() : SV_StencilRef { return 1; }", "STENCIL_REF"),
        ("ps_5_0", "RasterizerOrderedBuffer<uint> u; void main() { u[0] = 1; }", "ROVS"),
        ("ps_5_0", "RWBuffer<float> u; float4 main() : SV_Target { return u[0]; }", ""),
        (
            "ps_5_0",
            "RWBuffer<float2> u; float2 main() : SV_Target { return u[0]; }",
            "TYPED_UAV_LOAD_ADDITIONAL_FORMATS",
        ),
        ("vs_5_0", "RWBuffer<uint> u; void main() { u[0] = 1; }", "UAVS_AT_EVERY_STAGE"),
        (
            "ps_5_0",
            "ByteAddressBuffer b; uint main() : SV_Target { uint s; b.Load(0, s); return CheckAccessFullyMapped(s); }",
            "TILED_RESOURCES",
        ),
    ] {
        assert_eq!(
            listed(&reflect(&compile(profile, source))["requirements"], ToString::to_string),
            expected,
            "{source}"
        );
    }
}

#[test]
fn spirv_comes_directly_with_the_bindings_asked_for() {
    let source = b"Texture2D t : register(t5); sampler s; float4 main() : SV_Target { return t.Sample(s, 0.5); }";
    for profile in ["ps_3_0", "ps_5_0"] {
        let mut options = HlslOptions::new(profile);
        options.spirv = Some(Options::default());
        let code = compile_hlsl(source, &options).unwrap().code;
        let listing = dxlate::disassemble(&code).unwrap();
        assert!(listing.contains("Binding 128") && listing.contains("OpImageSampleImplicitLod"), "{listing}");
        assert_eq!(listing.contains("Binding 5"), profile == "ps_5_0");
    }
}

#[test]
fn a_root_signature_is_embedded() {
    let attribute = r#"[RootSignature("RootFlags(ALLOW_INPUT_ASSEMBLER_INPUT_LAYOUT | DENY_HULL_SHADER_ROOT_ACCESS),"
        "DescriptorTable(SRV(t1, numDescriptors = unbounded, space = 2), visibility = SHADER_VISIBILITY_PIXEL),"
        "RootConstants(num32BitConstants = 3, b4), StaticSampler(s1, filter = FILTER_COMPARISON_MIN_MAG_MIP_LINEAR, mipLODBias = -1.5f)")]"#;
    let signature = &reflect(&compile("ps_5_1", &format!("{attribute} {RED}")))["root_signature"];
    assert_eq!(signature["flags"], 5);
    assert_eq!(signature["parameters"][0]["stage"], "pixel");
    assert_eq!(signature["parameters"][0]["table"][0]["register"], json!({ "class": "srv", "space": 2, "index": 1 }));
    assert_eq!(signature["parameters"][1]["constants"]["count"], 3);
    let sampler = &signature["static_samplers"][0];
    assert_eq!((&sampler["filter"], &sampler["mip_lod_bias"]), (&json!(0x95), &json!(-1.5)));
    assert_refused("ps_5_1", &format!("[RootSignature(\"CBV(t0)\")] {RED}"), "T0 is no first argument for CBV");
}

#[test]
fn the_shaders_of_an_effect_file_compile() {
    let effect = r#"
        texture Diffuse < string Name = "wall.png"; >;
        sampler Wall = sampler_state { Texture = <Diffuse>; MinFilter = LINEAR; AddressU = Wrap; };
        float4 main(float2 uv : TEXCOORD0, uniform float gain) : COLOR { return tex2D(Wall, uv) * gain; }
        technique Plain { pass First { ZEnable = false; PixelShader = compile ps_2_0 main(0.5); } }"#;
    assert!(dxlate::disassemble(&compile("ps_2_0", effect)).unwrap().contains("texld"));
}

#[test]
fn a_sample_leaves_a_branch_that_may_differ_within_a_quad() {
    let branches = |attribute: &str, condition: &str| {
        let body = format!("float4 c = 0; {attribute} if ({condition} > 0) c = t.Sample(s, uv * 2); return c;");
        let source = format!("Texture2D t; sampler s; float k; float4 main(float2 uv : UV) : SV_Target {{ {body} }}");
        dxlate::disassemble(&compile("ps_4_0", &source)).unwrap().contains("endif")
    };
    assert_eq!([branches("", "uv.x"), branches("", "k"), branches("[branch]", "uv.x")], [false, true, true]);
}

#[test]
fn a_geometry_shader_declares_the_size_of_its_patch() {
    let source = "[maxvertexcount(1)]
        void main(InputPatch<float4, 5> points : A, inout PointStream<float4> to : A) { to.Append(points[4]); }";
    let error = dxlate::translate(&compile("gs_5_0", source), &Options::default()).unwrap_err();
    assert!(error.message().contains("takes patches of 5 points"), "{error}");
}

#[test]
fn a_narrow_position_writes_only_its_own_components() {
    let shader = compile("vs_5_0", "float3 main(float3 p : P) : SV_Position { return p; }");
    let listing = dxlate::disassemble(&shader).unwrap();
    assert!(listing.contains("dcl_output_siv o0.xyz, position"), "{listing}");
    dxlate::translate(&shader, &Options::default()).unwrap();
}

#[test]
fn a_load_that_is_asked_for_its_status_gives_one() {
    for (buffer, expected) in [("ByteAddressBuffer", "ld_raw_s"), ("StructuredBuffer<uint>", "ld_structured_s")] {
        let source = format!("{buffer} b; uint main() : SV_Target {{ uint s; return b.Load(0, s) + s; }}");
        let shader = compile("ps_5_0", &source);
        let listing = dxlate::disassemble(&shader).unwrap();
        assert!(listing.contains(expected), "{listing}");
        dxlate::translate(&shader, &Options::default()).unwrap();
    }
}
