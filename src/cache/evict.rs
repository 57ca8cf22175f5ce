//! Keeps a cache within its limit, with no shared state and no long stall.
//!
//! Keys are uniform, so a large cache is split into groups of folders with an equal share of the limit each. For every
//! sixteenth of a share that a process writes, it trims the next group to seven eighths of one, oldest file first.
//! Each process thus pays for its own writes, and looks at a few MiB of files at a time. A small cache is one group.

use std::cmp::Reverse;
use std::time::{Duration, SystemTime};

use super::store::age;
use super::{Key, Store};

/// Up to this limit, looking at everything is quick enough.
const ONE_GROUP_UP_TO: u64 = 32 << 20;
const LEAST_SHARE: u64 = 4 << 20;
/// What a write is taken to be rounded up to.
const BLOCK: u64 = 4096;
/// A temporary file of this age has no writer any more, even if clocks differ.
const ABANDONED_AFTER: Duration = Duration::from_secs(2 * 24 * 60 * 60);

pub(super) struct Evictor {
    /// A power of two. Group `g` is the folders whose number leaves the remainder `g`.
    groups: u64,
    share: u64,
    /// The group to trim next. Processes start at different ones, by their first key.
    next: Option<u64>,
    /// Bytes written that no trimming has answered.
    debt: u64,
}

impl Evictor {
    pub(super) fn new(limit: u64) -> Self {
        let groups = if limit <= ONE_GROUP_UP_TO { 1 } else { 1 << (limit / LEAST_SHARE).min(256).ilog2() };
        Self { groups, share: limit / groups, next: None, debt: 0 }
    }

    pub(super) fn wrote(&mut self, store: &Store, key: Key, size: usize) {
        self.next.get_or_insert(key.folder().into());
        self.debt += (size as u64).next_multiple_of(BLOCK);
        while self.debt > self.step() {
            self.trim_next(store);
        }
    }

    pub(super) fn settle(&mut self, store: &Store) {
        if self.debt > 0 {
            self.trim_next(store);
        }
    }

    fn step(&self) -> u64 {
        self.share / 16
    }

    /// A group far past its share means that the limit was lowered, so then the next one is trimmed too.
    fn trim_next(&mut self, store: &Store) {
        self.debt = if self.groups == 1 { 0 } else { self.debt.saturating_sub(self.step()) };
        for _ in 0..self.groups {
            let group = self.next.unwrap_or(0) % self.groups;
            self.next = Some(group + 1);
            let members = (group as u8..=u8::MAX).step_by(self.groups as usize);
            if trim(store, members, self.share / 8 * 7) <= self.share + self.step() {
                break;
            }
        }
    }
}

/// Removes the oldest files of `folders` until they take at most `target` bytes. Gives what they took before.
fn trim(store: &Store, folders: impl Iterator<Item = u8>, target: u64) -> u64 {
    let mut files = Vec::new();
    let mut folder_sizes = [0; 256];
    let mut counts = [0usize; 256];
    for folder in folders {
        let Some(size) = store.folder_size(folder) else { continue };
        let listed = files.len();
        files.extend(store.files_in(folder).map(|file| (folder, file)));
        let count = files.len() - listed;
        if count > 0 || !store.remove_folder(folder) {
            (folder_sizes[usize::from(folder)], counts[usize::from(folder)]) = (size, count);
        }
    }
    let before = files.iter().map(|(_, file)| file.disk_size).chain(folder_sizes).sum();
    let (mut size, now) = (before, SystemTime::now());
    files.sort_unstable_by_key(|(_, file)| Reverse(age(file.used, now)));
    for (folder, file) in files {
        let abandoned = file.key.is_none() && age(file.used, now) > ABANDONED_AFTER;
        if (size > target || abandoned) && file.remove().is_ok() {
            size -= file.disk_size;
            counts[usize::from(folder)] -= 1;
            if counts[usize::from(folder)] == 0 {
                store.remove_folder(folder);
                size -= folder_sizes[usize::from(folder)];
            }
        }
    }
    before
}
