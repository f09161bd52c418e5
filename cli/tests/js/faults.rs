//! Code for which the engine would give a wrong answer is refused, with a pointer at its line.

use phaseloop_cli::program::{Limits, Run};

use crate::support::read;

/// Returns the message that stops `text`, which starts on the second line.
fn refusal_of(text: &str) -> String {
    let run = || match read(&format!("// The first line.\n{text}")) {
        Ok(script) => Run::new(&script)
            .capture()
            .ending
            .err()
            .map(|it| it.to_string()),
        Err(mistakes) => Some(mistakes.to_string()),
    };
    Limits::default().with_stack(run).unwrap().expect(text)
}

#[test]
fn what_the_engine_would_get_wrong_is_refused() {
    for (text, reason) in [
        (
            "function f(a, g = () => a) { var a = 2; }",
            "`var` with the name of a parameter",
        ),
        (
            "function f(a = 1) { var [a] = [2]; }",
            "`var` with the name of a parameter",
        ),
        (
            "class A { [(() => 'm')()]() {} }",
            "the computed name of a method",
        ),
        (
            "() => class { [this.name]() {} };",
            "the computed name of a method",
        ),
        (
            "class A { a = super.toString; constructor(b = this.a) {} }",
            "`super` in a field",
        ),
        (
            "a: for (var b = 0 in c) for (const d of e) break a;",
            "whose variable has a value",
        ),
        (
            "async function* f() { try { return 1; } finally { try {} catch {} } }",
            "a `finally` that has a `try` in it",
        ),
        (
            "async function* f() { try { try { return 1; } finally {} } finally { try {} catch {} } }",
            "a `finally` that has a `try` in it",
        ),
        (
            "/(a)/.test('a'); console.log({ b: 1 }); RegExp.$1;",
            "`RegExp.$1` here",
        ),
        ("require('zlib').createGzip();", "PassThrough"),
        ("globalThis.using = 1; using;", "this text does not declare"),
        (
            "require('fs').existsSync(process.execPath);",
            "`process.execPath`",
        ),
        (
            "require('async_hooks').createHook({ init: (...all) => console.log(all) }).enable(); require('fs').stat('.', () => {});",
            "a resource of Node's own",
        ),
        (
            "import { createHook } from 'async_hooks'; createHook({ init() {} }).enable(); await 0;",
            "the promises of Node's module loader",
        ),
    ] {
        let message = refusal_of(text);
        assert!(
            message.contains(reason) && message.contains("test.js:2:"),
            "{text}\n{message}"
        );
    }
}

#[test]
fn a_wrong_declaration_is_not_taken_for_a_gap_in_the_engine() {
    for text in [
        "if (true) { import fs from 'fs'; }",
        "function f() { export const a = 1; }",
        "class A { private a; }",
        "class A { public a() {} }",
        "class A { accessor a = 1; }",
    ] {
        let message = read(text).expect_err(text).to_string();
        assert!(
            message.contains("not valid JavaScript"),
            "{text}\n{message}"
        );
    }
}

#[test]
fn a_value_of_eval_that_the_engine_would_lose_is_refused() {
    let message = refusal_of("eval('for (;;) try { 1; } finally { break; }');");
    assert!(
        message.contains("whose value comes from this loop") && message.contains("<anonymous>:1:"),
        "{message}"
    );
}
