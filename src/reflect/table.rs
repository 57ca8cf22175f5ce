//! A [`Reflection`] for people to read.

use std::fmt::{self, Display, Formatter};

use super::{Element, Member, Reflection, Resource, ResourceKind};
use crate::root_signature::{ParameterKind, RootSignature};
use crate::{Binding, Register, RegisterClass, Stage};

impl Display for Reflection {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "Stage: {}\nModel: {}", self.stage, self.model)?;
        let entry_points = self.entry_points.iter().map(|entry| {
            let group = entry.thread_group.map(|[x, y, z]| format!("{x} x {y} x {z}"));
            let waves = entry.wave_size.map(|size| format!("{} to {}", size.min, size.max));
            [entry.name.clone(), entry.stage.to_string(), or_blank(group), or_blank(waves)]
        });
        table(f, "Entry points", ["name", "stage", "thread group", "wave size"], entry_points)?;
        for (title, elements) in
            [("Inputs", &self.inputs), ("Outputs", &self.outputs), ("Patch constants", &self.patch_constants)]
        {
            table(f, title, ["semantic", "index", "register", "mask", "type", "stream"], elements.iter().map(element))?;
        }
        table(f, "Resources", ["name", "register", "count", "type", "bytes"], self.resources.iter().map(resource))?;
        for buffer in &self.resources {
            let mut rows = Vec::new();
            members(&buffer.members, 0, &mut rows);
            table(f, &format!("Members of {}", buffer.register), ["name", "type", "offset", "bytes"], rows)?;
        }
        if let Some(signature) = &self.root_signature {
            root_signature(f, signature)?;
        }
        let bindings = self.bindings.iter().map(|binding| self.binding(binding));
        table(f, "Vulkan bindings", ["name", "register", "set", "binding", "count", "descriptor type"], bindings)?;
        writeln!(f)?;
        if self.push_constant_size != 0 {
            writeln!(f, "Push constants: {} bytes", self.push_constant_size)?;
        }
        list(f, "Direct3D requirements", &self.requirements)?;
        match &self.refusal {
            Some(reason) => writeln!(f, "Not translated: {}", visible(reason)),
            None => list(f, "Vulkan features", &self.features.iter().map(|feature| feature.name()).collect::<Vec<_>>()),
        }
    }
}

impl Reflection {
    fn binding(&self, binding: &Binding) -> [String; 6] {
        let resource = self.resources.iter().find(|resource| !binding.heap && resource.overlaps(binding.register, 1));
        [
            or_blank(resource.and_then(|resource| resource.name.as_ref())),
            if binding.heap { "heap".into() } else { binding.register.to_string() },
            binding.set.to_string(),
            binding.binding.to_string(),
            count(binding.count),
            binding.descriptor_type.to_string(),
        ]
    }
}

fn element(element: &Element) -> [String; 6] {
    [
        element.semantic.clone(),
        element.semantic_index.to_string(),
        or_blank(element.register),
        "xyzw".chars().enumerate().filter(|(bit, _)| element.mask >> bit & 1 != 0).map(|(_, name)| name).collect(),
        element.component_type.into(),
        or_blank(Some(element.stream).filter(|&stream| stream != 0)),
    ]
}

fn resource(resource: &Resource) -> [String; 5] {
    let is_feedback = matches!(resource.kind, ResourceKind::FeedbackTexture2D | ResourceKind::FeedbackTexture2DArray);
    let prefix = if resource.register.class == RegisterClass::Uav && !is_feedback { "RW" } else { "" };
    let texel = or_blank(resource.component_type.map(|name| format!("<{name}>")));
    let counter = if resource.has_counter { " with a counter" } else { "" };
    [
        or_blank(resource.name.as_ref()),
        resource.register.to_string(),
        count(resource.count),
        format!("{prefix}{:?}{texel}{counter}", resource.kind),
        or_blank(resource.size),
    ]
}

fn members(list: &[Member], depth: usize, rows: &mut Vec<[String; 4]>) {
    for member in list {
        let elements = or_blank(member.elements.map(|count| format!("[{count}]")));
        let name = format!("{}{}{elements}", "  ".repeat(depth), member.name);
        rows.push([name, member.type_name.clone(), member.offset.to_string(), or_blank(member.size)]);
        members(&member.members, depth + 1, rows);
    }
}

fn root_signature(f: &mut Formatter, signature: &RootSignature) -> fmt::Result {
    let row = |index: Option<usize>, kind: &str, register: Register, length: u32, stage: Option<Stage>| {
        let stage = stage.map_or("all".into(), |stage| stage.to_string());
        [or_blank(index), kind.into(), register.to_string(), count(Some(length).filter(|&n| n != u32::MAX)), stage]
    };
    let mut rows = Vec::new();
    for (index, parameter) in signature.parameters.iter().enumerate() {
        let mut add = |kind, register, length| rows.push(row(Some(index), kind, register, length, parameter.stage));
        match parameter.kind {
            ParameterKind::Table(ref ranges) => {
                ranges.iter().for_each(|range| add("table", range.register, range.count))
            }
            ParameterKind::Constants { register, count } => add("constants", register, count),
            ParameterKind::Descriptor { register, .. } => add("descriptor", register, 1),
        }
    }
    rows.extend(signature.static_samplers.iter().map(|s| row(None, "static sampler", s.register, 1, s.stage)));
    let title = format!("Root signature 1.{}, flags {:#x}", signature.version as u32 - 1, signature.flags);
    if rows.is_empty() {
        return writeln!(f, "\n{title}");
    }
    table(f, &title, ["parameter", "kind", "register", "count", "stages"], rows)
}

fn or_blank(value: Option<impl Display>) -> String {
    value.map_or(String::new(), |value| value.to_string())
}

fn count(count: Option<u32>) -> String {
    count.map_or("unbounded".into(), |count| count.to_string())
}

/// Names come from the shader, and must not steer a terminal.
fn visible(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() }).collect()
}

fn list(f: &mut Formatter, title: &str, names: &[&str]) -> fmt::Result {
    writeln!(f, "{title}: {}", if names.is_empty() { "none".into() } else { names.join(", ") })
}

/// Writes nothing without rows, and leaves out columns that are blank throughout.
fn table<const N: usize>(
    f: &mut Formatter,
    title: &str,
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> fmt::Result {
    const MAX_WIDTH: usize = 60;
    let rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| visible(&cell))).collect();
    if rows.is_empty() {
        return Ok(());
    }
    let widest = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().filter(|&width| width > 0);
    let columns: Vec<_> = (0..N).filter_map(|i| Some((i, widest(i)?.clamp(header[i].len(), MAX_WIDTH)))).collect();
    writeln!(f, "\n{title}")?;
    [header.map(String::from)].iter().chain(&rows).try_for_each(|row| {
        let line: String = columns.iter().map(|&(column, width)| format!("  {:width$}", row[column])).collect();
        writeln!(f, "{}", line.trim_end())
    })
}
