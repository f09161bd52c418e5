//! Sine and cosine, with fdlibm's polynomials and its order of operations.

use std::array;
use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use super::{from_high_word, high_word, polynomial};

/// The bits of 2/π, after one word for its whole part.
#[rustfmt::skip]
const TWO_OVER_PI: [u64; 21] = [
    0, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41,
    0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
    0xf0cfbc209af4361d,
];

/// What `FRAC_PI_2` lacks of π/2.
const REST_OF_HALF_PI: f64 = 6.123_233_995_736_766e-17;

/// π/2 in pieces of 24 bits.
#[rustfmt::skip]
const HALF_PI_PIECES: [f64; 5] = [
    1.570796251296997, 7.549789415861596e-8, 5.390302529957765e-15, 3.282003415807913e-22, 1.270655753080676e-29,
];

/// A quarter turn, as a fixed-point number.
const QUARTER: u128 = 1 << 126;

/// From this high word on, fdlibm works in pieces of 24 bits.
const LARGE: u32 = 0x4139_21fc;

#[rustfmt::skip]
const SINE: [f64; 6] = [
    -0.16666666666666632, 0.00833333333332249, -0.0001984126982985795,
    2.7557313707070068e-6, -2.5050760253406863e-8, 1.58969099521155e-10,
];

#[rustfmt::skip]
const COSINE: [f64; 6] = [
    0.0416666666666666, -0.001388888888887411, 2.480158728947673e-5,
    -2.7557314351390663e-7, 2.087572321298175e-9, -1.1359647557788195e-11,
];

/// `Math.sin`
pub fn sin(x: f64) -> f64 {
    x.signum() * turned_sine(x.abs(), 0)
}

/// `Math.cos`
pub fn cos(x: f64) -> f64 {
    turned_sine(x.abs(), 1)
}

/// Returns the sine of `x`, which is not negative, plus so many quarter `turns`.
fn turned_sine(x: f64, turns: u32) -> f64 {
    if !x.is_finite() {
        return f64::NAN;
    }
    let (quarters, x, tail) = reduce(x);
    let turns = turns + quarters;
    let square = x * x;
    let size = if turns % 2 == 1 {
        // Both big terms give up an exact part, so that less is lost in their difference.
        let part = match high_word(x) {
            ..0x3fd3_3333 => 0.0,
            0x3fe9_0001.. => 0.28125,
            word => from_high_word(word) / 4.0,
        };
        let small = square * (square * polynomial(square, &COSINE)) - x * tail.unwrap_or(0.0);
        (1.0 - part) - ((0.5 * square - part) - small)
    } else {
        let cube = square * x;
        let rest = polynomial(square, &SINE[1..]);
        match tail {
            None => x + cube * (SINE[0] + square * rest),
            Some(tail) => x - ((square * (0.5 * tail - cube * rest) - tail) - cube * SINE[0]),
        }
    };
    if turns % 4 < 2 { size } else { -size }
}

/// Splits `x` into quarter turns and an angle, whose tail has the bits that do not fit. A small `x` stays as it is.
///
/// This is Payne and Hanek's reduction, which multiplies by only those bits of 2/π that matter.
fn reduce(x: f64) -> (u32, f64, Option<f64>) {
    if high_word(x) <= 0x3fe9_21fb {
        return (0, x, None);
    }
    let digits = u128::from(x.to_bits() & ((1 << 52) - 1) | 1 << 52);
    let first_bit = (x.to_bits() >> 52) as usize - 1013;
    let [high, middle, low] = [0, 1, 2].map(|word| {
        let [left, right] =
            [0, 1].map(|next| u128::from(TWO_OVER_PI[first_bit / 64 + word + next]));
        digits * (((left << 64 | right) << (first_bit % 64)) >> 64)
    });
    let turns = (high << 64).wrapping_add(middle + (low >> 64));
    // Half way between two quarters, the choice shows in the last digit.
    let quarters = match high_word(x) {
        ..0x4002_d97c => 1,
        LARGE.. => turns.wrapping_add(QUARTER / 2) / QUARTER,
        _ => (x * FRAC_2_PI + 0.5) as u128 % 4,
    };
    let rest = turns.wrapping_sub(quarters * QUARTER) as i128;
    if high_word(x) >= LARGE {
        let (angle, tail) = to_angle_in_pieces(rest, libm::ilogb(x));
        return (quarters as u32, angle, Some(tail));
    }
    let head = rest as f64;
    let [head, tail] = [head, (rest - head as i128) as f64].map(|it| it / QUARTER as f64);
    let rough = head * FRAC_PI_2;
    let error = head.mul_add(FRAC_PI_2, -rough) + (head * REST_OF_HALF_PI + tail * FRAC_PI_2);
    let angle = rough + error;
    (quarters as u32, angle, Some((rough - angle) + error))
}

/// Returns the angle of `turns` and its tail. Its rounding depends on where the argument's `exponent` cuts the pieces.
fn to_angle_in_pieces(turns: i128, exponent: i32) -> (f64, f64) {
    let pieces: [f64; 5] = array::from_fn(|index| {
        let shift = 103 + exponent % 24 - 24 * index as i32;
        let piece = turns.unsigned_abs() & 0xff_ffff << shift;
        (piece as f64 / QUARTER as f64).copysign(turns as f64)
    });
    let sums: [f64; 5] = array::from_fn(|last| {
        (0..=last)
            .map(|index| HALF_PI_PIECES[index] * pieces[last - index])
            .sum()
    });
    let angle: f64 = sums.iter().rev().sum();
    (angle, sums.iter().fold(-angle, |tail, sum| tail + sum))
}
