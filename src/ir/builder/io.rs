//! Declaring, reading and writing ports.

use super::Builder;
use crate::error::error;
use crate::ir::{Builtin, Inst, Op, Port, PortId, Type, Value};

/// Far more than four streams of 32 registers with four elements each, in and out.
const MAX_PORTS: usize = 1 << 14;

impl Builder {
    /// Declares a port of the current entry point. An output is part of the interface even if it is never written.
    #[inline]
    pub fn add_port(&mut self, port: Port) -> PortId {
        if self.module.ports.len() == MAX_PORTS {
            self.fail(error!(Limit, "the module has more than {MAX_PORTS} inputs and outputs"), Type::VOID);
        }
        self.module.ports.push(Port { entry: self.module.entries.len().saturating_sub(1), ..port });
        PortId(self.module.ports.len() as u32 - 1)
    }

    /// The port of the current entry point that is in the place of `port`, which is declared if there is none.
    pub fn find_or_add_port(&mut self, port: Port) -> PortId {
        let entry = self.module.entries.len().saturating_sub(1);
        let place = |it: &Port| (it.builtin, it.output, it.slot, it.builtin.is_none().then_some(it.location));
        let found = self.module.ports.iter().rposition(|known| place(known) == place(&port) && known.entry == entry);
        found.map_or_else(|| self.add_port(port), |at| PortId(at as u32))
    }

    pub fn port(&self, port: PortId) -> &Port {
        &self.module.ports[port.0 as usize]
    }

    /// Reads a system value that needs no declaration.
    pub fn system_value(&mut self, builtin: Builtin) -> Value {
        self.system_column(builtin, 0)
    }

    /// Reads a column of a system value that is a matrix.
    pub fn system_column(&mut self, builtin: Builtin, slot: u8) -> Value {
        let port = self.find_or_add_port(Port { slot, ..Port::builtin(builtin, false) });
        self.load_port(port, Value::NONE)
    }

    /// Reads an input, or an output of a hull shader. `vertex` is as [`Port`] says, else `Value::NONE`.
    pub fn load_port(&mut self, id: PortId, vertex: Value) -> Value {
        let port = self.port(id);
        let inst = Inst::new(if port.output { Op::LoadOutput } else { Op::LoadInput }, port.ty, id.0, [vertex]);
        if port.builtin.is_some_and(Builtin::is_volatile) { self.push(inst) } else { self.add(inst) }
    }

    /// Writes a whole output. `value` has the port's width, and is reinterpreted as its type.
    pub fn store_port(&mut self, port: PortId, vertex: Value, value: Value) {
        let value = self.reinterpret(value, self.port(port).ty.scalar());
        self.emit(Op::StoreOutput, Type::VOID, port.0, [vertex, value]);
    }

    /// Writes one component of an output, counted from the port's own first.
    pub fn store_port_component(&mut self, port: PortId, vertex: Value, component: usize, value: Value) {
        let value = self.reinterpret(value, self.port(port).ty.scalar());
        let component = self.u32(component as u32);
        self.emit(Op::StoreOutput, Type::VOID, port.0, [vertex, value, component]);
    }

    /// Makes the lane a helper if `condition` holds.
    pub fn discard(&mut self, condition: Value) {
        if self.module.constant(condition) != Some(0) {
            self.emit(Op::Discard, Type::VOID, 0, [condition]);
        }
    }
}
