//! HLSL compiled to shader models 2 and 3 keeps to the rules that Direct3D 9 checks when it creates a shader.

use dxlate::{Error, ErrorKind, HlslOptions};

/// The instructions, each as its name and its operands.
fn compile(profile: &str, source: &str) -> Result<Vec<Vec<String>>, Error> {
    let listing = dxlate::disassemble(&dxlate::compile_hlsl(source.as_bytes(), &HlslOptions::new(profile))?.code)?;
    let words = |line: &str| line.split([' ', ',']).filter(|word| !word.is_empty()).map(str::to_owned).collect();
    Ok(listing.lines().filter(|line| !line.starts_with("//")).skip(1).map(words).collect())
}

fn names(profile: &str, source: &str) -> Vec<String> {
    compile(profile, source).unwrap().into_iter().map(|mut words| words.remove(0)).collect()
}

#[track_caller]
fn assert_refused(profile: &str, source: &str, kind: ErrorKind, text: &str) {
    let error = compile(profile, source).unwrap_err();
    assert!(error.kind() == kind && error.message().contains(text), "{error}");
}

#[test]
fn ps_2_0_gets_only_the_operands_that_it_allows() {
    let source = "float4 a, b, c; sampler2D s;
        float4 main(float4 t : TEXCOORD0, float4 u : TEXCOORD1, float4 v : COLOR) : COLOR {
            float4 x = a.wxzy * b.yyxw + c * float4(2, 3, 5, 7) + t.zwxy * u;
            clip(x.yx);
            x += tex2D(s, t.wz) * tex2D(s, -v.xy) * tex2D(s, a.xy) + dot(abs(x.xzw), u.wwy);
            return x.wwxy;
        }";
    for words in
        compile("ps_2_0", source).unwrap().iter().filter(|words| !words[0].starts_with('d') || words[0] == "dp3")
    {
        let sources: Vec<_> = words[2..].iter().map(|word| word.split_once('.').unwrap_or((word, ""))).collect();
        for (register, swizzle) in &sources {
            assert!(swizzle.len() < 2 || ["yzxw", "zxyw", "wzyx"].contains(swizzle), "{words:?}");
            assert!(!register.contains("_abs"), "{words:?}");
        }
        for file in ['c', 't', 'v'] {
            let mut registers =
                sources.iter().map(|source| source.0.trim_start_matches('-')).filter(|name| name.starts_with(file));
            assert!(registers.next().is_none_or(|first| registers.all(|other| other == first)), "{words:?}");
        }
        if words[0] == "texld" || words[1] == "oC0" {
            assert!(
                words[2].starts_with(['r', 't']) && !words[2].contains('.') && !words[1].contains('.'),
                "{words:?}"
            );
        }
    }
}

#[test]
fn a_transform_writes_its_output_directly() {
    let source = "float4x4 m; float4 main(float4 p : POSITION) : POSITION { return mul(p, m); }";
    assert_eq!(names("vs_2_0", source), ["dcl_position", "dp4", "dp4", "dp4", "dp4"]);
}

#[test]
fn a_branch_is_flattened_around_a_texture_read() {
    let source = |read: &str| {
        let work = "x = frac(x * x.yzwx + a);".repeat(8);
        format!(
            "float4 a; sampler2D s; float4 main(float4 x : TEXCOORD) : COLOR {{ if (x.x > 0) {{ {work} x = {read}; }} return x; }}"
        )
    };
    let branches = |profile, read| names(profile, &source(read)).contains(&"endif".into());
    assert!(branches("ps_3_0", "tex2Dlod(s, x)"));
    assert!(!branches("ps_3_0", "tex2D(s, x.xy)"));
    assert!(!branches("ps_2_0", "x"));
}

#[test]
fn vs_2_a_keeps_a_loop_that_vs_2_0_must_unroll() {
    let source = "int n; float4 main(float4 p : POSITION) : POSITION { for (int i = 0; i < n; i++) p *= p; return p; }";
    assert!(names("vs_2_a", source).contains(&"endrep".into()));
    assert_refused("vs_2_0", source, ErrorKind::Limit, "must be unrolled");
}

#[test]
fn each_limit_is_named_and_a_larger_profile_lifts_it() {
    let pixel = |body: String| format!("sampler2D s; float4 main(float4 x : TEXCOORD) : COLOR {{ {body} return x; }}");
    let many_alive =
        (0..14).map(|i| format!("float4 t{i} = x = x * x;")).chain((0..14).map(|i| format!("x = max(x, t{i});")));
    for (body, text) in [
        ("x = frac(x * x);".repeat(40), "81 instruction slots"),
        ("x = tex2D(s, x.xy);".repeat(5), "texture reads depend"),
        (many_alive.collect(), "12 temporary registers"),
        ((1..=130).map(|i| format!("x.x = max(x.x, x.y + {i});")).collect(), "32 constant registers"),
    ] {
        let source = pixel(body);
        assert_refused("ps_2_0", &source, ErrorKind::Limit, text);
        compile("ps_3_0", &source).unwrap();
    }
    assert_refused("ps_2_0", &pixel("x = ddx(x);".into()), ErrorKind::Unsupported, "no derivatives");
    assert_refused(
        "ps_2_0",
        "float4 main(float4 n : NORMAL) : COLOR { return n; }",
        ErrorKind::Invalid,
        "no input NORMAL0",
    );
}
