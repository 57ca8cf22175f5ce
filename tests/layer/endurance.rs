//! Many instances, devices and threads, and a fork.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{fs, thread};

use ash::vk;

use crate::child::Child;
use crate::common::{Constants, Gpu, words};
use crate::mock::Mock;
use crate::support::*;

const ROUNDS: u32 = 1000;
const THREADS: u32 = 16;

/// Above the mock the layer is part of this executable, so its every allocation is counted here.
struct Counting;

static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// This thread's part of them.
    static OWN_BYTES: Cell<usize> = const { Cell::new(0) };
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE_BYTES.fetch_add(layout.size(), Relaxed);
        OWN_BYTES.set(OWN_BYTES.get().wrapping_add(layout.size()));
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Relaxed);
        OWN_BYTES.set(OWN_BYTES.get().wrapping_sub(layout.size()));
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Creates two pipelines that need a repair, one from a module, which is left for the device to take with it.
fn create_pipelines(mock: &Mock, bytecode: &[u32]) {
    let (inline, layout) = (code(bytecode), mock.layout(vk::DescriptorType::STORAGE_TEXEL_BUFFER, COMPUTE));
    let stages = [mock.stage(COMPUTE, bytecode), inline_stage(COMPUTE, &inline)];
    let infos = stages.map(|stage| vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout));
    unsafe { mock.device.create_compute_pipelines(Default::default(), &infos, None) }.unwrap();
}

/// How many more bytes are allocated after `work` than before.
fn growth(work: impl FnOnce()) -> isize {
    let before = LIVE_BYTES.load(Relaxed);
    work();
    LIVE_BYTES.load(Relaxed).wrapping_sub(before) as isize
}

#[test]
fn a_thousand_instances_and_devices_leak_not_a_byte() {
    let child = Child::new(|| {
        let bytecode = words(&store(7));
        let round = |_| create_pipelines(&Mock::new(&[]), &bytecode);
        (0..3).for_each(round);
        // The harness's thread may still be allocating, and without a cache the layer starts no thread.
        let before = OWN_BYTES.get();
        (0..ROUNDS).for_each(round);
        (OWN_BYTES.get().wrapping_sub(before) as isize).max(0).to_string()
    });
    assert_eq!(child.run(&[]).answer, "0");
}

#[test]
fn sixteen_threads_leak_not_a_byte() {
    let child = Child::new(|| {
        let shaders = Vec::from_iter((0..8).map(|value| words(&store(value))));
        let round = |cache| {
            let mock = Mock::new(&[("cache", cache)]);
            let work = || shaders.iter().for_each(|bytecode| create_pipelines(&mock, bytecode));
            thread::scope(|scope| {
                // Unlike the scope, joining waits until a thread has freed what it keeps between shaders.
                let threads = Vec::from_iter((0..THREADS).map(|_| scope.spawn(work)));
                threads.into_iter().for_each(|thread| thread.join().unwrap());
            });
        };
        // Tables of the whole process grow a few times, but a leak shows in every round.
        let comes_to_rest = |cache| (0..10).any(|_| growth(|| round(cache)) == 0);
        format!("{:?}", ["false", "true"].map(comes_to_rest))
    });
    assert_eq!(child.run(&[]).answer, "[true, true]");
}

#[test]
fn a_forked_child_that_exits_leaves_the_layer_to_its_parent() {
    unsafe extern "C" {
        fn fork() -> i32;
        fn waitpid(child: i32, status: &mut i32, options: i32) -> i32;
    }
    let child = Child::new(|| {
        let mock = Mock::new(&[("cache", "true"), ("summary", "true")]);
        _ = mock.stage(COMPUTE, &words(&store(7)));
        let mut status = -1;
        match unsafe { fork() } {
            0 => std::process::exit(0),
            forked => assert_eq!(unsafe { waitpid(forked, &mut status, 0) }, forked),
        }
        status.to_string()
    });
    let output = child.run(&[]);
    assert_eq!((&*output.answer, output.stderr.matches("summary: 1 shaders").count()), ("0", 1), "{}", output.stderr);
}

#[test]
fn a_thousand_instances_and_devices_pass_validation_and_leave_nothing_open() {
    let child = Child::new(|| {
        let open = || ["/proc/self/fd", "/proc/self/task"].map(|dir| fs::read_dir(dir).unwrap().count());
        let round = |value| drop(Gpu::new().module(&store(value % 10)).unwrap());
        // At first the loader unloads every library after each round. One instance that stays makes the rest quick.
        (0..5).for_each(round);
        let _staying = Gpu::new();
        let before = open();
        (0..ROUNDS).for_each(round);
        assert!(open().into_iter().zip(before).all(|(now, before)| now <= before), "{:?} after {before:?}", open());
        String::new()
    });
    assert_eq!(child.run(&[]).stderr.matches("dxlate").count(), 0);
}

#[test]
fn sixteen_threads_create_modules_and_pipelines_on_two_devices() {
    let child = Child::new(|| {
        let gpus = [Gpu::new(), Gpu::new()];
        thread::scope(|scope| {
            for (thread, gpu) in (0..THREADS).zip(gpus.iter().cycle()) {
                scope.spawn(move || {
                    let (word, vs) = (Word::new(gpu), triangle("", ""));
                    for round in 0..20 {
                        // Threads race for some shaders, and have others to themselves.
                        let module = gpu.module(&store(round + thread / 4 * 10)).unwrap();
                        gpu.compute_pipeline(&module, &word.layout, &Constants::default()).unwrap();
                    }
                    assert_eq!(word.after_code(&store(1000 + thread)), Ok(1000 + thread));
                    let repaired =
                        "ps_5_0; dcl_input_ps linear v1.xyzw; dcl_output o0.xyzw; add o0.xyzw, v1.xyzw, l(1.0); ret";
                    assert_eq!(render(gpu, [&vs, &assemble(repaired)], &[], |_| ()), Ok([1.0; 4]));
                });
            }
        });
        String::new()
    });
    child.run(&[]);
    let warm = child.run(&[("DXLATE_SUMMARY", "1")]);
    assert_eq!(warm.stderr.matches("192 shaders, 192 cache hits").count(), 2, "{}", warm.stderr);
}
