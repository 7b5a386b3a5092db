from numba.core.caching import CacheImpl

from hemalum.kernels import kernel


def test_kernels_run_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    assert kernel(lambda x: x + 1)(1) == 2
