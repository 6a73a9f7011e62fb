//! Values at points and nodes, and their CSV.

use std::sync::Arc;

use nrf::hemo::{Probe, probe};
use nrf::{Array, Bound, CellKind, Mesh, Options, Place, Step};

use crate::common::{Scratch, cube, flow, sampled};

#[test]
fn every_linear_cell_reproduces_a_linear_field_and_nothing_outside() {
    let corners = [
        [0.0, 0.0, 0.0],
        [2.0, 0.0, 0.0],
        [2.3, 1.2, 0.0],
        [0.0, 1.0, 0.0],
        [0.0, 0.0, 1.0],
        [2.0, 0.1, 1.2],
        [2.0, 1.0, 1.0],
        [0.1, 1.0, 1.0],
    ];
    let cells: [(CellKind, &[i64]); 6] = [
        (CellKind::Tetrahedron, &[0, 1, 3, 4]),
        (CellKind::Hexahedron, &[0, 1, 2, 3, 4, 5, 6, 7]),
        (CellKind::Wedge, &[0, 1, 3, 4, 5, 7]),
        (CellKind::Pyramid, &[0, 1, 2, 3, 4]),
        (CellKind::Triangle, &[0, 1, 3]),
        (CellKind::Quad, &[0, 1, 2, 3]),
    ];
    for (kind, nodes) in cells {
        let mesh = Arc::new(
            Mesh::uniform(
                Array::new(3, corners.as_flattened()).unwrap(),
                kind,
                nodes.into(),
            )
            .unwrap(),
        );
        let value = |[x, y, z]: [f64; 3], time: f64| 1.5 + x - 2.0 * y + 3.0 * z + time;
        let steps = [0.0, 2.0].map(|time| {
            Step::new(time as i64, Some(time), mesh.clone()).with(
                "f",
                Place::Point,
                sampled(&mesh, |at| [value(at, time)]),
            )
        });
        let scratch = Scratch::new();
        let archive = scratch.compress(&steps, &with!(Options::default(), bound = Bound::EXACT));
        let points = vec![
            [0.5, 0.25, if kind.faces().is_empty() { 0.0 } else { 0.2 }],
            corners[nodes[nodes.len() - 1] as usize],
            [0.5, 0.25, -0.01],
        ];
        let probed = probe(
            &archive,
            archive.track(None).unwrap(),
            &Probe::Points(points.clone()),
            &[],
            Some(0.5),
        )
        .unwrap();
        assert!(
            (0..2).all(
                |at| (probed.rows[at].values[0].unwrap() - value(points[at], 0.5)).abs() < 1e-8
            ),
            "{kind:?}"
        );
        assert_eq!((probed.rows[2].values[0], probed.outside), (None, vec![2]));
    }
}

#[test]
fn probes_write_csv_in_which_names_stay_text() {
    let (scratch, mesh) = (Scratch::new(), cube(3));
    (0..3).for_each(|number| {
        scratch.write_step(
            &format!("in/r_{number}.vtu"),
            &flow(&mesh, number).with(
                "=SUM(A1),\"x\"",
                Place::Point,
                sampled(&mesh, |[x, ..]| [x]),
            ),
        )
    });
    scratch.run("compress in -o a.nrf --bound 0");
    scratch.run("probe a.nrf --node 1 -o node.csv");
    let text = scratch.text("node.csv");
    assert!(text.starts_with("step,time,point,x,y,z,inside,Pressure,Velocity:0,Velocity:1,Velocity:2,\"'=SUM(A1),\"\"x\"\"\"\n0,,0,0.5,0,0,1,") && text.lines().count() == 4, "{text}");
    for line in [
        "0.5,0.25,0\n9,9,9\n",
        "\u{feff}a title\r\n\r\nZ;name;X;Y\r\n0;a;0,5;0,25\r\n9;b;9;9\r\n",
        "# a line\n  0.5  0.25\u{20}0\n9\t9\t9",
    ] {
        scratch.write("line.csv", line);
        assert!(
            scratch
                .run("probe a.nrf --line line.csv --time 1 -o out.csv --force")
                .contains("1 of 2 point(s) are outside")
        );
        assert!(
            scratch.text("out.csv").contains("\n1,,0,0.5,0.25,0,1,")
                && scratch.text("out.csv").ends_with("9,9,9,0,,,,,\n")
        );
    }
    for line in ["1,2,3\n0,5,1,2\n", "x,y,z\n#N/A,1,2\n0,0,0\n"] {
        scratch.write("line.csv", line);
        scratch.fails(
            "probe a.nrf --line line.csv -o bad.csv",
            1,
            &["line.csv", "line 2"],
        );
    }
    scratch.fails(
        "probe a.nrf --point -1,0,0 -o bad.csv",
        1,
        &["outside the mesh"],
    );
    scratch.fails(
        "probe a.nrf --node 0 --time 2.5 -o bad.csv",
        2,
        &["outside the run"],
    );
}
