//! Cut, altered and swapped files are misses, and cost only themselves.

use std::fs;

use dxlate::cache::{Fault, pack};

use super::*;

#[test]
fn every_cut_and_every_altered_byte_is_a_miss() {
    let fixture = Fixture::with([1, 2]);
    let good = fs::read(fixture.path(1)).unwrap();
    for at in 0..good.len() {
        let mut altered = good.clone();
        altered[at] ^= 1 << (at % 8);
        for damaged in [&good[..at], &altered] {
            fs::remove_file(fixture.path(1)).unwrap();
            fs::write(fixture.path(1), damaged).unwrap();
            assert!(!hits(&fixture.store, 1), "damage at {at}");
        }
    }
    assert!(hits(&fixture.store, 2));
    fixture.store.put(&entry(1)).unwrap();
    assert!(hits(&fixture.store, 1), "the next write mends it");
}

#[test]
fn an_entry_under_another_name_is_a_miss() {
    let fixture = Fixture::with([1, 2]);
    fs::copy(fixture.path(1), fixture.path(2)).unwrap();
    assert!(hits(&fixture.store, 1) && !hits(&fixture.store, 2));
    assert!(matches!(fixture.store.entry(&key(2)), Err(Fault::Misplaced)));
}

#[test]
fn a_huge_file_is_not_read() {
    let fixture = Fixture::with([1]);
    fs::File::options().write(true).open(fixture.path(1)).unwrap().set_len(1 << 32).unwrap();
    assert!(matches!(fixture.store.entry(&key(1)), Err(Fault::Large)));
}

#[test]
fn a_named_pipe_is_a_miss_and_is_not_waited_for() {
    let fixture = Fixture::with([1]);
    fs::remove_file(fixture.path(1)).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(fixture.path(1)).status().unwrap().success());
    assert!(!hits(&fixture.store, 1));
    fixture.store.put(&entry(1)).unwrap();
    assert!(hits(&fixture.store, 1));
}

#[test]
fn damage_behind_a_mended_checksum_is_survived() {
    let (good, mut random) = (entry(1), fastrand::Rng::with_seed(1));
    let mut refused = 0;
    for _ in 0..2000 {
        let mut bytes = good.bytes().to_vec();
        let end = if random.bool() { 60 } else { bytes.len() };
        bytes[random.usize(48..end)] = random.u8(..);
        let checksum = twox_hash::XxHash3_64::oneshot(&bytes[16..]);
        bytes[8..16].copy_from_slice(&checksum.to_le_bytes());
        match Entry::parse(bytes).and_then(|entry| entry.verify().and_then(|()| entry.spirv())) {
            Ok(words) => assert_eq!(words.len(), spirv(1).len()),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 1000, "{refused}");
}

#[test]
fn a_damaged_pack_gives_only_its_good_entries() {
    let entries = [entry(1), entry(2), entry(3)];
    let mut good = Vec::new();
    assert_eq!(pack::write(&mut good, entries.clone()).unwrap(), 3);
    let read = |bytes: &[u8]| {
        let mut count = 0;
        let whole = pack::read(bytes, |entry| {
            if let Ok(entry) = entry {
                assert!(entries.iter().any(|good| good.bytes() == entry.bytes()));
                count += 1;
            }
            Ok(())
        });
        (count, whole.map_err(|error| error.to_string()))
    };

    assert_eq!(read(&good), (3, Ok(())));
    assert_eq!(read(&good[..good.len() - 10]), (2, Err("the pack is cut short".into())));
    for at in (0..100).chain((100..good.len()).step_by(97)) {
        assert!(read(&good[..at]).1.is_err(), "cut at {at}");
        let mut altered = good.clone();
        altered[at] ^= 0x40;
        assert_ne!(read(&altered), (3, Ok(())), "altered at {at}");
    }
    good[100] ^= 1;
    assert_eq!(read(&good), (2, Ok(())));
}

#[test]
fn names_inside_an_entry_never_become_paths() {
    let fixture = Fixture::with([]);
    let record = Record { hash: "../../escaped".into(), program: "../escaped".into(), ..Record::default() };
    let mut bytes = Vec::new();
    pack::write(&mut bytes, [Entry::new(key(1), &spirv(1), &record).unwrap()]).unwrap();
    pack::read(&bytes[..], |entry| fixture.store.put(&entry.unwrap())).unwrap();
    assert_eq!(fs::read_dir(fixture.dir().parent().unwrap()).unwrap().count(), 1);
    assert!(fixture.path(1).is_file());
}

#[test]
fn a_folder_that_cannot_be_made_is_reported_once_and_misses() {
    let fixture = Fixture::with([]);
    fs::write(fixture.dir(), "a file").unwrap();
    let cache = open(fixture.dir(), DEFAULT_SIZE_LIMIT);
    cache.put(key(1), hash(1), 8, &shader(1));
    assert!(cache.flush().unwrap_err().to_string().starts_with("cannot write to the cache in"));
    assert!(cache.flush().is_ok() && cache.get(&key(1)).is_none());
}
