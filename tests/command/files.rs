//! `translate`, `disasm` and `reflect`

use super::*;

#[test]
fn a_file_translates_as_in_the_library() {
    let home = Home::new();
    home.expect("dxlate translate shaders/a.d3dbc -o 'new földer/a.spv'", 0, &[]);
    home.expect("dxlate translate shaders/a.d3dbc -o into/", 0, &[]);
    home.expect("dxlate translate - -o - <shaders/a.d3dbc >piped.spv", 0, &[]);
    for name in ["new földer/a.spv", "into/a.d3dbc.spv", "piped.spv"] {
        assert_eq!(home.read(name), spirv(VERTEX, ""), "{name}");
    }
}

#[test]
fn flags_win_over_the_options_file_and_that_over_settings() {
    let home = Home::new();
    home.write("options.txt", "\u{feff}vulkan = 1.2\r\n# A comment.\r\ncbv_shift=7\r\n");
    let flags = "--options-file options.txt -O vulkan=1.1";
    let line = format!("export DXLATE_CBV_SHIFT=1 DXLATE_FLIP_Y=1; dxlate translate shaders/a.d3dbc -o a.spv {flags}");
    let printed = home.expect(&format!("{line} && dxlate options {flags}"), 0, &[]).out;
    assert_eq!(printed, "vulkan=1.1\ncbv_shift=7\nflip_y=true\n");
    assert_eq!(home.read("a.spv"), spirv(VERTEX, &printed));
}

#[test]
fn a_folder_goes_on_past_failures_and_lists_them() {
    let home = Home::new();
    home.write("shaders/README.md", "Not a shader.");
    home.expect("dxlate translate shaders -o good", 0, &["translated 2 shaders, skipped 1 file"]);

    home.write("shaders/0 cut", &home.read("shaders/sub földer/b.dxbc")[..50]);
    home.write("shaders/empty.dxil", "");
    home.expect("dxlate translate shaders -o out", 1, &["0 cut: invalid input", "empty.dxil", "2 shaders", "2 failed"]);
    assert_eq!(home.read("out/a.d3dbc.spv"), spirv(VERTEX, ""));
    assert_eq!(home.read("out/sub földer/b.dxbc.spv"), spirv(PIXEL, ""));
    assert!(!home.path("out/0 cut.spv").exists());
    home.expect("dxlate translate out -o again", 1, &["there is no Direct3D bytecode in out"]);
}

#[test]
fn bad_input_is_status_1_and_names_the_file() {
    let home = Home::new();
    home.write("empty", "");
    home.write("text", "float4 main() : SV_Target { return 1; }");
    home.write("cut", &home.read("shaders/sub földer/b.dxbc")[..50]);
    for name in ["empty", "text", "cut", "missing"] {
        for command in ["translate -o out", "disasm", "disasm --ir", "reflect"] {
            home.expect(&format!("dxlate {command} {name}"), 1, &[name]);
        }
    }
    assert!(!home.path("out").exists());
    home.expect("dxlate translate shaders/a.d3dbc -o /dev/full", 1, &["cannot write /dev/full"]);
}

#[test]
fn every_format_disassembles() {
    let home = Home::new();
    home.write("c.dxil", include_bytes!("../../examples/demo/scene.vs.dxil"));
    home.write("a.spv", spirv(VERTEX, ""));
    home.expect("dxlate disasm shaders/a.d3dbc", 0, &["vs_3_0", "mul o0, v0, c3"]);
    home.expect("dxlate disasm shaders/*/b.dxbc", 0, &["ps_5_0", "mov o0.xyzw, cb2[0].xyzw"]);
    home.expect("dxlate disasm c.dxil", 0, &["call void @dx.op.storeOutput.f32"]);
    let text = home.expect("dxlate disasm a.spv", 0, &["OpEntryPoint Vertex"]).out;
    assert_eq!(home.expect("dxlate disasm --spirv shaders/a.d3dbc", 0, &[]).out, text);
    let ir = dxlate::ir_text(&home.read("c.dxil"), &Default::default()).unwrap();
    assert_eq!(home.expect("dxlate disasm --ir c.dxil", 0, &[]).out, ir);
}

#[test]
fn damaged_spirv_disassembles_or_is_refused() {
    let (good, mut random) = (spirv(PIXEL, ""), fastrand::Rng::with_seed(1));
    let mut refused = 0;
    for _ in 0..3000 {
        let mut bytes = good.clone();
        bytes[random.usize(20..good.len())] = if random.bool() { random.u8(..) } else { random.u8(..8) };
        refused += usize::from(dxlate::disassemble(&bytes).is_err());
    }
    assert!((300..2700).contains(&refused), "{refused}");
    assert!(dxlate::disassemble(&good[..good.len() - 2]).unwrap_err().message().contains("cut short"));
}

#[test]
fn reflection_follows_the_options() {
    let home = Home::new();
    home.expect("dxlate reflect shaders/*/b.dxbc", 0, &["pixel", "b2", "258"]);
    let reflection = home.json("dxlate reflect --json shaders/*/b.dxbc -O bindings=per-stage");
    assert_eq!(reflection["stage"], "pixel");
    assert_eq!([&reflection["bindings"][0]["set"], &reflection["bindings"][0]["binding"]], [1, 258]);
}

#[test]
fn a_reader_that_leaves_early_is_no_error() {
    let home = Home::new();
    home.write(
        "long",
        dxlate::assemble(&PIXEL.replace("ret\n", &("mov o0.x, l(1)\n".repeat(20_000) + "ret\n"))).unwrap(),
    );
    let ran = home.sh("{ dxlate disasm long; echo status $? >&2; } | head -n 1");
    assert_eq!((ran.out.lines().count(), &*ran.err), (1, "status 0\n"));
}
