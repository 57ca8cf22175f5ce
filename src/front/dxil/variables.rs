//! The variables that carry phis, and values that are used outside their region.
//!
//! Each jump out of a region costs as much as the region has set variables. So that a long region with many jumps takes
//! linear time, variables are used again once nothing will read them.

use rustc_hash::FxHashMap;

use super::Translator;
use super::values::Item;
use crate::ir::{Scalar, Type, Value, Var};

/// Released variables, by the types of the parts that they held. A phi may mix a new value with a stale one.
pub(super) type Spare = FxHashMap<[Type; 2], Vec<Var>>;

impl Translator<'_> {
    /// Puts an item's parts in its variables, giving it some if it has none.
    pub(super) fn save(&mut self, item: &mut Item) {
        let widths = item.parts.map(|part| self.width(part));
        let home = item.home.or_else(|| self.spare.get_mut(&self.types_of(*item))?.pop());
        let home = *item.home.insert(home.unwrap_or_else(|| self.b.variables(widths[0] + widths[1])));
        for (part, var) in item.parts.into_iter().zip([home, home.nth(widths[0])]).filter(|(part, _)| part.is_some()) {
            self.b.set(var, part);
        }
    }

    /// What the variables of a saved item hold now.
    pub(super) fn restore(&mut self, item: Item) -> Item {
        let Some(mut var) = item.home else { return item };
        let parts = item.parts.map(|part| {
            let value = if part.is_some() { self.b.get(var, self.b.ty(part)) } else { part };
            var = var.nth(self.width(part));
            value
        });
        Item { kind: item.kind, parts, home: None }
    }

    /// Restores an item whose variables will be set before they are read again.
    pub(super) fn take(&mut self, saved: Item) -> Item {
        let item = self.restore(saved);
        self.forget(saved);
        item
    }

    /// Restores an item whose variables are needed no more.
    pub(super) fn take_for_good(&mut self, saved: Item) -> Item {
        self.release(saved);
        self.take(saved)
    }

    /// Spares the builder merging what an item's variables hold.
    pub(super) fn forget(&mut self, saved: Item) {
        self.variables_of(saved).for_each(|(var, _)| self.b.forget(var));
    }

    /// Lets other items have the variables of this one.
    pub(super) fn release(&mut self, saved: Item) {
        if let Some(home) = saved.home {
            self.spare.entry(self.types_of(saved)).or_default().push(home);
        }
    }

    /// Each variable of a saved item, with its type.
    pub(super) fn variables_of(&self, item: Item) -> impl Iterator<Item = (Var, Scalar)> + use<> {
        let scalars = item.parts.map(|part| std::iter::repeat_n(self.b.ty(part).scalar(), self.width(part)));
        let scalars = scalars.into_iter().flatten().enumerate();
        scalars.filter_map(move |(index, scalar)| Some((item.home?.nth(index), scalar)))
    }

    fn width(&self, part: Value) -> usize {
        if part.is_some() { self.b.ty(part).width() } else { 0 }
    }
}
