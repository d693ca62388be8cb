import numpy as np
from numba.core import config

from training.kernels import kernel


def double(values):
    for index in range(len(values)):
        values[index] *= 2


def test_a_kernel_runs_where_no_cache_can_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(config, "CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "file" / "cache"))
    values = np.ones(2)
    kernel()(double)(values)
    assert values.tolist() == [2, 2]


def test_a_kernel_is_kept_for_later_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))
    kernel()(double)(np.ones(2))
    assert list(tmp_path.rglob("*double*.nbc"))
