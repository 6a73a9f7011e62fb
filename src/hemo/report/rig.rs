//! Decides what is read on each patch, and in which field.

use super::activity::Activity;
use super::boundary::Boundary;
use super::fields::Fields;
use super::patch::Patch;
use super::readings::{Quantity, Reading, Sources};
use super::shear::{Gradient, Shear};
use super::stresses::Stresses;
use super::surfaces::Surfaces;
use crate::archive::Field;
use crate::error::Result;
use crate::geometry::{BoundaryFace, Volume};
use crate::series::Place;

/// The share of the speed in its cells that a rigid wall may have.
const MOST_SLIP: f64 = 0.3;

/// A patch that may be an inlet or outlet.
pub struct Opening {
    pub patch: Patch,
    pub velocity: Reading,
    pub pressure: Reading,
}

pub struct Wall {
    pub patch: Patch,
    /// Only if it moves, and its own velocity is known.
    pub velocity: Option<Reading>,
    pub pressure: Reading,
    /// Or else the reason that there is none.
    pub shear: Result<Shear, &'static str>,
}

pub struct Rig<'a> {
    pub sources: Sources<'a>,
    pub openings: Vec<Opening>,
    pub wall: Wall,
    /// Whether the wall has a speed of its own.
    pub is_elastic: bool,
    /// The source that is the volume's velocity, and which of its tuples count.
    pub velocity: usize,
    pub is_counted: Vec<bool>,
    pub displacement: Option<usize>,
    /// What makes the pressure a true stress.
    pub pressure_factor: f64,
}

/// The fluid, as the first pass found it.
pub struct Fluid<'f, 'a> {
    pub fields: &'f Fields<'a>,
    pub volume: &'f Volume,
    pub activity: &'f Activity,
    pub surfaces: &'f Surfaces<'a>,
    /// Whether the mesh stands still, with no solid around it.
    pub is_rigid: bool,
}

impl<'f, 'a> Fluid<'f, 'a> {
    fn quantity(&self, field: Field<'a>, name: &'f [&'f str]) -> Quantity<'f, 'a> {
        Quantity {
            names: name,
            components: field.key().components,
            in_volume: Some(field),
            surfaces: self.surfaces,
        }
    }

    /// Whether nodes on the `wall` have much of the speed of those next to them.
    fn slips(&self, wall: &Patch) -> bool {
        let [mut on_wall, mut in_cells] = [0.0; 2];
        for face in &wall.faces {
            let nodes = self.volume.get(face.cell).1.into();
            on_wall += self.activity.speed_on(face);
            in_cells += self.activity.speed_on(&BoundaryFace { nodes, ..*face });
        }
        on_wall > MOST_SLIP * in_cells
    }

    fn stored_shear(&self) -> Quantity<'f, 'a> {
        Quantity {
            names: &self.fields.shear_names,
            components: 3,
            in_volume: self.fields.shear,
            surfaces: self.surfaces,
        }
    }
}

impl<'a> Rig<'a> {
    pub fn new(fluid: &Fluid<'_, 'a>, boundary: Boundary, stresses: &mut Stresses) -> Result<Self> {
        let fields = fluid.fields;
        let names = [fields.velocity, fields.pressure].map(|own| [own.key().name.as_str()]);
        let solved = fields
            .on_cells
            .unwrap_or([fields.velocity, fields.pressure]);
        let velocity = fluid.quantity(solved[0], &names[0]);
        let pressure = fluid.quantity(solved[1], &names[1]);
        let of_wall = fluid.quantity(fields.velocity, &names[0]);
        let mut sources = Sources::default();
        let in_volume = sources.add(fields.velocity);
        let mut read = |quantity: &Quantity<'_, 'a>, patch: &Patch| {
            let reading = quantity.read_near(patch, &mut sources);
            reading.expect("the volume has it")
        };
        let opening = |patch: Patch| Opening {
            velocity: read(&velocity, &patch),
            pressure: read(&pressure, &patch),
            patch,
        };
        let openings = boundary.openings.into_iter().map(opening).collect();
        let wall = Wall {
            pressure: read(&pressure, &boundary.wall),
            velocity: boundary
                .is_elastic
                .then(|| of_wall.read_on(&boundary.wall, &mut sources))
                .flatten(),
            patch: boundary.wall,
            shear: Err("no part of the boundary is a wall"),
        };
        let mut rig = Self {
            displacement: fields.displacement.map(|field| sources.add(field)),
            sources,
            openings,
            wall,
            is_elastic: boundary.is_elastic,
            velocity: in_volume,
            is_counted: fluid.activity.counted_velocities(fluid.volume),
            pressure_factor: stresses.factor(fields.pressure)?,
        };
        if !rig.wall.patch.faces.is_empty() {
            rig.wall.shear = rig.shear(fluid, stresses)?;
        }
        Ok(rig)
    }

    fn shear(
        &mut self,
        fluid: &Fluid<'_, 'a>,
        stresses: &mut Stresses,
    ) -> Result<Result<Shear, &'static str>> {
        let wall = &self.wall;
        let stored = fluid.stored_shear();
        if let Some(reading) = stored.read_near(&wall.patch, &mut self.sources) {
            let factor = stresses.factor(self.sources.fields[reading.taps[0].source])?;
            return Ok(Ok(Shear::Stored(reading, factor)));
        }
        let Some(viscosity) = stresses.description.dynamic_viscosity() else {
            return Ok(Err(
                "no wall shear stress is stored, and working it out from the velocity takes the viscosity; give --viscosity",
            ));
        };
        let on_faces = wall
            .velocity
            .as_ref()
            .filter(|own| own.place == Place::Cell);
        let cells_will_do = !self.is_elastic || on_faces.is_some();
        let on_cells = fluid.fields.on_cells.filter(|_| cells_will_do);
        let velocity = on_cells.map_or(fluid.fields.velocity, |[velocity, _]| velocity);
        let place = velocity.key().place;
        if place == Place::Cell && !cells_will_do {
            return Ok(Err(
                "no wall shear stress is stored, and the wall moves at a speed that values on cells do not give",
            ));
        }
        if place == Place::Point && fluid.is_rigid && fluid.slips(&wall.patch) {
            return Ok(Err(
                "no wall shear stress is stored, and the velocity is not zero on the wall, as where values on cells were averaged onto points",
            ));
        }
        let gradient = Gradient::new(
            &wall.patch,
            fluid.volume,
            fluid.activity,
            (self.sources.add(velocity), place),
            on_faces.map(|reading| reading.taps.clone()),
            viscosity,
        )?;
        Ok(Ok(Shear::Derived(gradient)))
    }
}
