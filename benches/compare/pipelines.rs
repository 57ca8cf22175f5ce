//! The driver's time to create compute pipelines from each translator's SPIR-V.
//!
//! Child processes do the work, because some modules crash some drivers.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::sync::Mutex;
use std::thread;

use crate::common::{Constants, Descriptor};
use crate::outputs::{Outputs, open_device};
use crate::{milliseconds, time};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    outputs: Outputs,
    /// How many processes share the shaders
    #[arg(long, default_value_t = 1)]
    jobs: usize,
    /// Each time is the best of this many, each in a new process
    #[arg(long, default_value_t = 3)]
    repeat: usize,
    /// Be such a process: the round, and the shader to start from
    #[arg(long, hide = true, num_args = 2)]
    worker: Vec<usize>,
}

/// By format and peer, then by shader: dxlate's and the peer's best milliseconds.
type Times = BTreeMap<[String; 2], BTreeMap<usize, [f64; 2]>>;

pub fn compare(args: &Args) {
    if let [round, from] = args.worker[..] {
        return work(args, round, from);
    }
    println!("{}", open_device().instance.device_name());
    let times = Mutex::default();
    let job = |first| {
        for round in 0..args.repeat {
            let mut next = Some(first);
            while let Some(from) = next {
                next = supervise(args, round, from, &times);
            }
        }
    };
    thread::scope(|scope| (0..args.jobs).for_each(|first| _ = scope.spawn(move || job(first))));
    println!("format  peer           both   dxlate ms    peer ms   time");
    for ([format, peer], shaders) in times.into_inner().unwrap() {
        let [ours, theirs] = [0, 1].map(|side| shaders.values().map(|best| best[side]).sum::<f64>());
        println!("{format:7} {peer:12} {:6} {ours:11.1} {theirs:10.1} {:5.2}x", shaders.len(), ours / theirs);
    }
}

/// Runs one process. If that dies, gives the shader to go on from.
fn supervise(args: &Args, round: usize, from: usize, times: &Mutex<Times>) -> Option<usize> {
    let mut child = crate::rerun(&["--worker", &round.to_string(), &from.to_string()]);
    let (mut index, mut module) = (from, String::new());
    for line in BufReader::new(child.stdout.take().unwrap()).lines() {
        match line.unwrap().split('\t').collect::<Vec<_>>()[..] {
            [number, name] => (index, module) = (number.parse().unwrap(), name.to_owned()),
            [format, peer, ours, theirs] => {
                let mut times = times.lock().unwrap();
                let best = times.entry([format, peer].map(String::from)).or_default().entry(index);
                for (best, time) in best.or_insert([f64::MAX; 2]).iter_mut().zip([ours, theirs]) {
                    *best = best.min(time.parse().unwrap());
                }
            }
            ref other => println!("{}", other.concat()),
        }
    }
    if child.wait().unwrap().success() {
        return None;
    }
    assert!(!module.is_empty(), "the device cannot be used");
    println!("left out, because the driver failed on it: {module}");
    Some(index + args.jobs)
}

/// Prints each module before the driver gets it, and then a line of times for each peer.
fn work(args: &Args, round: usize, from: usize) {
    let gpu = open_device();
    // A driver starts its compiler for its first pipeline, and no translator should pay for that.
    let empty = dxlate::assemble("cs_5_0\ndcl_thread_group 1, 1, 1\nret").unwrap();
    gpu.compute_pipeline(&gpu.module(&empty).unwrap(), &gpu.bare_layout(&[]), &Constants::default()).unwrap();
    let limits = unsafe { gpu.instance.raw.get_physical_device_properties(gpu.instance.physical) }.limits;
    for (index, (name, mut versions)) in args.outputs.shaders().enumerate().skip(from).step_by(args.jobs) {
        let mut slots = versions.iter().flat_map(|shader| shader.declarations.keys());
        if slots.any(|slot| slot.0 >= limits.max_bound_descriptor_sets) {
            println!("left out for its descriptor sets: {}", name.display());
            continue;
        }
        // They take turns, because the first pays for tidying the heap.
        let turn = (index + round) % versions.len();
        versions.rotate_left(turn);
        let mut times = Vec::from_iter(versions.into_iter().map(|shader| {
            println!("{index}\t{}/{}", shader.translator, name.display());
            let layout = gpu.bare_layout(&shader.binds(|_, _| Descriptor::default()));
            (milliseconds(time(|| shader.pipeline(&gpu, &layout)).0), shader.translator)
        }));
        times.rotate_right(turn);
        let format = name.with_extension("").extension().unwrap_or_default().to_string_lossy().into_owned();
        for (theirs, peer) in &times[1..] {
            println!("{format}\t{peer}\t{}\t{theirs}", times[0].0);
        }
    }
}
