//! Hooks that pass a call on as it is, and keep one of the device's registries in step with it.

/// Defines the hook of a `vkCreate*`, which calls the next layer's `$next` and puts `$summary` in `$registry`.
macro_rules! create_hook {
    (
        $name:ident($info_type:ty) -> $object:ty, $next:ident $(or $alias:ident)?,
        $registry:ident = |$device:pat_param, $info:ident| $summary:expr
    ) => {
        pub(super) unsafe extern "system" fn $name(
            handle: vk::Device,
            info: *const $info_type,
            allocator: *const vk::AllocationCallbacks,
            object: *mut $object,
        ) -> vk::Result {
            $crate::layer::device::hook(handle, vk::Result::ERROR_UNKNOWN, |device| {
                let create = device.next.$next$(.or(device.next.$alias))?;
                let result = create?(handle, info, allocator, object);
                if result == vk::Result::SUCCESS {
                    let ($device, $info) = (device, &*info);
                    device.$registry.insert(*object, $summary);
                }
                Some(result)
            })
        }
    };
}

/// Defines the hook of a `vkDestroy*`. It forgets the object first: afterwards another thread may be given its handle.
macro_rules! destroy_hook {
    ($name:ident($object:ty), $next:ident, $registry:ident) => {
        pub(super) unsafe extern "system" fn $name(
            handle: vk::Device,
            object: $object,
            allocator: *const vk::AllocationCallbacks,
        ) {
            $crate::layer::device::hook(handle, (), |device| {
                device.$registry.remove(object);
                device.next.$next.map(|destroy| destroy(handle, object, allocator))
            });
        }
    };
}

pub(super) use {create_hook, destroy_hook};
