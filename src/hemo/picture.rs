//! A surface coloured by a value, drawn from both sides as a PNG.

use parry3d_f64::math::Vector;

use crate::codec::Cube;
use crate::error::{Result, error};
use crate::series::{Mesh, fan};

const WIDTH: usize = 1400;
/// Evenly spaced stops from dark blue to yellow, which also read in grey.
pub const RAMP: [[u8; 3]; 5] = [
    [68, 1, 84],
    [59, 82, 139],
    [33, 145, 140],
    [94, 201, 98],
    [253, 231, 37],
];

fn colour(share: f64) -> Vector {
    let place = share.clamp(0.0, 1.0) * (RAMP.len() - 1) as f64;
    let stop = (place as usize).min(RAMP.len() - 2);
    Vector::from_array(RAMP[stop].map(f64::from)).lerp(
        Vector::from_array(RAMP[stop + 1].map(f64::from)),
        place - stop as f64,
    )
}

/// `shares` runs from 0 to 1, one per point. The longest side lies along the picture.
pub fn render(mesh: &Mesh, shares: &[f64]) -> Result<Vec<u8>> {
    let positions = mesh.points().positions();
    let cube = Cube::around(&positions);
    let mut axes = [0, 1, 2];
    axes.sort_by(|&a, &b| cube.reach[b].total_cmp(&cube.reach[a]));
    let scale = 0.48 * WIDTH as f64 / cube.radius();
    let view_height = ((2.0 * cube.reach[axes[1]] * scale) as usize).min(WIDTH) + 30;
    let (mut pixels, mut depths) = (
        vec![[255u8; 3]; WIDTH * 2 * view_height],
        vec![f64::NEG_INFINITY; WIDTH * 2 * view_height],
    );
    // Swapping two axes mirrors the shape, which looking from the other side undoes.
    let handedness = if (axes[0] + 1) % 3 == axes[1] {
        -1.0
    } else {
        1.0
    };
    let polygons = mesh.cells().polygons();
    for (view, side) in [1.0, -1.0].into_iter().enumerate() {
        let project = |node: u32| {
            let [x, y, z] =
                axes.map(|axis| (positions[node as usize][axis] - cube.centre[axis]) * scale);
            Vector::new(
                x + WIDTH as f64 / 2.0,
                y * side + (view as f64 + 0.5) * view_height as f64,
                z * side * handedness,
            )
        };
        for triangle in polygons.iter().flat_map(|polygon| fan(polygon)) {
            let [a, b, c] = triangle.map(project);
            let normal = (b - a).cross(c - a);
            let light = 0.55 + 0.45 * normal.normalize_or_zero().z.abs();
            let (low, high) = (a.min(b).min(c), a.max(b).max(c));
            for (x, y) in
                (low.y as usize..(high.y as usize + 1).min(2 * view_height)).flat_map(|y| {
                    (low.x as usize..(high.x as usize + 1).min(WIDTH)).map(move |x| (x, y))
                })
            {
                let pixel = Vector::new(x as f64, y as f64, 0.0);
                let weights = Vector::new(
                    (b - pixel).cross(c - pixel).z,
                    (c - pixel).cross(a - pixel).z,
                    (a - pixel).cross(b - pixel).z,
                ) / normal.z;
                let depth = weights.dot(Vector::new(a.z, b.z, c.z));
                if weights.cmpge(Vector::splat(-1e-9)).all() && depth > depths[y * WIDTH + x] {
                    depths[y * WIDTH + x] = depth;
                    pixels[y * WIDTH + x] = (colour(weights.dot(Vector::from_array(
                        triangle.map(|node| shares[node as usize]),
                    ))) * light)
                        .to_array()
                        .map(|channel| channel as u8);
                }
            }
        }
    }
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, WIDTH as u32, 2 * view_height as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(pixels.as_flattened()))
        .map_err(|cause| error!(Io, "the picture could not be drawn: {cause}"))?;
    Ok(file)
}
