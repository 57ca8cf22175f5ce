//! How each type of value is spelled.

use std::fmt::Write;

use super::Values;
use crate::options::{RootSignatureSource, Slot};
use crate::{Feature, Features, Register, RegisterClass, Stage};

/// Lists are searched once for each resource, so their length needs a bound.
const MAX_ITEMS: usize = 4096;

/// The error is what is wrong, such as `"x" is not allowed`; the key adds its name and what it takes.
pub(super) type Parsed<T> = Result<T, String>;

pub(super) trait Value: Sized + PartialEq {
    fn values() -> Values;
    fn parse(text: &str) -> Parsed<Self>;
    fn write(&self, out: &mut String);

    /// Changes the value. Only a set of features depends on what it was.
    fn read(&mut self, text: &str) -> Parsed<()> {
        Self::parse(text).map(|value| *self = value)
    }
}

pub(super) fn not_allowed(text: &str) -> String {
    format!("{text:?} is not allowed")
}

pub(super) fn values_of<T: Value>(_: &T) -> Values {
    T::values()
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', '\t', ',']).filter(|word| !word.is_empty())
}

pub(super) fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split(';').map(str::trim).filter(|item| !item.is_empty())
}

/// A named part of a `T`.
pub(super) struct Field<T> {
    pub name: &'static str,
    pub values: fn(&T) -> Values,
    pub read: fn(&mut T, &str) -> Parsed<()>,
    pub write: fn(&T, &mut String),
    pub equal: fn(&T, &T) -> bool,
}

/// `field!("set" slot.set)` makes a [`Field`].
macro_rules! field {
    ($name:literal $($path:ident).+) => {
        Field {
            name: $name,
            values: |whole| values_of(&whole.$($path).+),
            read: |whole, text| whole.$($path).+.read(text),
            write: |whole, out| Value::write(&whole.$($path).+, out),
            equal: |a, b| a.$($path).+ == b.$($path).+,
        }
    };
}

/// Spells each variant of an enum as a word.
macro_rules! choice {
    ($type:ty { $($word:literal $variant:ident)* }) => {
        impl Value for $type {
            fn values() -> Values {
                Values::Choice(vec![$($word),*])
            }

            fn parse(text: &str) -> Parsed<Self> {
                match text.to_ascii_lowercase().replace('_', "-").as_str() {
                    $($word => Ok(Self::$variant),)*
                    _ => Err(not_allowed(text)),
                }
            }

            fn write(&self, out: &mut String) {
                out.push_str(match self { $(Self::$variant => $word,)* });
            }
        }
    };
}

/// Spells a struct as its first field, then `name=value` words. Those after the `;` may be left out.
macro_rules! record {
    ($type:ty = $blank:expr, $($name:literal $($path:ident).+),+; $($optional:literal $($place:ident).+),*) => {
        const _: () = {
            const RECORD: Record<$type> = Record {
                blank: || $blank,
                required: &[$(field!($name $($path).+)),+],
                optional: &[$(field!($optional $($place).+)),*],
            };

            impl Value for $type {
                fn values() -> Values {
                    RECORD.values()
                }

                fn parse(text: &str) -> Parsed<Self> {
                    RECORD.parse(text)
                }

                fn write(&self, out: &mut String) {
                    RECORD.write(self, out);
                }
            }
        };
    };
}

pub(super) use {choice, field, record};

pub(super) struct Record<T: 'static> {
    pub blank: fn() -> T,
    pub required: &'static [Field<T>],
    pub optional: &'static [Field<T>],
}

impl<T> Record<T> {
    pub(super) fn values(&self) -> Values {
        let first = self.required[0].name.to_uppercase();
        let required = self.required[1..].iter().map(|field| format!(" {}=", field.name));
        let optional = self.optional.iter().map(|field| format!(" [{}=]", field.name));
        Values::Text(format!("`{first}{}`", required.chain(optional).collect::<String>()))
    }

    pub(super) fn parse(&self, text: &str) -> Parsed<T> {
        let mut record = (self.blank)();
        let mut seen = Vec::new();
        for word in words(text) {
            let (name, value) = word.split_once('=').unwrap_or((self.required[0].name, word));
            let field = self.required.iter().chain(self.optional).find(|field| field.name.eq_ignore_ascii_case(name));
            let field = field.ok_or_else(|| format!("{text:?} has the unknown part {name:?}"))?;
            if seen.contains(&field.name) {
                return Err(format!("{text:?} gives {} twice", field.name));
            }
            seen.push(field.name);
            if (field.read)(&mut record, value).is_err() {
                return Err(format!("in {text:?}, {} must be {}", field.name, (field.values)(&record)));
            }
        }
        match self.required.iter().find(|field| !seen.contains(&field.name)) {
            Some(missing) => Err(format!("{text:?} lacks its {}", missing.name)),
            None => Ok(record),
        }
    }

