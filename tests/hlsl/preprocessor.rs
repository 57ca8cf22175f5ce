//! Macros, conditionals and includes.

use std::fs;

use dxlate::{HlslOptions, preprocess_hlsl};

use crate::{RED, assert_refused};

fn expand_with(source: &str, options: &HlslOptions) -> String {
    let text = preprocess_hlsl(source.as_bytes(), options).unwrap_or_else(|error| panic!("{error}"));
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn expand(source: &str) -> String {
    expand_with(source, &HlslOptions::new(""))
}

#[test]
fn macros_expand_as_in_c() {
    for (source, expected) in [
        ("#define A B\n#define B 1\nA", "1"),
        ("#define A A + B\n#define B A\nA", "A + A"),
        ("#define F(x) x x\nF(F(1)) F", "1 1 1 1 F"),
        ("#define F(x, y) y\nF((1, 2),\n {3, 4})", "{ 3 , 4 }"),
        ("#define G F\n#define F(x) [x]\nG (1)", "[ 1 ]"),
        ("#define N 2\n#define GLUE(a, b) a ## b\n#define G(a, b) GLUE(a, b)\nGLUE(t, N) G(t, N) GLUE(, x)", "tN t2 x"),
        ("#define S(x) #x\nS(a  + \"b\")", "\"a + \\\"b\\\"\""),
        ("#define L(first, ...) __VA_ARGS__ first\nL(1, 2, 3) L(4)", "2 , 3 1 4"),
        ("#define A 1\n#undef A\nA", "A"),
        ("#define A (x) \\\n y /* \n */ z // w\nA", "( x ) y z"),
        ("\n__LINE__\n#line 40 \"other.fx\"\n__LINE__ __FILE__", "2 40 \"other.fx\""),
    ] {
        assert_eq!(expand(source), expected, "{source}");
    }
}

#[test]
fn conditions_choose_text() {
    for condition in ["1 + 2 * 3 == 7", "defined A && !defined(B)", "A ? 0x10 >> 4 : 0", "UNKNOWN == 0", "-1 > 0"] {
        assert_eq!(expand(&format!("#define A 2\n#if {condition}\nyes\n#else\nno\n#endif")), "yes", "{condition}");
    }
    assert_eq!(expand("#if 0\n#if ((\n#nonsense it's\n#endif\n#elif 1\na\n#elif 1\nb\n#else\nc\n#endif"), "a");
}

#[test]
fn errors_follow_line_directives() {
    assert_refused(
        "ps_4_0",
        &format!("#line 70 \"made.fx\"\n\n#error no such light\n{RED}"),
        "made.fx:71:1: error: #error no such light",
    );
}

#[test]
fn includes_are_found_as_on_windows() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("src/Inc/Near.h", "near\n#include \"sibling.h\""),
        ("src/Inc/sibling.h", "#pragma once\nsibling"),
        ("lib/far.h", "far VALUE"),
        ("lib/sibling.h", "shadowed"),
    ] {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let mut options = HlslOptions::new("");
    options.path = Some(folder.path().join("src/main.hlsl"));
    options.include_dirs.push(folder.path().join("lib"));
    options.defines.push(("VALUE".into(), "3".into()));
    let source = "#include \"inc\\near.h\"\n#include \"Inc/../Inc/sibling.h\"\n#define FAR <far.h>\n#include FAR";
    assert_eq!(expand_with(source, &options), "near sibling far 3");
}

#[test]
fn without_a_path_or_folders_no_file_is_read() {
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    assert_refused("ps_4_0", &format!("#include \"{manifest}\""), "cannot find the include file");

    let mut options = HlslOptions::new("");
    options.defines.push(("A".into(), format!("\n#include \"{manifest}\"")));
    assert!(preprocess_hlsl(b"", &options).unwrap_err().message().contains("cannot find the include file"));
}
