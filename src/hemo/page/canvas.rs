//! Finds what each pixel shows, so that one drawing can be coloured by many values.

use glamx::{DVec2 as Point, DVec3 as Vector};

use crate::error::{Result, error};

/// A triangle of the wall: its polygon, and its corners.
#[derive(Clone, Copy)]
pub struct Facet {
    pub polygon: u32,
    pub nodes: [u32; 3],
}

#[derive(Clone, Copy)]
pub struct Fragment {
    /// None on a cap.
    pub facet: Option<Facet>,
    /// Of the triangle's corners.
    pub weights: Vector,
    pub light: f64,
    /// Larger is nearer.
    depth: f64,
}

pub struct Canvas {
    width: usize,
    height: usize,
    fragments: Vec<Option<Fragment>>,
}

/// From a lamp above the viewer's left shoulder. Shadows are light, so that colours can be read.
fn light(normal: Vector) -> f64 {
    let lamp = Vector::new(-0.25, -0.35, 0.9).normalize();
    0.6 + 0.4 * normal.normalize_or_zero().dot(lamp).abs()
}

impl Canvas {
    pub fn new(size: Point) -> Self {
        let (width, height) = (size.x as usize, size.y as usize);
        Self {
            width,
            height,
            fragments: vec![None; width * height],
        }
    }

    /// The corners are in pixels and depth.
    pub fn draw(&mut self, [a, b, c]: [Vector; 3], normals: [Vector; 3], facet: Option<Facet>) {
        let whole = (b - a).cross(c - a).z;
        let low = a.min(b).min(c);
        let high = a.max(b).max(c);
        for y in low.y as usize..(high.y as usize + 1).min(self.height) {
            for x in low.x as usize..(high.x as usize + 1).min(self.width) {
                let pixel = Vector::new(x as f64, y as f64, 0.0);
                let area = |from: Vector, to: Vector| (from - pixel).cross(to - pixel).z;
                let weights = Vector::new(area(b, c), area(c, a), area(a, b)) / whole;
                let is_inside = weights.cmpge(Vector::splat(-1e-9)).all();
                let depth = weights.dot(Vector::new(a.z, b.z, c.z));
                let shown = &mut self.fragments[y * self.width + x];
                if is_inside && shown.is_none_or(|own| depth > own.depth) {
                    let parts = normals.iter().zip(weights.to_array());
                    *shown = Some(Fragment {
                        facet,
                        weights,
                        light: light(parts.map(|(&normal, weight)| normal * weight).sum()),
                        depth,
                    });
                }
            }
        }
    }

    pub fn is_covered(&self, point: Point) -> bool {
        let fragment = self
            .fragments
            .get(point.y as usize * self.width + point.x as usize);
        fragment.is_some_and(Option::is_some)
    }

    /// On white, with the `colour` of each fragment in full light.
    pub fn to_png(&self, colour: impl Fn(&Fragment) -> Vector) -> Result<Vec<u8>> {
        let pixel = |fragment: &Option<Fragment>| match fragment {
            Some(own) => (colour(own) * own.light).to_array().map(|part| part as u8),
            None => [255; 3],
        };
        let pixels = Vec::from_iter(self.fragments.iter().flat_map(pixel));
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.width as u32, self.height as u32);
        encoder.set_color(png::ColorType::Rgb);
        encoder
            .write_header()
            .and_then(|mut writer| writer.write_image_data(&pixels))
            .map_err(|cause| error!(Io, "the picture could not be drawn: {cause}"))?;
        Ok(file)
    }
}
