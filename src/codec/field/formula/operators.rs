//! What each operator takes and gives, and its rows on given meshes.

use std::sync::Arc;

use super::rows::{Action, Rows, Source, Sums};
use super::terms::Operator;
use super::volumes::Skin;
use super::{averages, elements, patches, volumes, walls};
use crate::geometry::Body;
use crate::series::Place;

/// Where a field's tuples are.
#[derive(Clone)]
pub struct Site {
    pub body: Arc<Body>,
    pub place: Place,
}

impl Site {
    /// Whether its tuples are in cells. Otherwise they are at points.
    pub fn is_cells(&self) -> bool {
        self.place == Place::Cell
    }

    pub fn nodes(&self) -> usize {
        if self.is_cells() {
            self.body.cell_count()
        } else {
            self.body.point_count()
        }
    }

    pub fn coordinates(&self) -> Vec<[f64; 3]> {
        if self.is_cells() {
            self.body.mesh.centroids()
        } else {
            self.body.mesh.points().positions()
        }
    }

    fn has_counts_of(&self, other: &Self) -> bool {
        self.body.point_count() == other.body.point_count()
            && self.body.cell_count() == other.body.cell_count()
    }
}

impl Operator {
    pub(super) fn action(self) -> Action {
        match self {
            Self::CentreGradient
            | Self::CornerGradient
            | Self::LumpedGradient
            | Self::GaussGradient
            | Self::FaceGradient
            | Self::AcrossFace
            | Self::WallPressure => Action::Spread,
            Self::FaceStress | Self::WallStress | Self::WallShear => Action::Map,
            _ => Action::Scale,
        }
    }

    /// The components that come of so many, if it can take them.
    pub fn components(self, given: usize) -> Option<usize> {
        self.action().components(given)
    }

    /// Whether it takes cell values, and whether it gives them.
    pub fn maps(self, from_cells: bool, to_cells: bool) -> bool {
        match self {
            Self::One => false,
            Self::Same => from_cells == to_cells,
            Self::PointsToCells | Self::CentreGradient => !from_cells && to_cells,
            Self::CellsToPoints | Self::CellsToPointsBySize | Self::CellsToPointsByNearness => {
                from_cells && !to_cells
            }
            Self::CellBehind
            | Self::GaussGradient
            | Self::FaceGradient
            | Self::FaceStress
            | Self::BetweenCells
            | Self::AcrossFace => from_cells && to_cells,
            _ => !from_cells && !to_cells,
        }
    }

    /// Whether it takes its main input from another mesh.
    pub fn crosses_meshes(self) -> bool {
        matches!(
            self,
            Self::AtPositions
                | Self::CellBehind
                | Self::FaceGradient
                | Self::FaceStress
                | Self::BetweenCells
                | Self::AcrossFace
        )
    }
}

/// An operator on its meshes.
pub struct Applied {
    operator: Operator,
    inputs: usize,
    /// The mesh that it works on: the main input's if it crosses meshes, and else the target's.
    body: Arc<Body>,
    skin: Skin,
    /// If it crosses meshes: the target's points, or its cells, on the points of that mesh.
    points: Vec<Option<u32>>,
    faces: Vec<Option<Vec<u32>>>,
}

impl Applied {
    /// None unless the operator suits these sites.
    pub fn new(operator: Operator, target: &Site, inputs: &[Site]) -> Option<Self> {
        let mut applied = Self {
            operator,
            inputs: inputs.len(),
            body: target.body.clone(),
            skin: Skin::default(),
            points: Vec::new(),
            faces: Vec::new(),
        };
        let Some((main, others)) = inputs.split_first() else {
            return (operator == Operator::One).then_some(applied);
        };
        let is_reachable = operator.crosses_meshes() || main.has_counts_of(target);
        if !(is_reachable && operator.maps(main.is_cells(), target.is_cells())) {
            return None;
        }
        if operator.crosses_meshes() {
            applied.body = main.body.clone();
            if target.is_cells() {
                applied.faces = patches::faces_in(&target.body, &main.body);
            } else {
                applied.points = target.body.points_in(&main.body);
            }
        }
        for (input, other) in (1..).zip(others) {
            if other.is_cells() {
                applied.skin.patches.add(input, &other.body, &applied.body);
            } else if other.has_counts_of(main) {
                applied.skin.points = Some(input);
            } else {
                return None;
            }
        }
        Some(applied)
    }

    fn copies(&self, sources: impl ExactSizeIterator<Item = Option<u32>>) -> Rows {
        let mut sums = Sums::new(sources.len());
        for (row, node) in sources.enumerate() {
            if let Some(node) = node {
                sums.weigh(row, Source::main(node), 1.0);
            }
        }
        sums.finish(self.inputs)
    }

    /// A row for each of the target's `nodes`, which are distinct. No row depends on the others.
    pub fn rows(&self, nodes: &[u32]) -> Rows {
        let Self {
            operator,
            inputs,
            ref body,
            ref skin,
            ..
        } = *self;
        let each = nodes.iter().map(|&node| node as usize);
        let faces = || Vec::from_iter(each.clone().map(|cell| self.faces[cell].as_deref()));
        match operator {
            Operator::One => self.copies(each.map(|_| None)),
            Operator::Same => self.copies(nodes.iter().copied().map(Some)),
            Operator::AtPositions => self.copies(each.map(|point| self.points[point])),
            Operator::CellBehind => self.copies(volumes::cells_behind(body, &faces()).into_iter()),
            Operator::PointsToCells => averages::points_to_cells(body, nodes).finish(inputs),
            Operator::CellsToPoints
            | Operator::CellsToPointsBySize
            | Operator::CellsToPointsByNearness => {
                averages::cells_to_points(operator, body, &skin.patches, nodes).finish(inputs)
            }
            Operator::CentreGradient => elements::centre_gradient(body, nodes).finish(inputs),
            Operator::CornerGradient => elements::corner_gradient(body, nodes).finish(inputs),
            Operator::LumpedGradient => elements::lumped_gradient(body, nodes).finish(inputs),
            Operator::GaussGradient => volumes::gauss_gradient(body, skin, nodes).finish(inputs),
            Operator::FaceGradient => {
                volumes::on_faces(body, skin, &faces(), volumes::gradient).finish(inputs)
            }
            Operator::FaceStress => {
                volumes::on_faces(body, skin, &faces(), volumes::stress).finish(inputs)
            }
            Operator::BetweenCells => {
                volumes::between_cells(body, &faces(), |_, share| [share]).finish(inputs)
            }
            Operator::AcrossFace => {
                volumes::between_cells(body, &faces(), |area, share| (area * share).into())
                    .finish(inputs)
            }
            Operator::WallPressure => walls::project(body, nodes, walls::pressure).finish(inputs),
            Operator::WallStress => walls::project(body, nodes, walls::stress).finish(inputs),
            Operator::WallShear => walls::project(body, nodes, walls::shear).finish(inputs),
        }
    }
}
