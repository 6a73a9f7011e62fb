//! Values as planes of bytes, which compress better.

/// The first byte of every `width`-byte value, then the second of each, and so on.
pub fn to_planes(bytes: &[u8], width: usize) -> Vec<u8> {
    transpose(bytes, width)
}

pub fn from_planes(planes: &[u8], width: usize) -> Vec<u8> {
    transpose(planes, planes.len() / width)
}

fn transpose(bytes: &[u8], columns: usize) -> Vec<u8> {
    let rows = bytes.len().checked_div(columns).unwrap_or(0);
    let mut transposed = vec![0; rows * columns];
    for (row, values) in bytes.chunks_exact(columns.max(1)).take(rows).enumerate() {
        for (column, &byte) in values.iter().enumerate() {
            transposed[column * rows + row] = byte;
        }
    }
    transposed
}
