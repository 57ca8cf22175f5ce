//! `dxlate compile`

use std::fs;
use std::path::Path;
use std::process::Command;

const SOURCE: &str = "#include \"gain.h\"\nfloat4x4 m;\nfloat4 shade() : SV_Target { return m[0] * GAIN * EXTRA; }\n";

/// The exit status and the messages.
fn run(folder: &Path, arguments: &str) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dxlate"));
    let output = command.arg("compile").args(arguments.split(' ')).current_dir(folder).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

fn project() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("inc")).unwrap();
    fs::write(folder.path().join("inc/gain.h"), "#define GAIN 2\n").unwrap();
    fs::write(folder.path().join("a.hlsl"), SOURCE).unwrap();
    folder
}

#[test]
fn each_spelling_of_the_flags_gives_the_same_bytecode() {
    let folder = project();
    let expected = crate::compile("ps_4_0", "row_major float4x4 m; float4 main() : SV_Target { return m[0] * 2 * 3; }");
    for arguments in [
        "a.hlsl -T ps_4_0 -E shade -D EXTRA=3 -I inc -Zpr -o out",
        "/nologo /Tps_4_0 /Eshade /DEXTRA=3 /Iinc /Zpr /O3 /Foout a.hlsl",
        "/T ps_4_0 /E shade /D EXTRA=3 /I inc /Zpc /Zpr -Fo out a.hlsl",
        "--profile ps_4_0 --entry shade --define EXTRA=3 --include inc --row-major --output out a.hlsl",
    ] {
        assert_eq!(run(folder.path(), arguments), (0, String::new()), "{arguments}");
        assert_eq!(fs::read(folder.path().join("out")).unwrap(), expected, "{arguments}");
        fs::remove_file(folder.path().join("out")).unwrap();
    }
}

#[test]
fn the_name_of_the_output_can_ask_for_spirv() {
    let folder = project();
    assert_eq!(run(folder.path(), "a.hlsl -T ps_5_0 -E shade -DEXTRA -Iinc -o a.spv").0, 0);
    assert!(fs::read(folder.path().join("a.spv")).unwrap().starts_with(&0x0723_0203u32.to_le_bytes()));
}

#[test]
fn the_status_tells_a_bad_source_from_bad_usage() {
    let folder = project();
    let (status, messages) = run(folder.path(), "a.hlsl -T ps_4_0 -E shade -Iinc -o out");
    assert_eq!((status, messages.lines().next()), (1, Some("a.hlsl:3:51: error: 'EXTRA' is not declared")));
    assert!(!folder.path().join("out").exists());
    for (arguments, expected) in [
        ("a.hlsl -T fx_5_0", 1),
        ("missing.hlsl -T ps_4_0", 1),
        ("a.hlsl -T ps_4_0 -E shade -DEXTRA=float2(1,2).x -Iinc /WX", 0),
        ("a.hlsl -T ps_4_0 -E shade -DEXTRA=1;float2(1,2)*m[0] -Iinc /WX", 1),
        ("a.hlsl", 2),
        ("a.hlsl -T pixel", 2),
        ("a.hlsl -T ps_4_0 -o a.hlsl", 2),
    ] {
        assert_eq!(run(folder.path(), arguments).0, expected, "{arguments}");
    }
}
