//! The manifests by which the loader finds the layer.

use serde_json::{Value, json};

use crate::Options;
use crate::options::{Key, Values};

pub(super) const TEMPLATE: &str = include_str!("../../layer_manifest/VkLayer_dxlate.json");

/// The manifest of this build, for a library at `library_path`.
///
/// The implicit one is all that a current loader needs. Older ones heed `VK_INSTANCE_LAYERS` only for a layer that has
/// an explicit one too.
pub fn manifest(library_path: &str, implicit: bool) -> String {
    let mut manifest: Value = serde_json::from_str(TEMPLATE).expect("the template is JSON");
    let layer = &mut manifest["layer"];
    layer["library_path"] = library_path.into();
    layer["library_arch"] = usize::BITS.to_string().into();
    if let Some(settings) = layer["features"]["settings"].as_array_mut() {
        settings.extend(Key::all().map(describe));
    }
    if let Some(layer) = layer.as_object_mut().filter(|_| !implicit) {
        layer.retain(|name, _| !name.ends_with("_environment"));
    }
    format!("{manifest:#}\n")
}

/// An option of the translator, as configuration tools read it.
fn describe(key: &Key) -> Value {
    let default = key.get(&Options::default());
    let mut setting = json!({
        "key": key.name(),
        "env": format!("DXLATE_{}", key.name().to_ascii_uppercase()),
        "label": key.name().replace('_', " "),
        "description": key.help(),
        "type": "STRING",
        "default": default,
    });
    match key.values() {
        Values::Bool => (setting["type"], setting["default"]) = ("BOOL".into(), (default == "true").into()),
        Values::Choice(words) => {
            setting["type"] = "ENUM".into();
            setting["flags"] =
                words.iter().map(|word| json!({ "key": word, "label": word, "description": "" })).collect();
        }
        values => setting["description"] = format!("{} It takes {values}.", key.help()).into(),
    }
    setting
}
