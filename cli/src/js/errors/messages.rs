//! The messages of Boa's for which V8's follows from the text alone. In a pattern, `*` stands for any text.

/// Messages that are the same in both.
const SHARED: &[&str] = &[
    "Invalid time value",
    "BigInt is not a constructor",
    "Symbol is not a constructor",
    "BigInts have no unsigned right shift, use >> instead",
    "Maximum BigInt size exceeded",
    "toFixed() digits argument must be between 0 and 100",
    "toExponential() argument must be between 0 and 100",
    "First argument to String.prototype.* must not be a regular expression",
    "String.prototype.* called with a non-global RegExp argument",
    "The normalization form should be one of NFC, NFD, NFKC, NFKD.",
    "Offset is outside the bounds of the DataView",
    "'caller', 'callee', and 'arguments' properties may not be accessed on strict mode functions *",
    "Must call super constructor in derived class before accessing 'this' or returning from derived constructor",
];

/// Boa's message, and V8's.
#[rustfmt::skip]
const DIFFERENT: &[(&str, &str)] = &[
    // The language
    ("cannot mutate an immutable binding '*'", "Assignment to constant variable."),
    ("cannot reinitialize `this` binding", "Super constructor may only be called once"),
    ("derived constructor can only return an Object or undefined", "Derived constructors may only return object or undefined"),
    ("cannot delete a property of `super`", "Unsupported reference to 'super'"),
    ("right-hand side of 'instanceof' should be an object, got *", "Right-hand side of 'instanceof' is not an object"),
    ("right-hand side of 'instanceof' is not callable", "Right-hand side of 'instanceof' is not callable"),
    ("Generator should not be executing", "Generator is already running"),
    ("returned iterator is not an object", "Result of the Symbol.iterator method is not an object"),
    ("no promise in Promise.any was fulfilled.", "All promises were rejected"),
    // Conversions
    ("can't convert symbol to string", "Cannot convert a Symbol value to a string"),
    ("argument must not be a symbol", "Cannot convert a Symbol value to a number"),
    ("argument must not be a bigint", "Cannot convert a BigInt value to a number"),
    ("cannot convert object to primitive value", "Cannot convert object to primitive value"),
    ("method `[Symbol.toPrimitive]` cannot return an object", "Cannot convert object to primitive value"),
    // Numbers
    ("cannot mix BigInt and other types, use explicit conversions", "Cannot mix BigInt and other types, use explicit conversions"),
    ("BigInt division by zero", "Division by zero"),
    ("BigInt negative exponent", "Exponent must be positive"),
    ("cannot convert null to a BigInt", "Cannot convert null to a BigInt"),
    ("cannot convert undefined to a BigInt", "Cannot convert undefined to a BigInt"),
    ("cannot convert string '*' to bigint primitive", "Cannot convert * to a BigInt"),
    ("precision must be an integer at least 1 and no greater than 100", "toPrecision() argument must be between 1 and 100"),
    ("radix must be an integer at least 2 and no greater than 36", "toString() radix argument must be between 2 and 36"),
    // Strings
    ("codepoint `*` is not an integer", "Invalid code point *"),
    ("codepoint `*` outside of Unicode range", "Invalid code point *"),
    ("repeat count must be a positive finite number *", "Invalid string length"),
    ("cannot create a string longer than *", "Invalid string length"),
    ("trying to encode an invalid string", "URI malformed"),
    ("invalid escape character found", "URI malformed"),
    ("invalid escaped character found", "URI malformed"),
    ("invalid hexadecimal digit found", "URI malformed"),
    ("non-terminated escape character found", "URI malformed"),
    ("escape characters must be preceded with a % sign", "URI malformed"),
    ("invalid UTF-8 encoding found", "URI malformed"),
    // Collections
    ("invalid array length", "Invalid array length"),
    ("bad length for array", "Invalid array length"),
    ("array exceeded max size", "Invalid array length"),
    ("Array.prototype.*: called on an empty array and with no initial value", "Reduce of empty array with no initial value"),
    ("Typed array length is 0 and initial value is not present", "Reduce of empty array with no initial value"),
    ("Iterator.prototype.reduce: cannot reduce empty iterator *", "Reduce of a done iterator with no initial value"),
    ("Source * and target offset longer than target typed array", "offset is out of bounds"),
    ("TypedArray.set called with negative offset", "offset is out of bounds"),
    ("Offset is outside the bounds of DataView", "Offset is outside the bounds of the DataView"),
    ("WeakMap.set: expected target argument *", "Invalid value used as weak map key"),
    ("WeakSet.add: expected target argument *", "Invalid value used in weak set"),
    ("WeakRef: expected target argument *", "WeakRef: invalid target"),
    ("cannot serialize bigint to JSON", "Do not know how to serialize a BigInt"),
    // Objects and functions
    ("cannot call `*` constructor without new", "Constructor * requires 'new'"),
    ("cannot call `*` constructor without `new`", "Constructor * requires 'new'"),
    ("*: cannot call constructor without `new`", "Constructor * requires 'new'"),
    ("calling a builtin * constructor without new is forbidden", "Constructor * requires 'new'"),
    ("new target was undefined when constructing an *", "Constructor *Array requires 'new'"),
    ("* constructor called on undefined new target", "Constructor * requires 'new'"),
    ("*.constructor called with undefined new target", "Constructor * requires 'new'"),
    ("Proxy constructor called with non-object *", "Cannot create proxy with a non-object as target or handler"),
    ("Object.*: expected 'this' to be an Object", "Object.* called on non-object"),
    ("cannot bind `this` without a `[[Call]]` internal method", "Bind must be called on a function"),
    ("cannot create list from a primitive", "CreateListFromArrayLike called on non-object"),
    ("Promise.*() called on a non-object", "Promise.* called on non-object"),
    ("buffer must be an ArrayBuffer", "First argument to DataView constructor must be an ArrayBuffer"),
    ("'this' is not a Date", "this is not a Date object."),
];

