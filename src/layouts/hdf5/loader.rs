//! Reads the steps of one lane, and says which values of the datasets they stand for.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::dofs::{DofMap, DofPlan};
use super::item::Item;
use super::lane::{FieldPlan, Moment};
use super::meshes::LoadedMesh;
use crate::error::{Context, Result, ensure, error};
use crate::layouts::templates::Content;
use crate::series::pieces::{Region, join_meshes};
use crate::series::{Array, FieldKey, Mesh, Place, Places};

/// An item, and where a step has its values.
pub struct Link {
    pub item: Item,
    pub content: Content,
    pub places: Places,
    /// As the file has them, if the link is to be checked against them.
    pub values: Option<Array>,
}

pub struct LoadedField {
    pub key: FieldKey,
    /// The lane's, unless it has its own.
    pub mesh: Option<Arc<Mesh>>,
    /// If its step is wanted.
    pub array: Option<Array>,
    pub links: Vec<Link>,
}

/// A map, and what it was made from.
struct KnownMap {
    plan: DofPlan,
    values: Vec<Array>,
    mesh: Arc<Mesh>,
    map: Arc<DofMap>,
}

#[derive(Default)]
pub struct Loader {
    pieces: Vec<LoadedMesh>,
    /// The pieces as one mesh, and where each is in it if there are several.
    whole: Option<(Arc<Mesh>, Arc<[Region]>)>,
    /// By the name of their field.
    maps: HashMap<String, KnownMap>,
}

fn tuples_at(mesh: &Mesh, place: Place) -> usize {
    match place {
        Place::Cell => mesh.topology().cell_count(),
        _ => mesh.points().count(),
    }
}

/// The array that the values of the `links` make.
fn assemble(key: &FieldKey, tuples: usize, links: &mut [Link]) -> Result<Array> {
    // Values that are the whole array as they stand need no copy, and no check.
    if let [only] = links
        && only.places == Places::range(0..tuples * key.components)
        && let Some(values) = only.values.take()
    {
        return Array::from_bytes(key.scalar, key.components, values.into_bytes());
    }
    let mut whole = Array::zeros(key.scalar, key.components, tuples);
    for Link { places, values, .. } in links {
        if let Some(values) = values {
            places.put(values, &mut whole);
        }
    }
    Ok(whole)
}

impl Loader {
    /// Returns the mesh, and links for those of its items that the step before did not have.
    pub fn mesh(&mut self, moment: &Moment) -> Result<(Arc<Mesh>, Vec<Link>)> {
        let plans = moment.pieces.iter().map(|piece| &piece.mesh);
        if let Some((mesh, _)) = &self.whole
            && plans.clone().eq(self.pieces.iter().map(|own| &own.plan))
        {
            return Ok((mesh.clone(), Vec::new()));
        }
        let load = |(index, plan)| LoadedMesh::new(plan, self.pieces.get(index));
        let pieces: Vec<_> = plans.enumerate().map(load).try_collect()?;
        let earlier = std::mem::replace(&mut self.pieces, pieces);
        let meshes = Vec::from_iter(self.pieces.iter().map(|own| own.mesh.clone()));
        let is_known = meshes
            .iter()
            .map(Arc::as_ptr)
            .eq(earlier.iter().map(|own| Arc::as_ptr(&own.mesh)));
        let whole = match (self.whole.take(), &meshes[..]) {
            (Some(whole), _) if is_known => whole,
            (_, [only]) => (only.clone(), Arc::default()),
            _ => join_meshes(&meshes)
                .ok_or_else(|| error!(Input, "its pieces do not make one mesh"))?,
        };
        let mesh = self.whole.insert(whole).0.clone();
        Ok((mesh, self.mesh_links(&earlier)))
    }

