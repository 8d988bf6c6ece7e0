//! Lets the command's racks name plug-ins, and keeps their prints and crashes from passing for ours.

use baton_foreign::Finder;
use baton_language::signature::{Plugins, Signature, Unavailable};

#[derive(Debug)]
pub(crate) struct Hosting {
    pub(crate) finder: Finder,
}

impl Hosting {
    pub(crate) fn new() -> Self {
        // This name still works after an upgrade has replaced the file.
        let program = match cfg!(target_os = "linux") {
            true => "/proc/self/exe".into(),
            false => std::env::current_exe().unwrap_or_default().into(),
        };
        Self {
            finder: Finder::new(vec![program, "plugins".into(), "--probe".into()]),
        }
    }
}

impl Plugins for Hosting {
    fn find(&self, id: &str) -> Result<&'static Signature, Unavailable> {
        baton_files::stdout::reserve();
        #[cfg(unix)]
        explain_crashes();
        self.finder.find(id)
    }
}

#[cfg(unix)]
fn explain_crashes() {
    extern "C" fn explain(signal: libc::c_int) {
        const TEXT: &str = "\nerror: baton crashed, most likely in a plug-in; take each `plugin` out of the rack in turn to find which\n";
        // SAFETY: both calls are safe in a handler, which has been reset so that the signal now kills.
        unsafe {
            libc::write(libc::STDERR_FILENO, TEXT.as_ptr().cast(), TEXT.len());
            libc::raise(signal);
        }
    }
    // SAFETY: zeroes are an action with no flags and an empty mask.
    let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
    action.sa_sigaction = explain as extern "C" fn(_) as usize;
    action.sa_flags = libc::SA_RESETHAND | libc::SA_ONSTACK;
    for signal in [
        libc::SIGSEGV,
        libc::SIGBUS,
        libc::SIGILL,
        libc::SIGFPE,
        libc::SIGABRT,
    ] {
        // SAFETY: the action is complete.
        unsafe { libc::sigaction(signal, &action, std::ptr::null_mut()) };
    }
}
