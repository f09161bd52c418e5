//! `phaseloop explore`, and what `run` and `export` take from it.

use serde_json::{Value, json};

use crate::pipe;

const RACE: &str = "timeout 0 { log timeout }; immediate { log immediate }";

#[test]
fn json_lists_each_output_with_a_schedule_that_run_follows() {
    let exploration: Value = serde_json::from_str(&pipe("explore --json", RACE).stdout).unwrap();
    assert_eq!(exploration["complete"], json!(true));
    let outputs = exploration["outputs"].as_array().unwrap();
    assert_eq!(outputs.len(), 2);
    for output in outputs {
        let replayed = pipe(
            &format!("run --schedule {}", output["schedule"].as_str().unwrap()),
            RACE,
        );
        assert_eq!(
            (json!(replayed.stdout), json!(replayed.code)),
            (output["stdout"].clone(), output["exit"].clone())
        );
    }
}

#[test]
fn an_incomplete_list_says_so() {
    assert!(
        pipe("explore --budget 1", RACE)
            .stdout
            .contains("incomplete")
    );
    assert!(
        pipe("explore --budget 1 --json", RACE)
            .stdout
            .contains(r#""complete":false"#)
    );
}

#[test]
fn a_scenario_that_never_ends_is_refused() {
    pipe("explore --max-steps 1000", "interval 1 {}").assert_refused(&["never cleared"]);
}

#[test]
fn run_mentions_a_race_on_standard_error_only() {
    let race = pipe("run", RACE);
    assert_eq!(race.stdout, "immediate\ntimeout\n");
    assert!(
        race.stderr.contains("one of several") && race.stderr.contains("1 ms passed"),
        "{}",
        race.stderr
    );
    assert_eq!(pipe("run", format!("io {{ {RACE} }}")).stderr, "");
    assert_eq!(pipe("run", r#"timeout 5 { log "{now}" }"#).stderr, "");
}

const JAVASCRIPT_RACE: &str =
    "setTimeout(() => console.log('timeout'), 0);\nsetImmediate(() => console.log('immediate'));";

#[test]
fn the_note_names_the_lines_at_which_the_outputs_part() {
    for (text, difference) in [
        (
            JAVASCRIPT_RACE,
            "stdin:1 prints `timeout` where stdin:2 printed `immediate`",
        ),
        (
            "timeout 0 name=t { log late }\nimmediate { clear t }",
            "stdin:1 prints `late` where this run exited with code 0",
        ),
        (
            "timeout 0 { exit 3 }\nimmediate { log early }",
            "the program exits with code 3 where stdin:2 printed `early`",
        ),
        (
            "const log = (end) => console.log('-'.repeat(99), end); setTimeout(log, 0, 1); setImmediate(log, 2);",
            "--- 1` where stdin:1 printed `…---",
        ),
    ] {
        let note = pipe("run", text).stderr;
        assert!(note.contains(difference), "{note}");
    }
}

#[test]
fn run_finds_the_race_of_a_long_program() {
    let many_steps = format!(
        "const all = []; for (let i = 0; i < 5000; i++) all.push('w' + i);\n{JAVASCRIPT_RACE}"
    );
    let many_turns = "const id = setInterval(() => console.log('tick'), 100);
                      setTimeout(() => clearInterval(id), 1000);";
    for text in [&many_steps, many_turns] {
        let note = pipe("run", text).stderr;
        assert!(note.contains("one of several"), "{text}\n{note}");
    }
}

#[test]
fn run_says_when_a_program_is_too_long_to_look_for_races() {
    let work =
        "const all = []; for (let i = 0; i < 200000; i++) all.push(i); console.log(all.length);";
    let note = pipe("run", format!("{work}\n{JAVASCRIPT_RACE}")).stderr;
    assert!(note.contains("too many steps"), "{note}");
    assert_eq!(pipe("run", work).stderr, "");
}

#[test]
fn loading_files_counts_against_the_look_for_races() {
    let loading = "require('fs').writeFileSync('large.js', '//' + 'x'.repeat(500000));
                   for (let i = 0; i < 10; i++) {
                     require('./large.js');
                     delete require.cache[require.resolve('./large.js')];
                   }";
    let note = pipe("run", format!("{loading}\n{JAVASCRIPT_RACE}")).stderr;
    assert!(note.contains("too many steps"), "{note}");
}

#[test]
fn a_bad_schedule_is_refused() {
    pipe("run --schedule soon", RACE).assert_refused(&["`soon`", "phaseloop explore"]);
    pipe("run --schedule miss@2", RACE).assert_refused(&["does not fit", "miss@2"]);
}

#[test]
fn an_exported_test_holds_the_allowed_outputs() {
    let test = pipe("export --expect", RACE).stdout;
    assert!(
        test.contains(r"/^immediate\ntimeout\n$/") && test.contains(r"/^timeout\nimmediate\n$/"),
        "{test}"
    );
    assert!(
        test.contains("fs.writeSync(1") && !test.contains("console"),
        "{test}"
    );
}

const DEADLINE: &str = "timeout 50 name=limit { throw late }\ntimeout 10 { clear limit; log done }";

#[test]
fn outputs_go_from_small_slips_to_large_and_say_theirs() {
    let text = "timeout 300 { log a }; timeout 50 { log b }; timeout 10 { log c }";
    let exploration: Value = serde_json::from_str(&pipe("explore --json", text).stdout).unwrap();
    let outputs = exploration["outputs"].as_array().unwrap().iter();
    let slips: Vec<_> = outputs
        .map(|output| output["slack_ms"].as_u64().unwrap())
        .collect();
    assert!(slips.is_sorted() && slips.len() >= 4, "{slips:?}");
    assert_eq!(slips[..2], [0, 40]);
    assert!(
        pipe("explore", text)
            .stdout
            .contains("needs a slip of 40 ms")
    );
}

#[test]
fn a_check_fails_only_within_the_jitter() {
    assert_eq!(pipe("explore --check --jitter 39", DEADLINE).code, Some(0));
    let failed = pipe("explore --check --json", DEADLINE);
    let failure = &serde_json::from_str::<Value>(&failed.stdout).unwrap()["failure"];
    assert_eq!((failed.code, &failure["slack_ms"]), (Some(1), &json!(40)));
    let lines = ["first", "second"].map(|which| &failure["race"][which]["lines"][0]["line"]);
    assert_eq!(lines, [&json!(1), &json!(2)]);
}

#[test]
fn a_check_says_when_the_usual_order_fails() {
    let always = pipe("explore --check", "throw always");
    assert!(
        always.code == Some(1) && always.stdout.contains("in each other"),
        "{always:?}"
    );
    let usually = pipe(
        "explore --check",
        "immediate name=i { throw early }; timeout 0 { clear i }",
    );
    assert!(
        usually.code == Some(1) && usually.stdout.contains("passes with --schedule slip@2=1"),
        "{usually:?}"
    );
    assert_eq!(pipe("explore --check", "exit 3").code, Some(0));
    pipe("explore --check --max-steps 1000", "interval 1 {}").assert_refused(&["never cleared"]);
}

#[test]
fn a_list_is_not_called_complete_if_something_was_not_varied() {
    let text = "process.exitCode = Math.random() < 2 ? 0 : 3;";
    let listed = pipe("explore", text).stdout;
    assert!(
        listed.contains("not varied: random numbers") && !listed.contains("is complete"),
        "{listed}"
    );
    assert!(
        pipe("explore --json", text)
            .stdout
            .contains(r#""complete":false"#)
    );
}

#[test]
fn a_check_names_the_stalls_that_it_leaves_out() {
    let text = "const start = Date.now(); if (Date.now() > start) throw new Error();";
    let checked = pipe("explore --check --budget 5", text).stdout;
    assert!(
        checked.contains("a stall between two reads of the clock"),
        "{checked}"
    );
}

#[test]
fn too_many_schedules_are_sampled_from_the_seed() {
    let text = r#"repeat 9 { io { log "{i}" } }"#;
    let sample = |seed| pipe(&format!("explore --budget 100 --seed {seed}"), text).stdout;
    assert!(
        sample(5).contains("runs covered a sample (seed 5)"),
        "{}",
        sample(5)
    );
    assert_eq!(sample(5), sample(5));
    assert_ne!(sample(5).replace("seed 5", "seed 6"), sample(6));
}

#[test]
fn an_exported_test_allows_no_failing_run() {
    let racy = "timeout 0 name=t { throw late }; immediate { clear t }";
    let test = pipe("export --expect", racy).stdout;
    assert!(
        test.contains("exit: 0") && !test.contains("exit: 1"),
        "{test}"
    );
    assert!(
        test.contains(r#"const races = ["1 ms passed before the loop started"]"#),
        "{test}"
    );
    assert!(
        pipe("export --expect --allow-failures", racy)
            .stdout
            .contains("exit: 1")
    );
    pipe("export --expect", "throw always").assert_refused(&["every run", "--allow-failures"]);
}

/// Returns the numbers of the lines that a check names for the first and the second callback of its race.
fn raced_lines(text: &str) -> [Vec<u64>; 2] {
    let failed = pipe("explore --check --json", text);
    let race = &serde_json::from_str::<Value>(&failed.stdout).unwrap()["failure"]["race"];
    ["first", "second"].map(|which| {
        let lines = race[which]["lines"].as_array().expect(&failed.stdout);
        let numbers = lines.iter().map(|line| line["line"].as_u64().unwrap());
        numbers.collect()
    })
}

#[test]
fn a_check_names_the_file_operation_that_meets_a_write() {
    let synchronous = "const fs = require('fs'); fs.writeFileSync('a.txt', 'old');
                       fs.writeFile('a.txt', 'new', () => {});
                       const text = fs.readFileSync('a.txt', 'utf8');
                       if (text !== 'old') throw new Error(text);";
    assert_eq!(raced_lines(synchronous), [[2], [3]]);
    let queued_first = "const fs = require('fs'); fs.writeFileSync('a.txt', 'old');
                        fs.readFile('a.txt', 'utf8', check);
                        fs.writeFile('a.txt', 'new', () => {});
                        function check(error, text) { if (text === '') throw new Error(); }";
    assert_eq!(raced_lines(queued_first), [[3], [2]]);
}

#[test]
fn a_check_names_no_line_for_the_promises_of_the_module_loader() {
    let text = "import { setTimeout as sleep } from 'node:timers/promises';
                import { stat } from 'node:fs/promises';
                const limit = setTimeout(() => { throw new Error(); }, 50);
                await sleep(10);
                await stat('.'); clearTimeout(limit);";
    assert_eq!(raced_lines(text), [[3], [5]]);
}

#[test]
fn a_listener_of_exit_is_no_part_of_the_last_callback() {
    let text =
        "on exit { log bye }\ntimeout 50 name=limit { throw slow }\ntimeout 10 { clear limit }";
    assert_eq!(raced_lines(text), [[2], [3]]);
}

/// Returns a program in which a timer's code races with an immediate's.
fn race_of(timeout: &str, immediate: &str) -> String {
    format!("setTimeout(() => {{ {timeout} }}, 0);\nsetImmediate(() => {{ {immediate} }});")
}

/// Returns one field of each output that `explore` lists.
fn listed(text: &str, field: &str) -> Value {
    let found: Value =
        serde_json::from_str(&pipe("explore --json --budget 100", text).stdout).unwrap();
    let outputs = found["outputs"].as_array().unwrap();
    outputs.iter().map(|output| output[field].clone()).collect()
}

#[test]
fn orders_that_differ_only_on_standard_error_are_listed() {
    for (timeout, immediate, terminals) in [
        (
            "console.error('t')",
            "console.warn('i')",
            ["i\nt\n", "t\ni\n"],
        ),
        (
            "console.error('t')",
            "console.log('i')",
            ["i\nt\n", "t\ni\n"],
        ),
        (
            "process.stdout.write('t')",
            "process.stderr.write('i')",
            ["it", "ti"],
        ),
        (
            "console.error(1, Date.length)",
            "console.error(2, 7)",
            ["2 7\n1 7\n", "1 7\n2 7\n"],
        ),
    ] {
        let text = race_of(timeout, immediate);
        assert_eq!(listed(&text, "terminal"), json!(terminals));
        assert_eq!(listed(&text, "parts_at_line"), json!([null, null]));
        assert_eq!(listed(&text, "terminal_parts_at_line"), json!([null, 1]));
        assert!(
            pipe("run", &text).stderr.contains("one of several"),
            "{text}"
        );
    }
    let text = race_of("console.error('t')", "console.log('i')");
    assert_eq!(listed(&text, "stdout"), json!(["i\n", "i\n"]));
    assert_eq!(listed(&text, "stderr"), json!(["t\n", "t\n"]));
    assert!(
        pipe("explore", &text)
            .stdout
            .contains("    t\n    i\n    [exit 0]")
    );
    assert!(pipe("trace", &text).stdout.contains("A race"));
}

#[test]
fn orders_that_differ_only_in_the_uncaught_error_are_listed() {
    let text = race_of("throw new Error('t')", "throw new Error('i')");
    let errors = json!(["Uncaught Error: i", "Uncaught Error: t"]);
    assert_eq!(listed(&text, "uncaught"), errors);
    let objects = race_of("throw { n: 1 }", "throw { n: 2 }");
    let errors = json!(["Uncaught { n: 2 }", "Uncaught { n: 1 }"]);
    assert_eq!(listed(&objects, "uncaught"), errors);
    let list = pipe("explore", &text).stdout;
    assert!(
        list.contains("    Uncaught Error: t\n    [exit 1]"),
        "{list}"
    );
}

#[test]
fn stacks_and_times_on_standard_error_make_no_other_output() {
    for text in [
        race_of("console.trace('here')", "console.trace('here')"),
        race_of("throw new Error('same')", "throw new Error('same')"),
        "const start = Date.now(); setTimeout(() => console.error(Date.now() - start), 9);".into(),
    ] {
        assert_eq!(listed(&text, "exit").as_array().unwrap().len(), 1, "{text}");
        assert!(!pipe("run", &text).stderr.contains("note:"), "{text}");
    }
}

#[test]
fn an_exported_test_allows_each_standard_output_once() {
    let text = "timeout 0 { log-error t }; immediate { log i }";
    assert_eq!(listed(text, "stdout"), json!(["i\n", "i\n"]));
    let test = pipe("export --expect", text).stdout;
    assert_eq!(test.matches("{ stdout: /").count(), 1, "{test}");
}

#[test]
fn the_note_quotes_what_a_reader_can_see() {
    for (timeout, immediate, difference) in [
        (
            r"console.log('{\n  t\n}')",
            "console.log('i')",
            "prints `{ t }` where",
        ),
        (
            r"console.log('\nt')",
            r"console.log('\ni')",
            "prints `t` where stdin:2 printed `i`",
        ),
        (
            "console.log('t')",
            "console.log()",
            "prints `t` where stdin:2 printed an empty line",
        ),
        (
            r"console.log('\x1b[31mt\x1b[0m')",
            r"console.log('\x1b[32mi')",
            "prints `t` where stdin:2 printed `i`",
        ),
        (
            r"console.log('\x1b[31mx')",
            r"console.log('\x1b[32mx')",
            "prints `x` with other colours",
        ),
        (
            "process.stdout.write('t ')",
            "process.stdout.write('i ')",
            "stdin:1 prints `t` where stdin:2 printed `i`",
        ),
        (
            "throw new Error('t')",
            "process.exit()",
            "ends with `Uncaught Error: t` where this run exited with code 0",
        ),
    ] {
        let note = pipe("run", race_of(timeout, immediate)).stderr;
        assert!(note.contains(difference), "{note}");
    }
}

#[test]
fn a_note_begins_on_a_line_of_its_own() {
    let open = pipe(
        "run",
        race_of("process.stdout.write('t')", "process.stdout.write('i')"),
    );
    assert_eq!(open.stdout, "it");
    assert!(open.stderr.starts_with("\nnote: "), "{}", open.stderr);
    assert!(pipe("run", JAVASCRIPT_RACE).stderr.starts_with("note: "));
}

#[test]
fn a_reason_names_the_operation_and_the_slow_code() {
    for (text, reason) in [
        (
            "const fs = require('fs');\nfs.readFile('a', () => console.log(1));\nfs.stat('b', () => console.log(2));",
            "the stat from line 3 finished before the readFile from line 2",
        ),
        (
            "for (const n of [1, 2]) require('crypto').randomBytes(1, () => console.log(n));",
            "the 2nd randomBytes from line 1 finished before the 1st randomBytes from line 1",
        ),
        (
            &format!("console.log('start');\n{JAVASCRIPT_RACE}\nconsole.log('end');"),
            "starting the loop took less than its usual 1 ms",
        ),
        (
            "setTimeout(console.log, 3, 't'); setImmediate(console.log, 'i');\nconsole.log('main');",
            "the first print (line 2) took 1 ms instead of its usual 8 ms",
        ),
        (
            "setTimeout(console.log, 3, 't'); setImmediate(console.log, 'i');\nrequire('fs/promises');",
            "the code up to line 2 took under 1 ms instead of its usual 5 ms",
        ),
    ] {
        assert_eq!(listed(text, "reason")[1], reason);
    }
    let rounds = "interval 10 name=i { log round }; timeout 25 { clear i }";
    let list = pipe("explore", rounds).stdout;
    assert!(!list.contains("before a timer was started"), "{list}");
}

#[test]
fn a_check_names_a_message_and_a_file_operation() {
    let message = "const { port1, port2 } = new MessageChannel();
                   const limit = setTimeout(() => { throw new Error(); }, 5);
                   port1.on('message', () => { clearTimeout(limit); port1.close(); });
                   port2.postMessage(1);";
    let report = pipe("explore --check", message).stdout;
    assert!(report.contains("does: the message to a port\n"), "{report}");
    assert_eq!(raced_lines(message), [vec![2], vec![1, 3]]);

    let files = "const fs = require('fs'); fs.writeFile('a', '', () => {});
                 fs.readFile('a', (error) => { if (error) throw error; });";
    let report = pipe("explore --check", files).stdout;
    assert!(
        report.contains("first: the end of the readFile\n"),
        "{report}"
    );
}