    /// Pieces stand one after another, so each list of one counts on from those before.
    fn mesh_links(&self, earlier: &[LoadedMesh]) -> Vec<Link> {
        let mut links = Vec::new();
        let mut points = 0;
        let mut lengths = HashMap::<String, usize>::new();
        for (index, piece) in self.pieces.iter().enumerate() {
            let earlier = earlier.get(index).map(|own| &own.plan);
            let mut link = |item: &Item, content, places, values: &Array| {
                links.push(Link {
                    item: item.clone(),
                    content,
                    places,
                    values: Some(values.clone()),
                });
            };
            let (plan, count) = (&piece.plan, piece.mesh.points().count());
            if earlier.is_none_or(|own| own.points != plan.points) {
                let places = plan.points.places(points, count);
                for (item, places, values) in
                    itertools::izip!(plan.points.items(), places, &*piece.point_values)
                {
                    link(item, Content::Points, places, values);
                }
            }
            let before = lengths.clone();
            let start_of = |name: &str| before.get(name).copied().unwrap_or(0);
            for (item, (name, base), values) in
                itertools::izip!(plan.cells.items(), plan.cells.lists(), &*piece.cell_values)
            {
                let shift = match name.as_str() {
                    "Cells/types" => 0,
                    "Cells/polyhedron_offsets" => start_of("Cells/polyhedron_to_faces"),
                    "Cells/polyhedron_to_faces" => start_of("Cells/face_offsets"),
                    name if name.ends_with("offsets") => {
                        start_of(&name.replace("offsets", "connectivity"))
                    }
                    _ => points,
                };
                let range = start_of(&name)..start_of(&name) + values.len();
                lengths.insert(name.clone(), range.end);
                if earlier.is_none_or(|own| own.cells != plan.cells) {
                    link(
                        item,
                        Content::list(&name, base.wrapping_sub(shift as i64)),
                        Places::range(range),
                        values,
                    );
                }
            }
            points += count;
        }
        links
    }

    fn map(&mut self, name: &str, plan: &DofPlan, count: usize) -> Result<Arc<DofMap>> {
        ensure!(
            self.pieces.len() == 1,
            Input,
            "degrees of freedom in pieces are not supported"
        );
        let mesh = self.pieces[0].mesh.clone();
        let is_alike = |own: &&KnownMap| {
            Arc::ptr_eq(&own.mesh, &mesh)
                && own.plan.element == plan.element
                && own.map.places.count() == count
        };
        let known = self.maps.get(name).filter(is_alike);
        if let Some(known) = known.filter(|own| own.plan == *plan) {
            return Ok(known.map.clone());
        }
        let values: Vec<_> = plan.items().map(Item::read).try_collect()?;
        let map = match known.filter(|own| own.values == values) {
            Some(known) => known.map.clone(),
            None => Arc::new(DofMap::new(plan, &values, &mesh, count)?),
        };
        self.maps.insert(
            name.into(),
            KnownMap {
                plan: plan.clone(),
                values,
                mesh,
                map: map.clone(),
            },
        );
        Ok(map)
    }

    fn function(
        &mut self,
        plan: &FieldPlan,
        dofs: &DofPlan,
        is_wanted: bool,
    ) -> Result<LoadedField> {
        let item = &plan.items[0];
        let map = self.map(&plan.name, dofs, item.count())?;
        let key = FieldKey::new(
            &plan.name,
            map.place,
            &Array::zeros(item.scalar(), map.components, 0),
        );
        let values = is_wanted.then(|| item.read()).transpose()?;
        Ok(LoadedField {
            mesh: map.mesh.clone(),
            array: values
                .as_ref()
                .map(|vector| map.field(vector))
                .transpose()?,
            links: vec![Link {
                item: item.clone(),
                content: Content::Field(key.clone()),
                places: map.places.clone(),
                values,
            }],
            key,
        })
    }

