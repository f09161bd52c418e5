//! Defines many properties at once. Each run sets its modules up again, and in JavaScript this is most of that work.

use boa_engine::object::builtins::JsArray;
use boa_engine::{
    Context, JsArgs, JsObject, JsResult, JsString, JsValue, NativeFunction, js_string,
};

use crate::js::{lazy, missing, native};

pub fn make(context: &Context) -> JsObject {
    native::object(
        &[
            ("defineForms", 3, define_forms),
            ("defineLazily", 3, |_, arguments, context| {
                define_lazily(arguments, lazy::Kind::Value, context)
            }),
            ("defineLazyGetter", 3, |_, arguments, context| {
                define_lazily(arguments, lazy::Kind::Accessor, context)
            }),
            ("complete", 2, complete),
        ],
        context,
    )
}

fn define_forms(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let object = arguments.get_or_undefined(0).to_object(context)?;
    let mut forms = Vec::new();
    for form in native::elements(&arguments.get_or_undefined(2).to_object(context)?, context)? {
        let form = form.to_object(context)?;
        let suffix = form.get(0, context)?.to_string(context)?;
        forms.push((suffix, form.get(1, context)?.to_object(context)?));
    }
    for name in native::elements(&arguments.get_or_undefined(1).to_object(context)?, context)? {
        let name = name.to_string(context)?;
        for (suffix, run) in &forms {
            let code = NativeFunction::from_copy_closure_with_captures(
                |_, arguments, (run, name): &(JsObject, JsString), context| {
                    let arguments = JsArray::from_iter(arguments.iter().cloned(), context);
                    let both = [name.clone().into(), arguments.into()];
                    run.call(&JsValue::undefined(), &both, context)
                },
                (run.clone(), name.clone()),
            );
            let key = js_string!(&name, suffix);
            let method = native::function(key.clone(), 0, code, context);
            native::define(&object, key, method, true);
        }
    }
    Ok(JsValue::undefined())
}

fn define_lazily(
    arguments: &[JsValue],
    kind: lazy::Kind,
    context: &mut Context,
) -> JsResult<JsValue> {
    let object = arguments.get_or_undefined(0).to_object(context)?;
    let key = arguments.get_or_undefined(1).to_property_key(context)?;
    let maker = arguments.get_or_undefined(2).to_object(context)?;
    let attributes = lazy::Attributes {
        is_enumerable: true,
        kind,
    };
    let make = |maker: &JsObject, context: &mut _| maker.call(&JsValue::undefined(), &[], context);
    lazy::define_with(&object, key, attributes, maker, make, context);
    Ok(JsValue::undefined())
}

fn complete(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let object = arguments.get_or_undefined(0).to_object(context)?;
    let path = native::text(arguments.get_or_undefined(1), context)?;
    missing::complete(&object, &path, context);
    Ok(JsValue::undefined())
}
