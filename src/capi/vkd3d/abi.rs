//! The structures and functions of vkd3d-shader's public ABI, as far as the stand-in serves it.
//!
//! The forwarding library shares this file, so it uses nothing but `core`. Every C enum is a `u32`.

use core::ffi::{c_char, c_void};

/// Calls `$consumer!` with each function's name and signature. New ones go at the end, since an installed forwarder
/// knows them by position.
macro_rules! with_functions {
    ($consumer:ident) => {
        $consumer! {
            compile(info: *const CompileInfo, out: *mut Code, messages: Messages) -> i32;
            scan(info: *const CompileInfo, messages: Messages) -> i32;
            preprocess(info: *const CompileInfo, out: *mut Code, messages: Messages) -> i32;
            free_messages(messages: *mut core::ffi::c_char);
            free_shader_code(code: *mut Code);
            free_scan_descriptor_info(info: *mut ScanDescriptors);
            free_scan_signature_info(info: *mut ScanSignatures);
            parse_input_signature(dxbc: *const Code, out: *mut Signature, messages: Messages) -> i32;
            find_signature_element(
                signature: *const Signature, name: *const core::ffi::c_char, index: u32, stream: u32
            ) -> *const SignatureElement;
            free_shader_signature(signature: *mut Signature);
            parse_dxbc(dxbc: *const Code, flags: u32, out: *mut Dxbc, messages: Messages) -> i32;
            serialize_dxbc(count: usize, sections: *const Section, out: *mut Code, messages: Messages) -> i32;
            free_dxbc(dxbc: *mut Dxbc);
            parse_root_signature(dxbc: *const Code, out: *mut VersionedRootSignature, messages: Messages) -> i32;
            convert_root_signature(
                out: *mut VersionedRootSignature, version: u32, source: *const VersionedRootSignature
            ) -> i32;
            serialize_root_signature(source: *const VersionedRootSignature, out: *mut Code, messages: Messages) -> i32;
            free_root_signature(signature: *mut VersionedRootSignature);
            set_log_callback(callback: *const core::ffi::c_void);
            get_version(major: *mut u32, minor: *mut u32) -> *const core::ffi::c_char;
            get_supported_source_types(count: *mut u32) -> *const u32;
            get_supported_target_types(source: u32, count: *mut u32) -> *const u32;
            build_varying_map(outputs: *const Signature, inputs: *const Signature, count: *mut u32, map: *mut [u32; 3]);
        }
    };
}

macro_rules! declare_table {
    ($($name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        /// What `libdxlate.so` exports as `dxlate_vkd3d_functions`.
        #[repr(C)]
        pub struct Functions {
            /// In bytes, so that a forwarder can tell a library that is older than itself.
            pub size: usize,
            $(pub $name: unsafe extern "C" fn($($type),*) $(-> $result)?,)*
        }
    };
}

with_functions!(declare_table);

/// Where a function leaves a string for `free_messages`. It may be null.
pub type Messages = *mut *mut c_char;

/// A pointer and then a count, in a structure where another pointer or the end follows, so that the padding agrees.
#[repr(C)]
pub struct List<T> {
    pub items: *const T,
    pub count: u32,
}

macro_rules! structures {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $type:ty),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct $name {
            $(pub $field: $type,)*
        }
    )*};
}

impl<T> Clone for List<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for List<T> {}

structures! {
    Code { bytes: *const u8, size: usize }
    /// How every structure in a chain starts.
    Link { kind: u32, next: *const Link }
    CompileInfo {
        link: Link, source: Code, source_type: u32, target_type: u32,
        options: *const CompileOption, option_count: u32, log_level: u32, source_name: *const c_char,
    }
    CompileOption { name: u32, value: u32 }

    InterfaceInfo {
        link: Link, bindings: List<ResourceBinding>, push_constants: List<PushConstantBuffer>,
        combined_samplers: List<CombinedBinding>, counters: List<CounterBinding>,
    }
    Descriptors { set: u32, binding: u32, count: u32 }
    ResourceBinding { class: u32, space: u32, index: u32, visibility: u32, flags: u32, descriptors: Descriptors }
    PushConstantBuffer { space: u32, index: u32, visibility: u32, offset: u32, size: u32 }
    CombinedBinding {
        texture_space: u32, texture_index: u32, sampler_space: u32, sampler_index: u32, visibility: u32, flags: u32,
        descriptors: Descriptors,
    }
    CounterBinding { space: u32, index: u32, visibility: u32, descriptors: Descriptors, offset: u32 }
    OffsetInfo { link: Link, table_offset: u32, table_count: u32, bindings: *const Offset, counters: *const Offset }
    Offset { fixed: u32, dynamic_index: u32 }

    TargetInfo {
        link: Link, entry_point: *const c_char, environment: u32, extensions: List<u32>,
        parameters: *const ShaderParameter, parameter_count: u32, dual_source_blending: u8, swizzles: List<u32>,
    }
    ShaderParameter { name: u32, kind: u32, data_type: u32, value: u32 }
    ParameterInfo { link: Link, parameters: List<WideParameter> }
    WideParameter { name: u32, kind: u32, data_type: u32, value: WideValue }
    FeedbackInfo { link: Link, elements: List<FeedbackElement>, strides: List<u32> }
    FeedbackElement {
        stream: u32, semantic: *const c_char, semantic_index: u32, first_component: u8, components: u8, buffer: u8,
    }

    HlslInfo { link: Link, entry_point: *const c_char, secondary_code: Code, profile: *const c_char }
    PreprocessInfo {
        link: Link, macros: List<Macro>, open_include: *const c_void, close_include: *const c_void,
        include_context: *mut c_void,
    }
    Macro { name: *const c_char, value: *const c_char }

    ScanDescriptors { link: Link, descriptors: List<DescriptorInfo> }
    DescriptorInfo { class: u32, space: u32, index: u32, resource_type: u32, data_type: u32, flags: u32, count: u32 }
    ScanSignatures { link: Link, signatures: [Signature; 3] }
    SignatureElement {
        semantic: *const c_char, semantic_index: u32, stream: u32, system_value: u32, component_type: u32,
        register: u32, mask: u32, used_mask: u32, min_precision: u32,
    }

    Dxbc { tag: u32, checksum: [u32; 4], version: u32, size: usize, section_count: usize, sections: *const Section }
    Section { tag: u32, data: Code }

    VersionedRootSignature { version: u32, description: RootSignatureDescription }
    /// Both versions have this layout. A static sampler is the 13 words that it is serialized as.
    RootSignatureDescription {
        parameter_count: u32, parameters: *const RootParameter, sampler_count: u32, samplers: *const [u32; 13],
        flags: u32,
    }
    RootParameter { kind: u32, contents: RootContents, visibility: u32 }
    /// A range is the five or six words that it is serialized as.
    RootTable { range_count: u32, ranges: *const u32 }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub union WideValue {
    pub words: [u32; 4],
    alignment: *const c_void,
}

pub type Signature = List<SignatureElement>;

#[derive(Clone, Copy)]
#[repr(C)]
pub union RootContents {
    pub table: RootTable,
    /// Constants or a root descriptor, as they are serialized.
    pub words: [u32; 3],
}
