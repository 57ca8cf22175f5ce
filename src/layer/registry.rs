//! The layer's state for Vulkan objects.

use std::collections::btree_map::{BTreeMap, Entry};
use std::sync::Arc;

use ash::vk::Handle;
use parking_lot::RwLock;

/// Shared values by handle. No lock is held once a method returns.
pub(super) struct Registry<T>(RwLock<BTreeMap<u64, Registered<T>>>);

struct Registered<T> {
    value: Arc<T>,
    /// A driver may give equal objects one handle, which is then valid until each has been destroyed.
    objects: usize,
}

impl<T> Registry<T> {
    pub const fn new() -> Self {
        Self(RwLock::new(BTreeMap::new()))
    }

    pub fn insert(&self, key: impl Handle, value: T) {
        let (key, value) = (key.as_raw(), Arc::new(value));
        let mut all = self.0.write();
        let objects = all.get(&key).map_or(0, |equal| equal.objects) + 1;
        all.insert(key, Registered { value, objects });
    }

    pub fn get(&self, key: impl Handle) -> Option<Arc<T>> {
        self.0.read().get(&key.as_raw()).map(|registered| Arc::clone(&registered.value))
    }

    /// Gives the value if this was the last object with its handle.
    pub fn remove(&self, key: impl Handle) -> Option<Arc<T>> {
        let mut all = self.0.write();
        let Entry::Occupied(mut entry) = all.entry(key.as_raw()) else { return None };
        entry.get_mut().objects -= 1;
        (entry.get().objects == 0).then(|| entry.remove().value)
    }

    pub fn values(&self) -> Vec<Arc<T>> {
        self.0.read().values().map(|registered| Arc::clone(&registered.value)).collect()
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
