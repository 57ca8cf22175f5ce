//! The syntax of a `.shader_test` file: sections of lines of words.

pub type Result<T, E = String> = std::result::Result<T, E>;

pub struct Section<'a> {
    /// What stands between the brackets.
    pub header: &'a str,
    /// The header's line number.
    pub line: usize,
    body: Vec<&'a str>,
}

pub fn sections(text: &str) -> Vec<Section<'_>> {
    let mut sections = Vec::new();
    for (line, text) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        // An HLSL attribute at the start of a line is no header.
        let header = text.trim_end().strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).filter(|header| {
            let names = "require test input preproc effect sampler srv uav cbv rtv dsv vb";
            header.contains(" shader") || names.split(' ').any(|name| header.split(' ').next() == Some(name))
        });
        match (header, sections.last_mut()) {
            (Some(header), _) => sections.push(Section { header, line, body: Vec::new() }),
            (None, Some(section)) => section.body.push(text),
            (None, None) => {}
        }
    }
    sections
}

impl<'a> Section<'a> {
    /// The body as a shader's source, without the comment lines and blank lines that lead to the next section.
    pub fn source(&self) -> String {
        let end =
            self.body.iter().rposition(|line| !line.is_empty() && !line.starts_with('%')).map_or(0, |last| last + 1);
        self.body[..end].iter().flat_map(|&line| [if line.starts_with('%') { "" } else { line }, "\n"]).collect()
    }

    /// The lines that say something, with their numbers.
    pub fn lines(&self) -> impl Iterator<Item = (usize, Words<'a>)> {
        let lines = self.body.iter().map(|line| Words::new(line.split(['%', '#']).next().unwrap_or_default()));
        (self.line + 1..).zip(lines).filter(|(_, words)| !words.is_empty())
    }
}

/// The unread part of a line. Commas are blanks, and a parenthesis is a word.
#[derive(Clone, Copy)]
pub struct Words<'a>(&'a str);

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let end = self.0.find(|c| is_blank(c) || c == '(' || c == ')').map_or(self.0.len(), |end| end.max(1));
        let (word, rest) = self.0.split_at(end);
        *self = Self::new(rest);
        (!word.is_empty()).then_some(word)
    }
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() || c == ',' || c == ';'
}

impl<'a> Words<'a> {
    pub fn new(line: &'a str) -> Self {
        Self(line.trim_start_matches(is_blank).trim_end())
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    pub fn rest(self) -> &'a str {
        self.0
    }

    pub fn word(&mut self) -> Result<&'a str> {
        self.next().ok_or("the line ends early".into())
    }

    /// Passes over `phrase` if it comes next.
    pub fn eat(&mut self, phrase: &str) -> bool {
        let mut ahead = *self;
        let found = phrase.split(' ').all(|word| ahead.next() == Some(word));
        if found {
            *self = ahead;
        }
        found
    }

    /// The value of the first phrase that comes next.
    pub fn choose<T: Copy>(&mut self, choices: &[(&str, T)]) -> Result<T> {
        let chosen = choices.iter().find(|choice| self.eat(choice.0));
        chosen.map(|choice| choice.1).ok_or_else(|| format!("`{}` is not understood", self.0))
    }

    /// What stands between the parentheses that come next.
    pub fn group(&mut self) -> Result<Self> {
        let parts = self.0.strip_prefix('(').and_then(|rest| rest.split_once(')'));
        let (inside, rest) = parts.ok_or_else(|| format!("`{}` lacks parentheses", self.0))?;
        *self = Self::new(rest);
        Ok(Self::new(inside))
    }

    pub fn uint(&mut self) -> Result<u32> {
        Ok(integer(self.word()?)? as u32)
    }

    pub fn uint_or(&mut self, default: u32) -> Result<u32> {
        if self.is_empty() { Ok(default) } else { self.uint() }
    }

    /// All the remaining words.
    pub fn uints(self) -> Result<Vec<u32>> {
        self.map(|word| Ok(integer(word)? as u32)).collect()
    }

    pub fn float(&mut self) -> Result<f32> {
        float(self.word()?)
    }

    pub fn array<T: Copy + Default, const N: usize>(&mut self, read: fn(&mut Self) -> Result<T>) -> Result<[T; N]> {
        let mut values = [T::default(); N];
        for value in &mut values {
            *value = read(self)?;
        }
        Ok(values)
    }
}

/// Decimal or hexadecimal, as two's complement.
pub fn integer(word: &str) -> Result<u64> {
    let digits = word.trim_start_matches('-');
    let value = digits.strip_prefix("0x").map_or(digits.parse(), |digits| u64::from_str_radix(digits, 16));
    let value = value.map_err(|_| format!("`{word}` is no integer"))?;
    Ok(if word.starts_with('-') { value.wrapping_neg() } else { value })
}

pub fn float<T: std::str::FromStr>(word: &str) -> Result<T> {
    let decimal = if word.starts_with("0x") { integer(word)?.to_string() } else { word.into() };
    decimal.parse().or_else(|_| decimal.trim_end_matches('f').parse()).map_err(|_| format!("`{word}` is no number"))
}

/// The type of a value in a `uniform` or `probe` command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scalar {
    F32,
    F64,
    /// With its size in bytes.
    Integer(usize),
}

impl Scalar {
    pub fn size(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F64 => 8,
            Self::Integer(size) => size,
        }
    }

    /// The values, as they lie in memory.
    pub fn encode(self, words: Words<'_>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for word in words {
            let bits = match self {
                Self::F32 => float::<f32>(word)?.to_bits().into(),
                Self::F64 => float::<f64>(word)?.to_bits(),
                Self::Integer(_) => integer(word)?,
            };
            bytes.extend(&bits.to_le_bytes()[..self.size()]);
        }
        Ok(bytes)
    }
}
