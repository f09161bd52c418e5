//! A program that would never end, or would take the machine, is refused with a pointer at its line.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

/// Runs `text` under a cap of 2 GiB, and returns its exit code, standard output and standard error.
fn run(text: &str, options: &[&str]) -> (Option<i32>, String, String) {
    let mut file = tempfile::Builder::new().suffix(".js").tempfile().unwrap();
    file.write_all(text.as_bytes()).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_phaseloop"));
    command
        .arg("run")
        .arg(file.path())
        .args(options)
        .stdin(Stdio::null());
    // SAFETY: it only makes a system call.
    unsafe { command.pre_exec(|| rlimit::Resource::AS.set(2 << 30, 2 << 30)) };
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (
        output.status.code(),
        text(output.stdout),
        text(output.stderr),
    )
}

/// Checks that `text` is refused at its line, for `reason`, and that what it printed before is not lost.
fn assert_refused(text: &str, options: &[&str], reason: &str) {
    let (code, stdout, stderr) = run(
        &format!("console.log('before');\n{text}\nconsole.log('after');"),
        options,
    );
    assert_eq!(code, Some(2), "{text:.200}\n{stderr}");
    assert!(
        stderr.contains(reason) && stderr.contains(".js:2:"),
        "{text:.200}\n{stderr}"
    );
    assert!(stdout.starts_with("before\n"), "{text:.200}\n{stdout}");
}

#[test]
fn an_endless_program_is_told_what_keeps_it_going() {
    for (text, reason) in [
        ("while (true) {}", "this loop keeps repeating"),
        (
            "for (let i = 0; i >= 0; i++) {}",
            "this loop keeps repeating",
        ),
        (
            "let s = 0; for (let i = 0; i < Infinity; i++) s += i;",
            "this loop keeps repeating",
        ),
        (
            "for (;;) try { for (;;); } catch {} finally { continue; }",
            "this loop keeps repeating",
        ),
        (
            "function f() { try { f(); } finally { f(); } } f();",
            "this function keeps being called",
        ),
        (
            "(async function* () { for (;;); })().next();",
            "this loop keeps repeating",
        ),
        (
            "(async () => { for (;;) await null; })();",
            "microtasks starve",
        ),
        (
            "(function f() { process.nextTick(f); })();",
            "this tick keeps being queued",
        ),
        (
            "setInterval(() => {}, 10);",
            "this interval is never cleared",
        ),
        (
            "[...(function* () { for (;;) yield; })()];",
            "this loop keeps repeating",
        ),
    ] {
        assert_refused(text, &["--max-steps", "50000"], reason);
    }
}

#[test]
fn a_greedy_program_is_refused_before_it_takes_the_machine() {
    assert_refused("let s = 'ab'; for (;;) s += s;", &[], "memory limit");
    for text in [
        "let a = [1]; for (;;) a = a.concat(a);",
        "const all = []; for (;;) all.push(new Uint8Array(1e7));",
        "'x'.repeat(1e8);",
    ] {
        assert_refused(text, &["--max-memory", "50000000"], "memory limit");
    }
}

#[test]
fn a_panic_in_the_engine_is_a_refusal() {
    let text =
        "const it = Object.defineProperty([1], 0, { get: () => it.next() }).values(); it.next();";
    assert_refused(text, &[], "the JavaScript engine gave up here");
}

#[test]
fn work_on_too_many_elements_is_refused_before_it_begins() {
    for text in [
        "new Array(1e9).fill(0);",
        "Array.from({ length: 4e9 });",
        "new Array(1e9).join();",
        "const a = new Array(1e9); [...a];",
    ] {
        assert_refused(text, &[], "too many elements");
    }
    for text in ["a.concat(a)", "[...a, ...a]"] {
        let text = format!("let a = [1]; for (;;) a = {text};");
        assert_refused(&text, &["--max-steps", "50000"], "step limit");
    }
}

