"""Archives in data loaders: forks, pickles, shuffling, and file objects."""

import io
import multiprocessing
import os
import pickle
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import fsspec
import nrf
import numpy as np
import pytest
from serving import served

STEPS = 96


def in_child(work):
    """What `work` returns in a forked process."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(work()), daemon=True)
    child.start()
    sender.close()
    try:
        assert receiver.poll(120), "the child hangs"
        return receiver.recv()
    finally:
        child.kill()


def test_a_forked_child_can_do_all_that_its_parent_has_done(waves, tmp_path):
    archive = nrf.open(waves)

    def work(name):
        points = archive.mesh.points
        nrf.compress(tmp_path / name, points=points, fields={"p": archive["p"][:3]}, effort="fast")
        nrf.verify(tmp_path / name)
        return archive["u"][70].tolist(), archive["p"][:, 5].tolist(), archive.to_pyvista(1).n_cells

    assert work("parent.nrf") == in_child(lambda: work("child.nrf"))


def test_a_fork_is_safe_while_other_threads_read_and_after_the_file_has_gone(waves, tmp_path):
    archive = nrf.open(shutil.copy(waves, tmp_path), cache_megabytes=1)
    expected = nrf.open(waves)["p"][40].tolist()
    (tmp_path / waves.name).unlink()
    stop = threading.Event()

    def keep_reading():
        while not stop.is_set():
            archive["p"][np.random.randint(STEPS)]

    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(keep_reading) for _ in range(2)]
        try:
            assert all(in_child(lambda: archive["p"][40].tolist()) == expected for _ in range(8))
        finally:
            stop.set()
    assert [reader.result() for reader in readers] == [None, None]


def test_pickles_are_small_and_notice_another_archive(waves, stenosis, tmp_path, monkeypatch):
    shutil.copy(waves, tmp_path / "a.nrf")
    monkeypatch.chdir(tmp_path)
    archive = nrf.open("a.nrf")
    expected = archive["u"][3]
    pickled = [pickle.dumps(own) for own in (archive, archive["u"])]
    assert max(map(len, pickled)) < 10_000
    monkeypatch.chdir("/")
    assert (pickle.loads(pickled[0])["u"][3] == expected).all()
    assert (pickle.loads(pickled[1])[3] == expected).all()
    shutil.copy(waves, tmp_path / "b.nrf")
    nrf.annotate(tmp_path / "b.nrf", name="another")
    os.replace(tmp_path / "b.nrf", tmp_path / "a.nrf")
    with pytest.raises(nrf.ArchiveError, match="has changed"):
        pickle.loads(pickled[1])


def keys_of(samples):
    return [(sample["archive"], sample["solver_step"]) for sample in samples]


@pytest.mark.parametrize("megabytes", [1, 512])
def test_workers_share_out_every_step_once(waves, megabytes):
    archive = nrf.open(waves)
    steps = nrf.Shuffled([archive, waves], ["u", "p"], seed=3, cache_megabytes=megabytes)
    shares = [
        [sample for worker in (0, 1) for sample in steps.epoch(0, worker=worker, workers=2, rank=rank, ranks=5)]
        for rank in range(5)
    ]
    samples = [sample for share in shares for sample in share]
    assert {len(share) for share in shares} == {38, 39}
    assert sorted(keys_of(samples)) == [(index, step) for index in (0, 1) for step in archive.steps]
    for sample in samples[::7]:
        assert (sample["fields"]["u"] == archive["u"].at(solver_step=sample["solver_step"])).all()
        assert sample["time"] == archive.times[archive.position(solver_step=sample["solver_step"])]


def test_each_pass_has_another_order_in_which_a_window_stays_together(waves):
    steps = nrf.Shuffled(waves, "p")
    first, second = keys_of(steps), keys_of(steps)
    assert len(steps) == STEPS and first != second and first == keys_of(nrf.Shuffled(waves, "p"))
    positions = np.array([step for _, step in first]).reshape(3, 32) // 10
    assert (positions // 32 == positions[:, :1] // 32).all()
    assert not any((np.diff(window) == 1).all() for window in positions)


@pytest.mark.parametrize("options", [{}, {"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}])
def test_a_data_loader_gives_every_step_once_in_each_epoch(waves, options):
    data = pytest.importorskip("torch.utils.data")
    from nrf.torch import Shuffled

    loader = data.DataLoader(Shuffled(waves), batch_size=8, **options)
    first, second = ([step for batch in loader for step in batch["solver_step"].tolist()] for _ in range(2))
    assert first != second and sorted(first) == sorted(second) == nrf.open(waves).steps.tolist()


def test_one_step_of_a_served_archive_takes_a_small_part_of_it(waves):
    with served(waves) as server, fsspec.open(server.address, cache_type="none") as file:
        archive = nrf.open(file)
        values = archive["p"][50]
        assert 0 < sum(server.sent) < waves.stat().st_size / 3
        assert (pickle.loads(pickle.dumps(archive))["p"][50] == values).all()
    assert (values == nrf.open(waves)["p"][50]).all()


class Counting(io.BytesIO):
    count = 0

    def read(self, size=-1):
        self.count += size
        return super().read(size)


def test_some_nodes_take_only_their_blocks(blocky):
    def bytes_for(index):
        file = Counting(blocky.read_bytes())
        field = nrf.open(file)["u"]
        block = field.blocks[0]
        file.count = 0
        return field[index(block)], file.count

    whole, all_bytes = bytes_for(lambda _: 3)
    block = nrf.open(blocky)["u"].blocks[0]
    for index in (lambda own: (3, own), lambda own: (slice(3, 4), own)):
        values, count = bytes_for(index)
        assert (values == whole[block]).all() and count < 0.7 * all_bytes


def test_a_file_object_that_fails_is_not_taken_for_damage(waves):
    class Failing(io.BytesIO):
        def read(self, size=-1):
            if self.tell():
                raise TimeoutError("the line is down")
            return super().read(size)

    with pytest.raises(OSError, match="the line is down"):
        nrf.open(Failing(waves.read_bytes()))
    with pytest.raises(TypeError, match="binary file"):
        nrf.open(waves.read_bytes())
    with waves.open("rb") as file, pytest.raises(TypeError, match="by its path"):
        pickle.dumps(nrf.open(file))
