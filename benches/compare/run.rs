//! The device's time to run one compute shader from each translator's SPIR-V, and whether the results agree.

use std::collections::BTreeMap;
use std::time::Duration;

use ash::vk;

use crate::common::{self, Buffer, Descriptor, Gpu, Image, ImageInfo, Layout, Owned};
use crate::descriptors::Declaration;
use crate::milliseconds;
use crate::outputs::{Outputs, open_device};

#[derive(clap::Args)]
pub struct Workload {
    #[command(flatten)]
    outputs: Outputs,
    /// The thread groups of a dispatch
    #[arg(long, num_args = 3, value_names = ["X", "Y", "Z"], required = true)]
    groups: Vec<u32>,
    /// The width and height of every image. A buffer is as large as an image
    #[arg(long, default_value_t = 1024)]
    size: u32,
    /// The integers and floats of b0, as in "64 0.5"; given again, of b1, and so on
    #[arg(long, allow_hyphen_values = true)]
    constants: Vec<String>,
    /// Each time is the best of this many
    #[arg(long, default_value_t = 30)]
    repeat: u32,
}

enum Resource<'a> {
    Buffer(Buffer<'a>),
    Image(Image<'a>),
    Sampler(Owned<'a, vk::Sampler>),
}

impl Resource<'_> {
    fn descriptor(&self) -> Descriptor {
        match self {
            Self::Buffer(buffer) => buffer.descriptor(),
            Self::Image(image) => image.descriptor(),
            Self::Sampler(sampler) => Descriptor { sampler: **sampler, ..Default::default() },
        }
    }

    fn read(&self) -> Vec<u32> {
        match self {
            Self::Buffer(buffer) => common::words(&buffer.read()),
            Self::Image(image) => common::words(&image.read()),
            Self::Sampler(_) => Vec::new(),
        }
    }
}

// The default bindings of b0 and u0.
const FIRST_CONSTANT_BUFFER: u32 = 256;
const FIRST_UAV: u32 = 384;

impl Workload {
    /// Inputs are floats from 0 to 1 that depend on the binding alone, and UAVs start as zeros.
    fn resource<'a>(&self, gpu: &'a Gpu, binding: u32, declaration: Declaration) -> Resource<'a> {
        use vk::{DescriptorType as Type, ImageUsageFlags as Usage, ImageViewType as View};
        let Declaration { kind, view_type, format: (format, texel_size), .. } = declaration;
        let mut random = fastrand::Rng::with_seed(binding.into());
        let mut noise = || if binding < FIRST_UAV { random.f32().to_bits() } else { 0 };
        let contents = common::bytes(&Vec::from_iter((0..self.size * self.size * 4).map(|_| noise())));
        match kind {
            Type::SAMPLER => {
                let info =
                    vk::SamplerCreateInfo::default().min_filter(vk::Filter::LINEAR).mag_filter(vk::Filter::LINEAR);
                Resource::Sampler(gpu.sampler(&info))
            }
            Type::UNIFORM_BUFFER => {
                let text =
                    self.constants.get(binding.wrapping_sub(FIRST_CONSTANT_BUFFER) as usize).map_or("", |text| text);
                let word =
                    |word: &str| word.parse().unwrap_or_else(|_| word.parse::<f32>().expect("a number").to_bits());
                let mut words: Vec<_> = text.split_whitespace().map(word).collect();
                words.resize(16384, 0);
                Resource::Buffer(gpu.buffer(&common::bytes(&words)))
            }
            Type::SAMPLED_IMAGE | Type::STORAGE_IMAGE => {
                let height = if matches!(view_type, View::TYPE_1D | View::TYPE_1D_ARRAY) { 1 } else { self.size };
                let layers = if matches!(view_type, View::CUBE | View::CUBE_ARRAY) { 6 } else { 1 };
                let info = ImageInfo::rgba32f(self.size, height, Usage::SAMPLED | Usage::STORAGE);
                Resource::Image(
                    gpu.image(ImageInfo { view_type, format, texel_size, layers, ..info }, &contents).unwrap(),
                )
            }
            _ => Resource::Buffer(gpu.texel_buffer(&contents, format)),
        }
    }

    fn dispatch(&self, gpu: &Gpu, pipeline: vk::Pipeline, layout: &Layout<'_>) -> Duration {
        let (device, point) = (&gpu.device, vk::PipelineBindPoint::COMPUTE);
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
        let mut ticks = [0u64; 2];
        unsafe {
            let pool = gpu.own(device.create_query_pool(&info, None).unwrap(), ash::Device::destroy_query_pool);
            gpu.submit(|commands| {
                device.cmd_reset_query_pool(commands, *pool, 0, 2);
                device.cmd_bind_pipeline(commands, point, pipeline);
                layout.bind(commands, point, &[]);
                device.cmd_write_timestamp(commands, vk::PipelineStageFlags::BOTTOM_OF_PIPE, *pool, 0);
                device.cmd_dispatch(commands, self.groups[0], self.groups[1], self.groups[2]);
                device.cmd_write_timestamp(commands, vk::PipelineStageFlags::BOTTOM_OF_PIPE, *pool, 1);
            });
            let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
            device.get_query_pool_results(*pool, 0, &mut ticks, flags).unwrap();
            let period = gpu.instance.raw.get_physical_device_properties(gpu.instance.physical).limits.timestamp_period;
            Duration::from_secs_f64((ticks[1] - ticks[0]) as f64 * f64::from(period) * 1e-9)
        }
    }
}