/// Boa's message where V8 has one of several.
pub const NOT_AN_OBJECT: &str = "cannot convert 'null' or 'undefined' to object";

/// The functions whose first step is to convert `this` or an argument to an object.
#[rustfmt::skip]
const CONVERTERS: &[&str] = &[
    "keys", "values", "entries", "getPrototypeOf", "getOwnPropertyNames", "getOwnPropertySymbols",
    "getOwnPropertyDescriptor", "getOwnPropertyDescriptors", "hasOwn", "hasOwnProperty", "slice", "includes",
];

/// Returns what `*` stands for, if `message` fits `pattern`.
pub fn matched<'m>(pattern: &str, message: &'m str) -> Option<&'m str> {
    match pattern.split_once('*') {
        Some((before, after)) => message.strip_prefix(before)?.strip_suffix(after),
        None => (pattern == message).then_some(""),
    }
}

/// Returns V8's message for Boa's.
pub fn translate(message: &str) -> Option<String> {
    if SHARED
        .iter()
        .any(|pattern| matched(pattern, message).is_some())
    {
        return Some(message.into());
    }
    if let Some(Ok(number)) =
        matched("cannot convert * to a BigInt", message).map(str::parse::<f64>)
    {
        let number = ryu_js::Buffer::new().format(number).to_owned();
        return Some(format!(
            "The number {number} cannot be converted to a BigInt because it is not an integer"
        ));
    }
    DIFFERENT
        .iter()
        .find_map(|(boas, v8s)| Some(v8s.replace('*', matched(boas, message)?)))
}

/// Returns V8's message for one that Boa gave in a call of the built-in function `callee`.
pub fn translate_in_call(message: &str, callee: &str) -> Option<String> {
    let function = callee.strip_suffix(".call").unwrap_or(callee);
    let name = function.rsplit('.').next()?;
    // V8 calls `trimStart` and `trimEnd` by their old names.
    let is_named = function == "Object.groupBy"
        || function.starts_with("String.prototype.") && !matches!(name, "trimStart" | "trimEnd");
    match message {
        NOT_AN_OBJECT if CONVERTERS.contains(&name) => {
            Some("Cannot convert undefined or null to object".into())
        }
        "cannot convert null or undefined to Object" if is_named => {
            Some(format!("{function} called on null or undefined"))
        }
        "target must be an object" if callee.starts_with("Reflect.") => {
            Some(format!("{callee} called on non-object"))
        }
        _ => None,
    }
}

/// Returns the variable, if `message` is about assigning to one that is undeclared or not initialised yet.
pub fn assigned_variable(message: &str) -> Option<&str> {
    Some(
        matched("cannot assign to uninitialized *`", message)?
            .split_once('`')?
            .1,
    )
}

/// Returns the type of the value, if `message` says that it is not iterable.
pub fn not_iterable_type(message: &str) -> Option<&str> {
    matched("value with type `*` is not iterable", message)
}
