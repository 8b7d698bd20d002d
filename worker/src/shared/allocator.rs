//! Tuning of the allocator. The gateway runs this, and it is here because it needs `unsafe`.
//!
//! mimalloc is not used: it helps only under heavy load, and adds to the idle memory.

/// Returns large blocks to the system when they are freed. Left alone, glibc stops doing so
/// once it has freed one, and a burst of large inputs stays resident for good.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code)]
pub fn return_large_allocations() {
    use nix::libc::{M_MMAP_THRESHOLD, M_TRIM_THRESHOLD, mallopt};

    for (option, bytes) in [(M_MMAP_THRESHOLD, 1 << 20), (M_TRIM_THRESHOLD, 4 << 20)] {
        // SAFETY: the call takes only numbers, and holds the allocator's lock while it stores them.
        unsafe { mallopt(option, bytes) };
    }
}

/// Other allocators do so by themselves.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn return_large_allocations() {}
