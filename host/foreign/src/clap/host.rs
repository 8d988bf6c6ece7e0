//! What a CLAP plug-in sees of its host.

use std::ffi::CStr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::thread::{self, Thread};

use clack_extensions::latency::{HostLatency, HostLatencyImpl};
use clack_extensions::thread_check::{HostThreadCheck, HostThreadCheckImpl};
use clack_host::prelude::*;

use crate::main_thread;

pub(super) struct Host;

/// What a plug-in may ask for from any thread.
pub(super) struct Requests {
    main_thread: Thread,
    pub(super) restart: AtomicBool,
    pub(super) callback: AtomicBool,
}

pub(super) struct MainThread;

impl HostHandlers for Host {
    type Shared<'a> = Requests;
    type MainThread<'a> = MainThread;
    type AudioProcessor<'a> = ();

    fn declare_extensions(builder: &mut HostExtensions<Self>, _: &Requests) {
        builder
            .register::<HostThreadCheck>()
            .register::<HostLatency>();
    }
}

impl SharedHandler<'_> for Requests {
    fn request_restart(&self) {
        self.restart.store(true, Relaxed);
    }

    fn request_process(&self) {}

    fn request_callback(&self) {
        // Unparking neither locks nor waits, so the audio thread may do it.
        if !self.callback.swap(true, SeqCst) {
            self.main_thread.unpark();
        }
    }
}

impl HostThreadCheckImpl for Requests {
    fn is_main_thread(&self) -> bool {
        main_thread::is_current()
    }

    // In CLAP that is a role, which any one thread at a time may take.
    fn is_audio_thread(&self) -> bool {
        !main_thread::is_current()
    }
}

impl MainThreadHandler<'_> for MainThread {}

impl HostLatencyImpl for MainThread {
    // It may change only during activation, after which it is read.
    fn changed(&self) {}
}

/// *Main thread.*
pub(super) fn instantiate(entry: &PluginEntry, id: &CStr) -> Result<PluginInstance<Host>, String> {
    let info = HostInfo::new("baton", "baton", "", env!("CARGO_PKG_VERSION"));
    let requests = |_: &()| Requests {
        main_thread: thread::current(),
        restart: false.into(),
        callback: false.into(),
    };
    PluginInstance::<Host>::new(
        requests,
        |_| MainThread,
        entry,
        id,
        &info.expect("it has no NUL"),
    )
    .map_err(|error| error.to_string())
}
