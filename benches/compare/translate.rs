//! Translation time and output size.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use dxlate::Options;

use crate::dxil_spirv::DxilSpirv;
use crate::vkd3d::Vkd3d;
use crate::{common, milliseconds, time};

/// The file extensions of the formats.
pub const FORMATS: [&str; 3] = ["d3dbc", "dxbc", "dxil"];

#[derive(clap::Args)]
pub struct Args {
    /// A folder of .d3dbc, .dxbc and .dxil files
    folder: PathBuf,
    /// Each time is the best of this many
    #[arg(long, default_value_t = 5)]
    repeat: u32,
    /// Only these formats
    #[arg(long, value_delimiter = ',', value_parser = FORMATS, default_values = FORMATS)]
    format: Vec<String>,
    /// libvkd3d-shader.so
    #[arg(long, value_name = "PATH")]
    vkd3d: Option<PathBuf>,
    /// libdxil-spirv-c-shared.so
    #[arg(long, value_name = "PATH")]
    dxil_spirv: Option<PathBuf>,
    /// Writes the SPIR-V to DIR/TRANSLATOR/NAME.spv
    #[arg(long, value_name = "DIR")]
    write: Option<PathBuf>,
    /// Lists this many of the files on which dxlate takes longest
    #[arg(long, default_value_t = 0, value_name = "N")]
    slowest: usize,
}

pub trait Translator {
    fn name(&self) -> &'static str;

    /// Translates in full, lends the SPIR-V to `receive`, and frees it. Where it fails, `receive` is not called.
    fn translate(&self, format: &str, bytecode: &[u8], receive: &mut dyn FnMut(&[u8]));

    /// SPIR-V with dxlate's default bindings.
    fn output(&self, format: &str, bytecode: &[u8]) -> Option<Vec<u8>> {
        let mut output = None;
        self.translate(format, bytecode, &mut |spirv| output = Some(spirv.to_vec()));
        output
    }
}

struct Dxlate(Options);

impl Translator for Dxlate {
    fn name(&self) -> &'static str {
        "dxlate"
    }

    fn translate(&self, _: &str, bytecode: &[u8], receive: &mut dyn FnMut(&[u8])) {
        if let Ok(translation) = dxlate::translate(bytecode, &self.0) {
            // SAFETY: any word is four valid bytes.
            receive(unsafe { translation.spirv.align_to().1 });
        }
    }
}

/// The best time and the output's size, unless the input was refused.
pub type Measure = Option<(Duration, usize)>;

pub fn measure(repeat: u32, work: impl Fn() -> Option<usize>) -> Measure {
    let runs = (0..repeat).map(|_| time(&work)).map_while(|(time, size)| Some((time, size?)));
    runs.min()
}

pub fn print_header() {
    println!(
        "format  peer          files  dxlate   peer   both   dxlate ms    peer ms  speed   dxlate kB   peer kB   size"
    );
}

/// Prints the counts, and the totals over the inputs that both took.
pub fn print_row(format: &str, peer: &str, ours: &[Measure], theirs: &[Measure]) {
    let both: Vec<_> = ours.iter().zip(theirs).filter_map(|(ours, theirs)| Some([(*ours)?, (*theirs)?])).collect();
    let [our_time, their_time] = [0, 1].map(|side| milliseconds(both.iter().map(|pair| pair[side].0).sum()));
    let [our_size, their_size] = [0, 1].map(|side| both.iter().map(|pair| pair[side].1 as f64 / 1e3).sum::<f64>());
    let [our_count, their_count] = [ours, theirs].map(|side| side.iter().flatten().count());
    println!(
        "{format:7} {peer:12} {:6} {our_count:7} {their_count:6} {:6} {our_time:11.2} {their_time:10.2} {:5.2}x \
         {our_size:11.0} {their_size:9.0} {:5.2}x",
        ours.len(),
        both.len(),
        their_time / our_time,
        our_size / their_size,
    );
}

pub fn compare(args: &Args) {
    let dxlate = Dxlate(Options::default());
    let vkd3d = args.vkd3d.as_deref().map(Vkd3d::load);
    let dxil_spirv = args.dxil_spirv.as_deref().map(DxilSpirv::load);
    print_header();
    for format in &args.format {
        let mut translators: Vec<&dyn Translator> = vec![&dxlate];
        translators.extend(vkd3d.iter().map(|peer| peer as &dyn Translator));
        translators.extend(dxil_spirv.iter().filter(|_| format == "dxil").map(|peer| peer as &dyn Translator));

        // File by file, so that a busy moment of the machine hits all alike.
        let paths = common::files(&args.folder, &[format]);
        let mut measures = vec![Vec::new(); translators.len()];
        for path in &paths {
            let bytecode = fs::read(path).unwrap();
            for (translator, measures) in translators.iter().zip(&mut measures) {
                measures.push(measure(args.repeat, || {
                    let mut size = None;
                    translator.translate(format, &bytecode, &mut |spirv| size = Some(spirv.len()));
                    size
                }));
                if let Some(folder) = &args.write
                    && let Some(spirv) = translator.output(format, &bytecode)
                {
                    write(&folder.join(translator.name()), path.strip_prefix(&args.folder).unwrap(), &spirv);
                }
            }
        }

        for (translator, theirs) in translators.iter().zip(&measures).skip(usize::from(translators.len() > 1)) {
            print_row(format, translator.name(), &measures[0], theirs);
        }
        let mut slowest: Vec<_> =
            measures[0].iter().zip(&paths).filter_map(|(ours, path)| Some(((*ours)?.0, path))).collect();
        slowest.sort();
        for (time, path) in slowest.iter().rev().take(args.slowest) {
            println!("{:10.3} ms  {}", milliseconds(*time), path.display());
        }
    }
}

fn write(folder: &Path, name: &Path, spirv: &[u8]) {
    let path = folder.join(format!("{}.spv", name.display()));
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, spirv).unwrap();
}
