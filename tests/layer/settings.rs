//! Settings from the application, the settings file and the environment.

use std::fs;

use crate::child::Child;
use crate::common::{self, Gpu};
use crate::support::*;

/// The binding at which `code` has its `u0`, among the first few and the default.
fn binding_of(gpu: &Gpu, code: &[u8]) -> u32 {
    [384, 1, 2, 3, 4, 5].into_iter().find(|&binding| Word::at(gpu, binding).after_code(code).is_ok()).unwrap()
}

#[test]
fn the_environment_wins_over_the_file_and_the_file_over_the_application() {
    let child =
        Child::new(|| binding_of(&gpu_with_settings(&[("uav_shift", "1"), ("no_such", "x")]), &store(7)).to_string());
    assert_eq!(child.run(&[]).answer, "1");
    fs::write(child.home().join("vk_layer_settings.txt"), "dxlate_translate.uav_shift = 2\n").unwrap();
    assert_eq!(child.run(&[]).answer, "2");
    fs::write(child.home().join("other.txt"), "\u{feff}dxlate_translate.uav_shift = 3\r\n").unwrap();
    assert_eq!(child.run(&[("VK_LAYER_SETTINGS_PATH", "other.txt")]).answer, "3");
    assert_eq!(child.run(&[("VK_DXLATE_TRANSLATE_UAV_SHIFT", "4")]).answer, "4");
    assert_eq!(child.run(&[("VK_DXLATE_TRANSLATE_UAV_SHIFT", "4"), ("DXLATE_UAV_SHIFT", "5")]).answer, "5");
}

#[test]
fn options_for_a_hash_win_over_an_envelope_and_that_over_the_settings() {
    let (chosen, other) = (store(7), store(8));
    let gpu = gpu_with_settings(&[("uav_shift", "1"), (&format!("options_{}", hash(&chosen)), "flip_y; uav_shift=3")]);
    let wrapped = |code| common::bytes(&dxlate::envelope::wrap_text(code, "uav_shift=2").unwrap());
    let codes = [other.clone(), wrapped(&other), chosen.clone(), wrapped(&chosen)];
    assert_eq!(codes.map(|code| binding_of(&gpu, &code)), [1, 2, 3, 3]);
}

#[test]
fn a_bad_value_is_reported_with_the_values_allowed_and_changes_nothing() {
    let child = Child::new(|| binding_of(&Gpu::new(), &store(7)).to_string());
    fs::write(child.home().join("vk_layer_settings.txt"), "\ndxlate_translate.cache = maybe\n").unwrap();
    let output = child.run(&[("DXLATE_BINDINGS", "perstage"), ("DXLATE_CACHE_SIZE", "lots")]);
    assert_eq!(output.answer, "384");
    output.assert_logged(
        "vk_layer_settings.txt:2 is ignored: cache: \"maybe\" is not allowed; it takes one of true, false",
    );
    output.assert_logged("DXLATE_BINDINGS is ignored: bindings: \"perstage\"");
    output.assert_logged("one of shared, per-stage");
    output.assert_logged("DXLATE_CACHE_SIZE is ignored: cache_size: \"lots\" is not a size");

    fs::write(child.home().join("vk_layer_settings.txt"), b"\xff\xfed\0x\0").unwrap();
    child.run(&[]).assert_logged("vk_layer_settings.txt is ignored: stream did not contain valid UTF-8");
}

#[test]
fn the_log_has_levels_and_may_go_to_a_file() {
    let child = Child::new(|| {
        let gpu = Gpu::new();
        gpu.module(&store(7)).unwrap();
        refusal(gpu.module(&common::bytes(&BROKEN)))
    });
    let lines = |log: &str| log.lines().filter(|line| line.starts_with("dxlate: ")).count();
    let silent = child.run(&[("DXLATE_LOG", "off")]);
    assert_eq!(lines(&silent.stderr), 0);
    assert_contains(&silent.answer, "invalid input");
    assert_eq!(lines(&child.run(&[]).stderr), 1);
    let shader = format!("dxlate: {}: compute shader, model 5.0", hash(&store(7)));
    child.run(&[("DXLATE_LOG", "info")]).assert_logged(&shader);
    assert_eq!(lines(&child.run(&[("DXLATE_LOG", "info"), ("DXLATE_LOG_FILE", "log.txt")]).stderr), 0);
    assert_contains(&fs::read_to_string(child.home().join("log.txt")).unwrap(), &shader);
}
