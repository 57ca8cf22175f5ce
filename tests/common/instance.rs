//! The loader, the two layers, and what they report.

use std::ffi::{CStr, c_void};
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};
use std::{env, fs, ptr};

use ash::{ext, vk};

const LAYER: &CStr = c"VK_LAYER_DXLATE_translate";
const VALIDATION: &CStr = c"VK_LAYER_KHRONOS_validation";

/// How to create the instance and the device.
#[derive(Clone, Debug)]
pub struct Setup {
    /// Drawing needs 1.3.
    pub api_version: u32,
    pub layer: bool,
    pub validation: bool,
    /// Parts of the IDs of validation messages that are no failure.
    pub allowed: Vec<String>,
    /// Chained to `VkInstanceCreateInfo`.
    pub instance_next: *const c_void,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            api_version: vk::API_VERSION_1_3,
            layer: true,
            validation: true,
            allowed: Vec::new(),
            instance_next: ptr::null(),
        }
    }
}

/// One call of the debug-utils messenger.
#[derive(Clone, Debug)]
pub struct Message {
    pub severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    pub kind: vk::DebugUtilsMessageTypeFlagsEXT,
    pub id: String,
    pub text: String,
}

impl Message {
    /// Direct3D lets a stage write what nothing reads, and so does Vulkan; the validation layer merely remarks on it.
    fn is_violation(&self, allowed: &[String]) -> bool {
        self.kind.contains(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
            && self.severity >= vk::DebugUtilsMessageSeverityFlagsEXT::WARNING
            && !self.id.contains("OutputNotConsumed")
            && !allowed.iter().any(|id| self.id.contains(id))
    }
}

type Messages = Mutex<Vec<Message>>;

/// An instance and the physical device under test.
pub struct Instance {
    pub entry: ash::Entry,
    pub raw: ash::Instance,
    pub physical: vk::PhysicalDevice,
    /// The lower of the application's and the device's.
    pub api_version: u32,
    messenger: vk::DebugUtilsMessengerEXT,
    messages: Box<Messages>,
    allowed: Vec<String>,
}

/// The layer that Cargo built along with this executable.
pub fn library_path() -> PathBuf {
    env::current_exe().unwrap().with_file_name(libloading::library_filename("dxlate"))
}

/// The system's loader, set up to prefer [`library_path`] to any installed copy.
static LOADER: LazyLock<libloading::Library> = LazyLock::new(|| {
    // Of two manifests with one name, new loaders take the first and old ones the last.
    let [first, last] = ["first", "last"].map(|place| {
        let root = library_path().with_file_name(format!("test-layer-{place}"));
        let folder = root.join("vulkan/implicit_layer.d");
        fs::create_dir_all(&folder).unwrap();
        let file = tempfile::NamedTempFile::new_in(&root).unwrap();
        fs::write(&file, dxlate::layer::manifest(library_path().to_str().unwrap(), true)).unwrap();
        file.persist(folder.join("dxlate.json")).unwrap();
        root.display().to_string()
    });
    let value = |name, default: &str| env::var(name).unwrap_or(default.into());
    // SAFETY: the C code that reads the environment, the loader and drivers, has yet to be loaded.
    unsafe {
        env::set_var("XDG_CONFIG_DIRS", format!("{first}:{}", value("XDG_CONFIG_DIRS", "/etc/xdg")));
        env::set_var("XDG_DATA_DIRS", format!("{}:{last}", value("XDG_DATA_DIRS", "/usr/local/share:/usr/share")));
        if env::var_os("DXLATE_CACHE_DIR").is_none() {
            env::set_var("DXLATE_CACHE", "0");
        }
        libloading::Library::new("libvulkan.so.1").expect("the Vulkan loader is not installed")
    }
});

unsafe extern "system" fn record(
    severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    kind: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    messages: *mut c_void,
) -> vk::Bool32 {
    let string = |text: Option<&CStr>| text.unwrap_or_default().to_string_lossy().into_owned();
    unsafe {
        let (id, text) = (string((*data).message_id_name_as_c_str()), string((*data).message_as_c_str()));
        (*messages.cast::<Messages>()).lock().unwrap().push(Message { severity, kind, id, text });
    }
    vk::FALSE
}

impl Instance {
    pub fn new(setup: &Setup) -> Self {
        use vk::{DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as Kind};
        unsafe {
            let get_instance_proc_addr = *LOADER.get(c"vkGetInstanceProcAddr").unwrap();
            let entry = ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr });

            let mut layers = Vec::from_iter(setup.layer.then_some(LAYER.as_ptr()));
            if setup.validation {
                let known = entry.enumerate_instance_layer_properties().unwrap();
                if known.iter().any(|layer| layer.layer_name_as_c_str() == Ok(VALIDATION)) {
                    layers.push(VALIDATION.as_ptr());
                } else {
                    super::skip("validation, because the validation layer is not installed");
                }
            }
            let application = vk::ApplicationInfo::default().api_version(setup.api_version);
            let extensions = [ext::debug_utils::NAME.as_ptr()];
            let info = vk::InstanceCreateInfo { p_next: setup.instance_next, ..Default::default() }
                .application_info(&application)
                .enabled_layer_names(&layers)
                .enabled_extension_names(&extensions);
            let raw = entry.create_instance(&info, None).expect("vkCreateInstance");

            let messages = Box::<Messages>::default();
            let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
                .message_severity(Severity::ERROR | Severity::WARNING | Severity::INFO)
                .message_type(Kind::GENERAL | Kind::VALIDATION)
                .pfn_user_callback(Some(record))
                .user_data(ptr::from_ref(&*messages).cast_mut().cast());
            let debug_utils = ext::debug_utils::Instance::new(&entry, &raw);
            let messenger = debug_utils.create_debug_utils_messenger(&info, None).unwrap();

            let index = env::var("DXLATE_TEST_DEVICE").map_or(0, |index| index.parse().expect("a device index"));
            let physical = *raw.enumerate_physical_devices().unwrap().get(index).expect("no such Vulkan device");
            let api_version = raw.get_physical_device_properties(physical).api_version.min(setup.api_version);
            Self { entry, raw, physical, api_version, messenger, messages, allowed: setup.allowed.clone() }
        }
    }

    pub fn device_name(&self) -> String {
        let properties = unsafe { self.raw.get_physical_device_properties(self.physical) };
        properties.device_name_as_c_str().unwrap().to_string_lossy().into_owned()
    }

    /// Takes what dxlate and the loader have logged since the last call.
    pub fn take_log(&self) -> Vec<Message> {
        self.messages.lock().unwrap().extract_if(.., |message| !message.is_violation(&self.allowed)).collect()
    }

    /// Takes the validation layer's complaints, if it has any.
    pub fn validate(&self) -> Result<(), String> {
        let mut messages = self.messages.lock().unwrap();
        let texts: Vec<_> = messages
            .extract_if(.., |message| message.is_violation(&self.allowed))
            .map(|message| format!("{}: {}", message.id, message.text))
            .collect();
        if texts.is_empty() { Ok(()) } else { Err(texts.join("\n")) }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        unsafe {
            ext::debug_utils::Instance::new(&self.entry, &self.raw).destroy_debug_utils_messenger(self.messenger, None);
            self.raw.destroy_instance(None);
        }
        match self.validate() {
            Err(complaints) if std::thread::panicking() => eprintln!("{complaints}"),
            Err(complaints) => panic!("{complaints}"),
            Ok(()) => {}
        }
    }
}
