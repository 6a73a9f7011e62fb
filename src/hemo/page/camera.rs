//! Stands a model upright, and turns it to show the most of itself.

use glamx::{DVec2 as Point, DVec3 as Vector};

use crate::hemo::report::Up;

/// Scanners have z towards the head, so it is up unless the model is shorter along it than this
/// share of its length.
const LEAST_HEIGHT: f64 = 0.6;

/// Gives the front and the back side by side.
pub struct Camera {
    pub up: Up,
    /// To the right, up, and towards the viewer.
    axes: [Vector; 3],
    centre: Vector,
    /// Pixels to a unit of length.
    zoom: f64,
    /// That of the whole picture.
    pub size: Point,
}

fn corners(points: impl Iterator<Item = Vector>) -> [Vector; 2] {
    let widen = |[low, high]: [Vector; 2], point| [low.min(point), high.max(point)];
    points.fold([Vector::INFINITY, Vector::NEG_INFINITY], widen)
}

fn usual_up(points: &[Vector]) -> Up {
    let [low, high] = corners(points.iter().copied());
    let size = high - low;
    if size.z >= LEAST_HEIGHT * size.max_element() {
        Up::Z
    } else if size.y >= size.x {
        Up::Y
    } else {
        Up::X
    }
}

fn direction(up: Up) -> Vector {
    match up {
        Up::X => Vector::X,
        Up::Y => Vector::Y,
        Up::Z => Vector::Z,
        Up::MinusX => Vector::NEG_X,
        Up::MinusY => Vector::NEG_Y,
        Up::MinusZ => Vector::NEG_Z,
    }
}

/// The level direction along which the points spread most.
fn widest(points: &[Vector], up: Vector) -> Vector {
    let (first, second) = up.any_orthonormal_pair();
    let mean = points.iter().sum::<Vector>() / points.len() as f64;
    let [mut difference, mut product] = [0.0; 2];
    for &point in points {
        let [along, across] = [first, second].map(|axis| axis.dot(point - mean));
        difference += along * along - across * across;
        product += 2.0 * along * across;
    }
    let angle = product.atan2(difference) / 2.0;
    first * angle.cos() + second * angle.sin()
}

impl Camera {
    /// The picture is as wide as `room`, and no higher. `margin` is left free around each view.
    pub fn new(points: &[Vector], up: Option<Up>, room: Point, margin: Point) -> Self {
        let up = up.unwrap_or_else(|| usual_up(points));
        let right = widest(points, direction(up));
        let axes = [right, direction(up), right.cross(direction(up))];
        let turned = |&point: &Vector| Vector::from_array(axes.map(|axis| axis.dot(point)));
        let [low, high] = corners(points.iter().map(turned));
        let extent = (high - low).truncate();
        let free = Point::new(room.x / 2.0, room.y) - 2.0 * margin;
        let zoom = (free / extent).min_element();
        let height = (extent.y * zoom + 2.0 * margin.y).ceil().min(room.y);
        Self {
            up,
            axes,
            centre: (low + high) / 2.0,
            zoom,
            size: Point::new(room.x, height),
        }
    }

    /// A direction in the view from the front or the back: right, down, and towards the viewer.
    pub fn turn(&self, direction: Vector, is_front: bool) -> Vector {
        let side = if is_front { 1.0 } else { -1.0 };
        Vector::from_array(self.axes.map(|axis| axis.dot(direction)))
            * Vector::new(side, -1.0, side)
    }

    /// A point in that view, in pixels.
    pub fn project(&self, point: Vector, is_front: bool) -> Vector {
        let [right, up, near] = self.axes;
        let centre = right * self.centre.x + up * self.centre.y + near * self.centre.z;
        let middle = self.size * Point::new(if is_front { 0.25 } else { 0.75 }, 0.5);
        self.turn(point - centre, is_front) * self.zoom + middle.extend(0.0)
    }
}
