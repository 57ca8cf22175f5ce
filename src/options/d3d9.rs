//! The state that D3D9 keeps outside the bytecode.

use std::fmt;

/// Options for shader models 1 to 3. Each stage takes what concerns it, so one value can serve a whole pipeline.
///
/// The switches decide which code is added. The numbers that this code works with are in [`DrawState`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct D3d9Options {
    /// How zero, infinity and NaN meet.
    pub arithmetic: Arithmetic,
    /// The semantic at each location between the stages, in place of the default table.
    /// [`link_d3d9`](crate::link_d3d9) makes it for a pair of shaders.
    pub varyings: Option<Vec<Option<Semantic>>>,
    /// Bit `n` says that the attribute `vn` has a `UINT` format, which the shader converts to float.
    pub unsigned_inputs: u16,
    /// Bit `n` says that the attribute `vn` has a `SINT` format, which the shader converts to float.
    pub signed_inputs: u16,
    /// How many `c#` registers relative addressing reaches: 256, or up to 4096 for software vertex processing.
    pub float_constants: u32,
    /// What is bound to each `s#`.
    pub samplers: [SamplerState; 16],
    /// `D3DRS_ALPHAFUNC`: pixels whose alpha fails against [`DrawState::alpha_reference`] are discarded.
    pub alpha_test: Comparison,
    /// Alpha and its reference are rounded to this many bits, at most 16, for the test. 0 compares floats.
    pub alpha_bits: u8,
    /// How the pixel shader blends `oC0` with the fog colour.
    pub fog: Fog,
    /// What the vertex shader sends to that formula.
    pub fog_source: FogSource,
    /// `D3DRS_CLIPPLANEENABLE`: bit `n` turns on [`DrawState::clip_planes`]`[n]`.
    pub clip_planes: u8,
    /// `D3DSHADE_FLAT`: colour inputs are not interpolated.
    pub flat_shading: bool,
    /// Writes [`DrawState::point_size`] where the shader writes no size, and clamps either to the state's range.
    pub point_size: bool,
    /// `D3DRS_POINTSPRITEENABLE`: texture coordinate inputs are the position within the point.
    pub point_sprite: bool,
    /// Moves geometry right and down by half a pixel, for applications that do not move the viewport.
    pub half_pixel_offset: bool,
    /// Where the shader finds the numbers of [`DrawState`].
    pub state_source: StateSource,
    /// The numbers, or with [`StateSource::Specialization`] their defaults.
    pub state: DrawState,
}

impl Default for D3d9Options {
    fn default() -> Self {
        Self {
            arithmetic: Arithmetic::Strict,
            varyings: None,
            unsigned_inputs: 0,
            signed_inputs: 0,
            float_constants: 256,
            samplers: Default::default(),
            alpha_test: Comparison::Always,
            alpha_bits: 8,
            fog: Fog::Off,
            fog_source: FogSource::Output,
            clip_planes: 0,
            flat_shading: false,
            point_size: false,
            point_sprite: false,
            half_pixel_offset: false,
            state_source: StateSource::Fixed,
            state: DrawState::default(),
        }
    }
}

/// How D3D9's rule that zero times anything is zero is kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Arithmetic {
    /// Every multiplication checks for zero.
    #[default]
    Strict,
    /// Multiplication is IEEE's, and `rcp`, `rsq`, `exp` and `pow` give the largest float in place of infinity.
    Fast,
}

/// What is bound to a sampler register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SamplerState {
    /// The kind of texture, for a sampler that the shader does not declare, as in ps_1_x.
    pub dimension: SamplerDimension,
    /// `D3DTTFF_PROJECTED`: ps_1_0 to ps_1_3 divide the coordinates by w.
    pub projected: bool,
    /// The texture has a depth format, so sampling compares it with the z coordinate.
    pub depth_compare: bool,
    /// Nothing is bound: sampling gives (0, 0, 0, 1) and needs no descriptor.
    pub unbound: bool,
}

/// The kinds of D3D9 texture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum SamplerDimension {
    #[default]
    D2,
    Cube,
    Volume,
}

/// `D3DCMPFUNC`, with its numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Comparison {
    Never = 1,
    Less,
    Equal,
    LessEqual,
    Greater,
    NotEqual,
    GreaterEqual,
    #[default]
    Always,
}

/// The share of a pixel's own colour that is left in fog, from the fog value `d`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fog {
    /// No fog.
    #[default]
    Off,
    /// `d` itself: fog is enabled and `D3DRS_FOGTABLEMODE` is `D3DFOG_NONE`.
    Vertex,
    /// `(end - d) / (end - start)`
    Linear,
    /// `e^-(d * density)`
    Exp,
    /// `e^-((d * density)^2)`
    Exp2,
}

/// The fog value of a vertex.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FogSource {
    /// The shader's fog output. Failing that, and with fog on, the alpha of its second colour. Failing that, 1.
    #[default]
    Output,
    /// The z of its position: table fog under an orthographic projection.
    Z,
    /// The w of its position: table fog under a perspective projection.
    W,
}

/// Where a shader finds the numbers of [`DrawState`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum StateSource {
    /// They are constants in the code.
    #[default]
    Fixed,
    /// Element `n` of [`DrawState::to_block`] is the specialization constant `100 + n`.
    Specialization,
    /// The constant buffer `b3` holds [`DrawState::to_block`].
    Buffer,
}

