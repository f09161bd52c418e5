//! `phaseloop explore`

use std::io::{self, Write};
use std::process::ExitCode;

use crate::explore::Explore as _;
use crate::explore::{Check, Exploration};
use crate::program::Limits;
use phaseloop::lab::explore::{DEFAULT_SEED, Explorer};

use super::failure::Outcome;
use super::input::Input;
use super::progress::progress;

/// The default budgets: of a program on the JavaScript engine, and of any other.
const ENGINE_BUDGET: u64 = 1_500;
const SCENARIO_BUDGET: u64 = 10_000;

/// List every output that a real clock allows, or check that none is a failure
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  echo 'timeout 0 { log "timeout" }; immediate { log "immediate" }' | phaseloop explore -
  phaseloop explore --check transfer.js
  phaseloop explore order.kdl --jitter 5 --json"#)]
pub struct Explore {
    #[command(flatten)]
    input: Input,
    /// Exit with 1 if some schedule ends in an uncaught error or a failed assertion, and show the shortest
    #[arg(long)]
    check: bool,
    /// How much time may slip in one run, and how late each pool job may be; 2 is an idle machine
    #[arg(long, value_name = "MS", default_value_t = Explorer::default().jitter_ms)]
    jitter: u64,
    /// The most runs to make; a long run counts once more for each 1,000 steps [default: 1500 for JavaScript, 10000
    /// for a scenario]
    #[arg(long, value_name = "RUNS")]
    budget: Option<u64>,
    /// Where the schedules are too many, sample them from this seed
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SEED)]
    seed: u64,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Explore {
    pub fn execute(self, limits: &Limits) -> Outcome {
        let program = self.input.program(limits)?;
        let usual_budget = if program.uses_engine() {
            ENGINE_BUDGET
        } else {
            SCENARIO_BUDGET
        };
        let explorer = Explorer {
            jitter_ms: self.jitter,
            budget: self.budget.unwrap_or(usual_budget),
        };
        // The bar goes at the end of the statement that makes it, before anything is printed.
        let counter = || {
            let mut show = progress(explorer.budget);
            move || show("runs".into())
        };
        if !self.check {
            let exploration =
                explorer.explore_from_seed(&*program, limits, self.seed, &mut counter())?;
            self.print(&exploration, |out| describe(&exploration, out))?;
            return Ok(ExitCode::SUCCESS);
        }
        let check = explorer.check_program(&*program, limits, self.seed, &mut counter())?;
        match self.print(&check, |out| self.describe_check(&check, out)) {
            // The verdict stands, whether or not anyone reads it.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(ExitCode::from(u8::from(check.failure.is_some()))),
        }
    }

    fn print(
        &self,
        result: &impl serde::Serialize,
        describe: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut stdout = io::BufWriter::new(io::stdout().lock());
        if self.json {
            writeln!(stdout, "{}", serde_json::to_string(result)?)?;
        } else {
            describe(&mut stdout)?;
        }
        stdout.flush()
    }

    fn describe_check(&self, check: &Check, out: &mut dyn Write) -> io::Result<()> {
        let Some(failure) = &check.failure else {
            return writeln!(out, "passed: {}", check.coverage);
        };
        let schedule = &failure.schedule;
        match &failure.passing_schedule {
            _ if !schedule.is_canonical() => writeln!(out, "failed: {}", failure.reason)?,
            Some(passing) => writeln!(
                out,
                "failed in the usual order; it passes with --schedule {passing}"
            )?,
            None => writeln!(
                out,
                "failed in the usual order, and in each other that was tried"
            )?,
        }
        writeln!(out, "\n{}\n", failure.error)?;
        if let Some(race) = &failure.race {
            writeln!(out, "{race}\n")?;
        } else if !schedule.is_canonical() {
            writeln!(
                out,
                "No two callbacks change places: the time alone decides.\n"
            )?;
        }
        if !schedule.is_canonical() {
            let needs = needs(failure.slack_ms);
            write!(out, "The shortest schedule is {schedule}, which {needs}. ")?;
        }
        writeln!(out, "To step through it:")?;
        writeln!(
            out,
            "    phaseloop view --schedule {schedule} {}",
            self.file_as_argument()
        )
    }

    /// Returns the program's file as a shell must be given it.
    fn file_as_argument(&self) -> String {
        let path = self.input.file.to_string_lossy();
        let quoted = shlex::try_quote(&path).unwrap_or_default();
        let looks_like_option = path.starts_with('-') && path != "-";
        format!("{}{quoted}", if looks_like_option { "-- " } else { "" })
    }
}

fn needs(slack_ms: u64) -> String {
    match slack_ms {
        0 => "needs no slip".to_owned(),
        _ => format!("needs a slip of {slack_ms} ms"),
    }
}

fn describe(exploration: &Exploration, out: &mut dyn Write) -> io::Result<()> {
    let Exploration {
        jitter_ms,
        coverage,
        outputs,
        ..
    } = exploration;
    for (number, output) in (1..).zip(outputs) {
        writeln!(out, "output {number}: {}", output.reason)?;
        if let Some(line) = output.terminal_parts_at_line {
            let (needs, schedule) = (needs(output.slack_ms), &output.schedule);
            writeln!(
                out,
                "  {needs}; differs from line {line}; replay with --schedule {schedule}"
            )?;
        }
        for line in output.terminal.lines() {
            writeln!(out, "    {line}")?;
        }
        for line in output.uncaught.iter().flat_map(|error| error.lines()) {
            writeln!(out, "    {line}")?;
        }
        let note = match (&output.error, &output.uncaught, output.exit) {
            (Some(_), None, 0) => ", after a failed assertion",
            _ => "",
        };
        writeln!(out, "    [exit {}{note}]\n", output.exit)?;
    }
    let count = format!(
        "{} output{}",
        outputs.len(),
        if outputs.len() == 1 { "" } else { "s" }
    );
    if !coverage.has_every_schedule() {
        return writeln!(out, "{count}; the list may be incomplete: {coverage}");
    }
    if coverage.not_varied.is_empty() {
        return writeln!(
            out,
            "{count} within {jitter_ms} ms of jitter; the list is complete"
        );
    }
    writeln!(
        out,
        "{count}; the list holds only for what was varied: {coverage}"
    )
}
