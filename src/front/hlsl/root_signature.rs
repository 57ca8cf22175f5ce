//! The language of the `[RootSignature("...")]` attribute.

use super::lexer::{Kind, Lexer, Token, parse_integer};
use super::names::Names;
use super::source::{Position, Result, fail, fault, require};
use crate::root_signature::{Parameter, ParameterKind, Range, RootSignature, StaticSampler, Version};
use crate::{Register, RegisterClass, Stage};

/// Names whose values count up from `first`, or are the bits in turn. `-` is a gap.
struct Vocabulary {
    prefix: &'static str,
    names: &'static str,
    first: Option<u32>,
}

const fn bits(prefix: &'static str, names: &'static str) -> Vocabulary {
    Vocabulary { prefix, names, first: None }
}

const fn numbers(prefix: &'static str, first: u32, names: &'static str) -> Vocabulary {
    Vocabulary { prefix, names, first: Some(first) }
}

const ROOT_FLAGS: Vocabulary = bits(
    "",
    "ALLOW_INPUT_ASSEMBLER_INPUT_LAYOUT DENY_VERTEX_SHADER_ROOT_ACCESS DENY_HULL_SHADER_ROOT_ACCESS \
     DENY_DOMAIN_SHADER_ROOT_ACCESS DENY_GEOMETRY_SHADER_ROOT_ACCESS DENY_PIXEL_SHADER_ROOT_ACCESS \
     ALLOW_STREAM_OUTPUT LOCAL_ROOT_SIGNATURE DENY_AMPLIFICATION_SHADER_ROOT_ACCESS DENY_MESH_SHADER_ROOT_ACCESS",
);
const DESCRIPTOR_FLAGS: Vocabulary = bits(
    "",
    "DESCRIPTORS_VOLATILE DATA_VOLATILE DATA_STATIC_WHILE_SET_AT_EXECUTE DATA_STATIC - - - - - - - - - - - - \
     DESCRIPTORS_STATIC_KEEPING_BUFFER_BOUNDS_CHECKS",
);
const VISIBILITIES: Vocabulary = numbers("SHADER_VISIBILITY_", 0, "ALL VERTEX HULL DOMAIN GEOMETRY PIXEL");
const ADDRESS_MODES: Vocabulary = numbers("TEXTURE_ADDRESS_", 1, "WRAP MIRROR CLAMP BORDER MIRROR_ONCE");
const COMPARISONS: Vocabulary =
    numbers("COMPARISON_", 1, "NEVER LESS EQUAL LESS_EQUAL GREATER NOT_EQUAL GREATER_EQUAL ALWAYS");
const BORDERS: Vocabulary = numbers("STATIC_BORDER_COLOR_", 0, "TRANSPARENT_BLACK OPAQUE_BLACK OPAQUE_WHITE");
const FILTERS: [(&str, u32); 9] = [
    ("MIN_MAG_MIP_POINT", 0),
    ("MIN_MAG_POINT_MIP_LINEAR", 0x1),
    ("MIN_POINT_MAG_LINEAR_MIP_POINT", 0x4),
    ("MIN_POINT_MAG_MIP_LINEAR", 0x5),
    ("MIN_LINEAR_MAG_MIP_POINT", 0x10),
    ("MIN_LINEAR_MAG_POINT_MIP_LINEAR", 0x11),
    ("MIN_MAG_LINEAR_MIP_POINT", 0x14),
    ("MIN_MAG_MIP_LINEAR", 0x15),
    ("ANISOTROPIC", 0x55),
];
const ANISOTROPIC: u32 = 0x55;
const UNBOUNDED: u32 = u32::MAX;

impl Vocabulary {
    fn value(&self, text: &str) -> Option<u32> {
        let find = |word: &str| {
            self.names.split(' ').position(|name| name != "-" && Some(name) == word.strip_prefix(self.prefix))
        };
        match self.first {
            Some(first) => Some(first + find(text)? as u32),
            None if text == "0" => Some(0),
            None => text.split('|').try_fold(0, |all, word| Some(all | 1 << find(word)?)),
        }
    }
}