    pub(super) fn write(&self, record: &T, out: &mut String) {
        let blank = (self.blank)();
        let start = out.len();
        (self.required[0].write)(record, out);
        if out.len() == start {
            // An empty word would not be read back.
            out.extend([self.required[0].name, "="]);
        }
        let changed = self.optional.iter().filter(|field| !(field.equal)(record, &blank));
        for field in self.required[1..].iter().chain(changed) {
            out.extend([" ", field.name, "="]);
            (field.write)(record, out);
        }
    }
}

impl Value for bool {
    fn values() -> Values {
        Values::Bool
    }

    fn parse(text: &str) -> Parsed<Self> {
        match text.to_ascii_lowercase().as_str() {
            "true" | "1" | "on" | "yes" => Ok(true),
            "false" | "0" | "off" | "no" => Ok(false),
            _ => Err(not_allowed(text)),
        }
    }

    fn write(&self, out: &mut String) {
        out.push_str(if *self { "true" } else { "false" });
    }
}

macro_rules! numbers {
    ($($type:ty)*) => {$(
        impl Value for $type {
            fn values() -> Values {
                Values::Text(if Self::BITS < 32 { format!("a number up to {}", Self::MAX) } else { "a number".into() })
            }

            fn parse(text: &str) -> Parsed<Self> {
                match text.to_ascii_lowercase().as_str() {
                    "unbounded" if Self::BITS == 32 => Ok(Self::MAX),
                    digits => digits.strip_prefix("0x").map_or(digits.parse(), |hex| Self::from_str_radix(hex, 16)),
                }
                .map_err(|_| not_allowed(text))
            }

            fn write(&self, out: &mut String) {
                let _ = if u32::from(*self) == u32::MAX { write!(out, "unbounded") } else { write!(out, "{self}") };
            }
        }
    )*};
}

numbers!(u8 u16 u32);

fn parse_hex(digits: &[u8]) -> Option<u8> {
    let [high, low] = *digits else { return None };
    Some((char::from(high).to_digit(16)? << 4 | char::from(low).to_digit(16)?) as u8)
}

/// A name. Anything in it that could be taken for syntax is written as `%` and two hexadecimal digits.
impl Value for String {
    fn values() -> Values {
        Values::Text("a name".into())
    }

    fn parse(text: &str) -> Parsed<Self> {
        let mut pieces = text.as_bytes().split(|&byte| byte == b'%');
        let mut bytes = pieces.next().unwrap_or_default().to_vec();
        for piece in pieces {
            bytes.push(piece.get(..2).and_then(parse_hex).ok_or_else(|| not_allowed(text))?);
            bytes.extend(&piece[2..]);
        }
        Self::from_utf8(bytes).map_err(|_| not_allowed(text))
    }

    fn write(&self, out: &mut String) {
        for byte in self.bytes() {
            let plain = byte.is_ascii_alphanumeric() || byte == b'_';
            let _ = if plain { out.write_char(byte.into()) } else { write!(out, "%{byte:02x}") };
        }
    }
}

impl<T: Value> Value for Option<T> {
    fn values() -> Values {
        match T::values() {
            Values::Choice(words) => Values::Choice([&["none"], &words[..]].concat()),
            Values::List(form) => Values::List(format!("{form}, or none")),
            other => Values::Text(format!("{other}, or none")),
        }
    }

    fn parse(text: &str) -> Parsed<Self> {
        if text.eq_ignore_ascii_case("none") { Ok(None) } else { T::parse(text).map(Some) }
    }

    fn write(&self, out: &mut String) {
        match self {
            Some(value) => value.write(out),
            None => out.push_str("none"),
        }
    }
}

impl<T: Value> Value for Vec<T> {
    fn values() -> Values {
        Values::List(T::values().to_string())
    }

    fn parse(text: &str) -> Parsed<Self> {
        if items(text).nth(MAX_ITEMS).is_some() {
            return Err(format!("there are more than {MAX_ITEMS} items"));
        }
        items(text).map(T::parse).collect()
    }

    fn write(&self, out: &mut String) {
        for (i, item) in self.iter().enumerate() {
            out.push_str(if i == 0 { "" } else { "; " });
            item.write(out);
        }
    }
}

/// A swizzle.
impl Value for [u8; 4] {
    fn values() -> Values {
        Values::Text("four of the letters rgba or xyzw".into())
    }

    fn parse(text: &str) -> Parsed<Self> {
        let component = |letter: char| "rgbaxyzw".find(letter.to_ascii_lowercase()).map(|at| at as u8 % 4);
        let components: Option<Vec<u8>> = text.chars().map(component).collect();
        components.and_then(|components| components.try_into().ok()).ok_or_else(|| not_allowed(text))
    }

