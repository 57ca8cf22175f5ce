//! Throughput on two threads against one. Two processes, which share nothing of ours, show what the machine allows.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, thread};

use crate::translate::FORMATS;
use crate::{common, time};

#[derive(clap::Args)]
pub struct Args {
    /// A folder of .d3dbc, .dxbc and .dxil files
    folder: PathBuf,
    /// How many rounds of each kind
    #[arg(long, default_value_t = 31)]
    repeat: usize,
    /// Be the second process: make a pass for each byte that comes in, and answer it
    #[arg(long, hide = true)]
    partner: bool,
}

pub fn compare(args: &Args) {
    let shaders: Vec<_> = common::files(&args.folder, &FORMATS).iter().map(|path| fs::read(path).unwrap()).collect();
    let options = dxlate::Options::default();
    let pass = || shaders.iter().for_each(|bytecode| _ = dxlate::translate(bytecode, &options));
    if args.partner {
        while io::stdin().read_exact(&mut [0]).is_ok() {
            pass();
            println!();
        }
        return;
    }

    let mut partner = crate::rerun(&["--partner"]);
    let (mut ask, mut answer) = (partner.stdin.take().unwrap(), partner.stdout.take().unwrap());
    // They take turns, so that a busy moment of the machine hits all alike.
    let mut times: [Vec<Duration>; 3] = Default::default();
    for _ in 0..args.repeat {
        times[0].push(time(pass).0);
        let threads = || {
            thread::scope(|scope| {
                scope.spawn(pass);
                pass();
            })
        };
        times[1].push(time(threads).0);
        let processes = || {
            ask.write_all(&[0]).unwrap();
            pass();
            answer.read_exact(&mut [0]).unwrap();
        };
        times[2].push(time(processes).0);
    }
    drop(ask);
    partner.wait().unwrap();

    println!("shaders a second     best           median");
    times.iter_mut().for_each(|times| times.sort());
    for (kind, (name, passes)) in [("one thread", 1), ("two threads", 2), ("two processes", 2)].into_iter().enumerate()
    {
        print!("{name:14}");
        for rank in [0, args.repeat / 2] {
            let rate = |kind: usize, passes: usize| (passes * shaders.len()) as f64 / times[kind][rank].as_secs_f64();
            print!("{:11.0} {:.2}x", rate(kind, passes), rate(kind, passes) / rate(0, 1));
        }
        println!();
    }
}
