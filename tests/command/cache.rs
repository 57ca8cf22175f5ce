//! `dxlate cache`

use dxlate::cache::{Entry, Key, Recipe, Record, ShaderHash, pack};

use super::*;

fn filled() -> (Home, String) {
    let home = Home::new();
    home.expect("dxlate cache fill shaders --no-device", 0, &["cached 2 shaders"]);
    let hash = ShaderHash::of(&home.read("shaders/a.d3dbc")).to_string();
    (home, hash)
}

fn count(home: &Home, arguments: &str) -> usize {
    home.json(&format!("dxlate cache list --json {arguments}")).as_array().unwrap().len()
}

#[test]
fn entries_are_listed_filtered_and_summed_up() {
    let (home, hash) = filled();
    home.expect("dxlate cache list", 0, &[&format!("{hash}  vertex         3.0"), "pixel", "dxlate"]);
    let row = &home.json("dxlate cache list --json --stage vertex")[0];
    assert_eq!([&row["hash"], &row["model"], &row["program"]], [&*hash, "3.0", "dxlate"]);
    assert_eq!(
        [&row["bytecode_size"], &row["spirv_size"]],
        [home.read("shaders/a.d3dbc").len(), spirv(VERTEX, "").len()]
    );
    let filters = ["", &hash[..8], "--model 5", "--model 5.1", "--program DXL", "--program other"];
    assert_eq!(filters.map(|filter| count(&home, filter)), [2, 1, 1, 0, 2, 0]);

    let stats = home.json("DXLATE_CACHE_SIZE=2M dxlate cache stats --json");
    assert_eq!([&stats["entries"], &stats["size_limit"], &stats["stages"]["pixel"]], [2, 2 << 20, 1]);
    home.expect("dxlate cache stats", 0, &[".cache/dxlate", "of 1.0 GiB", "3.0: 1, 5.0: 1"]);
}

#[test]
fn entries_are_dumped() {
    let (home, hash) = filled();
    home.expect(&format!("dxlate cache dump {hash}"), 0, &["\"bindings\"", "OpEntryPoint Vertex"]);
    home.expect(&format!("dxlate cache dump {hash} -o one.spv && dxlate cache dump -o all"), 0, &["wrote 2 entries"]);
    assert_eq!(home.read("one.spv"), spirv(VERTEX, ""));
    assert_eq!(home.read(&format!("all/{hash}.spv")), spirv(VERTEX, ""));
    assert_eq!(home.json(&format!("cat all/{hash}.json"))["interface"]["stage"], "vertex");
    home.expect("dxlate cache dump -o two.spv", 1, &["2 entries match"]);
    home.expect("dxlate cache dump nothing", 1, &["no entry"]);
}

#[test]
fn damage_is_found_and_clearing_spares_other_files() {
    let (home, _) = filled();
    home.expect("dxlate cache verify", 0, &["2 good entries, 0 damaged"]);
    home.expect(r#"set -- .cache/dxlate/*/*; echo more >>"$1"; dxlate cache verify"#, 1, &["checksum is wrong"]);
    assert_eq!(count(&home, ""), 1);
    home.expect("dxlate cache verify --remove && dxlate cache verify", 0, &["1 good entry, 0 damaged"]);
    home.write(".cache/dxlate/mine.txt", "mine");
    assert_eq!(home.expect("dxlate cache clear >&2 && ls .cache/dxlate", 0, &["removed 1 entry"]).out, "mine.txt\n");
}

#[test]
fn packs_carry_entries_between_folders() {
    let (home, _) = filled();
    home.expect("dxlate cache export all.pack && dxlate cache import all.pack --dir a", 0, &["imported 2 entries"]);
    home.expect("diff -r .cache/dxlate a", 0, &[]);
    home.expect("dxlate cache export - --stage pixel | dxlate cache import - --dir b", 0, &["imported 1 entry"]);
    home.expect("head -c -9 all.pack | dxlate cache import - --dir c", 1, &["imported 1 entry", "cut short"]);
    home.expect("dxlate cache import shaders/a.d3dbc --dir d", 1, &["not a pack"]);
    home.expect("dxlate cache import all.pack --dir e --size-limit 1", 1, &["2 entries did not fit"]);
    home.write("old.pack", include_bytes!("../cache/v1.pack"));
    home.expect("dxlate cache import old.pack && dxlate cache list", 0, &["will not use", "game.exe (another build)"]);
}

#[test]
fn a_pack_with_paths_in_its_names_is_imported_and_dumped_in_place() {
    let home = Home::new();
    let key = Key::new(&ShaderHash::of(b""), &Recipe::new(Default::default()));
    let record = Record { hash: "../../escaped-to".into(), program: "../escaped".into(), ..Record::default() };
    let shader = dxlate::translate(&home.read("shaders/a.d3dbc"), &Default::default()).unwrap();
    let file = fs::File::create(home.path("odd.pack")).unwrap();
    pack::write(file, [Entry::new(key, &shader.spirv, &record).unwrap()]).unwrap();

    home.expect("dxlate cache import odd.pack --dir a/b/in && dxlate cache dump --dir a/b/in -o a/b/out", 0, &[]);
    let folder = &key.to_string()[..2];
    assert_eq!(
        home.sh("find a -type f | sort").out,
        format!("a/b/in/{folder}/{key}.entry\na/b/out/{key}.json\na/b/out/{key}.spv\na/b/out/{key}.spvasm\n")
    );
}

#[test]
fn the_folder_follows_the_environment() {
    let home = Home::new();
    let dir = |variables: &str| home.json(&format!("{variables} dxlate cache stats --json"))["dir"].clone();
    assert_eq!(dir("XDG_CACHE_HOME=/x"), "/x/dxlate");
    assert_eq!(dir("XDG_CACHE_HOME= HOME=/h"), "/h/.cache/dxlate");
    assert_eq!(dir("XDG_CACHE_HOME=/x DXLATE_CACHE_DIR=/y"), "/y");
    home.expect("env -u HOME dxlate cache list", 1, &["HOME is not set"]);
    assert_eq!(count(&home, ""), 0);
    assert!(!home.path(".cache").exists());
}
