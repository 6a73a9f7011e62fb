//! Writes a new index of steps.

use std::path::Path;

use crate::disk::extension;
use crate::layouts::vtk::format::{FileKind, vtk_extension};
use crate::layouts::vtk::outline::Node;
use crate::layouts::vtk::xml;

/// The files that are shown at one time: the pieces of a step.
pub struct Moment {
    pub time: f64,
    pub files: Vec<String>,
}

/// ParaView chooses the reader for each file of a `.pvd` by its last extension, among XML's.
fn fits_pvd(file: &Path) -> bool {
    FileKind::of(file) == FileKind::Xml && vtk_extension(file) == extension(file)
}

/// An index that ParaView can animate, and its extension: `pvd`, or else one like `vtk.series`.
/// The latter cannot list pieces, so those may have none.
pub fn collection(moments: &[Moment]) -> Option<(Vec<u8>, String)> {
    let files = moments.iter().flat_map(|moment| &moment.files);
    let Some(unfit) = files.map(Path::new).find(|file| !fits_pvd(file)) else {
        return Some((pvd_text(moments).into(), "pvd".into()));
    };
    let has_pieces = moments.iter().any(|moment| moment.files.len() > 1);
    let extension = format!("{}.series", vtk_extension(unfit));
    (!has_pieces).then(|| (series_text(moments).into(), extension))
}

fn series_text(moments: &[Moment]) -> String {
    let entries: Vec<_> = moments
        .iter()
        .map(|moment| serde_json::json!({"name": moment.files[0], "time": moment.time}))
        .collect();
    let json = serde_json::json!({"file-series-version": "1.0", "files": entries});
    format!("{json:#}\n")
}

fn pvd_text(moments: &[Moment]) -> String {
    let mut nodes = vec![
        Node::new(0, "VTKFile", &[("type", "Collection"), ("version", "0.1")]),
        Node::new(1, "Collection", &[]),
    ];
    for moment in moments {
        let time = moment.time.to_string();
        for (part, file) in moment.files.iter().enumerate() {
            let part = part.to_string();
            let attributes = [("timestep", &*time), ("part", &part), ("file", file)];
            nodes.push(Node::new(2, "DataSet", &attributes));
        }
    }
    xml::write_tree(&nodes, false)
}
