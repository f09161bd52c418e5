//! Logarithms and the inverse hyperbolic functions, with fdlibm's polynomial and its order of operations.

use std::f64::consts::{LN_2, LOG10_E};

use super::{TINY, high_word, polynomial};

/// The logarithm of 2 in two parts, of which the first can be multiplied exactly.
const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;

#[rustfmt::skip]
const TERMS: [f64; 7] = [
    0.6666666666666735, 0.3999999999940942, 0.2857142874366239, 0.22222198432149784,
    0.1818357216161805, 0.15313837699209373, 0.14798198605116586,
];

/// Returns a power of 2, by how much `x` exceeds 1 once it is divided by that, and the first 20 bits of its fraction.
///
/// From the bits `root_of_2` on, it takes the next power.
fn split(x: f64, root_of_2: u32) -> (f64, f64, u32) {
    let bits = high_word(libm::frexp(x).0) & 0xf_ffff;
    let power = libm::ilogb(x) + i32::from(bits >= root_of_2);
    (power.into(), libm::scalbn(x, -power) - 1.0, bits)
}

/// Returns the variable of the series for the logarithm of 1 plus `excess`, and the sum of its higher terms.
fn series_of(excess: f64) -> (f64, f64) {
    let ratio = excess / (2.0 + excess);
    let square = ratio * ratio;
    let fourth = square * square;
    let [a, b, c, d, e, f, g] = TERMS;
    let series =
        square * polynomial(fourth, &[a, c, e, g]) + fourth * polynomial(fourth, &[b, d, f]);
    (ratio, series)
}

/// `Math.log`
pub fn log(x: f64) -> f64 {
    if !(x > 0.0 && x.is_finite()) {
        return x.ln();
    }
    let (power, excess, bits) = split(x, 0x6_a09c);
    let low = power * LN_2_LOW;
    let (ratio, series) = series_of(excess);
    let half_square = 0.5 * excess * excess;
    let shortfall = match bits {
        0 | 0xf_fffe.. => excess * excess * (0.5 - 1.0 / 3.0 * excess) - low,
        0x6_147a..=0x6_b851 => half_square - (ratio * (half_square + series) + low),
        _ => ratio * (excess - series) - low,
    };
    power * LN_2_HIGH - (shortfall - excess)
}

/// `Math.log1p`
pub fn log1p(x: f64) -> f64 {
    if !(x > -1.0 && x.is_finite()) {
        return x.ln_1p();
    } else if x.abs() < TINY / 2.0 {
        return x - x * x * 0.5;
    }
    let is_huge = x >= 2_f64.powi(53);
    let sum = if is_huge { x } else { 1.0 + x };
    let needs_no_split = high_word(x) < if x > 0.0 { 0x3fda_827a } else { 0x3fd2_bec5 };
    let (power, excess, bits) = if needs_no_split {
        (0.0, x, 1)
    } else {
        split(sum, 0x6_a09e)
    };
    // What rounding the sum has lost.
    let lost = match sum {
        _ if needs_no_split || is_huge => 0.0,
        2.0.. => (1.0 - (sum - x)) / sum,
        _ => (x - (sum - 1.0)) / sum,
    };
    let low = power * LN_2_LOW + lost;
    let ratio = excess / (2.0 + excess);
    let series = ratio * ratio * polynomial(ratio * ratio, &TERMS);
    let half_square = 0.5 * excess * excess;
    let shortfall = match bits {
        0 | 0xf_fffd.. => half_square * (1.0 - 2.0 / 3.0 * excess) - low,
        _ => half_square - (ratio * (half_square + series) + low),
    };
    power * LN_2_HIGH - (shortfall - excess)
}

/// `Math.log2`
pub fn log2(x: f64) -> f64 {
    const HIGH: f64 = 1.442_695_040_721_446_3;
    const LOW: f64 = 1.675_171_316_488_651_2e-10;
    if !(x > 0.0 && x.is_finite()) {
        return x.ln();
    }
    let (power, excess, _) = split(x, 0x6_a09c);
    let (ratio, series) = series_of(excess);
    let half_square = 0.5 * excess * excess;
    let head = f64::from_bits((excess - half_square).to_bits() >> 32 << 32);
    let tail = excess - head - half_square + ratio * (half_square + series);
    let rough = power + head * HIGH;
    ((tail + head) * LOW + tail * HIGH) + ((power - rough) + head * HIGH) + rough
}

/// `Math.log10`
pub fn log10(x: f64) -> f64 {
    const HIGH: f64 = 0.301_029_995_663_611_77;
    const LOW: f64 = 3.694_239_077_158_931e-13;
    if !(x > 0.0 && x.is_finite()) {
        return x.ln();
    }
    let exponent = libm::ilogb(x) + i32::from(x < 1.0);
    let rest = LOG10_E * log(libm::scalbn(x, -exponent));
    f64::from(exponent) * LOW + rest + f64::from(exponent) * HIGH
}

/// `Math.asinh`
pub fn asinh(x: f64) -> f64 {
    let (size, square) = (x.abs(), x * x);
    let result = match high_word(x) {
        _ if size < TINY => size,
        0x41b0_0001.. => log(size) + LN_2,
        0x4000_0001.. => log(2.0 * size + 1.0 / ((square + 1.0).sqrt() + size)),
        _ => log1p(size + square / (1.0 + (1.0 + square).sqrt())),
    };
    result.copysign(x)
}

/// `Math.acosh`
pub fn acosh(x: f64) -> f64 {
    let excess = x - 1.0;
    match high_word(x) {
        _ if x < 1.0 => f64::NAN,
        0x41b0_0000.. => log(x) + LN_2,
        0x4000_0001.. => log(2.0 * x - 1.0 / (x + (x * x - 1.0).sqrt())),
        _ => log1p(excess + (2.0 * excess + excess * excess).sqrt()),
    }
}

/// `Math.atanh`
pub fn atanh(x: f64) -> f64 {
    let result = match x.abs() {
        size @ ..TINY => size,
        size @ ..0.5 => 0.5 * log1p(2.0 * size + 2.0 * size * size / (1.0 - size)),
        size => 0.5 * log1p(2.0 * size / (1.0 - size)),
    };
    result.copysign(x)
}