    fn write(&self, out: &mut String) {
        out.extend(self.map(|component| "rgba".chars().nth(component.into()).unwrap_or('?')));
    }
}

const REGISTER_PREFIXES: [(RegisterClass, &str); 5] = [
    (RegisterClass::Srv, "t"),
    (RegisterClass::Sampler, "s"),
    (RegisterClass::ConstantBuffer, "b"),
    (RegisterClass::Uav, "u"),
    (RegisterClass::Counter, "counter"),
];

impl Value for Register {
    fn values() -> Values {
        Values::Text("a register such as t3, s0, b1, u2:space1 or counter2".into())
    }

    fn parse(text: &str) -> Parsed<Self> {
        let lower = text.to_ascii_lowercase();
        let (register, space) = lower.split_once(":space").unwrap_or((&lower, "0"));
        let of_class = |&(class, prefix): &(_, &str)| {
            Some(Self::new(class, space.parse().ok()?, register.strip_prefix(prefix)?.parse().ok()?))
        };
        REGISTER_PREFIXES.iter().find_map(of_class).ok_or_else(|| not_allowed(text))
    }

    fn write(&self, out: &mut String) {
        let _ = write!(out, "{}{}", REGISTER_PREFIXES[self.class as usize].1, self.index);
        if self.space != 0 {
            let _ = write!(out, ":space{}", self.space);
        }
    }
}

impl Value for Slot {
    fn values() -> Values {
        Values::Text("`SET:BINDING`".into())
    }

    fn parse(text: &str) -> Parsed<Self> {
        let (set, binding) = text.split_once(':').ok_or_else(|| not_allowed(text))?;
        Ok(Self::new(u32::parse(set.trim())?, u32::parse(binding.trim())?))
    }

    fn write(&self, out: &mut String) {
        let _ = write!(out, "{}:{}", self.set, self.binding);
    }
}

impl Value for Stage {
    fn values() -> Values {
        Values::Choice(Self::NAMES.map(|(_, name)| name).to_vec())
    }

    fn parse(text: &str) -> Parsed<Self> {
        let row = Self::NAMES.iter().find(|(_, name)| name.eq_ignore_ascii_case(text));
        row.map(|&(stage, _)| stage).ok_or_else(|| not_allowed(text))
    }

    fn write(&self, out: &mut String) {
        out.push_str(Self::NAMES[*self as usize].1);
    }
}

impl Value for Features {
    fn values() -> Values {
        Values::Text("all, none or Vulkan feature names, with commas; -NAME takes one out and +NAME adds one".into())
    }

    fn parse(text: &str) -> Parsed<Self> {
        let mut features = Self::ALL;
        features.read(text).map(|()| features)
    }

    fn read(&mut self, text: &str) -> Parsed<()> {
        let feature = |name| {
            let feature = Self::ALL.iter().find(|feature: &Feature| feature.name().eq_ignore_ascii_case(name));
            feature.ok_or_else(|| format!("{name:?} is not a feature that dxlate uses"))
        };
        let mut features = if text.starts_with(['+', '-']) { *self } else { Self::NONE };
        for word in words(text) {
            match word.strip_prefix('-') {
                Some(name) => features.remove(feature(name)?),
                None if word.eq_ignore_ascii_case("all") => features = Self::ALL,
                None if word.eq_ignore_ascii_case("none") => features = Self::NONE,
                None => features.insert(feature(word.trim_start_matches('+'))?),
            }
        }
        *self = features;
        Ok(())
    }

    fn write(&self, out: &mut String) {
        let missing = Self::ALL.difference(*self);
        let (start, joint, listed) =
            if missing.iter().count() < self.iter().count() { ("all", ",-", missing) } else { ("none", ",", *self) };
        out.push_str(start);
        out.extend(listed.iter().flat_map(|feature| [joint, feature.name()]));
    }
}

impl Value for RootSignatureSource {
    fn values() -> Values {
        Values::Text("none, embedded, or a serialized root signature in hexadecimal".into())
    }

    fn parse(text: &str) -> Parsed<Self> {
        match text.to_ascii_lowercase().as_str() {
            "none" => Ok(Self::None),
            "embedded" => Ok(Self::Embedded),
            hex => {
                let bytes: Option<_> = hex.as_bytes().chunks(2).map(parse_hex).collect();
                bytes.map(Self::Serialized).ok_or_else(|| not_allowed(text))
            }
        }
    }

    fn write(&self, out: &mut String) {
        match self {
            Self::None => out.push_str("none"),
            Self::Embedded => out.push_str("embedded"),
            Self::Serialized(bytes) => bytes.iter().for_each(|byte| _ = write!(out, "{byte:02x}")),
        }
    }
}
