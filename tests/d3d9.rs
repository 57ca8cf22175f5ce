//! D3D9 bytecode through the library: what is refused, what is linked and what a shader asks of the pipeline.
//! What the instructions compute is tested in `shaders/d3d9`.

use dxlate::{ErrorKind, Options, Translation};

/// Assembles a listing that has `|` for its line ends.
fn assemble(listing: &str) -> Vec<u8> {
    dxlate::assemble(&listing.replace('|', "\n")).unwrap()
}

fn translate(listing: &str, options: &str) -> Translation {
    dxlate::translate(&assemble(listing), &options.parse().unwrap()).unwrap()
}

fn tokens(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[track_caller]
fn assert_refused(bytecode: &[u8], kind: ErrorKind, text: &str) -> Option<usize> {
    let error = dxlate::translate(bytecode, &Options::default()).unwrap_err();
    assert!(error.kind() == kind && error.message().contains(text), "{error}");
    error.offset()
}

#[test]
fn the_assembler_writes_the_documented_tokens() {
    let listing = "vs_3_0|dcl_texcoord2 o1.xy|(!p0.y) add_sat r1.xz, -v2_abs.wzyx, c2050[a0.z]";
    #[rustfmt::skip]
    let expected = [
        0xfffe_0300,
        0x0200_001f, 0x8002_0005, 0xe003_0001,
        0x1500_0002, 0x8015_0001, 0xbd55_1000, 0x9c1b_0002, 0xb0e4_2802, 0xb0aa_0000,
        0x0000_ffff,
    ];
    assert_eq!(assemble(listing), tokens(&expected));
}

#[test]
fn the_assembler_refuses_a_number_that_no_token_holds() {
    for register in ["r2048", "c8192", "c8000[a0.x+200]"] {
        let error = dxlate::assemble(&format!("vs_3_0\nmov r0, {register}")).unwrap_err();
        assert!(error.message().starts_with("line 2 is no vs_3_0 instruction"), "{error}");
    }
}

#[test]
fn a_listing_survives_assembly_and_disassembly() {
    for listing in [
        "ps_1_1|def c0, 1, -0.5, 0, 1e20|tex t0|texm3x3spec t3, t0_bx2, c0|mul_x2 r0.xyz, 1-t0, -v0_bias|+mov r0.w, t0.z|",
        "ps_2_x|dcl_pp_centroid t0.xy|dcl_cube s1|texldp r0, t0, s1|if_ge r0.x, c0.xyz|  dsx r0, r0|else|endif|",
        "vs_3_0|defi i0, 3, -1, 2, 0|defb b1, true|dcl_color1 o2|loop aL, i0|  mov o0[aL], c3[aL]|endloop|",
    ] {
        assert_eq!(dxlate::disassemble(&assemble(listing)).unwrap(), listing.replace('|', "\n"));
    }
}

#[test]
fn a_broken_stream_is_an_error_with_its_offset() {
    const PS_2_0: u32 = 0xffff_0200;
    let (r0, c0) = (0x800f_0000, 0xa0e4_0000);
    let cases: [(&[u32], &str, usize); 8] = [
        (&[0xffff_0700, 0xffff], "not the version", 0),
        (&[PS_2_0, 0x0200_0001, r0, c0], "without an end token", 16),
        (&[PS_2_0, 0x0200_0001, r0], "without an end token", 12),
        (&[PS_2_0, 0, 0x0300_0001, r0, c0, c0, 0xffff], "length of 3 tokens and has 2", 8),
        (&[PS_2_0, 0, 0, 0x31, 0xffff], "unknown opcode 49", 12),
        (&[PS_2_0, 0x0009_fffe, 0xffff], "a comment runs past the end", 8),
        (&[PS_2_0, 0x0200_0001, r0 | 32, c0, 0xffff], "no register r32", 4),
        (&[0xfffe_0200, 0x0100_0041, r0, 0xffff], "vs_2_0 has no instruction texkill", 4),
    ];
    for (words, text, offset) in cases {
        assert_eq!(assert_refused(&tokens(words), ErrorKind::Invalid, text), Some(offset), "{text}");
    }
}

#[test]
fn code_without_a_meaning_is_refused() {
    for (listing, text) in [
        ("ps_3_0|if b0", "not closed"),
        ("ps_3_0|rep i0|endif", "endif closes nothing"),
        ("ps_3_0|if b0|else|else|endif", "else closes nothing"),
        ("ps_3_0|break", "outside a loop"),
        ("ps_3_0|call l3", "no subroutine l3"),
        ("ps_3_0|call l0|ret|label l0|call l0|ret", "calls itself"),
        ("ps_3_0|mov c0, r0", "c0 cannot be written"),
        ("ps_3_0|mov r0, s0", "s0 cannot be read"),
        ("ps_3_0|texld r0, r0, c0", "c0 is not a sampler"),
        ("vs_2_0|mov r0, r1[a0.x]", "r1 cannot be addressed relatively"),
        ("ps_1_1|texm3x3tex t1, t0", "t1 has too few"),
    ] {
        assert_refused(&assemble(listing), ErrorKind::Invalid, text);
    }
}

#[test]
fn deep_nesting_and_runaway_calls_meet_a_limit() {
    let nested = |depth| assemble(&format!("ps_3_0|{}{}", "if b0|".repeat(depth), "endif|".repeat(depth)));
    assert!(dxlate::translate(&nested(64), &Options::default()).is_ok());
    assert_refused(&nested(65), ErrorKind::Limit, "64");

    let doubling: String = (0..40).map(|i| format!("label l{i}|call l{0}|call l{0}|ret|", i + 1)).collect();
    assert_refused(&assemble(&format!("vs_3_0|call l0|ret|{doubling}label l40|ret")), ErrorKind::Limit, "262144");
}

#[test]
fn a_shader_binds_only_what_it_reads() {
    let bindings = |listing, options| {
        let mut bindings: Vec<_> =
            translate(listing, options).interface.bindings.iter().map(|b| (b.set, b.binding)).collect();
        bindings.sort_unstable();
        bindings
    };
    assert_eq!(bindings("ps_2_0|def c0, 1, 2, 3, 4|dcl_2d s0|mov oC0, c0", "d3d9_state_source=buffer"), []);
    assert_eq!(
        bindings("vs_2_0|if b1|rep i0|add r0, r0, c9|endrep|endif|mov oPos, r0", ""),
        [(0, 256), (0, 257), (0, 258)]
    );
    let textured = "ps_1_1|tex t2|mov r0, t2";
    assert_eq!(bindings(textured, "d3d9_state_source=buffer; d3d9_fog=exp"), [(1, 2), (1, 130), (1, 259)]);
    assert_eq!(bindings(textured, "d3d9_samplers=2: 2d unbound=true"), []);
}

#[test]
fn semantics_have_the_published_locations() {
    let table = "texcoord0 0,texcoord7 7,color0 8,color1 9,fog 10,normal 11,tangent 12,binormal 13,texcoord8 14,\
                 texcoord15 21,color2 22,color3 23,position1 25,blendweight2 27";
    for (semantic, location) in table.split(',').filter_map(|row| row.split_once(' ')) {
        let inputs = translate(&format!("ps_3_0|dcl_{semantic} v3|mov oC0, v3"), "").interface.inputs;
        assert_eq!(inputs.iter().map(|input| input.location.to_string()).collect::<Vec<_>>(), [location], "{semantic}");
    }
}

#[test]
fn only_pairs_that_need_it_are_linked() {
    let vertex = assemble("vs_3_0|dcl_position o0|dcl_normal o1|dcl_position1 o2|dcl_blendweight o3");
    let link = |pixel: &str| {
        let table = dxlate::link_d3d9(&vertex, &assemble(pixel)).unwrap()?;
        Some(table.iter().flatten().map(ToString::to_string).collect::<Vec<_>>().join(" "))
    };
    assert_eq!(link("ps_3_0|dcl_normal v0|dcl_texcoord7 v1|dcl_position1 v2"), None);
    assert_eq!(link("ps_1_1|tex t3|mul r0, t3, v1"), None);
    assert_eq!(link("ps_3_0|dcl_tangent v0").as_deref(), Some("tangent0 fog0"));
    // Both want location 25, which the vertex shader gave to position1.
    assert_eq!(link("ps_3_0|dcl_blendweight v0").as_deref(), Some("blendweight0 fog0"));
    assert_eq!(dxlate::link_d3d9(&vertex, &vertex).unwrap_err().kind(), ErrorKind::Options);
}

#[test]
fn options_that_cannot_serve_the_shader_are_named() {
    for (listing, options, text) in [
        ("ps_2_0|dcl t1|mov oC0, t1", "d3d9_varyings=texcoord0", "texcoord1"),
        ("ps_2_0|dcl_volume s1|texld r0, r0, s1", "d3d9_samplers=1: 2d depth_compare=true", "s1"),
    ] {
        let error = dxlate::translate(&assemble(listing), &options.parse().unwrap()).unwrap_err();
        assert!(error.kind() == ErrorKind::Options && error.message().contains(text), "{error}");
    }
}
