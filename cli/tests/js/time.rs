//! Code takes the time that it takes in Node, and code that is only there to take time is over in a moment.

use phaseloop::lab::explore::{Explorer, Schedule};
use phaseloop_cli::explore::Explore;
use phaseloop_cli::program::{Limits, Run};

use crate::support;

fn output_within(text: &str, steps: u64) -> String {
    let limits = Limits {
        steps,
        ..Limits::default()
    };
    support::output_within(text, &limits).replace('\n', " ")
}

/// A program that went through its long loops turn by turn would pass this limit.
fn output(text: &str) -> String {
    output_within(text, 200_000)
}

/// Returns which comes first after `work`: a timer of `ms`, or an immediate.
fn winner(ms: u32, work: &str) -> String {
    let text = format!(
        "let first; setTimeout(() => first ??= 'timer', {ms}); setImmediate(() => first ??= 'immediate');
         process.on('exit', () => console.log(first)); {work}"
    );
    let printed = output_within(&text, 1_000_000);
    printed.split_whitespace().last().unwrap().into()
}

#[test]
fn the_first_print_lets_a_short_timer_beat_an_immediate() {
    assert_eq!(winner(0, ""), "immediate");
    assert_eq!(winner(0, "console.log('main')"), "timer");
    assert_eq!(winner(3, "console.log('main')"), "timer");
    assert_eq!(
        winner(30, "for (let i = 0; i < 9; i++) console.log('main')"),
        "immediate"
    );
}

#[test]
fn loading_a_module_takes_time_once() {
    assert_eq!(winner(2, "require('node:stream')"), "timer");
    assert_eq!(winner(2, "require('node:fs').promises"), "timer");
    assert_eq!(winner(2, "require('node:events')"), "immediate");
    let again = "for (let i = 0; i < 50; i++) require('node:stream')";
    assert_eq!(winner(20, again), "immediate");
}

#[test]
fn making_things_takes_longer_than_counting() {
    let strings = "const all = []; for (let i = 0; i < 400000; i++) all.push('item ' + i);";
    assert_eq!(winner(5, strings), "timer");
    assert_eq!(winner(500, strings), "immediate");
    assert_eq!(winner(5, "for (let i = 0; i < 400000; i++);"), "immediate");
    assert_eq!(winner(100, "for (let i = 0; i < 1e9; i++);"), "timer");
}

#[test]
fn a_built_in_function_takes_time_for_its_data() {
    for work in [
        "new Array(N * 4).fill(0)",
        "JSON.parse(`\"${'x'.repeat(N * 4)}\"`)",
        "JSON.stringify('x'.repeat(N * 20))",
        "Array.from({ length: N / 10 }).sort()",
        "new Uint8Array(N).filter(Boolean)",
    ] {
        assert_eq!(
            winner(2, &format!("const N = 2e5; {work}")),
            "timer",
            "{work}"
        );
        assert_eq!(
            winner(2, &format!("const N = 20; {work}")),
            "immediate",
            "{work}"
        );
    }
}

#[test]
fn spinning_with_immediates_ends_when_the_timer_fires() {
    let text = "let done; setTimeout(() => done = true, 50);
                (function spin() { done ? console.log('end') : setImmediate(spin); })();";
    assert_eq!(output(text), "end ");
}

#[test]
fn every_way_of_waiting_for_the_clock_ends_on_time() {
    for wait in [
        "while (Date.now() < start + 5000);",
        "while (new Date() - start < 5000) { [1, 2].map(String); }",
        "let now; do { now = new Date().getTime(); } while (now - start < 5000);",
        "for (;;) { const now = Date.now(); if (now - start >= 5000) break; }",
        "for (let i = 0; i < 1e9; i++) { if (new Date().getTime() - start >= 5000) break; }",
        "const elapsed = () => Date.now() - start; while (elapsed() < 5000) {}",
        "const end = performance.now() + 5000; while (performance.now() < end) {}",
        "while (Date.now() < start + 5000) await null;",
        "await new Promise(function spin(done) { Date.now() < start + 5000 ? process.nextTick(spin, done) : done(); });",
    ] {
        let text = format!(
            "(async () => {{ performance.now(); const start = Date.now(); {wait}
             console.log(Math.round((Date.now() - start) / 5)); }})();"
        );
        assert_eq!(output(&text), "1000 ", "{wait}");
    }
}

