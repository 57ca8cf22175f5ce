//! Resource and sampler sections, and the Vulkan objects made from them.

use ash::vk;

use crate::common::{Buffer, Descriptor, Failure, Gpu, Image, ImageInfo, Placement, Scene};
use crate::text::{self, Result, Words};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Srv,
    Uav,
    Cbv,
    Sampler,
    Counter,
    Rtv,
    Dsv,
    Vb,
}

/// What a section is called, such as `srv 3 space 1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    pub kind: Kind,
    pub space: u32,
    pub index: u32,
}

impl Name {
    /// The `space` of the SM6.6 heaps.
    pub const HEAP: u32 = u32::MAX;

    pub fn new(kind: Kind, index: u32) -> Self {
        Self { kind, space: 0, index }
    }

    pub fn read(words: &mut Words<'_>) -> Result<Self> {
        let kind = words.choose(&[
            ("srv", Kind::Srv),
            ("uav", Kind::Uav),
            ("cbv", Kind::Cbv),
            ("sampler", Kind::Sampler),
            ("counter", Kind::Counter),
            ("rtv", Kind::Rtv),
            ("dsv", Kind::Dsv),
            ("vb", Kind::Vb),
        ])?;
        let mut name = Self::new(kind, if kind == Kind::Dsv { 0 } else { words.uint()? });
        if words.eat("space") {
            name.space = words.uint()?;
        } else if words.eat("heap") {
            name.space = Self::HEAP;
        }
        Ok(name)
    }
}

