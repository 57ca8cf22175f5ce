//! SM4/5 code that breaks a rule or a limit is refused with its cause. What good code computes is in `shaders/sm4`.

use dxlate::{Error, ErrorKind, Feature, Options, Translation};

fn translate(listing: &str) -> Result<Translation, Error> {
    dxlate::translate(&dxlate::assemble(listing).unwrap(), &Options::default())
}

fn compute(code: &str) -> Result<Translation, Error> {
    translate(&format!("cs_5_0\ndcl_uav_raw u0\ndcl_input vThreadID.x\ndcl_temps 2\ndcl_thread_group 1, 1, 1\n{code}"))
}

#[test]
fn broken_code_is_refused_with_its_offset() {
    for (code, message) in [
        ("mov r2.x, l(0)", "r2 is not declared"),
        ("mov r0.x, cb3[0].x", "cb3 is not declared"),
        ("mov r0.x, x0[0].x", "x0 is not declared"),
        ("mov vThreadID.x, l(0)", "the register vThreadID cannot be written"),
        ("mov r0.x, u0.x", "mov cannot read the register u"),
        ("call l4", "l4 is not declared"),
        ("else", "else has no if"),
        ("loop\nendif\nendloop", "endif does not match what is open"),
        ("loop", "a loop has no end"),
        ("break", "break has nothing to leave"),
        ("loop\ncall l0\nendloop\nret\nlabel l0\ncontinue", "continue has nothing to leave"),
        ("case l(1)", "a case has no switch"),
        ("switch r0.x\ncase l(1)\nbreak\ncase l(1)\nbreak\nendswitch", "a switch has two cases for 1"),
        ("store_raw u0.xz, l(0), r0.xyzw", "a store's mask is not x, xy, xyz or xyzw"),
        ("dcl_tgsm_raw g0, 6", "g0 is not a whole number of words"),
        ("emit", "emit is for geometry shaders"),
    ] {
        let error = compute(code).unwrap_err();
        assert_eq!((error.kind(), error.message()), (ErrorKind::Invalid, message));
        assert!(error.offset().is_some(), "{error}");
    }
}

#[test]
fn code_must_close_what_it_opens() {
    assert_eq!(compute("if_nz r0.x").unwrap_err().message(), "the code ends inside an if, a loop or a switch");
}

#[test]
fn recursion_meets_a_limit_on_a_small_stack() {
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    let error = thread.spawn(|| compute("call l0\nret\nlabel l0\ncall l0\nret")).unwrap().join().unwrap().unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::Limit, "calls are nested more than 32 deep"));
}

#[test]
fn calls_that_double_at_each_level_meet_a_limit() {
    let levels: String = (0..30).map(|i| format!("label l{i}\ncall l{0}\ncall l{0}\nret\n", i + 1)).collect();
    assert_eq!(compute(&format!("call l0\nret\n{levels}label l30\nret")).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn deep_loops_are_scanned_once() {
    let body = "iadd r0.x, r0.x, vThreadID.x\n".repeat(4000);
    let (opening, closing) = ("loop\nbreakc_z r0.x\n".repeat(600), "endloop\n".repeat(600));
    compute(&format!("mov r0.x, vThreadID.x\n{opening}{body}{closing}store_raw u0.x, l(0), r0.x")).unwrap();
}

#[test]
fn a_geometry_shader_cannot_take_large_patches() {
    let error = translate("gs_5_0\ndcl_inputprimitive patch16").unwrap_err();
    assert_eq!(
        error.to_string().split(" (").next(),
        Some("unsupported: a geometry shader that takes patches of 16 points")
    );
}

#[test]
fn streams_get_locations_of_their_own() {
    let listing = "gs_5_0
        dcl_inputprimitive point
        dcl_stream m0
        dcl_outputtopology pointlist
        dcl_output_siv o0.xyzw, position
        dcl_output o1.xy
        dcl_stream m1
        dcl_outputtopology pointlist
        dcl_output o0.x
        dcl_output o1.xyz
        dcl_maxout 2
        emit_stream m0
        emit_stream m1";
    let outputs = translate(listing).unwrap().interface.outputs;
    assert_eq!(
        outputs.iter().map(|output| (output.location, output.width)).collect::<Vec<_>>(),
        [(1, 2), (2, 1), (3, 3)]
    );
}

#[test]
fn feedback_needs_residency_only_if_it_is_read() {
    let needs_residency = |status: &str| {
        let code = format!(
            "dcl_resource_texture2d (float,float,float,float) t0
            ld_s r0.x, {status}, l(0, 1, 0, 0), t0.xxxx
            check_access_fully_mapped r0.y, r0.y
            store_raw u0.xy, l(0), r0.xyxx"
        );
        compute(&code).unwrap().interface.features.contains(Feature::ResourceResidency)
    };
    assert!(needs_residency("r0.y"));
    assert!(!needs_residency("null"));
}
