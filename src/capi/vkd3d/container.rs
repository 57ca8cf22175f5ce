//! Taking containers apart and putting them together.

use super::abi::{Code, Dxbc, Messages, Section};
use super::{INVALID_ARGUMENT, respond};
use crate::capi::boundary::{allocate, array, free};
use crate::error::{Result, ensure};
use crate::format::Tag;
use crate::format::container::{self, Container};

const IGNORE_CHECKSUM: u32 = 1;

pub(super) unsafe fn open<'a>(code: Code, must_be_signed: bool) -> Result<Container<'a>> {
    let bytes = unsafe { code.get() };
    ensure!(Tag::of(bytes) == Some(Tag::Container), Invalid, "this is no DXBC container");
    let container = Container::parse(bytes)?;
    ensure!(!must_be_signed || container.is_signed(), Invalid, "the container's checksum is wrong");
    Ok(container)
}

pub(super) unsafe extern "C" fn parse_dxbc(dxbc: *const Code, flags: u32, out: *mut Dxbc, messages: Messages) -> i32 {
    unsafe {
        respond(messages, INVALID_ARGUMENT, || {
            let container = open(*dxbc, flags & IGNORE_CHECKSUM == 0)?;
            let section = |(tag, chunk): ([u8; 4], crate::format::Span)| Section {
                tag: u32::from_le_bytes(tag),
                data: Code { bytes: chunk.bytes.as_ptr(), size: chunk.bytes.len() },
            };
            let sections: Vec<_> = container.chunks().map(section).collect();
            out.write(Dxbc {
                tag: u32::from_le_bytes(*b"DXBC"),
                checksum: container.checksum(),
                version: 1,
                size: container.whole.bytes.len(),
                section_count: sections.len(),
                sections: allocate(&sections)?,
            });
            Ok(())
        })
    }
}

pub(super) unsafe extern "C" fn serialize_dxbc(
    count: usize,
    sections: *const Section,
    out: *mut Code,
    messages: Messages,
) -> i32 {
    unsafe {
        respond(messages, INVALID_ARGUMENT, || {
            let chunks: Vec<_> = array(sections, count).iter().map(|s| (s.tag.to_le_bytes(), s.data.get())).collect();
            Code::new(&container::write(&chunks)).map(|code| out.write(code))
        })
    }
}

pub(super) unsafe extern "C" fn free_dxbc(dxbc: *mut Dxbc) {
    unsafe { free((*dxbc).sections.cast()) };
}
