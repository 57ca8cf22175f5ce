//! Each binding option, executed.

use ash::vk::{self, DescriptorType as Type};
use dxlate::ErrorKind;

use crate::common::{Bind, Descriptor, Gpu, ImageInfo, Setup, bytes, or_skip, words};
use crate::root_signature::{FOR_EVERY_CLASS, hex};
use crate::{buffer, dispatch, module, storage, translate};

/// Reads one value through each class of register, and stores all four.
pub const EVERY_CLASS: &str = "cs_5_0
dcl_constantbuffer CB1[1], immediateIndexed
dcl_sampler s2, mode_default
dcl_resource_raw t3
dcl_resource_texture2d (float,float,float,float) t4
dcl_uav_structured_opc u5, 16
dcl_temps 1
dcl_thread_group 1, 1, 1
mov r0.x, cb1[0].y
ld_raw r0.y, l(4), t3.xxxx
sample_l r0.z, l(0.5, 0.5, 0, 0), t4.xxxx, s2, l(0)
ftou r0.z, r0.z
imm_atomic_alloc r0.w, u5
store_structured u5.xyzw, l(0), l(0), r0.xyzw
ret";

type Place = Option<(u32, u32, Type)>;

/// Where [`EVERY_CLASS`] is expected to find each of its resources.
struct Places {
    constants: Place,
    sampler: Place,
    input: Place,
    texture: Place,
    output: Place,
    counter: Place,
}

const DEFAULT: Places = Places {
    constants: Some((0, 257, Type::UNIFORM_BUFFER)),
    sampler: Some((0, 130, Type::SAMPLER)),
    input: Some((0, 3, Type::STORAGE_BUFFER)),
    texture: Some((0, 4, Type::SAMPLED_IMAGE)),
    output: Some((0, 389, Type::STORAGE_BUFFER)),
    counter: Some((0, 517, Type::STORAGE_BUFFER)),
};

fn check_on(gpu: &Gpu, options: &str, places: Places, push: &[u32]) {
    let [constants, input, output, counter] = [[0, 10, 0, 0], [0, 20, 0, 0], [0; 4], [40; 4]].map(|w| buffer(gpu, &w));
    let info = ImageInfo::rgba32f(1, 1, vk::ImageUsageFlags::SAMPLED);
    let Some(texture) = or_skip(gpu.image(info, &bytes(&[30f32.to_bits()]))) else { return };
    let sampler = gpu.sampler(&Default::default());
    let image = Descriptor { sampler: *sampler, ..texture.descriptor() };
    let binds = [
        (places.constants, constants.descriptor()),
        (places.sampler, image),
        (places.input, input.descriptor()),
        (places.texture, image),
        (places.output, output.descriptor()),
        (places.counter, counter.descriptor()),
    ];
    let bind = |&(place, descriptor): &(Place, _)| place.map(|(set, at, kind)| Bind::one(set, at, kind, descriptor));
    if dispatch(gpu, EVERY_CLASS, options, &Vec::from_iter(binds.iter().filter_map(bind)), push).is_some() {
        assert_eq!(words(&output.read()), [10, 20, 30, 40]);
        assert_eq!(words(&counter.read())[0], 41);
    }
}

fn check(options: &str, places: Places, push: &[u32]) {
    check_on(&Gpu::new(), options, places, push);
}

fn moved(place: Place, set: u32, binding: u32) -> Place {
    place.map(|(_, _, kind)| (set, binding, kind))
}

fn retyped(place: Place, kind: Type) -> Place {
    place.map(|(set, binding, _)| (set, binding, kind))
}

/// [`DEFAULT`] with these sets and bindings, in the order of its fields.
fn all_moved(to: [(u32, u32); 6]) -> Places {
    let Places { constants, sampler, input, texture, output, counter } = DEFAULT;
    let from = [constants, sampler, input, texture, output, counter];
    let [constants, sampler, input, texture, output, counter] =
        std::array::from_fn(|i| moved(from[i], to[i].0, to[i].1));
    Places { constants, sampler, input, texture, output, counter }
}

#[test]
fn shifts() {
    let options = "cbv_shift=0; sampler_shift=10; srv_shift=20; uav_shift=30; counter_shift=40";
    check(options, all_moved([(0, 1), (0, 12), (0, 23), (0, 24), (0, 35), (0, 45)]), &[]);
}

#[test]
fn the_oldest_target() {
    let setup = Setup { api_version: vk::API_VERSION_1_1, ..Setup::default() };
    check_on(&Gpu::with(&setup), "vulkan=1.1; features=none; max_sets=1", DEFAULT, &[]);
}

#[test]
fn texel_buffers() {
    let input = retyped(DEFAULT.input, Type::UNIFORM_TEXEL_BUFFER);
    check(
        "texel_buffers",
        Places { input, output: retyped(DEFAULT.output, Type::STORAGE_TEXEL_BUFFER), ..DEFAULT },
        &[],
    );
}

#[test]
fn texel_counters() {
    check("texel_counters", Places { counter: retyped(DEFAULT.counter, Type::STORAGE_TEXEL_BUFFER), ..DEFAULT }, &[]);
}

#[test]
fn the_first_rule_that_fits_wins() {
    let options = "bind=t3:space1 set=3 binding=0      # another space
                   bind=t0 count=3 set=3 binding=0     # ends before t3
                   bind=t3 stage=pixel set=3 binding=0
                   bind=t2 count=unbounded for=images set=1 binding=10
                   bind=t3 count=2 for=buffers stage=compute texel_buffer=true set=2 binding=0
                   bind=t3 set=3 binding=0
                   bind=counter5 set=1 binding=0";
    let (input, texture) = (Some((2, 0, Type::UNIFORM_TEXEL_BUFFER)), moved(DEFAULT.texture, 1, 12));
    check(options, Places { input, texture, counter: moved(DEFAULT.counter, 1, 0), ..DEFAULT }, &[]);
}

