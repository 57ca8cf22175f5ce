//! Turning the layer on and off.

use std::{env, fs};

use ash::vk;

use crate::child::Child;
use crate::common::{self, Gpu, Instance, Setup};
use crate::support::*;

const BY_VARIABLE: (&str, &str) = ("DXLATE_ENABLE", "1");
const BY_LIST: (&str, &str) = ("VK_INSTANCE_LAYERS", dxlate::layer::NAME);
const BY_APPLICATION: (&str, &str) = ("ENABLE_BY_NAME", "1");
const DISABLE: (&str, &str) = ("DXLATE_DISABLE", "1");

/// Says whether the layer is on, having checked that every sign of it agrees.
fn application() -> String {
    let instance = Instance::new(&Setup { layer: env::var_os(BY_APPLICATION.0).is_some(), ..Default::default() });
    let extensions = unsafe { instance.raw.enumerate_device_extension_properties(instance.physical) }.unwrap();
    let listed = extensions.iter().filter(|known| known.extension_name_as_c_str() == Ok(dxlate::layer::EXTENSION));
    if listed.count() == 1 {
        let gpu = Gpu::from_info(instance, Default::default(), vec![dxlate::layer::EXTENSION]);
        assert_eq!(Word::new(&gpu).after_code(&store(7)), Ok(7));
        return "on".into();
    }
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let names = [dxlate::layer::EXTENSION.as_ptr()];
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&names);
    let created = unsafe { instance.raw.create_device(instance.physical, &info, None) };
    assert_eq!(created.err(), Some(vk::Result::ERROR_EXTENSION_NOT_PRESENT));

    // Bytecode goes down the chain untouched, where validation is the first to object.
    let gpu = Gpu::from_info(instance, Default::default(), Vec::new());
    assert!(!refusal(gpu.module(&store(7))).contains("dxlate"));
    "off".into()
}

#[test]
fn it_is_off_until_asked_for_and_disabling_always_wins() {
    let child = Child::new(application);
    for (folder, implicit) in [("vulkan/implicit_layer.d", true), ("vulkan/explicit_layer.d", false)] {
        let folder = child.home().join(folder);
        fs::create_dir_all(&folder).unwrap();
        let manifest = dxlate::layer::manifest(common::library_path().to_str().unwrap(), implicit);
        fs::write(folder.join("dxlate.json"), manifest).unwrap();
    }
    assert_eq!(child.run(&[]).answer, "off");
    for ways in [&[BY_VARIABLE][..], &[BY_LIST], &[BY_APPLICATION], &[BY_VARIABLE, BY_LIST, BY_APPLICATION]] {
        assert_eq!(child.run(ways).answer, "on", "{ways:?}");
        assert_eq!(child.run(&[ways, &[DISABLE]].concat()).answer, "off", "{ways:?}");
    }
}
