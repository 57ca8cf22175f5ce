//! `run`, `install`, `doctor` and the demo, on the real loader.

use super::*;

/// A small Vulkan program that hands the layer one shader, and says whether the layer is on.
const PROGRAM: &str = "dxlate doctor --trial";
const ON: &[&str] = &["a trial shader translates"];
const OFF: &[&str] = &["the loader does not load the layer"];

#[test]
fn run_turns_the_layer_on_and_leaves_the_rest_alone() {
    let home = Home::new();
    home.expect(PROGRAM, 1, OFF);
    home.expect(&format!("dxlate run -- {PROGRAM}"), 0, ON);
    home.expect(&format!("VK_IMPLICIT_LAYER_PATH=/nowhere dxlate run {PROGRAM}"), 0, ON);
    home.expect(&format!("DXLATE_DISABLE=1 dxlate run {PROGRAM}"), 1, OFF);

    home.expect("dxlate run sh -c 'exit 42'", 42, &[]);
    home.expect("dxlate run sh -c 'kill $$'; echo $?", 0, &["143"]);
    home.expect("dxlate run -- printf '[%s]' --help 'a b' -- ''", 0, &["[--help][a b][--][]"]);
    home.expect("dxlate run printenv XDG_DATA_DIRS", 0, &["/usr/local/share:/usr/share:"]);
    home.expect("dxlate run no-such-program", 127, &["cannot run no-such-program"]);
    home.expect("dxlate run --vkd3d cat /proc/self/environ", 0, &["/vkd3d"]);
    home.expect("chmod 777 tmp/dxlate-run-*; dxlate run true", 1, &["is not yours alone"]);
}

#[test]
fn without_a_home_shaders_translate_and_nothing_is_stored() {
    let home = Home::new();
    for _ in 0..2 {
        home.expect(&format!("env -u HOME DXLATE_SUMMARY=1 dxlate run {PROGRAM}"), 0, &[ON[0], "0 cache hits, 1 miss"]);
    }
    assert_eq!(home.sh("find . -name '*.entry'").out, "");
}

