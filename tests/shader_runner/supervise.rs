//! Runs the tests in a child process, and starts another when a driver crashes or hangs.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, thread};

use serde::{Deserialize, Serialize};

use crate::common::{Gpu, Setup};
use crate::report::{Check, Report};
use crate::session::Session;
use crate::{Args, Run};

/// How long one check may take, with its compilation.
const TIMEOUT: Duration = Duration::from_secs(180);

/// A line of the child's output.
#[derive(Serialize, Deserialize)]
pub enum Event {
    /// The run with this index starts.
    Run(usize),
    /// A check starts, and this is its result if the child does not live to finish it.
    Start(Check),
    Finish(Check),
}

impl Event {
    pub fn send(&self) {
        println!("{}", serde_json::to_string(self).unwrap());
    }
}

/// The child's side.
pub fn work(args: &Args, runs: &[Run], first: usize) {
    let gpu = Gpu::with(&Setup { allowed: args.allow.clone(), ..Setup::default() });
    if first == 0 {
        eprintln!("running shader tests on {}", gpu.instance.device_name());
    }
    for (index, run) in runs.iter().enumerate().skip(first) {
        Event::Run(index).send();
        Session::run(&gpu, args, run);
    }
}

/// The parent's side.
pub fn supervise(args: &Args, runs: &[Run]) -> Report {
    let mut report = Report::new(args, runs);
    let mut next = 0;
    while next < runs.len() {
        let mut command = Command::new(env::current_exe().unwrap());
        command.arg(format!("--worker={next}")).args(env::args_os().skip(1)).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send(line)));

        let (mut current, mut unfinished) = (None, None);
        let end = loop {
            let line = match receiver.recv_timeout(TIMEOUT) {
                Ok(line) => line,
                Err(end) => break end,
            };
            match serde_json::from_str(&line) {
                Ok(Event::Run(index)) => current = Some(index),
                Ok(Event::Start(check)) => unfinished = Some(check),
                Ok(Event::Finish(check)) => {
                    unfinished = None;
                    report.add(&runs[current.unwrap()], &check);
                }
                Err(_) => println!("{line}"),
            }
        };
        if end == RecvTimeoutError::Timeout {
            child.kill().unwrap();
        }
        let status = child.wait().unwrap();
        let current = current.unwrap_or_else(|| panic!("no Vulkan device could be set up ({status})"));
        if !status.success() {
            let cause = if end == RecvTimeoutError::Timeout { "hung".into() } else { format!("crashed ({status})") };
            let check = unfinished.unwrap_or(Check::new(0, runs[current].format.models().0, false));
            report.add(&runs[current], &check.failed(format!("{cause}; the rest of the file was not run")));
        }
        next = current + 1;
    }
    report
}
