//! The C example and a C user of the vkd3d-shader stand-in, compiled and run.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use dxlate::envelope;
use tempfile::TempDir;

use crate::bindings::EVERY_CLASS;
use crate::common::{bytes, library_path};
use crate::parse;

/// A folder with `libdxlate.so`, the stand-in, [`EVERY_CLASS`] as `shader`, and `source` built as `program`.
fn build(source: &str, library: &str) -> TempDir {
    let (root, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")), TempDir::new().unwrap());
    std::os::unix::fs::symlink(library_path(), folder.path().join("libdxlate.so")).unwrap();
    fs::write(folder.path().join("libvkd3d-shader.so.1"), dxlate::VKD3D_STAND_IN).unwrap();
    fs::write(folder.path().join("shader"), dxlate::assemble(EVERY_CLASS).unwrap()).unwrap();
    let mut cc = Command::new("cc");
    cc.current_dir(&folder).args(["-std=c99", "-Wall", "-Wextra", "-Werror", "-o", "program", "-I"]);
    let output =
        cc.args([root.join("include"), root.join(source)]).args(["-L.", library, "-Wl,-rpath,$ORIGIN"]).output();
    succeeds(output.expect("a C compiler"));
    folder
}

fn program(folder: &TempDir, arguments: &[&str]) -> Command {
    let mut command = Command::new(folder.path().join("program"));
    command.current_dir(folder).env_clear().args(arguments);
    command
}

fn succeeds(output: Output) -> String {
    assert!(output.status.success() && output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_example_gives_what_rust_does() {
    let folder = build("examples/translate.c", "-ldxlate");
    let read = |name| fs::read(folder.path().join(name)).unwrap();
    let options = "srv_shift=7; texel_counters";
    let printed = succeeds(program(&folder, &["shader", options, "spirv", "envelope"]).output().unwrap());
    for expected in [
        "\"stage\": \"compute\"",
        "t4, space0: set 0, binding 11, VkDescriptorType 2\n",
        "c5, space0: set 0, binding 517, VkDescriptorType 5\n",
    ] {
        assert!(printed.contains(expected), "{printed}");
    }
    let spirv = bytes(&crate::translate(EVERY_CLASS, options).unwrap().spirv);
    assert_eq!(read("spirv"), spirv);
    assert_eq!(bytes(&dxlate::translate(&read("envelope"), &parse("")).unwrap().spirv), spirv);

    for (shader, options, expected) in
        [("shader", "flip_y=up", "error 4: bad options: flip_y"), ("spirv", "", "error 1: ")]
    {
        let output = program(&folder, &[shader, options, "a", "b"]).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8(output.stderr).unwrap().starts_with(expected));
    }
}

#[test]
fn the_stand_in_gives_an_envelope_to_the_layer_and_spirv_without_it() {
    let folder = build("tests/integration/stand_in.c", "-l:libvkd3d-shader.so.1");
    let compile = |variables: &[(&str, &str)]| {
        succeeds(program(&folder, &["shader", "out"]).envs(variables.iter().copied()).output().unwrap());
        fs::read(folder.path().join("out")).unwrap()
    };
    let wrapped = compile(&[("DXLATE_ENABLE", "1")]);
    let expected = parse(
        "texel_buffers; texel_counters; bind_only; push_constants=b1 offset=8 size=16
         bind=t2 count=4 for=buffers set=0 binding=0 array_offset=5 dynamic_offset=28
         bind=t2 count=4 for=images set=1 binding=0 array_offset=6
         bind=s2 set=2 binding=0 array_offset=0; u5 for=buffers set=2 binding=1 array_offset=0
         bind=counter5 set=2 binding=2",
    );
    assert_eq!(envelope::split(&wrapped).unwrap().1, expected.to_string());

    let spirv = compile(&[]);
    assert_eq!(spirv[..8], bytes(&[0x0723_0203, 0x0001_0300]));
    assert_eq!(compile(&[("DXLATE_ENABLE", "1"), ("DXLATE_DISABLE", "1")]), spirv);
}