#[test]
fn slow_work_that_may_never_end_counts_as_more_steps() {
    // Each would end within the limit, were a callback 5 steps or 50, and all else 1.
    for text in [
        "let n = 0; const id = setInterval(() => ++n > 500 && clearInterval(id), 1);",
        "for (let i = 0; i < 500; i++) console.log({ i });",
        "let n = 0; (function next() { if (++n < 150) require('fs').stat('.', next); })();",
        "const s = new Set([0]); for (const n of s) n < 2000 && s.add(n + 1);",
        "const ids = (function* () { while (true) yield; })(); ids.drop(2000).next();",
    ] {
        assert_refused(text, &["--max-steps", "10000"], "step limit");
        assert_eq!(run(text, &["--max-steps", "100000"]).0, Some(0), "{text}");
    }
}

#[test]
fn a_sort_may_pass_the_step_limit_once() {
    let sort = "Array.from({ length: 2000 }, (_, i) => (i * 997) % 2000).sort((a, b) => { return a - b; })";
    let limit = ["--max-steps", "10000"];
    let (_, stdout, stderr) = run(&format!("console.log({sort}.at(-1));"), &limit);
    assert_eq!(stdout, "1999\n", "{stderr}");
    assert_refused(&format!("for (;;) {sort};"), &limit, "step limit");
}

#[test]
fn garbage_does_not_count_against_the_memory_limit() {
    let text = "let sum = 0;
                for (let i = 0; i < 100; i++) sum += { text: 'x'.repeat(4e6) }.text.length;
                console.log(sum);";
    let (_, stdout, stderr) = run(text, &["--max-memory", "50000000"]);
    assert_eq!(stdout, "400000000\n", "{stderr}");
}

#[test]
fn a_runaway_regular_expression_is_refused() {
    let text = "/^(a+)+$/.test('a'.repeat(60) + '!');";
    assert_refused(text, &["--max-seconds", "2"], "runaway regular expression");
}

#[test]
fn few_steps_that_each_take_long_are_refused() {
    let text = "for (;;) /^(a+)+$/.test('a'.repeat(16) + '!');";
    assert_refused(text, &["--max-seconds", "1"], "time limit");
}

#[test]
fn a_full_stack_is_a_range_error_that_the_program_can_catch() {
    for recursion in [
        "(function f() { f(); })()",
        "(function f() { [1].forEach(f); })()",
        "({ get x() { return this.x; } }).x",
        "new (class A { constructor() { new A(); } })()",
        "(function f(a = f()) {})()",
        "(function f({ a = f() } = {}) {})()",
        "new (class A { a = new A(); })()",
        "(function* g() { yield* g(); })().next()",
        "+{ valueOf() { return +this; } }",
        "const text = 'eval(text)'; eval(text)",
        "const a = [1]; for (;;) a.push(...a)",
        "`${{ toString() { return `${this}`; } }}`",
        "const e = new (require('events'))(); e.on('x', () => e.emit('x')); e.emit('x')",
    ] {
        let text =
            format!("try {{ {recursion}; }} catch (error) {{ console.log(String(error)); }}");
        let (code, stdout, stderr) = run(&text, &[]);
        let expected = "RangeError: Maximum call stack size exceeded\n";
        assert_eq!(
            (code, &*stdout),
            (Some(0), expected),
            "{recursion}\n{stderr}"
        );
    }
    let ends = "const sum = (n) => n && n + sum(n - 1); console.log(sum(10000));";
    assert_eq!(run(ends, &[]).1, "50005000\n");
}

#[test]
fn data_that_is_too_deep_for_a_built_in_function_is_refused() {
    let text = "let a = []; for (let i = 0; i < 300000; i++) a = [a]; a.flat(Infinity);";
    assert_refused(
        text,
        &["--max-call-depth", "100", "--max-nesting", "50"],
        "nested too deeply",
    );
}
