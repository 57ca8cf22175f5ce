//! Altered input gives an error or valid SPIR-V: no panic, internal error or hang, and all on a 256 KiB stack.

#[path = "../common/mod.rs"]
mod common;

#[path = "../../src/format/container/checksum.rs"]
mod checksum;
mod limits;
mod parsers;
mod seeds;

use std::collections::HashMap;
use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, fs, thread};

use fastrand::Rng;
use parsers::Spirv;
use twox_hash::XxHash3_64;

const STACK_SIZE: usize = 256 << 10;
/// Long enough that only a hang meets it.
const HANG: Duration = Duration::from_secs(60);

fn number(variable: &str, default: u64) -> u64 {
    env::var(variable).map_or(default, |value| value.parse().expect(variable))
}

/// Changes one to eight bytes, and mends a container's checksum.
fn alter(original: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut bytes = original.to_vec();
    // Most of a file is never read, so half of the changes go to the code and what follows it.
    let code = || original.windows(4).position(|tag| matches!(tag, b"SHDR" | b"SHEX" | b"DXIL"));
    let places = random.bool().then(code).flatten().unwrap_or(0)..original.len();
    if places.len() >= 8 && random.u32(..4) == 0 {
        // A token from elsewhere is more often well formed than one with a byte changed.
        let [from, to] = [(); 2].map(|()| random.usize(places.start..places.end - 3) & !3);
        bytes.copy_within(from..from + 4, to);
    } else {
        let most = 1 << random.u32(..4);
        for _ in 0..random.usize(1..=most).min(bytes.len()) {
            let byte = &mut bytes[random.usize(places.clone())];
            *byte = match random.u32(..3) {
                0 => random.u8(..),
                1 => byte.wrapping_add_signed(random.choice([-1, 1]).unwrap()),
                _ => *byte ^ 1 << random.u32(..8),
            };
        }
    }
    if bytes.starts_with(b"DXBC") && bytes.len() > checksum::START {
        let sum = common::bytes(&checksum::of(&bytes[checksum::START..]));
        bytes[4..checksum::START].copy_from_slice(&sum);
    }
    bytes
}

/// Tries inputs on one parser, and keeps those that fail.
struct Trial {
    parser: fn(&[u8]) -> Spirv,
    folder: PathBuf,
    /// What `spirv-val` said of each module so far, by its hash.
    verdicts: HashMap<u64, Result<(), String>>,
    has_validator: bool,
    inputs: usize,
    failures: Vec<String>,
}

impl Trial {
    fn new(name: &str, parser: fn(&[u8]) -> Spirv) -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("altered").join(name);
        _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).unwrap();
        Self { parser, folder, verdicts: HashMap::new(), has_validator: true, inputs: 0, failures: Vec::new() }
    }

    fn parse(&self, input: &[u8]) -> Result<Spirv, String> {
        // A crash leaves its input behind.
        fs::write(self.folder.join("last"), input).unwrap();
        let ((sender, receiver), parser, input) = (mpsc::channel(), self.parser, input.to_vec());
        let worker = thread::Builder::new().stack_size(STACK_SIZE).spawn(move || sender.send(parser(&input))).unwrap();
        receiver.recv_timeout(HANG).map_err(|end| match end {
            RecvTimeoutError::Timeout => "a hang".into(),
            RecvTimeoutError::Disconnected => {
                worker.join().unwrap_err().downcast().map_or("a panic".into(), |text| *text)
            }
        })
    }

    fn validate(&mut self, spirv: Spirv) -> Result<(), String> {
        let Some(spirv) = spirv.filter(|_| self.has_validator).as_deref().map(common::bytes) else { return Ok(()) };
        let verdict = self.verdicts.entry(XxHash3_64::oneshot(&spirv)).or_insert_with(|| {
            let path = self.folder.join("last.spv");
            fs::write(&path, spirv).unwrap();
            match Command::new("spirv-val")
                .args(["--target-env", "vulkan1.3", "--scalar-block-layout"])
                .arg(path)
                .output()
            {
                Err(error) if error.kind() == NotFound => {
                    common::skip("validation, because spirv-val is not installed");
                    self.has_validator = false;
                    Ok(())
                }
                Ok(output) if output.status.success() => Ok(()),
                output => Err(String::from_utf8_lossy(&output.unwrap().stderr).lines().take(2).collect()),
            }
        });
        // These numbers come from an enumeration, so a validator that does not know one is just too old.
        let is_old = |error: &str| {
            ["capability", "execution mode"].iter().any(|kind| error.contains(&format!("Invalid {kind} operand")))
        };
        verdict.clone().or_else(|error| if is_old(&error) { Ok(()) } else { Err(error) })
    }

    fn try_altered(&mut self, input: &[u8]) {
        self.inputs += 1;
        if let Err(failure) = self.parse(input).and_then(|spirv| self.validate(spirv)) {
            let path = self.folder.join(self.inputs.to_string());
            fs::write(&path, input).unwrap();
            self.failures.push(format!("{}: {failure}", path.display()));
        }
    }

    fn finish(self) {
        let Self { inputs, verdicts, failures, .. } = self;
        println!("{inputs} altered inputs, {} distinct modules validated, {} failures", verdicts.len(), failures.len());
        assert!(inputs > 0, "there were no inputs");
        assert!(failures.is_empty(), "\n{}", failures.join("\n"));
    }
}

