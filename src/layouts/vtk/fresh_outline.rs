//! The outline for data that never was in a file.

use std::sync::Arc;

use super::dialect::has_curved_hexahedra;
use super::outline::Node;
use super::{Format, Outline, Role, Slot};
use crate::layouts::Encoding;
use crate::series::{Array, CellGroup, DatasetKind, FieldKey, Mesh, Place, Points, Scalar};

/// Curved cells take their degrees and weights from arrays with these roles.
const ATTRIBUTES: [(Place, &str); 2] = [
    (Place::Cell, "HigherOrderDegrees"),
    (Place::Point, "RationalWeights"),
];

fn spaced(numbers: &[impl ToString]) -> String {
    Vec::from_iter(numbers.iter().map(ToString::to_string)).join(" ")
}

/// The oldest version of the format under which VTK takes the mesh's lists for what they are.
fn version(mesh: &Mesh) -> &'static str {
    if !mesh.topology().polyhedra.faces.ends.is_empty() {
        "2.3"
    } else if has_curved_hexahedra(mesh) {
        "2.1"
    } else {
        "1.0"
    }
}

fn array_node(depth: u8, name: &str, scalar: Scalar, components: usize, role: Role) -> Node {
    let tag = if scalar == Scalar::String {
        "Array"
    } else {
        "DataArray"
    };
    let mut node = Node::new(depth, tag, &[]);
    node.set("type", &scalar.to_string());
    node.set("Name", name);
    node.set("NumberOfComponents", &components.to_string());
    node.slot = Some(Slot {
        piece: 0,
        role,
        step: None,
    });
    node
}

fn tuple_count(array: &Array) -> usize {
    if array.scalar() != Scalar::String {
        return array.tuples();
    }
    let strings = array.bytes().iter().filter(|&&byte| byte == 0).count();
    strings / array.components()
}

/// The element `parent`, and below it the arrays at `place`.
fn data_nodes(
    mut parent: Node,
    place: Place,
    keys: &[&FieldKey],
    arrays: &[(FieldKey, Arc<Array>)],
) -> Vec<Node> {
    let mut nodes = Vec::new();
    for &key in keys.iter().filter(|key| key.place == place) {
        let mut node = array_node(
            parent.depth + 1,
            &key.name,
            key.scalar,
            key.components,
            Role::Data(key.clone()),
        );
        let values = arrays.iter().find(|(other, _)| other == key);
        if let Some((_, values)) = values.filter(|_| place == Place::Field) {
            node.set("NumberOfTuples", &tuple_count(values).to_string());
        }
        if ATTRIBUTES.contains(&(place, &key.name)) {
            parent.set(&key.name, &key.name);
        }
        nodes.push(node);
    }
    nodes.insert(0, parent);
    nodes
}

fn point_nodes(points: &Points, kind: DatasetKind) -> Vec<Node> {
    match points {
        Points::Listed(points) => vec![
            Node::new(3, "Points", &[]),
            array_node(
                4,
                "Points",
                points.scalar(),
                points.components(),
                Role::Points,
            ),
        ],
        Points::Lattice(_) if matches!(kind, DatasetKind::ImageData(_)) => Vec::new(),
        Points::Lattice(lattice) => {
            let mut nodes = vec![Node::new(3, "Coordinates", &[])];
            for (axis, name) in (0..).zip(["x", "y", "z"]) {
                let scalar = lattice.axes[usize::from(axis)].scalar();
                nodes.push(array_node(4, name, scalar, 1, Role::Axis(axis)));
            }
            nodes
        }
    }
}

fn cell_nodes(mesh: &Mesh, group: CellGroup) -> Vec<Node> {
    let mut lists = vec![("connectivity", Scalar::Int64), ("offsets", Scalar::Int64)];
    if group == CellGroup::Cells {
        lists.push(("types", Scalar::UInt8));
        let all = mesh.topology().named_lists().into_keys();
        let own = all.filter_map(|name| name.strip_prefix("Cells/"));
        let of_faces = own.filter(|name| name.contains("face") || name.contains("polyhedron"));
        lists.extend(of_faces.map(|name| (name, Scalar::Int64)));
    }
    let mut nodes = vec![Node::new(3, group.name(), &[])];
    for (name, scalar) in lists {
        let role = Role::Topology(format!("{}/{name}", group.name()), scalar);
        nodes.push(array_node(4, name, scalar, 1, role));
    }
    nodes
}

/// An XML outline for the arrays `keys` on `mesh`. Of those, `arrays` need hold only the field data.
pub fn outline_of(mesh: &Mesh, keys: &[&FieldKey], arrays: &[(FieldKey, Arc<Array>)]) -> Outline {
    let topology = mesh.topology();
    let kind = DatasetKind::of_mesh(mesh);
    let groups = match kind {
        DatasetKind::PolyData => &CellGroup::OF_POLYDATA[..],
        DatasetKind::UnstructuredGrid => &[CellGroup::Cells],
        _ => &[],
    };
    let mut dataset = Node::new(1, kind.name(), &[]);
    let mut piece = Node::new(2, "Piece", &[]);
    if let Some(extent) = topology.extent() {
        dataset.set("WholeExtent", &spaced(&extent));
        piece.set("Extent", &spaced(&extent));
    } else {
        piece.set("NumberOfPoints", &mesh.points().count().to_string());
    }
    for &group in groups {
        let cells = topology.group(group).ends.len();
        piece.set(&format!("NumberOf{}", group.name()), &cells.to_string());
    }
    if let DatasetKind::ImageData(image) = kind {
        dataset.set("Origin", &spaced(&image.origin));
        dataset.set("Spacing", &spaced(&image.spacing));
        dataset.set("Direction", &spaced(&image.direction));
    }
    let data = |depth, tag, place| data_nodes(Node::new(depth, tag, &[]), place, keys, arrays);
    let root = Node::new(
        0,
        "VTKFile",
        &[("type", kind.name()), ("version", version(mesh))],
    );
    let mut nodes = vec![root, dataset];
    if keys.iter().any(|key| key.place == Place::Field) {
        nodes.extend(data(2, "FieldData", Place::Field));
    }
    nodes.push(piece);
    nodes.extend(data(3, "PointData", Place::Point));
    nodes.extend(data(3, "CellData", Place::Cell));
    nodes.extend(point_nodes(mesh.points(), kind));
    nodes.extend(groups.iter().flat_map(|&group| cell_nodes(mesh, group)));
    let mut outline = Outline {
        format: Format::Xml,
        nodes,
    };
    // VTK cannot open appended data if it was built with expat 2.6.
    outline.set_encoding(Encoding::Inline);
    outline
}
