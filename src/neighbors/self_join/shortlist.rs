//! The points that may still be among one query's nearest.

use smallvec::SmallVec;

use super::lanes::Real;
use crate::base::Result;
use crate::neighbors::builder::Candidate;
use crate::neighbors::room::Room;
use crate::numeric::sort::{Sorted, Sorter};

/// Up to this length, counting in vector registers beats a selection with its branches.
const LONGEST_COUNTED: usize = 192;
const WIDTH: usize = 16;
/// Enough for one neighbour, so that small searches need not allocate a list for each lane.
const INLINE: usize = 8;

#[derive(Default)]
pub(super) struct Shortlist<T> {
    /// How many points the query needs.
    pub wanted: usize,
    /// The length at which pruning is next worth its cost.
    prune_at: usize,
    distances: SmallVec<T, INLINE>,
    /// Each point's leaf and lane, as leaf × 32 + lane.
    pub slots: SmallVec<u32, INLINE>,
}

impl<T: Real> Shortlist<T> {
    #[inline(always)]
    pub fn reset(&mut self, wanted: usize) {
        (self.wanted, self.prune_at) = (wanted, wanted + wanted / 2);
        self.distances.clear();
        self.slots.clear();
    }

    /// Accounts for the growth that `more` points would cause, once the list is long.
    pub fn reserve(&mut self, more: usize, room: &Room) -> Result<()> {
        let (length, capacity) = (self.slots.len(), self.slots.capacity());
        if length >= more && length + more > capacity {
            room.take(capacity * (size_of::<T>() + size_of::<u32>()))?;
            self.distances.reserve(more);
            self.slots.reserve(more);
        }
        Ok(())
    }

    /// Adds a point, and may lower `limit` to `margin` times the distance of the last one wanted.
    #[inline(always)]
    pub fn push(&mut self, distance: T, slot: u32, limit: &mut T, margin: T) {
        self.distances.push(distance);
        self.slots.push(slot);
        if self.wanted == 1 {
            *limit = limit.smaller(distance * margin);
        } else if self.slots.len() >= self.prune_at {
            self.prune(limit, margin);
        }
    }

    /// Lowers `limit` as far as the points allow, and drops those beyond it.
    #[inline(always)]
    pub fn prune(&mut self, limit: &mut T, margin: T) {
        if self.slots.len() <= self.wanted {
            return;
        }
        if self.wanted > 1 {
            *limit = limit.smaller(self.last_wanted() * margin);
        }
        let (distances, slots) = (&mut self.distances[..], &mut self.slots[..]);
        let mut kept = 0;
        for index in 0..slots.len() {
            let distance = distances[index];
            (distances[kept], slots[kept]) = (distance, slots[index]);
            kept += usize::from(distance <= *limit);
        }
        self.distances.truncate(kept);
        self.slots.truncate(kept);
        self.prune_at = kept + (kept / 2).max(6);
    }

    #[inline(always)]
    fn last_wanted(&mut self) -> T {
        let length = self.distances.len();
        if length > LONGEST_COUNTED {
            let ascending = |a: &T, b: &T| a.approximate().total_cmp(&b.approximate());
            return *self.distances.clone().select_nth_unstable_by(self.wanted - 1, ascending).1;
        }
        self.distances.extend([T::INFINITY; WIDTH - 1]);
        let mut largest = [T::default(); WIDTH];
        for chunk in self.distances.as_chunks::<WIDTH>().0 {
            let mut nearer = [0_u32; WIDTH];
            for &other in &self.distances[..length] {
                for lane in 0..WIDTH {
                    nearer[lane] += u32::from(other < chunk[lane]);
                }
            }
            for lane in 0..WIDTH {
                let is_wanted = nearer[lane] < self.wanted as u32;
                largest[lane] =
                    largest[lane].larger(if is_wanted { chunk[lane] } else { T::default() });
            }
        }
        self.distances.truncate(length);
        largest.into_iter().fold(T::default(), T::larger)
    }
}

/// Sorts by distance with no branches, which pays for the long lists of a graph with many layers.
#[derive(Default)]
pub(super) struct CandidateSorter {
    sorter: Sorter<f64>,
    sorted: Sorted,
    distances: Vec<f64>,
    spare: Vec<Candidate>,
}

impl CandidateSorter {
    pub fn sort(&mut self, candidates: &mut Vec<Candidate>, room: &Room) -> Result<()> {
        self.distances.clear();
        room.reserve(&mut self.distances, candidates.len())?;
        self.distances.extend(candidates.iter().map(|candidate| candidate.distance));
        self.sorted.order.resize(candidates.len(), 0);
        self.sorter.sort(&self.distances, &mut self.sorted);
        self.spare.clear();
        room.reserve(&mut self.spare, candidates.len())?;
        self.spare.extend(self.sorted.order.iter().map(|&at| candidates[at as usize]));
        std::mem::swap(candidates, &mut self.spare);
        Ok(())
    }
}
