//! Puts each cap's name near it, clear of the model and of the other names.

use std::f64::consts::TAU;

use glamx::DVec2 as Point;
use itertools::iproduct;
use quick_xml::escape::escape;

use super::canvas::Canvas;

/// About the room that a letter takes, at the size that the style sheet gives labels.
const LETTER: Point = Point::new(21.0, 40.0);
const MOST_LETTERS: usize = 20;
/// Places are tried in so many directions from a cap, at each of these distances.
const DIRECTIONS: u32 = 24;
const GAPS: [f64; 6] = [25.0, 45.0, 70.0, 100.0, 140.0, 200.0];
/// What a place costs besides its distance, if the model is under all of it, or another name.
const OVER_MODEL: f64 = 400.0;
const OVER_LABEL: f64 = 1000.0;

#[derive(Clone, Copy)]
struct Room {
    centre: Point,
    half: Point,
}

impl Room {
    fn overlaps(self, other: Self) -> bool {
        let apart = (self.centre - other.centre).abs();
        apart.cmplt(self.half + other.half).all()
    }

    fn nearest_to(self, point: Point) -> Point {
        point.clamp(self.centre - self.half, self.centre + self.half)
    }

    fn covered_share(self, canvas: &Canvas) -> f64 {
        let spots =
            iproduct!(-4..=4, -1..=1).map(|(x, y)| Point::new(f64::from(x) / 4.0, y.into()));
        let spots = Vec::from_iter(spots.map(|spot| self.centre + self.half * spot));
        let covered = spots.iter().filter(|&&spot| canvas.is_covered(spot));
        covered.count() as f64 / spots.len() as f64
    }
}

/// The page's tables have it in full.
fn shortened(name: &str) -> String {
    match name.char_indices().nth(MOST_LETTERS) {
        Some((end, _)) => format!("{}…", &name[..end]),
        None => name.into(),
    }
}

/// SVG for a picture of this `size`. Each name comes with the place of its cap.
pub fn labels(caps: &[(&str, Point)], canvas: &Canvas, size: Point) -> String {
    let mut taken: Vec<Room> = Vec::new();
    let mut lines = String::new();
    let mut names = String::new();
    for &(name, cap) in caps {
        let name = shortened(name);
        let half = LETTER * Point::new(name.chars().count() as f64, 1.0) / 2.0;
        let room_at = |(gap, turn): (f64, u32)| {
            let heading = Point::from_angle(TAU * f64::from(turn) / f64::from(DIRECTIONS));
            let centre = cap + heading * (half + gap);
            let centre = centre.max(half).min(size - half);
            Room { centre, half }
        };
        let cost = |room: &Room| {
            let others = taken.iter().filter(|other| room.overlaps(**other)).count();
            // Another cap's place would make it look like that one's name.
            let is_hidden = |(_, place): &&(&str, Point)| {
                room.nearest_to(*place).distance(*place) < GAPS[0] / 2.0
            };
            let clashes = others + caps.iter().filter(is_hidden).count();
            let distance = room.nearest_to(cap).distance(cap);
            distance + OVER_MODEL * room.covered_share(canvas) + OVER_LABEL * clashes as f64
        };
        let rooms = iproduct!(GAPS, 0..DIRECTIONS).map(room_at);
        let best = rooms.min_by(|a, b| cost(a).total_cmp(&cost(b)));
        let room = best.expect("some places are tried");
        let end = room.nearest_to(cap);
        lines += &format!(
            "<path d=\"M{0:.0} {1:.0}L{2:.0} {3:.0}\" stroke=\"#1c2430\" stroke-width=\"2.5\"/>\
             <circle cx=\"{0:.0}\" cy=\"{1:.0}\" r=\"6\" fill=\"#1c2430\" stroke=\"#fff\" stroke-width=\"2\"/>",
            cap.x, cap.y, end.x, end.y
        );
        names += &format!(
            "<text class=\"label\" x=\"{:.0}\" y=\"{:.0}\" text-anchor=\"middle\" dominant-baseline=\"central\">{}</text>",
            room.centre.x,
            room.centre.y,
            escape(&name)
        );
        taken.push(room);
    }
    lines + &names
}
