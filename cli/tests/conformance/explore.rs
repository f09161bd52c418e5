//! `explore` lists every output, and only those that the loop can give.

use std::collections::BTreeSet;

use phaseloop::lab::explore::{Explorer, Pruning, Schedule, ScheduleError};
use phaseloop_cli::conform::generate;
use phaseloop_cli::explore::Exploration;
use phaseloop_cli::explore::Explore as _;
use phaseloop_cli::program::Limits;
use phaseloop_cli::program::Program;

use crate::{observe, read, scenarios, seeds};

fn explore(text: &str, jitter_ms: u64) -> Exploration {
    let limits = Limits::default();
    let explorer = Explorer {
        jitter_ms,
        ..Explorer::IDLE_MACHINE
    };
    let search = || explorer.explore(&read(text), &limits).unwrap();
    limits.with_stack(search).unwrap()
}

/// Each output on one line, in the order of the list.
#[track_caller]
fn orders(text: &str, jitter_ms: u64) -> Vec<String> {
    let exploration = explore(text, jitter_ms);
    assert!(exploration.complete);
    exploration
        .outputs
        .iter()
        .map(|output| output.stdout.trim().replace('\n', " "))
        .collect()
}

const RACE: &str = "timeout 0 { log t }; immediate { log i }";

#[test]
fn a_zero_timeout_races_an_immediate_only_at_top_level() {
    assert_eq!(orders(RACE, 2), ["i t", "t i"]);
    assert_eq!(orders(RACE, 0), ["i t"]);
    assert_eq!(orders(&format!("io {{ {RACE} }}"), 2), ["i t"]);
    assert_eq!(orders(&format!("{RACE}; busy 5"), 2), ["t i"]);
}

#[test]
fn timers_change_places_only_within_the_jitter() {
    let timers = "timeout 100 { log slow }; timeout 5 { log quick }";
    assert_eq!(orders(timers, 94), ["quick slow"]);
    assert_eq!(orders(timers, 95), ["quick slow", "slow quick"]);
}

#[test]
fn the_jitter_is_a_total() {
    let timers = "timeout 5 { log a }; timeout 3 { log b }; timeout 1 { log c }";
    assert!(!orders(timers, 3).contains(&"a b c".to_owned()));
    assert!(orders(timers, 4).contains(&"a b c".to_owned()));
}

