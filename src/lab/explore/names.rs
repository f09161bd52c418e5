//! What a program's author would call the pool jobs and the slow code of a run.

use std::collections::BTreeMap;

/// The names that a tool has given. Jobs and stretches of code are numbered from 1.
#[derive(Clone, Debug, Default)]
pub(super) struct Names {
    pub jobs: BTreeMap<usize, String>,
    pub stretches: BTreeMap<u64, String>,
}

impl Names {
    /// Returns a noun for a pool job, which counts it among those of the same name.
    pub fn job(&self, number: usize) -> String {
        let Some(name) = self.jobs.get(&number) else {
            return format!("pool job {number}");
        };
        let namesakes = || self.jobs.iter().filter(|&(_, other)| other == name);
        if namesakes().count() == 1 {
            return format!("the {name}");
        }
        let nth = namesakes().filter(|&(&other, _)| other <= number).count();
        let ending = match (nth % 100, nth % 10) {
            (11..=13, _) => "th",
            (_, 1) => "st",
            (_, 2) => "nd",
            (_, 3) => "rd",
            _ => "th",
        };
        format!("the {nth}{ending} {name}")
    }

    /// Returns a noun for a stretch of code.
    pub fn stretch(&self, number: u64) -> &str {
        self.stretches.get(&number).map_or("some code", |name| name)
    }
}
