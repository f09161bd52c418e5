//! A program as a JavaScript test that needs nothing but the runtime under test.

use std::collections::HashSet;

use super::blame::Reference;
use super::judge::SHORTEST_LONG_STALL_MS;
use super::prelude::split_directive;
use super::{javascript_of, pattern};
use crate::explore::Explore as _;
use crate::explore::{Exploration, Output};
use crate::program::{Limits, Mistake, Mistakes, Mode, Printing, Program, Stopped};
use phaseloop::lab::explore::{Explorer, Schedule};

/// The exit code and the end of the output can be seen only from outside, so the file runs itself as a child.
const CHECKER: &str = r#"  const matches = (run) => ({ stdout, exit }) => run.status === exit && stdout.test(run.stdout);
  let run;
  for (let runs = 0; runs < 10; runs++) {
    const command = [...process.execArgv, process.argv[1], '--program'];
    run = spawnSync(process.execPath, command, { encoding: 'utf8', maxBuffer: Infinity, timeout });
    // An assertion that only warns changes neither the output nor the exit code.
    if (!allowsFailures && /^ *Assertion failed/m.test(run.stderr)) break;
    if (allowed.some(matches(run))) {
      writeSync(1, 'ok\n');
      process.exit(0);
    }
    if (run.status === null || (afterLongStall && !afterLongStall.some(matches(run)))) break;
  }
  const list = allowed.map(({ stdout, exit }) => `  ${stdout} [exit ${exit}]\n`).join('');
  writeSync(2, `not ok: the output was\n${run.stdout}[exit ${run.error ?? run.signal ?? run.status}]\n`);
  writeSync(2, `but the test allows only\n${list}`);
  for (const race of races) writeSync(2, `The program has a race of its own. On Node too, it fails if ${race}.\n`);
  writeSync(2, `${run.stderr}`);
  process.exit(1);
}

"#;

/// The program as JavaScript that exits with 0 if the runtime gives an allowed output, and with 1 if not.
///
/// Allowed are the outputs within `jitter_ms`, or without that within as much as a busy machine needs. A run that
/// ends in an uncaught error or a failed assertion is not, unless the test `allows_failures`.
///
/// # Errors
/// If the program is refused, its outputs are too many to list, or none is allowed.
pub fn self_checking_test(
    program: &dyn Program,
    limits: &Limits,
    jitter_ms: Option<u64>,
    allows_failures: bool,
) -> Result<String, Stopped> {
    let mut allowed = all_outputs(program, limits, jitter_ms)?;
    let is_allowed = |output: &Output| allows_failures || output.error.is_none();
    let failing: Vec<_> = allowed
        .outputs
        .extract_if(.., |output| !is_allowed(output))
        .collect();
    if allowed.outputs.is_empty() {
        let message = "every run of this program ends in an uncaught error or a failed assertion";
        let help = "see why with `phaseloop explore --check`; if that is what the test is about, add --allow-failures";
        return Err(refusal(program, message, help));
    }
    let races =
        serde_json::Value::from_iter(distinct(failing.iter()).map(|output| &*output.reason));
    let reference = Reference::of(program, limits, &Schedule::default())?;
    let stalled = Explorer {
        jitter_ms: u64::MAX,
        budget: 2_000,
    }
    .explore_exhaustively(program, limits)?;
    let is_new = |output: &&Output| {
        is_allowed(output)
            && !allowed
                .outputs
                .iter()
                .any(|known| (&known.stdout, known.exit) == (&output.stdout, output.exit))
    };
    let after_long_stall = if stalled.coverage.has_every_schedule() && !reference.shows_idle_wakeups
    {
        list(program, stalled.outputs.iter().filter(is_new))
    } else {
        "null".to_owned()
    };
    let load = |module: &str| match program.mode() {
        Mode::Script => format!("require('node:{module}')"),
        Mode::Module => format!("await import('node:{module}')"),
    };
    let translation = javascript_of(program, Printing::WriteSync)?;
    let (directive, body) = split_directive(&translation);
    Ok(format!(
        "{directive}// Exits with 0 if this runtime runs the program below in an order that Node's rules allow.\n\
         if (process.argv.at(-1) !== '--program') {{\n  \
         const {{ spawnSync }} = {};\n  \
         const {{ writeSync }} = {};\n  \
         // Every output within {} ms of jitter.\n  \
         const allowed = {};\n  \
         // What makes the program itself fail, which is not allowed.\n  \
         const races = {races};\n  \
         const allowsFailures = {allows_failures};\n  \
         // What a stall of the machine can cause, and so is run again; null if that may be anything.\n  \
         const afterLongStall = {after_long_stall};\n  \
         const timeout = {};\n\
         {CHECKER}{body}",
        load("child_process"),
        load("fs"),
        allowed.jitter_ms,
        list(program, allowed.outputs.iter()),
        reference.duration.as_millis() + 10_000,
    ))
}

fn all_outputs(
    program: &dyn Program,
    limits: &Limits,
    jitter_ms: Option<u64>,
) -> Result<Exploration, Stopped> {
    let usual = Explorer::IDLE_MACHINE;
    let choices = [
        Explorer {
            jitter_ms: SHORTEST_LONG_STALL_MS,
            budget: usual.budget / 10,
        },
        usual,
    ];
    for explorer in jitter_ms.map_or(choices.to_vec(), |jitter_ms| {
        vec![Explorer { jitter_ms, ..usual }]
    }) {
        let exploration = explorer.explore_exhaustively(program, limits)?;
        if exploration.coverage.has_every_schedule() {
            return Ok(exploration);
        }
    }
    Err(refusal(
        program,
        "this program has too many schedules for a test to hold all its outputs",
        "lower --jitter, split the program, or test it with `phaseloop conform`",
    ))
}

fn refusal(program: &dyn Program, message: &str, help: &str) -> Stopped {
    let mistake = Mistake::general(message).help(help);
    Stopped::Refused(Mistakes::new(program.source().clone(), vec![mistake]))
}

/// Leaves out the outputs that differ from an earlier one only on standard error, which a test does not compare.
fn distinct<'a>(outputs: impl Iterator<Item = &'a Output>) -> impl Iterator<Item = &'a Output> {
    let mut seen = HashSet::new();
    outputs.filter(move |output| seen.insert((&output.stdout, output.exit)))
}

fn list<'a>(program: &dyn Program, outputs: impl Iterator<Item = &'a Output>) -> String {
    let entry = |output: &Output| {
        let pieces: Vec<_> = pattern::pieces(program.computes_with_time(), &output.stdout)
            .into_iter()
            .map(literal)
            .collect();
        format!(
            "    {{ stdout: /^{}$/, exit: {} }}, // {}\n",
            pieces.join(r"\d+"),
            output.exit,
            output.reason
        )
    };
    let entries: String = distinct(outputs).map(entry).collect();
    if entries.is_empty() {
        "[]".to_owned()
    } else {
        format!("[\n{entries}  ]")
    }
}

/// `text` as it stands in a regular expression of JavaScript.
fn literal(text: &str) -> String {
    let escaped = |c: char| match c {
        '\n' => r"\n".to_owned(),
        _ if r"\^$.*+?()[]{}|/".contains(c) => format!("\\{c}"),
        _ if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}') => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.to_string(),
    };
    text.chars().map(escaped).collect()
}
