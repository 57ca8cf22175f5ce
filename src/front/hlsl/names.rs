//! Interned spellings, so that nothing after the lexer compares text.

use std::ops::Index;
use std::sync::LazyLock;

/// The spelling of a word, number or string.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Name(u32);

impl Name {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }

    /// Whether nothing may be declared under this name.
    pub(super) fn is_reserved(self) -> bool {
        self.0 <= word::WHILE.0
    }
}

macro_rules! words {
    ($($constant:ident $text:literal)*) => {
        /// The names that are known in advance. The reserved ones come first.
        pub(super) mod word {
            #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
            enum Order { $($constant),* }
            $(pub(in super::super) const $constant: super::Name = super::Name(Order::$constant as u32);)*
            pub(super) const TEXT: &[&str] = &[$($text),*];
        }
    };
}

words! {
    BREAK "break" CASE "case" CBUFFER "cbuffer" CENTROID "centroid" CLASS "class" COLUMN_MAJOR "column_major"
    COMPILE "compile" CONST "const" CONTINUE "continue" DEFAULT "default" DISCARD "discard" DO "do" ELSE "else"
    EXPORT "export" EXTERN "extern" FALSE "false" FOR "for" FXGROUP "fxgroup" GROUPSHARED "groupshared" IF "if"
    IN "in" INLINE "inline" INOUT "inout" INTERFACE "interface" LINEAR "linear" MATRIX "matrix"
    NAMESPACE "namespace" NOINTERPOLATION "nointerpolation" NOPERSPECTIVE "noperspective" NULL "NULL" OUT "out"
    PACKOFFSET "packoffset" REGISTER "register" RETURN "return" ROW_MAJOR "row_major" SAMPLER_STATE "sampler_state"
    SHARED "shared" SNORM "snorm" STATIC "static" STRUCT "struct" SWITCH "switch" TBUFFER "tbuffer" TRUE "true"
    TYPEDEF "typedef" UNIFORM "uniform" UNORM "unorm" UNSIGNED "unsigned" VECTOR "vector" VOID "void"
    VOLATILE "volatile" WHILE "while"

    EMPTY "" DEFINED "defined" FILE "__FILE__" LINE_NUMBER "__LINE__" VA_ARGS "__VA_ARGS__" ONE "1" ZERO "0"
    GLOBALLYCOHERENT "globallycoherent" LINE "line" LINEADJ "lineadj" PASS "pass" POINT "point" PRECISE "precise"
    SAMPLE "sample" SINGLE "single" THIS "this" TRIANGLE "triangle" TRIANGLEADJ "triangleadj"
    GLOBALS "$Globals" PARAMS "$Params"
}

/// An open-addressed table of spellings.
#[derive(Clone)]
pub(super) struct Names {
    text: String,
    /// Name `n` is `text[bounds[n]..bounds[n + 1]]`.
    bounds: Vec<u32>,
    /// A name's index plus one, or zero for a free slot.
    slots: Vec<u32>,
}

impl Default for Names {
    fn default() -> Self {
        static KNOWN: LazyLock<Names> = LazyLock::new(|| {
            let mut names = Names { text: String::new(), bounds: vec![0], slots: vec![0; 512] };
            for text in word::TEXT {
                names.intern(text);
            }
            names
        });
        KNOWN.clone()
    }
}

impl Names {
    pub(super) fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub(super) fn intern(&mut self, text: &str) -> Name {
        let slot = self.slot(text);
        if let Some(index) = self.slots[slot].checked_sub(1) {
            return Name(index);
        }
        let name = Name(self.len() as u32);
        self.text.push_str(text);
        self.bounds.push(self.text.len() as u32);
        self.slots[slot] = name.0 + 1;
        if self.len() * 2 > self.slots.len() {
            self.slots = vec![0; self.slots.len() * 4];
            for index in 0..self.len() as u32 {
                let slot = self.slot(&self[Name(index)]);
                self.slots[slot] = index + 1;
            }
        }
        name
    }

    pub(super) fn find(&self, text: &str) -> Option<Name> {
        self.slots[self.slot(text)].checked_sub(1).map(Name)
    }

    /// The slot that holds `text`, or the free one where it belongs.
    fn slot(&self, text: &str) -> usize {
        let hash = text.bytes().fold(0u64, |hash, byte| (hash.rotate_left(5) ^ u64::from(byte)).wrapping_mul(MIX));
        let mask = self.slots.len() - 1;
        let mut slot = (hash >> 32) as usize & mask;
        while self.slots[slot].checked_sub(1).is_some_and(|index| &self[Name(index)] != text) {
            slot = (slot + 1) & mask;
        }
        slot
    }
}

const MIX: u64 = 0x9e37_79b9_7f4a_7c15;

impl Index<Name> for Names {
    type Output = str;

    fn index(&self, name: Name) -> &str {
        &self.text[self.bounds[name.index()] as usize..self.bounds[name.index() + 1] as usize]
    }
}
