//! Refusing work that would not fit, as a failed allocation aborts and a full machine kills.

use std::fmt::Display;

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use super::{Error, Result};

const ALWAYS_GRANTED: f64 = (1 << 18) as f64;
/// Added to each request, for the small allocations that no caller counts.
const SLACK: f64 = (1 << 23) as f64;
/// Asking the system reads several files, which costs little beside filling this much.
const WORTH_ASKING: f64 = (1 << 24) as f64;

/// Fails unless this many more bytes can be allocated and filled.
///
/// The size is a float so that callers can multiply counts without overflow.
pub(crate) fn require_memory(purpose: impl Display, bytes: f64) -> Result<()> {
    let fits = bytes <= ALWAYS_GRANTED
        || (bytes < WORTH_ASKING || bytes <= available())
            && bytes + SLACK <= free_addresses().unwrap_or(isize::MAX as f64);
    if fits { Ok(()) } else { Err(too_large(purpose, bytes)) }
}

/// How many of `wanted` new threads a limit on the address space (`ulimit -v`) has room for.
///
/// glibc reserves 64 MB for each thread's allocations, and twice that for a moment. A thread that
/// cannot have them takes a whole page for every small allocation, which no check foresees.
///
/// ```
/// assert!((1..=8).contains(&condep::affordable_threads(8)));
/// ```
#[doc(hidden)]
pub fn affordable_threads(wanted: usize) -> usize {
    const BYTES_PER_THREAD: f64 = (1 << 28) as f64;
    free_addresses().map_or(wanted, |free| wanted.min((free / BYTES_PER_THREAD) as usize)).max(1)
}

pub(crate) fn too_large(purpose: impl Display, bytes: f64) -> Error {
    let size = match bytes < 1e9 {
        true => format!("{:.0} MB", (bytes / 1e6).ceil()),
        false => format!("{:.1} GB", bytes / 1e9),
    };
    Error::TooLarge(format!(
        "{purpose} needs about {size} of memory, which is more than is available"
    ))
}

/// What a limit on the address space leaves, if there is one.
///
/// A trial allocation would tell as much, but could starve another thread while it lasts.
#[cfg(target_os = "linux")]
fn free_addresses() -> Option<f64> {
    let limit = rustix::process::getrlimit(rustix::process::Resource::As).current?;
    let pages: f64 =
        std::fs::read_to_string("/proc/self/statm").ok()?.split(' ').next()?.parse().ok()?;
    Some(limit as f64 - pages * rustix::param::page_size() as f64)
}

#[cfg(not(target_os = "linux"))]
fn free_addresses() -> Option<f64> {
    None
}

/// The bytes that can be filled. The allocator promises more, and the kernel later kills.
fn available() -> f64 {
    // Where sysinfo cannot tell, it fails or reports 0.
    let Some(system) = memory_figures().filter(|system| system.total_memory() > 0) else {
        return f64::INFINITY;
    };
    let container = system.cgroup_limits().map(|limits| (limits.total_memory, limits.rss));
    room(system.total_memory(), system.available_memory() + system.free_swap(), container) as f64
}

fn memory_figures() -> Option<System> {
    System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::everything()))
        .ok()
}

/// `container` is its limit and what its processes hold. That leaves out the page cache, which
/// fills any container that reads files, and is given back on demand.
fn room(installed: u64, unused: u64, container: Option<(u64, u64)>) -> u64 {
    match container {
        Some((limit, held)) if limit < installed => unused.min(limit.saturating_sub(held)),
        _ => unused,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tighter_of_the_machine_and_the_container_counts() {
        assert_eq!(room(64, 40, Some((8, 3))), 5);
        assert_eq!(room(64, 2, Some((8, 3))), 2);
        assert_eq!(room(64, 40, Some((8, 9))), 0);
        // With no limit the container is as large as the machine, and swap adds to that.
        assert_eq!(room(64, 70, Some((64, 3))), 70);
    }

    #[test]
    fn memory_that_is_installed_but_in_use_is_refused() {
        let system = memory_figures().unwrap();
        let nearly_all = system.total_memory() + system.free_swap() - (1 << 20);
        assert!(matches!(require_memory("this", nearly_all as f64), Err(Error::TooLarge(_))));
        assert!(require_memory("this", 2.0 * WORTH_ASKING).is_ok());
    }
}
