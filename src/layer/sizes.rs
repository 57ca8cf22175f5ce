//! The sizes of the structures that may extend a device or a shader stage, and the usual ones of a pipeline, as of
//! Vulkan 1.4.341.
//!
//! A chain cannot be copied past a structure of unknown size, and `ash` stops at Vulkan 1.3.281.

use ash::vk::{self, StructureType as Type};

use super::sys;

/// The first structure type of the extensions.
const EXTENSION_BASE: i32 = 1_000_000_000;

/// Structures that hold only 32-bit words after their header: how many, and the types less [`EXTENSION_BASE`].
#[rustfmt::skip]
const PLAIN: &[(usize, &[i32])] = &[
    (1, &[
        44003, 50000, 63000, 66000, 67001, 68001, 102000, 108000, 110000, 145001, 148000, 154000, 156004, 166000,
        175000, 189000, 203000, 204000, 205002, 207000, 209000, 215000, 221000, 225001, 229000, 232000, 235000, 238000,
        240000, 241000, 248000, 250000, 252000, 253000, 261000, 265000, 267000, 269000, 270000, 275000, 276000, 277007,
        278000, 280000, 281000, 284000, 288000, 292000, 294001, 295000, 295001, 297000, 300000, 300001, 307003, 314007,
        320000, 321000, 323000, 325000, 330000, 332000, 335000, 338000, 339000, 344000, 348013, 351000, 352000, 354000,
        355000, 361000, 369001, 370000, 371001, 372001, 375000, 376000, 381000, 387000, 388000, 390000, 391000, 392000,
        397000, 412000, 413000, 417000, 417001, 418000, 420000, 421000, 422000, 424000, 425000, 426000, 427000, 430000,
        434000, 437000, 458000, 460018, 462000, 464000, 465000, 466000, 468000, 470000, 476000, 478000, 479002, 480001,
        481000, 482000, 483000, 483008, 484000, 485000, 488000, 490000, 492000, 495000, 497000, 498000, 499000, 504000,
        510000, 513004, 514000, 515000, 518000, 519001, 520000, 521000, 524000, 528000, 529004, 544000, 545000, 546000,
        547000, 552004, 553009, 555000, 556000, 558000, 559000, 562000, 563000, 564000, 568000, 569000, 570000, 574000,
        575000, 580001, 581000, 582000, 584000, 586000, 590000, 596000, 605000, 608000, 609000, 611000, 613001, 620000,
        627000, 628000, 629000, 630000, 635000, 637000, 642000, 645001, 662000,
    ]),
    (2, &[
        28000, 81001, 82000, 116000, 120000, 134000, 135009, 138000, 164001, 180000, 181000, 190002, 201000, 202000,
        225002, 234000, 249000, 254000, 287002, 327001, 340000, 341000, 356000, 386000, 393000, 404000, 411000, 416000,
        429008, 491000, 506000, 516000, 527000, 549000, 567000, 572000,
    ]),
    (3, &[
        53001, 141000, 177000, 208000, 211000, 218000, 226003, 244000, 251000, 257000, 272000, 286000, 326001, 342000,
        377000, 382000, 395000, 396005, 428000, 440000, 451000, 579000,
    ]),
    (4, &[68000, 83000, 283000, 316002, 336000]),
    (5, &[150013, 328000, 347000, 507006]),
    (6, &[259000, 460009]),
    (7, &[593000]),
    (12, &[260000, 273000]),
    (14, &[309000]),
    (15, &[163000]),
    (20, &[161001]),
    (31, &[455000]),
    (55, &[59000]),
];

/// The bytes that the members of a structure take. Padding after them need not be counted.
pub(super) fn size_of_structure(s_type: Type) -> Option<usize> {
    let with_words = |words: usize| size_of::<vk::BaseInStructure>() + 4 * words;
    Some(match s_type {
        Type::LOADER_DEVICE_CREATE_INFO => size_of::<sys::LoaderInfo<sys::DeviceLink>>(),
        Type::PHYSICAL_DEVICE_VULKAN_1_1_FEATURES => size_of::<vk::PhysicalDeviceVulkan11Features>(),
        Type::PHYSICAL_DEVICE_VULKAN_1_2_FEATURES => size_of::<vk::PhysicalDeviceVulkan12Features>(),
        Type::PHYSICAL_DEVICE_VULKAN_1_3_FEATURES => size_of::<vk::PhysicalDeviceVulkan13Features>(),
        sys::VULKAN_1_4_FEATURES => with_words(21),
        Type::DEVICE_GROUP_DEVICE_CREATE_INFO => size_of::<vk::DeviceGroupDeviceCreateInfo>(),
        Type::DEVICE_DEVICE_MEMORY_REPORT_CREATE_INFO_EXT => size_of::<vk::DeviceDeviceMemoryReportCreateInfoEXT>(),
        Type::SHADER_MODULE_CREATE_INFO => size_of::<vk::ShaderModuleCreateInfo>(),
        Type::SHADER_MODULE_VALIDATION_CACHE_CREATE_INFO_EXT => {
            size_of::<vk::ShaderModuleValidationCacheCreateInfoEXT>()
        }
        Type::DEBUG_UTILS_OBJECT_NAME_INFO_EXT => size_of::<vk::DebugUtilsObjectNameInfoEXT>(),
        Type::PIPELINE_SHADER_STAGE_NODE_CREATE_INFO_AMDX => size_of::<vk::PipelineShaderStageNodeCreateInfoAMDX>(),
        Type::GRAPHICS_PIPELINE_SHADER_GROUPS_CREATE_INFO_NV => {
            size_of::<vk::GraphicsPipelineShaderGroupsCreateInfoNV>()
        }
        Type::PIPELINE_RENDERING_CREATE_INFO => size_of::<vk::PipelineRenderingCreateInfo>(),
        Type::PIPELINE_CREATE_FLAGS_2_CREATE_INFO_KHR => size_of::<vk::PipelineCreateFlags2CreateInfoKHR>(),
        Type::PIPELINE_CREATION_FEEDBACK_CREATE_INFO => size_of::<vk::PipelineCreationFeedbackCreateInfo>(),
        // Both are a count and a pointer.
        Type::PIPELINE_SHADER_STAGE_MODULE_IDENTIFIER_CREATE_INFO_EXT | sys::BINDING_MAPPING_INFO => {
            size_of::<vk::PipelineShaderStageModuleIdentifierCreateInfoEXT>()
        }
        _ => {
            let number = s_type.as_raw().checked_sub(EXTENSION_BASE)?;
            with_words(PLAIN.iter().find(|(_, types)| types.binary_search(&number).is_ok())?.0)
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agrees_with_ash<T: vk::TaggedStructure>() -> bool {
        size_of_structure(T::STRUCTURE_TYPE).map(|size| size.next_multiple_of(align_of::<T>())) == Some(size_of::<T>())
    }

    #[test]
    fn table_is_sorted_and_agrees_with_ash() {
        assert!(PLAIN.iter().all(|(_, types)| types.is_sorted()));
        assert!(agrees_with_ash::<vk::PhysicalDeviceFeatures2>());
        assert!(agrees_with_ash::<vk::PhysicalDeviceDescriptorIndexingFeatures>());
        assert!(agrees_with_ash::<vk::PhysicalDeviceExtendedDynamicState3FeaturesEXT>());
        assert!(agrees_with_ash::<vk::PhysicalDeviceMaintenance5FeaturesKHR>());
        assert!(agrees_with_ash::<vk::PipelineRobustnessCreateInfoEXT>());
        assert_eq!(size_of_structure(Type::from_raw(1_999_999_000)), None);
    }
}