#[test]
fn pool_jobs_finish_in_any_order_and_any_poll_within_the_jitter() {
    assert_eq!(orders("io { log a }; io { log b }", 0), ["a b", "b a"]);
    assert_eq!(orders(r#"repeat 4 { io { log "{i}" } }"#, 2).len(), 24);
    assert_eq!(
        orders("io { log io }; immediate { log i }", 0),
        ["io i", "i io"]
    );
    assert_eq!(
        orders("io { log io }; immediate { log i }; busy 3", 2),
        ["io i"]
    );
    assert_eq!(
        orders("io { log io }; timeout 2 { log t }", 2),
        ["io t", "t io"]
    );
    assert_eq!(orders("io { log io }; timeout 3 { log t }", 2), ["io t"]);
    assert_eq!(orders("io { log a }; busy 3; io { log b }", 2), ["a b"]);
}

#[test]
fn a_job_that_waits_for_a_thread_is_never_the_first_to_finish() {
    let found = orders("repeat 4 { io 10 { log slow } }; io { log quick }", 0);
    assert!(
        found.len() > 1 && found.iter().all(|order| order.starts_with("slow")),
        "{found:?}"
    );
}

#[test]
fn a_poll_that_oversleeps_can_find_a_slow_job_before_its_timer() {
    let text = "timeout 9 { log t }; io 10 { log io }";
    assert_eq!(orders(text, 0), ["t io"]);
    assert_eq!(orders(text, 1), ["t io", "io t"]);
}

#[test]
fn the_time_is_masked_unless_it_is_computed_with() {
    assert_eq!(orders(r#"timeout 5 { log "at {now}" }"#, 2), ["at {now}"]);
    assert_eq!(
        orders(
            r#"timeout 5 { let t @now; if "t > 6" { log late }; else { log early } }"#,
            2
        ),
        ["early", "late"]
    );
}

#[test]
fn exit_codes_tell_outputs_apart() {
    let exploration = explore("timeout 0 { exit 3 }; immediate { exit 4 }", 2);
    assert_eq!(
        exploration
            .outputs
            .iter()
            .map(|output| output.exit)
            .collect::<Vec<_>>(),
        [4, 3]
    );
}

#[test]
fn each_output_has_a_plain_reason() {
    let reason = |text| explore(text, 2).outputs.swap_remove(1).reason;
    assert_eq!(reason(RACE), "1 ms passed before the loop started");
    assert_eq!(
        reason("io { log a }; io { log b }"),
        "pool job 2 finished before pool job 1"
    );
    assert_eq!(
        reason("io { log a }; immediate { log b }"),
        "pool job 1 finished too late for the poll phase of iteration 1"
    );
    assert_eq!(
        reason("timeout 9 { log a }; timeout 7 { log b }"),
        "2 ms passed before a timer of 7 ms was started"
    );
    assert_eq!(
        explore(&format!("log first; {RACE}"), 2).outputs[1].parts_at_line,
        Some(2)
    );
}

#[test]
fn a_list_that_the_budget_cuts_off_says_so() {
    let explore = |text: &str| {
        Explorer {
            jitter_ms: 2,
            budget: 50,
        }
        .explore(&read(text), &Limits::default())
        .unwrap()
    };
    let many = explore(r#"repeat 8 { io { log "{i}" } }"#);
    assert!(!many.complete && (2..=50).contains(&many.outputs.len()));
    // The job may miss any number of polls.
    assert!(
        !explore(
            "define spin { immediate name=i { log turn; call spin } }; call spin; io { clear i }"
        )
        .complete
    );
    let long = explore("repeat 100000 { tick {} }; timeout 0 { log t }; immediate { log i }");
    assert_eq!((long.complete, &*long.outputs[0].stdout), (false, "i\nt\n"));
}

#[test]
fn a_schedule_that_never_ends_makes_the_list_incomplete() {
    let scenario = read("timeout 0 name=t { interval 1 {} }; immediate { clear t }");
    let limits = Limits {
        steps: 1000,
        ..Limits::default()
    };
    let exploration = Explorer::IDLE_MACHINE.explore(&scenario, &limits).unwrap();
    assert_eq!(
        (exploration.complete, exploration.outputs.len()),
        (false, 1)
    );
}

#[test]
fn equivalent_schedules_are_not_all_run() {
    let exploration = explore("interval 5 name=t { log round; nth 50 { clear t } }", 2);
    assert!(
        exploration.complete && exploration.runs < 1000,
        "{} runs",
        exploration.runs
    );
}

/// Returns whether brute force got to the end.
fn agrees_with_brute_force(name: &str, scenario: &dyn Program, explorer: Explorer) -> bool {
    let mut all = BTreeSet::new();
    let mut search = explorer.search(Pruning::Off);
    while let Some(trial) = search.next_trial() {
        let observed = observe(scenario, trial.runtime());
        all.insert((observed.stdout, observed.exit));
        search.finish(trial);
    }
    let is_all = search.is_complete();
    let exploration = explorer.explore(scenario, &Limits::default()).unwrap();
    for output in &exploration.outputs {
        let replay = output
            .schedule
            .to_string()
            .parse::<Schedule>()
            .unwrap()
            .replay();
        let replayed = observe(scenario, replay.runtime());
        assert_eq!(
            (&replayed.stdout, replayed.exit),
            (&output.stdout, output.exit.into()),
            "{name}"
        );
        assert!(
            replay.check().is_ok() && output.slack_ms <= explorer.jitter_ms,
            "{name}"
        );
    }
    let listed: BTreeSet<_> = exploration
        .outputs
        .into_iter()
        .map(|output| (output.stdout, output.exit.into()))
        .collect();
    assert!(
        !exploration.complete || all.is_subset(&listed),
        "{name} lacks {:?}",
        all.difference(&listed)
    );
    assert!(!is_all || listed == all, "{name} has too many");
    is_all
}

#[test]
fn pruning_tells_the_first_poll_from_the_second() {
    let text = "on uncaught-exception; io { immediate { log i }; tick { log k; io { log a }; io { log b } }; throw e }";
    assert_eq!(
        orders(text, 0).into_iter().collect::<BTreeSet<_>>(),
        ["i k a b", "i k b a", "k i a b", "k i b a"]
            .map(String::from)
            .into()
    );
}

#[test]
fn pruning_loses_no_output_of_the_suite() {
    let explorer = Explorer {
        jitter_ms: 2,
        budget: 500,
    };
    let finished = scenarios()
        .filter(|case| agrees_with_brute_force(&case.name, &*case.program, explorer))
        .count();
    assert!(finished > 200, "{finished}");
}

#[test]
fn pruning_loses_no_output_of_random_scenarios() {
    let agrees = |seed: &u64| {
        agrees_with_brute_force(
            &format!("seed {seed}"),
            &generate(*seed),
            Explorer {
                jitter_ms: 1 + seed / 10 % 3,
                budget: 400,
            },
        )
    };
    assert!(seeds(30).filter(agrees).count() as u64 > seeds(30).end / 4);
}

#[test]
fn schedules_are_read_as_they_are_printed() {
    for text in [
        "canonical",
        "slip@2=1",
        "slip@1=3,job@4=2,wait@5=2,miss@9",
        "slip@7=1,took@1=0,delay@2=5,hold@1=1:3,early@1,late@2",
    ] {
        assert_eq!(text.parse::<Schedule>().unwrap().to_string(), text);
    }
    for text in [
        "slip",
        "slip@0=1",
        "slip@2=0",
        "slip@2",
        "miss@2=1",
        "delay@1=0",
        "hold@1=1:0",
        "slip@1=1:1",
        "early@2,late@2",
        "jump@2=1",
        "miss@3,miss@3",
        "slip@2=4294967296",
        ",",
    ] {
        assert!(
            matches!(text.parse::<Schedule>(), Err(ScheduleError::Unreadable(_))),
            "{text}"
        );
    }
}

#[test]
fn a_schedule_of_another_program_is_noticed() {
    for text in ["miss@1", "slip@99=1", "job@3=2"] {
        let replay = text.parse::<Schedule>().unwrap().replay();
        observe(&read("io {}"), replay.runtime());
        assert_eq!(
            replay.check(),
            Err(ScheduleError::DoesNotFit(text.parse().unwrap()))
        );
    }
}

#[test]
fn the_longest_slips_and_waits_overflow_nothing() {
    for step in ["slip@1", "slip@2", "slip@3", "slip@4", "wait@7"] {
        let replay = format!("{step}={}", u32::MAX)
            .parse::<Schedule>()
            .unwrap()
            .replay();
        let observed = observe(
            &read("timeout 1 { log t }; io { log io }"),
            replay.runtime(),
        );
        assert_eq!(observed.stdout.lines().count(), 2, "{step}");
    }
}
