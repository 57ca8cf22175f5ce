//! Where resources, uniforms, inputs and outputs are placed.

use dxlate::{HlslOptions, compile_hlsl};

use crate::{assert_refused, compile, listed, reflect};

fn pixel(declarations: &str, value: &str) -> String {
    format!("{declarations}\nfloat4 main() : SV_Target {{ return {value}; }}")
}

/// Such as `s:0 albedo:2`, in the order samplers, textures, UAVs, buffers.
fn registers(bytecode: &[u8]) -> String {
    listed(&reflect(bytecode)["resources"], |it| format!("{}:{}", it["name"], it["register"]["index"]))
}

fn sorted(text: String) -> String {
    let mut words: Vec<_> = text.split(' ').collect();
    words.sort_unstable();
    words.join(" ")
}

#[test]
fn reservations_come_first_and_hold_when_unused() {
    let declarations = "Texture2D a, unused, b[3], c; Texture2D held : register(t1); Texture2D d : register(t0);";
    let shader = compile("ps_5_0", &pixel(declarations, "a.Load(0) + b[1].Load(0) + c.Load(0) + d.Load(0)"));
    assert_eq!(sorted(registers(&shader)), "a:2 b[1]:4 c:6 d:0");
}

#[test]
fn a_structure_has_a_size_in_each_register_set() {
    let declarations =
        "struct Layer { float2 shift; Texture2D map; sampler how; float gain; } layers[2]; sampler last;";
    let value = "layers[1].map.Sample(layers[1].how, layers[1].shift) * layers[1].gain + layers[0].map.Sample(last, 0)";
    let shader = compile("ps_5_0", &pixel(declarations, value));
    assert_eq!(sorted(registers(&shader)), "$Globals:0 last:2 layers[0].map:0 layers[1].how:1 layers[1].map:1");
    assert!(dxlate::disassemble(&shader).unwrap().contains("cb0[1].z"));
}

#[test]
fn code_that_is_dead_takes_no_register() {
    let source = "Texture2D a, b; float4 main() : SV_Target { float4 unused = a.Load(0); return b.Load(0); }";
    assert_eq!(registers(&compile("ps_4_0", source)), "b:0");
}

#[test]
fn shader_model_5_1_has_spaces_and_ranges() {
    let declarations = "Texture2D all[] : register(t3, space2); Texture2D some[4]; uint i;";
    let shader = compile("ps_5_1", &pixel(declarations, "all[NonUniformResourceIndex(i)].Load(0) + some[i].Load(0)"));
    let listing = dxlate::disassemble(&shader).unwrap();
    assert!(listing.contains("[3:*], space=2") && listing.contains("[0:3], space=0"), "{listing}");
    assert_refused("ps_5_0", &pixel(declarations, "0"), "register spaces need shader model 5.1");
}

#[test]
fn uavs_follow_the_render_targets() {
    let source =
        |register| format!("RWBuffer<uint> u{register};\nfloat4 main() : SV_Target2 {{ u[0] = 1; return 0; }}");
    assert_eq!(registers(&compile("ps_5_0", &source(""))), "u:3");
    assert_refused("ps_5_0", &source(" : register(u2)"), "1:28: error: 'u' must come after the render targets");
    assert_refused("ps_5_0", &source(" : register(u2)"), "2:8: note:");
}

#[test]
fn a_clash_points_at_both_declarations() {
    let source = pixel("Texture2D a[2] : register(t0);\nTexture2D b : register(t1);", "a[1].Load(0) + b.Load(0)");
    assert_refused("ps_4_0", &source, "2:11: error: 'b' overlaps 'a'");
    assert_refused("ps_4_0", &source, "1:11: note:");
    assert_refused("ps_4_0", &pixel("Texture2D a : register(s0);", "a.Load(0)"), "'a' needs a 't' register");
    assert_refused(
        "ps_4_0",
        &pixel("cbuffer c { float4 a : packoffset(c0); float b : packoffset(c0.w); }", "b"),
        "overlaps",
    );
}

#[test]
fn old_samplers_are_split_for_shader_model_4() {
    let source = pixel("Texture2D plain; sampler one, many[2];", "tex2D(one, 0) + texCUBE(many[1], 1) + plain.Load(0)");
    let mut options = HlslOptions::new("ps_4_0");
    options.backwards_compatible = true;
    let shader = compile_hlsl(source.as_bytes(), &options).unwrap().code;
    let describe = |it: &serde_json::Value| format!("{}:{}:{}", it["name"], it["kind"], it["register"]["index"]);
    let resources = sorted(listed(&reflect(&shader)["resources"], describe));
    assert_eq!(
        resources,
        "many[1]:SamplerState:2 many[1]:TextureCube:1 one:SamplerState:0 one:Texture2D:2 plain:Texture2D:3"
    );
}

#[test]
fn direct3d_9_gives_registers_by_what_is_used() {
    let declarations =
        "float small; float4x4 m; float held[2] : register(c3); Texture2D t; sampler s; sampler3D volume;";
    let shader = compile("ps_3_0", &pixel(declarations, "small + m._m02 + t.Sample(s, 0) + tex3D(volume, 0)"));
    let listing = dxlate::disassemble(&shader).unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    for expected in
        ["c0-c2 float4x4 m", "c5 float small", "s0 sampler2D s+t", "s1 sampler3D volume", "dcl_2d s0", "dcl_volume s1"]
    {
        assert!(listing.contains(expected), "no `{expected}` in {listing}");
    }
}

#[test]
fn a_constant_buffer_packs_into_rows() {
    let members =
        "float a; float3 b; float2 c; float3 d; float e[2]; float f; float2x3 g; row_major float2x3 h; double i;";
    let shader = reflect(&compile("ps_5_0", &pixel(&format!("cbuffer all {{ {members} }}"), "a")));
    let offsets =
        listed(&shader["resources"][0]["members"], |it| format!("{}:{}+{}", it["name"], it["offset"], it["size"]));
    assert_eq!(offsets, "a:0+4 b:4+12 c:16+8 d:32+12 e:48+20 f:68+4 g:80+40 h:128+28 i:160+8");
}

#[test]
fn varyings_share_registers_when_they_are_interpolated_alike() {
    let parameters = "float4 p : SV_Position, float2 a : A, uint b : B, float c : C, float d[2] : D, \
                      nointerpolation float e : E, float3 f : F, float g : SV_ClipDistance";
    let shader = reflect(&compile("ps_4_0", &format!("float4 main({parameters}) : SV_Target {{ return 0; }}")));
    let inputs = listed(&shader["inputs"], |it| format!("{}:{}/{}", it["semantic"], it["register"], it["mask"]));
    assert_eq!(inputs, "SV_Position:0/15 A:1/3 C:1/4 B:2/1 E:2/2 D:3/1 F:3/14 D:4/1 SV_ClipDistance:5/1");
}
