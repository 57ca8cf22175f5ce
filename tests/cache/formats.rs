//! Files from the first release, which every later one must open.

use dxlate::cache::{Fault, pack};

use super::*;

const PACK_V1: &[u8] = include_bytes!("v1.pack");

fn only_entry(pack: &[u8]) -> Result<Entry, Fault> {
    let mut entries = Vec::new();
    let collect = |entry| {
        entries.push(entry);
        Ok(())
    };
    pack::read(pack, collect)?;
    assert_eq!(entries.len(), 1);
    entries.remove(0)
}

#[test]
fn version_1_opens() {
    let entry = only_entry(PACK_V1).unwrap();
    assert_eq!(entry.spirv().unwrap(), [0x0723_0203, 0x0001_0600, 0, 1, 0]);
    let (hash, program, build) = ("0123456789abcdef".into(), "game.exe".into(), "first".into());
    let record = Record { hash, bytecode_size: 100, program, created: 1_700_000_000, build, interface: interface() };
    assert_eq!(entry.record().unwrap(), record);

    let fixture = Fixture::with([]);
    fixture.store.put(&entry).unwrap();
    let stored = std::fs::read(fixture.dir().join("ca/ca04fca35147361ffa69d0e829d0048b.entry")).unwrap();
    assert_eq!(stored, PACK_V1[12..PACK_V1.len() - 4]);

    let mut written = Vec::new();
    pack::write(&mut written, [entry]).unwrap();
    assert_eq!(written, PACK_V1);
}

#[test]
fn later_versions_are_named() {
    let with_version_2 = |at: usize| [&PACK_V1[..at], &[2], &PACK_V1[at + 1..]].concat();
    assert!(only_entry(&with_version_2(4)).unwrap_err().to_string().contains("the pack's format is version 2"));
    assert!(matches!(only_entry(&with_version_2(16)), Err(Fault::Newer(2))));
}
