//! Asks macOS which processes there are and what their sandboxes allow, for a jail's watchdog.

use std::{
    ffi::{CString, c_char, c_int},
    ptr,
};

use nix::libc;

/// `SANDBOX_FILTER_GLOBAL_NAME`, with `SANDBOX_CHECK_NO_REPORT` to keep the question out of the log.
const GLOBAL_NAME_UNLOGGED: c_int = 0x4000_0002;
/// Room for the processes that start between counting and listing.
const SPARE: usize = 1024;

#[expect(unsafe_code)]
unsafe extern "C" {
    fn sandbox_check(pid: libc::pid_t, operation: *const c_char, filter: c_int, ...) -> c_int;
}

#[expect(unsafe_code)]
pub fn ids() -> Vec<i32> {
    // SAFETY: with a null buffer the call writes nothing, and returns the count.
    let count = unsafe { libc::proc_listallpids(ptr::null_mut(), 0) };
    let mut ids = vec![0_i32; usize::try_from(count).unwrap_or(0) + SPARE];
    let bytes = c_int::try_from(size_of_val(&ids[..])).unwrap_or(0);
    // SAFETY: the call writes at most `bytes` bytes, which `ids` has.
    let count = unsafe { libc::proc_listallpids(ids.as_mut_ptr().cast(), bytes) };
    ids.truncate(usize::try_from(count).unwrap_or(0));
    ids
}

/// Whether the process may look up this Mach service. `None` if the kernel does not say.
#[expect(unsafe_code)]
pub fn may_look_up(id: i32, service: &str) -> Option<bool> {
    let service = CString::new(service).ok()?;
    // SAFETY: this filter takes one more argument, a string. Both strings end in NUL and outlive
    // the call, which only reads them.
    let answer = unsafe {
        sandbox_check(id, c"mach-lookup".as_ptr(), GLOBAL_NAME_UNLOGGED, service.as_ptr())
    };
    (answer >= 0).then_some(answer == 0)
}
