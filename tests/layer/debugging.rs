//! Dumping and replacing shaders.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::child::Child;
use crate::common::{self, Gpu};
use crate::support::*;

fn draw() -> String {
    format!("{:?}", render(&Gpu::new(), [&triangle("", ""), &flat_color()], &[], |_| ()).unwrap())
}

fn names(dir: &Path) -> Vec<String> {
    let mut names =
        Vec::from_iter(dir.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

/// Writes a file that is later than those before it, however coarse the file system's clock.
fn edit(path: &Path, contents: impl AsRef<[u8]>) {
    let dates =
        path.parent().unwrap().read_dir().unwrap().map(|entry| entry.unwrap().metadata().unwrap().modified().unwrap());
    let date = dates.max().unwrap_or(SystemTime::now()) + Duration::from_secs(2);
    fs::write(path, contents).unwrap();
    File::options().write(true).open(path).unwrap().set_modified(date).unwrap();
}

#[test]
fn run_find_the_hash_dump_edit_replace_and_see_the_pixel_change() {
    let child = Child::new(draw);
    let first = child.run(&[("DXLATE_LOG", "info")]);
    assert_eq!(first.answer, "[1.0, 2.0, 3.0, 4.0]");
    let line = first.stderr.lines().find(|line| line.contains("pixel shader")).unwrap();
    let hash = line.split(": ").nth(1).unwrap();

    let dumping = child.run(&[("DXLATE_DUMP_DIR", "shaders"), ("DXLATE_SUMMARY", "1")]);
    dumping.assert_logged("2 cache hits");
    let file = |extension| child.home().join(format!("shaders/{hash}.{extension}"));
    assert_eq!(fs::read(file("dxbc")).unwrap(), flat_color());
    assert_eq!(common::words(&fs::read(file("spv")).unwrap())[0], 0x0723_0203);

    edit(&file("hlsl"), "\u{feff}float4 main() : SV_Target\r\n{\r\n    return float4(1, 0, 1, 1);\r\n}\r\n");
    let replaced = child.run(&[("DXLATE_DUMP_DIR", "shaders"), ("DXLATE_REPLACE_DIR", "shaders")]);
    assert_eq!(replaced.answer, "[1.0, 0.0, 1.0, 1.0]");
    replaced.assert_logged(&format!("{hash}: replaced by shaders/{hash}.hlsl"));
    assert_eq!(replaced.stderr.matches("replaced by").count(), 1, "the vertex shader's dumps are no replacement");

    let afterwards = child.run(&[("DXLATE_SUMMARY", "1")]);
    assert_eq!(afterwards.answer, first.answer);
    afterwards.assert_logged("2 cache hits");
}

#[test]
fn bytecode_and_spirv_replace_a_shader_and_stay_out_of_the_cache() {
    let child = Child::new(|| Word::new(&Gpu::new()).after_code(&store(7)).unwrap().to_string());
    let run = || child.run(&[("DXLATE_REPLACE_DIR", ".")]).answer;
    let file = |extension| child.home().join(format!("{}.{extension}", hash(&store(7))));
    edit(&file("dxbc"), store(8));
    assert_eq!(run(), "8");
    edit(
        &file("spv"),
        common::bytes(&dxlate::translate(&store(9), &"vulkan=1.1;features=none".parse().unwrap()).unwrap().spirv),
    );
    assert_eq!(run(), "9");
    assert!(!child.home().join("cache").exists());
}

#[test]
fn a_broken_replacement_is_reported_and_the_original_is_used() {
    let spirv = |code: &[u8]| common::bytes(&dxlate::translate(code, &Default::default()).unwrap().spirv);
    let (whole, original) = (spirv(&store(9)), store(7));
    for (extension, contents, cause) in [
        ("spv", &whole[..whole.len() - 4], "it is not SPIR-V"),
        ("spv", &whole[..20], "no entry point"),
        ("spv", &whole[..21], "whole number of words"),
        ("spv", b"", "it is not SPIR-V"),
        ("spv", &[&whole[..20], &common::bytes(&[5 << 16 | 52, 1, 2, 43, 0])].concat(), "OpSpecConstantOp"),
        ("spv", &spirv(&flat_color()), "it is a pixel shader, and the original a compute shader"),
        ("dxbc", &flat_color(), "it is a pixel shader, and the original a compute shader"),
        ("dxbc", &original[..40], "cut short"),
        ("hlsl", b"[numthreads(1, 1, 1)]\nvoid main() { oops = 1; }", "oops"),
    ] {
        let dir = tempfile::tempdir().unwrap();
        let file = dir.path().join(format!("{}.{extension}", hash(&original)));
        fs::write(&file, contents).unwrap();
        let gpu = gpu_with_settings(&[("replace_dir", dir.path().to_str().unwrap())]);
        assert_eq!(Word::new(&gpu).after_code(&original), Ok(7));
        let log = gpu.instance.take_log().into_iter().map(|message| message.text).collect::<String>();
        assert_contains(&log, file.to_str().unwrap());
        assert_contains(&log, cause);
    }
}

#[test]
fn a_refused_shader_is_dumped_with_the_reason_and_an_envelope_with_its_options() {
    let dir = tempfile::tempdir().unwrap();
    let gpu = gpu_with_settings(&[("dump_dir", dir.path().to_str().unwrap())]);
    let broken = common::bytes(&BROKEN);
    let (reason, name) = (refusal(gpu.module(&broken)), hash(&broken));
    assert_eq!(names(dir.path()), ["dxbc", "error.txt"].map(|extension| format!("{name}.{extension}")));
    assert!(reason.ends_with(fs::read_to_string(dir.path().join(format!("{name}.error.txt"))).unwrap().trim_end()));

    gpu.module(&common::bytes(&dxlate::envelope::wrap_text(&store(7), "uav_shift=2").unwrap())).unwrap();
    let dumped = |extension| fs::read(dir.path().join(format!("{}.{extension}", hash(&store(7))))).unwrap();
    assert_eq!((dumped("dxbc"), dumped("options.txt")), (store(7), b"uav_shift=2".to_vec()));
}
