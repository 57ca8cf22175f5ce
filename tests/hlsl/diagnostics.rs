//! What the compiler says about a source that is wrong.

use dxlate::{ErrorKind, HlslOptions, compile_hlsl};

use crate::{RED, assert_refused, compile, try_compile};

#[test]
fn an_error_shows_its_file_line_column_and_source() {
    let mut options = HlslOptions::new("ps_4_0");
    options.path = Some("water.hlsl".into());
    let error = compile_hlsl(b"float4 main() : SV_Target\n{\n\treturn tint;\n}\n", &options).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid);
    assert_eq!(error.message(), "water.hlsl:3:9: error: 'tint' is not declared\n   return tint;\n          ^");
}

#[test]
fn several_errors_come_in_one_run_and_none_follows_from_another() {
    let source = "
        float a = ;
        float4 main() : SV_Target {
            float b = missing;
            if (b.q > a) { return 1; } else { return 2; }
            return b.xxxx + float2(1, 2, 3);
        }";
    let error = try_compile("ps_4_0", source).unwrap_err();
    let lines: Vec<_> = error.message().lines().filter_map(|line| line.strip_prefix("<source>:")).collect();
    assert_eq!(
        lines,
        [
            "2:19: error: expected an expression, not ';'",
            "4:23: error: 'missing' is not declared",
            "5:19: error: 'float' has no member 'q'",
            "6:29: error: 'float2' has 2 components, not 3",
        ]
    );
}

#[test]
fn a_truncation_is_a_warning() {
    let source = b"float4 v; float3 main() : SV_Target { return v; }";
    let warnings = compile_hlsl(source, &HlslOptions::new("ps_4_0")).unwrap().warnings;
    assert!(warnings.starts_with("<source>:1:46: warning: 'float4' is cut down to 'float3'"), "{warnings}");
    assert_eq!(compile_hlsl(RED.as_bytes(), &HlslOptions::new("ps_4_0")).unwrap().warnings, "");
}

