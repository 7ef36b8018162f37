//! Sums that no order can change, because they are sums of integers.
//!
//! One pass finds the greatest exponent among the terms of each element. The next cuts every term
//! into digits, counted down from that exponent, and adds each to a 64-bit word of its own; no carry
//! passes between words. A last kernel rounds the words to a float and adds that to the element.
//!
//! Infinities and NaNs are added to the element as floats, where their order does not matter.

use kerngrad_ir::*;
use kerngrad_plan::{Expr, Step};

use super::passes::{Finisher, Pass, zeroed_scratch};
use super::{lane_places, update};
use crate::interface::{Interface, add_buffer, param_name};
use crate::schedule::for_each_index;

/// A digit is exact as a float, and a word has room for 2³⁹ of them.
const DIGIT_BITS: i64 = 24;

/// A float type, and how many words its sums have.
#[derive(Clone, Copy)]
struct Format {
    ty: Type,
    fraction_bits: i64,
    /// The exponent field of infinities and NaNs.
    special: i64,
    words: i64,
}

impl Format {
    fn of(ty: Type) -> Self {
        match ty {
            Type::F64 => Self { ty, fraction_bits: 52, special: 0x7ff, words: 3 },
            _ => Self { ty, fraction_bits: 23, special: 0xff, words: 2 },
        }
    }

    /// How many times larger than its float a sum is.
    fn widening(self) -> u64 {
        8 * self.words as u64 / self.ty.bytes()
    }

    /// Where in a sum the leading bit of its greatest term is.
    fn top_bit(self) -> i64 {
        DIGIT_BITS * self.words - 1
    }

    fn take_apart(self, b: &mut Builder, x: Value) -> Term {
        let bits = b.bitcast(x, if self.ty == Type::F64 { Type::I64 } else { Type::I32 });
        let bits = b.convert(bits, Scalar::I64);
        let field = with(b, IntOp::UShr, bits, self.fraction_bits);
        let field = with(b, IntOp::And, field, self.special);
        let fraction = with(b, IntOp::And, bits, (1 << self.fraction_bits) - 1);
        let leading = with(b, IntOp::UMin, field, 1);
        let leading = with(b, IntOp::Shl, leading, self.fraction_bits);
        let (field, zero) = (b.convert(field, Scalar::I32), b.zero(Type::I64));
        let special = b.int(Type::I32, self.special);
        Term {
            is_negative: b.compare(Predicate::Lt, bits, zero),
            is_finite: b.compare(Predicate::Ne, field, special),
            exponent: with(b, IntOp::SMax, field, 1),
            significand: b.or(leading, fraction),
        }
    }
}

struct Term {
    is_negative: Value,
    is_finite: Value,
    /// Biased, as `i32`, and one for subnormal numbers.
    exponent: Value,
    significand: Value,
}

/// The sums of the floats of one type in one buffer.
pub(super) struct Sums {
    format: Format,
    buffer: Value,
    /// A 32-bit exponent at the offset of each float; zero if it has no term.
    exponents: Value,
    words: Value,
}

impl Sums {
    pub fn new(f: &mut Function, buffer: Value, ty: Type, steps: &mut Vec<Step>) -> Self {
        let format = Format::of(ty);
        let exponents = zeroed_scratch(f, buffer, "exponents", Type::I32, 1, steps);
        let words = zeroed_scratch(f, buffer, "digits", Type::I64, format.widening(), steps);
        Self { format, buffer, exponents, words }
    }

    /// Does in its passes what `accumulate` does.
    pub fn add(&self, b: &mut Builder, accumulate: Inst, pass: Value) {
        let [pointer, value] = [0, 1].map(|position| b.f[accumulate].args[position]);
        for (place, x) in lane_places(b, pointer, b.ty(value)).into_iter().zip(b.lanes(value)) {
            let zero = b.zero(self.format.ty);
            let matters = b.compare(Predicate::Ne, x, zero);
            b.when(matters, |b| {
                let term = self.format.take_apart(b, x);
                let (is_measuring, is_last) = (Pass::Measure.is(b, pass), Pass::Last.is(b, pass));
                b.when(is_measuring, |b| self.measure(b, place, &term));
                b.when(is_last, |b| self.add_term(b, place, x, &term));
            });
        }
    }

    fn measure(&self, b: &mut Builder, place: Value, term: &Term) {
        let (top, least) = (b.rebase(place, self.exponents, 1), b.int(Type::I32, 1));
        let exponent = b.select(term.is_finite, term.exponent, least);
        update(b, AtomicOp::UMax, top, exponent);
    }

