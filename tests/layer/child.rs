//! Runs part of a test in a process of its own, for tests of the environment, of stderr and of exiting.

use std::path::Path;
use std::process::{self, Command};
use std::{env, thread};

use tempfile::TempDir;

const MARK: &str = "DXLATE_TEST_CHILD";

/// The application of a test, with a home folder of its own, which is also its working folder.
pub struct Child(TempDir);

/// What a child wrote.
pub struct Output {
    /// What its `application` returned.
    pub answer: String,
    pub stderr: String,
}

impl Child {
    /// Must come first in a test. In the child this runs `application` and exits.
    pub fn new(application: impl FnOnce() -> String) -> Self {
        if env::var_os(MARK).is_some() {
            println!("<answer>{}</answer>", application());
            process::exit(0);
        }
        Self(tempfile::Builder::new().prefix("dxlate tëst ").tempdir().unwrap())
    }

    pub fn home(&self) -> &Path {
        self.0.path()
    }

    #[track_caller]
    pub fn run(&self, variables: &[(&str, &str)]) -> Output {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args([thread::current().name().unwrap(), "--exact", "--nocapture"]).current_dir(self.home());
        for (name, _) in env::vars_os() {
            let text = name.to_string_lossy();
            let ours = text.starts_with("DXLATE_") && !text.starts_with("DXLATE_TEST_");
            if ours || ["VK_INSTANCE_LAYERS", "VK_LAYER_SETTINGS_PATH"].contains(&&*text) {
                command.env_remove(name);
            }
        }
        command.env(MARK, "1").env("XDG_DATA_HOME", self.home()).env("DXLATE_CACHE_DIR", self.home().join("cache"));
        let output = command.envs(variables.iter().copied()).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(output.status.success(), "{}\n{stdout}\n{stderr}", output.status);
        let answer = stdout.split_once("<answer>").unwrap().1.split_once("</answer>").unwrap().0.to_owned();
        Output { answer, stderr }
    }
}

impl Output {
    #[track_caller]
    pub fn assert_logged(&self, text: &str) {
        assert!(self.stderr.contains(text), "{text:?} is not in:\n{}", self.stderr);
    }
}