#[test]
fn reading_the_clock_without_waiting_takes_no_longer_for_being_done_often() {
    let text = "const times = []; for (let i = 0; i < 50000; i++) times.push(Date.now());
                console.log(times.at(-1) - times[0] < 20);";
    assert_eq!(output(text), "true ");
}

#[test]
fn a_timer_does_not_seem_early() {
    let text = "console.log(); console.log(); const start = performance.now();
                for (const ms of [10, 100]) setTimeout(() => console.log(Math.floor(performance.now() - start)), ms);";
    assert_eq!(output(text).trim(), "10 100");
}

#[test]
fn long_counts_give_what_node_gives() {
    for (text, expected) in [
        (
            "let i = 0; while (i < 1e10) i++; console.log(i)",
            "10000000000 ",
        ),
        (
            "let n = 5e9, c = 0; while (n--) c += 2; console.log(n, c)",
            "-1 10000000000 ",
        ),
        (
            "let i = 0; do {} while (++i !== 10 ** 9); console.log(i)",
            "1000000000 ",
        ),
        (
            "var c = 0; for (var a = 0; a < 1e4; a++) for (var b = 0; b < 1e5; b++) c++; console.log(c)",
            "1000000000 ",
        ),
        (
            "let s = 0; for (let i = 0; i < 2e6; i++) s += i; console.log(s)",
            "1999999000000 ",
        ),
        (
            "let s = 0; for (let i = 0; i < 1e6; i++) s += Math.sqrt(i); console.log(s)",
            "666666166.4588418 ",
        ),
        (
            "for (let i = 1; i <= 2e6; i++) { if (i % 1e6 === 0) console.log(i); }",
            "1000000 2000000 ",
        ),
        (
            "let i = 0, parts = 0;
             (function count() { do i++; while (i % 1e7 != 0); parts++; i < 1e9 ? setTimeout(count) : console.log(i, parts); })();",
            "1000000000 100 ",
        ),
        (
            "for (let i = 1e10; i > 0; i--) if (i % 4e9 === 7) console.log(i);",
            "8000000007 4000000007 7 ",
        ),
        (
            "let s = 0; for (let i = 0; i * i < 1e12; i++) s += Math.sin(i); console.log(s.toFixed(6))",
            "0.232884 ",
        ),
        (
            "function fib(n) { if (n < 2) return n; return fib(n - 1) + fib(n - 2); } console.log(fib(45))",
            "1134903170 ",
        ),
        (
            "const f = (n) => n <= 1 ? 1 : f(n - 1) + f(n - 2); console.log(f(40))",
            "165580141 ",
        ),
    ] {
        assert_eq!(output(text), expected, "{text}");
    }
}

#[test]
fn a_shortcut_is_not_taken_where_it_would_change_the_result() {
    for (text, expected) in [
        (
            "let s = ''; for (let i = 0; i < 3000; i++) s += 1; console.log(s.length)",
            "3000 ",
        ),
        (
            "let n = 0; Math.sqrt = () => n++; for (let i = 0; i < 3000; i++) Math.sqrt(i); console.log(n)",
            "3000 ",
        ),
        (
            "let n = 0; const end = { valueOf() { n++; return 3000; } }; for (let i = 0; i < end; i++); console.log(n)",
            "3001 ",
        ),
        (
            "function f(n) { return n < 2 ? n : f(n - 1) + f(n - 2); }
             let calls = 0; const g = f; f = (n) => (calls++, g(n)); f(18); console.log(calls)",
            "8361 ",
        ),
        (
            "let x = 7; for (let i = 0; i < 3000; i++) { const x = i; } console.log(x)",
            "7 ",
        ),
    ] {
        assert_eq!(output(text), expected, "{text}");
    }
}

