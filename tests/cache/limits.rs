//! Eviction and clearing.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use super::*;

/// What `du` would say of the things below `dir`.
pub fn disk_use(dir: &Path) -> u64 {
    let size = |child: fs::DirEntry| {
        let metadata = child.metadata().unwrap();
        metadata.blocks() * 512 + if metadata.is_dir() { disk_use(&child.path()) } else { 0 }
    };
    fs::read_dir(dir).unwrap().map(|child| size(child.unwrap())).sum()
}

pub fn set_age(path: &Path, days: u64) {
    File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(days * 24 * 60 * 60)).unwrap();
}

#[test]
fn a_small_cache_never_passes_its_limit() {
    for limit in [0, 20 << 10, 300 << 10] {
        let fixture = Fixture::new(limit);
        for number in 0..200 {
            fixture.store.put(&entry(number)).unwrap();
            assert!(disk_use(fixture.dir()) <= limit, "limit {limit}, entry {number}");
        }
        assert!(disk_use(fixture.dir()) >= limit / 3, "limit {limit}");
    }
}

#[test]
fn a_large_cache_stays_just_below_its_limit_and_follows_it_down() {
    let fixture = Fixture::new(64 << 20);
    let words: Vec<u32> = std::iter::repeat_with(|| fastrand::u32(..)).take(15_000).collect();
    let bytes = Entry::new(key(0), &words, &Record::default()).unwrap().bytes().to_vec();
    // Compressing each would take most of the test's time.
    let large = |number| {
        let key = u128::from_str_radix(&key(number).to_string(), 16).unwrap().to_be_bytes();
        let checked = [&key, &bytes[32..]].concat();
        Entry::parse([&bytes[..8], &twox_hash::XxHash3_64::oneshot(&checked).to_le_bytes(), &checked].concat()).unwrap()
    };
    for number in 0..1800 {
        fixture.store.put(&large(number)).unwrap();
        assert!(number % 50 != 0 || disk_use(fixture.dir()) <= 64 << 20, "entry {number}");
    }
    assert!(disk_use(fixture.dir()) > 52 << 20);

    let lowered = Store::new(fixture.dir().into(), 40 << 20);
    lowered.put(&entry(0)).unwrap();
    lowered.settle();
    assert!(disk_use(fixture.dir()) <= 40 << 20);
}

#[test]
fn eviction_takes_what_was_used_longest_ago() {
    let fixture = Fixture::with(0..40);
    (0..40).for_each(|number| set_age(&fixture.path(number), 100 - number));
    assert!(hits(&fixture.store, 0));

    let smaller = Store::new(fixture.dir().into(), disk_use(fixture.dir()) / 2);
    smaller.put(&entry(40)).unwrap();
    smaller.settle();
    let kept: Vec<bool> = (0..=40).map(|number| fixture.path(number).exists()).collect();
    assert!(kept[0] && !kept[1] && kept[39] && kept[1..].is_sorted(), "{kept:?}");
}

#[test]
fn entries_from_the_future_and_empty_folders_do_not_keep_out_new_entries() {
    let fixture = Fixture::with(0..40);
    let next_year = SystemTime::now() + Duration::from_secs(365 * 24 * 60 * 60);
    (0..40).for_each(|number| File::open(fixture.path(number)).unwrap().set_modified(next_year).unwrap());
    let limit = disk_use(fixture.dir()) / 2;
    (0..256).for_each(|folder| fs::create_dir_all(fixture.dir().join(format!("{folder:02x}"))).unwrap());

    let smaller = Store::new(fixture.dir().into(), limit);
    smaller.put(&entry(40)).unwrap();
    smaller.settle();
    assert!(hits(&smaller, 40) && disk_use(fixture.dir()) <= limit);
}

#[test]
fn temporary_files_go_only_when_abandoned() {
    let fixture = Fixture::with([1]);
    let [fresh, old] =
        ["0000000000000001.tmp", "0000000000000002.tmp"].map(|name| fixture.path(1).with_extension(name));
    [&fresh, &old].iter().for_each(|path| fs::write(path, "half an entry").unwrap());
    set_age(&old, 3);
    let store = Store::new(fixture.dir().into(), 1 << 20);
    store.put(&entry(2)).unwrap();
    store.settle();
    assert!(fresh.exists() && !old.exists() && hits(&store, 1));
}

#[test]
fn clearing_and_eviction_remove_only_their_own_files() {
    let (fixture, elsewhere) = (Fixture::with([1, 2]), Fixture::with([3]));
    let folder = fixture.path(1).parent().unwrap().to_owned();
    let others = [
        fixture.dir().join("notes.txt"),
        fixture.dir().join(fixture.path(1).file_name().unwrap()),
        fixture.path(1).with_extension("entry.bak"),
        fixture.path(1).with_extension("my.tmp"),
        folder.join("saved.entry"),
    ];
    others.iter().for_each(|path| fs::write(path, "mine").unwrap());
    let link = (0..256).map(|number| fixture.dir().join(format!("{number:02x}"))).find(|path| !path.exists());
    std::os::unix::fs::symlink(elsewhere.path(3).parent().unwrap(), link.unwrap()).unwrap();

    assert_eq!(fixture.store.clear().unwrap(), 2);
    Store::new(fixture.dir().into(), 0).put(&entry(1)).unwrap();
    assert!(others.iter().all(|path| path.exists()) && hits(&elsewhere.store, 3));
    assert!(!fixture.path(1).exists() && !fixture.path(2).exists());
}
