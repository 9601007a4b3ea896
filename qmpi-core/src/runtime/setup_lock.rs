//! The set-up lock, under which tools are started and MPI's coming and going is noted. Their callbacks may come back in.

use super::Process;
use parking_lot::ReentrantMutex;
use std::time::Duration;

/// How long a thread waits before it looks whether it may be holding the loader's lock.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct SetupLock(ReentrantMutex<()>);

impl SetupLock {
    pub const fn new() -> SetupLock {
        SetupLock(ReentrantMutex::new(()))
    }

    pub fn is_held_by_this_thread(&self) -> bool {
        self.0.is_owned_by_current_thread()
    }
}

impl Process {
    /// Runs `work` under the set-up lock, and then publishes any chain that it has changed.
    ///
    /// We never wait for the loader under this lock, but a tool's callback may, by calling `dlopen` or `dlsym`. If a
    /// constructor on another thread then came here, each would wait for the other. So a thread that the loader has
    /// called gives up in the end, and gets `None`.
    pub(super) fn with_setup_lock<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let held = loop {
            if let Some(held) = self.setup.0.try_lock_for(PATIENCE) {
                break held;
            }
            if qmpi_loader::is_called_by_loader() {
                return None;
            }
        };
        let result = work();
        drop(held);
        self.publish_chains();
        Some(result)
    }
}