fn filter(text: &str) -> Option<u32> {
    let text = text.strip_prefix("FILTER_")?;
    (0..).zip(["", "COMPARISON_", "MINIMUM_", "MAXIMUM_"]).find_map(|(reduction, prefix)| {
        FILTERS
            .iter()
            .find(|(name, _)| Some(*name) == text.strip_prefix(prefix))
            .map(|(_, value)| reduction << 7 | value)
    })
}

fn count(text: &str) -> Option<u32> {
    match text {
        "UNBOUNDED" | "DESCRIPTOR_RANGE_OFFSET_APPEND" => Some(UNBOUNDED),
        _ => parse_integer(text).map(|(value, _)| value),
    }
}

/// `NAME(value, key = value, NAME(...))`, in upper case. A value alone has the empty key.
struct Clause {
    name: String,
    settings: Vec<(String, String)>,
    inner: Vec<Clause>,
    at: Position,
}

impl Clause {
    fn parse(tokens: &mut &[Token], names: &Names, is_inner: bool, at: Position) -> Result<Self> {
        let upper = |token: &Token| token.spelling(names).to_ascii_uppercase();
        let (name, rest) = match tokens {
            [name, open, rest @ ..] if open.is("(") => (upper(name), rest),
            _ => fail!(at, "in the root signature, expected a name and '('"),
        };
        let mut clause = Self { name, settings: Vec::new(), inner: Vec::new(), at };
        *tokens = rest;
        loop {
            let length = tokens.iter().position(|token| matches!(token.punctuator(), b"(" | b")" | b","));
            let Some(length) = length else { fail!(at, "in the root signature, {} is never closed", clause.name) };
            if tokens[length].is("(") && !is_inner {
                clause.inner.push(Self::parse(tokens, names, true, at)?);
            } else if let Some(setting) = tokens.split_off(..length).filter(|setting| !setting.is_empty()) {
                let text: String = setting.iter().map(upper).collect();
                let (key, value) = text.split_once('=').unwrap_or(("", &text));
                clause.settings.push((key.into(), value.into()));
            }
            match tokens.split_off_first().map(Token::punctuator) {
                Some(b")") => return Ok(clause),
                Some(b",") => {}
                _ => fail!(at, "in the root signature, expected ',' or ')' in {}", clause.name),
            }
        }
    }

    /// Removes a setting and reads its value. `default` is `None` for one that must be there.
    fn take<T>(&mut self, key: &str, default: Option<T>, read: impl Fn(&str) -> Option<T>) -> Result<T> {
        let given = self.settings.iter().position(|(other, _)| other.eq_ignore_ascii_case(key));
        let (what, name) = (if key.is_empty() { "first argument" } else { key }, &self.name);
        match given.map(|index| self.settings.remove(index).1) {
            Some(text) => {
                read(&text).ok_or_else(|| fault!(self.at, "in the root signature, {text} is no {what} for {name}"))
            }
            None => default.ok_or_else(|| fault!(self.at, "in the root signature, {name} needs its {what}")),
        }
    }

    fn named(&mut self, key: &str, default: u32, vocabulary: &Vocabulary) -> Result<u32> {
        self.take(key, Some(default), |text| vocabulary.value(text))
    }

    fn float(&mut self, key: &str, default: f32) -> Result<f32> {
        self.take(key, Some(default), |text| text.trim_end_matches('F').parse().ok())
    }

    fn register(&mut self) -> Result<Register> {
        let (class, letter) = match self.name.as_str() {
            "CBV" | "ROOTCONSTANTS" => (RegisterClass::ConstantBuffer, 'B'),
            "SRV" => (RegisterClass::Srv, 'T'),
            "UAV" => (RegisterClass::Uav, 'U'),
            "SAMPLER" | "STATICSAMPLER" => (RegisterClass::Sampler, 'S'),
            name => fail!(self.at, "a root signature has no {name}"),
        };
        let index = self.take("", None, |text| text.strip_prefix(letter)?.parse().ok())?;
        Ok(Register::new(class, self.take("space", Some(0), count)?, index))
    }

