//! The disk cache: what it stores, what it refuses, and what it survives.

#![cfg(feature = "cache")]

mod damage;
mod formats;
mod limits;
mod processes;

use std::path::{Path, PathBuf};

use dxlate::cache::{
    Cache, Config, DEFAULT_SIZE_LIMIT, Entry, Key, Recipe, Record, Shader, ShaderHash, Store, parse_size,
};
use dxlate::{Feature, Interface, Options, Stage};
use tempfile::TempDir;

/// A cache in a folder that is removed afterwards.
struct Fixture {
    store: Store,
    _parent: TempDir,
}

impl Fixture {
    fn new(size_limit: u64) -> Self {
        let parent = TempDir::new().unwrap();
        Self { store: Store::new(parent.path().join("a caché"), size_limit), _parent: parent }
    }

    fn with(numbers: impl IntoIterator<Item = u64>) -> Self {
        let fixture = Self::new(DEFAULT_SIZE_LIMIT);
        numbers.into_iter().for_each(|number| fixture.store.put(&entry(number)).unwrap());
        fixture
    }

    fn dir(&self) -> &Path {
        self.store.dir()
    }

    fn path(&self, number: u64) -> PathBuf {
        let key = key(number).to_string();
        self.dir().join(format!("{}/{key}.entry", &key[..2]))
    }
}

fn hash(number: u64) -> ShaderHash {
    ShaderHash::of(&number.to_le_bytes())
}

fn key(number: u64) -> Key {
    static RECIPE: std::sync::LazyLock<Recipe> = std::sync::LazyLock::new(|| Recipe::new(Options::default()));
    Key::new(&hash(number), &RECIPE)
}

/// A few KiB that differ for each number and do not compress to nothing.
fn spirv(number: u64) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(number);
    let length = random.usize(100..1500);
    [0x0723_0203].into_iter().chain(std::iter::repeat_with(|| random.u32(..4096)).take(length)).collect()
}

fn interface() -> Interface {
    let mut interface = Interface::default();
    interface.stage = Stage::Compute;
    interface.features.insert(Feature::Float64);
    interface
}

fn entry(number: u64) -> Entry {
    Entry::new(key(number), &spirv(number), &Record::new(hash(number), 8, interface())).unwrap()
}

fn shader(number: u64) -> Shader {
    Fixture::with([number]).store.get(&key(number)).unwrap()
}

fn open(dir: &Path, size_limit: u64) -> Cache {
    Cache::new(Config { dir: Some(dir.into()), size_limit, read_only: Vec::new() })
}

/// Whether `number` hits. A hit with the wrong contents fails the test.
fn hits(store: &Store, number: u64) -> bool {
    store.get(&key(number)).inspect(|shader| assert_eq!(shader.spirv(), spirv(number))).is_some()
}

#[test]
fn an_entry_is_there_at_once_and_for_the_next_run() {
    let fixture = Fixture::with([]);
    let cache = open(fixture.dir(), DEFAULT_SIZE_LIMIT);
    assert!(cache.get(&key(0)).is_none());
    assert!(!fixture.dir().exists(), "a miss made the folder");
    for number in 0..50 {
        cache.put(key(number), hash(number), 8, &shader(number));
        assert_eq!(cache.get(&key(number)).unwrap().spirv(), spirv(number));
    }
    drop(cache);

    assert!((0..50).all(|number| hits(&fixture.store, number)));
    assert_eq!(*fixture.store.get(&key(7)).unwrap().summary().interface(), interface());
    assert_eq!(shader(7).features(), interface().features);
    let record = fixture.store.entry(&key(7)).unwrap().record().unwrap();
    assert_eq!((record.hash, record.bytecode_size), (hash(7).to_string(), 8));
    assert!(record.program.starts_with("cache"), "{}", record.program);
}

#[test]
fn threads_that_outrun_the_disk_lose_nothing() {
    let (fixture, shader) = (Fixture::with([]), shader(0));
    let cache = open(fixture.dir(), DEFAULT_SIZE_LIMIT);
    std::thread::scope(|scope| {
        for thread in 0..8 {
            let (cache, shader) = (&cache, &shader);
            scope.spawn(move || {
                (thread * 100..thread * 100 + 100).for_each(|number| cache.put(key(number), hash(number), 8, shader));
                cache.flush().unwrap();
            });
        }
    });
    assert_eq!(fixture.store.files().unwrap().len(), 800);
}

#[test]
fn the_key_covers_the_bytecode_and_every_option() {
    let mut keys = std::collections::HashSet::from([key(1)]);
    for option in include_str!("../integration/options.txt").lines().chain([""]) {
        assert!(keys.insert(Key::new(&hash(0), &Recipe::new(option.parse().unwrap()))), "{option}");
    }
    assert!(keys.contains(&key(0)));
}

#[test]
fn a_shader_has_one_name_with_and_without_padding() {
    assert_eq!(ShaderHash::of(b"DXBCx"), ShaderHash::of(b"DXBCx\0\0\0"));
    assert_ne!(ShaderHash::of(b"DXBC"), ShaderHash::of(b"DXBC\0\0\0\0"));
    // BLAKE3's published hash of no bytes. Users' replacement files go by these names.
    assert_eq!(ShaderHash::of(b"").to_string(), "af1349b9f5f9a1a6");
}

#[test]
fn read_only_caches_are_searched_with_or_without_a_home() {
    let (shipped, own) = (Fixture::with([1]), Fixture::with([]));
    for dir in [None, Some(own.dir().to_owned())] {
        let read_only = vec![shipped.dir().join("missing"), shipped.dir().into()];
        let cache = Cache::new(Config { dir, size_limit: 1 << 20, read_only });
        assert_eq!(cache.get(&key(1)).unwrap().spirv(), spirv(1));
        cache.put(key(2), hash(2), 8, &shader(2));
        cache.flush().unwrap();
    }
    assert_eq!(shipped.store.files().unwrap().len(), 1);
    assert!(hits(&own.store, 2) && !hits(&own.store, 1));
}

#[test]
fn sizes_are_read_as_people_type_them() {
    for (text, size) in [("0", 0), ("65536", 65536), ("64k", 65536), (" 500 MB ", 500 << 20), ("1.5GiB", 3 << 29)] {
        assert_eq!(parse_size(text), Ok(size), "{text}");
    }
    for text in ["", "-1", "big", "1,5G", "12Q", "nan", "inf"] {
        assert!(parse_size(text).unwrap_err().contains("is not a size"), "{text}");
    }
}
