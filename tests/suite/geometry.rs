//! A mesh that leaves its file keeps its meaning.

use nrf::mesh::{DatasetKind, Placement, Polyhedra};

use crate::common::Scratch;

#[test]
fn an_image_keeps_its_origin_spacing_and_direction() {
    let scratch = Scratch::with_folder("geometry");
    let turned = scratch
        .text("in/image.vti")
        .replace("1 0 0 0 1 0 0 0 1", "0 0 1 1 0 0 0 1 0");
    scratch.write("in/image.vti", turned);
    let archive = scratch.round_trip("");
    let track = archive.track(Some("image")).unwrap();
    let step = archive.step(track, 0).unwrap();
    let direction = [0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0];
    let image = DatasetKind::ImageData(Placement {
        origin: [10.0, 20.0, 30.0],
        spacing: [1.0, 1.0, 0.25],
        direction,
    });
    assert_eq!(archive.dataset_kind(track, &step.mesh).unwrap(), image);
    scratch.write_step("again.vti", &step);
    let again = scratch.step("again.vti").mesh;
    assert_eq!(
        (DatasetKind::of_mesh(&again), again.points().positions()[4]),
        (image, [11.0, 20.0, 30.0])
    );
}

#[test]
fn polyhedra_have_the_same_faces_in_every_spelling() {
    let scratch = Scratch::with_folder("geometry");
    let faces = |name: &str| Polyhedra::of(&scratch.step(name).mesh).unwrap().unwrap();
    let expected = faces("in/poly.vtu");
    assert!(expected.face_starts.len() > 4 && expected.cell_starts[1] == 0);
    assert_eq!(faces("in/poly.vtk"), expected);
    for name in ["in/poly.vtu", "in/poly.vtk"] {
        scratch.write_step("again.vtu", &scratch.step(name));
        assert!(scratch.text("again.vtu").contains("faceoffsets"));
        assert_eq!(faces("again.vtu"), expected, "{name}");
    }
}

#[test]
fn a_curved_hexahedron_is_in_the_current_order_whatever_its_files_version() {
    let scratch = Scratch::with_folder("geometry");
    scratch.write(
        "in/old.vtu",
        scratch
            .text("in/lagrange.vtu")
            .replace("version=\"2.3\"", "version=\"1.0\""),
    );
    let archive = scratch.round_trip("");
    let nodes = |name: &str| {
        let step = archive.step(archive.track(Some(name)).unwrap(), 0).unwrap();
        scratch.write_step("again.vtu", &step);
        for file in [
            "again.vtu",
            &format!("in/{name}.vtu"),
            &format!("out/{name}.vtu"),
        ] {
            assert_eq!(scratch.step(file).mesh, step.mesh, "{file}");
        }
        step.mesh.cells().get(1).1.to_vec()
    };
    // As VTK reads them.
    assert_eq!(
        [&nodes("lagrange")[17..21], &nodes("old")[17..21]],
        [[27, 33, 31, 28], [27, 31, 33, 28]]
    );
}

#[test]
fn grids_that_differ_only_in_the_type_of_their_axes_stay_apart() {
    let scratch = Scratch::new();
    for (name, scalar) in [("single", "Float32"), ("double", "Float64")] {
        let axis =
            |values| format!("<DataArray type='{scalar}' format='ascii'>{values}</DataArray>");
        let axes = ["1 2", "3", "4"].map(axis).concat();
        let piece =
            format!("<Piece Extent='0 1 0 0 0 0'><Coordinates>{axes}</Coordinates></Piece>");
        let file = format!(
            "<VTKFile type='RectilinearGrid'><RectilinearGrid>{piece}</RectilinearGrid></VTKFile>"
        );
        for step in [1, 2] {
            scratch.write(&format!("in/{name}_{step}.vtr"), &file);
        }
    }
    scratch.round_trip("");
    scratch.run("compress in -o first.nrf --steps 1:1");
    scratch.run("compress in -o second.nrf --steps 2:2");
    scratch.run("merge first.nrf second.nrf -o merged.nrf");
    scratch.run("verify merged.nrf --against in");
}