/// Equal, or floats of a sensible size that are within a thousandth of each other.
fn agree(a: u32, b: u32) -> bool {
    let [x, y] = [a, b].map(f32::from_bits);
    a == b || x.is_nan() && y.is_nan() || x.abs().max(y.abs()) > 1e-9 && (x - y).abs() <= 1e-3 * x.abs().max(1.0)
}

pub fn compare(workload: &Workload) {
    let gpu = open_device();
    let (name, versions) = workload.outputs.shaders().next().expect("no compute shader has such a name");
    println!("{} on {}", name.display(), gpu.instance.device_name());

    let prepared = Vec::from_iter(versions.iter().map(|shader| {
        let mut resources = BTreeMap::new();
        let layout = gpu.layout(&shader.binds(|slot, declaration| {
            resources.entry(slot).or_insert(workload.resource(&gpu, slot.1, declaration)).descriptor()
        }));
        let pipeline = shader.pipeline(&gpu, &layout);
        workload.dispatch(&gpu, *pipeline, &layout);
        let uavs = resources.iter().filter(|(slot, _)| slot.1 >= FIRST_UAV);
        let results: BTreeMap<_, _> = uavs.map(|(&slot, resource)| (slot, resource.read())).collect();
        (pipeline, layout, results, resources)
    }));
    let mut best = vec![Duration::MAX; versions.len()];
    for _ in 0..workload.repeat {
        for ((pipeline, layout, ..), best) in prepared.iter().zip(&mut best) {
            *best = workload.dispatch(&gpu, **pipeline, layout).min(*best);
        }
    }

    println!("translator           ms  dxlate's time   words written  that differ from dxlate's");
    for ((shader, (_, _, results, _)), &time) in versions.iter().zip(&prepared).zip(&best) {
        let pairs =
            prepared[0].2.iter().flat_map(|(slot, ours)| ours.iter().zip(results.get(slot).into_iter().flatten()));
        let differing = pairs.filter(|&(&ours, &theirs)| !agree(ours, theirs)).count();
        let written = results.values().flatten().filter(|&&word| word != 0).count();
        let ratio = best[0].as_secs_f64() / time.as_secs_f64();
        println!("{:12} {:10.4} {ratio:13.3}x {written:15} {differing:12}", shader.translator, milliseconds(time));
    }
}
