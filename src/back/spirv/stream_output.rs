//! Stream output, as transform feedback from copies of the outputs.

use rspirv::spirv::{Decoration, ExecutionMode as Mode};

use super::Writer;
use super::wiring::Wire;
use crate::error::error;
use crate::ir::Port;
use crate::options::StreamOutput;
use crate::{Feature, Varying};

impl Writer<'_> {
    pub(super) fn wire_stream_output(&mut self, port: &Port) {
        let options = self.options;
        for capture in options.pipeline.stream_output.iter().filter(|capture| captures(capture, port)) {
            let (first, width) = (usize::from(capture.first_component), capture.components);
            if width == 0 || first + usize::from(width) > port.ty.width() || capture.offset % 4 != 0 {
                self.fail(error!(
                    Options,
                    "stream output asks for components that {:?} does not have, or is not aligned", port.semantic
                ));
                continue;
            }
            // A copy of its own, past the shader's locations, can have any components and be captured twice.
            let own = self.module.ports.iter().filter(|port| port.output && port.builtin.is_none());
            let first_free = own.map(|port| port.location.saturating_add(1)).max().unwrap_or(0);
            let location = first_free.max(self.wiring.end_of_outputs());
            let variable =
                self.location_variable(port, Varying { location, component: 0, width, ..self.varying(port) });
            self.wiring.wires.push(Wire { variable, lane: capture.first_component, element: 0, len: width });
            let id = self.wiring.variables[variable].id;
            self.asm.need(Feature::TransformFeedback);
            self.mode(Mode::Xfb, []);
            self.asm.decorate_with(id, Decoration::XfbBuffer, capture.buffer);
            self.asm.decorate_with(id, Decoration::XfbStride, capture.stride);
            self.asm.decorate_with(id, Decoration::Offset, capture.offset);
        }
    }

    pub(super) fn check_stream_output(&mut self) {
        let (module, options) = (self.module, self.options);
        let mut all = options.pipeline.stream_output.iter();
        if let Some(lost) = all.find(|capture| !module.ports.iter().any(|port| captures(capture, port))) {
            let (name, index, stream) = (&lost.semantic, lost.semantic_index, lost.stream);
            self.fail(error!(
                Options,
                "stream output names {name:?} {index} in stream {stream}, which the shader does not write"
            ));
        }
        let all = &options.pipeline.stream_output;
        let end = |capture: &StreamOutput| u64::from(capture.offset) + 4 * u64::from(capture.components);
        let clash = |a: &StreamOutput, b: &StreamOutput| {
            let overlap = u64::from(a.offset.max(b.offset)) < end(a).min(end(b));
            a.buffer == b.buffer && (overlap || (a.stride, a.stream) != (b.stride, b.stream))
        };
        let misfit = all.iter().enumerate().find(|&(index, capture)| {
            let fits = capture.stride % 4 == 0 && end(capture) <= capture.stride.into();
            !fits || all[..index].iter().any(|earlier| clash(earlier, capture))
        });
        if let Some((_, StreamOutput { semantic, buffer, .. })) = misfit {
            self.fail(error!(
                Options,
                "stream output of {semantic:?} does not fit in buffer {buffer}: \
                 a buffer has one stream and one stride, a multiple of 4, and its elements may not overlap"
            ));
        }
    }
}

fn captures(capture: &StreamOutput, port: &Port) -> bool {
    port.output
        && (capture.stream, capture.semantic_index) == (port.stream.into(), port.semantic_index)
        && capture.semantic.eq_ignore_ascii_case(&port.semantic)
}
