//! Each workaround, executed. Most only restrain a driver, so the SPIR-V is looked at too.

use rspirv::binary::Disassemble;

use crate::common::{Bind, Gpu, words};
use crate::pipeline::{COLOUR, draw, vertex_shader};
use crate::{buffer, dispatch, module, storage, translate};

pub fn listing(source: &str, options: &str) -> String {
    rspirv::dr::load_words(translate(source, options).unwrap().spirv).unwrap().disassemble()
}

/// Checks that `option` alone brings `mark`, and that the shader then writes `expected` to `u0`.
fn check(gpu: &Gpu, source: &str, option: &str, mark: &str, binds: &[Bind], expected: &[u32]) {
    assert_eq!(["", option].map(|options| listing(source, options).contains(mark)), [false, true]);
    let output = buffer(gpu, &vec![9; expected.len()]);
    if dispatch(gpu, source, option, &[binds, &[storage(0, 384, &output)]].concat(), &[]).is_some() {
        assert_eq!(words(&output.read()), expected);
    }
}

#[test]
fn invariant_position() {
    let gpu = Gpu::new();
    let vertex = vertex_shader("", "");
    for (options, marked) in [("", true), ("invariant_position=false", false)] {
        assert_eq!(listing(&vertex, options).contains("Invariant"), marked);
        let shaders = [module(&gpu, &vertex, options).unwrap(), module(&gpu, COLOUR, "").unwrap()];
        assert_eq!(draw(&gpu, shaders.each_ref(), &[], |_| {}), [[1.0, 2.0, 3.0, 4.0]; 2]);
    }
}

#[test]
fn force_non_uniform() {
    let source = "cs_5_1
        dcl_resource_raw T0[0:3], space=0
        dcl_uav_raw U0[0:0], space=0
        dcl_input vThreadIDInGroupFlattened
        dcl_temps 1
        dcl_thread_group 4, 1, 1
        imul null, r0.xy, vThreadIDInGroupFlattened.xxxx, l(1, 4, 0, 0)
        ld_raw r0.x, l(0), T0[r0.x + 0].xxxx
        store_raw U0[0].x, r0.y, r0.x
        ret";
    let gpu = Gpu::new();
    let inputs = [5, 6, 7, 8].map(|value| buffer(&gpu, &[value]));
    let elements = inputs.iter().flat_map(|input| storage(0, 0, input).elements).collect();
    check(&gpu, source, "force_non_uniform", "NonUniform", &[Bind { set: 0, binding: 0, elements }], &[5, 6, 7, 8]);
}

#[test]
fn add_barriers() {
    let source = "cs_5_0
        dcl_uav_raw u0
        dcl_input vThreadIDInGroupFlattened
        dcl_temps 1
        dcl_tgsm_raw g0, 16
        dcl_thread_group 4, 1, 1
        ishl r0.x, vThreadIDInGroupFlattened.x, l(2)
        store_raw g0.x, r0.x, vThreadIDInGroupFlattened.x
        xor r0.y, r0.x, l(4)
        ld_raw r0.y, r0.y, g0.xxxx
        store_raw u0.x, r0.x, r0.y
        ret";
    check(&Gpu::new(), source, "add_barriers", "Barrier", &[], &[1, 0, 3, 2]);
}

#[test]
fn zero_memory() {
    let source = "cs_5_0
        dcl_uav_raw u0
        dcl_input vThreadIDInGroupFlattened
        dcl_temps 1
        dcl_indexableTemp x0[64], 4
        dcl_tgsm_raw g0, 256
        dcl_thread_group 2, 1, 1
        ishl r0.x, vThreadIDInGroupFlattened.x, l(3)
        mov x0[r0.x + 1].x, l(7)
        ld_raw r0.y, r0.x, g0.xxxx
        mov r0.z, x0[r0.x + 2].x
        store_raw u0.xy, r0.x, r0.yzyy
        ret";
    let gpu = Gpu::new();
    assert_ne!(listing(source, ""), listing(source, "zero_memory"));
    for options in ["zero_memory", "zero_memory; features=none"] {
        let output = buffer(&gpu, &[9; 4]);
        if dispatch(&gpu, source, options, &[storage(0, 384, &output)], &[]).is_some() {
            assert_eq!(words(&output.read()), [0; 4]);
        }
    }
}

#[test]
fn relaxed_precision() {
    let source = "cs_5_0
        dcl_globalFlags refactoringAllowed | enableMinimumPrecision
        dcl_uav_raw u0
        dcl_temps 2
        dcl_thread_group 1, 1, 1
        ld_raw r0.x, l(0), u0.xxxx
        utof r1.x {min16f}, r0.x
        mul r1.x {min16f}, r1.x {min16f}, r1.x {min16f}
        ftou r0.x, r1.x {min16f}
        store_raw u0.x, l(0), r0.x
        ret";
    check(&Gpu::new(), source, "relaxed_precision", "RelaxedPrecision", &[], &[81]);
}
