//! What `.shader_test` files cannot say about DXIL. Each `.dxil` file comes from the command atop its `.hlsl` file.

#[path = "../common/mod.rs"]
mod common;
mod large;
mod rays;
mod writer;

use dxlate::{ErrorKind, Options, translate};

const LISTING: &[u8] = include_bytes!("listing.dxil");

/// The bitcode in a container.
fn bitcode(container: &[u8]) -> &[u8] {
    &container[container.windows(4).rposition(|word| word == b"BC\xc0\xde").unwrap()..]
}

#[test]
fn bare_bitcode_translates_as_its_container_does() {
    let options = Options::default();
    assert_eq!(translate(bitcode(LISTING), &options).unwrap(), translate(LISTING, &options).unwrap());
}

#[test]
fn cut_bitcode_is_refused_with_an_offset() {
    let whole = bitcode(LISTING);
    for length in 4..whole.len() {
        let error = translate(&whole[..length], &Options::default()).unwrap_err();
        assert_eq!((error.kind(), error.offset().is_some()), (ErrorKind::Invalid, true), "{length} bytes: {error}");
    }
}

#[test]
fn work_graphs_are_refused_by_name() {
    let error = translate(include_bytes!("node.dxil"), &Options::default()).unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::Unsupported, "work graphs"));
}

#[test]
fn a_mesh_cannot_be_larger_than_it_declares() {
    let error = translate(include_bytes!("overfull.dxil"), &Options::default()).unwrap_err();
    assert_eq!(error.message(), "a mesh has more vertices or primitives than it declares");
}

#[test]
fn the_listing_is_in_llvm_notation() {
    let listing = dxlate::disassemble(LISTING).unwrap();
    let lines = [
        ";   numthreads(8, 1, 1)",
        "u2, space1",
        "= external addrspace(3) global [8 x float], align 4",
        "constant [3 x i32] [i32 1, i32 -2, i32 5]",
        "define void @main() {",
        "%3 = urem i32 %2, 3",
        "%7 = fmul fast float %6, 0x3FB99999A0000000",
        "store float %7, float addrspace(3)* %8, align 4",
        "call void @dx.op.barrier(i32 80, i32 9)",
        "phi float [ 5.000000e-01, %0 ]",
        "; Sqrt",
        "!{!\"cs\", i32 6, i32 0}",
    ];
    for line in lines {
        assert!(listing.contains(line), "no {line:?} in:\n{listing}");
    }
}

#[test]
fn a_container_of_debug_information_is_listed() {
    let mut container = LISTING.to_vec();
    // The program's header repeats the chunk's tag.
    let tag = container.windows(4).position(|word| word == b"DXIL").unwrap();
    container[tag..][..4].copy_from_slice(b"ILDB");
    assert_eq!(dxlate::disassemble(&container).unwrap(), dxlate::disassemble(LISTING).unwrap());
}

#[test]
fn minimum_precision_is_reflected_with_32_bits() {
    let resources = dxlate::reflect(include_bytes!("precision.dxil"), &Options::default()).unwrap().resources;
    let [result, narrow] = &resources[..] else { panic!("{resources:?}") };
    assert_eq!(result.component_type, Some("min16float"));
    let members = Vec::from_iter(narrow.members.iter().map(|member| (&*member.type_name, member.offset, member.size)));
    assert_eq!(members, [("min16float2", 0, Some(8)), ("min16int", 8, Some(4)), ("min16uint", 16, Some(20))]);
}

/// spirv-val counts a payload or a cull output once for each name of a function, and allows one.
#[test]
fn the_two_names_of_an_amplification_or_mesh_shader_have_a_function_each() {
    for (bytecode, name) in [(&include_bytes!("named.dxil")[..], "launch"), (include_bytes!("culled.dxil"), "cull")] {
        let module = rspirv::dr::load_words(translate(bytecode, &Options::default()).unwrap().spirv).unwrap();
        let [main, own] = &module.entry_points[..] else { panic!("{:?}", module.entry_points) };
        assert_eq!([main, own].map(|entry| entry.operands[2].unwrap_literal_string()), ["main", name]);
        assert_ne!(main.operands[1], own.operands[1]);
    }
}
