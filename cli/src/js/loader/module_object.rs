//! The `module` object of a script, which lessons on `require` print.

use std::path::Path;

use boa_engine::object::builtins::JsArray;
use boa_engine::{Context, JsObject, JsResult, JsString, JsSymbol, JsValue, js_string};

use super::{Format, path_value, url_of};
use crate::js::rewrite::Goal;
use crate::js::{missing, native};

/// The symbols under which Node keeps the rest of a module's state.
#[derive(Clone)]
struct Keys {
    is_main: JsSymbol,
    is_imported: JsSymbol,
    url: JsSymbol,
    format: JsSymbol,
    is_executing: JsSymbol,
}

fn keys(context: &mut Context) -> Keys {
    if let Some(keys) = context.get_data::<Keys>() {
        return keys.clone();
    }
    let keys = Keys {
        is_main: native::symbol("kIsMainSymbol"),
        is_imported: native::symbol("kIsCachedByESMLoader"),
        url: native::symbol("kURL"),
        format: native::symbol("kFormat"),
        is_executing: native::symbol("kIsExecuting"),
    };
    context.insert_data(keys.clone());
    keys
}

/// Makes the object for the file at `path`. The `parent` of the main file is `null`.
pub fn new(path: &Path, parent: &JsValue, context: &mut Context) -> JsObject {
    let folder = path.parent().unwrap_or(path);
    let folders = folder
        .ancestors()
        .filter(|folder| !folder.ends_with("node_modules"));
    let paths = folders.map(|folder| path_value(&folder.join("node_modules")));
    let id = if parent.is_null() {
        js_string!(".").into()
    } else {
        path_value(path)
    };
    let properties = [
        ("id", id),
        ("path", path_value(folder)),
        ("exports", native::object(&[], context).into()),
        ("filename", path_value(path)),
        ("loaded", false.into()),
        ("children", JsArray::from_iter([], context).into()),
        ("paths", JsArray::from_iter(paths, context).into()),
    ];
    let module = native::object(&[], context);
    for (name, value) in properties {
        native::define(&module, JsString::from(name), value, true);
    }
    native::define(&module, js_string!("parent"), parent.clone(), false);
    missing::complete(&module, "module", context);

    let keys = keys(context);
    let url = (Format::of(path) == Format::TypeScript).then(|| JsString::from(url_of(path)));
    let format = (Format::of(path) == Format::Json).then(|| JsString::from("json"));
    native::define(&module, keys.is_main, parent.is_null(), true);
    native::define(&module, keys.is_imported, false, true);
    for (key, text) in [(keys.url, url), (keys.format, format)] {
        native::define(
            &module,
            key,
            text.map(JsValue::from).unwrap_or_default(),
            true,
        );
    }
    module
}

/// Notes that the script at `path`, which was read for `goal`, begins to run.
pub fn begin(module: &JsObject, path: &Path, goal: Goal, context: &mut Context) {
    let format = match (goal == Goal::Script, Format::of(path) == Format::TypeScript) {
        (true, true) => js_string!("commonjs-typescript").into(),
        (true, false) => js_string!("commonjs").into(),
        (false, true) => js_string!("typescript").into(),
        (false, false) => JsValue::undefined(),
    };
    let keys = keys(context);
    native::define(module, keys.format, format, true);
    native::define(module, keys.is_executing, true, true);
}

/// Notes that the script has run to its end.
pub fn end(module: &JsObject, context: &mut Context) {
    native::define(module, keys(context).is_executing, false, true);
}

/// Makes `child` one of the `children` of `parent`, or no longer one.
pub fn set_child(
    parent: &JsValue,
    child: &JsObject,
    is_child: bool,
    context: &mut Context,
) -> JsResult<()> {
    let children = parent
        .as_object()
        .and_then(|parent| native::own_value(&parent, js_string!("children")));
    let Some(children) =
        children.and_then(|children| JsArray::from_object(children.as_object()?).ok())
    else {
        return Ok(());
    };
    let index = children.index_of(child.clone(), None, context)?;
    match index {
        None if is_child => children.push(child.clone(), context).map(drop),
        Some(index) if !is_child => children.splice(index, Some(1), &[], context).map(drop),
        _ => Ok(()),
    }
}
