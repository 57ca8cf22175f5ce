//! What semantics mean in each stage, and how FXC packs inputs and outputs into registers.

use super::Settings;
use super::names::Names;
use super::source::{Result, require};
use super::tree::{Modifiers, Semantic};
use super::types::Scalar;
use crate::Stage::{self, *};
use crate::format::container::signature::Element;
use crate::ir::{Builtin, Domain, Interpolation, Sampling};

const REGISTERS: u32 = 32;
const RENDER_TARGETS: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Bank {
    Input,
    Output,
    /// What a hull shader's patch function makes and a domain shader takes.
    Patch,
}

/// How a value appears in a signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Listing {
    /// In a register, which it may share with others of the same number.
    Packed(u8),
    Target,
    WithoutRegister,
    Absent,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Meaning {
    pub listing: Listing,
    pub builtin: Option<Builtin>,
    /// A `D3D_NAME`.
    system_value: u32,
    /// Its name starts with `SV_`.
    is_system: bool,
    /// The name that stands for a Direct3D 9 one.
    pub renamed: Option<&'static str>,
}

impl Meaning {
    pub(super) const PLAIN: Self =
        Self { listing: Listing::Packed(0), builtin: None, system_value: 0, is_system: false, renamed: None };

    pub(super) fn is_factor(&self) -> bool {
        matches!(self.builtin, Some(Builtin::EdgeFactor | Builtin::InsideFactor))
    }

    /// What `name` means here; `None` if it cannot be used here.
    pub(super) fn of(name: &str, index: u32, bank: Bank, settings: Settings, domain: Option<Domain>) -> Option<Self> {
        let (stage, name) = (settings.stage, name.to_ascii_lowercase());
        let renamed = match (name.as_str(), stage, bank) {
            _ if !settings.backwards_compatible => None,
            ("position", Vertex, Bank::Output) | ("position" | "vpos", Pixel, Bank::Input) if index == 0 => {
                Some("SV_Position")
            }
            ("color", Pixel, Bank::Output) => Some("SV_Target"),
            ("depth", Pixel, Bank::Output) => Some("SV_Depth"),
            ("vface", Pixel, Bank::Input) => Some("SV_IsFrontFace"),
            _ => None,
        };
        let name = renamed.map_or(name, str::to_ascii_lowercase);
        let meaning = match name.strip_prefix("sv_") {
            Some(name) => system_value(name, index, bank, stage, domain)?,
            None if stage == Compute || (stage, bank) == (Pixel, Bank::Output) => return None,
            None => return Some(Self::PLAIN),
        };
        Some(Self { renamed, is_system: true, ..meaning })
    }
}

