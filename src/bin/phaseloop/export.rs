//! `phaseloop export`

use std::io::{self, Write};
use std::process::ExitCode;

use phaseloop::lab::scenario::{Limits, Printing};

use crate::failure::Outcome;
use crate::input::Input;

/// Print a scenario as JavaScript
#[derive(clap::Args)]
#[command(after_help = "Example:\n  phaseloop export order.kdl > order.cjs && node order.cjs")]
pub struct Export {
    #[command(flatten)]
    input: Input,
    /// Print with fs.writeSync, since the first console.log takes milliseconds and can change the order
    #[arg(long)]
    write_sync: bool,
}

impl Export {
    pub fn execute(self, limits: &Limits) -> Outcome {
        let printing = if self.write_sync { Printing::WriteSync } else { Printing::Console };
        io::stdout().write_all(self.input.scenario(limits)?.to_javascript(printing).text.as_bytes())?;
        Ok(ExitCode::SUCCESS)
    }
}
