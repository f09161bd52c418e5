//! Wraps `RegExp.prototype.exec`, which `test` and the methods of a string call too.

mod last_match;

use boa_engine::object::builtins::JsRegExp;
use boa_engine::{Context, JsArgs, JsObject, JsResult, JsString, JsSymbol, JsValue};

use super::{modules, native};

/// In a shorter text, Boa's needless searches for a sticky expression cost less than avoiding them.
const LONG: usize = 4096;

/// Wraps `exec` and `split`, and defines `RegExp.$1` and its relatives.
pub fn install(context: &mut Context) -> JsResult<()> {
    last_match::install(context);
    let prototype = context.intrinsics().constructors().regexp().prototype();
    native::wrap_method(&prototype, "exec", exec, context)?;
    let prototype = context.intrinsics().constructors().string().prototype();
    native::wrap_method(&prototype, "split", split, context)
}

fn split(
    boas: &JsObject,
    this: &JsValue,
    arguments: &[JsValue],
    context: &mut Context,
) -> JsResult<JsValue> {
    let plain = Some(context.intrinsics().constructors().regexp().prototype());
    match arguments {
        [separator]
            if this.as_string().is_some_and(|text| text.len() >= LONG)
                && separator.as_object().is_some_and(|it| {
                    it.prototype() == plain
                        && native::own_property(&it, JsSymbol::split()).is_none()
                }) =>
        {
            modules::call(
                "regexp",
                "split",
                &[this.clone(), separator.clone()],
                context,
            )
        }
        _ => boas.call(this, arguments, context),
    }
}

fn exec(
    boas: &JsObject,
    this: &JsValue,
    arguments: &[JsValue],
    context: &mut Context,
) -> JsResult<JsValue> {
    let Some(Ok(regexp)) = this.as_object().map(JsRegExp::from_object) else {
        return boas.call(this, arguments, context);
    };
    let text = arguments.get_or_undefined(0).to_string(context)?;
    let result = if needs_substitute(&regexp, &text, context)? {
        let arguments = [this.clone(), text.into(), boas.clone().into()];
        let run =
            |context: &mut Context| modules::call("regexp", "execSubstitute", &arguments, context);
        last_match::keep_during(run, context)?
    } else {
        boas.call(this, &[text.into()], context)?
    };
    last_match::note(&result, context);
    Ok(result)
}

/// Returns whether Boa may be slow with this search, or get it wrong. `modules/regexp.js` says how.
fn needs_substitute(regexp: &JsRegExp, text: &JsString, context: &mut Context) -> JsResult<bool> {
    let names_rare_letter =
        |source: String| !source.is_ascii() || source.contains("\\W") || source.contains("\\u");
    Ok(text.len() >= LONG && regexp.sticky(context)?
        || regexp.ignore_case(context)?
            && (!text.as_str().is_latin1()
                || regexp.source(context).map_or(true, names_rare_letter)))
}