#[test]
fn push_constants() {
    check("push_constants=b1 offset=12 size=8", Places { constants: None, ..DEFAULT }, &[1, 2, 3, 4, 10, 6]);
}

#[test]
fn combined_samplers() {
    for sampler in ["", "sampler=s2"] {
        let places = Places { sampler: None, texture: Some((1, 7, Type::COMBINED_IMAGE_SAMPLER)), ..DEFAULT };
        check(&format!("combined_samplers=t4 set=1 binding=7 {sampler}"), places, &[]);
    }
}

#[test]
fn a_root_signature() {
    let places = all_moved([(0, 0), (0, 64), (0, 2), (1, 1), (1, 9), (1, 521)]);
    check(&format!("root_signature={}", hex(FOR_EVERY_CLASS)), Places { constants: None, ..places }, &[1, 2, 3, 10]);
}

/// Stores `t2:space1[0]`, `t[cb0.x]` of the same range, and a word past the end of the push constants.
const INDEXED: &str = "cs_5_1
dcl_constantbuffer CB0[0:0][1], immediateIndexed, space=0
dcl_resource_raw T0[2:3], space=1
dcl_uav_raw U0[0:0], space=0
dcl_temps 1
dcl_thread_group 1, 1, 1
mov r0.xz, CB0[0][0].xxyy
ld_raw r0.y, l(0), T0[r0.x + 2].xxxx
ld_raw r0.x, l(0), T0[2].xxxx
store_raw U0[0].xyz, l(0), r0.xyzx
ret";

#[test]
fn descriptor_arrays_with_fixed_and_dynamic_offsets() {
    let gpu = Gpu::new();
    let heap = Vec::from_iter((100..108).map(|value| buffer(&gpu, &[value])));
    let elements = Vec::from_iter(heap.iter().map(|buffer| (Type::STORAGE_BUFFER, buffer.descriptor())));
    for (offsets, expected) in [("array_offset=2", [103, 104, 0]), ("array_offset=2 dynamic_offset=4", [106, 107, 0])] {
        let output = buffer(&gpu, &[9; 3]);
        let options = format!("push_constants=b0 size=4; bind=t1:space1 count=3 set=0 binding=0 {offsets}");
        let binds = [Bind { set: 0, binding: 0, elements: elements.clone() }, storage(0, 384, &output)];
        if dispatch(&gpu, INDEXED, &options, &binds, &[1, 3]).is_some() {
            assert_eq!(words(&output.read()), expected, "{offsets}");
        }
    }
}

#[test]
fn per_stage_sets() {
    let gpu = Gpu::new();
    let declaration = "dcl_constantbuffer CB0[1], immediateIndexed";
    let vertex = crate::pipeline::vertex_shader(&format!("{declaration}\ndcl_output o1.x"), "mov o1.x, cb0[0].x");
    let pixel = format!(
        "ps_5_0\n{declaration}\ndcl_input_ps constant v1.x\ndcl_output o0.xyzw\nmov o0.xyzw, cb0[0].xxxx\nmov o0.x, v1.x\nret"
    );
    let buffers = [1f32, 2.0].map(|value| buffer(&gpu, &[value.to_bits(); 4]));
    let binds = [0, 1].map(|set| Bind::one(set, 256, Type::UNIFORM_BUFFER, buffers[set as usize].descriptor()));
    let [Some(vertex), Some(pixel)] = [vertex, pixel].map(|code| module(&gpu, &code, "bindings=per-stage")) else {
        return;
    };
    assert_eq!(crate::pipeline::draw(&gpu, [&vertex, &pixel], &binds, |_| {})[0], [1.0, 2.0, 2.0, 2.0]);
}

#[test]
fn bindings_that_cannot_serve_are_refused_by_name() {
    for (listing, options, expected) in [
        (
            EVERY_CLASS,
            "bind_only; bind=t3 count=2 set=0 binding=0; bind=s2 set=1 binding=0; bind=u5 set=2 binding=0; bind=counter5 set=3 binding=0",
            "b1",
        ),
        (EVERY_CLASS, "sampler_shift=1", "t3"),
        (INDEXED, "max_sets=1", "t2, space1"),
    ] {
        let error = translate(listing, options).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Options);
        assert!(error.message().contains(expected), "{error}");
    }
}

#[test]
fn extreme_numbers_are_refused_or_served() {
    let root = "set=0 binding=unbounded";
    for options in [
        "srv_shift=unbounded".to_owned(),
        format!("bind=t0 count=unbounded {root}"),
        format!("bind=t0 count=unbounded {root} array_offset=unbounded"),
        format!("bind=t3 {root} array_offset=0 dynamic_offset=unbounded"),
        format!("bind=t3 {root} array_offset=0 dynamic_offset=2"),
        "push_constants=b1 offset=unbounded size=unbounded".to_owned(),
        "push_constants=b1 offset=2 size=16".to_owned(),
        "push_constants=b1 offset=0 size=0xfffffffc".to_owned(),
        "combined_samplers=u5 set=0 binding=0 sampler=b1; t3 set=0 binding=1".to_owned(),
    ] {
        if let Err(error) = translate(EVERY_CLASS, &options) {
            assert_eq!(error.kind(), ErrorKind::Options, "{options}: {error}");
        }
    }
}
