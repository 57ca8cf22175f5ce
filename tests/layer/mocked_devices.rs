//! What the layer makes of `vkCreateDevice`, and which commands it stands in the way of.

use std::ffi::c_void;
use std::ptr;

use ash::vk::{self, StructureType as Type};

use crate::common::words;
use crate::mock::{Call, Mock, Newer, take_calls};
use crate::support::*;

const CORE: Type = Type::PHYSICAL_DEVICE_FEATURES_2;
const FLOAT16: Type = Type::PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES;
const ROBUSTNESS: Type = Type::PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT;
const SIZES: Type = Type::PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES;
const UNKNOWN: Type = Type::from_raw(1_999_999_000);

/// The chain in order of type, the extensions, and the layer's messages.
fn create(settings: &[(&str, &str)], info: vk::DeviceCreateInfo) -> (Vec<(Type, u32)>, Vec<String>, String) {
    let mock = Mock::with(settings, info);
    // A message now would wait for ever on the loader's lock.
    let Ok([Call::Device(mut chain, extensions)]) = <[_; 1]>::try_from(take_calls()) else { panic!("other calls") };
    chain.sort();
    _ = mock.stage(COMPUTE, &words(&store(7)));
    (chain, extensions, format!("{:?}", take_calls()))
}

fn chained<T>(first: &T) -> vk::DeviceCreateInfo<'_> {
    vk::DeviceCreateInfo { p_next: ptr::from_ref(first).cast::<c_void>(), ..Default::default() }
}

#[test]
fn supported_features_are_turned_on_and_the_layers_extension_goes_no_further() {
    let (features, names) = (vk::PhysicalDeviceFeatures::default(), [dxlate::layer::EXTENSION.as_ptr()]);
    let info = vk::DeviceCreateInfo::default().enabled_features(&features).enabled_extension_names(&names);
    let (chain, extensions, _) = create(&[], info);
    assert_eq!(chain, [(CORE, 1), (FLOAT16, 1), (SIZES, 1), (ROBUSTNESS, 1)]);
    assert_eq!(extensions, ["VK_EXT_robustness2"]);
    assert_eq!(features.robust_buffer_access, 0);

    let (chain, extensions, _) = create(&[("robustness", "false")], info);
    assert_eq!((chain, extensions), (vec![(CORE, 0), (FLOAT16, 1), (SIZES, 1)], vec![]));
}

#[test]
fn the_applications_own_structures_are_copied_and_never_doubled() {
    let tail = Newer { s_type: UNKNOWN.as_raw(), p_next: ptr::null(), body: 5_u32 };
    let mut float16 =
        vk::PhysicalDeviceShaderFloat16Int8Features { p_next: chained(&tail).p_next.cast_mut(), ..Default::default() };
    let mut v13 =
        vk::PhysicalDeviceVulkan13Features { p_next: ptr::from_mut(&mut float16).cast(), ..Default::default() };
    let v14 = Newer { s_type: 55, p_next: ptr::from_mut(&mut v13).cast(), body: [1_u32; 21] };
    let (chain, ..) = create(&[], chained(&v14));
    let (v13_type, v14_type) = (v13.s_type, Type::from_raw(55));
    assert_eq!(chain, [(v13_type, 0), (v14_type, 1), (CORE, 1), (FLOAT16, 1), (ROBUSTNESS, 1), (UNKNOWN, 5)]);
    assert_eq!((float16.shader_float16, v13.subgroup_size_control), (0, 0));
}

#[test]
fn a_feature_behind_an_unknown_structure_stays_off() {
    let mut float16 = vk::PhysicalDeviceShaderFloat16Int8Features::default();
    let core = vk::PhysicalDeviceFeatures2::default().push_next(&mut float16);
    let unknown = Newer { s_type: UNKNOWN.as_raw(), p_next: chained(&core).p_next, body: 5_u32 };
    let (chain, extensions, log) = create(&[], chained(&unknown));
    assert_eq!((chain, extensions), (vec![(CORE, 0), (FLOAT16, 0), (SIZES, 1), (UNKNOWN, 5)], vec![]));
    assert_contains(&log, "a structure of type 1999999000");
    assert_contains(&log, "shaderFloat16");
}

#[test]
fn robustness_yields_to_update_after_bind_where_the_device_cannot_have_both() {
    let indexing = vk::PhysicalDeviceDescriptorIndexingFeatures::default()
        .descriptor_binding_storage_buffer_update_after_bind(true);
    let (chain, _, log) = create(&[], chained(&indexing));
    assert!(chain.iter().all(|(s_type, _)| ![CORE, ROBUSTNESS].contains(s_type)), "{chain:?}");
    assert_contains(&log, "robust buffer access stays off");
}

#[test]
fn other_commands_go_straight_to_the_driver_and_missing_ones_stay_missing() {
    let mock = Mock::new(&[]);
    assert!(mock.find(c"vkCmdDraw").is_some() && mock.bypasses_layer(c"vkCmdDraw"));
    assert!(!mock.bypasses_layer(c"vkCreateShaderModule"));
    assert!(mock.find(c"vkCreateRenderPass2KHR").is_none());
}

#[test]
fn the_identifier_algorithm_changes_with_the_options() {
    let uuid = |settings| {
        let mock = Mock::new(settings);
        let mut identifiers = vk::PhysicalDeviceShaderModuleIdentifierPropertiesEXT::default();
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut identifiers);
        unsafe { mock.instance.get_physical_device_properties2(mock.physical, &mut properties) };
        identifiers.shader_module_identifier_algorithm_uuid
    };
    assert_ne!(uuid(&[]), [7; 16]);
    assert_eq!(uuid(&[]), uuid(&[("summary", "false")]));
    assert_ne!(uuid(&[]), uuid(&[("bindings", "per-stage")]));
}
