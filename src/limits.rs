//! Limits on what a file may claim. All are far above real use; `spec/container.md` lists them.

/// Points or cells in one mesh.
pub const MAX_NODES: usize = 1 << 31;
/// Points along one side of an image.
pub const MAX_IMAGE_SIDE: usize = 1 << 20;
/// Nesting of XML elements, and of indexes that list indexes.
pub const MAX_DEPTH: usize = 64;
/// Bytes of one unpacked record, such as the manifest.
pub const MAX_RECORD_BYTES: usize = 1 << 30;
/// Steps in one window.
pub const MAX_WINDOW_STEPS: usize = 256;
/// Nodes in one block.
pub const MAX_BLOCK_NODES: usize = 1 << 17;
/// Components of a field that a network codes. Wider fields are stored exactly.
pub const MAX_COMPONENTS: usize = 64;
/// Units in one layer of a network.
pub const MAX_NETWORK_WIDTH: usize = 4096;
/// Hidden layers of a network.
pub const MAX_NETWORK_LAYERS: usize = 32;
/// Weights of one network, hash tables included.
pub const MAX_WEIGHTS: usize = 1 << 27;
/// Weights of a network that the walk calls for every node or value.
pub const MAX_STEERING_WEIGHTS: usize = 1 << 16;
/// Values in one unit, with its steps rounded up to a multiple of sixteen.
pub const MAX_UNIT_VALUES: usize = 1 << 24;
/// How many times over a segment's pieces may cover its nodes.
pub const MAX_PIECE_OVERLAP: usize = 64;
/// Terms of a guide's formula, and the inputs and the reductions of each.
pub const MAX_TERMS: usize = 8;
pub const MAX_TERM_INPUTS: usize = 64;
pub const MAX_REDUCTIONS: usize = 4;
/// Axes of an HDF5 dataset, and bytes of one of its chunks.
pub const MAX_DATASET_RANK: usize = 32;
pub const MAX_CHUNK_BYTES: usize = 1 << 30;
/// Steps that one index, such as an XDMF or case file, lists.
pub const MAX_LISTED_STEPS: usize = 1 << 20;
/// Bytes that a gzipped OpenFOAM file unpacks to.
pub const MAX_GUNZIPPED_BYTES: u64 = 1 << 34;