fn system_value(name: &str, index: u32, bank: Bank, stage: Stage, domain: Option<Domain>) -> Option<Meaning> {
    use Bank::{Input, Output, Patch};
    use Listing::{Absent, Packed, WithoutRegister};
    let is_varying = stage != Compute && !matches!((stage, bank), (Vertex, Input) | (Pixel, Output) | (_, Patch));
    let meets_rasterizer = matches!((stage, bank), (Pixel, Input) | (Vertex | Domain | Geometry, Output));
    let (listing, builtin, system_value) = match (name, stage, bank) {
        ("position", ..) if is_varying => (Packed(1), Builtin::Position, 1),
        ("clipdistance", ..) if is_varying => (Packed(2), Builtin::ClipDistance, 2),
        ("culldistance", ..) if is_varying => (Packed(2), Builtin::CullDistance, 3),
        ("rendertargetarrayindex" | "viewportarrayindex", ..) if is_varying => {
            let (builtin, system_value) =
                if name.starts_with('r') { (Builtin::Layer, 4) } else { (Builtin::Viewport, 5) };
            return Some(Meaning {
                listing: Packed(0),
                builtin: meets_rasterizer.then_some(builtin),
                system_value,
                ..Meaning::PLAIN
            });
        }
        ("vertexid", Vertex, Input) => (Packed(0), Builtin::VertexId, 6),
        ("instanceid", Vertex, Input) => (Packed(0), Builtin::InstanceId, 8),
        ("primitiveid", Pixel, Input) | ("primitiveid", Geometry, Output) => (Packed(0), Builtin::PrimitiveId, 7),
        ("primitiveid", Geometry, Patch) => (WithoutRegister, Builtin::PrimitiveId, 7),
        ("primitiveid", Hull | Domain, Patch) => (Absent, Builtin::PrimitiveId, 0),
        ("isfrontface", Pixel, Input) => (Packed(0), Builtin::IsFrontFace, 9),
        ("sampleindex", Pixel, Input) => (Packed(0), Builtin::SampleIndex, 10),
        ("coverage", Pixel, Input) => (Absent, Builtin::Coverage, 0),
        ("innercoverage", Pixel, Input) => (Absent, Builtin::InnerCoverage, 0),
        ("target", Pixel, Output) if index < RENDER_TARGETS => {
            return Some(Meaning { listing: Listing::Target, ..Meaning::PLAIN });
        }
        ("depth", Pixel, Output) => (WithoutRegister, Builtin::Depth, 0),
        ("depthgreaterequal", Pixel, Output) => (WithoutRegister, Builtin::DepthGreaterEqual, 0),
        ("depthlessequal", Pixel, Output) => (WithoutRegister, Builtin::DepthLessEqual, 0),
        ("coverage", Pixel, Output) => (WithoutRegister, Builtin::Coverage, 0),
        ("stencilref", Pixel, Output) => (WithoutRegister, Builtin::StencilRef, 0),
        ("dispatchthreadid", Compute, Input) => (Absent, Builtin::ThreadId, 0),
        ("groupid", Compute, Input) => (Absent, Builtin::GroupId, 0),
        ("groupthreadid", Compute, Input) => (Absent, Builtin::ThreadInGroup, 0),
        ("groupindex", Compute, Input) => (Absent, Builtin::ThreadInGroupFlat, 0),
        ("gsinstanceid", Geometry, Patch) | ("outputcontrolpointid", Hull, Patch) => (Absent, Builtin::InvocationId, 0),
        ("domainlocation", Domain, Patch) => (Absent, Builtin::DomainLocation, 0),
        ("tessfactor", Hull | Domain, Patch) => {
            let names: &[u32] = match domain? {
                Domain::Isolines => &[16, 15],
                Domain::Triangles => &[13; 3],
                Domain::Quads => &[11; 4],
            };
            (Packed(0), Builtin::EdgeFactor, *names.get(index as usize)?)
        }
        ("insidetessfactor", Hull | Domain, Patch) => match (domain?, index) {
            (Domain::Triangles, 0) => (Packed(0), Builtin::InsideFactor, 14),
            (Domain::Quads, 0 | 1) => (Packed(0), Builtin::InsideFactor, 12),
            _ => return None,
        },
        // Away from the stage that gives them their meaning, these are passed along like any other value.
        (
            "position" | "clipdistance" | "culldistance" | "rendertargetarrayindex" | "viewportarrayindex",
            Vertex,
            Input,
        )
        | ("position" | "clipdistance" | "culldistance", Hull | Domain, Patch) => return Some(Meaning::PLAIN),
        ("vertexid" | "instanceid" | "primitiveid" | "isfrontface", ..) if is_varying => return Some(Meaning::PLAIN),
        _ => return None,
    };
    (index == 0 || builtin.array_len().is_some()).then_some(Meaning {
        listing,
        builtin: Some(builtin),
        system_value,
        ..Meaning::PLAIN
    })
}

/// A scalar or vector that enters or leaves the shader.
#[derive(Clone, Debug)]
pub(super) struct Varying {
    pub semantic: Semantic,
    pub meaning: Meaning,
    pub bank: Bank,
    pub stream: u8,
    pub scalar: Scalar,
    pub width: u8,
    pub modifiers: Modifiers,
    /// Elements of arrays and the first field of a structure start a register.
    pub starts_register: bool,
    pub register: u32,
    pub component: u8,
}

impl Varying {
    pub(super) fn interpolation(&self) -> (Interpolation, Sampling) {
        let has = |modifier| self.modifiers.has(modifier);
        if has(Modifiers::NOINTERPOLATION)
            || !self.scalar.is_float()
            || self.meaning.builtin == Some(Builtin::IsFrontFace)
        {
            return (Interpolation::Flat, Sampling::Center);
        }
        let is_linear = has(Modifiers::NOPERSPECTIVE) || self.meaning.builtin == Some(Builtin::Position);
        let sampling = match (has(Modifiers::SAMPLE), has(Modifiers::CENTROID)) {
            (true, _) => Sampling::Sample,
            (false, true) => Sampling::Centroid,
            (false, false) => Sampling::Center,
        };
        (if is_linear { Interpolation::NoPerspective } else { Interpolation::Perspective }, sampling)
    }

    pub(super) fn mask(&self) -> u8 {
        ((1 << self.width) - 1) << self.component
    }

    pub(super) fn has_register(&self) -> bool {
        matches!(self.meaning.listing, Listing::Packed(_) | Listing::Target)
    }

    pub(super) fn name<'a>(&self, names: &'a Names) -> &'a str {
        self.meaning.renamed.unwrap_or(&names[self.semantic.name])
    }
}

