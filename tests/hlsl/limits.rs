//! Sources that are large, deep or endless, on the small stack that a game's thread may have.

use dxlate::{Error, ErrorKind, HlslOptions, compile_hlsl};

use crate::{RED, try_compile};

fn on_small_stack(profile: &'static str, source: String) -> Result<Vec<u8>, Error> {
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    thread.spawn(move || try_compile(profile, &source)).unwrap().join().unwrap()
}

fn shader(prelude: &str, body: &str) -> String {
    format!("float v;\n{prelude}\nfloat4 main() : SV_Target {{ {body}; return 0; }}")
}

fn lines(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (1..=count).map(|index| line(index, index - 1) + "\n").collect()
}

/// Each kind of nesting, `depth` deep.
fn nested(depth: usize) -> Vec<String> {
    let around = |open: &str, inner: &str, close: &str| format!("{}{inner}{}", open.repeat(depth), close.repeat(depth));
    let calls = lines(depth, |next, previous| format!("float f{next}() {{ return f{previous}(); }}"));
    vec![
        shader("", &format!("return {}", around("(", "v", ")"))),
        shader("", &format!("return {}", around("- ", "v", ""))),
        shader("", &format!("return {}", around("", "v", " + v"))),
        shader("", &format!("return {}", around("", "v", ".x"))),
        shader("", &format!("return {}", around("v ? 1 : ", "v", ""))),
        shader("", &format!("float a = {}", around("{", "v", "}"))),
        shader("", &around("{", "", "}")),
        shader("", &around("if (v) return 1; else ", "", "")),
        shader(&format!("#if {}\n#endif", around("(", "1", ")")), ""),
        shader("#define F(x) x", &format!("return {}", around("F(", "v", ")"))),
        shader(&format!("float f0() {{ return v; }}\n{calls}"), &format!("return f{depth}()")),
    ]
}

#[test]
fn deep_nesting_compiles() {
    for source in nested(400) {
        on_small_stack("ps_4_0", source).unwrap();
    }
}

#[track_caller]
fn assert_over_limit(profile: &'static str, source: String, expected: &str) {
    let error = on_small_stack(profile, source).unwrap_err();
    assert_eq!((error.kind(), error.message().contains(expected)), (ErrorKind::Limit, true), "{error}");
}

#[test]
fn deeper_nesting_meets_a_limit() {
    for source in nested(2100) {
        assert_over_limit("ps_4_0", source, "more than");
    }
}

#[test]
fn what_grows_exponentially_meets_a_limit() {
    let macros = lines(60, |next, previous| format!("#define M{next} M{previous} M{previous}"));
    assert_over_limit(
        "ps_4_0",
        shader(&format!("#define M0 {}\n{macros}", "v, ".repeat(5000)), "M60"),
        "macros expand to more than",
    );
    let calls = lines(60, |next, previous| format!("void f{next}() {{ f{previous}(); f{previous}(); }}"));
    let leaf = "void f0() { float4 m[4096]; }";
    assert_over_limit("ps_4_0", shader(&format!("{leaf}\n{calls}"), "f60()"), "inlined and unrolled");
    let structs = lines(30, |next, previous| format!("struct S{next} {{ S{previous} a, b; }};"));
    assert_over_limit("ps_4_0", shader(&format!("struct S0 {{ float a; }};\n{structs}"), ""), "components");
    assert_over_limit("ps_4_0", shader("float a[65536][65536];", ""), "components");
}

#[test]
fn endless_unrolling_meets_a_limit() {
    assert_over_limit("ps_4_0", shader("", "[unroll] for (;;) {}"), "1023 iterations");
    assert_over_limit("ps_2_0", shader("", "for (int i = 0; i < v; i++) {}"), "must be unrolled");
}

#[test]
fn large_text_meets_a_limit() {
    assert_over_limit("ps_4_0", " ".repeat(9 << 20) + RED, "larger than 8 MiB");
    assert_over_limit("ps_4_0", shader(&format!("float {};", "a".repeat(2000)), ""), "longer than 1024 bytes");
}

#[test]
fn an_include_cycle_meets_a_limit() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.h"), "#include \"a.h\"\n").unwrap();
    let mut options = HlslOptions::new("ps_4_0");
    options.include_dirs.push(folder.path().into());
    let error = compile_hlsl(b"#include \"a.h\"", &options).unwrap_err();
    assert_eq!((error.kind(), error.message().contains("includes nest more than 64")), (ErrorKind::Limit, true));
}

#[test]
fn a_flood_of_errors_is_cut_short() {
    let error = try_compile("ps_4_0", &"what is this;\n".repeat(1000)).unwrap_err();
    assert_eq!(error.message().matches(": error: ").count(), 20);
}

#[test]
fn what_is_repeated_at_each_use_meets_a_limit() {
    let pastes = format!("#define NOTHING {}", "## ".repeat(100_000));
    assert_over_limit("ps_4_0", shader(&pastes, &"NOTHING ".repeat(100_000)), "macros expand to more than");

    let defaults = lines(1000, |next, _| format!("float p{next} = 0,"));
    let function = format!("void f({defaults} float last = 0) {{}}");
    assert_over_limit("ps_4_0", shader(&function, &"f();".repeat(10_000)), "the source handles more than");

    let outputs = lines(1000, |next, _| format!("inout float4 p{next}[65536],"));
    let function = format!("static float4 all[65536]; void f({outputs} float last) {{}}");
    assert_over_limit("ps_3_0", shader(&function, &format!("f({} 0)", "all,".repeat(1000))), "inlined and unrolled");

    let long = "n".repeat(1000);
    let structs = lines(17, |next, previous| format!("struct {long}{next} {{ {long}{previous} {long}a, {long}b; }};"));
    let buffer = format!("struct {long}0 {{ float a; }};\n{structs} tbuffer all {{ {long}17 tree; float used; }}");
    assert_over_limit("ps_4_0", shader(&buffer, "return used"), "too many members");
}

#[test]
fn long_code_meets_a_limit() {
    assert_over_limit("ps_4_0", ";".repeat(3 << 20), "more than 2097152 tokens");
    let divisions = "int n = v; [unroll(40000)] for (;;) n = 5 / n; return n";
    assert_over_limit("ps_4_0", shader("", divisions), "more than 262144 instructions");
}
