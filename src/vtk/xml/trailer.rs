//! What follows the end of a document. All but white space and comments would be lost, so it is refused.

use super::tree::aside;
use crate::disk::Input;
use crate::error::{Error, Result, error};
use crate::vtk::outline::Node;

/// No writer puts more than this after a document.
const MOST_BYTES: u64 = 1 << 16;
const APPENDED_END: &str = "</AppendedData";

pub fn extra_bytes() -> Error {
    error!(Input, "it has bytes after the end of its document")
}

/// Where the appended data that begins at `start` ends.
pub fn appended_end(input: &Input, start: u64) -> Result<u64> {
    // The first read is nearly always the last.
    let (mut end, mut length) = (input.length(), 4096);
    while end > start {
        let from = end.saturating_sub(length).max(start);
        if let Some(found) = memchr::memmem::rfind(
            &input.read(from..end + APPENDED_END.len() as u64)?,
            APPENDED_END.as_bytes(),
        ) {
            return Ok(from + found as u64);
        }
        (end, length) = (from, 1 << 20);
    }
    Err(error!(Input, "it is cut off: its appended data has no end"))
}

/// The comments from `start` on, which is the end of the root or else of the appended data.
pub fn comments(input: &Input, start: u64, is_appended: bool) -> Result<Vec<Node>> {
    if input.length() - start > MOST_BYTES {
        return Err(extra_bytes());
    }
    let text = String::from_utf8(input.read(start..u64::MAX)?).map_err(|_| extra_bytes())?;
    // Like VTK, we do without these where the data is all there.
    let mut end_tags = if is_appended {
        &[APPENDED_END, "</VTKFile"][..]
    } else {
        &[]
    };
    let mut comments = Vec::new();
    let mut rest = text.trim_ascii_start();
    while !rest.is_empty() {
        if let Some((comment, after)) = rest
            .strip_prefix("<!--")
            .and_then(|inside| inside.split_once("-->"))
        {
            comments.push(aside(comment.replace("\r\n", "\n")));
            rest = after;
        } else {
            let tag = end_tags.split_off_first().ok_or_else(extra_bytes)?;
            let after = rest
                .strip_prefix(tag)
                .and_then(|after| after.trim_ascii_start().strip_prefix('>'));
            let is_cut = tag.starts_with(rest);
            rest = after.ok_or_else(|| {
                if is_cut {
                    error!(Input, "it is cut off")
                } else {
                    extra_bytes()
                }
            })?;
        }
        rest = rest.trim_ascii_start();
    }
    Ok(comments)
}
