//! Permissions and modification times.

use std::fs::{File, Metadata, Permissions};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub(super) const ACCESS_BITS: u32 = 0o777;
/// Without setuid and setgid, which would hand out the rights of whoever restores the file.
const FILE_BITS: u32 = ACCESS_BITS;
/// With setgid and the sticky bit, which shared folders rely on.
const FOLDER_BITS: u32 = 0o3777;
pub(super) const OWNER_BITS: u32 = 0o700;
const NANOSECONDS_PER_SECOND: i128 = 1_000_000_000;

/// A moment, counted from the start of 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Timestamp {
    pub seconds: i64,
    /// After that second, also where it is negative.
    pub nanoseconds: i64,
}

impl Timestamp {
    fn of(time: SystemTime) -> Self {
        let total = match time.duration_since(UNIX_EPOCH) {
            Ok(after) => after.as_nanos() as i128,
            Err(before) => -(before.duration().as_nanos() as i128),
        };
        Self {
            seconds: total.div_euclid(NANOSECONDS_PER_SECOND) as i64,
            nanoseconds: total.rem_euclid(NANOSECONDS_PER_SECOND) as i64,
        }
    }

    fn to_system_time(self) -> Option<SystemTime> {
        let whole = Duration::from_secs(self.seconds.unsigned_abs());
        let second = if self.seconds < 0 {
            UNIX_EPOCH.checked_sub(whole)
        } else {
            UNIX_EPOCH.checked_add(whole)
        };
        second?.checked_add(Duration::from_nanos(self.nanoseconds.try_into().ok()?))
    }
}

/// What is kept of a file, a folder or a link besides its contents. Owners are not.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Attributes {
    /// As `chmod` takes it.
    pub mode: Option<u32>,
    pub modified: Option<Timestamp>,
}

impl Attributes {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            mode: Some(mode_of(metadata) & kept_bits(metadata)),
            modified: metadata.modified().ok().map(Timestamp::of),
        }
    }

    /// For something that will not hold what it held then.
    pub fn without_time(self) -> Self {
        Self {
            modified: None,
            ..self
        }
    }

    /// The most that a folder with these may allow while it is being filled.
    pub(super) fn filling_mode(self) -> u32 {
        self.mode
            .map_or(ACCESS_BITS, |mode| mode & ACCESS_BITS | OWNER_BITS)
    }

    /// Whether a folder with these keeps its own owner from filling it.
    pub(super) fn is_locked(self) -> bool {
        self.mode
            .is_some_and(|mode| mode & OWNER_BITS != OWNER_BITS)
    }

    /// Sets them on an open file or folder. Some mounts have neither, and the data matters more,
    /// so a refusal is no error.
    pub(super) fn apply(self, file: &File) {
        if let Some(time) = self.modified.and_then(Timestamp::to_system_time) {
            let _ = file.set_modified(time);
        }
        if let Some(mode) = self.mode
            && let Ok(metadata) = file.metadata()
        {
            let _ = file.set_permissions(permissions(&metadata, mode & kept_bits(&metadata)));
        }
    }

    /// Sets the time of the link itself. A link has no mode.
    #[cfg(unix)]
    pub(super) fn apply_to_link(self, link: &Path) {
        use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, utimensat};

        let Some(modified) = self.modified else {
            return;
        };
        let time = Timespec {
            tv_sec: modified.seconds,
            tv_nsec: modified.nanoseconds as _,
        };
        let times = Timestamps {
            last_access: time,
            last_modification: time,
        };
        let _ = utimensat(CWD, link, &times, AtFlags::SYMLINK_NOFOLLOW);
    }

    #[cfg(not(unix))]
    pub(super) fn apply_to_link(self, _: &Path) {}
}

fn kept_bits(metadata: &Metadata) -> u32 {
    if metadata.is_dir() {
        FOLDER_BITS
    } else {
        FILE_BITS
    }
}

#[cfg(unix)]
pub(super) fn mode_of(metadata: &Metadata) -> u32 {
    std::os::unix::fs::MetadataExt::mode(metadata)
}

#[cfg(not(unix))]
pub(super) fn mode_of(metadata: &Metadata) -> u32 {
    match (metadata.is_dir(), metadata.permissions().readonly()) {
        (true, _) => 0o755,
        (false, true) => 0o444,
        (false, false) => 0o644,
    }
}

/// Those that give something with this `metadata` the `mode`.
#[cfg(unix)]
pub(super) fn permissions(_: &Metadata, mode: u32) -> Permissions {
    std::os::unix::fs::PermissionsExt::from_mode(mode)
}

#[cfg(not(unix))]
pub(super) fn permissions(metadata: &Metadata, mode: u32) -> Permissions {
    let mut permissions = metadata.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    permissions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_before_1970_and_far_ahead_survive() {
        let span = Duration::new(20_000_000_000, 250);
        for time in [UNIX_EPOCH, UNIX_EPOCH + span, UNIX_EPOCH - span / 10] {
            assert_eq!(Timestamp::of(time).to_system_time(), Some(time));
        }
    }
}
