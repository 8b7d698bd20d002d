//! macOS: Seatbelt, entered in this process so that nothing runs between start and confinement.

use std::{
    ffi::{CStr, CString, NulError, c_char, c_int},
    fs,
    os::unix::ffi::OsStrExt,
    ptr,
};

use plexus_protocol::{frame::WorkerStart, seatbelt::SeatbeltProfile};

use super::{pinned_paths::PinnedPaths, seatbelt};

#[derive(Debug, thiserror::Error)]
pub enum ConfineError {
    #[error("a path of its sandbox holds a NUL character")]
    Nul(#[from] NulError),
    #[error("macOS refused its Seatbelt profile, as it does when the gateway is itself sandboxed")]
    Seatbelt,
}

#[expect(unsafe_code)]
unsafe extern "C" {
    fn sandbox_init_with_parameters(
        profile: *const c_char,
        flags: u64,
        parameters: *const *const c_char,
        error: *mut *mut c_char,
    ) -> c_int;
    fn sandbox_free_error(error: *mut c_char);
}

/// macOS has no capabilities to drop, and Seatbelt confines root too.
pub fn drop_privileges() -> Result<(), ConfineError> {
    Ok(())
}

pub fn enter(start: &WorkerStart, paths: &PinnedPaths) -> Result<&'static str, ConfineError> {
    let granted: Vec<_> = paths
        .iter()
        .filter(|pinned| pinned.file.is_some())
        .filter_map(|pinned| Some((fs::canonicalize(&pinned.path).ok()?, pinned.access)))
        .collect();
    let state_folder = fs::canonicalize(&start.state_folder);
    let state_folder = state_folder.as_ref().unwrap_or(&start.state_folder);
    apply(&seatbelt::profile(&granted, state_folder, &start.sandbox.ports))?;
    Ok("seatbelt")
}

#[expect(unsafe_code)]
fn apply(profile: &SeatbeltProfile) -> Result<(), ConfineError> {
    let text = CString::new(profile.text.as_str())?;
    let strings = profile
        .parameters
        .iter()
        .flat_map(|(name, value)| [name.as_bytes(), value.as_bytes()])
        .map(CString::new)
        .collect::<Result<Vec<_>, _>>()?;
    let pointers: Vec<_> = strings.iter().map(|text| text.as_ptr()).chain([ptr::null()]).collect();
    let mut error = ptr::null_mut();
    // SAFETY: with flags 0 the first argument is profile text. It and every parameter end in NUL,
    // the list alternates names and values and ends in a null pointer, and `text`, `strings` and
    // `pointers` all outlive the call, which keeps none of them.
    if unsafe { sandbox_init_with_parameters(text.as_ptr(), 0, pointers.as_ptr(), &mut error) } == 0
    {
        return Ok(());
    }
    if !error.is_null() {
        // SAFETY: on failure a non-null `error` is a NUL-terminated string that is ours until we
        // free it, and the borrow ends with this statement.
        let message = unsafe { CStr::from_ptr(error) }.to_string_lossy().into_owned();
        // SAFETY: `error` came from the call above, is freed once, and is not used again.
        unsafe { sandbox_free_error(error) };
        // It may name a path, so it goes to the owner's log and not into the refusal.
        eprintln!("Seatbelt: {message}");
    }
    Err(ConfineError::Seatbelt)
}
