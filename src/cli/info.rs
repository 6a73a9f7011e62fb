//! `nrf info`.

use crate::Result;
use crate::archive::ArchiveKind;
use crate::ffr::FfrModel;
use crate::results::{FieldSummary, Summary, TrackSummary};
use crate::sdf::Anatomy;

use super::Source;
use super::print::{self, count, number};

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
    let archive = arguments.source.open(false)?;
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
            .try_for_each(|path| print::text(print::path(path)));
    }
    print::line(format_args!(
        "Format version {}, model {}",
        summary.format_version, summary.model
    ))?;
    show(&summary)?;
    print::list("Stored byte for byte", &summary.attachments)
}

fn show_track(track: &TrackSummary) -> Result<()> {
    let times = track
        .first_time
        .zip(track.last_time)
        .map_or(String::new(), |(first, last)| {
            format!(", time {} to {}", number(first), number(last))
        });
    let (points, cells) = (count(track.points as u64), count(track.cells as u64));
    print::line(format_args!(
        "\u{2022} {}: {points} points, {cells} cells, {} step(s) from {} to {}{times}",
        track.name, track.steps, track.first_step, track.last_step
    ))?;
    if let Some(file) = &track.mesh_reference {
        print::line(format_args!(
            "  The mesh is NOT in the archive. Keep {file}"
        ))?;
    }
    let row = |field: &FieldSummary| {
        let kind = format!(
            "{} {}\u{d7}{}",
            field.key.place, field.key.scalar, field.key.components
        );
        [
            field.label.clone(),
            kind,
            field.steps.to_string(),
            field.bound.to_string(),
            number(field.worst_error),
            number(field.rmse),
            count(field.bytes),
        ]
    };
    if !track.fields.is_empty() {
        print::table(
            [
                "field",
                "kind",
                "steps",
                "bound",
                "worst error",
                "RMSE",
                "bytes",
            ],
            track.fields.iter().map(row),
        )?;
    }
    let mut images = track
        .fields
        .iter()
        .filter_map(|field| field.snr.zip(field.psnr));
    images.try_for_each(|(snr, psnr)| {
        print::line(format_args!("  SNR {snr:.2} dB, PSNR {psnr:.2} dB"))
    })
}

pub fn show(summary: &Summary) -> Result<()> {
    summary.tracks.iter().try_for_each(show_track)?;
    let bytes = summary.bytes;
    if let Some((name, size)) = &summary.largest_attachment {
        let (files, size) = (count(summary.attachments.len() as u64), count(*size));
        print::line(format_args!(
            "\u{2022} {files} file(s) attached. The largest is {name}, of {size} bytes"
        ))?;
    }
    let [total, mesh, fields, weights, attachments] = [
        bytes.total,
        bytes.mesh,
        bytes.fields,
        bytes.weights,
        bytes.attachments,
    ]
    .map(count);
    print::line(format_args!(
        "{total} bytes: mesh {mesh}, fields {fields} (weights {weights}), attachments {attachments}"
    ))?;
    let ratio =
        |before: u64, after: u64| format!("{:.1}\u{d7}", before as f64 / after.max(1) as f64);
    // Each is compared with the bytes that stand for it.
    let rows = [
        (
            "files on disk",
            bytes.input,
            bytes.fields.saturating_add(bytes.attachments),
        ),
        ("raw f32", bytes.raw_f32, bytes.fields),
    ];
    let row = |(name, before, after): (&str, u64, u64)| {
        [
            name.into(),
            count(before),
            ratio(before, after.saturating_add(bytes.mesh)),
            ratio(before, after),
        ]
    };
    let rows = rows.into_iter().filter(|(_, before, _)| *before > 0);
    print::table(
        ["smaller than", "bytes", "with mesh", "without"],
        rows.map(row),
    )
}