struct Register {
    bank: Bank,
    stream: u8,
    /// The number of the first varying in it.
    first: usize,
    /// How many components are taken.
    taken: u8,
}

#[derive(Default)]
pub(super) struct Signatures {
    pub varyings: Vec<Varying>,
    registers: Vec<Register>,
}

impl Signatures {
    /// Gives `varying` its register, and returns its number.
    pub(super) fn add(&mut self, mut varying: Varying, settings: Settings) -> Result<usize> {
        match varying.meaning.listing {
            Listing::Packed(_) => self.pack(&mut varying, settings)?,
            Listing::Target => varying.register = varying.semantic.index,
            Listing::WithoutRegister | Listing::Absent => varying.register = u32::MAX,
        }
        self.varyings.push(varying);
        Ok(self.varyings.len() - 1)
    }

    /// Takes the emptiest register that has room and whose values are interpolated alike.
    fn pack(&mut self, varying: &mut Varying, settings: Settings) -> Result<()> {
        let is_attribute = (settings.stage, varying.bank) == (Vertex, Bank::Input);
        let is_position = varying.meaning.builtin == Some(Builtin::Position);
        let is_factor = varying.meaning.is_factor();
        let can_share = !(varying.starts_register || is_attribute || is_position || is_factor || settings.is_d3d9());
        // The layer, the viewport and the sample's index follow only other system values.
        let is_shy = matches!(varying.meaning.system_value, 4 | 5 | 10);
        let is_alike = |other: &Varying| {
            other.meaning.listing == varying.meaning.listing
                && (other.meaning.is_system || !is_shy)
                && (varying.bank == Bank::Patch || other.interpolation() == varying.interpolation())
        };
        let count = self.register_count(varying.bank, varying.stream);
        let own = self.registers.iter_mut().filter(|it| (it.bank, it.stream) == (varying.bank, varying.stream));
        let has_room = |register: &Register| register.taken + varying.width <= 4;
        let shared = (0..).zip(own).filter(|(_, it)| can_share && has_room(it) && is_alike(&self.varyings[it.first]));
        if let Some((number, register)) = shared.min_by_key(|(_, register)| register.taken) {
            (varying.register, varying.component) = (number, register.taken);
            register.taken += varying.width;
            return Ok(());
        }
        let most =
            if (settings.stage, settings.model.major, settings.model.minor) == (Vertex, 4, 0) { 16 } else { REGISTERS };
        require!(
            count < most,
            varying.semantic.at,
            "there are only {most} registers for inputs, and as many for outputs"
        );
        varying.register = count;
        let Varying { bank, stream, width, .. } = *varying;
        self.registers.push(Register { bank, stream, first: self.varyings.len(), taken: width });
        Ok(())
    }

    pub(super) fn register_count(&self, bank: Bank, stream: u8) -> u32 {
        self.registers.iter().filter(|register| (register.bank, register.stream) == (bank, stream)).count() as u32
    }

    /// The first register that no render target takes.
    pub(super) fn render_targets(&self) -> u32 {
        let targets = self.varyings.iter().filter(|varying| varying.meaning.listing == Listing::Target);
        targets.map(|target| target.register + 1).max().unwrap_or(0)
    }

    /// The input, output and patch constant signatures.
    pub(super) fn elements(&self, names: &Names) -> [Vec<Element<'static>>; 3] {
        let mut signatures = [const { Vec::new() }; 3];
        for varying in self.varyings.iter().filter(|varying| varying.meaning.listing != Listing::Absent) {
            let is_primitive_id = varying.bank == Bank::Patch && !varying.has_register();
            signatures[if is_primitive_id { Bank::Input } else { varying.bank } as usize].push(Element {
                stream: varying.stream.into(),
                semantic: varying.name(names).to_owned().into(),
                semantic_index: varying.semantic.index,
                system_value: varying.meaning.system_value,
                component_type: match varying.scalar.storage() {
                    Scalar::Float if varying.meaning.builtin != Some(Builtin::IsFrontFace) => 3,
                    Scalar::Int => 2,
                    _ => 1,
                },
                register: varying.register,
                mask: varying.mask(),
                usage_mask: 0,
                min_precision: match varying.scalar {
                    Scalar::Min16Float => 1,
                    Scalar::Min10Float => 2,
                    Scalar::Min16Int | Scalar::Min12Int => 4,
                    Scalar::Min16Uint => 5,
                    _ => 0,
                },
            });
        }
        for signature in &mut signatures {
            signature.sort_by_key(|element| (element.stream, element.register, element.mask));
        }
        signatures
    }
}
