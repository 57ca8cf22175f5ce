//! Temps, and turning words into the operands of an instruction.

use super::{Line, Words, Writer};
use crate::error::{Result, ensure};
use crate::format::sm4::{File, Opcode, Operand, Select};
use crate::ir::components;

const MAX_TEMPS: usize = 4096;

/// For each component of each temp, the first place in the code where it is free again.
#[derive(Default)]
pub(super) struct Temps(Vec<[usize; 4]>);

impl Temps {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn check(&self) -> Result<()> {
        ensure!(self.count() <= MAX_TEMPS, Limit, "the shader needs more than {MAX_TEMPS} temps");
        Ok(())
    }

    /// Keeps the temps among `words` up to the place `last_use`.
    pub fn keep(&mut self, words: &[Operand], last_use: usize) {
        for word in words.iter().filter(|word| word.file == File::Temp) {
            let free = &mut self.0[word.words[0] as usize][usize::from(component(word))];
            *free = (*free).max(last_use + 1);
        }
    }
}

pub(super) fn component(word: &Operand) -> u8 {
    word.select.swizzle()[0]
}

/// One component of a register.
pub(super) fn word(register: Operand, component: usize) -> Operand {
    if register.select == Select::Scalar {
        register
    } else {
        Operand { select: Select::One(component as u8), ..register }
    }
}

/// Whether one operand can give both words.
fn go_together(a: &Operand, b: &Operand) -> bool {
    a.file == File::Immediate && b.file == File::Immediate || Operand { select: b.select, ..*a } == *b
}

/// The destination that writes `words`, which are ascending components of one register.
pub(super) fn destination(words: &[Operand]) -> Operand {
    match words.first() {
        None => Operand::NULL,
        Some(first) if first.select == Select::Scalar => *first,
        Some(first) => {
            Operand { select: Select::Mask(words.iter().fold(0, |mask, word| mask | word.select.mask())), ..*first }
        }
    }
}

/// The source that has `words`, which go together, in the positions of `mask`.
fn swizzled(words: &[Operand], mask: u8) -> Operand {
    let mut placed = [words[0]; 4];
    components(mask).zip(words).for_each(|(position, word)| placed[position] = *word);
    match words {
        [one] => *one,
        [first, ..] if first.file == File::Immediate => Operand::vector(placed.map(|word| word.words[0])),
        [first, ..] if first.select == Select::Scalar => *first,
        _ => Operand { select: Select::from_swizzle(placed.map(|word| component(&word))), ..words[0] },
    }
}

