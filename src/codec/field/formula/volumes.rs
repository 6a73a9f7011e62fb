//! Gradients of cell values, by the finite volume's formula.

use glamx::DVec3 as Vector;
use itertools::Itertools;

use super::patches::Patches;
use super::rows::{Source, Sums};
use super::walls::{flattened, strain_on};
use crate::geometry::{Body, Bulk, FaceKey, Region, Sides, direction, over};

/// Where the values on a volume's boundary come from.
#[derive(Default)]
pub struct Skin {
    pub patches: Patches,
    /// The input that has the volume's point values, for faces that no patch has.
    pub points: Option<u32>,
}

impl Skin {
    /// The sources of the value on a face of the `cell`, each with its weight.
    fn value(&self, face: &[u32], cell: u32, mut add: impl FnMut(Source, f64)) {
        match (self.patches.find(FaceKey::of(face)), self.points) {
            (Some(source), _) => add(source, 1.0),
            (None, Some(input)) => {
                for &node in face {
                    add(Source { input, node }, 1.0 / face.len() as f64);
                }
            }
            (None, None) => add(Source::main(cell), 1.0),
        }
    }
}

/// Some cells, with all their neighbours.
struct Volumes<'a> {
    body: &'a Body,
    skin: &'a Skin,
    region: Region,
    bulks: Vec<Bulk>,
    sides: Sides,
}

impl<'a> Volumes<'a> {
    fn around(body: &'a Body, skin: &'a Skin, cells: &[u32]) -> Self {
        let region = body.cells_around(body.cells(cells).nodes());
        Self {
            body,
            skin,
            bulks: region.iter().map(|cell| Bulk::of(body, cell)).collect(),
            sides: Sides::of(body, &region),
            region,
        }
    }

    /// The sum over the faces of their areas times their values, over the volume. A face's value is
    /// linear in the distance along its normal.
    fn gradient(&self, id: u32, mut add: impl FnMut(Source, Vector)) {
        let Some(own) = self.region.index_of(id) else {
            return;
        };
        let Bulk { centre, size } = self.bulks[own];
        self.body.for_each_face(self.region.get(own), |nodes| {
            let face = self.body.polygon(nodes).away_from(centre);
            let flux = over(face.area, size);
            let mut owners = self.sides.owners(FaceKey::of(nodes));
            let Some(other) = owners.find(|&other| other != own) else {
                let on_face = |source, weight: f64| add(source, flux * weight);
                return self.skin.value(nodes, id, on_face);
            };
            let near = face.area.dot(face.centre - centre).abs();
            let far = face.area.dot(self.bulks[other].centre - face.centre).abs();
            let beyond = self.region.get(other).id;
            add(Source::main(id), over(flux * far, near + far));
            add(Source::main(beyond), over(flux * near, near + far));
        });
    }
}

pub fn gauss_gradient(body: &Body, skin: &Skin, cells: &[u32]) -> Sums<3> {
    let volumes = Volumes::around(body, skin, cells);
    let mut sums = Sums::new(cells.len());
    for (row, &cell) in cells.iter().enumerate() {
        volumes.gradient(cell, |source, weight| sums.add(row, source, weight.into()));
    }
    sums
}

/// Cells among which are all that have any of the `faces`.
fn cells_at(body: &Body, faces: &[Option<&[u32]>]) -> (Region, Sides) {
    let firsts = faces
        .iter()
        .flatten()
        .filter_map(|face| face.first().copied());
    let region = body.cells_around(&Vec::from_iter(firsts));
    let sides = Sides::of(body, &region);
    (region, sides)
}

/// For each of the `faces`, the first cell of the volume that has it.
pub fn cells_behind(body: &Body, faces: &[Option<&[u32]>]) -> Vec<Option<u32>> {
    let (region, sides) = cells_at(body, faces);
    let behind = |face: &Option<&[u32]>| {
        let index = sides.owners(FaceKey::of((*face)?)).next()?;
        Some(region.get(index).id)
    };
    faces.iter().map(behind).collect()
}

/// On each of the `faces` that two cells share: a `weight` for each, from the face's area as it is
/// wound, and from that cell's share in a value that is linear along the normal.
pub fn between_cells<const N: usize>(
    body: &Body,
    faces: &[Option<&[u32]>],
    weight: impl Fn(Vector, f64) -> [f64; N],
) -> Sums<N> {
    let (region, sides) = cells_at(body, faces);
    let centres = Vec::from_iter(region.iter().map(|cell| Bulk::of(body, cell).centre));
    let mut sums = Sums::new(faces.len());
    for (row, &nodes) in faces.iter().enumerate() {
        let Some(nodes) = nodes else { continue };
        let Some(cells) = sides.owners(FaceKey::of(nodes)).next_array() else {
            continue;
        };
        let face = body.polygon(nodes);
        let [near, far] = cells.map(|cell| face.area.dot(face.centre - centres[cell]).abs());
        if near + far > 0.0 {
            for (cell, distance) in cells.into_iter().zip([far, near]) {
                sums.add(
                    row,
                    Source::main(region.get(cell).id),
                    weight(face.area, distance / (near + far)),
                );
            }
        }
    }
    sums
}

pub fn gradient(_normal: Vector, gradient: Vector) -> [f64; 3] {
    gradient.into()
}

/// The deviatoric part of twice the strain, on the face.
pub fn stress(normal: Vector, gradient: Vector) -> [f64; 9] {
    let rows = strain_on(normal, gradient);
    flattened([0, 1, 2].map(|row| rows[row] - gradient * (normal[row] * (2.0 / 3.0))))
}

/// A `quantity` of each face's normal and gradient. That is the gradient of the cell behind it, but
/// along the normal the slope from that cell's centre to the face.
pub fn on_faces<const N: usize>(
    body: &Body,
    skin: &Skin,
    faces: &[Option<&[u32]>],
    quantity: impl Fn(Vector, Vector) -> [f64; N],
) -> Sums<N> {
    let behind = cells_behind(body, faces);
    let volumes = Volumes::around(
        body,
        skin,
        &Vec::from_iter(behind.iter().flatten().copied()),
    );
    let mut sums = Sums::new(faces.len());
    for (row, (&face, &cell)) in faces.iter().zip(&behind).enumerate() {
        let Some((nodes, cell)) = face.zip(cell) else {
            continue;
        };
        let Some(index) = volumes.region.index_of(cell) else {
            continue;
        };
        let centre = volumes.bulks[index].centre;
        let face = body.polygon(nodes).away_from(centre);
        let normal = direction(face.area);
        let slope = over(normal, normal.dot(face.centre - centre));
        let mut add = |source, gradient| sums.add(row, source, quantity(normal, gradient));
        volumes.gradient(cell, |source, weight| {
            add(source, weight - normal * normal.dot(weight));
        });
        skin.value(nodes, cell, |source, weight| add(source, slope * weight));
        add(Source::main(cell), -slope);
    }
    sums
}
