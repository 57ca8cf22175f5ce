//! Time and memory on generated shaders of 10,000 and 100,000 instructions, translated on a 256 KiB stack.
//!
//! The shaders are SM5. With `DXC` set to that compiler's path they are also built as DXIL, which takes minutes.

#[allow(dead_code, reason = "the shapes need only a part")]
#[path = "../tests/random_programs/program.rs"]
mod program;
#[allow(dead_code, reason = "the shapes need only a part")]
#[path = "../tests/random_programs/write.rs"]
mod write;

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use program::{Generator, INTEGERS, Op, Source, Statement};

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

/// One instruction that depends on the last value of its destination, so that none is dead.
fn step(generator: &mut Generator, constant: bool) -> Statement {
    let random = &mut generator.0;
    let register = random.usize(..INTEGERS);
    let other = match constant {
        true => Source::Constant([(); 4].map(|()| random.u32(..))),
        false => Source::Register { index: (register + random.usize(1..INTEGERS)) % INTEGERS, swizzle: [0, 1, 2, 3] },
    };
    let own = Source::Register { index: register, swizzle: [0, 1, 2, 3] };
    let (op, sources) =
        if random.bool() { (Op::Xor, vec![own, other]) } else { (Op::MultiplyAdd, vec![own, other, own]) };
    Statement::Assign { op, register, mask: 1 << random.u8(..4), sources }
}

/// Towers of loops and branches, `height` levels each.
fn nested(generator: &mut Generator, instructions: usize, height: usize) -> Vec<Statement> {
    let mut tower = || {
        (0..height).fold(Vec::new(), |mut inner, level| {
            inner.extend([step(generator, false), step(generator, false)]);
            vec![match level % 2 {
                0 => Statement::If {
                    condition: generator.condition(),
                    then: inner,
                    otherwise: vec![step(generator, false)],
                },
                _ => Statement::Loop { count: generator.low_bits(3), body: inner },
            }]
        })
    };
    (0..instructions * 2 / 15 / height).flat_map(|_| tower()).collect()
}

fn branches(generator: &mut Generator, instructions: usize) -> Vec<Statement> {
    Vec::from_iter((0..instructions / 6).map(|_| {
        let [then, otherwise] = [(); 2].map(|()| vec![step(generator, false)]);
        Statement::If { condition: generator.condition(), then, otherwise }
    }))
}

#[derive(Clone, Copy)]
struct Measure {
    time: Duration,
    /// The most heap memory, what the thread keeps of it, and the SPIR-V, in bytes.
    peak: usize,
    kept: usize,
    output: usize,
}

/// The best of some runs. Each is a thread's first, so that both sizes pay for getting their memory.
fn measure(bytecode: &[u8]) -> Measure {
    let work = || {
        let (before, start) = (LIVE.load(Relaxed), Instant::now());
        PEAK.store(before, Relaxed);
        let output = 4 * dxlate::translate(bytecode, &dxlate::Options::default()).unwrap().spirv.len();
        let [peak, kept] = [&PEAK, &LIVE].map(|count| count.load(Relaxed).saturating_sub(before));
        Measure { time: start.elapsed(), peak, kept, output }
    };
    let builder = || thread::Builder::new().stack_size(256 << 10);
    let run = |_| thread::scope(|scope| builder().spawn_scoped(scope, work).unwrap().join().unwrap());
    (0..9).map(run).min_by_key(|run| run.time).unwrap()
}

fn main() {
    type Shape = fn(&mut Generator, usize) -> Vec<Statement>;
    let shapes: [(&str, Shape); 5] = [
        ("long", |generator, size| (0..size).map(|_| step(generator, false)).collect()),
        // Direct3D allows 64 levels.
        ("nested", |generator, size| nested(generator, size, 64)),
        ("deepening", |generator, size| nested(generator, size, size / 800)),
        ("branches", branches),
        ("constants", |generator, size| (0..size).map(|_| step(generator, true)).collect()),
    ];
    println!("format  shape       ms at 10k  at 100k  growth   MiB at 10k  at 100k  growth   MiB kept  SPIR-V growth");
    for (format, (name, shape)) in ["dxbc", "dxil"].into_iter().flat_map(|format| shapes.map(|shape| (format, shape))) {
        let [Some(small), Some(large)] = [10_000, 100_000].map(|size| {
            let program = shape(&mut Generator(fastrand::Rng::with_seed(1)), size);
            let bytecode = match format {
                "dxbc" => dxlate::assemble(&write::assembly(&program)).unwrap(),
                _ => write::dxil(&program, "-Od")?,
            };
            Some(measure(&bytecode))
        }) else {
            return println!("SKIPPED DXIL: set DXC to the path of DXC");
        };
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
