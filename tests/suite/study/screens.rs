//! What the commands print stays short, however many runs there are.

use nrf::{Array, Place, Step};

use super::sh;
use crate::common::{Scratch, cube, flow};

#[test]
fn every_command_fits_one_screen_on_a_large_study() {
    let scratch = Scratch::new();
    let mesh = cube(3);
    for run in 'a'..='z' {
        for step in [0, 1, 2, 3, 9] {
            scratch.write_step(&format!("in/{run}/f_{step}.vtu"), &flow(&mesh, step));
        }
        scratch.write(&format!("in/{run}/cut.vtp"), "");
        sh(&scratch, &format!("mkfifo in/{run}/pipe"));
    }
    let screen = |arguments: &str| {
        let said = scratch.shell(&format!("nrf {arguments} 2>&1")).out;
        assert!(said.lines().count() <= 24, "{arguments}:\n{said}");
        said
    };
    let said = screen("compress in -o a.nrf");
    assert_eq!(said.matches("and 25 more like it").count(), 3, "{said}");
    assert!(said.contains("\nand 48 more series and meshes\n"), "{said}");
    let row = |name| said.find(&format!("\n  {name} ")).unwrap();
    assert!(row("Velocity") < row("Pressure"), "{said}");
    let warnings = &scratch.json("compress in -o 1.nrf --steps 0:2")["warnings"];
    assert_eq!(warnings.as_array().unwrap().len(), 52);
    screen("compress in -o 2.nrf --steps 3:9");
    assert!(screen("merge 1.nrf 2.nrf -o b.nrf").contains("26 tracks"));
    assert!(screen("verify 1.nrf --against in").contains("NOT in the archive (78)"));
    assert!(screen("decompress a.nrf -o out").contains("Wrote"));
    assert!(screen("decompress a.nrf -o out --force --steps 0:1").contains("Kept"));
    assert_eq!(scratch.run("info a.nrf").matches("5 step(s)").count(), 26);
}

#[test]
fn the_summary_has_one_row_for_a_name() {
    let scratch = Scratch::new();
    for step in 0..3 {
        scratch.write_step(&format!("in/fine/f_{step}.vtu"), &flow(&cube(7), step));
    }
    let whole_numbers = Array::new(1, &[1.0; 8]).unwrap();
    let still = Step::new(0, None, cube(2)).with("Pressure", Place::Point, whole_numbers);
    scratch.write_step("in/wall.vtu", &still);
    let said = scratch.run("compress in -o a.nrf");
    let rows: Vec<_> = said
        .lines()
        .filter(|line| line.starts_with("  Pressure"))
        .collect();
    assert!(rows.len() == 1 && rows[0].contains(" or exact"), "{said}");
}
