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
    /// Be such a process, from this shader on
    #[arg(long, hide = true)]
    from: Option<usize>,
}

/// By format and peer: the shaders, and dxlate's and the peer's milliseconds.
type Totals = BTreeMap<(String, String), (u32, f64, f64)>;

pub fn compare(args: &Args) {
    if let Some(from) = args.from {
        return work(args, from);
    }
    println!("{}", open_device().instance.device_name());
    let totals = Mutex::default();
    thread::scope(|scope| {
        for job in 0..args.jobs {
            let totals = &totals;
            scope.spawn(move || std::iter::successors(Some(job), |&from| supervise(args, from, totals)).count());
        }
    });
    println!("format  peer           both   dxlate ms    peer ms   time");
    for ((format, peer), (count, ours, theirs)) in totals.into_inner().unwrap() {
        println!("{format:7} {peer:12} {count:6} {ours:11.1} {theirs:10.1} {:5.2}x", ours / theirs);
    }
}

/// Runs one process. If that dies, gives the shader to go on from.
fn supervise(args: &Args, from: usize, totals: &Mutex<Totals>) -> Option<usize> {
    let mut child = crate::rerun(&["--from", &from.to_string()]);
    let mut last = None;
    for line in BufReader::new(child.stdout.take().unwrap()).lines() {
        match line.unwrap().split('\t').collect::<Vec<_>>()[..] {
            [index, module] => last = Some((index.parse::<usize>().unwrap(), module.to_owned())),
            [format, peer, ours, theirs] => {
                let mut totals = totals.lock().unwrap();
                let total = totals.entry((format.into(), peer.into())).or_default();
                *total =
                    (total.0 + 1, total.1 + ours.parse::<f64>().unwrap(), total.2 + theirs.parse::<f64>().unwrap());
            }
            ref other => println!("{}", other.concat()),
        }
    }
    let (index, module) = last.filter(|_| !child.wait().unwrap().success())?;
    println!("left out, because the driver failed on it: {module}");
    Some(index + args.jobs)
}

/// Prints each module before the driver gets it, and then a line of times for each peer.
fn work(args: &Args, from: usize) {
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
        // They take turns at going first.
        let turn = index / args.jobs % versions.len();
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
