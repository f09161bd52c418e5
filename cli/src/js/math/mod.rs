//! The functions of `Math` whose last digit depends on how they are worked out.
//!
//! V8 has fdlibm's, and Boa the system's. The crate `libm` descends from fdlibm too, and those that it has
//! changed are written out here.

mod logarithms;
mod sines;

use std::f64::consts::{E, LN_2};

use boa_engine::{Context, JsArgs, JsResult, JsString, JsValue, NativeFunction};

pub use self::sines::{cos, sin};
use super::native;

/// Below this, the square of an argument is lost in rounding.
const TINY: f64 = 1.0 / (1 << 28) as f64;

type Function = fn(f64) -> f64;

const FUNCTIONS: &[(&str, Function)] = &[
    ("acos", libm::acos),
    ("acosh", logarithms::acosh),
    ("asin", libm::asin),
    ("asinh", logarithms::asinh),
    ("atan", libm::atan),
    ("atanh", logarithms::atanh),
    ("cbrt", cbrt),
    ("cos", cos),
    ("cosh", cosh),
    ("exp", exp),
    ("expm1", libm::expm1),
    ("log", logarithms::log),
    ("log10", logarithms::log10),
    ("log1p", logarithms::log1p),
    ("log2", logarithms::log2),
    ("sin", sin),
    ("sinh", sinh),
    ("tan", libm::tan),
    ("tanh", tanh),
];

/// Replaces Boa's functions.
pub fn install(context: &Context) {
    let math = context.intrinsics().objects().math();
    for &(name, function) in FUNCTIONS {
        let code = NativeFunction::from_copy_closure(move |_, arguments, context| {
            Ok(function(arguments.get_or_undefined(0).to_number(context)?).into())
        });
        let method = native::function(name, 1, code, context);
        native::define(&math, JsString::from(name), method, false);
    }
    let methods: &[native::Method] = &[("atan2", 2, atan2), ("hypot", 2, hypot)];
    native::add_methods(&math, methods, false, context);
}

fn atan2(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let y = arguments.get_or_undefined(0).to_number(context)?;
    Ok(libm::atan2(y, arguments.get_or_undefined(1).to_number(context)?).into())
}

/// Scales by the longest side, and adds the squares with Kahan's compensation.
fn hypot(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let sides = arguments.iter().map(|it| Ok(it.to_number(context)?.abs()));
    let sides = sides.collect::<JsResult<Vec<_>>>()?;
    let longest = sides.iter().copied().fold(0.0, f64::max);
    if longest.is_infinite() || sides.iter().all(|&side| side == 0.0) {
        return Ok(longest.into());
    }
    let (mut sum, mut lost) = (0.0, 0.0);
    for scaled in sides.iter().map(|side| side / longest) {
        let term = scaled * scaled - lost;
        (sum, lost) = (sum + term, (sum + term - sum) - term);
    }
    Ok((f64::sqrt(sum) * longest).into())
}

/// `Math.exp`, which gives exactly `Math.E` for 1.
pub fn exp(x: f64) -> f64 {
    if x == 1.0 { E } else { libm::exp(x) }
}

/// Improves a guess from the bits of `x` with a polynomial, and then with a step of Newton's method.
fn cbrt(x: f64) -> f64 {
    const BIAS: u32 = 715_094_163;
    if x == 0.0 || !x.is_finite() {
        return x;
    } else if x.is_subnormal() {
        return libm::scalbn(cbrt(libm::scalbn(x, 54)), -18);
    }
    let guess = from_high_word(high_word(x) / 3 + BIAS).copysign(x);
    let ratio = guess * guess * (guess / x);
    let low = polynomial(
        ratio,
        &[1.87595182427177, -1.8849797954337717, 1.6214297201053545],
    );
    let high = polynomial(ratio, &[-0.758397934778766, 0.14599619288661245]);
    let better = guess * (low + ratio * ratio * ratio * high);
    // With so few bits, its square is exact.
    let root = f64::from_bits((better.to_bits() + (1 << 31)) >> 30 << 30);
    let quotient = x / (root * root);
    root + root * ((quotient - root) / (root + root + quotient))
}

/// From here on, the smaller of the two exponentials of a hyperbolic function is lost in rounding.
const ONE_SIDED: f64 = 22.0;

/// Returns half of e to the power of `x`, also where the whole overflows.
fn half_exp(x: f64) -> f64 {
    match exp(x) {
        f64::INFINITY => 0.5 * exp(0.5 * x) * exp(0.5 * x),
        whole => 0.5 * whole,
    }
}

fn sinh(x: f64) -> f64 {
    match x.abs() {
        size @ ONE_SIDED.. => half_exp(size).copysign(x),
        ..TINY => x,
        size @ ..1.0 => {
            let excess = libm::expm1(size);
            0.5_f64.copysign(x) * (2.0 * excess - excess * excess / (excess + 1.0))
        }
        _ => libm::sinh(x),
    }
}

fn tanh(x: f64) -> f64 {
    let result = match x.abs() {
        size @ ..TINY => size,
        size @ ..1.0 => -libm::expm1(-2.0 * size) / (libm::expm1(-2.0 * size) + 2.0),
        size => 1.0 - 2.0 / (libm::expm1(2.0 * size) + 2.0),
    };
    result.copysign(x)
}

fn cosh(x: f64) -> f64 {
    match x.abs() {
        size @ ONE_SIDED.. => half_exp(size),
        size if size < 0.5 * LN_2 => libm::cosh(x),
        size => half_exp(size) + 0.5 / exp(size),
    }
}

/// Returns the exponent and the first 20 bits of the fraction, by which fdlibm tells its ranges apart.
fn high_word(x: f64) -> u32 {
    (x.abs().to_bits() >> 32) as u32
}

fn from_high_word(word: u32) -> f64 {
    f64::from_bits(u64::from(word) << 32)
}

/// Evaluates a polynomial by Horner's rule. Its constant term is first.
fn polynomial(x: f64, terms: &[f64]) -> f64 {
    terms.iter().rfold(0.0, |sum, term| term + x * sum)
}
