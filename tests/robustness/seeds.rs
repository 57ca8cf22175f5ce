//! Good inputs for each parser, taken from the other tests.

use std::fs;
use std::path::Path;

use dxlate::cache::pack;

use crate::common;

pub type Seeds = Vec<Vec<u8>>;

const SHADERS: &str = "tests/shaders";

fn read(extension: &str) -> Seeds {
    common::files(Path::new(SHADERS), &[extension]).iter().map(|path| fs::read(path).unwrap()).collect()
}

fn assembled(is_container: bool) -> Seeds {
    let listings = common::shader_sources(Path::new(SHADERS)).into_iter().filter(|section| section.0.contains("asm"));
    let bytecode = listings.filter_map(|section| dxlate::assemble(&section.1).ok());
    bytecode.filter(|bytecode| bytecode.starts_with(b"DXBC") == is_container).collect()
}

pub fn d3d9() -> Seeds {
    [read("d3dbc"), assembled(false)].concat()
}

pub fn sm4() -> Seeds {
    [read("dxbc"), assembled(true)].concat()
}

pub fn dxil() -> Seeds {
    read("dxil")
}

pub fn bitcode() -> Seeds {
    let module = |container: &Vec<u8>| {
        let start = container.windows(4).rposition(|word| word == b"BC\xc0\xde")?;
        Some(container[start..].to_vec())
    };
    dxil().iter().filter_map(module).collect()
}

pub fn container() -> Seeds {
    [read("dxbc"), dxil()].concat()
}

/// Version 1.1: a table of one range, root constants, a root descriptor and a static sampler.
pub fn root_signature() -> Seeds {
    let header = [2, 3, 24, 1, 116, 1];
    let parameters = [0, 0, 60, 1, 5, 92, 2, 1, 104];
    let (table, constants, descriptor) = ([1, 68, 0, 4, 0, 0, 0, 0], [0, 0, 4], [1, 0, 0]);
    let sampler = [0x15, 1, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0];
    let chunk = [&header[..], &parameters, &table, &constants, &descriptor, &sampler].concat();
    let [container, tag] = [b"DXBC", b"RTS0"].map(|tag| u32::from_le_bytes(*tag));
    let size = 4 * chunk.len() as u32;
    let bytes = common::bytes(&[&[container, 0, 0, 0, 0, 1, 44 + size, 1, 36, tag, size][..], &chunk].concat());
    dxlate::root_signature::RootSignature::parse(&bytes).unwrap();
    vec![bytes]
}

pub fn settings() -> Seeds {
    let options = fs::read_to_string("tests/integration/options.txt").unwrap();
    let layer = "dxlate_translate.log = info\ndxlate_translate.cache_size = 64M # a comment\n";
    options.lines().chain([&options, layer]).map(Vec::from).collect()
}

/// Each option with a shader of each format.
pub fn envelope() -> Seeds {
    let formats = [d3d9(), sm4(), dxil()];
    let mut seeds = Vec::new();
    for (index, options) in settings().into_iter().enumerate() {
        for bytecode in formats.iter().filter_map(|shaders| shaders.iter().cycle().nth(7 * index)) {
            let envelope = dxlate::envelope::wrap_text(bytecode, str::from_utf8(&options).unwrap());
            seeds.extend(envelope.map(|words| common::bytes(&words)));
        }
    }
    seeds
}

/// Each after a profile.
pub fn hlsl() -> Seeds {
    let mut seeds = Vec::new();
    for (header, source) in
        common::shader_sources(Path::new(SHADERS)).iter().filter(|shader| shader.1.contains("main("))
    {
        let stage = &header[..1];
        let models: &[_] = if "vp".contains(stage) { &["3_0", "5_0"] } else { &["5_0"] };
        seeds.extend(models.iter().map(|model| format!("{stage}s_{model}{source}").into_bytes()));
    }
    seeds
}

pub fn cache_pack() -> Seeds {
    vec![fs::read("tests/cache/v1.pack").unwrap()]
}

pub fn cache_entry() -> Seeds {
    let mut entries = Vec::new();
    let keep = |entry: Result<dxlate::cache::Entry, _>| {
        entries.push(entry.unwrap().bytes().to_vec());
        Ok(())
    };
    pack::read(&cache_pack()[0][..], keep).unwrap();
    entries
}