#[test]
fn generated_loops_give_the_same_with_and_without_the_shortcut() {
    let mut random = fastrand::Rng::with_seed(15);
    let mut pick = |choices: &[&'static str]| *random.choice(choices).unwrap();
    let statements = [
        "",
        "a++;",
        "a -= 3;",
        "a += i;",
        "b += i * k;",
        "b *= 1.0001;",
        "b = i / 3;",
        "c = c + Math.sqrt(i * i);",
        "c += a;",
        "c += 0.1;",
        "a = -0;",
        "{ const t = i % 7; b -= t; }",
        "var u = i - k;",
        "k += 0;",
        "i++;",
        "if (i % 900 === 0) log.push(a + b);",
        "if (i > 2500 && k) break;",
        "if (!(i % 1100)) continue;",
        "c = b; b = a;",
        "if ((i - 4000) % 2500 == -1) log.push(i);",
        "if (i % -1500 > 1490) log.push(i);",
        "if (i === 2900) log.push(c);",
        "c += Math.sin(i) * Math.cos(i) + Math.atan(Math.tan(i)) + Math.exp(-i);",
    ];
    for _ in 0..150 {
        let body = [pick(&statements), pick(&statements), pick(&statements)].join(" ");
        let (start, head, tail) = match pick(&["up", "down", "while", "do", "float"]) {
            "up" => (
                "0",
                pick(&[
                    "for (; i < 3000; i++)",
                    "for (; i <= 9000; i += 3)",
                    "for (; 3000 > i + k; ++i)",
                    "for (; i % 5000 < 4000; i++)",
                    "for (; i * i < 2e7; i++)",
                ]),
                "",
            ),
            "down" => (
                "9000",
                pick(&["for (; i >= -3; i -= 4)", "for (; i > 0; i -= 5, a++)"]),
                "",
            ),
            "while" => ("0", "while (i++ < 3000)", ""),
            "do" => ("0", "do", "while (++i < 3000);"),
            _ => ("0.5", "for (; i < 3000; i++)", ""),
        };
        let program = |obstacle| {
            format!(
                "let i = {start}, a = 1, b = 2, c = 3, k = 2, log = []; var u;
                 {head} {{ {obstacle} {body} }} {tail}
                 console.log(JSON.stringify([i, a, b, c, u, log, 1 / a].map(String)));"
            )
        };
        assert_eq!(
            output(&program("")),
            output(&program("void 0;")),
            "{}",
            program("")
        );
    }
}

/// Returns each order that a search finds, the usual one first, and checks that its schedule replays it.
fn orders(text: &str) -> Vec<String> {
    let limits = Limits::default();
    let search = || {
        let script = support::read(text).unwrap();
        let exploration = Explorer::IDLE_MACHINE.explore(&script, &limits).unwrap();
        assert!(exploration.complete, "{text}");
        let replayed = exploration.outputs.into_iter().map(|output| {
            let schedule: Schedule = output.schedule.to_string().parse().unwrap();
            let run = Run::new(&script).runtime(schedule.replay().runtime());
            assert_eq!(run.capture().stdout, output.stdout, "{schedule}");
            output.stdout.replace('\n', "")
        });
        replayed.collect()
    };
    limits.with_stack(search).unwrap()
}

#[test]
fn a_search_finds_the_orders_of_faster_and_slower_machines() {
    let race = |ms| {
        format!(
            "setTimeout(console.log, {ms}, 't'); setImmediate(console.log, 'i'); console.log('m');"
        )
    };
    assert_eq!(orders(&race(0)), ["mti"]);
    assert_eq!(orders(&race(3)), ["mti", "mit"]);
    assert_eq!(orders(&race(20)), ["mit", "mti"]);
    assert_eq!(orders(&race(100)), ["mit"]);

    // Only a time between the extremes puts the later timer between the two others.
    let text =
        "setTimeout(console.log, 112, 'a'); setTimeout(console.log, 118, 'b'); console.log('m');
                setTimeout(console.log, 100, 'c');";
    let mut found = orders(text);
    found[1..].sort();
    assert_eq!(found, ["mcab", "mabc", "macb"]);
}

#[test]
fn a_search_tells_of_each_run() {
    let limits = Limits::default();
    let search = || {
        let race =
            support::read("setTimeout(console.log, 0, 't'); setImmediate(console.log, 'i');")
                .unwrap();
        let (explorer, mut told) = (Explorer::default(), [0, 0]);
        let listed = explorer.explore_from_seed(&race, &limits, 1, &mut || told[0] += 1);
        let checked = explorer.check_program(&race, &limits, 1, &mut || told[1] += 1);
        assert_eq!(told, [listed.unwrap().runs, checked.unwrap().coverage.runs]);
        assert!(told[0] > 1);
    };
    limits.with_stack(search).unwrap();
}

#[test]
fn a_search_does_not_vary_a_wait_for_the_clock() {
    let text = "setTimeout(console.log, 50, 't'); setImmediate(console.log, 'i');
                const end = Date.now() + 60; while (Date.now() < end);";
    assert_eq!(orders(text), ["ti"]);
}
