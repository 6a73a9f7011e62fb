//! A grey PNG as a grid of points with one field.

use std::sync::Arc;

use png::{BitDepth, ColorType, Transformations};

use super::outline::Node;
use super::piece::{Payload, Piece};
use super::{Format, Outline, Role, Slot};
use crate::error::{Error, Result, ensure, error};
use crate::series::{Array, FieldKey, Mesh, Place, Placement, Scalar};

fn failed(cause: impl std::fmt::Display) -> Error {
    error!(Input, "PNG: {cause}")
}

/// The pixels, and the extent of their grid.
fn decode(bytes: &[u8]) -> Result<(Array, [i64; 6])> {
    ensure!(
        bytes.ends_with(b"IEND\xae\x42\x60\x82"),
        Input,
        "it is no PNG, is cut off, or has bytes after its end"
    );
    let mut decoder = png::Decoder::new(std::io::Cursor::new(bytes));
    decoder.set_transformations(Transformations::EXPAND);
    let mut reader = decoder.read_info().map_err(failed)?;
    let (colour, depth) = reader.output_color_type();
    ensure!(
        colour == ColorType::Grayscale && !reader.info().is_animated(),
        Input,
        "only still, grey PNG images without transparency are supported"
    );
    // Deflate packs at most 1032 bytes into one, and a byte holds at most eight pixels.
    let size = reader
        .output_buffer_size()
        .filter(|size| size / (8 * 1032) <= bytes.len())
        .ok_or_else(|| failed("it claims more pixels than it can hold"))?;
    let mut pixels = vec![0; size];
    let frame = reader.next_frame(&mut pixels).map_err(failed)?;
    let scalar = match depth {
        BitDepth::Sixteen => Scalar::UInt16,
        _ => Scalar::UInt8,
    };
    let mut array = Array::from_bytes(scalar, 1, pixels)?;
    array.swap_bytes();

    let [right, bottom] = [frame.width, frame.height].map(|side| i64::from(side) - 1);
    Ok((array, [0, right, 0, bottom, 0, 0]))
}

pub fn parse(bytes: &[u8]) -> Result<(Outline, Vec<Piece>)> {
    let (array, extent) = decode(bytes)?;
    let slot = Slot {
        piece: 0,
        role: Role::Data(FieldKey::new("intensity", Place::Point, &array)),
        step: None,
    };
    let lattice = Placement::PLAIN.lattice(extent)?;
    let mut piece = Piece {
        lattice: Some(lattice),
        arrays: vec![(0, Payload::Ready(Arc::new(array)))],
        ..Piece::default()
    };
    piece.set_extent(extent);
    Ok((
        Outline {
            format: Format::Png,
            nodes: vec![Node {
                slot: Some(slot),
                ..Node::default()
            }],
        },
        vec![piece],
    ))
}

pub fn write(mesh: &Mesh, pixels: &Array) -> Result<Vec<u8>> {
    let [width, height, _] = mesh.topology().grid().unwrap_or_default();
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
    encoder.set_color(ColorType::Grayscale);
    encoder.set_depth(if pixels.scalar() == Scalar::UInt16 {
        BitDepth::Sixteen
    } else {
        BitDepth::Eight
    });
    let mut pixels = pixels.clone();
    pixels.swap_bytes();
    let mut writer = encoder.write_header().map_err(failed)?;
    writer
        .write_image_data(pixels.bytes())
        .and_then(|()| writer.finish())
        .map_err(failed)?;
    Ok(file)
}
