//! What an archive says of its run and its making, and changing that.

use serde_json::json;

use crate::common::{Scratch, fixture};

const FACTS: &str =
    "--units kg-mm-s --mesh-unit cm --density 1.06e-6 --viscosity 4e-6 --period 0.8";

#[test]
fn an_archive_records_its_run_and_options_but_no_path() {
    let scratch = Scratch::new();
    scratch.write_series(0..3);
    let folder = scratch.path("");
    let folder = folder.display();
    scratch.run(&format!(
        "compress '{folder}/in' -o '{folder}/a.nrf' {FACTS} --note 'solver=sv=2' --dt 0.5 --bound Velocity=1% \
         --bound 0 --effort fast --scratch '{folder}' --exclude '{folder}/in/*.log' --exclude '*.bin'"
    ));
    let summary = scratch.json("info a.nrf");
    let description = json!({
        "name": null, "units": "kg-mm-s", "mesh_unit": "cm", "density": 1.06e-6, "viscosity": 4e-6,
        "kinematic_viscosity": null, "period": 0.8, "notes": {"solver": "sv=2"},
    });
    assert_eq!(summary["description"], description);
    let options = [
        "--bound=0",
        "--bound=Velocity=1%",
        "--dt=0.5",
        "--model=field",
        "--effort=fast",
        "--seed=0",
        "--exclude=*.bin",
    ];
    let maker = json!({"version": env!("CARGO_PKG_VERSION"), "options": options});
    assert_eq!(summary["made_by"], json!([maker]));
    let shown = scratch.run("info a.nrf");
    for words in ["0.00000106 kg/mm³", "period: 0.8 s", "note solver: sv=2"] {
        assert!(shown.contains(words), "{shown}");
    }
}

#[test]
fn facts_that_make_no_sense_are_refused() {
    let scratch = Scratch::new();
    scratch.write_series(0..2);
    scratch.run("compress in -o a.nrf");
    let before = scratch.read("a.nrf");
    for (options, cause) in [
        ("--density -1", "density must be above zero"),
        ("--viscosity nan", "viscosity must be above zero"),
        ("--mesh-unit mm", "--units"),
        ("--note solver", "KEY=VALUE"),
        ("--note =x", "KEY=VALUE"),
    ] {
        scratch.fails(&format!("compress in -o b.nrf {options}"), 2, &[cause]);
        scratch.fails(&format!("annotate a.nrf {options}"), 2, &[cause]);
    }
    scratch.fails("annotate a.nrf", 2, &["nothing to change"]);
    assert!(scratch.read("a.nrf") == before && !scratch.path("b.nrf").exists());
}

#[test]
fn annotating_changes_the_description_and_nothing_else() {
    let scratch = Scratch::new();
    scratch.write_series(0..6);
    scratch.write("in/solver.log", "converged");
    scratch.run("compress in -o a.nrf --units si --density 1060 --note a=1 --note b=2");
    let original = scratch.read("a.nrf");
    scratch.shell("chmod 640 a.nrf; ln -s a.nrf link.nrf");

    let changed = scratch.json("annotate link.nrf --units mm --unset density --note a= --note c=3");
    assert_eq!(changed, scratch.json("info a.nrf")["description"]);
    assert_eq!(changed["units"], "g-mm-s");
    assert!(changed["density"].is_null());
    assert_eq!(changed["notes"], json!({"b": "2", "c": "3"}));
    assert!(scratch.path("link.nrf").is_symlink());
    assert!(scratch.shell("ls -l a.nrf").out.starts_with("-rw-r-----"));
    scratch.run("verify a.nrf --against in");

    scratch.run("annotate a.nrf --units si --density 1060 --note a=1 --note c=");
    assert!(scratch.read("a.nrf") == original);
}

#[test]
fn a_damaged_or_read_only_archive_is_left_as_it_is() {
    let scratch = Scratch::new();
    let mut bytes = std::fs::read(fixture("golden/field.nrf")).unwrap();
    scratch.write("locked.nrf", &bytes);
    scratch.shell("chmod a-w locked.nrf");
    scratch.fails("annotate locked.nrf --units cgs", 1, &["read-only"]);
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    scratch.write("bad.nrf", &bytes);
    scratch.fails("annotate bad.nrf --units cgs", 1, &["damaged"]);
    assert!(scratch.read("bad.nrf") == bytes);
    assert_eq!(scratch.list(""), ["bad.nrf", "locked.nrf"]);
}

#[test]
fn an_archive_of_version_1_restores_the_same_once_annotated() {
    for name in ["field", "mixed", "mlp"] {
        let scratch = Scratch::new();
        let golden = std::fs::read(fixture(&format!("golden/{name}.nrf")));
        scratch.write("a.nrf", golden.unwrap());
        scratch.run("decompress a.nrf -o before");
        scratch.run("annotate a.nrf --units cgs");
        scratch.run("decompress a.nrf -o after");
        assert_eq!(scratch.shell("diff -r before after").code, 0, "{name}");
        assert_eq!(scratch.json("info a.nrf")["description"]["units"], "cgs");
    }
}

#[test]
fn a_merge_joins_descriptions_unless_they_disagree() {
    let scratch = Scratch::new();
    scratch.write_series(0..4);
    scratch.run("compress in -o a.nrf --steps 0:1 --units cgs --note job=7");
    scratch.run("compress in -o b.nrf --steps 2:3 --density 1.06 --note job=8");
    scratch.run("merge a.nrf b.nrf -o all.nrf");
    let summary = scratch.json("info all.nrf");
    let description = &summary["description"];
    assert!(description["units"] == "cgs" && description["density"] == 1.06);
    assert_eq!(description["notes"]["job"], "7; 8");
    let options = json!(["--model=field", "--effort=default", "--seed=0"]);
    assert_eq!(summary["made_by"].as_array().unwrap().len(), 1);
    assert_eq!(summary["made_by"][0]["options"], options);

    scratch.run("annotate b.nrf --units si");
    scratch.fails("merge a.nrf b.nrf -o other.nrf", 1, &["b.nrf", "units"]);
}
