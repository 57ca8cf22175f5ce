use super::*;
use crate::ErrorKind;
use crate::format::Span;
use crate::format::container::Container;

fn code(listing: &str) -> Vec<u32> {
    let bytes = assemble(listing).unwrap();
    let (_, chunk) = Container::parse(&bytes).unwrap().find(CHUNK_TAGS).unwrap();
    chunk.bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect()
}

fn decode(body: &[u32]) -> crate::error::Result<Program> {
    let header = [0x50, body.len() as u32 + 2];
    let bytes: Vec<u8> = header.iter().chain(body).flat_map(|word| word.to_le_bytes()).collect();
    let mut program = Program::default();
    program.decode(Span::new(&bytes)).map(|()| program)
}

#[track_caller]
fn round_trip(listing: &str) {
    let bytes = assemble(listing).unwrap();
    let text = disassemble(&bytes).unwrap();
    assert!(text.ends_with(listing), "{text}");
    assert_eq!(assemble(&text).unwrap(), bytes);
}

#[test]
fn tokens_are_those_of_the_format() {
    let expected = [
        [0x40, 13].as_slice(),
        &[0x0b00_2000, 0x0010_2032, 1],
        &[0x8010_0046, 0xc1, 2],
        &[0x0620_800a, 3, 4, 0x0010_001a, 5],
    ];
    assert_eq!(code("ps_4_0\nadd_sat o1.xy, -|r2.xyxx|, cb3[r5.y + 4].x"), expected.concat());
}

#[test]
fn instructions_survive_a_round_trip() {
    round_trip(
        "ps_5_0
dcl_globalFlags refactoringAllowed | forceEarlyDepthStencil
dcl_immediateConstantBuffer { { 1.000000, 0, -1, 0x7fc00000},
                              { 1e-10, 2, 3, 4} }
dcl_constantbuffer CB0[4], dynamicIndexed
dcl_sampler s0, mode_comparison
dcl_resource_texture2dms(4) (unorm,unorm,unorm,unorm) t1
dcl_uav_structured_glc_opc u1, 12
dcl_input_ps_siv linear noperspective sample v0.xy, position
dcl_input_ps linear centroid v1.xyz {min16f}
dcl_output oDepthLE
dcl_indexableTemp x0[4], 2
loop
  breakc_z r0.x
  mad [precise(xy)] r0.xy, -v1.xyxx, |icb[x0[r0.x + 1].y + 0].xyzw|, l(0.100000, -0.000000, 1e-30, 0xff800000)
endloop
sample_c_lz_aoffimmi_indexable(-8,7,0)(texture2d)(float,float,float,float) r0.x, v1.xyxx, t0.xxxx, s0, l(0.500000)
ld_structured_indexable(structured_buffer, stride=12)(mixed,mixed,mixed,mixed) r0.x, l(1), l(4), u1.xxxx
resinfo_uint r0.xy, l(0), t1.xyzw
dadd_sat r0.xy, r0.xyxy, d(0.1l, -2.0l)
sync_uglobal_g_t
ret
",
    );
}

#[test]
fn ranges_and_interfaces_survive_a_round_trip() {
    round_trip(
        "cs_5_1
dcl_constantbuffer CB1[2:5][7], immediateIndexed, space=3
dcl_resource_structured T0[1:*], 16, space=0
dcl_uav_typed_texture2d_rov (uint,uint,uint,uint) U0[0:0], space=1
mov r0.x, CB1[r0.x + 2][1].x {nonuniform}
",
    );
    let bodies = (0..200).map(|body| format!("fb{body}")).collect::<Vec<_>>().join(", ");
    round_trip(&format!(
        "vs_5_0
dcl_function_body fb0
dcl_function_table ft0 = {{{bodies}}}
dcl_interface_dynamicindexed fp0[2][200] = {{ft0}}
fcall fp0[r0.x + 1][3]
mov r0.x, this[0].x
label fb0
"
    ));
}

#[test]
fn a_signature_table_is_read() {
    let table = "// Output signature:\n// m1:COLOR 2 yz 3 NONE min16u y\ngs_5_0\n";
    let bytes = assemble(table).unwrap();
    let kind = crate::format::container::signature::SignatureKind::Output;
    let [e] = &Container::parse(&bytes).unwrap().signature(kind).unwrap()[..] else { panic!("one element") };
    assert_eq!((e.stream, &*e.semantic, e.semantic_index, e.register), (1, "COLOR", 2, 3));
    assert_eq!((e.mask, e.usage_mask, e.component_type, e.min_precision), (0b0110, 0b1101, 1, 5));
}

#[test]
fn the_assembler_names_the_line_at_fault() {
    let error = assemble("ps_4_0\n\nadd r0.x, r0.q, r1.x").unwrap_err();
    assert!(error.message().starts_with("line 3: cannot assemble `add r0.x, r0.q, r1.x`"), "{error}");
}

#[test]
fn the_assembler_refuses_a_fourth_index() {
    for operand in ["x0[1][2][3].x", "x0[x0[1][2][3].x].x"] {
        assert_eq!(assemble(&format!("ps_4_0\nmov r0.x, {operand}")).unwrap_err().kind(), ErrorKind::Invalid);
    }
}

#[test]
fn bad_tokens_are_refused_with_their_offset() {
    const RET: u32 = 0x0100_003e;
    for (body, message) in [
        (&[RET, 0x0100_006b][..], "opcode 107 does not exist"),
        (&[RET, 0x0000_003e], "ret is 0 words long, and 1 are left"),
        (&[RET, 0x0500_0036, 0], "mov is 5 words long, and 2 are left"),
        (&[RET, 0x0200_0036, 0x0010_0012], "an instruction is too short for its operands"),
        (&[RET, 0x0200_001f, 0x000f_f000], "register type 255 does not exist"),
        (&[RET, 0x35, u32::MAX], "customdata is 4294967295 words long, and 2 are left"),
    ] {
        let error = decode(body).unwrap_err();
        assert_eq!((error.message(), error.offset()), (message, Some(12)));
    }
}

#[test]
fn endless_index_nesting_meets_a_limit() {
    let mut body = vec![0x0090_000a; 100];
    body[0] = 0x6400_001f;
    assert_eq!(decode(&body).unwrap_err().kind(), ErrorKind::Limit);
}
