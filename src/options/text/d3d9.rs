//! How the values of the D3D9 options are spelled.

use std::fmt::Write;

use super::Values;
use super::value::{Field, Parsed, Record, Value, choice, field, items, not_allowed, record, values_of, words};
use crate::options::{Arithmetic, Comparison, Fog, FogSource, SamplerDimension, SamplerState, Semantic, StateSource};

choice!(Arithmetic { "strict" Strict "fast" Fast });
choice!(SamplerDimension { "2d" D2 "cube" Cube "volume" Volume });
choice!(Fog { "off" Off "vertex" Vertex "linear" Linear "exp" Exp "exp2" Exp2 });
choice!(FogSource { "output" Output "z" Z "w" W });
choice!(StateSource { "fixed" Fixed "specialization" Specialization "buffer" Buffer });
choice!(Comparison {
    "never" Never "less" Less "equal" Equal "less-equal" LessEqual "greater" Greater "not-equal" NotEqual
    "greater-equal" GreaterEqual "always" Always
});

record!(SamplerState = SamplerState::default(),
    "dimension" dimension;
    "projected" projected, "depth_compare" depth_compare, "unbound" unbound);

/// What a location carries.
impl Value for Option<Semantic> {
    fn values() -> Values {
        Values::Text("semantics such as texcoord3, with - for a free location".into())
    }

    fn parse(text: &str) -> Parsed<Self> {
        if text == "-" { Ok(None) } else { Semantic::from_name(text).map(Some).ok_or_else(|| not_allowed(text)) }
    }

    fn write(&self, out: &mut String) {
        out.push_str(&self.map_or("-".into(), |semantic| semantic.to_string()));
    }
}

impl Value for f32 {
    fn values() -> Values {
        Values::Text("a number such as 0.5".into())
    }

    fn parse(text: &str) -> Parsed<Self> {
        text.parse().map_err(|_| not_allowed(text))
    }

    fn write(&self, out: &mut String) {
        let _ = write!(out, "{self}");
    }
}

impl<const N: usize> Value for [f32; N] {
    fn values() -> Values {
        Values::Text(format!("{N} numbers, with commas"))
    }

    fn parse(text: &str) -> Parsed<Self> {
        words(text).map(f32::parse).collect::<Parsed<Vec<_>>>()?.try_into().map_err(|_| not_allowed(text))
    }

    fn write(&self, out: &mut String) {
        out.push_str(&self.map(|number| number.to_string()).join(","));
    }
}

/// State of which there is one for each sampler, plane or stage. Its list names only those that are not the default.
pub(super) trait Numbered: Value + Copy + Default {}

impl Numbered for SamplerState {}
impl Numbered for [f32; 2] {}
impl Numbered for [f32; 4] {}

impl<T: Numbered, const N: usize> Value for [T; N] {
    fn values() -> Values {
        Values::List(format!("an index below {N}, a colon and {}", T::values()))
    }

    fn parse(text: &str) -> Parsed<Self> {
        let mut all = [T::default(); N];
        for item in items(text) {
            let (index, value) = item.split_once(':').ok_or_else(|| not_allowed(item))?;
            let slot = index.trim().parse().ok().and_then(|index: usize| all.get_mut(index));
            *slot.ok_or_else(|| not_allowed(item))? = T::parse(value.trim())?;
        }
        Ok(all)
    }

    fn write(&self, out: &mut String) {
        for (nth, (index, item)) in self.iter().enumerate().filter(|(_, item)| **item != T::default()).enumerate() {
            let _ = write!(out, "{}{index}: ", if nth == 0 { "" } else { "; " });
            item.write(out);
        }
    }
}
