//! Executors. Every op runs before its call returns, so all that an executor holds is an error.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::error::{Error, Result};

pub struct Executor {
    pub is_async: bool,
    failure: Mutex<Option<Error>>,
}

/// What one thread has chosen in place of its context's settings.
#[derive(Clone, Default)]
pub struct ThreadSettings {
    pub executor: Option<Arc<Executor>>,
    pub placement_policy: Option<i32>,
}

impl Executor {
    pub fn new(is_async: bool) -> Arc<Self> {
        Arc::new(Self { is_async, failure: Mutex::default() })
    }

    /// A caller who asked for asynchrony may look for errors only when waiting, so the first is kept for then.
    pub(super) fn note_failure(&self, error: &Error) {
        if self.is_async {
            self.failure.lock().get_or_insert_with(|| error.clone());
        }
    }

    pub fn wait(&self) -> Result<()> {
        self.failure.lock().clone().map_or(Ok(()), Err)
    }

    pub fn clear_failure(&self) {
        *self.failure.lock() = None;
    }
}
