//! The syntax of effects. It is checked and dropped, so that the shaders in an `.fx` file can be compiled.

use super::Parser;
use crate::Stage;
use crate::front::hlsl::lexer::Kind;
use crate::front::hlsl::names::{Name, word};
use crate::front::hlsl::profile;
use crate::front::hlsl::source::{Result, fail, require};
use crate::front::hlsl::tree::{BinaryOp, ExprId, ExprKind};
use crate::front::hlsl::types::{ObjectKind, Type};

/// The calls that a state block can make, and how many arguments they take.
const STATE_FUNCTIONS: [(&str, usize, usize); 11] = [
    ("SetBlendState", 3, 3),
    ("SetDepthStencilState", 2, 2),
    ("SetRasterizerState", 1, 1),
    ("SetVertexShader", 1, 1),
    ("SetDomainShader", 1, 1),
    ("SetHullShader", 1, 1),
    ("SetGeometryShader", 1, 1),
    ("SetPixelShader", 1, 1),
    ("SetComputeShader", 1, 1),
    ("OMSetRenderTargets", 2, 9),
    ("GenerateMips", 1, 1),
];

impl Parser<'_> {
    /// `< type name = value; ... >`, if it is there.
    pub(super) fn annotations(&mut self) -> Result<()> {
        if !self.eat("<") {
            return Ok(());
        }
        while !self.eat(">") {
            let (ty, modifiers) = self.modified_type(true)?;
            self.nested(|this| this.scoped(|this| this.variables(ty, modifiers, false, &mut Vec::new())))?;
        }
        Ok(())
    }

    /// A technique, or an `fxgroup` of them.
    pub(super) fn technique(&mut self) -> Result<()> {
        let is_group = self.peek().word() == Some(word::FXGROUP);
        self.named_block(|this| match this.peek().word() {
            Some(name) if is_group && matches!(this.check.text(name), "technique10" | "technique11") => {
                this.technique()
            }
            Some(name) if !is_group && this.check.text(name).eq_ignore_ascii_case("pass") => {
                this.named_block(Self::state)
            }
            _ => Err(this.expected(if is_group { "'technique10' or 'technique11'" } else { "'pass'" })),
        })
    }

    /// A keyword, perhaps a name and annotations, and items in braces.
    fn named_block(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.cursor += 1 + usize::from(self.ahead(1).word().is_some());
        self.annotations()?;
        self.expect("{")?;
        while !self.eat("}") {
            if !self.eat(";") {
                item(self)?;
            }
        }
        Ok(())
    }

    /// The states of a variable of type `ty`, if it has any: one block, or a list with one for each component.
    pub(super) fn state_blocks(&mut self, ty: Type) -> Result<()> {
        let at = self.at();
        let given = if !self.peek().is("{") {
            return Ok(());
        } else if self.ahead(1).is("{") {
            self.cursor += 1;
            self.list("}", Self::state_block)?.len()
        } else {
            self.state_block().map(|()| 1)?
        };
        let wanted = self.check.program.types.count(ty);
        require!(given == wanted as usize, at, "expected {wanted} state blocks, not {given}");
        Ok(())
    }

    fn state_block(&mut self) -> Result<()> {
        self.expect("{")?;
        while !self.eat("}") {
            self.state()?;
        }
        Ok(())
    }

    fn state(&mut self) -> Result<()> {
        let outer = (std::mem::replace(&mut self.check.in_state_block, true), self.check.effects);
        let result = self.nested(Self::state_entry);
        (self.check.in_state_block, self.check.effects) = outer;
        result.and_then(|()| self.expect(";"))
    }

    fn state_entry(&mut self) -> Result<()> {
        let (at, name) = (self.at(), self.word()?);
        if self.eat("(") {
            let (given, name) = (self.arguments()?.len(), self.check.text(name));
            let fits =
                STATE_FUNCTIONS.iter().any(|&(other, least, most)| other == name && (least..=most).contains(&given));
            require!(fits, at, "no state function '{name}' takes {given} arguments");
            return Ok(());
        }
        if self.eat("[") {
            require!(matches!(self.next().kind, Kind::Number(_)), at, "a state's index must be a number");
            self.expect("]")?;
        }
        self.expect("=")?;
        if self.eat("<") {
            self.binary(BinaryOp::ShiftRight.precedence())?;
            return self.expect(">");
        }
        self.initializer().map(drop)
    }

    /// A sampler's states or a compiled shader, if one starts with `name` here.
    pub(super) fn effect_value(&mut self, name: Name) -> Result<Option<ExprId>> {
        let at = self.at();
        let kind = match name {
            word::SAMPLER_STATE => {
                self.cursor += 1;
                self.state_block()?;
                ObjectKind::Sampler(None)
            }
            word::COMPILE => {
                self.cursor += 1;
                self.compiled_shader(false)?
            }
            _ if self.check.text(name) == "CompileShader" => {
                self.cursor += 1;
                self.expect("(")?;
                let kind = self.compiled_shader(true)?;
                self.expect(")").map(|()| kind)?
            }
            _ if self.check.text(name) == "ConstructGSWithSO" => {
                self.cursor += 1;
                self.expect("(")?;
                require!(matches!(self.arguments()?.len(), 2 | 6), at, "expected 2 or 6 arguments");
                ObjectKind::Effect("GeometryShader")
            }
            _ => return Ok(None),
        };
        require!(self.check.scopes.level() == 0 || self.check.in_state_block, at, "this cannot be inside a function");
        let ty = self.plain_object(kind);
        Ok(Some(self.check.add(ExprKind::Nothing, ty, at)))
    }

    /// `profile function(arguments)`
    fn compiled_shader(&mut self, has_comma: bool) -> Result<ObjectKind> {
        let (at, profile) = (self.at(), self.word()?);
        let kind = match profile::split(self.check.text(profile)).filter(|(_, model)| model.major < 6) {
            Some((Stage::Vertex, _)) => "VertexShader",
            Some((Stage::Pixel, _)) => "PixelShader",
            Some((Stage::Geometry, _)) => "GeometryShader",
            Some((Stage::Hull, _)) => "HullShader",
            Some((Stage::Domain, _)) => "DomainShader",
            Some(_) => "ComputeShader",
            None => fail!(at, "'{}' is not a profile", self.check.text(profile)),
        };
        if has_comma {
            self.expect(",")?;
        }
        let (at, name) = (self.at(), self.word()?);
        self.expect("(")?;
        let given = self.nested(Self::arguments)?.len();
        let fits = self.check.takes_uniforms(name, given, at)?;
        require!(fits, at, "no function '{}' has {given} uniform parameters", self.check.text(name));
        Ok(ObjectKind::Effect(kind))
    }
}
