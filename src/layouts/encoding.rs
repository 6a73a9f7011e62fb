//! How the arrays of restored files are written.

use crate::choice::choice;

choice! {
    /// How the arrays of VTK's XML files are written. Other files come back as they were.
    pub enum Encoding {
        /// As each array was.
        Original = "original",
        /// As text, which is the largest and slowest.
        Ascii = "ascii",
        /// As base64 within the markup, which every reader opens.
        Inline = "inline",
        /// As base64 after the markup.
        Appended = "appended",
        /// As bytes after the markup, which is the smallest and fastest.
        Raw = "raw",
    }
    default = Original
}