impl Writer<'_> {
    /// Up to four free components of one temp, which last for the current instruction. Doubles need `aligned`.
    pub(super) fn allocate(&mut self, count: usize, aligned: bool) -> Words {
        let free = |temp: &[usize; 4]| {
            let mask: u8 = (0..4).map(|i| u8::from(temp[i] <= self.now) << i).sum();
            if aligned { (mask & mask >> 1 & 0b0101) * 3 } else { mask }
        };
        let temps = &mut self.temps.0;
        let index = temps.iter().position(|temp| free(temp).count_ones() as usize >= count).unwrap_or(temps.len());
        if index == temps.len() {
            temps.push([0; 4]);
        }
        let register = Operand::register(File::Temp, &[index as u32], Select::None);
        let words: Words = components(free(&temps[index])).take(count).map(|i| word(register, i)).collect();
        self.temps.keep(&words, self.now);
        words
    }

    /// Moves each word of `from` to its word of `to`, in as few instructions as their registers allow.
    pub(super) fn copy(&mut self, to: &[Operand], from: &[Operand]) {
        let mut pairs: Vec<_> = to.iter().copied().zip(from.iter().copied()).filter(|(to, from)| to != from).collect();
        pairs.sort_by_key(|(to, _)| (to.words, component(to)));
        for register in pairs.chunk_by(|(a, _), (b, _)| go_together(a, b)) {
            let mut left = register.to_vec();
            while let Some(&(_, first)) = left.first() {
                let (to, from): (Words, Words) = left.extract_if(.., |(_, from)| go_together(from, &first)).unzip();
                let to = destination(&to);
                self.emit(Opcode::Mov, &[to, swizzled(&from, to.select.mask())]);
            }
        }
    }

    /// The last line, if it computes just `words` and nothing after the current instruction needs them.
    /// It may then be changed to do that instruction's work as well.
    pub(super) fn sole_definition(&mut self, words: &[Operand]) -> Option<&mut Line> {
        let line = self.lines.last_mut().filter(|line| line.instruction.opcode.info().destinations == 1)?;
        let result = line.operands[0];
        let ends_here = |i: usize| self.temps.0[result.words[0] as usize][i] == self.now + 1;
        let mut written = components(result.select.mask());
        let is_it = result.file == File::Temp && written.clone().map(|i| word(result, i)).eq(words.iter().copied());
        (is_it && written.all(ends_here)).then_some(line)
    }

    /// A copy of `words` in one temp.
    pub(super) fn gathered(&mut self, words: &[Operand]) -> Words {
        let copy = self.allocate(words.len(), false);
        self.copy(&copy, words);
        copy
    }

    /// A source with `words` in the positions of `mask`. `is_float` says that it may keep their modifiers.
    pub(super) fn source(&mut self, words: &[Operand], mask: u8, is_float: bool) -> Operand {
        let fits = |word: &Operand| go_together(word, &words[0]) && (is_float || !(word.negate || word.absolute));
        if words.iter().all(fits) { swizzled(words, mask) } else { swizzled(&self.gathered(words), mask) }
    }

    /// A source of four components that starts with `words`.
    pub(super) fn vector(&mut self, words: &[Operand], is_float: bool) -> Operand {
        match self.source(words, (1 << words.len()) - 1, is_float) {
            one if one.file == File::Immediate && one.select == Select::Scalar => Operand::vector([one.words[0]; 4]),
            one @ Operand { select: Select::One(i), .. } => Operand { select: Select::from_swizzle([i; 4]), ..one },
            several => several,
        }
    }

    /// A source that has the double in `words` twice.
    pub(super) fn double(&mut self, words: &[Operand]) -> Operand {
        let (low, high) = (words[0], words[1]);
        let is_pair = go_together(&low, &high) && component(&low) & 1 == 0 && component(&high) == component(&low) + 1;
        if low.file == File::Immediate && high.file == File::Immediate {
            Operand { file: File::Immediate64, ..swizzled(&[low, high, low, high], 15) }
        } else if is_pair && !(low.negate || low.absolute) {
            swizzled(&[low, high, low, high], 15)
        } else {
            let pair = self.allocate(2, true);
            self.copy(&pair, words);
            swizzled(&pair.repeat(2), 15)
        }
    }

    /// Makes `index` the index `dimension` of `register`, on top of the constant that is there.
    pub(super) fn set_index(&mut self, register: &mut Operand, dimension: usize, index: Operand) {
        if index.file == File::Immediate {
            register.words[dimension] = register.words[dimension].wrapping_add(index.words[0]);
            return;
        }
        let is_plain_temp = index.file == File::Temp && !(index.negate || index.absolute);
        let index = if is_plain_temp { index } else { self.gathered(&[index])[0] };
        register.relative[dimension] = Some(self.program.add_relative(index));
    }

    /// The words of a result, from those of the components that are used. The others read as 0.
    pub(super) fn spread(&self, used: Words) -> Words {
        let ty = self.module.insts[self.now].ty;
        let (size, mask, mut used) = (ty.component().bytes() as usize / 4, self.used(), used.into_iter());
        let next = |i: usize| if mask >> (i / size) & 1 != 0 { used.next() } else { None };
        (0..size * ty.width()).map(next).map(|word| word.unwrap_or(Operand::scalar(0))).collect()
    }

    /// The components of the current instruction's result that are used.
    pub(super) fn used(&self) -> u8 {
        self.usage.components(self.now)
    }
}
