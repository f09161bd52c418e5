//! What `util.inspect` must know of an object and JavaScript cannot ask: its kind, and its hidden state.

mod iterators;
mod proxies;

use boa_engine::builtins::array_buffer::{ArrayBuffer, SharedArrayBuffer};
use boa_engine::builtins::async_generator::AsyncGenerator;
use boa_engine::builtins::dataview::DataView;
use boa_engine::builtins::date::Date;
use boa_engine::builtins::error::Error;
use boa_engine::builtins::function::OrdinaryFunction;
use boa_engine::builtins::generator::Generator;
use boa_engine::builtins::map::ordered_map::OrderedMap;
use boa_engine::builtins::object::OrdinaryObject;
use boa_engine::builtins::proxy::Proxy;
use boa_engine::builtins::regexp::RegExp;
use boa_engine::builtins::set::ordered_set::OrderedSet;
use boa_engine::builtins::typed_array::TypedArray;
use boa_engine::object::builtins::{JsArray, JsWeakMap, JsWeakSet};
use boa_engine::property::{PropertyDescriptor, PropertyKey};
use boa_engine::{
    Context, JsArgs, JsBigInt, JsObject, JsResult, JsString, JsSymbol, JsValue, js_string,
};

pub use self::proxies::parts as proxy_parts;
use crate::js::{missing, native, promise};

/// Has proxies and the iterators of maps and sets keep what Boa hides of them. It must precede any JavaScript.
pub fn install(context: &mut Context) -> JsResult<()> {
    proxies::install(context);
    iterators::install(context)
}

pub fn make(context: &Context) -> JsObject {
    let binding = native::object(
        &[
            ("kindOf", 1, kind_of),
            ("refuseIfPlaceholder", 1, refuse_if_placeholder),
            ("isCompiled", 1, is_compiled),
            ("namedKeys", 1, named_keys),
            ("proxyParts", 1, proxies::proxy_parts),
            ("previewIterator", 1, iterators::preview),
        ],
        context,
    );
    let hidden_proxy = context.intrinsics().constructors().proxy().constructor();
    native::define(&binding, js_string!("HiddenProxy"), hidden_proxy, true);
    binding
}

fn kind_of(_: &JsValue, arguments: &[JsValue], _: &mut Context) -> JsResult<JsValue> {
    Ok(match arguments.get_or_undefined(0).as_object() {
        Some(object) => JsString::from(kind(&object)).into(),
        None => JsValue::undefined(),
    })
}

/// A kind of object, and the test for it.
type Kind = (&'static str, fn(&JsObject) -> bool);

/// The first test that an object passes gives its kind.
const KINDS: &[Kind] = &[
    ("Module", is_module_namespace),
    ("Object", JsObject::is::<OrdinaryObject>),
    ("Array", JsObject::is_array),
    ("Proxy", proxies::is_visible),
    ("Function", JsObject::is_callable),
    ("Promise", |object| {
        promise::promise_of(&object.clone().into()).is_some()
    }),
    ("Error", JsObject::is::<Error>),
    ("Map", JsObject::is::<OrderedMap<JsValue>>),
    ("Set", JsObject::is::<OrderedSet>),
    ("Date", JsObject::is::<Date>),
    ("RegExp", JsObject::is::<RegExp>),
    ("TypedArray", JsObject::is::<TypedArray>),
    ("ArrayBuffer", JsObject::is::<ArrayBuffer>),
    ("SharedArrayBuffer", JsObject::is::<SharedArrayBuffer>),
    ("DataView", JsObject::is::<DataView>),
    ("WeakMap", |object| {
        JsWeakMap::from_object(object.clone()).is_ok()
    }),
    ("WeakSet", |object| {
        JsWeakSet::from_object(object.clone()).is_ok()
    }),
    ("Map Iterator", iterators::is_over::<OrderedMap<JsValue>>),
    ("Set Iterator", iterators::is_over::<OrderedSet>),
    ("Generator", JsObject::is::<Generator>),
    ("Generator", JsObject::is::<AsyncGenerator>),
    ("Number", JsObject::is::<f64>),
    ("String", JsObject::is::<JsString>),
    ("Boolean", JsObject::is::<bool>),
    ("BigInt", JsObject::is::<JsBigInt>),
    ("Symbol", JsObject::is::<JsSymbol>),
    // Boa does not export the types of `arguments`, but no other built-in object is born with this property.
    ("Arguments", |object| {
        stored(object, js_string!("callee")).is_some()
    }),
];

fn kind(object: &JsObject) -> &'static str {
    let found = KINDS.iter().find(|(_, passes)| passes(object));
    found.map_or("Object", |(name, _)| name)
}

/// Returns a property as the object stores it, without running a getter or a trap.
fn stored(object: &JsObject, key: impl Into<PropertyKey>) -> Option<PropertyDescriptor> {
    object.borrow().properties().get(&key.into())
}

/// Returns whether `object` is what `import * as name` gives, which the loader makes and not Boa.
pub fn is_module_namespace(object: &JsObject) -> bool {
    let object = proxies::parts(object).map_or_else(|| object.clone(), |[target, _]| target);
    object.is::<Proxy>() && stored(&object, JsSymbol::to_string_tag()).is_some()
}

fn refuse_if_placeholder(
    _: &JsValue,
    arguments: &[JsValue],
    context: &mut Context,
) -> JsResult<JsValue> {
    missing::refuse_if_placeholder(&arguments.get_or_undefined(0).to_object(context)?, context)?;
    Ok(JsValue::undefined())
}

fn is_compiled(_: &JsValue, arguments: &[JsValue], _: &mut Context) -> JsResult<JsValue> {
    let function = arguments.get_or_undefined(0).as_object();
    Ok(function
        .is_some_and(|it| it.is::<OrdinaryFunction>())
        .into())
}

fn named_keys(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let list = arguments.get_or_undefined(0).to_object(context)?;
    // A shape has no indices, of which there may be millions.
    let keys = if list.is::<Proxy>() {
        list.own_property_keys(context)?
    } else {
        list.borrow().shape().keys()
    };
    let named = keys
        .into_iter()
        .filter(|key| !matches!(key, PropertyKey::Index(_)));
    Ok(JsArray::from_iter(named.map(JsValue::from), context).into())
}
