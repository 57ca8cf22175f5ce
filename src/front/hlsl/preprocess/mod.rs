//! The preprocessor: directives, includes and conditional text.

mod condition;
mod macros;

use std::io::Read;
use std::path::{Path, PathBuf};

use super::lexer::{Kind, Lexer, Token, parse_integer};
use super::limits::{self, Depth};
use super::names::{Names, word};
use super::source::{Diagnostic, Position, Result, Sources, fail, fault, require, warn};
use super::types::Major;
use crate::HlslOptions;
use macros::Macro;

/// A file that is being read.
struct Reader {
    file: usize,
    lexer: Lexer,
    /// The token after the end of a directive.
    ahead: Option<Token>,
    /// How many conditionals were open when it began.
    outer_conditionals: usize,
}

struct Conditional {
    at: Position,
    /// Whether the text of the current branch is kept.
    active: bool,
    /// Whether no later branch can be.
    settled: bool,
    seen_else: bool,
}

struct Preprocessor<'a> {
    options: &'a HlslOptions,
    sources: &'a mut Sources,
    names: &'a mut Names,
    diagnostics: &'a mut Vec<Diagnostic>,
    depth: Depth,
    readers: Vec<Reader>,
    conditionals: Vec<Conditional>,
    /// Indexed by name.
    macros: Vec<Option<Macro>>,
    /// Tokens to read before the file's, the next one last.
    pending: Vec<Token>,
    /// How much macros have produced.
    expansion: usize,
    /// Files that said `#pragma once`.
    once: Vec<PathBuf>,
    major: Option<Major>,
}

/// The tokens of `source`, ending with [`Kind::End`].
pub(super) fn preprocess(
    source: &[u8],
    options: &HlslOptions,
    sources: &mut Sources,
    names: &mut Names,
    diagnostics: &mut Vec<Diagnostic>,
    depth: Depth,
) -> Result<Vec<Token>> {
    let mut preprocessor = Preprocessor {
        options,
        sources,
        names,
        diagnostics,
        depth,
        readers: Vec::new(),
        conditionals: Vec::new(),
        macros: Vec::new(),
        pending: Vec::new(),
        expansion: 0,
        once: Vec::new(),
        major: options.row_major.then_some(Major::Row),
    };
    preprocessor.open(options.path.clone().unwrap_or_else(|| "<source>".into()), source, Position(0))?;
    for (name, value) in options.defines.iter().rev() {
        preprocessor.open("<define>".into(), format!("#define {name} {value}").as_bytes(), Position(0))?;
    }

    let mut tokens = Vec::with_capacity((source.len() / 3).min(limits::TOKENS));
    loop {
        let token = preprocessor.next_expanded()?;
        require!(tokens.len() < limits::TOKENS, Limit: token.at, "the source has more than {} tokens", limits::TOKENS);
        tokens.push(Token { major: preprocessor.major, ..token });
        if token.kind == Kind::End {
            return Ok(tokens);
        }
    }
}

