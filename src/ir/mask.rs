//! Write masks, as the register-based formats have them.
//!
//! Masks are too irregular for a processor to predict, so these work on all four components, by table.

/// How a mask of up to four components, x lowest, packs them into a value.
#[derive(Clone, Copy)]
pub(crate) struct Packing {
    /// The components that it has, in order, and then the first again.
    components: [u8; 4],
    /// For each component, how many before it the mask has.
    places: [u8; 4],
    len: u8,
}

impl Packing {
    #[inline]
    pub const fn of(mask: u8) -> Self {
        const ALL: [Packing; 16] = {
            let mut all = [Packing { components: [0; 4], places: [0; 4], len: 0 }; 16];
            let mut mask = 1usize;
            while mask < 16 {
                let (packing, mut component) = (&mut all[mask], 0);
                packing.components = [mask.trailing_zeros() as u8; 4];
                while component < 4 {
                    packing.places[component] = packing.len;
                    if mask >> component & 1 != 0 {
                        packing.components[packing.len as usize] = component as u8;
                        packing.len += 1;
                    }
                    component += 1;
                }
                mask += 1;
            }
            all
        };
        ALL[mask as usize & 15]
    }

    #[inline]
    pub fn len(self) -> usize {
        self.len.into()
    }

    /// The items that the mask has, padded with the first of them.
    #[inline]
    pub fn pack<T: Copy>(self, items: [T; 4]) -> [T; 4] {
        pick(items, self.components)
    }

    /// Packed items, back at their components. The other components hold any of them.
    #[inline]
    pub fn unpack<T: Copy>(self, items: [T; 4]) -> [T; 4] {
        pick(items, self.places)
    }
}

/// The swizzle that `swizzle` and then packing by `mask` amount to. Swizzles have two bits a component, x lowest.
#[inline]
pub(super) fn packed_swizzle(swizzle: u8, mask: u8) -> u8 {
    static ALL: [[u8; 256]; 16] = {
        let (mut all, mut at) = ([[0; 256]; 16], 0);
        while at < 16 * 256 * 4 {
            let (mask, swizzle, i) = (at >> 10, at >> 2 & 255, at & 3);
            let component = Packing::of(mask as u8).components[i];
            all[mask][swizzle] |= (swizzle as u8 >> (2 * component) & 3) << (2 * i);
            at += 1;
        }
        all
    };
    ALL[usize::from(mask & 15)][usize::from(swizzle)]
}

/// The components of a mask, from x on.
pub(crate) fn components(mask: u8) -> impl Iterator<Item = usize> + Clone {
    (0..4).filter(move |i| mask >> i & 1 != 0)
}

/// A swizzle of four items.
#[inline]
pub(crate) fn pick<T: Copy>(items: [T; 4], [x, y, z, w]: [u8; 4]) -> [T; 4] {
    let item = |i: u8| items[usize::from(i & 3)];
    [item(x), item(y), item(z), item(w)]
}