/// Alters each seed a few times, in ways that depend on that seed alone, and cuts it short once.
/// The seeds are also written out, for the fuzzers to start from.
fn check(name: &str, parser: fn(&[u8]) -> Spirv, seeds: seeds::Seeds, rounds: u64) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("seeds").join(name);
    fs::create_dir_all(&folder).unwrap();
    let mut trial = Trial::new(name, parser);
    for seed in &seeds {
        let hash = XxHash3_64::oneshot(seed);
        fs::write(folder.join(format!("{hash:016x}")), seed).unwrap();
        let mut random = Rng::with_seed(hash ^ number("DXLATE_TEST_SEED", 0));
        trial.try_altered(&seed[..random.usize(..=seed.len())]);
        (0..rounds).for_each(|_| trial.try_altered(&alter(seed, &mut random)));
    }
    // The fuzzers have no validator, so the inputs that they found worth keeping come here.
    if let Some(found) = env::var_os("DXLATE_TEST_FOUND").and_then(|all| Path::new(&all).join(name).read_dir().ok()) {
        found.for_each(|file| trial.try_altered(&fs::read(file.unwrap().path()).unwrap()));
    }
    trial.finish();
}

macro_rules! tests {
    ($($name:ident: $parser:ident, $rounds:literal;)*) => {$(
        #[test]
        fn $name() {
            check(stringify!($name), parsers::$parser, seeds::$name(), $rounds);
        }
    )*};
}

tests! {
    container: container, 8;
    d3d9: d3d9, 4;
    sm4: shader, 4;
    dxil: shader, 8;
    bitcode: shader, 8;
    root_signature: root_signature, 1000;
    envelope: envelope, 4;
    hlsl: hlsl, 4;
    settings: settings, 30;
    cache_entry: cache_entry, 300;
    cache_pack: cache_pack, 300;
}

#[test]
fn corpus() {
    let Some(folders) = env::var_os("DXLATE_TEST_CORPUS") else {
        return common::skip("set DXLATE_TEST_CORPUS to a folder of bytecode");
    };
    let paths: Vec<_> =
        env::split_paths(&folders).flat_map(|folder| common::files(&folder, &["d3dbc", "dxbc", "dxil"])).collect();
    let mut random = Rng::with_seed(number("DXLATE_TEST_SEED", 0));
    let mut trial = Trial::new("corpus", parsers::shader);
    for _ in 0..number("DXLATE_TEST_COUNT", 2000) {
        let original = fs::read(random.choice(&paths).expect("the folder has no bytecode")).unwrap();
        trial.try_altered(&alter(&original, &mut random));
    }
    trial.finish();
}
