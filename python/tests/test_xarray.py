"""Archives as xarray datasets and dask arrays."""

import io
import pickle

import dask.array
import nrf
import numpy as np
import pytest
import xarray
from foam_cases import TIMES, Style, write_case


def test_a_dataset_has_times_units_and_the_same_values(stenosis, tmp_path):
    path = tmp_path / "a.nrf"
    path.write_bytes(stenosis.read_bytes())
    nrf.annotate(path, units="cgs", notes={"patient": "none"})
    archive = nrf.open(path)
    with xarray.open_dataset(path) as dataset:
        velocity = dataset["velocity"]
        assert velocity.dims == ("time", "point", "component") and dataset.attrs["patient"] == "none"
        units = [dataset[name].attrs["units"] for name in ("velocity", "pressure", "time", "points")]
        assert units == ["cm s-1", "dyn cm-2", "s", "cm"]
        assert (dataset.time == archive.times).all() and (dataset.solver_step == archive.steps).all()
        assert (dataset.points == archive.mesh.points).all()
        whole = archive["velocity"][:]
        assert (velocity.sel(time=archive.times[4]) == whole[4]).all()
        assert (velocity[[5, 1], [9, 2, 2], 1] == whole[[5, 1]][:, [9, 2, 2], 1]).all()
        assert (velocity[::-3, 7, [2, 0]] == whole[::-3, 7][:, [2, 0]]).all()
        assert velocity[:0].values.shape == (0, *whole.shape[1:])
        assert (pickle.loads(pickle.dumps(dataset))["velocity"][2] == whole[2]).all()


def test_opening_decodes_nothing(waves):
    class Limited(io.BytesIO):
        def read(self, size=-1):
            assert size < 2000
            return super().read(size)

    dataset = xarray.open_dataset(Limited(waves.read_bytes()), engine="nrf", chunks={})
    assert dataset["u"].chunks == ((32, 32, 32), (3000,), (3,))


def test_chunks_can_follow_blocks(blocky):
    field = nrf.open(blocky)["u"]
    dataset = xarray.open_dataset(blocky, chunks={}, by_block=True)
    sizes = dataset["u"].chunks[1]
    chunks = np.split(dataset.point.values, np.cumsum(sizes)[:-1])
    assert len(chunks) > 1
    assert [set(chunk.tolist()) for chunk in chunks] == [set(block.tolist()) for block in field.blocks]
    assert (dataset["u"].values == field[:][:, dataset.point.values]).all()
    assert (dataset.points.values == nrf.open(blocky).mesh.points[dataset.point.values]).all()


def test_dask_takes_a_field(waves):
    field = nrf.open(waves)["u"]
    array = dask.array.from_array(field, chunks=field.chunks)
    assert array.name == dask.array.from_array(nrf.open(waves)["u"], chunks=field.chunks).name
    assert (array.max(axis=0).compute() == field[:].max(axis=0)).all()
    assert (dask.array.from_array(field)[5:40, 10:20].compute() == field[:][5:40, 10:20]).all()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_missing_steps_are_nan_and_openfoam_gives_units_and_moving_points(tmp_path):
    case = write_case(tmp_path / "case", Style(moves=True))
    (case / TIMES[0] / "p").unlink()
    nrf.compress(tmp_path / "a.nrf", case, effort="fast")
    archive = nrf.open(tmp_path / "a.nrf", track="internalMesh")
    dataset = xarray.open_dataset(tmp_path / "a.nrf", track="internalMesh")
    assert dataset["U"].attrs["units"] == "m s-1" and dataset["p"].dims == ("time", "cell")
    assert dataset["p"][0].isnull().all() and (dataset["p"][1:] == archive["p"][:]).all()
    assert (dataset.points[-1] == archive.mesh_at(-1).points).all()
