//! Properties whose value is made when it is first read, since loading all of Node's API takes longer than a run.
//!
//! Such a property is an accessor. Where Node has a plain value, it becomes one as soon as a program could tell:
//! libraries skip accessors when they wrap a module's functions, and test tools refuse to stub them.

use boa_engine::property::{PropertyDescriptor, PropertyKey};
use boa_engine::{Context, JsArgs, JsObject, JsResult, JsValue, NativeFunction, js_string};
use boa_gc::{Finalize, GcRefCell, Trace};

use super::bindings::types::proxy_parts;
use super::native;

/// What a lazy property stands for.
#[derive(Clone, Copy)]
pub enum Kind {
    Value,
    Accessor,
    /// Either of those, but reading it stops the run.
    Lacking,
}

impl Kind {
    /// Returns the name of the getter, by which `inspect` and [`make_plain`] know the kind.
    fn getter_name(self) -> &'static str {
        match self {
            Self::Value => "lazy value",
            Self::Accessor => "get",
            Self::Lacking => "lacking",
        }
    }
}

/// What kind of property to define.
#[derive(Clone, Copy)]
pub struct Attributes {
    pub kind: Kind,
    pub is_enumerable: bool,
}

#[derive(Trace, Finalize)]
struct Lazy<M: Trace> {
    owner: JsObject,
    #[unsafe_ignore_trace]
    key: PropertyKey,
    maker: M,
    value: GcRefCell<Option<JsValue>>,
}

/// Defines a property whose value `make` returns, unless the program sets one before it is read.
pub fn define(
    object: &JsObject,
    key: PropertyKey,
    attributes: Attributes,
    make: impl Fn(&mut Context) -> JsResult<JsValue> + Copy + 'static,
    context: &Context,
) {
    define_with(
        object,
        key,
        attributes,
        (),
        move |(), context| make(context),
        context,
    );
}

/// Does what [`define`] does, and gives `make` a value that the garbage collector knows of.
pub fn define_with<M: Trace + 'static>(
    object: &JsObject,
    key: PropertyKey,
    attributes: Attributes,
    maker: M,
    make: impl Fn(&M, &mut Context) -> JsResult<JsValue> + Copy + 'static,
    context: &Context,
) {
    let lazy = Lazy {
        owner: object.clone(),
        key: key.clone(),
        maker,
        value: GcRefCell::default(),
    };
    // It does not replace itself: Boa would remember the accessor, and call the value that took its place.
    let access = NativeFunction::from_copy_closure_with_captures(
        move |this, arguments, lazy: &Lazy<M>, context| {
            let heir = this.as_object().filter(|this| *this != lazy.owner);
            if let (Some(heir), [value]) = (heir, arguments) {
                heir.create_data_property(lazy.key.clone(), value.clone(), context)?;
                return Ok(JsValue::undefined());
            }
            let known = arguments
                .first()
                .cloned()
                .or_else(|| lazy.value.borrow().clone());
            let value = known.map_or_else(|| make(&lazy.maker, context), Ok)?;
            *lazy.value.borrow_mut() = Some(value.clone());
            Ok(value)
        },
        lazy,
    );
    let name = attributes.kind.getter_name();
    let property = native::accessor(name, access, context).enumerable(attributes.is_enumerable);
    object.insert_property(key, property);
}

/// Has the built-in functions that show or change a property's kind first turn it into the value that it stands for.
pub fn install(context: &mut Context) -> JsResult<()> {
    let object = context.intrinsics().constructors().object().constructor();
    for holder in [&object, &context.intrinsics().objects().reflect()] {
        for name in ["getOwnPropertyDescriptor", "defineProperty"] {
            let wrapper = |original: &JsObject, this: &_, arguments: &[_], context: &mut _| {
                let key = arguments.get_or_undefined(1);
                // Converting an object would run its `toString` once more.
                let key = (!key.is_object())
                    .then(|| key.to_property_key(context))
                    .transpose()?;
                if let Some((object, key)) = target(arguments).zip(key) {
                    make_plain(&object, key, context)?;
                }
                original.call(this, arguments, context)
            };
            native::wrap_method(holder, name, wrapper, context)?;
        }
    }
    for name in ["getOwnPropertyDescriptors", "freeze"] {
        let wrapper = |original: &JsObject, this: &_, arguments: &[_], context: &mut _| {
            if let Some(object) = target(arguments) {
                let keys = object.borrow().shape().keys();
                for key in keys {
                    make_plain(&object, key, context)?;
                }
            }
            original.call(this, arguments, context)
        };
        native::wrap_method(&object, name, wrapper, context)?;
    }
    Ok(())
}

/// Returns the first argument, or what it is a proxy of.
fn target(arguments: &[JsValue]) -> Option<JsObject> {
    let first = arguments.first()?.as_object();
    std::iter::successors(first, |object| {
        proxy_parts(object).map(|[target, _]| target)
    })
    .last()
}

/// Turns a lazy property that stands for a plain value into that value. It leaves any other as it is.
fn make_plain(object: &JsObject, key: PropertyKey, context: &mut Context) -> JsResult<()> {
    let Some(property) = native::own_property(object, key.clone()) else {
        return Ok(());
    };
    let getter = property
        .get()
        .and_then(JsValue::as_object)
        .filter(|getter| {
            let name =
                native::own_value(getter, js_string!("name")).and_then(|name| name.as_string());
            name.is_some_and(|name| name == Kind::Value.getter_name())
        });
    if let Some(getter) = getter {
        let plain = PropertyDescriptor::builder()
            .value(getter.call(&object.clone().into(), &[], context)?)
            .writable(true)
            .maybe_enumerable(property.enumerable())
            .maybe_configurable(property.configurable());
        object.insert_property(key, plain);
    }
    Ok(())
}