    fn add_term(&self, b: &mut Builder, place: Value, x: Value, term: &Term) {
        let top = b.rebase(place, self.exponents, 1);
        let top = b.load(top, Type::I32);
        let fits = b.compare(Predicate::Le, term.exponent, top);
        let add_digits = |b: &mut Builder| {
            let below = b.sub(top, term.exponent);
            (0..self.format.words).for_each(|word| self.add_digit(b, place, term, below, word));
            Vec::new()
        };
        b.if_else(fits, add_digits, |b| {
            // Only a data race gives a finite term that the earlier pass did not see.
            let nan = b.float(self.format.ty, f64::NAN);
            let (x, access) = (b.select(term.is_finite, nan, x), Access::aligned(b.ty(x).align()));
            b.effect(Op::Accumulate(access, Contention::Scattered), &[place, x]);
            Vec::new()
        });
    }

    /// The term's exponent is `below` the greatest.
    fn add_digit(&self, b: &mut Builder, place: Value, term: &Term, below: Value, word: i64) {
        let raise = self.format.top_bit() - self.format.fraction_bits - DIGIT_BITS * word;
        let raise = b.int(Type::I32, raise);
        let [left, right] = [b.sub(raise, below), b.sub(below, raise)].map(|shift| {
            let shift = with(b, IntOp::SMax, shift, 0);
            let shift = with(b, IntOp::SMin, shift, 63);
            b.convert(shift, Scalar::I64)
        });
        let digit = b.int_op(IntOp::Shl, &[term.significand, left]);
        let digit = b.int_op(IntOp::UShr, &[digit, right]);
        let (digit, zero) = (with(b, IntOp::And, digit, (1 << DIGIT_BITS) - 1), b.zero(Type::I64));
        let matters = b.compare(Predicate::Ne, digit, zero);
        b.when(matters, |b| {
            let negated = b.sub(zero, digit);
            let (word, signed) =
                (self.word(b, place, word), b.select(term.is_negative, negated, digit));
            update(b, AtomicOp::Add, word, signed);
        });
    }

    fn word(&self, b: &mut Builder, place: Value, word: i64) -> Value {
        let first = b.rebase(place, self.words, self.format.widening());
        let word = b.int(Type::I32, word);
        b.offset(first, word, 8)
    }

    /// The kernel that adds the finished sums to the buffer.
    pub fn finisher(&self, f: &Function) -> Finisher {
        let (mut kernel, mut interface) = (Function::new("round", true), Interface::default());
        kernel.location = f.location;
        let Format { ty, .. } = self.format;
        let [buffer, exponents, words] =
            [(self.buffer, ty), (self.exponents, Type::I32), (self.words, Type::I64)].map(
                |(root, ty)| {
                    let (name, is_const) = (param_name(f, root), root != self.buffer);
                    add_buffer(&mut kernel, &name, Space::Global, Layout::of(ty), is_const)
                },
            );
        let sums = Self { format: self.format, buffer, exponents, words };
        let count = Expr::bytes(&param_name(f, self.buffer)) / ty.bytes() as i64;
        let grid = for_each_index(&mut kernel, &mut interface, count, |b, index| {
            let place = b.offset(buffer, index, ty.bytes());
            sums.finish(b, place);
        });
        Finisher { kernel, interface, grid }
    }

    fn finish(&self, b: &mut Builder, place: Value) {
        let (ty, top) = (self.format.ty, b.rebase(place, self.exponents, 1));
        let (top, zero) = (b.load(top, Type::I32), b.zero(Type::I32));
        let has_terms = b.compare(Predicate::Ne, top, zero);
        b.when(has_terms, |b| {
            let unit = b.int(Type::I32, self.format.special / 2 + self.format.top_bit());
            let (units, exponent) = (self.total(b, place), b.sub(top, unit));
            let (old, sum) = (b.load(place, ty), b.math(MathFn::Ldexp, &[units, exponent]));
            let new = b.add(old, sum);
            // Which of several NaNs survives a sum depends on their order.
            let (is_nan, nan) = (b.math(MathFn::Isnan, &[new]), b.float(ty, f64::NAN));
            let new = b.select(is_nan, nan, new);
            b.store(place, new);
        });
    }

    /// The words as one float. Carrying first leaves nothing to cancel after a rounding.
    fn total(&self, b: &mut Builder, place: Value) -> Value {
        let (mut carry, mut digits) = (b.zero(Type::I64), Vec::new());
        for word in 0..self.format.words {
            let word = self.word(b, place, word);
            let word = b.load(word, Type::I64);
            let word = b.add(word, carry);
            digits.push(with(b, IntOp::And, word, (1 << DIGIT_BITS) - 1));
            carry = with(b, IntOp::SShr, word, DIGIT_BITS);
        }
        let scalar = self.format.ty.scalar().expect("a float is a number");
        let base = b.float(self.format.ty, f64::from(1 << DIGIT_BITS));
        digits.into_iter().rev().fold(b.convert(carry, scalar), |high, digit| {
            let (high, digit) = (b.mul(high, base), b.convert(digit, scalar));
            b.add(high, digit)
        })
    }
}

fn with(b: &mut Builder, op: IntOp, x: Value, constant: i64) -> Value {
    let constant = b.int(b.ty(x), constant);
    b.int_op(op, &[x, constant])
}