pub enum Resource<'a> {
    Buffer { buffer: Buffer<'a>, element_size: usize, typed: bool },
    Image(Image<'a>),
    Sampler(crate::common::Owned<'a, vk::Sampler>),
    Scene(Scene<'a>),
}

impl<'a> Resource<'a> {
    pub fn descriptor(&self) -> Descriptor {
        match self {
            Self::Buffer { buffer, .. } => buffer.descriptor(),
            Self::Image(image) => image.descriptor(),
            Self::Sampler(sampler) => Descriptor { sampler: **sampler, ..Default::default() },
            Self::Scene(scene) => scene.descriptor(),
        }
    }

    /// Plain words, which can also serve where options ask for texel buffers.
    pub fn raw_buffer(gpu: &'a Gpu, contents: &[u8], element_size: usize) -> Self {
        Self::Buffer { buffer: gpu.texel_buffer(contents, vk::Format::R32_UINT), element_size, typed: false }
    }
}

/// Reads a format's name, and gives its texel size too.
pub fn format(words: &mut Words<'_>) -> Result<(vk::Format, usize)> {
    use vk::Format as F;
    words.choose(&[
        ("r32g32b32a32-float", (F::R32G32B32A32_SFLOAT, 16)),
        ("r32g32b32a32-sint", (F::R32G32B32A32_SINT, 16)),
        ("r32g32b32a32-uint", (F::R32G32B32A32_UINT, 16)),
        ("r32g32b32-float", (F::R32G32B32_SFLOAT, 12)),
        ("r32g32-float", (F::R32G32_SFLOAT, 8)),
        ("r32g32-sint", (F::R32G32_SINT, 8)),
        ("r32g32-uint", (F::R32G32_UINT, 8)),
        ("r32-float", (F::R32_SFLOAT, 4)),
        ("r32-sint", (F::R32_SINT, 4)),
        ("r32-uint", (F::R32_UINT, 4)),
        ("r32-typeless", (F::R32_UINT, 4)),
        ("r16-float", (F::R16_SFLOAT, 2)),
        ("r16-sint", (F::R16_SINT, 2)),
        ("r16-uint", (F::R16_UINT, 2)),
        ("r64-sint", (F::R64_SINT, 8)),
        ("r64-uint", (F::R64_UINT, 8)),
        ("r16g16b16a16-float", (F::R16G16B16A16_SFLOAT, 8)),
        ("r16g16b16a16-sint", (F::R16G16B16A16_SINT, 8)),
        ("r16g16b16a16-uint", (F::R16G16B16A16_UINT, 8)),
        ("r8g8b8a8-unorm", (F::R8G8B8A8_UNORM, 4)),
        ("r8g8b8a8-snorm", (F::R8G8B8A8_SNORM, 4)),
        ("r8g8b8a8-sint", (F::R8G8B8A8_SINT, 4)),
        ("r8g8b8a8-uint", (F::R8G8B8A8_UINT, 4)),
        ("r32-float-shadow", (F::D32_SFLOAT, 4)),
        ("d32-float-s8-uint", (F::D32_SFLOAT_S8_UINT, 4)),
    ])
}

pub fn comparison(words: &mut Words<'_>) -> Result<vk::CompareOp> {
    words.choose(&[
        ("less equal", vk::CompareOp::LESS_OR_EQUAL),
        ("greater equal", vk::CompareOp::GREATER_OR_EQUAL),
        ("not equal", vk::CompareOp::NOT_EQUAL),
        ("less", vk::CompareOp::LESS),
        ("greater", vk::CompareOp::GREATER),
        ("equal", vk::CompareOp::EQUAL),
        ("never", vk::CompareOp::NEVER),
        ("always", vk::CompareOp::ALWAYS),
    ])
}

/// Reads `ID MASK HIT_GROUP FLAGS [MATRIX]`.
fn placement(mut words: Words<'_>) -> Result<Placement> {
    let [id, mask, hit_group, flags] = words.array(Words::uint)?;
    if words.is_empty() {
        words = Words::new("1 0 0 0  0 1 0 0  0 0 1 0");
    }
    let mut placement = [0; 14];
    placement[..12].copy_from_slice(&words.array::<_, 12>(Words::float)?.map(f32::to_bits));
    placement[12..].copy_from_slice(&[mask << 24 | id, flags << 24 | hit_group]);
    Ok(placement)
}

#[derive(Clone, Copy)]
enum Shape {
    /// With the number of elements.
    Buffer(usize),
    Image,
    Scene(vk::GeometryTypeKHR),
}

/// What the lines of a resource's section say.
pub struct Description {
    kind: Kind,
    shape: Shape,
    /// The format and the element size of a buffer are here too.
    image: ImageInfo,
    sampler: vk::SamplerCreateInfo<'static>,
    typed: bool,
    data: Vec<u8>,
    placements: Vec<Placement>,
    pub counter: u32,
}

impl Description {
    pub fn new(kind: Kind) -> Self {
        let usage = match kind {
            Kind::Uav => vk::ImageUsageFlags::STORAGE,
            Kind::Rtv => vk::ImageUsageFlags::COLOR_ATTACHMENT,
            Kind::Dsv => vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT,
            _ => vk::ImageUsageFlags::SAMPLED,
        };
        let mut image = ImageInfo::rgba32f(640, 480, usage);
        if kind == Kind::Dsv {
            (image.format, image.texel_size) = (vk::Format::D32_SFLOAT, 4);
        }
        let shape = if matches!(kind, Kind::Rtv | Kind::Dsv) { Shape::Image } else { Shape::Buffer(0) };
        let clamp = vk::SamplerAddressMode::CLAMP_TO_EDGE;
        let sampler = vk::SamplerCreateInfo::default().max_lod(vk::LOD_CLAMP_NONE);
        let sampler = sampler.address_mode_u(clamp).address_mode_v(clamp).address_mode_w(clamp);
        Self {
            kind,
            shape,
            image,
            sampler,
            typed: matches!(kind, Kind::Srv | Kind::Uav),
            data: Vec::new(),
            placements: Vec::new(),
            counter: 0,
        }
    }

    pub fn read(&mut self, line: Words<'_>) -> Result<()> {
        let (mut words, sampler) = (line, &mut self.sampler);
        match words.word()? {
            "format" => (self.image.format, self.image.texel_size) = format(&mut words)?,
            "stride" => (self.image.texel_size, self.typed) = (words.uint()? as usize, false),
            "levels" => self.image.levels = words.uint()?,
            "counter" => self.counter = words.uint()?,
            "instance" => self.placements.push(placement(words)?),
            "size" => self.read_size(words.group()?)?,
            "comparison" => *sampler = sampler.compare_enable(true).compare_op(comparison(&mut words)?),
            "filter" => {
                let [min, mag, mip] = words.array(|words| words.choose(&[("point", 0), ("linear", 1)]))?;
                (sampler.min_filter, sampler.mag_filter) = (vk::Filter::from_raw(min), vk::Filter::from_raw(mag));
                sampler.mipmap_mode = vk::SamplerMipmapMode::from_raw(mip);
            }
            "address" => {
                [sampler.address_mode_u, sampler.address_mode_v, sampler.address_mode_w] = words.array(|words| {
                    words.choose(&[
                        ("wrap", vk::SamplerAddressMode::REPEAT),
                        ("mirror", vk::SamplerAddressMode::MIRRORED_REPEAT),
                        ("clamp", vk::SamplerAddressMode::CLAMP_TO_EDGE),
                        ("border", vk::SamplerAddressMode::CLAMP_TO_BORDER),
                        ("mirror_once", vk::SamplerAddressMode::MIRROR_CLAMP_TO_EDGE),
                    ])
                })?;
            }
            _ => {
                for word in line {
                    let bits = text::integer(word).map(|bits| bits as u32).or(text::float(word).map(f32::to_bits))?;
                    self.data.extend(bits.to_le_bytes());
                }
            }
        }
        Ok(())
    }

    fn read_size(&mut self, mut words: Words<'_>) -> Result<()> {
        use vk::ImageViewType as View;
        let (name, image) = (words.word()?, &mut self.image);
        self.shape = Shape::Image;
        (image.view_type, image.extent, image.layers) = match (name, &words.uints()?[..]) {
            ("1d", &[width]) => (View::TYPE_1D, [width, 1, 1], 1),
            ("1darray", &[width, layers]) => (View::TYPE_1D_ARRAY, [width, 1, 1], layers),
            ("2d", &[width, height]) => (View::TYPE_2D, [width, height, 1], 1),
            ("2darray", &[width, height, layers]) => (View::TYPE_2D_ARRAY, [width, height, 1], layers),
            ("3d", &[width, height, depth]) => (View::TYPE_3D, [width, height, depth], 1),
            ("cube", &[width]) => (View::CUBE, [width, width, 1], 6),
            ("cubearray", &[width, cubes]) => (View::CUBE_ARRAY, [width, width, 1], 6 * cubes),
            ("2dms", &[samples, width, height]) => {
                image.samples = samples;
                (View::TYPE_2D, [width, height, 1], 1)
            }
            ("buffer" | "raw_buffer" | "counter_buffer" | "triangles" | "boxes", &[count]) => {
                self.shape = match name {
                    "triangles" => Shape::Scene(vk::GeometryTypeKHR::TRIANGLES),
                    "boxes" => Shape::Scene(vk::GeometryTypeKHR::AABBS),
                    _ => Shape::Buffer(count as usize),
                };
                if name != "buffer" {
                    (image.texel_size, self.typed) = (4, false);
                }
                if name == "counter_buffer" {
                    self.kind = Kind::Counter;
                }
                return Ok(());
            }
            _ => return Err(format!("`{name} {}` is no size", words.rest())),
        };
        Ok(())
    }

    /// Whether this is a UAV with a counter apart from its data.
    pub fn has_counter(&self) -> bool {
        self.kind == Kind::Uav && !self.typed
    }

    pub fn create(mut self, gpu: &Gpu) -> Result<Resource<'_>, Failure> {
        /// Shaders may declare more constants than a test sets.
        const CONSTANT_BUFFER_SIZE: usize = 65536;
        let element_size = self.image.texel_size;
        Ok(match self.shape {
            _ if self.kind == Kind::Sampler => Resource::Sampler(gpu.sampler(&self.sampler)),
            Shape::Image => Resource::Image(gpu.image(self.image, &self.data)?),
            Shape::Scene(kind) => {
                if self.placements.is_empty() {
                    self.placements.push(placement(Words::new("7 1 0 0"))?);
                }
                Resource::Scene(gpu.scene(kind, &self.data, &self.placements)?)
            }
            Shape::Buffer(count) => {
                let size = if self.kind == Kind::Cbv { CONSTANT_BUFFER_SIZE } else { count * element_size };
                self.data.resize(size.max(self.data.len()).max(element_size).next_multiple_of(4), 0);
                if self.typed {
                    Resource::Buffer {
                        buffer: gpu.texel_buffer(&self.data, self.image.format),
                        element_size,
                        typed: true,
                    }
                } else {
                    Resource::raw_buffer(gpu, &self.data, element_size)
                }
            }
        })
    }

    pub fn with_data(self, data: &[u8]) -> Self {
        Self { data: data.to_vec(), ..self }
    }
}
