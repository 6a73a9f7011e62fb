//! A surface coloured by a value, drawn from both sides as a PNG.

use parry3d_f64::math::Vector;

use crate::error::{Result, error};
use crate::geometry::{fan, polygons};
use crate::numeric::Cube;
use crate::series::Mesh;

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
    let below = Vector::from_array(RAMP[stop].map(f64::from));
    let above = Vector::from_array(RAMP[stop + 1].map(f64::from));
    below.lerp(above, place - stop as f64)
}

struct Canvas {
    height: usize,
    pixels: Vec<[u8; 3]>,
    /// Of what each pixel shows. Larger is nearer.
    depths: Vec<f64>,
}

impl Canvas {
    fn white(height: usize) -> Self {
        Self {
            height,
            pixels: vec![[255; 3]; WIDTH * height],
            depths: vec![f64::NEG_INFINITY; WIDTH * height],
        }
    }

    /// The corners are in pixels and depth, and `shares` has the value at each.
    fn draw_triangle(&mut self, [a, b, c]: [Vector; 3], shares: Vector) {
        let normal = (b - a).cross(c - a);
        let light = 0.55 + 0.45 * normal.normalize_or_zero().z.abs();
        let low = a.min(b).min(c);
        let high = a.max(b).max(c);
        for y in low.y as usize..(high.y as usize + 1).min(self.height) {
            for x in low.x as usize..(high.x as usize + 1).min(WIDTH) {
                let pixel = Vector::new(x as f64, y as f64, 0.0);
                let areas = Vector::new(
                    (b - pixel).cross(c - pixel).z,
                    (c - pixel).cross(a - pixel).z,
                    (a - pixel).cross(b - pixel).z,
                );
                let weights = areas / normal.z;
                let is_inside = weights.cmpge(Vector::splat(-1e-9)).all();
                let depth = weights.dot(Vector::new(a.z, b.z, c.z));
                let at = y * WIDTH + x;
                if is_inside && depth > self.depths[at] {
                    let lit = colour(weights.dot(shares)) * light;
                    self.depths[at] = depth;
                    self.pixels[at] = lit.to_array().map(|channel| channel as u8);
                }
            }
        }
    }

    fn to_png(&self) -> Result<Vec<u8>> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, WIDTH as u32, self.height as u32);
        encoder.set_color(png::ColorType::Rgb);
        encoder
            .write_header()
            .and_then(|mut writer| writer.write_image_data(self.pixels.as_flattened()))
            .map_err(|cause| error!(Io, "the picture could not be drawn: {cause}"))?;
        Ok(file)
    }
}

/// `shares` runs from 0 to 1, one per point. The longest side lies along the picture.
pub fn render(mesh: &Mesh, shares: &[f64]) -> Result<Vec<u8>> {
    let positions = mesh.points().positions();
    let cube = Cube::around(&positions);
    let mut axes = [0, 1, 2];
    axes.sort_by(|&a, &b| cube.reach[b].total_cmp(&cube.reach[a]));
    let scale = 0.48 * WIDTH as f64 / cube.radius();
    let view_height = ((2.0 * cube.reach[axes[1]] * scale) as usize).min(WIDTH) + 30;
    let mut canvas = Canvas::white(2 * view_height);
    // Swapping two axes mirrors the shape, which looking from the other side undoes.
    let handedness = if (axes[0] + 1) % 3 == axes[1] {
        -1.0
    } else {
        1.0
    };
    let polygons = polygons(&mesh.cells());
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
            let corner_shares = triangle.map(|node| shares[node as usize]);
            canvas.draw_triangle(triangle.map(project), Vector::from_array(corner_shares));
        }
    }
    canvas.to_png()
}
