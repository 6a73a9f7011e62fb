//! What an archive holds: in full for `info`, and on one screen for `compress` and `merge`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::print::{self, count, number};
use super::screen;
use crate::Result;
use crate::results::{FieldSummary, Summary, TrackSummary};

/// The most lines that the totals take, after the tracks.
pub const TOTALS_LINES: usize = 5;
/// The most kinds or bounds that one row names.
const MOST_VARIANTS: usize = 2;
const PREDICTED_FROM: &str = "predicted from";
const FULL_LIST: &str = "`nrf info`";

fn headline(track: &TrackSummary) -> String {
    let times = track
        .first_time
        .zip(track.last_time)
        .map_or(String::new(), |(first, last)| {
            format!(", time {} to {}", number(first), number(last))
        });
    let (points, cells) = (count(track.points as u64), count(track.cells as u64));
    format!(
        "\u{2022} {}: {points} points, {cells} cells, {} step(s) from {} to {}{times}",
        track.name, track.steps, track.first_step, track.last_step
    )
}

fn predictions(field: &FieldSummary) -> String {
    field.predicted_from.iter().join(", ")
}

fn kind(field: &FieldSummary) -> String {
    let key = &field.key;
    format!("{} {}\u{d7}{}", key.place, key.scalar, key.components)
}

/// Names the files that hold the meshes of `tracks`, if the archive does not.
fn mesh_notice(tracks: &[TrackSummary]) -> Option<String> {
    let files = tracks
        .iter()
        .filter_map(|track| track.mesh_reference.as_deref());
    let files = Vec::from_iter(BTreeSet::from_iter(files)).join(", ");
    (!files.is_empty()).then(|| format!("  The mesh is NOT in the archive. Keep {files}"))
}

fn show_track(track: &TrackSummary) -> Result<()> {
    print::line(headline(track))?;
    mesh_notice(std::slice::from_ref(track)).map_or(Ok(()), print::line)?;
    let row = |field: &FieldSummary| {
        [
            field.label.clone(),
            kind(field),
            field.steps.to_string(),
            field.bound.to_string(),
            number(field.worst_error),
            number(field.rmse),
            count(field.bytes),
        ]
    };
    if !track.fields.is_empty() {
        print::remarked_table(
            [
                "field",
                "kind",
                "steps",
                "bound",
                "worst error",
                "RMSE",
                "bytes",
            ],
            PREDICTED_FROM,
            track
                .fields
                .iter()
                .map(|field| (row(field), predictions(field))),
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

pub fn show_all(summary: &Summary) -> Result<()> {
    summary.tracks.iter().try_for_each(show_track)?;
    show_totals(summary)
}

/// The fields of one name, from every track.
struct Namesakes<'a>(Vec<&'a FieldSummary>);

impl Namesakes<'_> {
    fn bytes(&self) -> u64 {
        self.0.iter().map(|field| field.bytes).sum()
    }

    /// What `describe` says of them, which need not be the same for all.
    fn in_short(&self, describe: impl Fn(&FieldSummary) -> String) -> String {
        let distinct: BTreeSet<_> = self.0.iter().map(|field| describe(field)).collect();
        if distinct.len() > MOST_VARIANTS {
            return "various".into();
        }
        Vec::from_iter(distinct).join(" or ")
    }

    /// Those of the costliest that has any.
    fn predictions(&self) -> String {
        let fields = self.0.iter();
        let guided = fields.filter(|field| !field.predicted_from.is_empty());
        let costliest = guided.max_by_key(|field| field.bytes);
        costliest
            .map(|field| predictions(field))
            .unwrap_or_default()
    }

    fn row(&self) -> [String; 6] {
        let errors = self.0.iter().map(|field| field.worst_error);
        [
            self.0[0].label.clone(),
            self.in_short(kind),
            self.0.len().to_string(),
            self.in_short(|field| field.bound.to_string()),
            number(errors.fold(0.0, f64::max)),
            count(self.bytes()),
        ]
    }
}

/// A summary that takes no more lines than it is given.
pub struct Digest<'a> {
    summary: &'a Summary,
    /// The costliest first.
    fields: Vec<Namesakes<'a>>,
}

impl<'a> Digest<'a> {
    pub fn new(summary: &'a Summary) -> Self {
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for field in summary.tracks.iter().flat_map(|track| &track.fields) {
            alike.entry(&field.label).or_default().push(field);
        }
        let mut fields: Vec<_> = alike.into_values().map(Namesakes).collect();
        fields.sort_by_cached_key(|field| Reverse(field.bytes()));
        Self { summary, fields }
    }

    /// For the tracks and their fields, which is to say without [`TOTALS_LINES`].
    pub fn wanted_lines(&self) -> usize {
        let tracks = &self.summary.tracks;
        let notices = mesh_notice(tracks).iter().count();
        let fields = self.fields.iter().map(|field| field.0[0]);
        let images = fields.filter(|field| tracks.len() == 1 && field.snr.is_some());
        tracks.len() + notices + screen::list_lines(&self.fields) + images.count()
    }

    /// The totals come on top of `room`.
    pub fn show(&self, room: usize) -> Result<()> {
        let tracks = &self.summary.tracks;
        let fits = self.wanted_lines() <= room;
        if fits && tracks.len() <= 1 {
            return show_all(self.summary);
        }
        let headlines = if fits || tracks.len() == 1 {
            tracks.iter().map(headline).collect()
        } else {
            let steps: usize = tracks.iter().map(|track| track.steps).sum();
            vec![format!(
                "\u{2022} {} tracks with {} steps in all, which {FULL_LIST} lists",
                count(tracks.len() as u64),
                count(steps as u64)
            )]
        };
        let above: Vec<_> = headlines.into_iter().chain(mesh_notice(tracks)).collect();
        above.iter().try_for_each(print::line)?;
        let (fields, more) = screen::cut(&self.fields, room.saturating_sub(above.len() + 1));
        if !fields.is_empty() {
            let heading = [
                "field, costliest first",
                "kind",
                "tracks",
                "bound",
                "worst error",
                "bytes",
            ];
            let rows = fields
                .iter()
                .map(|field| (field.row(), field.predictions()));
            print::remarked_table(heading, PREDICTED_FROM, rows)?;
        }
        screen::rest(more, FULL_LIST)?;
        show_totals(self.summary)
    }
}

fn show_totals(summary: &Summary) -> Result<()> {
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
