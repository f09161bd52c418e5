//! First-in, first-out lists of slab keys, each list filed under a number.
//!
//! Both kinds of timer wait in these: libuv's under their deadline, Node's under their duration.
//! Adding to a list and leaving it take constant time, which is what a heap cannot give.

use std::collections::BTreeMap;

use slab::Slab;

/// Names a list until it is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ListId(u32);

/// A place in a ring: an item's key, or a list's head if `HEAD` is set.
type Place = u32;
const HEAD: Place = 1 << 31;
const NO_LIST: u32 = u32::MAX;
const RECENT: usize = 256;

#[derive(Clone, Copy)]
struct Link {
    previous: Place,
    next: Place,
}

#[derive(Clone, Copy)]
struct Item {
    link: Link,
    list: u32,
}

struct Head<Label> {
    link: Link,
    number: u64,
    label: Label,
}

/// Each list is a ring through its head, and carries a `Label` for its owner.
pub(crate) struct Lists<Label> {
    items: Vec<Item>,
    heads: Slab<Head<Label>>,
    filed: BTreeMap<u64, ListId>,
    /// A direct-mapped cache of `filed`.
    recent: [(u64, u32); RECENT],
}

impl<Label> Lists<Label> {
    pub(crate) const fn new() -> Self {
        Lists {
            items: Vec::new(),
            heads: Slab::new(),
            filed: BTreeMap::new(),
            recent: [(0, NO_LIST); RECENT],
        }
    }

    /// The list filed under `number`.
    #[inline]
    pub(crate) fn find(&mut self, number: u64) -> Option<ListId> {
        let recent = &mut self.recent[number as usize % RECENT];
        if recent.0 != number || recent.1 == NO_LIST {
            *recent = (number, self.filed.get(&number)?.0);
        }
        Some(ListId(recent.1))
    }

    /// Files a new, empty list under a `number` that has none.
    pub(crate) fn create(&mut self, number: u64, label: Label) -> ListId {
        let list = ListId(self.heads.vacant_key() as u32);
        let link = Link { previous: list.0 | HEAD, next: list.0 | HEAD };
        self.heads.insert(Head { link, number, label });
        self.filed.insert(number, list);
        self.recent[number as usize % RECENT] = (number, list.0);
        list
    }

    /// How many lists are filed.
    pub(crate) fn filed_count(&self) -> usize {
        self.filed.len()
    }

    /// The list filed under the lowest number, and that number.
    #[inline]
    pub(crate) fn lowest(&self) -> Option<(u64, ListId)> {
        self.filed.first_key_value().map(|(&number, &list)| (number, list))
    }

    /// Frees the list's number for a new list. This one keeps its items.
    pub(crate) fn unfile(&mut self, list: ListId) {
        let number = self.number(list);
        self.filed.remove(&number);
        self.recent[number as usize % RECENT].1 = NO_LIST;
    }

    /// Removes an empty list that is no longer filed.
    pub(crate) fn discard(&mut self, list: ListId) -> Label {
        debug_assert!(self.front(list).is_none());
        self.heads.remove(list.0 as usize).label
    }

    /// Removes every filed list that is empty.
    pub(crate) fn discard_empty(&mut self) {
        let heads = &mut self.heads;
        self.filed.retain(|_, list| {
            let has_items = heads[list.0 as usize].link.next & HEAD == 0;
            if !has_items {
                heads.remove(list.0 as usize);
            }
            has_items
        });
        self.recent.fill((0, NO_LIST));
    }

    #[inline]
    pub(crate) fn number(&self, list: ListId) -> u64 {
        self.heads[list.0 as usize].number
    }

    #[inline]
    pub(crate) fn label(&mut self, list: ListId) -> &mut Label {
        &mut self.heads[list.0 as usize].label
    }

    /// The oldest key of the list.
    #[inline]
    pub(crate) fn front(&self, list: ListId) -> Option<usize> {
        let first = self.heads[list.0 as usize].link.next;
        (first & HEAD == 0).then_some(first as usize)
    }

    /// The keys of the list, oldest first.
    pub(crate) fn keys(&self, list: ListId) -> impl Iterator<Item = usize> {
        let next = |&key: &usize| Some(self.items[key].link.next).filter(|next| next & HEAD == 0);
        std::iter::successors(self.front(list), move |key| next(key).map(|next| next as usize))
    }

    /// The list that holds `key`.
    #[inline]
    pub(crate) fn list_of(&self, key: usize) -> Option<ListId> {
        self.items.get(key).filter(|item| item.list != NO_LIST).map(|item| ListId(item.list))
    }

    /// Adds a `key` that is in no list.
    #[inline]
    pub(crate) fn push_back(&mut self, list: ListId, key: usize) {
        debug_assert!(self.list_of(key).is_none());
        if key >= self.items.len() {
            self.make_room(key);
        }
        let last = std::mem::replace(&mut self.heads[list.0 as usize].link.previous, key as Place);
        self.link(last).next = key as Place;
        self.items[key] = Item { link: Link { previous: last, next: list.0 | HEAD }, list: list.0 };
    }

    /// Takes `key` out of its list, if it is in one.
    #[inline]
    pub(crate) fn remove(&mut self, key: usize) {
        let Some(item) = self.items.get_mut(key).filter(|item| item.list != NO_LIST) else { return };
        item.list = NO_LIST;
        let Link { previous, next } = item.link;
        self.link(previous).next = next;
        self.link(next).previous = previous;
    }

    /// Returns the memory of a past burst. No key of `keys` or above is in a list.
    pub(crate) fn shrink_to(&mut self, keys: usize) {
        self.items.truncate(keys);
        self.items.shrink_to_fit();
        self.heads.shrink_to_fit();
    }

    #[cold]
    fn make_room(&mut self, key: usize) {
        assert!(key < HEAD as usize, "more than 2^31 timers");
        self.items.resize(key + 64, Item { link: Link { previous: 0, next: 0 }, list: NO_LIST });
    }

    #[inline]
    fn link(&mut self, place: Place) -> &mut Link {
        if place & HEAD == 0 {
            &mut self.items[place as usize].link
        } else {
            &mut self.heads[(place & !HEAD) as usize].link
        }
    }
}
