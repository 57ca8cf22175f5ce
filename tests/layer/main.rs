//! The layer, through the real loader under validation, and above a mock driver for what lavapipe lacks.

#[path = "../common/mod.rs"]
mod common;

mod caching;
mod child;
mod debugging;
mod endurance;
mod entry_points;
mod mock;
mod mocked_devices;
mod mocked_pipelines;
mod ray_tracing;
mod repairs;
mod settings;
mod support;
mod switching;
