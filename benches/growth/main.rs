//! Time and memory on generated shaders of 10,000 and 100,000 instructions, translated on a 256 KiB stack.

#[allow(dead_code, reason = "the shapes need only a part")]
#[path = "../../tests/random_programs/program.rs"]
mod program;
#[allow(dead_code, reason = "the shapes need only a part")]
#[path = "../../tests/random_programs/write.rs"]
mod write;
#[allow(dead_code, reason = "the shapes need only a part")]
#[path = "../../tests/dxil/writer.rs"]
mod writer;

mod dxbc;
mod dxil;

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it only passes the calls on.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(LIVE.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        LIVE.fetch_sub(layout.size(), Relaxed);
        PEAK.fetch_max(LIVE.fetch_add(size, Relaxed) + size, Relaxed);
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[derive(Clone, Copy, Debug)]
enum Shape {
    Long,
    Branches,
    Constants,
    /// Towers of loops and branches as high as Direct3D allows.
    Nested,
    /// A hundred towers, whose height grows with the size.
    Deepening,
}

impl Shape {
    const ALL: [Self; 5] = [Self::Long, Self::Branches, Self::Constants, Self::Nested, Self::Deepening];

    fn height(self, instructions: usize) -> usize {
        if matches!(self, Self::Nested) { 64 } else { instructions / 800 }
    }
}

#[derive(Clone, Copy)]
struct Measure {
    time: Duration,
    /// The most heap memory, what the thread keeps of it, and the SPIR-V, in bytes.
    peak: usize,
    kept: usize,
    output: usize,
}

/// A thread's first translation, so that every size pays for getting its memory.
fn measure(bytecode: &[u8]) -> Measure {
    let work = || {
        let (before, start) = (LIVE.load(Relaxed), Instant::now());
        PEAK.store(before, Relaxed);
        let output = 4 * dxlate::translate(bytecode, &dxlate::Options::default()).unwrap().spirv.len();
        let [peak, kept] = [&PEAK, &LIVE].map(|count| count.load(Relaxed).saturating_sub(before));
        Measure { time: start.elapsed(), peak, kept, output }
    };
    let builder = thread::Builder::new().stack_size(256 << 10);
    thread::scope(|scope| builder.spawn_scoped(scope, work).unwrap().join().unwrap())
}

fn main() {
    println!("format  shape       ms at 10k  at 100k  growth   MiB at 10k  at 100k  growth   MiB kept  SPIR-V growth");
    let formats: [(_, fn(_, _) -> _); 2] = [("dxbc", dxbc::generate), ("dxil", dxil::generate)];
    for ((format, generate), shape) in formats.into_iter().flat_map(|format| Shape::ALL.map(|shape| (format, shape))) {
        let inputs = [10_000, 100_000].map(|size| generate(shape, size));
        // The sizes take turns, and the median is fair to both: a short run more often finds a quiet moment.
        let mut rounds = Vec::from_iter((0..21).map(|_| inputs.each_ref().map(|input| measure(input))));
        let [small, large] = [0, 1].map(|size| rounds.select_nth_unstable_by_key(10, |round| round[size].time).1[size]);
        let name = format!("{shape:?}");
        let [small_time, large_time] = [small.time, large.time].map(|time| time.as_secs_f64() * 1e3);
        let [small_peak, large_peak, kept] =
            [small.peak, large.peak, small.kept.max(large.kept)].map(|bytes| bytes as f64 / f64::from(1 << 20));
        let (time_growth, peak_growth) = (large_time / small_time, large_peak / small_peak);
        println!(
            "{format:7} {name:10} {small_time:10.2} {large_time:8.2} {time_growth:6.1}x \
             {small_peak:12.1} {large_peak:8.1} {peak_growth:6.1}x {kept:10.1} {:13.1}x",
            large.output as f64 / small.output as f64
        );
    }
}
