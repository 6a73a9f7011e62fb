//! `nrf info`.

use crate::Result;
use crate::archive::ArchiveKind;
use crate::ffr::FfrModel;
use crate::options::OpenOptions;
use crate::results::{Maker, Summary, TrackSummary};
use crate::sdf::Anatomy;

use super::{Source, description, print, screen, summary};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
    /// Only this track
    #[arg(long, value_name = "NAME")]
    track: Option<String>,
    /// List the stored files, links and empty folders, as `nrf decompress --only` takes them
    #[arg(long, conflicts_with = "track")]
    files: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let path = &arguments.source.archive;
    match crate::archive::kind_of(path)? {
        ArchiveKind::Results => results(arguments),
        _ if arguments.files => Err(super::usage("only an archive of results holds files")),
        ArchiveKind::Anatomy => print::either(
            arguments.json,
            &Anatomy::open(path, false)?.summary(),
            super::sdf::show,
        ),
        ArchiveKind::Ffr => print::either(
            arguments.json,
            &FfrModel::open(path)?.summary(),
            super::ffr::show,
        ),
    }
}

fn results(arguments: &Arguments) -> Result<()> {
    let archive = arguments.source.open(OpenOptions::default())?;
    let mut summary = Summary::of(&archive);
    if arguments.track.is_some() {
        let track = archive.track(arguments.track.as_deref())?;
        summary.tracks = vec![TrackSummary::of(track)];
    }
    if arguments.json {
        return print::json(&summary);
    }
    if arguments.files {
        return summary
            .paths
            .iter()
            .try_for_each(|path| print::path_line(path));
    }
    print::line(format_args!(
        "Format version {}, model {}",
        summary.format_version, summary.model
    ))?;
    for Maker { version, options } in &summary.made_by {
        print::line(format_args!(
            "  made by nrf {version}: {}",
            options.join(" ")
        ))?;
    }
    description::show(&summary.description)?;
    summary::show_all(&summary)?;
    screen::list(
        "Stored byte for byte",
        &summary.attachments,
        screen::LINES,
        "--files",
    )
}
