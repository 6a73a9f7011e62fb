//! The outline for data that never was in a file.

use super::dialect::has_curved_hexahedra;
use super::outline::Node;
use super::{DatasetKind, Format, Outline, Role, Slot};
use crate::series::{FieldKey, Mesh, POLY_GROUPS, Place, Points, Scalar, Step};

fn spaced(numbers: &[impl ToString]) -> String {
    numbers
        .iter()
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(" ")
}

/// The oldest version of the format under which VTK takes the mesh's lists for what they are.
fn version(mesh: &Mesh) -> &'static str {
    if !mesh.topology().list("Cells/face_offsets").is_empty() {
        "2.3"
    } else if has_curved_hexahedra(mesh) {
        "2.1"
    } else {
        "1.0"
    }
}

/// An XML outline for the arrays `keys` of a step that came from no file, and the extension that
/// suits it. Of those, the step itself need hold only the field data.
pub fn outline_of(step: &Step, keys: &[&FieldKey]) -> (Outline, &'static str) {
    let topology = step.mesh.topology();
    let dataset_kind = DatasetKind::of_mesh(&step.mesh);
    let (kind, extension) = dataset_kind.names();
    let is_poly = dataset_kind == DatasetKind::PolyData;
    let extent = spaced(topology.list("extent"));
    let groups = match dataset_kind {
        DatasetKind::PolyData => &POLY_GROUPS[..],
        DatasetKind::UnstructuredGrid => &["Cells"],
        _ => &[],
    };
    let array = |depth: u8, name: &str, scalar: Scalar, components: usize, role: Role| {
        let attributes = [
            ("type", &*scalar.to_string()),
            ("Name", name),
            ("NumberOfComponents", &components.to_string()),
        ];
        Node {
            slot: Some(Slot {
                piece: 0,
                role,
                step: None,
            }),
            ..Node::new(
                depth,
                if scalar == Scalar::String {
                    "Array"
                } else {
                    "DataArray"
                },
                &attributes,
            )
        }
    };
    let data = |depth: u8, tag: &str, place: Place| {
        let members = keys
            .iter()
            .filter(move |key| key.place == place)
            .map(move |&key| {
                let mut node = array(
                    depth + 1,
                    &key.name,
                    key.scalar,
                    key.components,
                    Role::Data(key.clone()),
                );
                if let Some((_, values)) = step
                    .arrays
                    .iter()
                    .find(|(other, _)| other == key && place == Place::Field)
                {
                    let strings = || {
                        values.bytes().iter().filter(|&&byte| byte == 0).count() / key.components
                    };
                    node.set(
                        "NumberOfTuples",
                        &if key.scalar == Scalar::String {
                            strings()
                        } else {
                            values.tuples()
                        }
                        .to_string(),
                    );
                }
                node
            });
        // Curved cells take their degrees and weights from arrays with these roles.
        let mut parent = Node::new(depth, tag, &[]);
        for key in keys.iter().filter(|key| key.place == place) {
            if matches!(
                (place, &*key.name),
                (Place::Cell, "HigherOrderDegrees") | (Place::Point, "RationalWeights")
            ) {
                parent.set(&key.name, &key.name);
            }
        }
        std::iter::once(parent).chain(members).collect::<Vec<_>>()
    };

    let (mut dataset, mut piece) = (Node::new(1, kind, &[]), Node::new(2, "Piece", &[]));
    if groups.is_empty() {
        dataset.set("WholeExtent", &extent);
        piece.set("Extent", &extent);
    } else {
        piece.set("NumberOfPoints", &step.mesh.points().count().to_string());
        groups.iter().for_each(|group| {
            piece.set(
                &format!("NumberOf{group}"),
                &topology.group(group).1.len().to_string(),
            )
        });
    }
    if let DatasetKind::ImageData(image) = dataset_kind {
        dataset.set("Origin", &spaced(&image.origin));
        dataset.set("Spacing", &spaced(&image.spacing));
        dataset.set("Direction", &spaced(&image.direction));
    }
    let mut nodes = vec![
        Node::new(
            0,
            "VTKFile",
            &[("type", kind), ("version", version(&step.mesh))],
        ),
        dataset,
    ];
    if keys.iter().any(|key| key.place == Place::Field) {
        nodes.extend(data(2, "FieldData", Place::Field));
    }
    nodes.extend(
        [
            vec![piece],
            data(3, "PointData", Place::Point),
            data(3, "CellData", Place::Cell),
        ]
        .concat(),
    );
    match step.mesh.points() {
        Points::Listed(points) => nodes.extend([
            Node::new(3, "Points", &[]),
            array(
                4,
                "Points",
                points.scalar(),
                points.components(),
                Role::Points,
            ),
        ]),
        Points::Lattice(_) if matches!(dataset_kind, DatasetKind::ImageData(_)) => {}
        Points::Lattice(lattice) => {
            nodes.push(Node::new(3, "Coordinates", &[]));
            nodes.extend((0..).zip(["x", "y", "z"]).zip(&lattice.axes).map(
                |((axis, name), values)| array(4, name, values.scalar(), 1, Role::Axis(axis)),
            ));
        }
    }
    for group in groups {
        nodes.push(Node::new(3, group, &[]));
        let standard = ["connectivity", "offsets", "types"]
            .into_iter()
            .take(if is_poly { 2 } else { 3 });
        let faces = topology
            .lists()
            .filter_map(|(name, _)| name.strip_prefix(group)?.strip_prefix('/'))
            .filter(|name| name.contains("face") || name.contains("polyhedron"));
        for name in standard.chain(faces) {
            let scalar = if name == "types" {
                Scalar::UInt8
            } else {
                Scalar::Int64
            };
            nodes.push(array(
                4,
                name,
                scalar,
                1,
                Role::Topology(format!("{group}/{name}"), scalar),
            ));
        }
    }
    (
        Outline {
            format: Format::Xml,
            nodes,
        },
        extension,
    )
}
