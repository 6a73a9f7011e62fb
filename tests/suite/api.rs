//! What the library promises its callers.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use nrf::options::{Event, ExactSteps, MergeOptions, Model, OpenOptions};
use nrf::{Archive, Array, Cancel, ErrorKind, Options, Place, Step};

use crate::common::{Scratch, cube, flow, open_counted, step_at, track, track_names};

fn steps(count: i64) -> Vec<Step> {
    let mesh = cube(8);
    (0..count).map(|number| flow(&mesh, number)).collect()
}

fn kind_of<T>(result: nrf::Result<T>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}

#[test]
fn an_archive_opens_from_any_reader_and_reads_only_what_it_needs() {
    let scratch = Scratch::new();
    let from_file = scratch.compress(&steps(200), &Options::default());
    let bytes = scratch.read("a.nrf");
    let (archive, read) = open_counted(&bytes, &OpenOptions::default());
    assert_eq!(
        step_at(&archive, 70).unwrap().arrays,
        step_at(&from_file, 70).unwrap().arrays
    );
    assert!(read.load(Ordering::Relaxed) < bytes.len() * 3 / 4);
}

#[test]
fn a_track_or_field_of_another_archive_is_an_error() {
    let scratch = Scratch::new();
    let first = scratch.compress(&steps(2), &Options::default());
    let second = Archive::open(scratch.path("a.nrf")).unwrap();
    let foreign = track(&first, 0);
    let field = foreign.fields().next().unwrap();
    assert_ne!(foreign, track(&second, 0));
    assert_eq!(kind_of(second.read(field, 0)), Some(ErrorKind::Usage));
    assert_eq!(kind_of(second.step(foreign, 0)), Some(ErrorKind::Usage));
    assert_eq!(
        kind_of(second.field(Some(foreign), "Velocity")),
        Some(ErrorKind::Usage)
    );
}

#[test]
fn several_series_become_tracks_with_their_own_last_steps() {
    let (volume, wall) = (cube(6), cube(3));
    let mut all = Vec::new();
    for number in 0..6 {
        all.push(flow(&volume, number).in_series("volume"));
        if number < 4 {
            all.push(flow(&wall, number).in_series("faces/wall"));
        }
    }
    let scratch = Scratch::new();
    let archive = scratch.compress(
        &all,
        &with!(Options::default(), exact_steps = Some(ExactSteps::Last)),
    );
    assert_eq!(track_names(&archive), ["volume", "faces/wall"]);
    assert_eq!(
        archive.step(track(&archive, 0), 5).unwrap().arrays,
        flow(&volume, 5).arrays
    );
    assert_eq!(
        archive.step(track(&archive, 1), 3).unwrap().arrays,
        flow(&wall, 3).arrays
    );
    nrf::restore(&archive, &scratch.path("out"), &Default::default()).unwrap();
    assert_eq!(scratch.step("out/faces/wall_003.vtu").mesh, wall);
    assert_eq!(scratch.list("out").len(), 12);

    for name in ["", "../wall", "/wall"] {
        let step = Ok(flow(&wall, 0).in_series(name));
        let result = nrf::compress_steps([step], &scratch.path("b.nrf"), &Options::default());
        assert_eq!(kind_of(result), Some(ErrorKind::Usage), "{name}");
    }
}

#[test]
fn a_cancelled_compression_leaves_nothing() {
    // Cancelled while steps are read, while units are coded, and while a network trains.
    type Trigger = fn(&Event) -> bool;
    let cases: [(Model, Trigger); 3] = [
        (Model::Field, |event| matches!(event, Event::Found(_))),
        (
            Model::Field,
            |event| matches!(event, Event::Advanced { steps, .. } if *steps > 0.5),
        ),
        (Model::Siren, |event| matches!(event, Event::Loss { .. })),
    ];
    for (model, trigger) in cases {
        let scratch = Scratch::new();
        let mut options = with!(Options::default(), model = model);
        let cancel = options.cancel.clone();
        options.observer = Some(Arc::new(move |event| {
            if trigger(&event) {
                cancel.cancel();
            }
        }));
        let result = nrf::compress_steps(
            steps(8).into_iter().map(Ok),
            &scratch.path("a.nrf"),
            &options,
        );
        assert_eq!(kind_of(result), Some(ErrorKind::Cancelled), "{model}");
        assert!(scratch.list("").is_empty());
    }
}

#[test]
fn cancelled_work_on_an_archive_is_an_error_and_no_damage() {
    let scratch = Scratch::new();
    scratch.write_series(0..4);
    scratch.round_trip("");
    let before = scratch.list("");
    let cancel = Cancel::default();
    let options = with!(OpenOptions::default(), cancel = cancel.clone());
    let archive = Archive::open_with(scratch.path("a.nrf"), &options).unwrap();
    cancel.cancel();
    let merging = with!(MergeOptions::default(), cancel = cancel.clone());
    let kinds = [
        kind_of(step_at(&archive, 1)),
        kind_of(nrf::verify(&archive)),
        kind_of(nrf::compare(
            &archive,
            &[scratch.path("in")],
            &Default::default(),
        )),
        kind_of(nrf::restore(
            &archive,
            &scratch.path("again"),
            &Default::default(),
        )),
        kind_of(nrf::merge(
            &[scratch.path("a.nrf")],
            &scratch.path("b.nrf"),
            &merging,
        )),
    ];
    assert_eq!(kinds, [Some(ErrorKind::Cancelled); 5]);
    assert_eq!(scratch.list(""), before);
    cancel.reset();
    assert!(nrf::verify(&archive).unwrap().is_empty());
}

#[test]
fn an_array_that_is_too_short_for_its_mesh_is_refused() {
    let scratch = Scratch::new();
    for place in [Place::Point, Place::Cell] {
        let step = Step::new(3, None, cube(3)).with("p", place, Array::new(1, &[1.0; 7]).unwrap());
        let result = nrf::compress_steps([Ok(step)], &scratch.path("a.nrf"), &Options::default());
        let message = result.unwrap_err().to_string();
        assert!(
            message.starts_with("array p at step 3 has 7 tuples"),
            "{message}"
        );
    }
    assert!(scratch.list("").is_empty());
}
