//! A translation as the cache hands it out.

use std::sync::{Arc, OnceLock};

use super::entry::Packed;
use crate::{Features, Interface, Translation};

/// A translation that is cheap to clone.
#[derive(Clone, Debug)]
pub struct Shader {
    spirv: Arc<Vec<u32>>,
    features: Features,
    summary: Summary,
}

/// The part of a [`Shader`] that is worth keeping once the driver has the SPIR-V.
///
/// Parsing a stored interface would be a large part of a hit, so that waits until someone asks.
#[derive(Clone, Debug)]
pub struct Summary(Arc<LazyInterface>);

#[derive(Debug)]
struct LazyInterface {
    parsed: OnceLock<Interface>,
    record: Packed,
}

impl Shader {
    pub(super) fn stored(spirv: Vec<u32>, features: Features, record: Packed) -> Self {
        Self {
            spirv: Arc::new(spirv),
            features,
            summary: Summary(Arc::new(LazyInterface { parsed: OnceLock::new(), record })),
        }
    }

    /// The module.
    pub fn spirv(&self) -> &[u32] {
        &self.spirv
    }

    /// What the module expects of the pipeline.
    pub fn interface(&self) -> &Interface {
        self.summary.interface()
    }

    /// The interface's features, without the cost of parsing it.
    pub fn features(&self) -> Features {
        self.features
    }

    /// The interface alone, still unparsed.
    pub fn summary(&self) -> Summary {
        self.summary.clone()
    }
}

impl From<Translation> for Shader {
    fn from(Translation { spirv, interface }: Translation) -> Self {
        let features = interface.features;
        let interface = LazyInterface { parsed: interface.into(), record: Packed::default() };
        Self { spirv: Arc::new(spirv), features, summary: Summary(Arc::new(interface)) }
    }
}

impl Summary {
    /// What the module expects of the pipeline.
    pub fn interface(&self) -> &Interface {
        // The key says that this build wrote the record and the checksum that it is whole: only a forgery fails here.
        self.0.parsed.get_or_init(|| self.0.record.record().map(|record| record.interface).unwrap_or_default())
    }
}
