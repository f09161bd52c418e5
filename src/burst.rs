//! When a container that a burst made large should give its memory back.

/// Below this many slots, shrinking would save less than regrowing costs.
const ALWAYS_KEPT: usize = 4096;

/// Whether a container uses so little of its room that shrinking it pays.
#[inline]
pub(crate) fn is_oversized(len: usize, capacity: usize) -> bool {
    capacity > ALWAYS_KEPT && len < capacity / 8
}

/// Shrinks a queue after a burst.
#[inline]
pub(crate) fn shrink_queue<T>(queue: &mut std::collections::VecDeque<T>) {
    if is_oversized(queue.len(), queue.capacity()) {
        queue.shrink_to_fit();
    }
}

/// Shrinks a slab after a burst.
///
/// A slab cannot shrink below its highest key, and trying costs a pass over it. So a try that leaves
/// it large is repeated only once something has changed.
#[derive(Default)]
pub(crate) struct SlabShrinker {
    tried_at: (usize, usize),
}

impl SlabShrinker {
    pub(crate) const fn new() -> Self {
        SlabShrinker { tried_at: (0, 0) }
    }

    /// Returns whether it tried.
    #[inline]
    pub(crate) fn shrink<T>(&mut self, slab: &mut slab::Slab<T>) -> bool {
        let (len, capacity) = self.tried_at;
        let changed = slab.capacity() != capacity || slab.len() * 2 < len;
        let worth_trying = is_oversized(slab.len(), slab.capacity()) && changed;
        if worth_trying {
            slab.shrink_to_fit();
            let is_stuck = is_oversized(slab.len(), slab.capacity());
            self.tried_at = if is_stuck { (slab.len(), slab.capacity()) } else { (0, 0) };
        }
        worth_trying
    }
}
