//! Honours `[WaveSize]` with a required subgroup size.

use super::Stage;
use crate::layer::features::SubgroupSizes;
use crate::{EntryPoint, WaveSize};

/// The size to require of the driver, if one must be.
pub(super) fn choose(entry: &EntryPoint, stage: &Stage, device: &SubgroupSizes) -> Result<Option<u32>, String> {
    let Some(WaveSize { min, max, preferred }) = entry.wave_size else { return Ok(None) };
    let accepts = |size: &u32| (min..=max).contains(size);
    let needs = if min == max { format!("{min}") } else { format!("{min} to {max}") };
    let refusal = |found: String| format!("the {} shader needs waves of {needs} lanes; {found}", entry.stage);

    if let Some(size) = stage.subgroup_size {
        return if accepts(&size) { Ok(None) } else { Err(refusal(format!("the pipeline requires {size}"))) };
    }
    let (smallest, largest) = (*device.possible.start(), *device.possible.end());
    if device.settable.contains(stage.flag) {
        let threads = entry.thread_group.map_or(1, |size| size.into_iter().fold(1, u32::saturating_mul));
        let mut sizes = preferred.into_iter().chain([device.usual]).chain((0..8).map(|shift| 1 << shift));
        let fits = |size: &u32| device.possible.contains(size) && threads.div_ceil(*size) <= device.max_per_group;
        if let Some(size) = sizes.find(|size| accepts(size) && fits(size)) {
            return Ok(Some(size));
        }
    } else if accepts(&smallest) && accepts(&largest) {
        return Ok(None);
    }
    let has = if smallest == largest { format!("{smallest}") } else { format!("{smallest} to {largest}") };
    Err(refusal(format!("the device cannot promise that in this stage, where it has {has}")))
}
