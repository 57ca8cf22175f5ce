//! Lets `dxlate compile` stand in for FXC and DXC in build scripts.

use std::ffi::OsString;
use std::path::Path;

/// FXC's and DXC's flags that take a value, joined to them or not.
const VALUE_FLAGS: [(&str, &str); 5] =
    [("Fo", "--output"), ("T", "--profile"), ("E", "--entry"), ("D", "--define"), ("I", "--include")];
const SWITCHES: [(&str, &str); 6] = [
    ("Zpr", "--row-major"),
    ("Zpc", "--column-major"),
    ("Gec", "--backwards-compatible"),
    ("WX", "--warnings-are-errors"),
    ("P", "--preprocess"),
    ("spirv", "--spirv"),
];
/// Flags that build scripts pass, and that make no difference here.
const IGNORED: [&str; 16] = [
    "nologo",
    "Od",
    "O0",
    "O1",
    "O2",
    "O3",
    "Zi",
    "Ges",
    "Gfa",
    "Gfp",
    "Vd",
    "Qstrip_debug",
    "Qstrip_reflect",
    "Qstrip_priv",
    "all_resources_bound",
    "enable_unbounded_descriptor_tables",
];

/// The command line, with FXC's flags after `compile` in the spelling that the parser knows.
pub fn respell(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut arguments: Vec<_> = arguments.collect();
    if arguments.get(1).is_none_or(|command| command != "compile") {
        return arguments;
    }
    let mut is_value = false;
    for argument in arguments.split_off(2) {
        let flag =
            argument.to_str().filter(|text| !is_value && !is_file(text)).and_then(|text| text.strip_prefix(['-', '/']));
        let flag = flag.unwrap_or_default();
        let joined = VALUE_FLAGS.iter().find_map(|(short, long)| Some((long, flag.strip_prefix(short)?)));
        is_value = flag == "o" || joined.is_some_and(|(_, value)| value.is_empty());
        match (SWITCHES.iter().find(|(short, _)| *short == flag), joined) {
            _ if IGNORED.contains(&flag) => {}
            (Some((_, long)), _) | (None, Some((long, ""))) => arguments.push(long.into()),
            (None, Some((long, value))) => arguments.push(format!("{long}={}", value.trim_start_matches('=')).into()),
            (None, None) => arguments.push(argument),
        }
    }
    arguments
}

/// `/Data/a.hlsl` is a file, not a definition.
fn is_file(argument: &str) -> bool {
    let is_below_root = |folder: &Path| folder.parent().is_some() && folder.is_dir();
    argument.starts_with('/') && Path::new(argument).parent().is_some_and(is_below_root)
}
