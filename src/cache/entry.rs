//! The bytes of one entry: a header, then the SPIR-V and a JSON record as two LZ4 blocks.

use std::sync::LazyLock;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::{BUILD_ID, Key, Shader, ShaderHash};
use crate::{Features, Interface};

const MAGIC: [u8; 4] = *b"DXLC";
const VERSION: u32 = 1;
/// The checksum covers everything from here on.
const CHECKED_FROM: usize = 16;
/// Bounds an entry, and each of its blocks once unpacked.
pub(super) const MAX_SIZE: usize = 64 << 20;
/// LZ4 cannot expand further than this.
const MAX_RATIO: usize = 255;

/// Why an entry cannot be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum Fault {
    #[error("it is not a cache entry")]
    Foreign,
    #[error("its format is version {0}, from a newer dxlate")]
    Newer(u32),
    #[error("it is cut short")]
    Short,
    #[error("it is larger than any entry")]
    Large,
    #[error("its checksum is wrong")]
    Checksum,
    #[error("it holds the entry of another key")]
    Misplaced,
    #[error("its contents do not unpack")]
    Contents,
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// What an entry says about itself. It is JSON, so that any version can list the entries of any other.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// The [`ShaderHash`] of the bytecode.
    pub hash: String,
    /// The bytecode's length.
    pub bytecode_size: usize,
    /// The program that had it translated.
    pub program: String,
    /// When, in seconds since 1970.
    pub created: u64,
    /// The translator's [`BUILD_ID`].
    pub build: String,
    /// What the module expects of the pipeline.
    pub interface: Interface,
}

impl Record {
    /// The record of a translation that this process has just made.
    pub fn new(hash: ShaderHash, bytecode_size: usize, interface: Interface) -> Self {
        static PROGRAM: LazyLock<String> = LazyLock::new(|| {
            // Under Wine the executable is the preloader, and the first argument a Windows path.
            let path = std::env::args_os().next().unwrap_or_default();
            path.to_string_lossy().rsplit(['/', '\\']).next().unwrap_or_default().to_owned()
        });
        let created = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let (hash, program) = (hash.to_string(), PROGRAM.clone());
        Self { hash, bytecode_size, program, created, build: BUILD_ID.into(), interface }
    }

    /// Whether this build of dxlate wrote it. No other can hit.
    pub fn is_of_this_build(&self) -> bool {
        self.build == BUILD_ID
    }
}

/// An entry whose header and checksum are good.
#[derive(Clone, Debug)]
pub struct Entry {
    bytes: Vec<u8>,
    header: Header,
}

#[derive(Clone, Copy, Debug)]
struct Header {
    key: Key,
    /// The record has them too, but every hit needs them. The bits have a meaning only to the build that wrote them.
    features: Features,
    spirv_size: usize,
    record_size: usize,
    /// Where the SPIR-V's block ends and the record's begins.
    record_start: usize,
}

impl Header {
    const SIZE: usize = 60;

    fn parse(bytes: &[u8]) -> Result<Self, Fault> {
        let mut rest = bytes;
        if take(&mut rest)? != MAGIC {
            return Err(Fault::Foreign);
        }
        match u32::from_le_bytes(take(&mut rest)?) {
            VERSION => {}
            0 => return Err(Fault::Foreign),
            newer => return Err(Fault::Newer(newer)),
        }
        if u64::from_le_bytes(take(&mut rest)?) != XxHash3_64::oneshot(rest) {
            return Err(Fault::Checksum);
        }
        let key = Key(u128::from_be_bytes(take(&mut rest)?));
        let features = Features(u128::from_le_bytes(take(&mut rest)?));
        let mut size = || take(&mut rest).map(|bytes| u32::from_le_bytes(bytes) as usize);
        let header = Self { key, features, spirv_size: size()?, record_size: size()?, record_start: size()? };
        let whole_words = header.spirv_size.is_multiple_of(4);
        (whole_words && (Self::SIZE..=bytes.len()).contains(&header.record_start))
            .then_some(header)
            .ok_or(Fault::Contents)
    }

    /// Fills in the start of `bytes`, whose blocks are in place.
    fn write(self, bytes: &mut [u8]) {
        let sizes = [self.spirv_size, self.record_size, self.record_start].map(|size| (size as u32).to_le_bytes());
        let fields = [&self.key.0.to_be_bytes(), &self.features.0.to_le_bytes(), sizes.as_flattened()];
        bytes[CHECKED_FROM..Self::SIZE].copy_from_slice(&fields.concat());
        let checksum = XxHash3_64::oneshot(&bytes[CHECKED_FROM..]).to_le_bytes();
        bytes[..CHECKED_FROM].copy_from_slice(&[&MAGIC[..], &VERSION.to_le_bytes(), &checksum].concat());
    }
}