impl Preprocessor<'_> {
    fn open(&mut self, path: PathBuf, bytes: &[u8], at: Position) -> Result<()> {
        let file = self.sources.add(path, bytes, at)?;
        let lexer = Lexer::new(self.sources.files[file].start);
        self.readers.push(Reader { file, lexer, ahead: None, outer_conditionals: self.conditionals.len() });
        Ok(())
    }

    fn reader(&mut self) -> &mut Reader {
        self.readers.last_mut().expect("the main file is never closed")
    }

    fn lex(&mut self) -> Result<Token> {
        let reader = self.readers.last_mut().expect("the main file is never closed");
        match reader.ahead.take() {
            Some(token) => Ok(token),
            None => reader.lexer.next(&self.sources.files[reader.file].text, self.names),
        }
    }

    fn is_active(&self) -> bool {
        self.conditionals.last().is_none_or(|conditional| conditional.active)
    }

    /// The next token of the files, with directives carried out.
    fn next_in_file(&mut self) -> Result<Token> {
        loop {
            let token = self.lex()?;
            if token.kind == Kind::End {
                let outer = self.reader().outer_conditionals;
                for open in self.conditionals.split_off(outer) {
                    warn(self.diagnostics, open.at, format_args!("this conditional has no #endif"));
                }
                if self.readers.len() == 1 {
                    return Ok(token);
                }
                self.readers.pop();
            } else if token.starts_line && token.is("#") {
                self.directive(token.at)?;
            } else if self.is_active() {
                return Ok(token);
            }
        }
    }

    fn rest_of_line(&mut self) -> Result<Vec<Token>> {
        let mut line = Vec::new();
        loop {
            let token = self.lex()?;
            if token.starts_line {
                self.reader().ahead = Some(token);
                return Ok(line);
            }
            line.push(token);
        }
    }

    fn directive(&mut self, at: Position) -> Result<()> {
        let line = self.rest_of_line()?;
        let Some((first, rest)) = line.split_first() else { return Ok(()) };
        let name = rest.first().and_then(Token::word).ok_or(at);
        let macro_name = || name.map_err(|at| fault!(at, "expected the name of a macro"));
        match &self.names[first.word().unwrap_or(word::EMPTY)] {
            "if" => self.open_conditional(at, |this| this.evaluate(rest, at)),
            "ifdef" => self.open_conditional(at, |this| Ok(this.is_defined(macro_name()?))),
            "ifndef" => self.open_conditional(at, |this| Ok(!this.is_defined(macro_name()?))),
            "elif" => self.next_branch(at, Some(rest)),
            "else" => self.next_branch(at, None),
            "endif" => {
                self.close_conditional(at);
                Ok(())
            }
            _ if !self.is_active() => Ok(()),
            "define" => self.define(macro_name()?, &rest[1..]),
            "undef" => {
                self.macros.get_mut(macro_name()?.index()).map(Option::take);
                Ok(())
            }
            "include" => self.include(rest, at),
            "line" => self.renumber(rest, at),
            "pragma" => {
                self.pragma(rest);
                Ok(())
            }
            "error" => fail!(at, "#error {}", self.spell(rest)),
            _ if matches!(first.kind, Kind::Number(_)) => self.renumber(&line, at),
            _ => fail!(at, "#{} is not a directive", first.spelling(self.names)),
        }
    }

    fn open_conditional(&mut self, at: Position, condition: impl FnOnce(&mut Self) -> Result<bool>) -> Result<()> {
        let outer = self.is_active();
        let active = outer && condition(self)?;
        self.conditionals.push(Conditional { at, active, settled: active || !outer, seen_else: false });
        Ok(())
    }

    fn close_conditional(&mut self, at: Position) -> Option<Conditional> {
        let outer = self.reader().outer_conditionals;
        let is_open = self.conditionals.len() > outer;
        if !is_open {
            warn(self.diagnostics, at, format_args!("there is no #if for this directive"));
        }
        self.conditionals.pop_if(|_| is_open)
    }

    fn next_branch(&mut self, at: Position, condition: Option<&[Token]>) -> Result<()> {
        if self.conditionals.last().is_some_and(|open| open.seen_else) {
            warn(self.diagnostics, at, format_args!("this follows an #else, and is ignored"));
            return Ok(());
        }
        let Some(Conditional { at: start, settled, .. }) = self.close_conditional(at) else { return Ok(()) };
        let active = !settled && condition.map_or(Ok(true), |condition| self.evaluate(condition, at))?;
        self.conditionals.push(Conditional {
            at: start,
            active,
            settled: settled || active,
            seen_else: condition.is_none(),
        });
        Ok(())
    }

    fn include(&mut self, line: &[Token], at: Position) -> Result<()> {
        let line =
            if line.first().and_then(Token::word).is_some() { self.expand_all(line, at)? } else { line.to_vec() };
        let name = match &line[..] {
            [Token { kind: Kind::String(name), .. }, ..] => self.names[*name].to_owned(),
            [open, name @ .., close] if open.is("<") && close.is(">") => self.spell(name),
            _ => fail!(at, "expected a file name in quotes or angle brackets"),
        };
        let depth = self.readers.len();
        require!(depth <= limits::INCLUDE_DEPTH, Limit: at, "includes nest more than {} deep", limits::INCLUDE_DEPTH);
        require!(self.sources.files.len() <= limits::INCLUDES, Limit: at, "more than {} includes", limits::INCLUDES);

        // As in FXC: beside each open file, the innermost first, and then in the include folders.
        let open_files = self.readers.iter().rev().filter(|reader| match reader.file {
            0 => self.options.path.is_some(),
            // The defines come next, and lie in no folder.
            file => file > self.options.defines.len(),
        });
        let folders = open_files.filter_map(|reader| self.sources.files[reader.file].path.parent());
        let mut folders = folders.chain(self.options.include_dirs.iter().map(PathBuf::as_path));
        let relative = name.replace('\\', "/");
        let Some(path) = folders.find_map(|folder| find_file(folder, &relative)) else {
            fail!(at, "cannot find the include file \"{name}\"");
        };
        if !self.once.is_empty() && path.canonicalize().is_ok_and(|path| self.once.contains(&path)) {
            return Ok(());
        }
        let mut bytes = Vec::new();
        std::fs::File::open(&path)
            .and_then(|file| file.take(limits::SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| fault!(at, "cannot read {}: {error}", path.display()))?;
        self.open(path, &bytes, at)
    }

    fn renumber(&mut self, line: &[Token], at: Position) -> Result<()> {
        let line = self.expand_all(line, at)?;
        let number = match line.first().map(|token| token.kind) {
            Some(Kind::Number(number)) => parse_integer(&self.names[number]),
            _ => None,
        };
        let Some((number, _)) = number else { fail!(at, "expected a line number") };
        let name = match line.get(1).map(|token| token.kind) {
            Some(Kind::String(name)) => self.names[name].replace("\\\\", "\\"),
            _ => self.sources.locate(at).0,
        };
        self.charge(name.len(), at)?;
        let (next_line, file) = (self.sources.line_of(at).1 + 1, self.reader().file);
        self.sources.files[file].renumberings.push((next_line, number, name));
        Ok(())
    }

    /// Other pragmas tune warnings, and are ignored.
    fn pragma(&mut self, line: &[Token]) {
        let word_at = |index: usize| line.get(index).and_then(Token::word).unwrap_or(word::EMPTY);
        match (&self.names[word_at(0)], word_at(2)) {
            ("pack_matrix", word::ROW_MAJOR) => self.major = Some(Major::Row),
            ("pack_matrix", word::COLUMN_MAJOR) => self.major = Some(Major::Column),
            ("once", _) => {
                let file = self.reader().file;
                self.once.extend(self.sources.files[file].path.canonicalize());
            }
            _ => {}
        }
    }

    fn spell(&self, tokens: &[Token]) -> String {
        let mut text = String::new();
        for token in tokens {
            if token.follows_space && !text.is_empty() {
                text.push(' ');
            }
            text += &token.spelling(self.names);
            if text.len() > limits::EXPANSION {
                break;
            }
        }
        text
    }
}

/// Shaders come from Windows, where the case of a file name does not matter.
fn find_file(folder: &Path, relative: &str) -> Option<PathBuf> {
    let mut path = folder.join(relative);
    if !path.exists() {
        path = folder.to_owned();
        for part in relative.split('/') {
            let mut entries = Path::new(".").join(&path).read_dir().ok()?.flatten().map(|entry| entry.file_name());
            path.push(entries.find(|name| name.eq_ignore_ascii_case(part)).unwrap_or_else(|| part.into()));
        }
    }
    path.is_file().then_some(path)
}

/// Text that lexes to the same tokens.
pub(super) fn print(tokens: &[Token], names: &Names) -> Result<String> {
    let (mut text, mut major) = (String::new(), None);
    for token in tokens {
        if std::mem::replace(&mut major, token.major) != token.major {
            let order = if token.major == Some(Major::Row) { "row" } else { "column" };
            text += &format!("\n#pragma pack_matrix({order}_major)\n");
        } else if !text.is_empty() {
            text.push(if token.starts_line { '\n' } else { ' ' });
        }
        text += &token.spelling(names);
        require!(text.len() <= 4 * limits::SOURCE_BYTES, Limit: token.at, "the preprocessed text is too large");
    }
    Ok(text)
}
