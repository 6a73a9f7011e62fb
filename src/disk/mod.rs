//! Reading that notices a changing input, and writing that never leaves half a file.

mod attributes;
mod claim;
mod durable;
mod free_names;
mod input;
mod inventory;
mod output;
mod output_folders;
mod output_tree;
mod partial;
mod root;
mod scratch;
mod writers;

pub use attributes::{Attributes, Timestamp};
pub use claim::Claim;
pub use free_names::FreeNames;
pub use input::{Input, Stamp};
pub use inventory::{Found, Inventory, absolute};
pub use output::{Output, Workspace, write_file};
pub use output_folders::Folders;
pub use output_tree::OutputTree;
#[cfg(unix)]
pub use partial::abandon_unfinished_output;
pub use root::{Root, extension, folders_above, with_slashes, without_dots};
pub use scratch::{Scratch, Stashed};
pub use writers::open_for_writing;
