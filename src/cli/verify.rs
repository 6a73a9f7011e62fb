//! `nrf verify`.

use std::path::PathBuf;

use crate::archive::ArchiveKind;
use crate::ffr::FfrModel;
use crate::options::{CompareOptions, OpenOptions};
use crate::results::{Comparison, Damage, FileStatus, Verdict, WorstValue};
use crate::sdf::Anatomy;
use crate::{Archive, Result, StepRange};

use super::budget::Budget;
use super::print::{self, number};
use super::{Source, progress, screen};

#[derive(clap::Args)]
#[command(override_usage = "nrf verify <ARCHIVE> [OPTIONS]")]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
    /// Check that deleting these originals would lose nothing beyond the bounds
    #[arg(long, value_name = "INPUT", num_args = 1..)]
    against: Vec<PathBuf>,
    /// Pass over files and folders that match, as in `nrf compress`. May be repeated
    #[arg(long, value_name = "GLOB", requires = "against")]
    exclude: Vec<String>,
    /// Pass over results at other steps, to check a part of a run
    #[arg(long, value_name = "A:B[:STRIDE]", requires = "against")]
    steps: Option<StepRange>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    budget: Budget,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    match crate::archive::kind_of(&arguments.source.archive)? {
        ArchiveKind::Results => results(arguments),
        ArchiveKind::Anatomy => anatomy(arguments),
        ArchiveKind::Ffr if arguments.against.is_empty() => {
            FfrModel::open(&arguments.source.archive)?;
            print::either(arguments.json, &serde_json::json!({"ok": true}), |_| {
                print::line("Intact.")
            })
        }
        ArchiveKind::Ffr => Err(super::usage(
            "an FFR model has no originals to be checked against",
        )),
    }
}

fn anatomy(arguments: &Arguments) -> Result<()> {
    let path = &arguments.source.archive;
    let anatomy = Anatomy::open(path, false)?;
    let recorded = anatomy.summary().error;
    let measured = match &arguments.against[..] {
        [] => None,
        [surface] => Some(anatomy.measure(surface)?),
        _ => return Err(super::usage("an anatomy is checked against one surface")),
    };
    // The same surface in another format may have been rounded a little.
    let passed = measured.is_none_or(|measured| {
        measured.maximum <= recorded.maximum * 1.01 && measured.mean <= recorded.mean * 1.01
    });
    let json = serde_json::json!({"ok": passed, "recorded": recorded, "against": measured});
    print::either(arguments.json, &json, |_| {
        measured.as_ref().map_or_else(
            || print::line("Intact: the network gives its recorded values."),
            super::sdf::show_error,
        )
    })?;
    if passed {
        Ok(())
    } else {
        Err(super::failure(format_args!(
            "{}: the surface is farther off than the recorded {}",
            path.display(),
            number(recorded.maximum)
        )))
    }
}

fn results(arguments: &Arguments) -> Result<()> {
    let archive = arguments.source.open(OpenOptions {
        salvage: true,
        ..arguments.budget.options(&arguments.source.archive)?
    })?;
    // Comparing comes first, since it checks all that it decodes.
    let comparison = (!arguments.against.is_empty()).then(|| compare(&archive, arguments));
    let reach = || Verdict::reach(&archive, comparison);
    let verdict = progress::while_decoding("verifying", &archive, reach)?;
    if arguments.json {
        print::json(&verdict)?;
    } else if let Some(comparison) = &verdict.against {
        show(comparison, arguments.steps.is_some())?;
    } else if verdict.ok {
        print::line(
            "Intact: every value decodes to its recorded hash, within its recorded bound.",
        )?;
    } else {
        screen::lines(
            &damage_lines(&verdict.damage, "can be mended"),
            screen::LINES - 1,
            "--json",
        )?;
    }
    verdict.objection().map_or(Ok(()), |cause| {
        Err(super::failure(format_args!(
            "{}: {cause}",
            archive.path().display()
        )))
    })
}