#[test]
fn an_installed_layer_is_off_until_asked_for_and_uninstalls_without_trace() {
    let home = Home::new();
    let asked = "VK_INSTANCE_LAYERS=VK_LAYER_DXLATE_translate DXLATE_CACHE=0";
    // The validation layer keeps a file in `tmp`.
    let listing = || home.sh("find . ! -path './tmp/*' | sort").out;
    let before = listing();
    for (prefix, search) in [("", ""), ("--prefix shaders", r#"XDG_DATA_DIRS="$HOME/shaders/share:/usr/share""#)] {
        home.expect(&format!("dxlate install {prefix} && dxlate install {prefix}"), 0, &["libdxlate.so"]);
        home.expect(&format!("{search} {PROGRAM}"), 1, OFF);
        home.expect(&format!("{search} {asked} {PROGRAM}"), 0, ON);
        home.expect(&format!("{search} {asked} DXLATE_DISABLE=1 {PROGRAM}"), 1, OFF);
        home.expect(&format!("dxlate uninstall {prefix}"), 0, &["removed"]);
        assert_eq!(listing(), before);
    }
    home.expect("dxlate uninstall", 0, &["nothing is installed"]);
}

#[test]
fn the_library_exports_only_entry_points_and_links_nothing_unusual() {
    let home = Home::new();
    let symbols = home.expect("dxlate install >&2 && nm -D --defined-only -j .local/lib*/libdxlate.so", 0, &[]).out;
    assert!(symbols.contains("vkNegotiateLoaderLayerInterfaceVersion"));
    assert!(symbols.lines().all(|name| name.starts_with("dxlate_") || name.starts_with("vk")), "{symbols}");
    let needed = home.expect("objdump -p .local/lib*/libdxlate.so | awk '/NEEDED/ { print $2 }'", 0, &["libc.so"]).out;
    let usual = ["ld-linux", "libc.", "libdl.", "libgcc_s.", "libm.", "libpthread."];
    assert!(needed.lines().all(|name| usual.iter().any(|usual| name.starts_with(usual))), "{needed}");
}

#[test]
fn doctor_names_each_problem_and_its_cure() {
    let home = Home::new();
    home.expect("dxlate doctor", 0, &["not installed", "above validation", "shader model 5.0: runs", ".cache/dxlate"]);
    home.expect("dxlate install && dxlate doctor", 0, &["is installed", "above validation"]);
    home.expect("DXLATE_DISABLE=0 dxlate doctor", 1, &["unset DXLATE_DISABLE"]);
    home.expect("DXLATE_CACHE_SIZE=lots dxlate doctor", 1, &["is not a size"]);
    home.expect("DXLATE_CACHE_DIR=shaders/a.d3dbc/x dxlate doctor", 1, &["set DXLATE_CACHE_DIR"]);
    home.expect("VK_DRIVER_FILES=/none VK_ICD_FILENAMES=/none dxlate doctor", 1, &["no Vulkan driver"]);

    // Old loaders do not go by the order in this variable.
    let ran = home.sh("VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation:VK_LAYER_DXLATE_translate dxlate doctor");
    if ran.out.contains("loader is version 1.4") {
        assert!(ran.status == 1 && ran.out.contains("sits below validation"), "{}", ran.out);
    }
    home.expect("rm .local/lib*/libdxlate.so; dxlate doctor", 1, &["which is missing", "`dxlate install` again"]);
}

#[test]
fn a_devices_options_fill_a_cache_on_a_machine_without_it() {
    let home = Home::new();
    home.expect(&format!("DXLATE_CACHE=0 DXLATE_DUMP_DIR=dumped dxlate run {PROGRAM}"), 0, ON);
    home.expect("dxlate options --device 0 >device.txt", 0, &[]);
    let fill = "VK_DRIVER_FILES=/none VK_ICD_FILENAMES=/none dxlate cache fill dumped --dir shipped";
    home.expect(fill, 1, &["cannot ask the device"]);
    home.expect(&format!("{fill} --no-device --options-file device.txt"), 0, &["cached 1 shader"]);
    let run = format!("DXLATE_CACHE_READ_ONLY=shipped DXLATE_SUMMARY=1 dxlate run {PROGRAM}");
    home.expect(&run, 0, &["1 cache hit", " 0 misses"]);
    assert!(!home.path(".cache").exists());
}

#[test]
fn the_demo_draws_its_picture_from_a_cache_that_was_filled_exported_and_imported() {
    let (home, source) = (Home::new(), Path::new(env!("CARGO_MANIFEST_DIR")));
    let demo = Path::new(DXLATE).with_file_name("examples/demo");
    assert!(demo.exists(), "run `cargo build --examples` first");
    std::os::unix::fs::symlink(demo, home.path("demo")).unwrap();
    std::os::unix::fs::symlink(source.join("examples/demo"), home.path("bytecode")).unwrap();

    home.expect(
        "dxlate cache fill bytecode --dir a && dxlate cache export pack --dir a && dxlate cache import pack",
        0,
        &[],
    );
    let run = "VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation DXLATE_SUMMARY=1 dxlate run ./demo drawn.png";
    let ran = home.expect(run, 0, &["4 cache hits, 0 misses"]);
    assert!(!ran.out.contains("Validation") && !ran.err.contains("Validation"), "{ran:?}");

    let pixels = |png: Vec<u8>| {
        let mut reader = png::Decoder::new(std::io::Cursor::new(png)).read_info().unwrap();
        let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
        reader.next_frame(&mut pixels).unwrap();
        pixels
    };
    let (drawn, expected) = (pixels(home.read("drawn.png")), pixels(fs::read(source.join("docs/demo.png")).unwrap()));
    assert_eq!(drawn.len(), expected.len());
    // Rounding moves a few rays to the other side of an edge.
    let different = drawn.iter().zip(&expected).filter(|(a, b)| a.abs_diff(**b) > 3).count();
    assert!(different < expected.len() / 200, "{different} bytes differ");
}
