//! The container's checksum: MD5's compression function (RFC 1321) under a padding of its own.

use std::array;

/// The checksum covers what follows the magic and the checksum itself.
pub(super) const START: usize = 20;

const SHIFTS: [[u32; 4]; 4] = [[7, 12, 17, 22], [5, 9, 14, 20], [4, 11, 16, 23], [6, 10, 15, 21]];

/// `floor(2^32 * |sin(i + 1)|)`
#[rustfmt::skip]
const SINES: [u32; 64] = [
    0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613, 0xfd469501,
    0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193, 0xa679438e, 0x49b40821,
    0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d, 0x02441453, 0xd8a1e681, 0xe7d3fbc8,
    0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed, 0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a,
    0xfffa3942, 0x8771f681, 0x6d9d6122, 0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70,
    0x289b7ec6, 0xeaa127fa, 0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665,
    0xf4292244, 0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
    0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb, 0xeb86d391,
];

fn compress(state: &mut [u32; 4], block: &[u8; 64]) {
    let (words, _) = block.as_chunks();
    let [mut a, mut b, mut c, mut d] = *state;
    for i in 0..64 {
        let (mixed, word) = match i / 16 {
            0 => (b & c | !b & d, i),
            1 => (d & b | !d & c, 5 * i + 1),
            2 => (b ^ c ^ d, 3 * i + 5),
            _ => (c ^ (b | !d), 7 * i),
        };
        let sum = a.wrapping_add(mixed).wrapping_add(SINES[i]).wrapping_add(u32::from_le_bytes(words[word % 16]));
        (a, b, c, d) = (d, b.wrapping_add(sum.rotate_left(SHIFTS[i / 16][i % 4])), b, c);
    }
    *state = array::from_fn(|i| state[i].wrapping_add([a, b, c, d][i]));
}

/// The checksum of `data`, which is a container from [`START`] on.
pub(super) fn of(data: &[u8]) -> [u32; 4] {
    let mut state = [0x6745_2301, 0xefcd_ab89, 0x98ba_dcfe, 0x1032_5476];
    let (blocks, tail) = data.as_chunks();
    blocks.iter().for_each(|block| compress(&mut state, block));

    // The last block starts and ends with the length. The tail goes between, or if too long in a block before.
    let fits = tail.len() < 56;
    let start = if fits { 4 } else { 0 };
    let mut last = [0; 64];
    last[start..][..tail.len()].copy_from_slice(tail);
    last[start + tail.len()] = 0x80;
    if !fits {
        compress(&mut state, &std::mem::replace(&mut last, [0; 64]));
    }
    let length = data.len() as u32;
    last[..4].copy_from_slice(&(length << 3).to_le_bytes());
    last[60..].copy_from_slice(&(length << 1 | 1).to_le_bytes());
    compress(&mut state, &last);
    state
}
