//! Closing a client makes JACK cancel its notification thread, wherever that is. These are called on
//! that thread, to keep it from ending in a bad place.

#[cfg(target_os = "linux")]
unsafe extern "C" {
    safe fn pthread_setcanceltype(kind: libc::c_int, old: &mut libc::c_int) -> libc::c_int;
    safe fn pthread_setcancelstate(state: libc::c_int, old: &mut libc::c_int) -> libc::c_int;
}

/// Has it wait for the next system call, since inside one of our callbacks it aborts the process.
pub(super) fn defer() {
    #[cfg(target_os = "linux")]
    pthread_setcanceltype(/* deferred */ 0, &mut 0);
}

/// Lets the thread run until a server that is stopping hangs up. Until then it takes leave of the
/// other clients under a lock, and if it ended there, closing would wait for that lock for ever.
pub(super) fn refuse() {
    #[cfg(target_os = "linux")]
    pthread_setcancelstate(/* disabled */ 1, &mut 0);
}
