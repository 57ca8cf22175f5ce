//! The writer's input here is what the SM4 front end makes of a listing. Its output is run by the HLSL shader tests.

use crate::Options;
use crate::format::container::requirements::Requirement;
use crate::format::container::signature::SignatureKind;
use crate::format::container::{self, Container, rdef};
use crate::format::sm4::{assemble, disassemble};
use crate::pipeline::Compiler;

fn rewrite(listing: &str) -> crate::error::Result<Vec<u8>> {
    let bytes = assemble(listing)?;
    let container = Container::parse(&bytes)?;
    let kinds = [SignatureKind::Input, SignatureKind::Output, SignatureKind::Patch];
    let signatures = kinds.map(|kind| container.signature(kind).unwrap());
    Compiler::with(bytes.len(), |compiler| {
        compiler.read(&bytes, &Options::default())?;
        let (module, live) = compiler.finish()?;
        let definitions = rdef::Definitions { stage: module.stage, model: module.model, ..Default::default() };
        Ok(container::write(&super::write(module, live, signatures, &definitions)?))
    })
}

/// The lines of the rewritten listing from the one that starts with `first`.
fn lines_from(first: &str, listing: &str) -> Vec<String> {
    let text = disassemble(&rewrite(listing).unwrap()).unwrap();
    text.lines().skip_while(|line| !line.starts_with(first)).map(|line| line.trim().to_owned()).collect()
}

const PIXEL: &str = "ps_5_0
dcl_globalFlags refactoringAllowed
dcl_constantbuffer cb0[8], immediateIndexed
dcl_constantbuffer cb1[8], immediateIndexed
dcl_input_ps linear v0.xyzw
dcl_output o0.xyzw
dcl_temps 9
";

#[test]
fn only_what_is_used_is_computed_and_declared() {
    let code = "mov r8.xyzw, -v0.wzyx\nmul r7.xyzw, r8.xyzw, cb1[2].xyzw\nmov o0.xyzw, r7.xxzz";
    let expected = [
        "dcl_constantbuffer CB1[3], immediateIndexed",
        "dcl_input_ps linear v0.yw",
        "dcl_output o0.xyzw",
        "dcl_temps 1",
        "mul r0.xy, -v0.wyww, cb1[2].xzxx",
        "mov o0.xyzw, r0.xxyy",
        "ret",
    ];
    assert_eq!(lines_from("dcl_const", &format!("{PIXEL}{code}")), expected);
}

#[test]
fn phis_that_swap_go_through_a_copy() {
    let code = "mov r0.xy, v0.xyxx\nloop\nbreakc_nz r0.x\nmov r0.xy, r0.yxxx\nendloop\nmov o0.xyzw, r0.xxxx";
    let lines = lines_from("loop", &format!("{PIXEL}{code}"));
    assert_eq!(lines[1..6], ["breakc_nz r0.x", "mov r0.z, r0.y", "mov r0.w, r0.x", "mov r0.xy, r0.zwzz", "endloop"]);
}

#[test]
fn a_result_is_saturated_and_written_in_place_unless_it_is_used_again() {
    let code = "add r0.xyzw, v0.xyzw, v0.wzyx\nmov_sat o0.xyzw, r0.xyzw";
    assert_eq!(lines_from("add", &format!("{PIXEL}{code}")), ["add_sat o0.xyzw, v0.xyzw, v0.wzyx", "ret"]);
    let code = "add r0.xyzw, v0.xyzw, v0.wzyx\nmov_sat r1.xyzw, r0.xyzw\nmul o0.xyzw, r0.xyzw, r1.xyzw";
    let expected =
        ["add r0.xyzw, v0.xyzw, v0.wzyx", "mov_sat r1.xyzw, r0.xyzw", "mul o0.xyzw, r0.xyzw, r1.xyzw", "ret"];
    assert_eq!(lines_from("add", &format!("{PIXEL}{code}")), expected);
}

#[test]
fn requirements_follow_the_code() {
    let requirements = |code| Container::parse(&rewrite(&format!("{PIXEL}{code}")).unwrap()).unwrap().requirements();
    assert_eq!(requirements("mov o0.x, v0.x"), 0);
    assert_eq!(requirements("dadd o0.xy, v0.xyxy, v0.zwzw"), Requirement::Doubles.bit());
    assert_eq!(requirements("dtoi o0.x, v0.xyxy"), Requirement::Doubles.bit() | Requirement::DoubleExtensions.bit());
    assert_eq!(requirements("dcl_output oStencilRef\nmov oStencilRef, v0.x"), Requirement::StencilRef.bit());
    assert_eq!(requirements("dcl_uav_raw_rov u1\nstore_raw u1.x, l(0), v0.x"), Requirement::Rovs.bit());
    assert_eq!(requirements("dcl_uav_raw_rov u1"), 0);
}

#[test]
fn statistics_count_the_instructions() {
    let bytes =
        rewrite(&format!("{PIXEL}add r0.x, v0.x, v0.y\nftoi r0.x, r0.x\niadd o0.xyzw, r0.xxxx, v0.xyzw")).unwrap();
    let (_, chunk) = Container::parse(&bytes).unwrap().find(&[b"STAT"]).unwrap();
    let words: [u32; 37] = chunk.words(0, "STAT").unwrap();
    let (instructions, floats, ints, moves, conversions) = (words[0], words[4], words[5], words[19], words[21]);
    assert_eq!((instructions, floats, ints, moves, conversions), (4, 1, 1, 0, 1));
}

#[test]
fn an_instruction_of_a_later_model_is_refused() {
    let error = rewrite(&format!("{}countbits o0.x, v0.x", PIXEL.replace("5_0", "4_0"))).unwrap_err();
    assert_eq!(error.message(), "countbits needs shader model 5.0");
}
