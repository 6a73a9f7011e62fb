//! Units, the fluid, and what the page says of them.

use super::{both_forms, duct, no_slip, report_on, value};
use crate::common::Scratch;

#[test]
fn without_units_the_report_shows_the_files_own_numbers() {
    let scratch = Scratch::with_folder("report-kinematic");
    assert!(report_on(&scratch, "--density 1")["units"].is_null());
    for form in both_forms(&scratch, "--density 1") {
        assert!(
            form.contains("own numbers") && form.contains("12.58"),
            "{form}"
        );
        assert!(
            ["mL/s", "mmHg", "dyn/cm"]
                .iter()
                .all(|unit| !form.contains(unit)),
            "{form}"
        );
    }
}

#[test]
fn openfoams_names_need_a_density() {
    let scratch = Scratch::with_folder("report-kinematic");
    let report = report_on(&scratch, "--units si --density 1060 --against in");
    assert!(
        report["caps"]
            .as_array()
            .unwrap()
            .iter()
            .all(|cap| cap["mean_pressure"]["actual_error"].as_f64() < Some(0.3))
    );
    scratch.fails(
        "report a.nrf -o other.html --units si",
        2,
        &["p is OpenFOAM's name", "--density"],
    );
    let [text, _] = both_forms(&scratch, "--units si --density 1060");
    assert!(
        text.contains(" 100.0 \u{b1}") && text.contains("TAWSS 10.00 \u{b1}"),
        "{text}"
    );
}

#[test]
fn the_archives_description_is_used_unless_a_flag_says_otherwise() {
    let scratch = Scratch::with_folder("report-kinematic");
    scratch.run("compress in -o a.nrf --units si --density 1060 --viscosity 0.0035 --name '<b>Duct' --note '<i>=&'");
    let [text, page] = both_forms(&scratch, "");
    for form in [&text, &page] {
        assert!(
            form.contains("Units SI, density 1060 kg/m³, viscosity 0.0035 Pa·s"),
            "{form}"
        );
    }
    assert!(text.contains("TAWSS 10.00 \u{b1}"), "{text}");
    assert!(page.contains("<title>&lt;b&gt;Duct</title>") && page.contains("&lt;i&gt;: &amp;"));
    let [text, _] = both_forms(&scratch, "--density 530");
    assert!(text.contains("TAWSS 5.000 \u{b1}"), "{text}");
    let [text, _] = both_forms(&scratch, "--units kg-mm-s");
    assert!(text.contains("TAWSS 10000 \u{b1}"), "{text}");
}

#[test]
fn a_recorded_density_does_not_multiply_another_solvers_p() {
    let scratch = Scratch::new();
    let mut step = duct(0.0, 133e3, no_slip);
    step.arrays[1].0.name = "p".into();
    scratch.write_step("in/a.vtu", &step);
    scratch.run("compress in -o a.nrf --units cgs --density 1.06");
    scratch.fails("report a.nrf", 2, &["--density 1 if it is a true one"]);
}

#[test]
fn a_mesh_may_have_a_unit_of_its_own() {
    let scratch = Scratch::with_folder("report-scaled-mesh");
    let report = report_on(&scratch, "--units cgs --mesh-unit mm");
    let flows = report["caps"].as_array().unwrap().iter();
    let outflow = flows
        .map(|cap| value(&cap["mean_flow"]))
        .fold(0.0, f64::max);
    assert!((outflow - 3.96).abs() < 0.005, "{outflow}");
}

#[test]
fn both_forms_say_why_there_is_no_tawss() {
    let scratch = Scratch::with_folder("report-pieces");
    assert!(report_on(&scratch, "")["wall"].is_null());
    for form in both_forms(&scratch, "") {
        assert!(form.contains("TAWSS, OSI and RRT are left out") && form.contains("--viscosity"));
    }
    assert!(scratch.text("report.html").contains("<title>a</title>"));
    scratch.fails("report a.nrf --wall wall.vtp", 2, &["--viscosity"]);
}

#[test]
fn a_fluid_in_the_wrong_units_is_doubted() {
    let scratch = Scratch::with_folder("report-pieces");
    let notes = |options| report_on(&scratch, options)["notes"].to_string();
    assert!(notes("--units cgs --density 1060").contains("density is far from blood's"));
    assert!(notes("--units si --viscosity 0.04").contains("viscosity is far from blood's"));
    assert!(!notes("--units kg-mm-s --density 1.06e-6 --viscosity 4e-6").contains("blood"));
}
