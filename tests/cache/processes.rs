//! Many processes, sudden death, and disks that take no more. Each test starts this program again to run its own
//! other half.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use super::limits::{disk_use, set_age};
use super::*;

/// The cache folder and this process's number, if it is a child.
fn as_child() -> Option<(PathBuf, u64)> {
    Some((env::var_os("CHILD_DIR")?.into(), env::var("CHILD_NUMBER").ok()?.parse().unwrap()))
}

/// Runs the current test again, through the words of `wrapper`.
fn child(wrapper: &[&str], dir: &Path, number: u64) -> Command {
    let mut command = Command::new("env");
    command.args(wrapper).arg(env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", thread::current().name().unwrap()]).stdout(Stdio::null());
    command.env("CHILD_DIR", dir).env("CHILD_NUMBER", number.to_string());
    command
}

fn run_eight(dir: &Path) {
    let children: Vec<_> = (0..8).map(|number| child(&[], dir, number).spawn().unwrap()).collect();
    children.into_iter().for_each(|mut child| assert!(child.wait().unwrap().success()));
}

fn assert_all_whole(store: &Store) {
    for key in store.files().unwrap().iter().filter_map(|file| file.key) {
        store.entry(&key).unwrap().verify().unwrap();
    }
}

#[test]
fn eight_writers_lose_nothing() {
    if let Some((dir, number)) = as_child() {
        let store = Store::new(dir, DEFAULT_SIZE_LIMIT);
        // Neighbours write half of the same entries.
        for number in number * 50..number * 50 + 100 {
            store.put(&entry(number)).unwrap();
            assert!(hits(&store, number));
        }
        return;
    }
    let fixture = Fixture::with([]);
    run_eight(fixture.dir());
    assert!((0..450).all(|number| hits(&fixture.store, number)));
    assert_eq!(fixture.store.files().unwrap().len(), 450);
}

#[test]
fn eight_processes_that_evict_take_old_entries_and_lose_no_new_one() {
    const LIMIT: u64 = 2 << 20;
    if let Some((dir, number)) = as_child() {
        let store = Store::new(dir, LIMIT);
        (number * 15..number * 15 + 15).for_each(|number| store.put(&entry(number)).unwrap());
        return store.settle();
    }
    let old = 1000..1400;
    let fixture = Fixture::with(old.clone());
    old.clone().for_each(|number| set_age(&fixture.path(number), 10));
    run_eight(fixture.dir());
    assert!((0..120).all(|number| hits(&fixture.store, number)));
    assert!(!old.into_iter().all(|number| hits(&fixture.store, number)));
    assert!(disk_use(fixture.dir()) <= LIMIT);
}

#[test]
fn eight_processes_that_write_evict_and_clear_fail_no_write_and_serve_nothing_bad() {
    const LIMIT: u64 = 400 << 10;
    if let Some((dir, number)) = as_child() {
        let (store, mut random) = (Store::new(dir, LIMIT), fastrand::Rng::with_seed(number));
        for round in 0..300 {
            let wanted = random.u64(..150);
            if !hits(&store, wanted) {
                store.put(&entry(wanted)).unwrap();
            }
            if number < 2 && round % 70 == 0 {
                store.clear().unwrap();
            }
        }
        return store.settle();
    }
    let fixture = Fixture::with([]);
    run_eight(fixture.dir());
    assert_all_whole(&fixture.store);
    assert!((1..=LIMIT).contains(&disk_use(fixture.dir())));
}

#[test]
fn a_writer_that_is_killed_leaves_every_entry_whole() {
    if let Some((dir, _)) = as_child() {
        let (store, entries) = (Store::new(dir, DEFAULT_SIZE_LIMIT), (0..20).map(entry).collect::<Vec<_>>());
        eprint!("!");
        return entries.iter().cycle().take(1_000_000).for_each(|entry| store.put(entry).unwrap());
    }
    let fixture = Fixture::with(0..20);
    for round in 0..20 {
        let mut writer = child(&[], fixture.dir(), 0).stderr(Stdio::piped()).spawn().unwrap();
        writer.stderr.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        thread::sleep(Duration::from_micros(300 * round));
        writer.kill().unwrap();
        writer.wait().unwrap();
        assert!((0..20).all(|number| hits(&fixture.store, number)));
        assert_all_whole(&fixture.store);
    }
}

/// Runs the child half with a file system on `dir` that only it sees.
fn run_on_mount(mount: &str, dir: &Path) {
    let unshare = ["unshare", "--map-root-user", "--mount", "sh", "-c"];
    let probe = Command::new("env").args(unshare).arg(mount).env("CHILD_DIR", dir).output().unwrap();
    if !probe.status.success() {
        #[expect(clippy::explicit_write, reason = "`eprintln!` would be captured")]
        return writeln!(std::io::stderr(), "SKIPPED: cannot `{mount}` in a namespace here").unwrap();
    }
    let script = format!(r#"{mount} && exec "$0" "$@""#);
    assert!(child(&[&unshare[..], &[&script]].concat(), dir, 0).status().unwrap().success());
}

#[test]
fn a_full_disk_costs_only_the_entries_that_do_not_fit() {
    if let Some((dir, _)) = as_child() {
        let cache = open(&dir, DEFAULT_SIZE_LIMIT);
        (0..40).for_each(|number| cache.put(key(number), hash(number), 8, &shader(number)));
        assert_eq!(cache.flush().unwrap_err().kind(), std::io::ErrorKind::StorageFull);
        let store = Store::new(dir, DEFAULT_SIZE_LIMIT);
        assert!(hits(&store, 0) && !hits(&store, 39));
        assert!(store.files().unwrap().iter().all(|file| file.key.is_some()), "a temporary file was left");
        return assert_all_whole(&store);
    }
    run_on_mount(r#"mount -t tmpfs -o size=64k tmpfs "$CHILD_DIR""#, Fixture::with([0]).dir());
}

#[test]
fn a_read_only_folder_still_hits() {
    if let Some((dir, _)) = as_child() {
        let cache = open(&dir, 0);
        cache.put(key(2), hash(2), 8, &shader(2));
        assert_eq!(cache.flush().unwrap_err().kind(), std::io::ErrorKind::ReadOnlyFilesystem);
        assert!(cache.get(&key(2)).is_none());
        return assert_eq!(cache.get(&key(1)).unwrap().spirv(), spirv(1));
    }
    run_on_mount(r#"mount --bind -o ro "$CHILD_DIR" "$CHILD_DIR""#, Fixture::with([1]).dir());
}