    fn stage(&mut self) -> Result<Option<Stage>> {
        let stages = [Stage::Vertex, Stage::Hull, Stage::Domain, Stage::Geometry, Stage::Pixel];
        Ok(self.named("visibility", 0, &VISIBILITIES)?.checked_sub(1).map(|index| stages[index as usize]))
    }

    fn range(mut self) -> Result<Range> {
        let range = Range {
            register: self.register()?,
            count: self.take("numDescriptors", Some(1), count)?,
            flags: self.named("flags", 0, &DESCRIPTOR_FLAGS)?,
            offset: self.take("offset", Some(UNBOUNDED), count)?,
        };
        self.finish().map(|()| range)
    }

    fn parameter(&mut self) -> Result<Parameter> {
        let kind = match self.name.as_str() {
            "DESCRIPTORTABLE" => ParameterKind::Table(self.inner.drain(..).map(Self::range).collect::<Result<_>>()?),
            "ROOTCONSTANTS" => ParameterKind::Constants {
                register: self.register()?,
                count: self.take("num32BitConstants", None, count)?,
            },
            _ => ParameterKind::Descriptor {
                register: self.register()?,
                flags: self.named("flags", 0, &DESCRIPTOR_FLAGS)?,
            },
        };
        Ok(Parameter { stage: self.stage()?, kind })
    }

    fn sampler(&mut self) -> Result<StaticSampler> {
        let [u, v, w] = ["addressU", "addressV", "addressW"].map(|key| self.named(key, 1, &ADDRESS_MODES));
        Ok(StaticSampler {
            register: self.register()?,
            stage: self.stage()?,
            filter: self.take("filter", Some(ANISOTROPIC), filter)?,
            address: [u?, v?, w?],
            mip_lod_bias: self.float("mipLODBias", 0.0)?,
            max_anisotropy: self.take("maxAnisotropy", Some(16), count)?,
            comparison: self.named("comparisonFunc", 4, &COMPARISONS)?,
            border_color: self.named("borderColor", 2, &BORDERS)?,
            min_lod: self.float("minLOD", 0.0)?,
            max_lod: self.float("maxLOD", f32::MAX)?,
            flags: 0,
        })
    }

    fn finish(self) -> Result<()> {
        let mut unread = self.settings.iter().map(|(key, value)| if key.is_empty() { value } else { key });
        match unread.next().or(self.inner.first().map(|inner| &inner.name)) {
            Some(word) => fail!(self.at, "in the root signature, {} does not take {word}", self.name),
            None => Ok(()),
        }
    }
}

/// The `RTS0` chunk for `text`, a string that stands at `at`.
pub(super) fn compile(text: &str, at: Position) -> Result<Vec<u8>> {
    let text = text.replace("\\n", " ").replace("\\t", " ").replace('\\', " ");
    let (mut lexer, mut names, mut tokens) = (Lexer::new(0), Names::default(), Vec::new());
    loop {
        match lexer.next(&text, &mut names).map_err(|error| fault!(at, "in the root signature, {}", error.message))? {
            Token { kind: Kind::End, .. } => break,
            token => tokens.push(token),
        }
    }
    let mut signature =
        RootSignature { version: Version::V1_1, flags: 0, parameters: Vec::new(), static_samplers: Vec::new() };
    let mut rest = &tokens[..];
    while !rest.is_empty() {
        let mut clause = Clause::parse(&mut rest, &names, false, at)?;
        match clause.name.as_str() {
            "ROOTFLAGS" => signature.flags = clause.named("", 0, &ROOT_FLAGS)?,
            "STATICSAMPLER" => signature.static_samplers.push(clause.sampler()?),
            _ => signature.parameters.push(clause.parameter()?),
        }
        clause.finish()?;
        require!(rest.split_off_first().is_none_or(|token| token.is(",")), at, "in the root signature, expected ','");
    }
    signature.to_chunk().map_err(|error| fault!(at, "{}", error.message()))
}
