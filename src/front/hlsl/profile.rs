//! Profiles such as `ps_5_0`, and what else decides how a source is compiled.

use crate::error::{Result, bail};
use crate::{ShaderModel, Stage};

const STAGES: [(&str, Stage); 6] = [
    ("vs", Stage::Vertex),
    ("ps", Stage::Pixel),
    ("gs", Stage::Geometry),
    ("hs", Stage::Hull),
    ("ds", Stage::Domain),
    ("cs", Stage::Compute),
];

/// The stage and model that `name` spells, whether or not they go together. `2_a`, `2_b` and `2_x` are 2.1.
pub(super) fn split(name: &str) -> Option<(Stage, ShaderModel)> {
    let levels = ["_level_9_0", "_level_9_1", "_level_9_3"];
    let name = levels.iter().find_map(|level| name.strip_suffix(level)).unwrap_or(name);
    let &(_, stage) = STAGES.iter().find(|(prefix, _)| name.starts_with(prefix))?;
    let model = match name.as_bytes()[2..] {
        [b'_', b'2', b'_', b'a' | b'b' | b'x'] => ShaderModel::new(2, 1),
        [b'_', major @ b'1'..=b'6', b'_', minor @ b'0'..=b'9'] => ShaderModel::new(major - b'0', minor - b'0'),
        _ => return None,
    };
    Some((stage, model))
}

#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub stage: Stage,
    pub model: ShaderModel,
    pub backwards_compatible: bool,
    /// The IR goes to the SPIR-V writer, and not to a writer of tokens.
    pub for_spirv: bool,
}

impl Settings {
    pub(crate) fn new(options: &crate::HlslOptions) -> Result<Self> {
        let name = options.profile.as_str();
        let Some((stage, model)) = split(name) else {
            match name.split('_').next() {
                Some("fx") => {
                    bail!(Unsupported, "{name}: effects cannot be compiled, but the shaders in them can, one by one")
                }
                Some("lib" | "ms" | "as" | "tx" | "rootsig") => {
                    bail!(Unsupported, "the profile {name} is not supported")
                }
                _ => bail!(Options, "'{name}' is not a profile, such as vs_3_0 or ps_5_0"),
            }
        };
        let is_classic = matches!(stage, Stage::Vertex | Stage::Pixel);
        match (model.major, model.minor) {
            (1, _) if is_classic => bail!(Unsupported, "{name}: shader model 1 is not supported; 2.0 is the first"),
            (6, _) => bail!(Unsupported, "{name}: DXIL cannot be written; shader model 5.1 is the last"),
            (2, 0) | (3, 0) if is_classic => {}
            (2, 1) if is_classic && !name.ends_with('1') => {}
            (4, 0 | 1) if !matches!(stage, Stage::Hull | Stage::Domain) => {}
            (5, 0 | 1) => {}
            _ => bail!(Options, "there is no profile {name}"),
        }
        let for_spirv =
            model.major >= 4 && options.spirv.as_ref().is_some_and(|spirv| spirv.root_signature == Default::default());
        Ok(Self { stage, model, backwards_compatible: options.backwards_compatible, for_spirv })
    }

    /// Whether `register(name, ...)` is meant for this compilation; `None` if `name` is no stage or profile.
    pub(super) fn matches(self, name: &str) -> Option<bool> {
        match STAGES.iter().find(|(prefix, _)| name == *prefix) {
            Some(&(_, stage)) => Some(stage == self.stage),
            None => split(name).filter(|(_, model)| model.major < 6).map(|named| named == (self.stage, self.model)),
        }
    }

    /// How many `c#` a profile of Direct3D 9 has.
    pub(super) fn float_registers(self) -> u32 {
        match (self.stage, self.model.major) {
            (Stage::Vertex, _) => 256,
            (_, 2) => 32,
            _ => 224,
        }
    }

    pub(super) fn is_d3d9(self) -> bool {
        self.model.major < 4
    }

    /// Of the 2.x profiles, only `vs_2_a` can leave a loop on a computed condition.
    pub(super) fn has_loops(self) -> bool {
        self.model.major > 2 || (self.stage, self.model.minor) == (Stage::Vertex, 1)
    }

    pub(super) fn has_spaces(self) -> bool {
        self.model >= ShaderModel::new(5, 1)
    }
}
