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
