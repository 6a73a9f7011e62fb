//! What follows the end of a document. All but white space and comments would be lost, so it is refused.

use super::tree::{Tree, aside};
use crate::disk::Input;
use crate::error::{Error, Result, error};
use crate::layouts::vtk::outline::Node;

/// No writer puts more than this after a document.
const MOST_BYTES: u64 = 1 << 16;
const APPENDED_END: &str = "</AppendedData";

pub fn extra_bytes() -> Error {
    error!(Input, "it has bytes after the end of its document")
}

/// Where the appended data that begins at `start` ends.
pub fn appended_end(input: &Input, start: u64) -> Result<u64> {
    // We search backwards, and the first read is nearly always the last.
    const FIRST_READ: u64 = 4096;
    const LATER_READS: u64 = 1 << 20;
    let mut end = input.length();
    let mut length = FIRST_READ;
    while end > start {
        let from = end.saturating_sub(length).max(start);
        // Reads overlap, so that a tag that straddles two is found.
        let bytes = input.read(from..end + APPENDED_END.len() as u64)?;
        if let Some(found) = memchr::memmem::rfind(&bytes, APPENDED_END.as_bytes()) {
            return Ok(from + found as u64);
        }
        end = from;
        length = LATER_READS;
    }
    Err(error!(Input, "it is cut off: its appended data has no end"))
}

/// The comments from `start` on, which is the end of the root or else of the appended data.
pub fn comments(input: &Input, tree: &Tree, start: u64) -> Result<Vec<Node>> {
    if input.length() - start > MOST_BYTES {
        return Err(extra_bytes());
    }
    let bytes = tree.charset.to_utf8(input.read(start..u64::MAX)?);
    let text = String::from_utf8(bytes).map_err(|_| extra_bytes())?;
    // Like VTK, we do without these where the data is all there.
    let mut end_tags = if tree.appended.is_some() {
        &[APPENDED_END, "</VTKFile"][..]
    } else {
        &[]
    };
    let mut comments = Vec::new();
    let mut rest = text.trim_ascii_start();
    while !rest.is_empty() {
        if let Some((comment, after)) = split_comment(rest) {
            comments.push(aside(comment.replace("\r\n", "\n")));
            rest = after;
        } else {
            let tag = end_tags.split_off_first().ok_or_else(extra_bytes)?;
            rest = skip_end_tag(rest, tag)?;
        }
        rest = rest.trim_ascii_start();
    }
    Ok(comments)
}

/// The comment that `text` starts with, and what follows it.
fn split_comment(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix("<!--")?.split_once("-->")
}

/// What follows `tag` and its `>`, which `text` must start with.
fn skip_end_tag<'a>(text: &'a str, tag: &str) -> Result<&'a str> {
    let after = text
        .strip_prefix(tag)
        .and_then(|after| after.trim_ascii_start().strip_prefix('>'));
    match after {
        Some(after) => Ok(after),
        None if tag.starts_with(text) => Err(error!(Input, "it is cut off")),
        None => Err(extra_bytes()),
    }
}
