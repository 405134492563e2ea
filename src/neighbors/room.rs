//! Memory for what ties add to a graph, which is not known until the search has met them.

use std::fmt::Display;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::base::Result;
use crate::base::memory::{require_memory, too_large};

/// The growth between two checks.
const STEP: usize = 1 << 22;
/// Ties must leave this much free, for the small allocations of all threads.
const SPARE_BYTES: usize = 1 << 24;
const PURPOSE: &str = "going on with a neighbour search among so many tied rows";

/// The searches under way. Each may be about to take as much as the one that is checking.
static SEARCHES: AtomicUsize = AtomicUsize::new(0);

/// Lets the lists of one search grow only while memory is left for the rest of the work.
pub(super) struct Room {
    /// The bytes that may be taken before the next check.
    granted: AtomicUsize,
    spare: f64,
}

impl Room {
    /// Checks for `bytes`. Growth beyond them must leave `spare` bytes free.
    pub fn new(purpose: impl Display, bytes: f64, spare: f64) -> Result<Self> {
        SEARCHES.fetch_add(1, Relaxed);
        let room = Self { granted: AtomicUsize::new(bytes as usize + STEP), spare };
        room.require(purpose, bytes).map(|()| room)
    }

    fn require(&self, purpose: impl Display, bytes: f64) -> Result<()> {
        require_memory(purpose, (bytes + self.spare) * SEARCHES.load(Relaxed) as f64)
    }

    /// Accounts for an allocation that is about to be made.
    pub fn take(&self, bytes: usize) -> Result<()> {
        if self.granted.try_update(Relaxed, Relaxed, |left| left.checked_sub(bytes)).is_err() {
            self.require(PURPOSE, (bytes + STEP + SPARE_BYTES) as f64)?;
            self.granted.store(STEP, Relaxed);
        }
        Ok(())
    }

    /// Makes room in `list` for `more` items.
    #[inline(always)]
    pub fn reserve<T>(&self, list: &mut Vec<T>, more: usize) -> Result<()> {
        if list.capacity() - list.len() >= more { Ok(()) } else { self.grow(list, more) }
    }

    #[cold]
    fn grow<T>(&self, list: &mut Vec<T>, more: usize) -> Result<()> {
        let capacity = (list.len() + more).max(2 * list.capacity()).max(4);
        let bytes = (capacity - list.capacity()) * size_of::<T>();
        self.take(bytes)?;
        // Another thread may have taken the memory since the check.
        list.try_reserve_exact(capacity - list.len()).map_err(|_| too_large(PURPOSE, bytes as f64))
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        SEARCHES.fetch_sub(1, Relaxed);
    }
}
