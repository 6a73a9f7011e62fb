//! Syncs and renames that also work on mounts that lack some of the calls.

use std::fs::{self, File};
use std::io::{ErrorKind, Result};
use std::path::Path;

/// A mount that has no sync is not an error. One that could not write the bytes is.
pub fn sync(file: &File) -> Result<()> {
    unless_refused(file.sync_all())
}

fn unless_refused(synced: Result<()>) -> Result<()> {
    match synced {
        Err(cause) if is_refusal(cause.kind()) => Ok(()),
        other => other,
    }
}

fn is_refusal(kind: ErrorKind) -> bool {
    use ErrorKind::{InvalidInput, PermissionDenied, ReadOnlyFilesystem, Unsupported};
    matches!(
        kind,
        InvalidInput | Unsupported | PermissionDenied | ReadOnlyFilesystem
    )
}

/// Makes renames inside `folder` durable.
pub fn sync_folder(folder: &Path) {
    // Some file systems cannot sync a folder, and the data itself is already on disk.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}

/// Renames `from`, unless something is at `to`.
pub fn rename_if_free(from: &Path, to: &Path) -> Result<()> {
    let mut temporary = tempfile::TempPath::try_from_path(from)?;
    temporary.disable_cleanup(true);
    if temporary.persist_noclobber(to).is_ok() {
        return Ok(());
    }
    look_and_rename(from, to)
}

/// For a mount with neither hard links nor a rename that refuses to replace.
fn look_and_rename(from: &Path, to: &Path) -> Result<()> {
    if to.symlink_metadata().is_ok() {
        Err(ErrorKind::AlreadyExists.into())
    } else {
        fs::rename(from, to)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[cfg(target_os = "linux")]
    #[test]
    fn a_refused_sync_is_no_error_but_a_failed_one_is() {
        let null = File::options().write(true).open("/dev/null").unwrap();
        assert!(null.sync_all().is_err() && sync(&null).is_ok());
        // ENOSYS and EOPNOTSUPP, then EIO, ENOSPC and EDQUOT.
        let passes = [38, 95, 5, 28, 122]
            .map(|code| unless_refused(Err(std::io::Error::from_raw_os_error(code))).is_ok());
        assert_eq!(passes, [true, true, false, false, false]);
    }

    #[test]
    fn a_folder_cannot_be_linked_and_is_renamed_all_the_same_but_over_nothing() {
        let scratch = tempfile::tempdir().unwrap();
        let [from, taken, free] = ["from", "taken", "free"].map(|name| scratch.path().join(name));
        for rename in [rename_if_free, look_and_rename] {
            fs::create_dir(&from).unwrap();
            fs::create_dir_all(&taken).unwrap();
            assert_eq!(
                rename(&from, &taken).unwrap_err().kind(),
                ErrorKind::AlreadyExists
            );
            rename(&from, &free).unwrap();
            assert!(!from.exists());
            fs::remove_dir(&free).unwrap();
        }
    }
}