/// What is lost comes first. `mended` is the word for the rest.
pub fn damage_lines(damage: &[Damage], mended: &str) -> Vec<String> {
    let (harmless, lost): (Vec<_>, Vec<_>) = damage.iter().partition(|damage| damage.is_mended);
    let lost = lost.iter().map(|damage| format!("LOST: {damage}"));
    let harmless = harmless.iter().map(|damage| format!("{mended}: {damage}"));
    lost.chain(harmless).collect()
}

fn compare(archive: &Archive, arguments: &Arguments) -> Result<Comparison> {
    let bar = progress::bar("comparing");
    let options = CompareOptions {
        exclude: arguments.exclude.clone(),
        steps: arguments.steps.unwrap_or_default(),
        observer: Some(progress::of_decoding_and_files(&bar, archive)),
    };
    let comparison = crate::compare(archive, &arguments.against, &options);
    bar.finish_and_clear();
    comparison
}

fn show_worst_values(fields: &[&WorstValue], room: usize) -> Result<()> {
    if fields.is_empty() {
        return Ok(());
    }
    let (shown, more) = screen::cut(fields, room.saturating_sub(1));
    let row = |worst: &&WorstValue| {
        [
            format!("{} of {}", worst.field, worst.track),
            number(worst.worst_error),
            number(worst.rmse),
            format!("{:.1}%", 100.0 * worst.share()),
            worst.step.to_string(),
            worst.node.to_string(),
        ]
    };
    let heads = [
        "field, worst first",
        "worst error",
        "RMSE",
        "of its bound",
        "at step",
        "node",
    ];
    print::table(heads, shown.iter().map(row))?;
    screen::rest(more, "--json")
}

fn files_with(comparison: &Comparison, wanted: &[FileStatus]) -> Vec<String> {
    let files = comparison
        .files
        .iter()
        .filter(|(_, status)| wanted.contains(status));
    files.map(|(name, _)| name.clone()).collect()
}

fn show(comparison: &Comparison, is_part: bool) -> Result<()> {
    let having = |wanted: &[FileStatus]| files_with(comparison, wanted);
    let mut differing = Vec::new();
    for (name, status) in &comparison.files {
        if let FileStatus::Differs(why) = status {
            differing.push(format!("{name}: {why}"));
        }
    }
    let excluded = having(&[FileStatus::Excluded]);
    let has_none_excluded = excluded.is_empty();
    let lists = [
        ("Exact", having(&[FileStatus::Exact])),
        ("Bounded", having(&[FileStatus::Bounded])),
        ("Excluded, and not checked", excluded),
        (
            "With NO BOUND on their error",
            having(&[FileStatus::Unbounded]),
        ),
        ("DIFFERENT", differing),
        (
            "NOT in the archive",
            having(&[FileStatus::LeftOut, FileStatus::NotInArchive]),
        ),
    ];
    let fields = comparison.fields.iter();
    let worst: Vec<_> = fields.filter(|worst| worst.error > 0.0).collect();
    let hazards = comparison.hazards.iter();
    let hazards: Vec<_> = hazards
        .map(|hazard| format!("NOT SAFE: {hazard}"))
        .collect();

    let mut wanted = vec![screen::list_lines(&worst), hazards.len()];
    wanted.extend(lists.iter().map(|(_, names)| screen::list_lines(names)));
    // The verdict, and the error after it, are spoken for.
    let room = screen::share(screen::LINES - 2, wanted);
    show_worst_values(&worst, room[0])?;
    for ((heading, names), &room) in lists.iter().zip(&room[2..]) {
        screen::list(heading, names, room, "--json")?;
    }
    screen::lines(&hazards, room[1], "--json")?;
    print::line(match (comparison.passed(), has_none_excluded) {
        (true, true) => "Every file is in the archive, exactly or within its bounds.",
        (true, false) if is_part => {
            "The archive has those steps, exactly or within its bounds. Keep the files of the others."
        }
        (true, false) => {
            "Every file is in the archive, exactly or within its bounds, except those that you excluded."
        }
        (false, _) => "Do not delete these files: more would be lost than the bounds allow.",
    })
}
