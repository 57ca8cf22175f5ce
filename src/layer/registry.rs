//! The layer's state for Vulkan objects.

use std::collections::BTreeMap;
use std::sync::Arc;

use ash::vk::Handle;
use parking_lot::RwLock;

/// Shared values by handle. No lock is held once a method returns.
pub(super) struct Registry<T>(RwLock<BTreeMap<u64, Arc<T>>>);

impl<T> Registry<T> {
    pub const fn new() -> Self {
        Self(RwLock::new(BTreeMap::new()))
    }

    pub fn insert(&self, key: impl Handle, value: impl Into<Arc<T>>) {
        let (key, value) = (key.as_raw(), value.into());
        self.0.write().insert(key, value);
    }

    pub fn get(&self, key: impl Handle) -> Option<Arc<T>> {
        self.0.read().get(&key.as_raw()).cloned()
    }

    pub fn remove(&self, key: impl Handle) -> Option<Arc<T>> {
        self.0.write().remove(&key.as_raw())
    }

    pub fn values(&self) -> Vec<Arc<T>> {
        self.0.read().values().cloned().collect()
    }
}

/// The loader's dispatch pointer, which an instance shares with its physical devices.
#[derive(Clone, Copy)]
pub(super) struct DispatchKey(u64);

impl DispatchKey {
    pub unsafe fn of(dispatchable: impl Handle) -> Self {
        Self((dispatchable.as_raw() as *const usize).as_ref().map_or(0, |&pointer| pointer as u64))
    }
}

impl Handle for DispatchKey {
    const TYPE: ash::vk::ObjectType = ash::vk::ObjectType::UNKNOWN;

    fn as_raw(self) -> u64 {
        self.0
    }

    fn from_raw(raw: u64) -> Self {
        Self(raw)
    }
}
