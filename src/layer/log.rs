//! Messages to the user, on stderr or in a file, and to the application's debug-utils messengers.

use std::ffi::{CStr, CString};
use std::fs::File;
use std::io::{self, Write};
use std::{fmt, mem};

use ash::vk;
use parking_lot::Mutex;

use super::settings::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Off,
    Error,
    Warning,
    Info,
    Debug,
}

/// The next layer's `vkSubmitDebugUtilsMessageEXT`.
pub(super) struct Messenger(vk::Instance, vk::PFN_vkSubmitDebugUtilsMessageEXT);

impl Messenger {
    /// `instance` must have `VK_EXT_debug_utils` enabled, and outlive every message.
    pub unsafe fn load(instance: vk::Instance, next: impl Fn(&CStr) -> vk::PFN_vkVoidFunction) -> Option<Self> {
        let submit = next(c"vkSubmitDebugUtilsMessageEXT")?;
        Some(Self(
            instance,
            mem::transmute::<unsafe extern "system" fn(), vk::PFN_vkSubmitDebugUtilsMessageEXT>(submit),
        ))
    }

    fn submit(&self, level: Level, text: &str) {
        let severity = match level {
            Level::Error => vk::DebugUtilsMessageSeverityFlagsEXT::ERROR,
            Level::Warning => vk::DebugUtilsMessageSeverityFlagsEXT::WARNING,
            Level::Info => vk::DebugUtilsMessageSeverityFlagsEXT::INFO,
            Level::Off | Level::Debug => vk::DebugUtilsMessageSeverityFlagsEXT::VERBOSE,
        };
        let text = CString::new(format!("dxlate: {text}")).unwrap_or_default();
        let data = vk::DebugUtilsMessengerCallbackDataEXT::default().message_id_name(c"dxlate").message(&text);
        // SAFETY: promised to `load`.
        unsafe { (self.1)(self.0, severity, vk::DebugUtilsMessageTypeFlagsEXT::GENERAL, &data) }
    }
}

pub(super) struct Log {
    level: Level,
    file: Option<File>,
    messenger: Option<Messenger>,
    /// What [`Postponed`] still owes the messengers.
    backlog: Mutex<Vec<(Level, String)>>,
}

/// The log for commands that create or destroy an instance or a device. The loader holds a lock across those, and takes
/// it again to call messengers, so they hear of it only at the next [`Log::catch_up`].
#[derive(Clone, Copy)]
pub(super) struct Postponed<'a>(&'a Log);

impl Postponed<'_> {
    pub fn wants(self, level: Level) -> bool {
        self.0.wants(level)
    }

    pub fn write(self, level: Level, message: fmt::Arguments) {
        let text = self.0.print_at(level, message);
        if self.0.messenger.is_some() {
            self.0.backlog.lock().push((level, text));
        }
    }
}

impl Log {
    pub fn new(settings: &Settings, messenger: Option<Messenger>) -> Self {
        let mut log = Self { level: settings.log, file: None, messenger, backlog: Mutex::default() };
        if let Some(path) = &settings.log_file {
            match File::options().create(true).append(true).open(path) {
                Ok(file) => log.file = Some(file),
                Err(cause) => warning!(log.postponed(), "cannot open the log file {}: {cause}", path.display()),
            }
        }
        log
    }

    /// Errors and warnings reach the application whatever the level: its messengers have filters of their own.
    pub fn wants(&self, level: Level) -> bool {
        level <= self.level.max(Level::Warning)
    }

    /// This calls into the application, so hold no lock.
    pub fn write(&self, level: Level, message: fmt::Arguments) {
        let text = self.print_at(level, message);
        if let Some(messenger) = &self.messenger {
            messenger.submit(level, &text);
        }
    }

    pub fn postponed(&self) -> Postponed<'_> {
        Postponed(self)
    }

    pub fn catch_up(&self) {
        if let Some(messenger) = &self.messenger {
            let backlog = mem::take(&mut *self.backlog.lock());
            backlog.iter().for_each(|(level, text)| messenger.submit(*level, text));
        }
    }

    /// Prints `message` if the user's level takes it, and gives its text.
    fn print_at(&self, level: Level, message: fmt::Arguments) -> String {
        let text = printable(&message.to_string());
        if level <= self.level {
            let label = match level {
                Level::Error => "error: ",
                Level::Warning => "warning: ",
                _ => "",
            };
            self.print(format_args!("{label}{text}"));
        }
        text
    }

    /// Writes a line whatever the level, in one piece so that threads do not mix theirs.
    pub fn print(&self, message: fmt::Arguments) {
        let line = format!("dxlate: {message}\n");
        // A closed stderr or a full disk is no reason to trouble the application.
        _ = match self.file.as_ref() {
            Some(mut file) => file.write_all(line.as_bytes()),
            None => io::stderr().write_all(line.as_bytes()),
        };
    }
}

/// Messages quote names from shaders, which must not steer a terminal.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}

macro_rules! at {
    ($level:ident, $log:expr, $($message:tt)+) => {
        if $log.wants($crate::layer::log::Level::$level) {
            $log.write($crate::layer::log::Level::$level, format_args!($($message)+));
        }
    };
}

macro_rules! error {
    ($($arguments:tt)+) => { $crate::layer::log::at!(Error, $($arguments)+) };
}

macro_rules! warning {
    ($($arguments:tt)+) => { $crate::layer::log::at!(Warning, $($arguments)+) };
}

macro_rules! info {
    ($($arguments:tt)+) => { $crate::layer::log::at!(Info, $($arguments)+) };
}

macro_rules! debug {
    ($($arguments:tt)+) => { $crate::layer::log::at!(Debug, $($arguments)+) };
}

pub(super) use {at, debug, error, info, warning};
