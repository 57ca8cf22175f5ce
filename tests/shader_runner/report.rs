//! Results, and their counts for each shader model.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::common::Failure;
use crate::compile::Compiler;
use crate::model::Model;
use crate::{Args, Run};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    Passed,
    Failed,
    Skipped,
}

/// The result of one compilation, draw, dispatch or probe.
#[derive(Clone, Serialize, Deserialize)]
pub struct Check {
    line: usize,
    model: Model,
    /// The suite says that vkd3d does not pass it.
    pub beyond_vkd3d: bool,
    outcome: Outcome,
    /// Empty when an earlier check has told the cause.
    cause: String,
}

impl Check {
    pub fn new(line: usize, model: Model, beyond_vkd3d: bool) -> Self {
        Self { line, model, beyond_vkd3d, outcome: Outcome::Passed, cause: String::new() }
    }

    pub fn failed(self, cause: String) -> Self {
        Self { outcome: Outcome::Failed, cause, ..self }
    }

    pub fn with(self, result: Result<(), Failure>) -> Self {
        match result {
            Ok(()) => self,
            Err(Failure::Error(cause)) => self.failed(cause),
            Err(Failure::Skip(cause)) => Self { outcome: Outcome::Skipped, cause, ..self },
        }
    }
}

pub struct Report {
    verbose: bool,
    /// Counts by `beyond_vkd3d` and outcome.
    counts: BTreeMap<(Compiler, Model), [[u32; 3]; 2]>,
    last_skip: String,
    /// The files that no check has come from yet.
    silent: BTreeSet<PathBuf>,
}

impl Report {
    pub fn new(args: &Args, runs: &[Run]) -> Self {
        // A file may well have nothing for a single format or compiler.
        let all_passes = args.format.is_empty() && args.compiler.is_none();
        let silent = runs.iter().filter(|_| all_passes).map(|run| run.path.clone()).collect();
        Self { verbose: args.verbose, silent, counts: BTreeMap::new(), last_skip: String::new() }
    }

    pub fn add(&mut self, run: &Run, check: &Check) {
        self.silent.remove(&run.path);
        let Check { line, model, beyond_vkd3d, outcome, ref cause } = *check;
        self.counts.entry((run.compiler, model)).or_default()[usize::from(beyond_vkd3d)][outcome as usize] += 1;
        if cause.is_empty() || beyond_vkd3d && !self.verbose {
            return;
        }
        let (path, compiler) = (run.path.display(), run.compiler);
        if outcome == Outcome::Failed {
            let word = if beyond_vkd3d { "failed, as in vkd3d:" } else { "FAILED" };
            println!("{word} {path}:{line} (SM{model}, {compiler}): {cause}");
        } else {
            let skip = format!("SKIPPED in {path} (SM{model}, {compiler}): {cause}");
            if skip != self.last_skip {
                println!("{skip}");
                self.last_skip = skip;
            }
        }
    }

    /// Prints the counts, and says whether all went well.
    pub fn finish(self) -> bool {
        self.silent.iter().for_each(|path| println!("SKIPPED {}: it has no check that applies", path.display()));
        let mut total = [0; 3];
        for ((compiler, model), [counts, beyond]) in self.counts {
            let [passed, failed, skipped] = counts;
            print!("SM{model} {compiler:8} {passed:5} passed {failed:4} failed {skipped:4} skipped");
            match beyond.iter().sum::<u32>() {
                0 => println!(),
                all => println!("; of {all} more that vkd3d fails, {} passed", beyond[0]),
            }
            total = std::array::from_fn(|outcome| total[outcome] + counts[outcome]);
        }
        let [passed, failed, skipped] = total;
        println!("shader checks: {passed} passed, {failed} failed, {skipped} skipped");
        failed == 0
    }
}
