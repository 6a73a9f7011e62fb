//! The wall coloured by a value, from the front and the back, with its caps named.

use glamx::{DVec2 as Point, DVec3 as Vector};

use super::camera::Camera;
use super::canvas::{Canvas, Facet, Fragment};
use super::labels::labels;
use super::scale::Scale;
use crate::error::Result;
use crate::geometry::fan;
use crate::hemo::report::{Scene, Up};
use crate::series::{Mesh, Place};

/// In pixels. The page shows them at less than half their size.
const ROOM: Point = Point::new(1000.0, 1100.0);
const MARGIN: Point = Point::new(25.0, 70.0);
const BAR_MARGIN: f64 = 100.0;
const BAR_HEIGHT: f64 = 95.0;
const CAP_COLOUR: Vector = Vector::splat(200.0);

/// A value for each of the wall's points, or for each of its polygons.
pub struct Painting {
    pub place: Place,
    pub values: Vec<f64>,
}

impl Painting {
    fn at(&self, facet: Facet, weights: Vector) -> f64 {
        match self.place {
            Place::Point => weights.dot(facet.nodes.map(|node| self.values[node as usize]).into()),
            _ => self.values[facet.polygon as usize],
        }
    }
}

fn points_of(mesh: &Mesh) -> Vec<Vector> {
    let positions = mesh.points().positions().into_iter();
    positions.map(Vector::from_array).collect()
}

/// From both sides, and shaded as if it were smooth.
fn draw(canvas: &mut Canvas, camera: &Camera, mesh: &Mesh, is_wall: bool) {
    let points = points_of(mesh);
    let mut facets = Vec::new();
    let mut normals = vec![Vector::ZERO; points.len()];
    for (polygon, (_, corners)) in (0..).zip(mesh.cells().iter()) {
        for nodes in fan(corners) {
            let [a, b, c] = nodes.map(|node| points[node as usize]);
            for node in nodes {
                normals[node as usize] += (b - a).cross(c - a);
            }
            facets.push(Facet { polygon, nodes });
        }
    }
    for is_front in [true, false] {
        let corner = |node: u32| camera.project(points[node as usize], is_front);
        let normal = |node: u32| camera.turn(normals[node as usize].normalize_or_zero(), is_front);
        for &facet in &facets {
            let nodes = facet.nodes;
            canvas.draw(
                nodes.map(corner),
                nodes.map(normal),
                is_wall.then_some(facet),
            );
        }
    }
}

/// A scene that has been drawn, and can be coloured.
pub struct Studio {
    camera: Camera,
    canvas: Canvas,
    labels: String,
}

impl Studio {
    pub fn new(scene: &Scene) -> Self {
        let mut points = points_of(&scene.wall.mesh);
        points.extend(scene.caps.iter().flat_map(|(_, mesh)| points_of(mesh)));
        let camera = Camera::new(&points, scene.up, ROOM, MARGIN);
        let mut canvas = Canvas::new(camera.size);
        draw(&mut canvas, &camera, &scene.wall.mesh, true);
        let mut places = Vec::new();
        for (name, mesh) in &scene.caps {
            draw(&mut canvas, &camera, mesh, false);
            let points = points_of(mesh);
            let middle = points.iter().sum::<Vector>() / points.len() as f64;
            places.push((name.as_str(), camera.project(middle, true).truncate()));
        }
        Self {
            labels: labels(&places, &canvas, camera.size),
            camera,
            canvas,
        }
    }

    pub fn up(&self) -> Up {
        self.camera.up
    }

    /// The `title` and the `unit` are ours, not the user's.
    pub fn figure(
        &self,
        title: &str,
        unit: &str,
        painting: &Painting,
        scale: &Scale,
    ) -> Result<String> {
        let colour = |fragment: &Fragment| match fragment.facet {
            Some(facet) => scale.colour(painting.at(facet, fragment.weights)),
            None => CAP_COLOUR,
        };
        let png = base64_simd::STANDARD.encode_to_string(self.canvas.to_png(colour)?);
        let [width, height] = self.camera.size.to_array();
        let bar = scale.bar(&painting.values, BAR_MARGIN..width - BAR_MARGIN, height);
        Ok(format!(
            "<figure><figcaption><b>{title}</b> {unit}</figcaption>\
             <svg viewBox=\"0 0 {width} {}\" role=\"img\" aria-label=\"{title} on the wall\">\
             <image width=\"{width}\" height=\"{height}\" href=\"data:image/png;base64,{png}\"/>{}{bar}</svg></figure>\n",
            height + BAR_HEIGHT,
            self.labels
        ))
    }
}
