//! HLSL compilation time.

use std::ffi::CString;
use std::path::PathBuf;

use dxlate::HlslOptions;

use crate::common;
use crate::translate::{measure, print_header, print_row};
use crate::vkd3d::Vkd3d;

#[derive(clap::Args)]
pub struct Args {
    /// A folder of .shader_test files
    folder: PathBuf,
    /// libvkd3d-shader.so
    #[arg(long, value_name = "PATH")]
    vkd3d: PathBuf,
    /// Each time is the best of this many
    #[arg(long, default_value_t = 5)]
    repeat: u32,
}

pub fn compare(args: &Args) {
    let vkd3d = Vkd3d::load(&args.vkd3d);
    let sources = common::shader_sources(&args.folder);
    print_header();
    for (model, stages) in [("3_0", "vp"), ("5_0", "vpghdc")] {
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for (header, source) in sources.iter().filter(|shader| stages.contains(&shader.0[..1])) {
            let profile = format!("{}s_{model}", &header[..1]);
            let (options, profile) = (HlslOptions::new(&profile), CString::new(profile).unwrap());
            ours.push(measure(args.repeat, || {
                Some(dxlate::compile_hlsl(source.as_bytes(), &options).ok()?.code.len())
            }));
            theirs.push(measure(args.repeat, || vkd3d.compile_hlsl(source.as_bytes(), &profile, c"main")));
        }
        print_row(&format!("SM{model}"), "vkd3d-shader", &ours, &theirs);
    }
}
