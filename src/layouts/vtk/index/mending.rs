//! Closes an index that a killed run left open.

use std::path::Path;

use quick_xml::Reader;
use quick_xml::events::Event;

use super::{BYTE_ORDER_MARK, is_json, markup, parse_json};

/// How many closing braces from the end a list of files may stop making sense.
const MOST_LOST_BRACES: usize = 4;

/// The index as far as it makes sense, with all that is open there closed. Nothing if it is whole,
/// or beyond mending.
pub fn mended(name: &Path, bytes: &[u8]) -> Option<Vec<u8>> {
    if is_json(name) {
        parse_json(bytes).err().and_then(|_| mended_json(bytes))
    } else {
        markup::parse(bytes).err().and_then(|_| mended_xml(bytes))
    }
}

fn mended_json(bytes: &[u8]) -> Option<Vec<u8>> {
    memchr::memrchr_iter(b'}', bytes)
        .take(MOST_LOST_BRACES)
        .map(|brace| [&bytes[..=brace], b"]}"].concat())
        .find(|closed| parse_json(closed).is_ok())
}

fn mended_xml(bytes: &[u8]) -> Option<Vec<u8>> {
    let text = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
    let mut reader = Reader::from_reader(text);
    let mut open: Vec<String> = Vec::new();
    let mut end = 0;
    loop {
        match reader.read_event() {
            Ok(Event::Start(tag)) => open.push(tag.name().0.into()),
            Ok(Event::End(_)) => drop(open.pop()),
            Ok(Event::Empty(_)) => {}
            Ok(Event::Eof) | Err(_) => break,
            Ok(_) => continue,
        }
        end = reader.buffer_position() as usize;
    }
    let mut closed = text[..end].to_vec();
    for tag in open.iter().rev() {
        closed.extend(format!("\n</{tag}>").bytes());
    }
    markup::parse(&closed).is_ok().then_some(closed)
}
