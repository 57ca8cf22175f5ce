//! What keeps any source from exhausting time, memory or the stack. `docs/hlsl.md` lists these.

use super::source::{Position, Result, require};

/// All source files together, each counted every time that it is included.
pub(super) const SOURCE_BYTES: usize = 8 << 20;
/// Bytes in a name or a number, and in a string.
pub(super) const WORD_BYTES: usize = 1_024;
pub(super) const STRING_BYTES: usize = 64 << 10;
/// Bytes in the full name of a namespace.
pub(super) const NAMESPACE_BYTES: usize = 128;
pub(super) const INCLUDE_DEPTH: usize = 64;
pub(super) const INCLUDES: usize = 10_000;
/// Tokens after preprocessing.
pub(super) const TOKENS: usize = 2 << 20;
/// Tokens that macros read and produce, and bytes that `#` and `##` produce.
pub(super) const EXPANSION: usize = 4 << 20;
/// Expressions, statements, types, macro arguments and calls inside one another.
pub(super) const NESTING: u32 = 2_000;
/// Arrays and structures inside one another.
pub(super) const TYPE_DEPTH: u8 = 32;
pub(super) const ARRAY_LENGTH: u32 = 65_536;
/// Scalars and objects in one type.
pub(super) const COMPONENTS: u32 = 1 << 18;
pub(super) const OVERLOADS: usize = 256;
/// Fields of a structure, parameters of a function or a macro, and attributes in a row.
pub(super) const MEMBERS: usize = 1_024;
/// Iterations of an unrolled loop that states no count of its own.
pub(super) const UNROLL: u32 = 1_023;
/// Scalars computed or copied, after inlining and unrolling.
pub(super) const WORK: usize = 8 << 20;
pub(super) const DIAGNOSTICS: usize = 20;

/// Guards recursion. Compilation starts on the caller's stack, and starts over on a large one if that runs low.
#[derive(Clone, Copy)]
pub(crate) struct Depth {
    level: u32,
    stack_base: usize,
    stack_budget: usize,
}

impl Depth {
    /// The message that asks for a larger stack.
    pub(crate) const STACK_IS_LOW: &str = "the source nests too deeply for the stack";

    /// A guard that allows `stack_budget` bytes of stack beyond the caller's frame.
    pub(crate) fn new(stack_budget: usize) -> Self {
        Self { level: 0, stack_base: stack_address(), stack_budget }
    }

    /// The guard for one level further in.
    pub(super) fn deeper(self, at: Position) -> Result<Self> {
        require!(self.level < NESTING, Limit: at, "the source nests more than {NESTING} levels deep");
        require!(self.stack_base.abs_diff(stack_address()) < self.stack_budget, Limit: at, "{}", Self::STACK_IS_LOW);
        Ok(Self { level: self.level + 1, ..self })
    }
}

fn stack_address() -> usize {
    let marker = 0u8;
    (&raw const marker).addr()
}
