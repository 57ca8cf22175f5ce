//! Writes entries on a thread of its own: making a file takes about as long as translating a shader, and on a busy
//! disk far longer.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;
use std::{io, process, thread};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::{Entry, Key, Record, Shader, ShaderHash, Store};

/// With this many jobs waiting, callers write their own, which bounds the memory held.
const MAX_QUEUED: usize = 256;
/// After a job the thread lets the next ones gather for this long, so that callers need not wake it for each.
const NAP: Duration = Duration::from_millis(2);
/// The thread ends when it has had no work for this long.
const LINGER: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(super) struct Job {
    pub key: Key,
    pub hash: ShaderHash,
    pub bytecode_size: usize,
    pub shader: Shader,
}

pub(super) struct Writer(Arc<Shared>);

struct Shared {
    store: Store,
    state: Mutex<State>,
    /// Wakes the thread.
    work: Condvar,
    /// Wakes those who wait for it to end.
    ended: Condvar,
}

#[derive(Default)]
struct State {
    /// The first job stays here while it is written.
    queue: VecDeque<Job>,
    /// The process in which the thread runs. A forked child inherits this, but not the thread.
    running_in: Option<u32>,
    napping: bool,
    flushing: bool,
    first_error: Option<io::Error>,
}

impl State {
    fn running(&self) -> bool {
        self.running_in == Some(process::id())
    }
}

impl Writer {
    pub(super) fn new(store: Store) -> Self {
        Self(Arc::new(Shared { store, state: Mutex::default(), work: Condvar::new(), ended: Condvar::new() }))
    }

    pub(super) fn store(&self) -> &Store {
        &self.0.store
    }

    pub(super) fn queued(&self, key: &Key) -> Option<Shader> {
        self.0.state.lock().queue.iter().find(|job| job.key == *key).map(|job| job.shader.clone())
    }

    pub(super) fn push(&self, job: Job) {
        let mut state = self.0.state.lock();
        if !state.running() {
            let shared = Arc::clone(&self.0);
            let spawned = thread::Builder::new().name("dxlate-cache".into()).spawn(move || shared.run());
            state.running_in = spawned.is_ok().then(process::id);
        }
        if state.running_in.is_some() && state.queue.len() < MAX_QUEUED {
            state.queue.push_back(job);
            if !state.napping {
                self.0.work.notify_one();
            }
        } else {
            self.0.write(&mut state, job);
        }
    }

    pub(super) fn flush(&self) -> io::Result<()> {
        let mut state = self.0.state.lock();
        // The caller would only wait, so it shares the work. The first job is the thread's.
        while state.running()
            && let Some(job) = state.queue.remove(1)
        {
            self.0.write(&mut state, job);
        }
        if state.running() {
            state.flushing = true;
            self.0.work.notify_one();
            self.0.ended.wait(&mut state);
        }
        state.first_error.take().map_or(Ok(()), Err)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        _ = self.flush();
    }
}

impl Shared {
    fn run(&self) {
        let mut state = self.state.lock();
        loop {
            while let Some(job) = state.queue.front().cloned() {
                self.write(&mut state, job);
                state.queue.pop_front();
            }
            for (napping, time) in [(true, NAP), (false, LINGER)] {
                if state.queue.is_empty() && !state.flushing {
                    state.napping = napping;
                    self.work.wait_for(&mut state, time);
                }
            }
            if state.queue.is_empty() {
                MutexGuard::unlocked(&mut state, || self.store.settle());
            }
            if state.queue.is_empty() {
                break;
            }
        }
        (state.running_in, state.flushing) = (None, false);
        self.ended.notify_all();
    }

    /// Lets go of the lock meanwhile.
    fn write(&self, state: &mut MutexGuard<'_, State>, job: Job) {
        let written = MutexGuard::unlocked(state, || {
            let record = Record::new(job.hash, job.bytecode_size, job.shader.interface().clone());
            self.store.put(&Entry::new(job.key, job.shader.spirv(), &record).map_err(io::Error::other)?)
        });
        if let Err(error) = written {
            state.first_error.get_or_insert(error);
        }
    }
}