/// The numbers of D3D9's state, which change from draw to draw.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct DrawState {
    /// `D3DRS_ALPHAREF`, divided by 255.
    pub alpha_reference: f32,
    /// `D3DRS_FOGSTART`
    pub fog_start: f32,
    /// `D3DRS_FOGEND`
    pub fog_end: f32,
    /// `D3DRS_FOGDENSITY`
    pub fog_density: f32,
    /// `D3DRS_FOGCOLOR`: red, green, blue.
    pub fog_color: [f32; 3],
    /// `D3DRS_POINTSIZE`
    pub point_size: f32,
    /// `D3DRS_POINTSIZE_MIN`
    pub point_size_min: f32,
    /// `D3DRS_POINTSIZE_MAX`
    pub point_size_max: f32,
    /// The viewport's width and height in pixels, for the half-pixel offset.
    pub viewport_size: [f32; 2],
    /// The user clip planes, in clip space.
    pub clip_planes: [[f32; 4]; 8],
    /// `D3DTSS_BUMPENVMAT00`, `01`, `10` and `11` of each texture stage.
    pub bump_matrices: [[f32; 4]; 8],
    /// `D3DTSS_BUMPENVLSCALE` and `D3DTSS_BUMPENVLOFFSET` of each texture stage.
    pub bump_luminance: [[f32; 2]; 8],
}

impl DrawState {
    // Where things start in the block.
    pub(crate) const ALPHA_REFERENCE: usize = 0;
    pub(crate) const FOG_START: usize = 1;
    pub(crate) const FOG_END: usize = 2;
    pub(crate) const FOG_DENSITY: usize = 3;
    pub(crate) const FOG_COLOR: usize = 4;
    pub(crate) const POINT_SIZE: usize = 7;
    pub(crate) const POINT_SIZE_MIN: usize = 8;
    pub(crate) const POINT_SIZE_MAX: usize = 9;
    pub(crate) const VIEWPORT_SIZE: usize = 10;
    pub(crate) const CLIP_PLANES: usize = 12;
    pub(crate) const BUMP_MATRICES: usize = 44;
    pub(crate) const BUMP_LUMINANCE: usize = 76;

    /// The fields in order, as the shader reads them from a buffer or from specialization constants.
    pub fn to_block(&self) -> Vec<f32> {
        [
            &[self.alpha_reference, self.fog_start, self.fog_end, self.fog_density][..],
            &self.fog_color,
            &[self.point_size, self.point_size_min, self.point_size_max],
            &self.viewport_size,
            self.clip_planes.as_flattened(),
            self.bump_matrices.as_flattened(),
            self.bump_luminance.as_flattened(),
        ]
        .concat()
    }
}

impl Default for DrawState {
    /// A new D3D9 device's state.
    fn default() -> Self {
        Self {
            alpha_reference: 0.0,
            fog_start: 0.0,
            fog_end: 1.0,
            fog_density: 1.0,
            fog_color: [0.0; 3],
            point_size: 1.0,
            point_size_min: 1.0,
            point_size_max: 8192.0,
            viewport_size: [1.0; 2],
            clip_planes: Default::default(),
            bump_matrices: Default::default(),
            bump_luminance: Default::default(),
        }
    }
}

impl PartialEq for DrawState {
    /// Compares bits, so that a state with a NaN equals itself.
    fn eq(&self, other: &Self) -> bool {
        let bits = |state: &Self| state.to_block().into_iter().map(f32::to_bits);
        bits(self).eq(bits(other))
    }
}

impl Eq for DrawState {}

/// `D3DDECLUSAGE`, with its numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Usage {
    Position,
    BlendWeight,
    BlendIndices,
    Normal,
    PointSize,
    TexCoord,
    Tangent,
    Binormal,
    TessFactor,
    PositionT,
    Color,
    Fog,
    Depth,
    Sample,
}

impl Usage {
    pub(crate) const NAMES: [(Self, &str); 14] = [
        (Self::Position, "position"),
        (Self::BlendWeight, "blendweight"),
        (Self::BlendIndices, "blendindices"),
        (Self::Normal, "normal"),
        (Self::PointSize, "psize"),
        (Self::TexCoord, "texcoord"),
        (Self::Tangent, "tangent"),
        (Self::Binormal, "binormal"),
        (Self::TessFactor, "tessfactor"),
        (Self::PositionT, "positiont"),
        (Self::Color, "color"),
        (Self::Fog, "fog"),
        (Self::Depth, "depth"),
        (Self::Sample, "sample"),
    ];

    pub(crate) fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|row| row.1.eq_ignore_ascii_case(name)).map(|row| row.0)
    }
}

/// A D3D9 semantic, such as `texcoord3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Semantic {
    /// The name.
    pub usage: Usage,
    /// The number after it, 0 to 15.
    pub index: u8,
}

impl Semantic {
    /// The semantic `index` of `usage`.
    pub const fn new(usage: Usage, index: u8) -> Self {
        Self { usage, index }
    }

    /// Reads `texcoord3` or `COLOR`.
    pub fn from_name(text: &str) -> Option<Self> {
        let name = text.trim_end_matches(|c: char| c.is_ascii_digit());
        let index = if name.len() == text.len() { 0 } else { text[name.len()..].parse().ok()? };
        (index < 16).then_some(Self::new(Usage::from_name(name)?, index))
    }
}

impl fmt::Display for Semantic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.usage.name(), self.index)
    }
}