impl Entry {
    /// Packs a translation. It fails only when that is too large for an entry.
    pub fn new(key: Key, spirv: &[u32], record: &Record) -> Result<Self, Fault> {
        let spirv = to_planes(spirv);
        let features = record.interface.features;
        let record = serde_json::to_vec(record).map_err(|_| Fault::Contents)?;
        let spirv_block = lz4_flex::block::compress(&spirv);
        let mut bytes = [&[0; Header::SIZE][..], &spirv_block, &lz4_flex::block::compress(&record)].concat();
        if spirv.len().max(record.len()).max(bytes.len()) > MAX_SIZE {
            return Err(Fault::Large);
        }
        let record_start = Header::SIZE + spirv_block.len();
        let header = Header { key, features, spirv_size: spirv.len(), record_size: record.len(), record_start };
        header.write(&mut bytes);
        Ok(Self { bytes, header })
    }

    /// Checks the header and the checksum.
    pub fn parse(bytes: Vec<u8>) -> Result<Self, Fault> {
        Ok(Self { header: Header::parse(&bytes)?, bytes })
    }

    /// Checks the rest: that both blocks unpack to what they should.
    pub fn verify(&self) -> Result<(), Fault> {
        self.record()?;
        self.spirv()?.starts_with(&[rspirv::spirv::MAGIC_NUMBER]).then_some(()).ok_or(Fault::Contents)
    }

    /// The entry as it is stored.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// What it is stored under.
    pub fn key(&self) -> Key {
        self.header.key
    }

    /// The length of the module in bytes.
    pub fn spirv_size(&self) -> usize {
        self.header.spirv_size
    }

    /// Unpacks the module.
    pub fn spirv(&self) -> Result<Vec<u32>, Fault> {
        Ok(from_planes(&unpack(&self.bytes[Header::SIZE..self.header.record_start], self.header.spirv_size)?))
    }

    /// Unpacks the record.
    pub fn record(&self) -> Result<Record, Fault> {
        self.packed_record().record()
    }

    pub(super) fn shader(&self) -> Result<Shader, Fault> {
        Ok(Shader::stored(self.spirv()?, self.header.features, self.packed_record()))
    }

    fn packed_record(&self) -> Packed {
        Packed { block: self.bytes[self.header.record_start..].into(), size: self.header.record_size }
    }
}

/// A [`Record`] that is still compressed.
#[derive(Debug, Default)]
pub(super) struct Packed {
    block: Box<[u8]>,
    size: usize,
}

impl Packed {
    pub(super) fn record(&self) -> Result<Record, Fault> {
        serde_json::from_slice(&unpack(&self.block, self.size)?).map_err(|_| Fault::Contents)
    }
}

/// The lowest byte of every word, then the second of every word, and so on. Ids break up LZ4's matches, and this gathers
/// their noise in one place: an entry is 30% smaller, and quicker to pack and unpack.
fn to_planes(words: &[u32]) -> Vec<u8> {
    let mut planes = Vec::with_capacity(4 * words.len());
    for shift in [0, 8, 16, 24] {
        planes.extend(words.iter().map(|word| (word >> shift) as u8));
    }
    planes
}

fn from_planes(planes: &[u8]) -> Vec<u32> {
    let length = planes.len() / 4;
    let [a, b, c, d] = [0, 1, 2, 3].map(|plane| &planes[plane * length..][..length]);
    let word = |(((&a, &b), &c), &d)| u32::from(a) | u32::from(b) << 8 | u32::from(c) << 16 | u32::from(d) << 24;
    a.iter().zip(b).zip(c).zip(d).map(word).collect()
}

/// Decompresses `block`, which must give exactly `size` bytes.
fn unpack(block: &[u8], size: usize) -> Result<Vec<u8>, Fault> {
    if size > block.len().saturating_mul(MAX_RATIO).min(MAX_SIZE) {
        return Err(Fault::Contents);
    }
    let mut out = vec![0; size];
    match lz4_flex::block::decompress_into(block, &mut out) {
        Ok(written) if written == size => Ok(out),
        _ => Err(Fault::Contents),
    }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], Fault> {
    let (first, rest) = bytes.split_first_chunk().ok_or(Fault::Short)?;
    *bytes = rest;
    Ok(*first)
}
