//! A folder of many runs comes back as it was, whole or one path at a time.

mod choosing;
mod packs;
mod screens;
mod tree;

use std::fs;

use crate::common::{Scratch, cube, flow};

/// Some time in 2001, long before any test runs.
const LONG_AGO: i64 = 1_000_000_000;

#[track_caller]
fn sh(scratch: &Scratch, script: &str) -> String {
    let outcome = scratch.shell(script);
    assert_eq!(outcome.code, 0, "{script}: {}", outcome.err);
    outcome.out
}

/// A .pvd that lists `f_0.vtu` to `f_2.vtu` behind `prefix`, half a second apart.
fn collection(prefix: &str) -> String {
    let listing = |step| {
        format!(
            r#"<DataSet timestep="{}" file="{prefix}f_{step}.vtu"/>"#,
            0.5 * f64::from(step)
        )
    };
    let listings: String = (0..3).map(listing).collect();
    format!(r#"<VTKFile type="Collection"><Collection>{listings}</Collection></VTKFile>"#)
}

fn write_steps(scratch: &Scratch, folder: &str) {
    for step in 0..3 {
        scratch.write_step(&format!("{folder}/f_{step}.vtu"), &flow(&cube(3), step));
    }
}

/// `in/P01` and `in/P010`, each with results, an index, a log, a link and an empty folder.
fn study() -> Scratch {
    let scratch = Scratch::new();
    for run in ["in/P01", "in/P010"] {
        write_steps(&scratch, &format!("{run}/raw"));
        scratch.write(&format!("{run}/flow.pvd"), collection("raw/"));
        scratch.write(&format!("{run}/solver.log"), run);
        sh(
            &scratch,
            &format!("cd {run} && mkdir empty && ln -s raw/f_2.vtu last.vtu"),
        );
    }
    sh(
        &scratch,
        &format!("find in -exec touch -h -d @{LONG_AGO}.25 {{}} +"),
    );
    scratch
}

/// The kind, mode, time and link text of everything in `folder`.
fn snapshot(scratch: &Scratch, folder: &str) -> String {
    sh(
        scratch,
        &format!("cd {folder} && find . -printf '%p %y %m %T@ %l\\n' | sort"),
    )
}

fn metadata(scratch: &Scratch, name: &str) -> fs::Metadata {
    scratch.path(name).symlink_metadata().unwrap()
}
