//! The right to start or stop a background server. Others wait for it, and then find the work done.

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::files::{open, unwritable};
use crate::config;

const FILE: &str = "start.lock";

pub struct StartLock {
    pub folder: PathBuf,
    _file: File,
}

impl StartLock {
    pub fn take() -> Result<Self> {
        let folder = config::data_folder().context("there is no home folder")?;
        std::fs::create_dir_all(&folder).with_context(|| unwritable(&folder))?;
        let file = open(&folder.join(FILE)).filter(|file| file.lock().is_ok());
        Ok(Self { _file: file.with_context(|| unwritable(&folder))?, folder })
    }

    pub fn take_if_free() -> Option<Self> {
        let folder = config::data_folder()?;
        Some(Self { _file: open(&folder.join(FILE)).filter(|file| file.try_lock().is_ok())?, folder })
    }
}
