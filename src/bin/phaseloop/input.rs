//! Loads the file that a command is given.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use phaseloop::lab::Language;
use phaseloop::lab::scenario::{Limits, Scenario, Source};

use crate::failure::Failure;

#[derive(clap::Args)]
pub struct Input {
    /// A scenario, a .js, .cjs or .mjs file, or `-` for standard input
    #[arg(value_hint = clap::ValueHint::FilePath)]
    pub file: PathBuf,
}

impl Input {
    pub fn source(&self, limits: &Limits) -> Result<Source, Failure> {
        if self.file.as_os_str() == "-" {
            return Ok(Source::from_reader("stdin", io::stdin().lock(), limits)?);
        }
        let name = self.file.to_string_lossy();
        let file = File::open(&self.file).map_err(|error| format!("cannot read {name}: {error}"))?;
        Ok(Source::from_reader(&name, file, limits)?)
    }

    pub fn scenario(&self, limits: &Limits) -> Result<Scenario, Failure> {
        Ok(self.language().unwrap_or(Language::Kdl).read(self.source(limits)?, limits)?)
    }

    /// What the file's name and its package say that it is.
    pub fn language(&self) -> Option<Language> {
        Language::of_file(&self.file)
    }
}