#[test]
fn how_a_file_was_saved_changes_nothing() {
    let clean = format!("// cafe\n#define ONE \\\n 1\n#if ONE\n{RED}#endif\n");
    let latin1: Vec<u8> = clean.replace("cafe", "caf\u{e9}").chars().map(|character| character as u8).collect();
    let variants =
        [format!("\u{feff}{clean}"), clean.replace('\n', "\r\n"), clean.replace('\n', "\r"), clean.trim().into()];
    for variant in variants.map(String::into_bytes).into_iter().chain([latin1]) {
        assert_eq!(compile_hlsl(&variant, &HlslOptions::new("ps_4_0")).unwrap().code, compile("ps_4_0", &clean));
    }

    let utf16: Vec<u8> = format!("\u{feff}{RED}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(compile_hlsl(&utf16, &HlslOptions::new("ps_4_0")).unwrap_err().message().contains("UTF-16"));
    assert_refused("ps_4_0", &RED.replace("return ", "return\u{a0}"), "U+00A0");
}

#[test]
fn profiles_that_are_out_of_scope_are_refused_by_name() {
    for profile in ["fx_2_0", "fx_5_0", "ps_1_4", "vs_1_1", "ps_6_0", "lib_6_3"] {
        let error = try_compile(profile, RED).unwrap_err();
        assert_eq!((error.kind(), error.message().contains(profile)), (ErrorKind::Unsupported, true), "{error}");
    }
    for profile in ["", "pixel", "hs_4_0", "cs_3_0", "ps_5_2", "p\u{e9}"] {
        assert_eq!(try_compile(profile, RED).unwrap_err().kind(), ErrorKind::Options, "{profile}");
    }
}

#[test]
fn each_fault_in_a_function_is_named() {
    for (body, expected) in [
        ("float a; float a;", "'a' is already defined"),
        ("const float a = 1; a = 2;", "'a' is constant"),
        ("v = 1;", "'v' is a uniform"),
        ("float2 a; a.xx = 1;", "repeats a component"),
        ("float4 a = v.xy;", "cannot convert 'float2' to 'float4'"),
        ("float a[2] = {1, 2}; return a[2];", "the index 2 is outside 0 to 1"),
        ("float a[v.x];", "must be a constant"),
        ("if (v) {}", "a condition must be a scalar"),
        ("return v << 1;", "bitwise operators need integers"),
        ("return (int) v.x / 0;", "divides by zero"),
        ("break;", "outside any loop"),
        ("switch (v.x) { case 0: v.x; case 1: break; }", "must end in break or return"),
        ("switch (v.x) { case 0: float cut = v; case 1: break; }", "must end in break or return"),
        ("switch (v.x) { case 1: case 2 - 1: break; }", "this case is repeated"),
        ("return main();", "calls itself"),
        ("return pick(true);", "ambiguous"),
        ("return pick(1, 2);", "no function 'pick' takes (int, int)"),
        ("return t[v.x].Load(0);", "must be a constant"),
        ("Texture2D u; return u.Load(0);", "never given a value"),
        ("return t[0].Load(0, 9);", "from -8 to 7"),
        ("t[0][v.xy] = 1;", "'Texture2D<float4>' is read-only"),
        ("return t[0].SampleCmp(s, v.xy, 0);", "expected a SamplerComparisonState"),
        ("return tex2D(s, v.xy);", "-Gec"),
        ("return ddx_fine(v);", "needs shader model 5.0"),
        ("GroupMemoryBarrier();", "only for compute shaders"),
    ] {
        let prelude =
            "float4 v; Texture2D t[2]; sampler s; int pick(int a) { return 1; } int pick(float a) { return 2; }";
        assert_refused("ps_4_0", &format!("{prelude} float4 main() : SV_Target {{ {body} return 0; }}"), expected);
    }
}

#[test]
fn each_fault_in_an_entry_point_is_named() {
    for (profile, source, expected) in [
        ("ps_4_0", "float4 other() : SV_Target { return 0; }", "the entry point 'main' is not defined"),
        ("ps_4_0", "float4 main(float4 color) : SV_Target { return 0; }", "'color' needs a semantic"),
        ("ps_4_0", "float4 main() : COLOR { return 0; }", "COLOR0 cannot be this output of a pixel shader"),
        ("vs_4_0", "void main(out float a : A, out float b : a0) {}", "is used twice"),
        ("vs_4_0", "Texture2D t; sampler s; float4 main() : A { return t.Sample(s, 0); }", "only for pixel shaders"),
        ("cs_5_0", "void main() {}", "needs the attribute [numthreads]"),
        ("cs_5_0", "[numthreads(32, 32, 2)] void main() {}", "at most 1024 threads"),
        ("gs_4_0", "[maxvertexcount(3)] void main(line float4 v[3] : A) {}", "does not have 3 vertices"),
        ("ds_5_0", "[domain(\"cube\")] void main() {}", "isoline, tri, quad"),
        ("ps_3_0", "int n; float4 main() : COLOR { return n & 3; }", "needs shader model 4.0"),
        ("ps_5_0", "interface Light { float3 shade(); };", "class linkage"),
    ] {
        assert_refused(profile, source, expected);
    }
}

#[test]
fn what_a_resource_cannot_do_is_named() {
    for (profile, declarations, body, expected) in [
        ("ps_3_0", "Texture2D t; sampler s[2];", "return t.Sample(s[i], 0);", "index of a sampler must be a constant"),
        ("ps_3_0", "Texture2D<int> t; sampler s;", "return t.Sample(s, 0);", "only sample textures of floats"),
        ("ps_5_0", "Texture2D<int> t; SamplerComparisonState s;", "t.SampleCmp(s, 0, 0);", "no method 'SampleCmp'"),
        ("ps_5_0", "Texture2D<int> t; SamplerComparisonState s;", "t.GatherCmp(s, 0, 0);", "no method 'GatherCmp'"),
        ("ps_5_0", "Texture2D<double> t; sampler s;", "t.Gather(s, 0);", "no method 'Gather'"),
        ("ps_5_0", "struct S { double a; }; Buffer<S> t;", "", "cannot hold a 'S'"),
        ("ps_5_0", "RWBuffer<float> u;", "float old; InterlockedExchange(u[0], 1, old);", "floats in a typed UAV"),
        ("ps_5_0", "", "int a[8]; InterlockedAdd((int) a[i], 1);", "in a UAV or in groupshared memory"),
        ("ps_5_1", "struct S { float4 a[4097]; }; ConstantBuffer<S> c;", "return c.a[4096];", "more than 65536 bytes"),
    ] {
        let source = format!("int i; {declarations} float4 main() : SV_Target {{ {body} return 0; }}");
        assert_refused(profile, &source, expected);
    }
}

#[test]
fn an_output_cannot_be_written_under_two_names() {
    let source = "void main(out float4 a : COLOR, out float4 b : SV_Target) { a = 0; b = 1; }";
    assert_refused("ps_3_0", source, "SV_Target0 is another under a second name");
    let mut options = HlslOptions::new("ps_4_0");
    options.backwards_compatible = true;
    assert!(compile_hlsl(source.as_bytes(), &options).unwrap_err().message().contains("SV_Target0 is used twice"));
}

#[test]
fn a_default_that_cannot_be_computed_is_a_warning() {
    let source = b"float gain = 1 / 0; float4 main() : SV_Target { return gain; }";
    let warnings = compile_hlsl(source, &HlslOptions::new("ps_4_0")).unwrap().warnings;
    assert!(warnings.contains("warning: the default value is left out: this divides by zero"), "{warnings}");
}
