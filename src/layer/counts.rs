//! What the summary at the end of a run says.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// What became of a shader.
#[derive(Clone, Copy)]
pub(super) enum Outcome {
    Hit,
    Miss,
    Refused,
    Replaced,
}

#[derive(Default)]
pub(super) struct Counts {
    outcomes: [AtomicU64; 4],
    nanoseconds: AtomicU64,
}

impl Counts {
    pub fn add(&self, outcome: Outcome) {
        self.outcomes[outcome as usize].fetch_add(1, Relaxed);
    }

    pub fn timed<T>(&self, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.nanoseconds.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        result
    }

    /// The counts so far, which then start again at zero.
    pub fn take(&self) -> Totals {
        let take = |count: &AtomicU64| count.swap(0, Relaxed);
        Totals { outcomes: self.outcomes.each_ref().map(take), nanoseconds: take(&self.nanoseconds) }
    }
}

pub(super) struct Totals {
    outcomes: [u64; 4],
    nanoseconds: u64,
}

impl Totals {
    pub fn shaders(&self) -> u64 {
        self.outcomes.iter().sum()
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [hits, misses, refused, replaced] = self.outcomes;
        let (shaders, time) = (self.shaders(), self.nanoseconds as f64 / 1e6);
        write!(f, "{shaders} shaders, {hits} cache hits, {misses} misses, ")?;
        write!(f, "{refused} refused, {replaced} replaced, {time:.1} ms")
    }
}
