//! Small files are stored together.

use super::{LONG_AGO, collection, sh, study};
use crate::common::{Scratch, headers};

const ATTACHMENT_SECTION: u8 = 8;

#[test]
fn near_identical_small_files_cost_little() {
    let scratch = Scratch::new();
    scratch.write_series(0..1);
    let alone = scratch.json("compress in -o alone.nrf")["bytes"].clone();
    for run in 0..300 {
        let settings = format!("{}\nrun {run}", collection("results/"));
        scratch.write(&format!("in/P{run:03}/settings.xml"), settings);
    }
    sh(
        &scratch,
        &format!("find in -exec touch -d @{LONG_AGO} {{}} +"),
    );
    let bytes = &scratch.json("compress in -o a.nrf")["bytes"];
    let growth = |part: &str| bytes[part].as_i64().unwrap() - alone[part].as_i64().unwrap();
    assert!(
        growth("total") < 3000 && growth("fields") < 300,
        "{alone} {bytes}"
    );
    scratch.run("verify a.nrf --against in");
}

#[test]
fn damage_to_a_pack_loses_only_the_files_in_it() {
    let scratch = study();
    let log = |run: usize| {
        (0..12_000)
            .map(|line| format!("{run} {line}\n"))
            .collect::<String>()
    };
    for run in 0..40 {
        scratch.write(&format!("in/logs/{run:02}.out"), log(run));
    }
    scratch.run("compress in -o a.nrf");
    let mut bytes = scratch.read("a.nrf");
    let mut packs = headers(&bytes);
    packs.retain(|&(_, kind)| kind == ATTACHMENT_SECTION);
    assert_eq!(packs.len(), 4);
    // The last has the indexes.
    bytes[packs[3].0 + 50] ^= 1;
    scratch.write("a.nrf", bytes);

    scratch.fails("verify a.nrf", 1, &["file logs/"]);
    scratch.run("decompress a.nrf -o some --only logs/00.out P01/raw/f_0.vtu");
    scratch.fails(
        "decompress a.nrf -o out --salvage",
        1,
        &["could not be restored"],
    );
    let saved = scratch.list("out/logs");
    assert!((30..40).contains(&saved.len()), "{saved:?}");
    for (run, name) in saved.iter().enumerate() {
        assert!(scratch.text(&format!("out/logs/{name}")) == log(run));
    }
}