    /// Where the items of a field's `plan` for one `piece` go.
    fn places(&self, piece: usize, plan: &FieldPlan, components: usize) -> Result<Vec<Places>> {
        let (mesh, regions) = self.whole.as_ref().expect("the mesh is read first");
        let all = match plan.place {
            Place::Field => 0..plan.items[0].count(),
            place => 0..tuples_at(mesh, place),
        };
        let runs = regions
            .get(piece)
            .and_then(|region| region.runs(plan.place))
            .unwrap_or(vec![all]);
        let runs = Vec::from_iter(runs.into_iter().filter(|run| !run.is_empty()));
        let tuples = || runs.iter().cloned().flatten().map(|tuple| tuple as u32);
        let place = |column: usize| match (&runs[..], plan.items.len()) {
            ([run], 1) => Places::range(run.start * components..run.end * components),
            ([run], _) => Places::column(column, components, run.clone()),
            (_, 1) => Places::Listed {
                list: tuples().collect(),
                length: components,
            },
            _ => Places::Listed {
                list: tuples()
                    .map(|tuple| tuple * components as u32 + column as u32)
                    .collect(),
                length: 1,
            },
        };
        let places = Vec::from_iter((0..plan.items.len()).map(place));
        let fits = |(places, item): (&Places, &Item)| places.count() == item.count();
        ensure!(
            places.iter().zip(&plan.items).all(fits),
            Input,
            "its values do not fit the {}s of its mesh",
            plan.place
        );
        Ok(places)
    }

    /// From the `plans` that the pieces have for one field, each with its piece's index.
    fn plain_field(&self, plans: &[(usize, &FieldPlan)], is_wanted: bool) -> Result<LoadedField> {
        let first = plans[0].1;
        let items = || plans.iter().flat_map(|(_, plan)| &plan.items);
        let total: usize = items().map(Item::count).sum();
        let (mesh, _) = self.whole.as_ref().expect("the mesh is read first");
        let (tuples, covered) = match first.place {
            Place::Field => (first.items[0].count(), first.items[0].count()),
            place => {
                let covered = plans
                    .iter()
                    .map(|&(piece, _)| tuples_at(&self.pieces[piece].mesh, place));
                let all = self
                    .pieces
                    .iter()
                    .map(|piece| tuples_at(&piece.mesh, place));
                ensure!(
                    covered.sum::<usize>() == all.clone().sum::<usize>(),
                    Input,
                    "some pieces lack it"
                );
                (tuples_at(mesh, place), all.sum())
            }
        };
        let components = (total / covered.max(1)).max(1);
        ensure!(
            items().map(Item::scalar).all_equal(),
            Input,
            "its parts are of different types"
        );
        let key = FieldKey::new(
            &first.name,
            first.place,
            &Array::zeros(first.items[0].scalar(), components, 0),
        );
        let mut links = Vec::new();
        for &(piece, plan) in plans {
            for (item, places) in plan.items.iter().zip(self.places(piece, plan, components)?) {
                let values = is_wanted.then(|| item.read()).transpose()?;
                links.push(Link {
                    item: item.clone(),
                    content: Content::Field(key.clone()),
                    places,
                    values,
                });
            }
        }
        let array = is_wanted
            .then(|| assemble(&key, tuples, &mut links))
            .transpose()?;
        Ok(LoadedField {
            key,
            mesh: None,
            array,
            links,
        })
    }

    /// Those of the `moment` whose mesh was read last. Their values are read if it `is_wanted`.
    pub fn fields(&mut self, moment: &Moment, is_wanted: bool) -> Vec<Result<LoadedField>> {
        let mut namesakes: Vec<Vec<(usize, &FieldPlan)>> = Vec::new();
        for (index, piece) in moment.pieces.iter().enumerate() {
            for plan in &piece.fields {
                let is_namesake = |own: &&mut Vec<(usize, &FieldPlan)>| {
                    let (last, known) = own[own.len() - 1];
                    (&known.name, known.place) == (&plan.name, plan.place) && last != index
                };
                match namesakes.iter_mut().find(is_namesake) {
                    // The first piece's stands for all. The others stay as they are.
                    Some(_) if plan.place == Place::Field => {}
                    Some(known) => known.push((index, plan)),
                    None => namesakes.push(vec![(index, plan)]),
                }
            }
        }
        let load = |plans: Vec<(usize, &FieldPlan)>| {
            let (_, first) = plans[0];
            let loaded = match &first.dofs {
                Some(dofs) => self.function(first, dofs, is_wanted),
                None => self.plain_field(&plans, is_wanted),
            };
            loaded.within(|| format!("field {}", first.name))
        };
        namesakes.into_iter().map(load).collect()
    }
}
