//! The signals that ask a process to end.

/// Has `handler` called on Ctrl-C, SIGTERM and a hang-up, unless hang-ups were already ignored, as
/// they are under `nohup`. A process can do this once.
pub fn on_interrupt(handler: impl FnMut() + Send + 'static) -> std::io::Result<()> {
    // SAFETY: zeros are a valid action, and with no new one the call only fills that in.
    #[cfg(unix)]
    let ignores_hang_ups = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    };
    ctrlc::set_handler(handler).map_err(std::io::Error::other)?;
    #[cfg(unix)]
    if ignores_hang_ups {
        // SAFETY: ignoring a signal runs no code.
        unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) };
    }
    Ok(())
}
