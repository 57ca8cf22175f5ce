//! The cache, as a program meets it from one run to the next.

use std::fs;
use std::path::PathBuf;

use crate::child::{Child, Output};
use crate::common::{self, Gpu};
use crate::support::*;

/// Runs two shaders, and exits without destroying anything.
fn application() -> String {
    let gpu = Box::leak(Box::new(Gpu::new()));
    [7, 8].map(|value| Word::new(gpu).after_code(&store(value)).unwrap().to_string()).join(" ")
}

/// Checks the shaders' results, and that the summary has `counts`.
#[track_caller]
fn run(child: &Child, variables: &[(&str, &str)], counts: &str) -> Output {
    let output = child.run(&[variables, &[("DXLATE_SUMMARY", "1")]].concat());
    assert_eq!(output.answer, "7 8");
    output.assert_logged(&format!("dxlate: summary: 2 shaders, {counts}, 0 refused, 0 replaced, "));
    output
}

fn entries(child: &Child) -> Vec<PathBuf> {
    common::files(&child.home().join("cache"), &["entry"])
}

#[test]
fn the_second_run_hits_the_cache_even_if_the_first_destroyed_nothing() {
    let child = Child::new(application);
    run(&child, &[], "0 cache hits, 2 misses");
    run(&child, &[], "2 cache hits, 0 misses");
    run(&child, &[("DXLATE_CACHE", "0")], "0 cache hits, 2 misses");
    run(&child, &[("DXLATE_ZERO_MEMORY", "1")], "0 cache hits, 2 misses");
    run(&child, &[("DXLATE_CACHE_DIR", "other"), ("DXLATE_CACHE_READ_ONLY", "none:cache")], "2 cache hits, 0 misses");
    fs::write(child.home().join("file"), "").unwrap();
    run(&child, &[("DXLATE_CACHE_DIR", "file/cache")], "0 cache hits, 2 misses")
        .assert_logged("cannot write to the cache");
}

#[test]
fn swapped_cut_and_altered_entries_are_translated_again_and_mended() {
    let child = Child::new(application);
    run(&child, &[], "0 cache hits, 2 misses");
    let paths: [_; 2] = entries(&child).try_into().unwrap();
    let [first, second] = paths.each_ref().map(|path| fs::read(path).unwrap());
    let mut altered = second.clone();
    altered[100] ^= 1;
    for damaged in [[&second[..], &first], [&first[..100], &altered]] {
        paths.iter().zip(damaged).for_each(|(path, bytes)| fs::write(path, bytes).unwrap());
        run(&child, &[], "0 cache hits, 2 misses");
        run(&child, &[], "2 cache hits, 0 misses");
    }
}

#[test]
fn the_size_limit_holds_once_the_program_has_exited() {
    let child = Child::new(application);
    run(&child, &[("DXLATE_CACHE_SIZE", "100")], "0 cache hits, 2 misses");
    assert_eq!(entries(&child).len(), 0);
}
