//! Bytecode past a stated limit is refused by name, within 1 GiB of memory.

use std::fs;
use std::process::Command;

use crate::common;

#[track_caller]
fn assert_refused(bytecode: &[u8], limit: &str) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("large.dxbc"), bytecode).unwrap();
    let script = r#"ulimit -d 1048576 && exec "$0" translate large.dxbc -o large.spv"#;
    let output = Command::new("sh").args(["-c", script, env!("CARGO_BIN_EXE_dxlate")]).current_dir(&folder).output();
    let message = String::from_utf8(output.unwrap().stderr).unwrap();
    assert!(message.contains("over a limit") && message.contains(limit), "{message}");
}

/// The lines that `line` makes of the numbers below `count`.
fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

fn compute(temps: usize, code: &str) -> Vec<u8> {
    let head = "cs_5_0\ndcl_uav_raw u0\ndcl_input vThreadID.x\ndcl_thread_group 1, 1, 1";
    dxlate::assemble(&format!("{head}\ndcl_temps {temps}\n{code}")).unwrap()
}

/// A compute shader of so many words, all of them `nop`.
fn nops(words: u32) -> Vec<u8> {
    let [container, tag] = [b"DXBC", b"SHEX"].map(|tag| u32::from_le_bytes(*tag));
    let head = [container, 0, 0, 0, 0, 1, 44 + 4 * words, 1, 36, tag, 4 * words, 0x0005_0050, words];
    [common::bytes(&head), common::bytes(&[0x0100_003a]).repeat(words as usize - 2)].concat()
}

#[test]
fn size() {
    assert_refused(&nops(16 << 20), "64 MiB");
    assert_refused(&nops((1 << 22) + 1), "4194304 words");
}

#[test]
fn declarations() {
    assert_refused(&compute(4097, "ret"), "4096");
    assert_refused(&compute(1, &lines(8192, |number| format!("dcl_resource_raw t{number}"))), "8192 resources");
    assert_refused(&compute(1, &lines(8193, |number| format!("dcl_indexableTemp x{number}[9], 4"))), "8192 arrays");
    assert_refused(&compute(1, "dcl_indexableTemp x0[4000000000], 4"), "1048576");
}

#[test]
fn nesting_and_cases() {
    assert_refused(&compute(1, &"if_nz vThreadID.x\n".repeat(1001)), "1000 deep");
    let cases = lines(16384, |number| format!("case l({number})"));
    assert_refused(&compute(1, &format!("switch vThreadID.x\n{cases}break\nendswitch")), "16383 cases");
}

#[test]
fn a_loop_with_many_registers_and_many_exits() {
    let writes = lines(4096, |number| format!("mov r{number}.xyzw, vThreadID.xxxx"));
    let exits = "breakc_z vThreadID.x\n".repeat(2000);
    assert_refused(&compute(4096, &format!("loop\n{writes}{exits}endloop")), "16777216 values");
}

#[test]
fn a_join_of_many_branches() {
    let exits = "breakc_z vThreadID.x\nmov r0.x, l(1)\n".repeat(32_001);
    assert_refused(&compute(1, &format!("loop\n{exits}endloop\nstore_raw u0.x, l(0), r0.x")), "32000 branches");
}
