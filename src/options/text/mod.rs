//! The one text form of [`Options`], shared by the command, the layer's settings, the C interface and
//! envelopes: a `key=value` on each line.

mod d3d9;
mod keys;
mod value;

use std::fmt;
use std::str::FromStr;

use super::Options;
use crate::error::{Error, Result, ensure, error};
use value::{Field, items};

const MAX_TEXT_BYTES: usize = 1 << 20;

/// What a [`Key`] takes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Values {
    /// `true` or `false`.
    Bool,
    /// One of these words.
    Choice(Vec<&'static str>),
    /// Text of the form described.
    Text(String),
    /// Items of the form described, with `;` between them.
    List(String),
}

impl fmt::Display for Values {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("true or false"),
            Self::Choice(words) => write!(f, "one of {}", words.join(", ")),
            Self::Text(form) => f.write_str(form),
            Self::List(form) => write!(f, "a list, separated by semicolons, of {form}"),
        }
    }
}

/// One option of the text form.
pub struct Key {
    field: Field<Options>,
    help: &'static str,
}

impl Key {
    /// Every key, in the order in which [`Options`] prints them.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        keys::KEYS.iter()
    }

    /// The key called `name`. Case does not matter, and `-` stands for `_`.
    pub fn find(name: &str) -> Option<&'static Self> {
        let plain = |byte: u8| if byte == b'-' { b'_' } else { byte.to_ascii_lowercase() };
        Self::all().find(|key| key.name().len() == name.len() && key.name().bytes().eq(name.bytes().map(plain)))
    }

    /// Its name, in lower case with underscores.
    pub fn name(&self) -> &'static str {
        self.field.name
    }

    /// What it does, in a sentence.
    pub fn help(&self) -> &'static str {
        self.help
    }

    /// What it takes.
    pub fn values(&self) -> Values {
        (self.field.values)(&Options::default())
    }

    /// Its value in `options`.
    pub fn get(&self, options: &Options) -> String {
        let mut text = String::new();
        (self.field.write)(options, &mut text);
        text
    }

    fn named(name: &str) -> Result<&'static Self> {
        Self::find(name).ok_or_else(|| {
            let names: Vec<_> = Self::all().map(Self::name).collect();
            error!(Options, "there is no option {name:?}; the options are {}", names.join(", "))
        })
    }

    fn set(&self, options: &mut Options, value: &str) -> Result<()> {
        (self.field.read)(options, value)
            .map_err(|fault| error!(Options, "{}: {fault}; it takes {}", self.name(), self.values()))
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Key").field(&self.name()).finish()
    }
}

impl Options {
    /// Sets one option from its text. A list is replaced as a whole. An error leaves the options as they were.
    ///
    /// ```
    /// let mut options = dxlate::Options::default();
    /// options.set("bindings", "per-stage")?;
    /// options.set("bind", "t3:space1 set=0 binding=7")?;
    /// assert_eq!(options.to_string(), "bindings=per-stage\nbind=t3:space1 set=0 binding=7\n");
    /// # Ok::<(), dxlate::Error>(())
    /// ```
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), Error> {
        Key::named(key.trim())?.set(self, value.trim())
    }

    /// Sets the options that `text` names, each as `key=value`, with line ends or `;` between them. `#` starts a
    /// comment, and a key alone means `key=true`. The items given for a list, at once or with its key repeated,
    /// together replace it. An error leaves the options as they were.
    pub fn apply(&mut self, text: &str) -> Result<(), Error> {
        ensure!(text.len() <= MAX_TEXT_BYTES, Limit, "the options are longer than {MAX_TEXT_BYTES} bytes");
        if text.is_empty() {
            return Ok(());
        }
        let mut changed = self.clone();
        let mut lists: Vec<(&Key, String)> = Vec::new();
        for line in text.trim_start_matches('\u{feff}').lines() {
            let line = line.split_once('#').map_or(line, |(before, _)| before);
            let mut open_list = None;
            for piece in items(line) {
                let (name, value) = piece.split_once('=').unwrap_or((piece, "true"));
                let (key, value) = match open_list {
                    Some(list) if Key::find(name.trim()).is_none() => (list, piece),
                    _ => (Key::named(name.trim())?, value.trim()),
                };
                let known = lists.iter_mut().find(|(list, _)| list.name() == key.name());
                open_list = (known.is_some() || matches!(key.values(), Values::List(_))).then_some(key);
                match known {
                    Some((_, list)) => list.extend([";", value]),
                    None if open_list.is_some() => lists.push((key, value.to_owned())),
                    None => key.set(&mut changed, value)?,
                }
            }
        }
        lists.iter().try_for_each(|(key, list)| key.set(&mut changed, list))?;
        *self = changed;
        Ok(())
    }
}

/// The canonical text: what differs from the default, in a fixed order. Parsing it gives equal options.
impl fmt::Display for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let default = Self::default();
        Key::all()
            .filter(|key| !(key.field.equal)(self, &default))
            .try_for_each(|key| writeln!(f, "{}={}", key.name(), key.get(self)))
    }
}

impl FromStr for Options {
    type Err = Error;

    /// [`Options::apply`] on the defaults.
    fn from_str(text: &str) -> Result<Self, Error> {
        let mut options = Self::default();
        options.apply(text)?;
        Ok(options)
    }
}
