//! Named parts of a boundary, such as an inlet.

/// A named part of a mesh's boundary.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Face {
    /// That of its file.
    pub name: String,
    /// Indices into the volume's points, ascending.
    pub nodes: Vec<u32>,
    /// Its polygons whose nodes all lie on another face too, each with its nodes ascending. On a
    /// ragged rim, the nodes alone do not say whose a polygon is.
    pub contested: Vec<Vec<u32>>,
}

impl Face {
    /// For `faces` of one mesh that so far count all of their polygons as contested.
    pub(crate) fn keep_only_contested(faces: &mut [Self]) {
        let node_sets: Vec<_> = faces.iter().map(|face| face.nodes.clone()).collect();
        let is_contested = |polygon: &Vec<u32>| {
            let holds =
                |set: &&Vec<u32>| polygon.iter().all(|node| set.binary_search(node).is_ok());
            node_sets.iter().filter(holds).count() > 1
        };
        for face in faces {
            face.contested.retain(is_contested);
        }
    }
}
