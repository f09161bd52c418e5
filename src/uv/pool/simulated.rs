//! Waiting on a virtual clock. Pool jobs really run, but the loop decides when each counts as finished.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io;
use std::time::Duration;

use super::Work;
use super::threads::{Finished, SIZE, Ticket};
use crate::uv::clock::whole_ms;
use crate::uv::{Event, Loop, PoolChoice};

#[derive(Default)]
pub(super) struct Simulated {
    /// Jobs that do not count as finished yet, by the earliest time that they can.
    unfinished: BTreeMap<(u64, Ticket), Work>,
    /// Results that have really come back, by key.
    arrived: HashMap<usize, Finished>,
    thread_free_at: Vec<u64>,
}

impl Simulated {
    pub(super) fn add(&mut self, work: Work, now_ms: u64, duration: Duration) {
        self.thread_free_at.resize(*SIZE, 0);
        let free_at = self.thread_free_at.iter_mut().min().expect("the pool has a thread");
        *free_at = now_ms.max(*free_at).saturating_add(whole_ms(duration));
        self.unfinished.insert((*free_at, work.ticket), work);
    }

    fn could_finish(&self, now_ms: u64) -> Vec<((u64, Ticket), Work)> {
        self.unfinished.range(..=(now_ms, Ticket::MAX)).map(|(&when, &work)| (when, work)).collect()
    }
}

impl Loop {
    pub(in crate::uv) fn wait_virtually(&self, timeout: Option<Duration>) -> io::Result<()> {
        let may_wait = timeout != Some(Duration::ZERO);
        if !self.time.jumps() {
            self.finish_arrived_work();
            return self.wait(timeout.filter(|_| !may_wait));
        }
        let deadline = timeout.map(|timeout| self.time.virtual_ms().saturating_add(whole_ms(timeout)));
        self.collect_events()?;
        self.finish_chosen_work(may_wait)?;
        if !may_wait || self.has_virtual_news() {
            return Ok(());
        }
        if deadline.is_none() && self.requests.simulated.borrow().unfinished.is_empty() {
            // Only the outside world can end this wait.
            return self.wait(None);
        }
        self.begin_sleep(timeout);
        while !self.has_virtual_news() && deadline != Some(self.time.virtual_ms()) {
            let now = self.time.virtual_ms();
            let next_job = self.requests.simulated.borrow().unfinished.keys().next().map(|&(due, _)| due);
            let until = next_job.map(|due| due.max(now.saturating_add(1))).into_iter().chain(deadline).min();
            self.time.advance(until.map_or(0, |until| until - now));
            self.finish_chosen_work(deadline != Some(self.time.virtual_ms()))?;
        }
        self.emit(|| Event::Awake);
        Ok(())
    }

    /// Workers ring the bell at real times, so here its state alone says nothing.
    fn has_virtual_news(&self) -> bool {
        !self.requests.finished.borrow().is_empty()
            || self.has_sent_wakes()
            || self.has_unnoticed_signals()
            || self.poller.has_ready_handles()
    }

    fn finish_chosen_work(&self, may_wait: bool) -> io::Result<()> {
        let now_ms = self.time.virtual_ms();
        let (mut times, mut candidates): (VecDeque<_>, VecDeque<_>) =
            self.requests.simulated.borrow().could_finish(now_ms).into_iter().unzip();
        while !candidates.is_empty() {
            let chosen = match &mut *self.time.choices.borrow_mut() {
                None => Some(0),
                Some(choices) => {
                    let waits = may_wait && !self.has_virtual_news();
                    choices.finish(PoolChoice { candidates: candidates.make_contiguous(), waits, now_ms })
                }
            };
            let Some((when, work)) =
                chosen.and_then(|index| times.remove(index).zip(candidates.remove(index)))
            else {
                break;
            };
            self.really_wait_for(when, work)?;
        }
        Ok(())
    }

    fn really_wait_for(&self, when: (u64, Ticket), work: Work) -> io::Result<()> {
        loop {
            self.poller.bell.answer();
            if self.finish_if_arrived(when, work) {
                return Ok(());
            }
            self.spin_for_pool()?;
            self.sleep(None)?;
        }
    }

    /// A held clock waits for nothing, so jobs finish as they really do.
    pub(super) fn finish_arrived_work(&self) {
        let candidates = self.requests.simulated.borrow().could_finish(self.time.virtual_ms());
        for (when, work) in candidates {
            self.finish_if_arrived(when, work);
        }
    }

    fn finish_if_arrived(&self, when: (u64, Ticket), work: Work) -> bool {
        let mut simulated = self.requests.simulated.borrow_mut();
        let mut arrivals = VecDeque::new();
        self.requests.inbox.move_to(&mut arrivals);
        simulated.arrived.extend(arrivals.into_iter().map(|finished| (finished.key, finished)));
        let Some(finished) = simulated.arrived.remove(&work.key) else { return false };
        simulated.unfinished.remove(&when);
        self.requests.finished.borrow_mut().push_back(finished);
        self.poller.bell.ring();
        true
    }
}
