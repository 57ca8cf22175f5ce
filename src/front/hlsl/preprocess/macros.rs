//! Defining and expanding macros.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::Preprocessor;
use crate::front::hlsl::lexer::{Kind, Lexer, Token};
use crate::front::hlsl::limits;
use crate::front::hlsl::names::{Name, word};
use crate::front::hlsl::source::{Position, Result, fail, require, warn};

#[derive(Clone)]
pub(super) struct Macro {
    /// `None` for a macro that takes no parentheses.
    parameters: Option<Rc<[Name]>>,
    /// Each token, with the number of the parameter that it names.
    body: Rc<[(Token, Option<u16>)]>,
    is_expanding: bool,
}

impl Preprocessor<'_> {
    pub(super) fn is_defined(&self, name: Name) -> bool {
        matches!(self.macros.get(name.index()), Some(Some(_))) || matches!(name, word::FILE | word::LINE_NUMBER)
    }

    pub(super) fn define(&mut self, name: Name, line: &[Token]) -> Result<()> {
        let (mut parameters, mut body): (Option<Rc<[Name]>>, _) = (None, line);
        if let Some(open) = line.first().filter(|token| token.is("(") && !token.follows_space) {
            let Some(close) = line.iter().position(|token| token.is(")")) else {
                fail!(open.at, "this parameter list is never closed");
            };
            require!(close < 2 * limits::MEMBERS, Limit: open.at, "more than {} parameters", limits::MEMBERS);
            let list = line[1..close].split(|token| token.is(",")).filter(|_| close > 1).map(|part| match part {
                [Token { kind: Kind::Word(name), .. }] => Ok(*name),
                [dots] if dots.is("...") => Ok(word::VA_ARGS),
                _ => fail!(open.at, "expected the names of parameters"),
            });
            (parameters, body) = (Some(list.collect::<Result<_>>()?), &line[close + 1..]);
        }
        let numbered = parameters.iter().flat_map(|names| names.iter().enumerate().rev());
        let numbers: BTreeMap<_, _> = numbered.map(|(number, name)| (name.index(), number as u16)).collect();
        let parameter = |token: &Token| numbers.get(&token.word()?.index()).copied();
        let body = body.iter().map(|token| (*token, parameter(token))).collect();
        self.macros.resize(self.names.len(), None);
        self.macros[name.index()] = Some(Macro { parameters, body, is_expanding: false });
        Ok(())
    }

    fn macro_named(&mut self, name: Name) -> Option<&mut Macro> {
        self.macros.get_mut(name.index())?.as_mut()
    }

    fn next_raw(&mut self) -> Result<Token> {
        loop {
            let mut token = match self.pending.pop() {
                Some(token) => token,
                None => return self.next_in_file(),
            };
            match token.kind {
                Kind::EndOfMacro(name) => self.set_expanding(name, false),
                Kind::Word(name) => {
                    token.inert |= self.macro_named(name).is_some_and(|found| found.is_expanding);
                    return Ok(token);
                }
                _ => return Ok(token),
            }
        }
    }

    fn set_expanding(&mut self, name: Name, is_expanding: bool) {
        if let Some(found) = self.macro_named(name) {
            found.is_expanding = is_expanding;
        }
    }

    pub(super) fn next_expanded(&mut self) -> Result<Token> {
        loop {
            let token = self.next_raw()?;
            let name = match token.kind {
                Kind::Word(name @ (word::FILE | word::LINE_NUMBER)) if self.macro_named(name).is_none() => {
                    return self.built_in(name, token);
                }
                Kind::Word(name) if !token.inert => name,
                _ => return Ok(token),
            };
            let Some(Macro { parameters, body, .. }) = self.macro_named(name).cloned() else { return Ok(token) };
            let mut arguments = Vec::new();
            if let Some(parameters) = &parameters {
                let next = self.next_raw()?;
                if !next.is("(") {
                    self.pending.push(next);
                    return Ok(token);
                }
                // As in FXC, a call that is wrong leaves just the name.
                let Some(given) = self.arguments(name, parameters, token.at)? else { return Ok(token) };
                arguments = given;
            }
            let mut replacement = self.substitute(&body, &arguments, token.at)?;
            if let Some(first) = replacement.first_mut() {
                first.follows_space = token.follows_space;
            }
            self.pending.push(Token::new(Kind::EndOfMacro(name), token.at));
            self.pending.extend(replacement.iter().rev());
            self.set_expanding(name, true);
        }
    }

    fn built_in(&mut self, name: Name, token: Token) -> Result<Token> {
        let (file, line) = self.sources.locate(token.at);
        self.charge(file.len(), token.at)?;
        let kind = match name {
            word::FILE => Kind::String(self.names.intern(&file)),
            _ => Kind::Number(self.names.intern(&line.to_string())),
        };
        Ok(Token { kind, ..token })
    }

    /// `tokens` with every macro replaced, without reading past them.
    pub(super) fn expand_all(&mut self, tokens: &[Token], at: Position) -> Result<Vec<Token>> {
        let outer = self.depth;
        self.depth = outer.deeper(at)?;
        self.charge(tokens.len(), at)?;
        self.pending.push(Token::new(Kind::End, at));
        self.pending.extend(tokens.iter().rev());
        let mut expanded = Vec::new();
        loop {
            match self.next_expanded()? {
                Token { kind: Kind::End, .. } => break,
                token => expanded.push(token),
            }
        }
        self.depth = outer;
        Ok(expanded)
    }

    fn arguments(&mut self, name: Name, parameters: &[Name], at: Position) -> Result<Option<Vec<Vec<Token>>>> {
        let (mut arguments, mut argument, mut nesting) = (Vec::new(), Vec::new(), 0u32);
        loop {
            let token = self.next_raw()?;
            if token.kind == Kind::End {
                warn(self.diagnostics, at, format_args!("the arguments of '{}' are never closed", &self.names[name]));
                self.pending.push(token);
                return Ok(None);
            }
            match token.punctuator() {
                b")" if nesting == 0 => break,
                b"," if nesting == 0 && parameters.get(arguments.len()) != Some(&word::VA_ARGS) => {
                    arguments.push(std::mem::take(&mut argument));
                    continue;
                }
                b"(" | b"[" | b"{" => nesting += 1,
                b")" | b"]" | b"}" => nesting = nesting.saturating_sub(1),
                _ => {}
            }
            argument.push(token);
        }
        if !(parameters.is_empty() && argument.is_empty()) {
            arguments.push(argument);
        }
        if parameters.get(arguments.len()) == Some(&word::VA_ARGS) {
            arguments.push(Vec::new());
        }
        let (wanted, given) = (parameters.len(), arguments.len());
        if wanted != given {
            warn(
                self.diagnostics,
                at,
                format_args!("the macro '{}' takes {wanted} arguments, not {given}", &self.names[name]),
            );
        }
        Ok((wanted == given).then_some(arguments))
    }

    fn substitute(
        &mut self,
        body: &[(Token, Option<u16>)],
        arguments: &[Vec<Token>],
        at: Position,
    ) -> Result<Vec<Token>> {
        self.charge(body.len(), at)?;
        let argument = |index: usize| Some(&arguments[usize::from(body.get(index)?.1?)]);
        let mut output: Vec<Token> = Vec::with_capacity(body.len());
        // Where the tokens start that a `##` would paste onto.
        let mut operand = 0;
        let mut is_pasting = false;
        let mut index = 0;
        while let Some(&(token, _)) = body.get(index) {
            index += 1;
            if token.is("##") {
                is_pasting = true;
                continue;
            }
            let start = output.len();
            match (argument(index - 1), argument(index).filter(|_| token.is("#"))) {
                (Some(tokens), _) if is_pasting || body.get(index).is_some_and(|(next, _)| next.is("##")) => {
                    output.extend(tokens);
                }
                (Some(tokens), _) => output.extend(self.expand_all(tokens, at)?),
                (None, Some(tokens)) => {
                    index += 1;
                    let text = self.spell(tokens).replace('\\', "\\\\").replace('"', "\\\"");
                    self.charge(text.len(), at)?;
                    output.push(Token::new(Kind::String(self.names.intern(&text)), at));
                }
                (None, None) => output.push(Token { at, ..token }),
            }
            self.charge(output.len() - start, at)?;
            if let Some(first) = output.get_mut(start) {
                first.follows_space = token.follows_space;
            }
            if !std::mem::take(&mut is_pasting) {
                operand = start;
            } else if operand < start && start < output.len() {
                let pasted = self.paste(output[start - 1], output[start], at)?;
                output.splice(start - 1..=start, pasted);
            }
        }
        Ok(output)
    }

    fn paste(&mut self, left: Token, right: Token, at: Position) -> Result<Vec<Token>> {
        let text = left.spelling(self.names) + &right.spelling(self.names);
        self.charge(text.len(), at)?;
        let (mut lexer, mut tokens) = (Lexer::new(at.0), Vec::new());
        loop {
            match lexer.next(&text, self.names)?.kind {
                Kind::End => return Ok(tokens),
                kind => tokens.push(Token { follows_space: left.follows_space, ..Token::new(kind, at) }),
            }
        }
    }

    pub(super) fn charge(&mut self, amount: usize, at: Position) -> Result<()> {
        self.expansion += amount;
        let limit = limits::EXPANSION;
        require!(self.expansion <= limit, Limit: at, "macros expand to more than {limit} tokens");
        Ok(())
    }
}
