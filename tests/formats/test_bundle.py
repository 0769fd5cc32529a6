import numpy as np
import pytest

from metaindex.formats.io.bundle import DamagedBundleError, bundle_bytes, open_bundle, read_bundle

ARRAYS = {
    "flags": np.array([True, False, True]),
    "columns": np.arange(6.0).reshape(2, 3).T,
    "empty": np.empty((0, 4), np.float16),
}


def test_arrays_come_back_equal_and_aligned(tmp_path):
    (path := tmp_path / "bundle").write_bytes(bundle_bytes(ARRAYS))
    for name, array in open_bundle(path, verify=True).items():
        np.testing.assert_array_equal(array, ARRAYS[name], strict=True)
        assert not array.size or array.ctypes.data % 64 == 0


def test_any_cut_or_changed_byte_is_noticed():
    content = bytes(bundle_bytes(ARRAYS))
    for at in range(len(content)):
        changed = content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]
        for damaged in (content[:at], changed):
            with pytest.raises(DamagedBundleError):
                read_bundle(damaged, verify=True)


def test_objects_cannot_be_stored():
    with pytest.raises(TypeError, match="only arrays of numbers"):
        bundle_bytes({"code": np.array([print])})
